"""The searches as docs/neighbors.md defines them, in a few lines, to stand in for scikit-learn's.

Its own choice among equal distances depends on the algorithm, and its brute force expands squares.
"""

from dataclasses import replace
from functools import partialmethod

import numpy as np
import scipy.sparse as sp
from judges import within_spread
from recipes import called
from scipy.spatial.distance import cdist
from sklearn.metrics import pairwise
from sklearn.metrics._pairwise_distances_reduction import ArgKminClassMode, RadiusNeighborsClassMode
from sklearn.neighbors._base import KNeighborsMixin, RadiusNeighborsMixin

_NEAREST, _WITHIN = KNeighborsMixin.kneighbors, RadiusNeighborsMixin.radius_neighbors
_NAMES = {"l1": "cityblock", "manhattan": "cityblock", "l2": "euclidean"}


def doubles(X):
    return np.asarray(X.toarray() if sp.issparse(X) else X, float)


def _directions(X):
    lengths = np.linalg.norm(X, axis=1, keepdims=True)
    return np.where(lengths == 0, 0, X / lengths)


def direct_distances(X, Y, metric, **options):
    X, Y = doubles(X), doubles(Y)
    if metric != "cosine":
        return cdist(X, Y, _NAMES.get(metric, metric), **options)
    X, Y = _directions(X), _directions(Y)
    has_zero = ~X.any(1)[:, None] | ~Y.any(1)
    return np.where(has_zero, 1, cdist(X, Y, "sqeuclidean") / 2)


def _distances(model, X, blur):
    """NaN for a pair that is no candidate."""
    asking, metric = model._fit_X if X is None else X, model.effective_metric_
    if metric == "precomputed" and sp.issparse(asking):
        entries, matrix = sp.coo_matrix(asking), np.full(asking.shape, np.nan)
        matrix[entries.row, entries.col] = entries.data
        return matrix
    if metric == "precomputed":
        return doubles(asking).copy()
    matrix = direct_distances(asking, model._fit_X, metric, **model.effective_metric_params_)
    if blur is not None and (metric in ("cosine", "minkowski") or model.n_features_in_ > 7):
        errors = blur.integers(-2, 3, matrix.shape) * np.finfo(float).eps
        matrix = np.abs(matrix + errors * (1 if metric == "cosine" else matrix))
    return matrix


def _nearest(self, X=None, n_neighbors=None, return_distance=True, blur=None):
    own = _NEAREST(self, X, n_neighbors)[0]  # For its checks and its type.
    matrix = _distances(self, X, blur)
    rows = matrix.argsort(axis=1, kind="stable")[:, : own.shape[1] + (X is None)]
    if X is None:  # A row gives up itself, or else its nearest.
        is_itself = rows == np.arange(len(rows))[:, None]
        is_itself[:, 0] |= ~is_itself.any(1)
        rows = rows[~is_itself].reshape(own.shape)
    distances = np.take_along_axis(matrix, rows, 1).astype(own.dtype)
    return (distances, rows) if return_distance else rows


def _within(self, X=None, radius=None, return_distance=True, sort_results=False, blur=None):
    _WITHIN(self, X, radius, return_distance, sort_results)
    distances, rows = _WITHIN(self, X, radius)
    is_given = self.effective_metric_ == "precomputed"
    is_sorted = sort_results or (is_given and sp.issparse(self._fit_X if X is None else X))
    for i, line in enumerate(_distances(self, X, blur)):
        line = line.astype(distances[i].dtype) if is_given else line
        near = np.flatnonzero(line <= (self.radius if radius is None else radius))
        near = near[near != i] if X is None else near
        rows[i] = near[line[near].argsort(kind="stable")] if is_sorted else near
        distances[i] = line[rows[i]].astype(distances[i].dtype)
    return (distances, rows) if return_distance else rows


def plainly(case, blur=None):
    patches = (
        (KNeighborsMixin, "kneighbors", partialmethod(_nearest, blur=blur)),
        (RadiusNeighborsMixin, "radius_neighbors", partialmethod(_within, blur=blur)),
        (ArgKminClassMode, "is_usable_for", lambda *_: False),
        (RadiusNeighborsClassMode, "is_usable_for", lambda *_: False),
    )
    return replace(case, stock_patches=patches)


@called("documented: searches subtract, and the lower row wins a tie")
def searching_plainly(trial):
    return plainly(trial.case)


@called("documented: cosines do not depend on a row's length")
def with_true_cosines(trial):
    def normalize(X, **_):
        return _directions(doubles(X)).astype(X.dtype)

    if trial.case.parameters["metric"] != "cosine" or "tiny" not in trial.case.X.traits:
        return None
    patches = (*trial.case.stock_patches, (pairwise, "normalize", normalize))
    return replace(trial.case, stock_patches=patches)


@called("rounding: distances tie")
def where_distances_tie(trial, names):
    """Sums over many columns, powers and cosines are not rounded as SciPy's are."""
    return within_spread(trial, names, plainly)
