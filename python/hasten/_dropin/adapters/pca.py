from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils.extmath import fast_logdet

from hasten import native
from hasten._dropin.adapter import Adapter, Reject
from hasten._dropin.adapters import projection
from hasten._dropin.validation import require_fitted, require_reproducible, require_shape, validate
from hasten._dropin.versions import fitting
from hasten._dropin.versions.unsupervised import scaled_scalar
from hasten._runtime.device_arrays import on_host
from hasten._runtime.tables import is_sparse

adapter = Adapter(
    parameters="n_components copy whiten svd_solver tol iterated_power n_oversamples "
    "power_iteration_normalizer random_state",
    bypasses="_fit _fit_full _fit_truncated _transform",
)
adapter.replaces(projection.transform)
adapter.replaces(projection.inverse_transform)


def _plan(self: Any, X: Any) -> tuple[str, Any]:
    """The solver and the number of components that scikit-learn would take."""
    (rows, columns), solver, size = X.shape, self.svd_solver, self.n_components
    rank = min(rows, columns)
    if solver == "auto" and is_sparse(X):
        solver = "arpack"
    if size is None:
        size = rank - (solver == "arpack")
    if solver == "auto":
        if columns <= 1000 and rows >= 10 * columns:
            solver = "covariance_eigh"
        elif max(rows, columns) > 500 and size != "mle" and 1 <= size < 0.8 * rank:
            solver = "randomized"
        else:
            solver = "full"
    if solver in ("full", "covariance_eigh"):
        valid = rows >= columns if size == "mle" else size <= rank
    else:
        valid = isinstance(size, Integral) and 1 <= int(size) <= rank - (solver == "arpack")
        require_reproducible(self.random_state)
    if not valid or (is_sparse(X) and solver in ("full", "randomized")):
        kind = "sparse" if is_sparse(X) else "dense"
        raise Reject(
            f"n_components={size!r} and svd_solver={solver!r} do not suit a {kind} X of {X.shape}"
        )
    if solver == "covariance_eigh" and rows == 1:
        raise Reject("one row has no covariance")
    return solver, size


def _fit(self: Any, X: Any) -> tuple[Any, native.PcaFit]:
    X = validate(self, X, reset=True, accept_sparse=("csr", "csc"))
    solver, size = _plan(self, X)
    iterations = self.iterated_power
    if iterations == "auto":
        iterations = 7 if solver == "randomized" and size < 0.1 * min(X.shape) else 4
    found = native.fit_pca(
        X,
        size,
        solver=solver,
        n_oversamples=self.n_oversamples,
        power_iterations=iterations,
        random_state=self.random_state,
    )
    count = len(found.components)
    self._fit_svd_solver = solver
    self.n_samples_ = X.shape[0]
    self.n_components_ = size if isinstance(size, Integral) else np.intp(count)
    noise = found.noise_variance
    noise = (
        X.dtype.type(noise)
        if solver in ("full", "covariance_eigh")
        else scaled_scalar(noise, X.dtype)
    )
    self.noise_variance_ = noise if count < min(X.shape) else 0.0
    for name in (
        "mean",
        "components",
        "explained_variance",
        "explained_variance_ratio",
        "singular_values",
    ):
        setattr(self, f"{name}_", getattr(found, name).astype(X.dtype))
    return X, found


@adapter.replaces
@fitting
def fit(self: Any, X: Any, y: Any = None) -> Any:
    _fit(self, X)
    return self


@adapter.replaces
@fitting
def fit_transform(self: Any, X: Any, y: Any = None) -> Any:
    X, found = _fit(self, X)
    axes = found.training_axes if found.training_axes.size else found.components
    scale = projection.whitening(self) if X.shape[0] > 1 else None
    return native.project(X, axes.T, shift=found.mean, scale=scale, dtype=X.dtype)


def _log_density(self: Any, X: Any) -> tuple[Any, Any, Any]:
    """X, the precision matrix, and the log density at the mean."""
    require_fitted(self, "components_", "mean_")
    X = validate(self, X, reset=False)
    require_shape(self.mean_, X.shape[1])
    precision = self.get_precision()
    return X, precision, float(fast_logdet(precision) - X.shape[1] * np.log(2 * np.pi)) / 2


@adapter.replaces
def score_samples(self: Any, X: Any) -> Any:
    X, precision, peak = _log_density(self, X)
    dtype = np.result_type(X.dtype, precision, self.mean_)
    return native.squared_mahalanobis(X, self.mean_, precision, dtype=dtype) * -0.5 + peak


@adapter.replaces
def score(self: Any, X: Any, y: Any = None) -> float:
    return float(np.mean(on_host(self.score_samples(X)), dtype=np.float64))
