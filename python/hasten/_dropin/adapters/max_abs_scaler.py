from typing import Any

import numpy as np
from sklearn.preprocessing._data import _handle_zeros_in_scale

from hasten import native
from hasten._dropin.adapter import Adapter
from hasten._dropin.validation import (
    WITH_HALF,
    require_fitted,
    require_shape,
    validate,
    validate_width,
)
from hasten._dropin.versions import fitting

adapter = Adapter(parameters="copy clip", composites="fit fit_transform")
_INPUT: dict[str, Any] = {"accept_sparse": ("csr", "csc"), "dtype": WITH_HALF}


@adapter.replaces
@fitting
def partial_fit(self: Any, X: Any, y: Any = None) -> Any:
    first = not hasattr(self, "n_samples_seen_")
    X = validate(self, X, reset=first, **_INPUT)
    found = native.summarize(X)
    largest = np.maximum(abs(found.min), abs(found.max)).astype(X.dtype)
    self.n_samples_seen_ = X.shape[0] + (0 if first else self.n_samples_seen_)
    self.max_abs_ = largest if first else np.maximum(self.max_abs_, largest)
    self.scale_ = _handle_zeros_in_scale(self.max_abs_, copy=True)
    return self


@adapter.replaces
def transform(self: Any, X: Any) -> Any:
    require_fitted(self, "scale_")
    X = validate(self, X, reset=False, force_writeable=not self.copy, **_INPUT)
    require_shape(self.scale_, X.shape[1])
    clip = (-1, 1) if getattr(self, "clip", False) else None
    return native.scale(X, factor=self.scale_, divide=True, clip=clip, in_place=not self.copy)


@adapter.replaces
def inverse_transform(self: Any, X: Any) -> Any:
    require_fitted(self, "scale_")
    X = validate_width(X, self.scale_.size, force_writeable=not self.copy, **_INPUT)
    return native.scale(X, factor=self.scale_, in_place=not self.copy)
