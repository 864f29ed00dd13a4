"""scikit-learn's input checks, less the copies and the search for NaN, which kernels fold in."""

import sys
import warnings
from numbers import Integral
from typing import Any

import numpy as np
import sklearn
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import (
    _check_sample_weight,
    check_array,
    check_is_fitted,
    check_random_state,
    validate_data,
)

from hasten._dropin.adapter import Decline, Reject
from hasten._fallback import outside_level
from hasten._runtime.device_arrays import DeviceArray, is_on_device, on_host
from hasten._runtime.random import is_reproducible
from hasten._runtime.spread import Along, Spread
from hasten._runtime.tables import (
    FLOATS,
    MOST_SPARSE_COLUMNS,
    check_before_conversion,
    is_sparse,
    widened,
)

WITH_HALF = (*FLOATS, np.dtype(np.float16))


def is_clean(X: Any, or_integers: bool = False) -> bool:
    is_table = type(X) in (np.ndarray, DeviceArray) and X.ndim == 2 and 0 not in X.shape
    return is_table and (X.dtype in FLOATS or (or_integers and X.dtype.kind in "iu"))


def _is_odd_float(dtype: np.dtype[Any]) -> bool:
    """scikit-learn would compute in it, and the kernels do not."""
    return dtype.kind == "f" and dtype.itemsize not in (4, 8)


def _plain_frame(X: Any) -> tuple[Any, list[str] | None]:
    """The values and names of a pandas frame that can skip checks longer than a small call."""
    if type(X) is getattr(sys.modules.get("pandas"), "DataFrame", None):
        names, dtypes = X.columns.tolist(), set(X.dtypes.tolist())
        named = all(type(name) is str for name in names) and len(set(names)) == len(names)
        numeric = all(isinstance(dtype, np.dtype) and dtype.kind in "fiu" for dtype in dtypes)
        if named and numeric and not dtypes.isdisjoint(FLOATS):
            return X.to_numpy(np.result_type(*dtypes)), names
    return X, None


def _set_features(estimator: Any, names: Any, count: int) -> None:
    vars(estimator).pop("feature_names_in_", None)
    if names is not None:
        estimator.feature_names_in_ = np.array(names, object)
    estimator.n_features_in_ = count


def _adopt(X: Spread, estimator: Any, options: dict[str, Any]) -> Spread:
    """Each of its batches has been checked."""
    if X.sparse and not options.get("accept_sparse"):
        raise TypeError("Sparse data was passed for X, but dense data is required.")
    _set_features(estimator, X.names, X.shape[1])
    return X


def _convert(X: Any, estimator: Any, reset: bool, options: dict[str, Any]) -> Any:
    if isinstance(X, Spread):
        return _adopt(X, estimator, options)
    keeps_integers = options.pop("keeps_integers", False)
    widens = options.pop("widens", False)
    if (
        sklearn.get_config()["array_api_dispatch"]
        and not isinstance(X, np.ndarray)
        and hasattr(type(X), "__dlpack__")
        and not is_on_device(X)
    ):
        raise Decline("array API dispatch is on, and X is not a NumPy or GPU array")
    if is_sparse(X) and (
        X.dtype not in FLOATS or X.format not in (options.get("accept_sparse") or ())
    ):
        check_before_conversion(X)
    on_device = DeviceArray(X) if is_on_device(X) else None
    if on_device is not None:
        if on_device.ndim != 2:
            raise Reject
        X = np.broadcast_to(on_device.dtype.type(0), on_device.shape)
        options.pop("force_writeable", None)
    if (
        type(X) is np.ndarray
        and X.dtype.kind in "iu"
        and options.get("dtype", WITH_HALF) is WITH_HALF
    ):
        X = widened(X)
    options = {"dtype": list(FLOATS), "ensure_all_finite": False} | options
    try:
        X = (
            check_array(X, **options)
            if estimator is None
            else validate_data(estimator, X, reset=reset, **options)
        )
    except (TypeError, ValueError) as error:
        # The wording depends on options that differ from method to method.
        raise Reject(str(error)) from error
    if _is_odd_float(X.dtype) and not widens:
        raise Decline(f"{X.dtype.name} input is not supported")
    if is_sparse(X) and max(X.shape) > MOST_SPARSE_COLUMNS:
        raise Decline("the sparse matrix has 2^31 rows or columns, or more")
    return on_device or (X if X.dtype in FLOATS or keeps_integers else widened(X))


