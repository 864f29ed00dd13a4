from typing import Any

import numpy as np
from sklearn.utils.extmath import row_norms

from hasten import native
from hasten._dropin.adapter import Adapter, Reject
from hasten._dropin.neighbors.metrics import (
    comparable_radius,
    effective_metric,
    native_metric,
    stock_algorithm,
)
from hasten._dropin.neighbors.points import PARAMETERS
from hasten._dropin.validation import checked_weights, validate
from hasten._dropin.versions import fitting
from hasten._runtime.device_arrays import like
from hasten._runtime.tables import Data, is_sparse, rows_on_host

adapter = Adapter(parameters=f"eps min_samples {PARAMETERS}")


def _without_empty_rows(X: Any, weights: Any, least: int) -> Any:
    """scikit-learn searches a copy of a sparse X, where such a row is not its own neighbour."""
    if weights is None and least > 1:
        return None
    return (row_norms(Data(X).checked()) > 0) * (1.0 if weights is None else weights)


@adapter.replaces
@fitting
def fit(self: Any, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
    if self.p == 0:
        raise Reject  # By the search that scikit-learn makes.
    name, parameters = effective_metric(self)
    metric = native_metric(name, parameters)
    X = validate(self, X, reset=True, keeps_integers=True, accept_sparse="csr", dtype="numeric")
    if sample_weight is not None:
        sample_weight = checked_weights(sample_weight, X)
    if metric.kind == "precomputed" and native.summarize(X).min.min() < 0:
        raise Reject
    stock_algorithm(self, X, name, metric)
    eps = comparable_radius(self.eps, X, metric)
    if metric.kind == "cosine" and is_sparse(X) and eps < 1:
        sample_weight = _without_empty_rows(X, sample_weight, self.min_samples)
    found = native.dbscan(X, eps, self.min_samples, sample_weight, metric=metric.kind, p=metric.p)
    self.labels_ = found.labels
    self.core_sample_indices_ = cores = found.cores
    self.components_ = rows_on_host(X, cores) if len(cores) else np.empty((0, X.shape[1]))
    return self


@adapter.replaces
def fit_predict(self: Any, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
    return like(X, self.fit(X, sample_weight=sample_weight).labels_)
