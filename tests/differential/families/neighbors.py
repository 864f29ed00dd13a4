"""Searches for neighbours, and the estimators that are built on them."""

from dataclasses import replace

import numpy as np
from amendments import edited
from recipes import BOTH, called, recipe

from families.distances import draw_metric
from families.plain_search import searching_plainly, where_distances_tie

ALGORITHMS = ["auto", "brute", "kd_tree", "ball_tree"]


@called("documented: a radius regressor predicts float64 for weights or whole targets")
def _with_real_targets(trial):
    if trial.case.name != "RadiusNeighborsRegressor" or trial.method not in ("predict", "score"):
        return None
    if trial.ours.model._y.dtype.kind == "f" and trial.ours.model.weights != "distance":
        return None
    return edited(trial.case, lambda model: setattr(model, "_y", model._y.astype(float)))


@called("rounding: R² of a constant target")
def _of_constant_targets(trial, names):
    """It is one rounding error over another."""
    if trial.method != "score" or trial.case.has_labels or "error" in names:
        return set()
    return (
        names if not np.ptp(trial.case.query_targets.values.astype(float), axis=0).all() else set()
    )


_SEARCHING = {
    "amendments": (searching_plainly, _with_real_targets),
    "judges": (_of_constant_targets, where_distances_tie),
}


def draw_radius(draw, case):
    return draw.pick(0.7, 1.0, 2.0, 3.0) * draw.pick(1, case.shape[1] ** 0.5)


def _search(draw, case):
    case.parameters = (
        {"n_neighbors": draw.pick(1, 2, 3, 5, 7, 20), "radius": draw_radius(draw, case)}
        | draw_metric(draw, case)
        | draw.some(algorithm=ALGORITHMS, leaf_size=[1, 5])
    )
    if draw.chance(0.1):  # The rows then ask among themselves.
        case.queries, case.query_targets = replace(case.queries, form="none"), case.y
    modes = ["connectivity", "distance"]
    options = {
        "kneighbors": draw.some(n_neighbors=[1, 4], return_distance=BOTH),
        "kneighbors_graph": draw.some(n_neighbors=[1, 4], mode=modes),
        "radius_neighbors": draw.some(radius=[0, 2.5], return_distance=BOTH, sort_results=BOTH),
        "radius_neighbors_graph": draw.some(radius=[0, 2.5], mode=modes, sort_results=BOTH),
    }
    case.methods = {name: options.get(name, {}) for name in case.methods}


@recipe("NearestNeighbors KNeighborsTransformer", most_rows=130, **_SEARCHING)
def unsupervised(draw, case):
    _search(draw, case)
    case.parameters |= draw.some(mode=["connectivity"])


@recipe("LocalOutlierFactor", most_rows=130, **_SEARCHING)
def outliers(draw, case):
    _search(draw, case)
    case.parameters |= draw.some(contamination=[0.1, 0.5])
    case.parameters["novelty"] = draw.chance(0.05 if "fit_predict" in case.fits else 0.8)


@recipe(
    "KNeighborsClassifier KNeighborsRegressor RadiusNeighborsClassifier RadiusNeighborsRegressor",
    outputs=(1, 1, 1, 2),
    most_rows=130,
    **_SEARCHING,
)
def supervised(draw, case):
    _search(draw, case)
    case.parameters |= draw.some(weights=["distance"])
    case.parameters |= draw.each(outlier_label=[None, "most_frequent", "most_frequent", 0, -7])