def in_native_order(X: Any) -> Any:
    """For a method that keeps float32 in either byte order, where most would widen the other."""
    is_swapped = isinstance(X, np.ndarray) and X.dtype.char == "f" and not X.dtype.isnative
    return X.astype(np.float32) if is_swapped else X


def validate(estimator: Any, X: Any, *, reset: bool, **options: Any) -> Any:
    """`validate_data`, with `check_array`'s options.

    The result holds float32 or float64, unless the option `keeps_integers` is set. Where
    scikit-learn's `dtype` is "numeric", which refuses strings, so must this one be. Other floats
    then fall back, unless the option `widens` is set.
    """
    values, names = (X, None) if options.get("force_writeable") else _plain_frame(X)
    values = DeviceArray(X) if is_on_device(X) and not hasattr(X, "columns") else values
    if is_clean(values, options.get("keeps_integers", False) and options.get("dtype") == "numeric"):
        if reset:
            _set_features(estimator, names, values.shape[1])
        known = getattr(estimator, "feature_names_in_", None)
        same_names = names == (None if known is None else list(known))
        if same_names and getattr(estimator, "n_features_in_", None) == values.shape[1]:
            return values
    return _convert(X, estimator, reset, options)


def validate_width(X: Any, columns: int | None, **options: Any) -> Any:
    """`check_array`, for the input of an inverse transform."""
    X = X if is_clean(X) else _convert(X, None, False, options)
    if columns is not None and X.shape[1] != columns:
        raise Reject
    return X


def require_fitted(estimator: Any, *attributes: str) -> None:
    """`check_is_fitted`. The attributes must be None or arrays that the kernels can read."""
    if hasattr(estimator, "__sklearn_is_fitted__") or not hasattr(estimator, attributes[0]):
        check_is_fitted(estimator)
    for name in attributes:
        value = getattr(estimator, name, Reject)
        if value is Reject:
            raise Reject
        if value is not None and not (isinstance(value, np.ndarray) and value.dtype.kind in "fiu"):
            raise Decline(f"{name} is not a NumPy array of numbers")
        if value is not None and _is_odd_float(value.dtype):
            raise Decline(f"{name} holds {value.dtype.name}, which is not supported")


def require_shape(array: Any, *shape: int) -> None:
    """Users edit fitted attributes, and NumPy's broadcasting may make sense of what we cannot."""
    if array is None or array.shape != shape:
        raise Reject("X does not have the shape of the fitted attributes")


def require_reproducible(random_state: Any) -> None:
    if not is_reproducible(random_state):
        raise Decline("random_state is not based on MT19937")


def draw_seeds(random_state: Any, count: int, *, low: int = 0, needed: bool) -> list[int]:
    """The seeds of `count` solvers. A generator that others share advances even if none is used."""
    if not needed and isinstance(random_state, Integral):
        return []
    seeds = [check_random_state(random_state).randint(low, 2**31 - 1) for _ in range(count)]
    return seeds if needed else []


def warn_unconverged(message: str) -> None:
    warnings.warn(message, ConvergenceWarning, outside_level())


def checked_weights(sample_weight: Any, X: Any, **options: Any) -> Any:
    """scikit-learn's check, for weights and X that may be on a device."""
    return _check_sample_weight(on_host(sample_weight), np.empty((X.shape[0], 0)), **options)


def validate_weights(sample_weight: Any, X: Any) -> Any:
    if sample_weight is None or isinstance(sample_weight, Along):
        return sample_weight
    try:
        weights = checked_weights(sample_weight, X, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise Reject(str(error)) from error  # scikit-learn may meet another fault first.
    if not weights.min() >= 0 or weights.max() in (0, np.inf):
        raise Decline("the sample weights are negative, infinite or all zero")
    # scikit-learn converts them to the type of X, and multiplies there.
    limit = 1e30 if getattr(X, "dtype", None) == np.float32 else 1e100
    if not 1 / limit < weights.max() < limit:
        raise Decline("the sample weights are too large or too small for the type of X")
    return weights
