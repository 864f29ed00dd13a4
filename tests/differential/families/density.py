"""DBSCAN and HDBSCAN."""

import re
from dataclasses import replace

import numpy as np
from judges import nudged, within_spread
from recipes import BOTH, called, recipe
from sklearn.cluster._hdbscan import hdbscan as stock

from families.distances import draw_metric
from families.neighbors import ALGORITHMS, draw_radius
from families.plain_search import searching_plainly, where_distances_tie, with_true_cosines

_MERGES = "_single_linkage_tree_.value"


def _rounding_cosines(case, draw):
    """Those of rows with one value would be exact whatever their last bits."""

    def distances(*args, measure=stock.pairwise_distances, **kwargs):
        matrix = measure(*args, **kwargs)
        errors = np.triu(draw.integers(draw.pick(0, 1), 3, matrix.shape), 1) * np.finfo(float).eps
        return matrix + errors + errors.T

    if case.name == "DBSCAN" or case.parameters["metric"] != "cosine":
        return nudged(case, draw)
    return replace(
        case, stock_patches=(*case.stock_patches, (stock, "pairwise_distances", distances))
    )


@called("rounding: within scikit-learn's own spread")
def _where_distances_round(trial, names):
    """docs/neighbors.md lists the cases in which labels may differ. In all others they may not."""
    case, metric = trial.case, trial.case.parameters["metric"]
    if case.name == "DBSCAN":
        rounds = case.weights is not None and "real" in case.weights.traits
    else:
        expands = case.X.is_sparse or case.parameters.get("algorithm") == "brute"
        rounds = (expands and metric in ("euclidean", "l2")) or case.shape[1] > 7
    if names == {_MERGES} and trial.gap(_MERGES, trial.ours, trial.stock) < 1e-200:
        return names  # Their powers underflow.
    may_differ = rounds or metric in ("cosine", "minkowski")
    return within_spread(
        trial, names if may_differ else names & {"centroids_", "medoids_"}, _rounding_cosines
    )


@recipe(
    "DBSCAN",
    most_rows=130,
    is_exact=True,
    amendments=(searching_plainly,),
    judges=(where_distances_tie, _where_distances_round),
)
def dbscan(draw, case):
    case.parameters = (
        {"eps": draw_radius(draw, case), "min_samples": draw.pick(1, 2, 3, 5)}
        | draw_metric(draw, case)
        | draw.some(algorithm=ALGORITHMS, leaf_size=[1, 5])
    )


@called("no answer: scikit-learn's selection of clusters fails")
def _where_selection_fails(trial, names):
    """It does for an epsilon under NumPy 2.4, and for some single clusters that are too large."""
    fails = re.match(r"KeyError: \d|TypeError: only 0-dimensional arrays", trial.stock.error or "")
    return names if fails and not trial.ours.error else set()


@called("documented: scikit-learn's answer for the plain form of the input")
def _keeping_its_input(trial, names):
    return (
        {"_raw_data.type"}
        if trial.case.X.form != "lil_matrix"
        and "lil" in trial.ours.values.get("_raw_data.type", "")
        else set()
    )


@recipe(
    "HDBSCAN",
    most_rows=130,
    is_exact=True,
    amendments=(with_true_cosines,),
    judges=(_where_selection_fails, _keeping_its_input, _where_distances_round),
)
def hdbscan(draw, case):
    case.parameters = (
        {"min_cluster_size": draw.pick(2, 3, 5), "copy": True}
        | draw_metric(draw, case, takes_power=False)
        | draw.some(
            min_samples=[1, 2, 7],
            cluster_selection_epsilon=[0.0, 1.5],
            max_cluster_size=[6, 20],
            alpha=[0.5, 1.3],
            algorithm=ALGORITHMS,
            cluster_selection_method=["leaf"],
            allow_single_cluster=BOTH,
            store_centers=["centroid", "medoid", "both"],
        )
    )
