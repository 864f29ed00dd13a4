"""The searching methods, and the searches behind predictions."""

from numbers import Integral
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from sklearn.neighbors._base import _check_precomputed
from sklearn.utils.validation import check_is_fitted

from hasten import native
from hasten._dropin.adapter import Reject, bypassing
from hasten._dropin.neighbors.metrics import (
    Metric,
    comparable_radius,
    distance_type,
    native_metric,
    require_measured,
    takes_sparse_queries,
)
from hasten._dropin.neighbors.points import search_of
from hasten._dropin.placeholder import Placeholder
from hasten._dropin.validation import validate
from hasten._dropin.versions import sparse_result
from hasten._dropin.versions.unsupervised import GRAPHS_ARE_WIDE
from hasten._runtime.device_arrays import like, on_host
from hasten._runtime.tables import is_sparse, without_repeats


class Query:
    def __init__(self, model: Any, X: Any) -> None:
        if not hasattr(model, "_fit_X"):
            check_is_fitted(model)
            raise Reject
        self._model = model
        self._metric: Metric = native_metric(
            model.effective_metric_, model.effective_metric_params_
        )
        self._points = model._fit_X.source if type(model._fit_X) is Placeholder else model._fit_X
        if X is not None and self._metric.kind == "precomputed":
            X = _check_precomputed(on_host(X))
            if X.shape[1] != model.n_samples_fit_:
                raise Reject
        elif X is not None:
            X = validate(
                model,
                X,
                reset=False,
                accept_sparse="csr",
                dtype="numeric",
                widens=True,
                keeps_integers=True,
            )
            if is_sparse(X) and not takes_sparse_queries(model, X):
                raise Reject
        self._X = X
        self._asking = self._points if X is None else X
        self._is_graph = self._metric.kind == "precomputed" and is_sparse(self._asking)

    def nearest(self, count: Any = None) -> native.Neighbors:
        count = self._model.n_neighbors if count is None else count
        others = self._model.n_samples_fit_ - (self._X is None)
        if not isinstance(count, Integral) or count is True or not 0 < int(count) <= others:
            raise Reject
        if self._is_graph:
            stored = np.diff(without_repeats(self._asking).indptr)
            if stored.min() < count + (self._X is None):
                raise Reject
        found = search_of(self._model, self._metric).nearest(self._X, int(count))
        if self._metric.kind != "precomputed":
            require_measured(found.distances)
        return found

    def within(self, radius: Any = None, listing: str = "by_row") -> native.Neighbors:
        radius = self._model.radius if radius is None else radius
        shapes = [()] if self._model._fit_method == "brute" else [(), self._asking.shape[:1]]
        given = np.asarray(radius)
        if given.shape not in shapes or given.dtype.kind not in "fiu" or not given.min() >= 0:
            raise Reject
        if self._is_graph:
            listing = "by_distance"
        radius = comparable_radius(radius, self._asking, self._metric)
        return search_of(self._model, self._metric).within(self._X, radius, listing=listing)

    def distances(self, found: native.Neighbors) -> Any:
        """In the type that scikit-learn gives them."""
        name, tables = self._model.effective_metric_, [self._asking, self._points]
        dtype = self._asking.dtype if self._is_graph else distance_type(name, self._metric, tables)
        return found.distances.astype(dtype, copy=False)

    def result(self, values: Any) -> Any:
        """Where the queries are, if they are numbers."""
        is_plain = values.dtype.kind in "fi" and values.itemsize in (4, 8)
        return like(self._asking, values) if is_plain else values

    def graph(self, found: native.Neighbors, mode: str) -> Any:
        values = self.distances(found) if mode == "distance" else np.ones(len(found.rows))
        shape = len(found.offsets) - 1, self._model.n_samples_fit_
        parts = values, found.rows, found.offsets
        # An array keeps the wide indices that a matrix would narrow.
        return sparse_result(csr_array(parts, shape) if GRAPHS_ARE_WIDE else parts, shape)


def pieces(values: Any, offsets: Any) -> Any:
    """An array of arrays, one for each query."""
    bounds = offsets.tolist()
    return np.fromiter(
        map(values.__getitem__, map(slice, bounds, bounds[1:])), object, len(bounds) - 1
    )


def kneighbors(
    self: Any, X: Any = None, n_neighbors: Any = None, return_distance: Any = True
) -> Any:
    query = Query(self, X)
    found = query.nearest(n_neighbors)
    rows = found.rows.reshape(len(found.offsets) - 1, -1)
    if not return_distance:
        return query.result(rows)
    return query.result(query.distances(found).reshape(rows.shape)), query.result(rows)


@bypassing("kneighbors")
def kneighbors_graph(
    self: Any, X: Any = None, n_neighbors: Any = None, mode: Any = "connectivity"
) -> Any:
    if mode not in ("connectivity", "distance"):
        raise Reject
    query = Query(self, X)
    return query.graph(query.nearest(n_neighbors), mode)


def radius_neighbors(
    self: Any,
    X: Any = None,
    radius: Any = None,
    return_distance: Any = True,
    sort_results: Any = False,
) -> Any:
    if sort_results and not return_distance:
        raise Reject
    query = Query(self, X)
    listing = "by_distance" if sort_results else "by_row" if return_distance else "rows_only"
    found = query.within(radius, listing)
    rows = pieces(found.rows, found.offsets)
    return (pieces(query.distances(found), found.offsets), rows) if return_distance else rows


@bypassing("radius_neighbors")
def radius_neighbors_graph(
    self: Any,
    X: Any = None,
    radius: Any = None,
    mode: Any = "connectivity",
    sort_results: Any = False,
) -> Any:
    if mode not in ("connectivity", "distance"):
        raise Reject
    query = Query(self, X)
    listing = "rows_only" if mode == "connectivity" else "by_distance" if sort_results else "by_row"
    return query.graph(query.within(radius, listing), mode)
