import warnings
from typing import Any

import numpy as np
from sklearn.covariance._empirical_covariance import log_likelihood

from hasten import native
from hasten._dropin.adapter import Adapter
from hasten._dropin.validation import (
    WITH_HALF,
    in_native_order,
    require_fitted,
    require_shape,
    validate,
)
from hasten._dropin.versions import fitting
from hasten._dropin.versions.unsupervised import COVARIANCE_CONVERTS_TO_FLOATS
from hasten._fallback import outside_level

adapter = Adapter(parameters="store_precision assume_centered", bypasses="_set_covariance")


def _checked(self: Any, X: Any, reset: bool, converts: bool) -> Any:
    if converts:
        return validate(self, X, reset=reset, dtype=WITH_HALF)
    return validate(self, in_native_order(X), reset=reset, dtype="numeric")


def _covariance(X: Any, center: Any) -> native.Covariance:
    found = native.covariance(X, center=center)
    if X.shape[0] == 1:
        warnings.warn(
            "Only one sample available. You may want to reshape your data array",
            stacklevel=outside_level(),
        )
    return found


@adapter.replaces
@fitting
def fit(self: Any, X: Any, y: Any = None) -> Any:
    X = _checked(self, X, reset=True, converts=COVARIANCE_CONVERTS_TO_FLOATS)
    zeros = np.zeros(X.shape[1], X.dtype if COVARIANCE_CONVERTS_TO_FLOATS else np.float64)
    found = _covariance(X, zeros if self.assume_centered else None)
    dtype = X.dtype if self.assume_centered else np.dtype(np.float64)
    self.location_ = zeros if self.assume_centered else found.mean.astype(X.dtype)
    self.covariance_ = found.covariance.astype(dtype)
    self.precision_ = None
    if self.store_precision:
        cutoff = X.shape[1] * float(np.finfo(dtype).eps)  # That of SciPy's `pinvh`.
        self.precision_ = native.pseudo_inverse(found.covariance, cutoff).astype(dtype)
    return self


def _test_data(self: Any, X: Any, converts: bool) -> Any:
    X = _checked(self, X, reset=False, converts=converts)
    require_shape(getattr(self, "location_", None), X.shape[1])
    require_fitted(self, "location_")
    return X


@adapter.replaces
def score(self: Any, X_test: Any, y: Any = None) -> Any:
    about_location = _covariance(_test_data(self, X_test, converts=False), self.location_)
    return log_likelihood(about_location.covariance, self.get_precision())


@adapter.replaces
def mahalanobis(self: Any, X: Any) -> Any:
    X = _test_data(self, X, converts=COVARIANCE_CONVERTS_TO_FLOATS)
    return native.squared_mahalanobis(X, self.location_, self.get_precision())
