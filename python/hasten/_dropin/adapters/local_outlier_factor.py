import warnings
from typing import Any

import numpy as np

from hasten._dropin.adapter import Adapter, Reject, bypassing
from hasten._dropin.neighbors import points, queries
from hasten._dropin.validation import require_fitted, require_shape, validate_width
from hasten._dropin.versions import fitting
from hasten._fallback import outside_level
from hasten._runtime.device_arrays import like, on_host
from hasten.native._neighbors import densities_and_factors

adapter = Adapter(
    parameters=f"n_neighbors contamination novelty {points.PARAMETERS}",
    bypasses=f"{points.BYPASSED} _local_reachability_density",
    composites="decision_function",
)
adapter.replaces(queries.kneighbors)
adapter.replaces(queries.kneighbors_graph)


def _neighbors(self: Any, X: Any, dtype: Any) -> tuple[Any, Any]:
    """Their rows, and their distances in float32 if that is the type of the queries."""
    query = queries.Query(self, X)
    found = query.nearest(self.n_neighbors_)
    distances = found.distances.astype(dtype) if dtype == np.float32 else query.distances(found)
    return found.rows, distances.reshape(-1, self.n_neighbors_)


@adapter.replaces
@bypassing("kneighbors")
@fitting
def fit(self: Any, X: Any, y: Any = None) -> Any:
    X = points.checked_points(self, X)
    count = X.shape[0]
    if count == 1:
        raise Reject
    points.keep_points(self, X)
    if self.n_neighbors > count:
        message = (
            f"n_neighbors ({self.n_neighbors}) is greater than the total number of samples "
            f"({count}). n_neighbors will be set to (n_samples - 1) for estimation."
        )
        warnings.warn(message, None, outside_level())
    self.n_neighbors_ = min(self.n_neighbors, count - 1)
    rows, distances = _neighbors(self, None, X.dtype)
    densities, factors = densities_and_factors(rows, distances, distances[:, -1])
    dtype = distances.dtype if distances.dtype.kind == "f" else np.float64
    self._distances_fit_X_, self._lrd = distances, densities.astype(dtype, copy=False)
    self.negative_outlier_factor_ = scores = -factors.astype(dtype, copy=False)
    is_auto = self.contamination == "auto"
    self.offset_ = -1.5 if is_auto else np.percentile(scores, 100.0 * self.contamination)
    if scores.min() < -1e7 and not self.novelty:
        message = (
            "Duplicate values are leading to incorrect results. Increase the number of neighbors "
            "for more accurate results."
        )
        warnings.warn(message, None, outside_level())
    return self


@adapter.replaces
def fit_predict(self: Any, X: Any, y: Any = None) -> Any:
    return like(X, self.fit(X)._predict())


@adapter.replaces
@bypassing("kneighbors")
def score_samples(self: Any, X: Any) -> Any:
    require_fitted(self, "_lrd", "_distances_fit_X_")
    require_shape(self._lrd, self.n_samples_fit_)
    require_shape(self._distances_fit_X_, self.n_samples_fit_, self.n_neighbors_)
    X = validate_width(X, None, keeps_integers=True, accept_sparse="csr", dtype="numeric")
    try:
        rows, distances = _neighbors(self, X, X.dtype)
    except ValueError as error:
        raise Reject(str(error)) from error  # scikit-learn has checked X before its search does.
    factors = densities_and_factors(rows, distances, self._distances_fit_X_[:, -1], self._lrd)[1]
    dtype = np.result_type(distances, self._distances_fit_X_, self._lrd)
    return like(X, -factors.astype(dtype, copy=False))


@adapter.replaces
@bypassing("_predict")
def predict(self: Any, X: Any = None) -> Any:
    if X is None:
        return self._predict()
    return like(X, np.where(on_host(self.decision_function(X)) < 0, -1, 1))
