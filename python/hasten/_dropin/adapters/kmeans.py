import warnings
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_array, check_random_state
from sklearn.utils._openmp_helpers import _openmp_effective_n_threads

from hasten import native
from hasten._dropin.adapter import Adapter, Decline
from hasten._dropin.validation import (
    require_fitted,
    require_reproducible,
    require_shape,
    validate,
    validate_weights,
)
from hasten._dropin.versions import fitting
from hasten._dropin.versions.unsupervised import KMEANS_SCALES_A_ZERO_TOLERANCE, scaled_scalar
from hasten._fallback import outside_level
from hasten._runtime.device_arrays import is_on_device, like, on_host
from hasten._runtime.spread import Spread
from hasten._runtime.tables import is_sparse

adapter = Adapter(
    parameters="n_clusters init n_init max_iter tol verbose random_state copy_x algorithm",
    bypasses="_check_params_vs_input _init_centroids _check_test_data _transform",
)
INPUT: dict[str, Any] = {"accept_sparse": "csr", "accept_large_sparse": False}


def _initial_centers(self: Any, X: Any) -> Any:
    def checked(centers: Any) -> Any:
        centers = check_array(on_host(centers), dtype=X.dtype)
        self._validate_center_shape(X, centers)
        return centers

    if not callable(self.init):
        return checked(self.init)
    if isinstance(X, Spread):
        raise Decline("init is a callable, which needs all rows at once")
    # The callable sees what scikit-learn would show it: dense data is centred.
    mean = 0 if is_sparse(X) else native.summarize(X).mean.astype(X.dtype)
    native.check_finite(X)
    shown = X.copy() if is_sparse(X) else np.subtract(on_host(X), mean, order="C")
    state = check_random_state(self.random_state)
    runs = [
        checked(self.init(shown, self.n_clusters, random_state=state)) for _ in range(self._n_init)
    ]
    return np.vstack(runs).astype(np.float64) + mean


def _printer(algorithm: str, X: Any) -> Any:
    if isinstance(X, Spread) and X.ranks.rank > 0:
        return lambda *event: None
    lines = {
        "seeded": "Initialization complete",
        "iterated": "Iteration {0}, inertia {1}" + ("." if algorithm == "lloyd" else ""),
        "labels_settled": "Converged at iteration {0}: strict convergence.",
        "centers_settled": "Converged at iteration {0}: center shift {1} within tolerance {2}.",
    }
    return lambda event, iteration, value, limit: print(
        lines[event].format(iteration, value, limit or 0)
    )


@adapter.replaces
@fitting
def fit(self: Any, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
    X = validate(self, X, reset=True, **INPUT)
    require_reproducible(self.random_state)
    # Of the data, this needs only to know whether there are enough rows; `_tol` is set below.
    self._check_params_vs_input(np.zeros((min(X.shape[0], self.n_clusters), 1)))
    weights = validate_weights(sample_weight, X)
    found = native.fit_kmeans(
        X,
        self.n_clusters,
        sample_weight=weights,
        init=self.init if isinstance(self.init, str) else _initial_centers(self, X),
        n_init=self._n_init,
        max_iter=self.max_iter,
        tol=float(self.tol),
        random_state=self.random_state,
        observer=_printer(self._algorithm, X) if self.verbose else None,
    )
    if found.used_clusters < self.n_clusters:
        warnings.warn(
            f"Number of distinct clusters ({found.used_clusters}) found smaller than n_clusters "
            f"({self.n_clusters}). Possibly due to duplicate points in X.",
            ConvergenceWarning,
            outside_level(),
        )
    is_scaled = self.tol or (KMEANS_SCALES_A_ZERO_TOLERANCE and not is_sparse(X))
    self._tol = scaled_scalar(found.tolerance, X.dtype) if is_scaled else 0
    self._n_threads = _openmp_effective_n_threads()
    self.cluster_centers_ = found.centers.astype(X.dtype)
    self._n_features_out = len(found.centers)
    self.labels_, self.inertia_, self.n_iter_ = found.labels, found.inertia, found.iterations
    return self


def _test_data(self: Any, X: Any) -> Any:
    require_fitted(self, "cluster_centers_")
    X = validate(self, X, reset=False, **INPUT)
    require_shape(self.cluster_centers_, max(len(self.cluster_centers_), 1), X.shape[1])
    return X


@adapter.replaces
def predict(self: Any, X: Any) -> Any:
    return native.nearest_centers(_test_data(self, X), self.cluster_centers_)


@adapter.replaces
def transform(self: Any, X: Any) -> Any:
    return native.center_distances(_test_data(self, X), self.cluster_centers_)


@adapter.replaces
def score(self: Any, X: Any, y: Any = None, sample_weight: Any = None) -> float:
    X = _test_data(self, X)
    return -native.inertia(X, self.cluster_centers_, validate_weights(sample_weight, X))


@adapter.replaces
def fit_predict(self: Any, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
    return like(X, self.fit(X, sample_weight=sample_weight).labels_)


@adapter.replaces
def fit_transform(self: Any, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
    self.fit(X, sample_weight=sample_weight)
    # scikit-learn converts a frame anew here, and one that NumPy sees as objects gives float64.
    is_mixed = hasattr(X, "iloc") and not is_on_device(X) and X.iloc[:1].to_numpy().dtype == object
    try:
        return transform(self, X.astype(np.float64) if is_mixed else X)
    except native.NonFiniteError:
        return self.transform(X)  # Only this falls back: a second fit would draw again.
