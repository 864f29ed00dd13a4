"""scikit-learn's checks of y, with short cuts for what needs none."""

from typing import Any

import numpy as np
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.validation import _check_y, column_or_1d

from hasten._dropin.adapter import Reject
from hasten._dropin.versions.classes import BALANCES_BY_WEIGHT
from hasten._runtime.device_arrays import DeviceArray, is_on_device, on_host
from hasten._runtime.spread import Along, per_row, summed
from hasten._runtime.tables import floats, is_sparse

_MOST_COUNTED = 1 << 16


def one_column(y: Any) -> Any:
    """`column_or_1d`, with its warning."""
    if not isinstance(y, Along):
        return column_or_1d(y, warn=True)
    if y.shape[1:] not in ((), (1,)):
        raise ValueError(f"y should be a 1d array, got an array of shape {y.shape} instead.")
    column_or_1d(np.zeros((1, *y.shape[1:])), warn=True)
    return Along(y.rows, lambda part: y.of(part).reshape(-1), y.classes)


def checked_targets(y: Any, X: Any, **options: bool) -> Any:
    """y as a NumPy array, which holds NaN only under `assume_finite`."""
    if y is None or is_sparse(y):
        raise Reject("y is missing, or sparse")
    if isinstance(y, Along):
        return y if options.get("multi_output") else one_column(y)
    y = on_host(y)
    is_plain = type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind in "fiub"
    if not is_plain or (y.dtype.kind == "f" and not np.isfinite(y).all()):
        try:
            y = _check_y(y, **options)
        except (TypeError, ValueError) as error:
            raise Reject(str(error)) from error
    if len(y) != X.shape[0]:
        raise Reject(f"X has {X.shape[0]} rows, but y has {len(y)}")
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
    return per_row(lambda part: part.astype(X.dtype, copy=False), y)


def real_targets(y: Any, X: Any, multi_output: bool = False) -> Any:
    """On the host, and not rounded to the type of X. Unless `multi_output`, a vector."""
    y = checked_targets(y, X, multi_output=multi_output, y_numeric=True)
    if y.dtype.kind not in "fiub":
        raise Reject("y does not hold numbers")
    return floats(y)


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
        if isinstance(y, Along):
            return y.classes[0], per_row(y.classes[0].searchsorted, y)
        if counted := counted_classes(y):
            return counted
    try:
        classes, labels = numbered or np.unique(y, return_inverse=True)
        with np.errstate(invalid="ignore"):
            kind = type_of_target(classes)
    except (TypeError, ValueError) as error:
        raise Reject from error
    if kind not in ("binary", "multiclass"):
        raise Reject(f"Unknown label type: {kind}. A classifier needs discrete classes.")
    return classes, labels


def several_classes(y: Any, X: Any, stays_on_device: bool = False) -> tuple[Any, Any]:
    """`class_labels` for two or more, with scikit-learn's warning of too many."""
    classes, labels = class_labels(y, X, stays_on_device)
    if len(classes) < 2:
        raise Reject(f"there must be at least 2 classes, but y has only {classes[0]}")
    if 2 * len(classes) >= X.shape[0] and not isinstance(labels, Along):
        check_classification_targets(on_host(labels))
    return classes, labels


def class_factors(class_weight: Any, classes: Any, labels: Any, weights: Any) -> Any:
    """scikit-learn's weight for each class. `labels` are their numbers, on the host."""
    totals = summed(
        lambda numbers, own: np.bincount(numbers.astype(np.intp), own, len(classes)),
        labels,
        weights if BALANCES_BY_WEIGHT else None,
    ).astype(np.float64)
    if isinstance(class_weight, str) and class_weight == "balanced":
        return totals.sum() / (len(classes) * totals)
    return compute_class_weight(class_weight, classes=classes, y=classes)


def times_factors(factors: Any, labels: Any, weights: Any) -> Any:
    """Each row's weight, times that of its class."""
    return per_row(
        lambda numbers, own: factors[numbers.astype(np.intp)] * (1 if own is None else own),
        labels,
        weights,
    )
