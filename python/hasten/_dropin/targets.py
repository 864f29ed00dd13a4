"""scikit-learn's checks of y, with short cuts for what needs none."""

from typing import Any

import numpy as np
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import _check_y

from hasten._dropin.adapter import Reject
from hasten._runtime.device_arrays import DeviceArray, is_on_device, on_host
from hasten._runtime.tables import is_sparse

_MOST_COUNTED = 1 << 16


def checked_targets(y: Any, X: Any, **options: bool) -> Any:
    """y as a NumPy array, which may still hold NaN."""
    if y is None or is_sparse(y):
        raise Reject("y is missing, or sparse")
    y = on_host(y)
    if not (type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind in "fiub"):
        try:
            y = _check_y(y, **options)
        except (TypeError, ValueError) as error:
            raise Reject from error
    if len(y) != X.shape[0]:
        raise Reject
    return y


def numeric_targets(y: Any, X: Any) -> Any:
    """A vector or a matrix of floats. One on a device stays there."""
    if is_on_device(y):
        y = DeviceArray(y)
        if y.ndim not in (1, 2) or y.shape[0] != X.shape[0] or 0 in y.shape:
            raise Reject
        return y.astype(X.dtype)
    y = checked_targets(y, X, multi_output=True, y_numeric=True)
    if y.dtype.kind not in "fiub":
        raise Reject("y does not hold numbers")
    return y.astype(X.dtype, copy=False)


def counted_classes(y: Any) -> tuple[Any, Any] | None:
    """Small whole numbers need no sorting."""
    if y.dtype.kind not in "fiub" or not float(y.min()) > -_MOST_COUNTED:
        return None
    if not float(y.max()) < _MOST_COUNTED:
        return None
    numbers = y.astype(np.int32)
    if y.dtype.kind == "f" and not np.array_equal(numbers, y):
        return None
    numbers -= (low := numbers.min())
    present = np.zeros(numbers.max() + 1, bool)
    present[numbers] = True
    classes = (np.flatnonzero(present) + low).astype(y.dtype)
    return classes, numbers if present.all() else (np.cumsum(present, dtype=np.int32) - 1)[numbers]


def class_labels(y: Any, X: Any, stays_on_device: bool = False) -> tuple[Any, Any]:
    """The sorted classes, and each row's number among them."""
    numbered = None
    if stays_on_device and is_on_device(y) and tuple(y.shape) == X.shape[:1]:
        numbered = DeviceArray(y, keeps_integers=True).numbered()
    if numbered is None:
        y = checked_targets(y, X)
        if counted := counted_classes(y):
            return counted
    try:
        classes, labels = numbered or np.unique(y, return_inverse=True)
        with np.errstate(invalid="ignore"):
            kind = type_of_target(classes)
    except (TypeError, ValueError) as error:
        raise Reject from error
    if kind not in ("binary", "multiclass"):
        raise Reject
    return classes, labels
