from typing import Any

import numpy as np

from hasten import native
from hasten._dropin.adapter import Adapter, Reject, bypassing
from hasten._dropin.validation import (
    in_native_order,
    require_fitted,
    require_reproducible,
    require_shape,
    validate,
    validate_width,
)
from hasten._dropin.versions import fitting
from hasten.native._pca import fit_truncated_svd

adapter = Adapter(
    parameters="n_components algorithm n_iter n_oversamples power_iteration_normalizer "
    "random_state tol"
)
_INPUT: dict[str, Any] = {"accept_sparse": ("csr", "csc"), "dtype": "numeric"}


def _fit(self: Any, X: Any, transforms: bool) -> Any:
    X = in_native_order(X) if self.algorithm == "arpack" else X
    X = validate(self, X, reset=True, **_INPUT)
    require_reproducible(self.random_state)
    most = min(X.shape) - 1 if self.algorithm == "arpack" else X.shape[1]
    if X.shape[1] < 2 or self.n_components > most:
        raise Reject(f"n_components={self.n_components} does not suit an X of {X.shape}")
    # scikit-learn keeps no more components than rows, but draws for all that were asked for.
    count = min(self.n_components, X.shape[0])
    found = fit_truncated_svd(
        X,
        count,
        solver=self.algorithm,
        n_oversamples=self.n_oversamples + self.n_components - count,
        power_iterations=self.n_iter,
        transforms=transforms,
        random_state=self.random_state,
    )
    self.components_ = found.components.astype(X.dtype, copy=False)
    self.explained_variance_ = found.variances.astype(X.dtype)
    self.explained_variance_ratio_ = (found.variances / found.total_variance).astype(X.dtype)
    self.singular_values_ = found.singular_values.astype(X.dtype)
    return found.coordinates


@adapter.replaces
@bypassing("fit_transform")
@fitting
def fit(self: Any, X: Any, y: Any = None) -> Any:
    _fit(self, X, transforms=False)
    return self


@adapter.replaces
@fitting
def fit_transform(self: Any, X: Any, y: Any = None) -> Any:
    return _fit(self, X, transforms=True)


def _product_type(self: Any, X: Any) -> Any:
    return np.result_type(X.dtype, self.components_, np.float32)


@adapter.replaces
def transform(self: Any, X: Any) -> Any:
    require_fitted(self, "components_")
    X = validate(self, X, reset=False, keeps_integers=True, **_INPUT)
    require_shape(self.components_, max(len(self.components_), 1), X.shape[1])
    return native.project(X, self.components_.T, dtype=_product_type(self, X))


@adapter.replaces
def inverse_transform(self: Any, X: Any) -> Any:
    if getattr(getattr(self, "components_", None), "ndim", 0) != 2:
        raise Reject
    require_fitted(self, "components_")
    X = validate_width(X, len(self.components_), keeps_integers=True, dtype="numeric")
    return native.project(X, self.components_, dtype=_product_type(self, X))
