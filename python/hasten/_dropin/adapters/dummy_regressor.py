from typing import Any

import numpy as np
from sklearn.dummy import DummyRegressor
from sklearn.utils.validation import check_array, check_consistent_length, validate_data

from hasten import native
from hasten._dropin.adapter import Adapter, Decline, Reject
from hasten._dropin.installer import data_methods
from hasten._dropin.validation import checked_weights, is_clean, validate_weights
from hasten._dropin.versions import fitting
from hasten._runtime.device_arrays import on_host
from hasten._runtime.tables import FLOATS

# Predictions read nothing of X but its length.
adapter = Adapter(parameters="strategy constant quantile", composites="predict score")


@adapter.replaces
@fitting
def fit(self: Any, X: Any, y: Any, sample_weight: Any = None) -> Any:
    if self.strategy == "constant":  # There is nothing to compute.
        return data_methods(DummyRegressor)["fit"](self, X, y, sample_weight)
    validate_data(self, X, skip_check_array=True)
    try:
        if not (type(y) is np.ndarray and y.ndim == 1 and is_clean(y[:, None])):
            y = check_array(on_host(y), ensure_2d=False, input_name="y")
        check_consistent_length(X, y, sample_weight)
    except (TypeError, ValueError) as error:
        raise Reject from error
    if self.strategy == "quantile" and self.quantile is None:
        raise Reject
    if y.dtype.kind not in "iuf" or (y.dtype.kind == "f" and y.dtype not in FLOATS):
        raise Decline(f"{y.dtype} targets are not supported")
    y, dtype = y.reshape(len(y), -1), np.float32 if y.dtype == np.float32 else np.float64
    weights = validate_weights(sample_weight, y)
    native.check_finite(y)
    if self.strategy == "mean":
        found = native.summarize(y, weights).mean
        if weights is not None:
            dtype = np.result_type(dtype, checked_weights(sample_weight, y).dtype)
    elif weights is None:
        found = native.quantiles(
            y, 0.5 if self.strategy == "median" else self.quantile * 100.0 / 100
        )
    else:
        raise Decline("weighted quantiles are not supported")
    self.n_outputs_, self.constant_ = y.shape[1], found.astype(dtype).reshape(1, -1)
    return self
