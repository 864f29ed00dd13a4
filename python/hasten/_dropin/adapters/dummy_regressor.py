from typing import Any

import numpy as np
from sklearn.dummy import DummyRegressor
from sklearn.utils.validation import check_array, check_consistent_length, validate_data

from hasten import _core, native
from hasten._dropin.adapter import Adapter, Decline, Reject
from hasten._dropin.installer import data_methods
from hasten._dropin.validation import checked_weights, is_clean, validate_weights
from hasten._dropin.versions import fitting
from hasten._runtime.device_arrays import on_host
from hasten._runtime.execution import execute_on_host
from hasten._runtime.tables import FLOATS

# Predictions read nothing of X but its length.
adapter = Adapter(parameters="strategy constant quantile", composites="predict score")
_NUMPY = np.lib.NumpyVersion(np.__version__)


def _mean(column: Any, weights: Any) -> float:
    """To NumPy's bit: gradient boosting starts from it, and its ties hang on the last digit."""
    values = np.ascontiguousarray(column, np.float64)

    def total(terms: Any, factors: Any = None) -> float:
        def add_up(context: _core.Context) -> float:
            # Before 2.3, NumPy sums pairwise only within a buffer's worth.
            step, found = len(terms) if _NUMPY >= "2.3.0" else np.getbufsize(), 0.0
            for run in (slice(first, first + step) for first in range(0, len(terms), step)):
                own = None if factors is None else factors[run]
                found += _core.pairwise_sum(context, terms[run], own)
            return found

        return execute_on_host(add_up)

    mean = total(values, weights) / (len(values) if weights is None else total(weights))
    if not np.isfinite(mean):
        raise Reject("the mean is not finite")
    return mean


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
    if y.dtype.kind not in ("iub" if self.strategy == "mean" else "iu") and y.dtype not in FLOATS:
        raise Decline(f"{y.dtype} targets are not supported")
    y, dtype = y.reshape(len(y), -1), y.dtype if y.dtype in FLOATS else FLOATS[0]
    weights = validate_weights(sample_weight, y)
    if self.strategy == "mean":
        found = np.array([_mean(column, weights) for column in y.T])
        if weights is not None:
            dtype = np.result_type(dtype, checked_weights(sample_weight, y).dtype)
    elif weights is None:
        share = 0.5 if self.strategy == "median" else self.quantile * 100.0 / 100
        native.check_finite(y, device="cpu")
        found = native.quantiles(y, share, device="cpu")
        if self.strategy == "quantile" and _NUMPY < "2.0.0":
            dtype = FLOATS[0]
    else:
        raise Decline("weighted quantiles are not supported")
    self.n_outputs_, self.constant_ = y.shape[1], found.astype(dtype).reshape(1, -1)
    return self
