import warnings
from numbers import Real
from typing import Any

import numpy as np
from scipy.special import ndtri
from sklearn.preprocessing._data import _handle_zeros_in_scale

from hasten import native
from hasten._dropin.adapter import Adapter, Reject
from hasten._dropin.validation import (
    WITH_HALF,
    require_fitted,
    require_shape,
    validate,
    validate_width,
)
from hasten._dropin.versions import fitting
from hasten._fallback import outside_level
from hasten._runtime.tables import is_sparse

adapter = Adapter(
    parameters="with_centering with_scaling quantile_range copy unit_variance",
    composites="fit_transform",
)
_INPUT: dict[str, Any] = {"accept_sparse": ("csr", "csc"), "dtype": WITH_HALF}


@adapter.replaces
@fitting
def fit(self: Any, X: Any, y: Any = None) -> Any:
    X, ends = validate(self, X, reset=True, **_INPUT), self.quantile_range
    is_range = len(ends) == 2 and all(isinstance(end, Real) for end in ends)
    if not (is_range and 0 <= ends[0] <= ends[1] <= 100) or (is_sparse(X) and self.with_centering):
        raise Reject
    shares = np.divide(ends, 100)
    found = native.quantiles(
        X, [0.5] * bool(self.with_centering) + [*shares] * bool(self.with_scaling)
    )
    if np.isnan(found).any():
        warnings.warn("All-NaN slice encountered", RuntimeWarning, outside_level())
    self.center_ = found[0].astype(X.dtype) if self.with_centering else None
    self.scale_ = _handle_zeros_in_scale(found[-1] - found[-2]) if self.with_scaling else None
    if self.with_scaling and self.unit_variance:
        low, high = ndtri(shares)
        self.scale_ = self.scale_ / (high - low)
    return self


def _statistics(self: Any, X: Any) -> list[Any]:
    used = {"center_": self.with_centering and not is_sparse(X), "scale_": self.with_scaling}
    for name in filter(used.get, used):
        require_fitted(self, name)
        require_shape(getattr(self, name), X.shape[1])
    return [getattr(self, name) if wanted else None for name, wanted in used.items()]


@adapter.replaces
def transform(self: Any, X: Any) -> Any:
    require_fitted(self, "scale_")
    X = validate(self, X, reset=False, force_writeable=not self.copy, **_INPUT)
    center, scale = _statistics(self, X)
    return native.scale(X, subtract=center, factor=scale, divide=True, in_place=not self.copy)


@adapter.replaces
def inverse_transform(self: Any, X: Any) -> Any:
    require_fitted(self, "scale_")
    X = validate_width(X, None, force_writeable=not self.copy, **_INPUT)
    center, scale = _statistics(self, X)
    return native.scale(X, factor=scale, add=center, in_place=not self.copy)
