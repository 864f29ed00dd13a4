from typing import Any

import numpy as np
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
from hasten._runtime.tables import is_sparse

adapter = Adapter(
    parameters="feature_range copy clip", composites="fit fit_transform", sparse=False
)


@adapter.replaces
@fitting
def partial_fit(self: Any, X: Any, y: Any = None) -> Any:
    if is_sparse(X) or self.feature_range[0] >= self.feature_range[1]:
        raise Reject("X is sparse, or feature_range does not rise")
    first = not hasattr(self, "n_samples_seen_")
    X = validate(self, X, reset=first, dtype=WITH_HALF)
    found = native.summarize(X)
    lowest, highest = found.min.astype(X.dtype), found.max.astype(X.dtype)
    if not first:
        lowest, highest = np.minimum(self.data_min_, lowest), np.maximum(self.data_max_, highest)
    low, high = map(X.dtype.type, self.feature_range[:2])
    self.n_samples_seen_ = X.shape[0] + (0 if first else self.n_samples_seen_)
    self.data_min_, self.data_max_, self.data_range_ = lowest, highest, highest - lowest
    self.scale_ = (high - low) / _handle_zeros_in_scale(self.data_range_, copy=True)
    self.min_ = low - lowest * self.scale_
    return self


def _unrounded(self: Any) -> tuple[Any, Any]:
    """`scale_` and `min_`. Far from zero, float32 ones have lost the digits that matter."""
    scale, offset = self.scale_, self.min_
    if scale.dtype != np.float32 or not hasattr(self, "data_range_"):
        return scale, offset
    low, high = self.feature_range[:2]
    spread = np.subtract(self.data_max_, self.data_min_, dtype=np.float64)
    exact = (high - low) / np.where(self.data_range_ < 10 * np.finfo(np.float32).eps, 1, spread)
    unedited = (abs(exact - scale) < 1e-6 * scale) & (
        offset == np.float32(low) - self.data_min_ * scale
    )
    return np.where(unedited, exact, scale), np.where(
        unedited, low - self.data_min_ * exact, offset
    )


@adapter.replaces
def transform(self: Any, X: Any) -> Any:
    require_fitted(self, "scale_", "min_")
    X = validate(self, X, reset=False, dtype=WITH_HALF, force_writeable=not self.copy)
    require_shape(self.scale_, X.shape[1])
    require_shape(self.min_, X.shape[1])
    scale, offset = _unrounded(self)
    clip = self.feature_range[:2] if self.clip else None
    return native.scale(X, factor=scale, add=offset, clip=clip, in_place=not self.copy)


@adapter.replaces
def inverse_transform(self: Any, X: Any) -> Any:
    require_fitted(self, "scale_", "min_")
    X = validate_width(X, self.scale_.size, dtype=WITH_HALF, force_writeable=not self.copy)
    require_shape(self.min_, X.shape[1])
    scale, offset = _unrounded(self)
    return native.scale(X, subtract=offset, factor=scale, divide=True, in_place=not self.copy)
