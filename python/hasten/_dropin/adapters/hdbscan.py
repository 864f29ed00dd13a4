import warnings
from typing import Any

import numpy as np
from sklearn.cluster._hdbscan._tree import HIERARCHY_dtype

from hasten import native
from hasten._dropin.adapter import Adapter, Reject
from hasten._dropin.neighbors.metrics import Metric, native_metric, pairwise_metric
from hasten._dropin.neighbors.non_finite import NonFiniteRows
from hasten._dropin.placeholder import Placeholder
from hasten._dropin.validation import validate
from hasten._dropin.versions import fitting
from hasten._fallback import outside_level
from hasten._runtime.device_arrays import DeviceArray, like, on_host
from hasten._runtime.execution import device_of
from hasten._runtime.tables import is_sparse, rows_on_host
from hasten.native._hierarchy import SpanningTree, cluster_hierarchy, medoids, reachability_tree

adapter = Adapter(
    parameters="min_cluster_size min_samples cluster_selection_epsilon max_cluster_size metric "
    "metric_params alpha algorithm leaf_size n_jobs cluster_selection_method allow_single_cluster "
    "store_centers copy",
    bypasses="_weighted_cluster_center",
)
_COPY_WARNING = (
    "The default value of `copy` will change from False to True in 1.10. Explicitly set a value "
    "for `copy` to silence this warning."
)
_INFINITY_WARNING = (
    "The minimum spanning tree contains edge weights with value infinity. Potentially, you are "
    "missing too many distances in the initial distance matrix for the given neighborhood size."
)


def _in_float64(X: Any) -> Any:
    return on_host(X).astype(np.float64, copy=False)


def _plan(self: Any, X: Any) -> tuple[Metric, bool]:
    """The metric, and whether scikit-learn would work on a matrix of all distances."""
    name, parameters = self.metric, self._metric_params
    as_matrix = self.algorithm == "brute" or is_sparse(X) or name in ("cosine", "precomputed")
    if as_matrix and self.algorithm not in ("auto", "brute"):
        raise Reject
    if name == "precomputed":
        return Metric(name), True  # Its max_distance matters only to graphs that are refused.
    if as_matrix or self.store_centers in ("medoid", "both"):
        metric = pairwise_metric(name, parameters, X)
    if not as_matrix:
        metric = native_metric(name, parameters)
        if not metric.p >= 1:
            raise Reject
    return metric, as_matrix


def _span(
    self: Any, X: Any, metric: Metric, as_matrix: bool, device: str | None
) -> tuple[SpanningTree, NonFiniteRows | None]:
    def span(rows: Any) -> SpanningTree:
        options = {"alpha": self.alpha, "metric": metric.kind, "p": metric.p, "device": device}
        return reachability_tree(rows, self._min_samples, as_matrix=as_matrix, **options)

    try:
        try:
            return span(X), None
        except native.NonFiniteError:
            if metric.kind == "precomputed" or self.store_centers:
                raise
            aside = NonFiniteRows(_in_float64(X))
            return span(aside.kept.astype(X.dtype, copy=False)), aside
    except ValueError as error:
        raise Reject(str(error)) from error


def _store_centers(self: Any, X: Any, metric: Metric, device: str | None) -> None:
    sizes = np.bincount(self.labels_ + 1)
    members = np.argsort(self.labels_, kind="stable")[sizes[0] :]
    offsets, weights = np.cumsum(sizes) - sizes[0], self.probabilities_[members]
    if len(members) and is_sparse(X):
        raise Reject
    rows = rows_on_host(X, members) if len(members) else np.empty((0, X.shape[1]), X.dtype)
    if self.store_centers != "medoid":
        self.centroids_ = native.weighted_means(offsets, rows, weights=weights)
    if self.store_centers != "centroid":
        found = medoids(rows, offsets, weights, metric=metric.kind, p=metric.p, device=device)
        self.medoids_ = rows[found].astype(np.float64)


@adapter.replaces
@fitting
def fit(self: Any, X: Any, y: Any = None) -> Any:
    if self.metric == "precomputed" and self.store_centers is not None:
        raise Reject
    self._metric_params = self.metric_params or {}
    self._min_samples = self.min_cluster_size if self.min_samples is None else self.min_samples
    device, X = device_of(X), validate(self, X, reset=True, accept_sparse=["csr", "lil"])
    metric, as_matrix = _plan(self, X)
    if isinstance(X, DeviceArray) and metric.kind != "precomputed":
        self._raw_data = Placeholder(np.ndarray, _in_float64, X)
    elif metric.kind != "precomputed":
        self._raw_data = _in_float64(X)
    tree, aside = _span(self, X, metric, as_matrix, device)
    if is_sparse(X) and metric.kind == "precomputed" and not tree.weights.all():
        raise Reject("an edge of the spanning tree weighs nothing")
    if self.copy == "warn":
        warnings.warn(_COPY_WARNING, FutureWarning, outside_level())
    if np.isinf(tree.weights).any():
        warnings.warn(_INFINITY_WARNING, UserWarning, outside_level())
    found = cluster_hierarchy(
        tree,
        self.min_cluster_size,
        max_cluster_size=self.max_cluster_size,
        epsilon=self.cluster_selection_epsilon,
        takes_leaves=self.cluster_selection_method == "leaf",
        allows_one=self.allow_single_cluster,
    )
    linkage = np.empty(len(tree.weights), HIERARCHY_dtype)
    linkage["left_node"], linkage["right_node"] = found.left, found.right
    linkage["value"], linkage["cluster_size"] = found.distances, found.sizes
    self._single_linkage_tree_ = aside.widened_linkage(linkage) if aside else linkage
    self.labels_, self.probabilities_ = found.labels, found.probabilities
    if aside:
        self.labels_ = aside.widened(found.labels, "label", np.int32)
        self.probabilities_ = aside.widened(found.probabilities, "prob", np.float64)
    if self.store_centers:
        _store_centers(self, X, metric, device)
    return self


@adapter.replaces
def fit_predict(self: Any, X: Any, y: Any = None) -> Any:
    return like(X, self.fit(X).labels_)
