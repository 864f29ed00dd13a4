"""Pairwise distances, and the metrics that other families draw."""

import numpy as np
from data import cast
from recipes import BOTH, called, recipe
from scipy.spatial.distance import cdist

from families.plain_search import direct_distances, doubles

_SEARCHED = ["euclidean", "l2", "manhattan", "l1", "cityblock", "chebyshev", "cosine", "minkowski"]
_OTHERS = [
    "sqeuclidean",
    "correlation",
    "nan_euclidean",
    "canberra",
    "braycurtis",
    "hamming",
    "seuclidean",
    "mahalanobis",
    "dice",
    "jaccard",
    "rogerstanimoto",
    "russellrao",
    "sokalsneath",
    "yule",
]


def precompute(case, function):
    """Replaces the rows with `function` of them and the fitted rows."""
    rows = case.X.values.astype(float)
    for name in ("X", "queries"):
        data = getattr(case, name)
        values = function(data.values.astype(float), rows)
        setattr(case, name, data.holding(cast(values, data.values.dtype)))


def draw_metric(draw, case, takes_power=True):
    metric = draw.mostly("euclidean", *_SEARCHED, "precomputed", otherwise=0.6)
    metric = draw.mostly(metric, "sqeuclidean", "canberra", otherwise=0.03)
    if metric == "precomputed":
        precompute(case, cdist)
    if metric != "minkowski":
        return {"metric": metric}
    power = {"p": draw.pick(1, 2, 3, 1.5, np.inf)}
    return {"metric": metric} | (power if takes_power else {"metric_params": power})


def _options(draw, metric):
    if metric == "minkowski":
        return draw.some(p=[1, 3, 1.5, 0.5, np.inf])
    return draw.some(squared=BOTH) if metric in ("euclidean", "nan_euclidean") else {}


@called("rounding: one less a cosine")
def _to_rounding_of_one(trial, names):
    if trial.case.parameters["metric"] not in ("cosine", "correlation"):
        return set()
    return {
        name
        for name in names
        if trial.gap(name, trial.ours, trial.stock) <= 8 * np.finfo(float).eps
    }


@recipe("pairwise_distances", most_rows=130, judges=(_to_rounding_of_one,))
def matrix(draw, case):
    metric = draw.pick(*_SEARCHED, *draw.pick(["euclidean"], _OTHERS))
    case.arguments = draw.pick(("X",), ("X", "queries"))
    case.parameters = {"metric": metric} | _options(draw, metric)


@called("documented: searches subtract, and the lower row wins a tie")
def _is_nearest(trial, names):
    case, options = trial.case, dict(trial.case.parameters["metric_kwargs"] or {})
    if (
        trial.ours.error
        or trial.stock.error
        or case.parameters["metric"] not in (*_SEARCHED, "sqeuclidean")
    ):
        return set()
    power = 2 if options.pop("squared", False) else 1
    tables = case.X.build(), case.queries.build()
    matrix = direct_distances(*tables, case.parameters["metric"], **options) ** power
    matrix = matrix.T if case.parameters.get("axis") == 0 else matrix
    rows, *found = trial.ours.result if case.name.endswith("_min") else [trial.ours.result]
    least = matrix.min(1)
    slack = 1e-15 * (case.parameters["metric"] == "cosine")
    if case.parameters["metric"] in ("euclidean", "l2") and (
        case.X.is_sparse or case.queries.is_sparse
    ):
        # Sparse rows are measured by expanded squares.
        squares = sum((doubles(table) ** 2).sum(1).max() for table in tables)
        slack = (case.shape[1] + 4) * np.finfo(float).eps * squares
        matrix, least, *found = (values ** (2 // power) for values in (matrix, least, *found))
    return (
        names
        if all(
            np.allclose(values, least, 64 * np.finfo(values.dtype).eps, slack)
            for values in (matrix[np.arange(len(rows)), rows], *found)
        )
        else set()
    )


@recipe(
    "pairwise_distances_argmin pairwise_distances_argmin_min",
    judges=(_is_nearest, _to_rounding_of_one),
)
def nearest(draw, case):
    metric = draw.pick("euclidean", *_SEARCHED, *_OTHERS[:3])
    case.arguments = ("X", "queries")
    case.parameters = {"metric": metric, "metric_kwargs": _options(draw, metric) or None}
    case.parameters |= draw.some(axis=[0, 1])
