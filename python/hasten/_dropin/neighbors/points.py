"""A neighbours model's training rows, and the search that serves them."""

import functools
import weakref
from typing import Any, NamedTuple

import numpy as np
from sklearn.neighbors._ball_tree import BallTree
from sklearn.neighbors._base import NeighborsBase, _check_precomputed
from sklearn.neighbors._kd_tree import KDTree

from hasten import native
from hasten._dropin.adapter import Decline
from hasten._dropin.neighbors.metrics import (
    Metric,
    effective_metric,
    native_metric,
    stock_algorithm,
)
from hasten._dropin.placeholder import Placeholder
from hasten._dropin.validation import validate
from hasten._runtime.device_arrays import DeviceArray, on_host
from hasten._runtime.tables import is_sparse

PARAMETERS = "algorithm leaf_size metric p metric_params n_jobs"
BYPASSED = "_fit _check_algorithm_metric"
_TREES = {"kd_tree": KDTree, "ball_tree": BallTree}


class _Kept(NamedTuple):
    points: Any
    metric: Metric
    search: native.NeighborSearch


# By the estimator's id. Only models that scikit-learn serves from a tree have one: its brute force
# sees edits to the rows, so ours reads them anew.
_kept: dict[int, _Kept | None] = {}


def _searchable(points: Any) -> Any:
    if type(points) is Placeholder:
        return points.source
    if not (is_sparse(points) or isinstance(points, np.ndarray)) or points.dtype.kind not in "fiub":
        raise Decline("the model was not fitted on an array of numbers")
    return points.astype(np.float32) if points.dtype.itemsize <= 2 else points


def search_of(self: Any, metric: Metric) -> native.NeighborSearch:
    if self._fit_method == "brute":
        return native.NeighborSearch(
            _searchable(self._fit_X), metric=metric.kind, p=metric.p, keeps_index=False
        )
    if id(self) not in _kept:
        weakref.finalize(self, _kept.pop, id(self), None)
    kept = _kept.get(id(self))
    if kept is None or kept.points is not self._fit_X or kept.metric != metric:
        search = native.NeighborSearch(_searchable(self._fit_X), metric=metric.kind, p=metric.p)
        kept = _kept[id(self)] = _Kept(self._fit_X, metric, search)
    return kept.search


def checked_points(self: Any, X: Any) -> Any:
    native_metric(*effective_metric(self))
    if isinstance(X, KDTree | BallTree | NeighborsBase):
        raise Decline("X is a tree or another model")
    X = validate(self, X, reset=True, keeps_integers=True, accept_sparse="csr", dtype="numeric")
    return np.ascontiguousarray(X) if isinstance(X, np.ndarray) else X


def keep_points(self: Any, X: Any) -> None:
    name, parameters = effective_metric(self)
    metric = native_metric(name, parameters)
    # Integers need no check, but the call is still recorded with its device.
    native.check_finite(X if X.dtype.kind == "f" else np.zeros((1, 1)))
    self._fit_method = stock_algorithm(self, X, name, metric)
    self.effective_metric_, self.effective_metric_params_ = name, parameters
    if metric.kind == "precomputed":
        X = _check_precomputed(on_host(X))
    self.n_samples_fit_ = X.shape[0]
    if isinstance(X, DeviceArray):
        self._fit_X = Placeholder(np.ndarray, on_host, X)
    else:
        self._fit_X = X.copy() if is_sparse(X) else X
    self._tree = None
    if id(self) in _kept:
        _kept[id(self)] = None  # The key stays, as a sign that it has its finalizer.
    if tree := _TREES.get(self._fit_method):
        build = functools.partial(tree, leaf_size=self.leaf_size, metric=name, **parameters)
        self._tree = Placeholder(tree, lambda rows: build(on_host(rows)), X)
        # No queries, but this builds the index.
        search_of(self, metric).nearest(np.empty((0, X.shape[1]), np.float32), 1)
