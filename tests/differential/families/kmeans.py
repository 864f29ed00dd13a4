"""k-means, whole and in batches."""

from dataclasses import replace
from unittest import mock

import numpy as np
from amendments import in_float64
from data import Data
from judges import nudged, within_spread
from recipes import BOTH, called, recipe
from scipy.spatial.distance import cdist
from sklearn.cluster import _kmeans as stock

from families.plain_search import doubles


def some_rows(draw, case, count):
    rows = np.nan_to_num(case.X.values[draw.integers(case.shape[0], size=count)].astype(float))
    return rows * draw.normal(1, 0.1, rows.shape)


@called("documented: k-means predicts in either float type")
def _in_one_type(trial):
    is_refused = "Buffer dtype mismatch" in (trial.stock.error or "") and trial.method != "fit"
    return in_float64(trial.case) if is_refused else None


@called("rounding: there are as many clusters as distinct rows")
def _with_spare_clusters(trial, names):
    """Several centres then lie on one row. What counts is that each row has one."""
    if trial.method != "fit" or trial.ours.error or trial.stock.error:
        return set()
    X, model = doubles(trial.case.X.build()), trial.ours.model
    spare = model.n_clusters - len(np.unique(X, axis=0))
    if spare < 0 or not hasattr(model, "labels_"):
        return set()
    if spare and "inertia_" not in names:
        return names
    rounding = len(X) * np.finfo(model.cluster_centers_.dtype).eps * np.abs(X).max()
    return names if np.abs(X - model.cluster_centers_[model.labels_]).max() <= rounding else set()


@called("documented: centres are measured by subtraction, or for sparse rows in float64")
def _as_by_subtraction(trial, names):
    is_fit = trial.method == "fit"
    if "result" not in names or (is_fit and trial.case.fits != ("fit_transform",)):
        return set()
    rows, names = trial.case.X if is_fit else trial.case.queries, {"result"}
    X, centers = doubles(rows.build()), doubles(trial.ours.model.cluster_centers_)
    found, squares = np.asarray(trial.ours.result), cdist(X, centers, "sqeuclidean")
    expanded = (X**2).sum(1)[:, None] + (centers**2).sum(1)
    sizes = expanded if rows.is_sparse else squares
    slack = (X.shape[1] + 4) * np.finfo(float).eps * np.nan_to_num(sizes)
    if is_fit or trial.method == "transform":
        errors = (
            np.abs(found.astype(float) ** 2 - squares) - 4 * np.finfo(found.dtype).eps * squares
        )
        return names if (errors <= slack).all() else set()
    least = (squares + slack).min(1)
    if trial.method == "score":
        return names if (squares - slack).min(1).sum() <= -found <= least.sum() else set()
    return names if ((squares - slack)[np.arange(len(X)), found] <= least).all() else set()


@called("documented: centres are measured by subtraction, or for sparse rows in float64")
def _with_expanded_squares(trial, names):
    if "inertia_" not in names or not trial.case.X.is_sparse:
        return set()
    weights = 1 if trial.case.weights is None else np.max(trial.case.weights.values)
    rounding = 4 * np.finfo(float).eps * weights * np.square(doubles(trial.case.X.build())).sum()
    return {"inertia_"} if trial.gap("inertia_", trial.ours, trial.stock) <= rounding else set()


def _labels(X, sample_weight, centers, n_threads=1, return_inertia=True):
    squares = cdist(X, centers, "sqeuclidean")
    labels = squares.argmin(1).astype(np.int32)
    return (labels, float(squares.min(1) @ sample_weight)) if return_inertia else labels


@called("documented: centres are measured by subtraction, or for sparse rows in float64")
def _subtracting(trial):
    """In the steps that scikit-learn writes in Python: seeding, and labelling a batch."""
    if (
        trial.method != "fit"
        or trial.case.X.is_sparse
        or trial.ours.error
        or not trial.ours.is_native
    ):
        return None
    if trial.ours.model.cluster_centers_.dtype != np.float64:
        return None

    def seed(*args, choose=stock._kmeans_plusplus, **kwargs):
        def squares(first, second, **_):
            return cdist(first, second, "sqeuclidean")

        with mock.patch.object(stock, "_euclidean_distances", squares, create=True):
            return choose(*args, **kwargs)

    names = "_labels_inertia", "_labels_inertia_threadpool_limit"
    patches = (*((stock, name, _labels) for name in names), (stock, "_kmeans_plusplus", seed))
    return replace(trial.case, stock_patches=patches)


def _with_nudged_centers(case, draw):
    def step(X, sample_weight, centers, *args, take=stock._mini_batch_step, **kwargs):
        centers[:] = Data(centers).nudged(draw).values
        return take(X, sample_weight, centers, *args, **kwargs)

    return replace(nudged(case, draw), stock_patches=((stock, "_mini_batch_step", step),))


@called("rounding: within scikit-learn's own spread")
def _where_centers_are_twins(trial, names):
    """Two centres that were put on one row stay equal, whatever its last bits."""
    is_batched = trial.case.name == "MiniBatchKMeans" and trial.method == "fit"
    is_wide = trial.case.X.values.dtype != np.float32
    return within_spread(trial, names, _with_nudged_centers) if is_batched and is_wide else set()


@recipe(
    "KMeans MiniBatchKMeans",
    amendments=(_in_one_type, _subtracting),
    judges=(
        _with_spare_clusters,
        _as_by_subtraction,
        _with_expanded_squares,
        _where_centers_are_twins,
    ),
)
def kmeans(draw, case):
    count = draw.pick(1, 2, 3, 3, 5, 8)
    case.parameters = {"n_clusters": count, "max_iter": draw.pick(1, 3, 20)} | draw.some(
        init=["random", some_rows(draw, case, count)],
        n_init=[1, 2],
        tol=[0, 1e-2],
        algorithm=["elkan"],
        copy_x=BOTH,
        batch_size=[7, 32],
        compute_labels=BOTH,
        max_no_improvement=[None, 1],
        init_size=[4, 20],
        reassignment_ratio=[0, 0.3],
    )
