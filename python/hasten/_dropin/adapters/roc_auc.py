from collections.abc import Callable
from types import FunctionType
from typing import Any

import numpy as np
from sklearn.metrics._ranking import _binary_roc_auc_score, _multiclass_roc_auc_score

from hasten import native
from hasten._dropin.adapter import Adapter, Decline, Reject
from hasten._dropin.functions import stock_function
from hasten._dropin.versions import AREA_TYPE
from hasten._runtime.device_arrays import on_host

adapter = Adapter(parameters="", sparse=False)


def _numbers(values: Any) -> Any:
    """A vector that float64 holds exactly, or else None."""
    try:
        array = np.asarray(values)
    except ValueError:
        return None
    if array.ndim != 1 or array.dtype.kind not in "fiub" or array.itemsize > 8 or not len(array):
        return None
    is_long = array.dtype.kind in "iu" and max(int(array.max()), -int(array.min())) > 2**53
    return None if is_long else array


def _positives(labels: Any) -> Any:
    """Where the greater of just two whole numbers is, or else None."""
    if labels is None:
        return None
    low, high = labels.min(), labels.max()
    if not (
        float(low).is_integer()
        and float(high).is_integer()
        and max(float(high), -float(low)) < 2**53
    ):
        return None
    is_high = labels == high
    is_binary = np.count_nonzero(is_high) + np.count_nonzero(labels == low) == len(labels)
    return is_high if is_binary else None


def _area(is_positive: Any, scores: Any, sample_weight: Any, max_fpr: Any) -> Any:
    weights = None if sample_weight is None else _numbers(sample_weight)
    if sample_weight is not None and (weights is None or weights.shape != is_positive.shape):
        raise Reject("the sample weights are not a number for each row")
    if weights is not None and not (weights.min() >= 0 and np.isfinite(weights.sum(dtype=float))):
        raise Decline("the sample weights are negative or not finite")
    if scores is None or scores.shape != is_positive.shape:
        raise Reject("the scores are not a number for each row")
    limit = 1.0 if max_fpr is None else float(max_fpr)
    area = native.roc_area(is_positive, scores, weights, max_fpr=limit)
    if np.isnan(area):
        raise Decline("a class has no weight")
    # McClish's correction puts chance at one half.
    chance = limit**2 / 2
    return AREA_TYPE(area if limit == 1 else (1 + (area - chance) / (limit - chance)) / 2)


def _binary(y_true: Any, y_score: Any, sample_weight: Any = None, max_fpr: Any = None) -> Any:
    is_positive = _positives(_numbers(y_true))
    if is_positive is None:  # It warns of a single class, or raises an error.
        return _binary_roc_auc_score(y_true, y_score, sample_weight, max_fpr)
    scores = y_score[:, 0] if y_score.shape[1:] == (1,) else y_score
    return _area(is_positive, _numbers(scores), sample_weight, max_fpr)


def _calling(function: Any, **helpers: Any) -> Callable[..., Any]:
    """A copy of the function, for which some global names mean something else."""
    return FunctionType(
        function.__code__, function.__globals__ | helpers, None, function.__defaults__
    )


@adapter.replaces
def roc_auc_score(
    y_true: Any,
    y_score: Any,
    *,
    average: Any = "macro",
    sample_weight: Any = None,
    max_fpr: Any = None,
    multi_class: str = "raise",
    labels: Any = None,
) -> Any:
    y_true, y_score, sample_weight = map(on_host, (y_true, y_score, sample_weight))
    if (scores := _numbers(y_score)) is not None and (
        is_positive := _positives(_numbers(y_true))
    ) is not None:
        return _area(is_positive, scores, sample_weight, max_fpr)
    # scikit-learn's own code checks other kinds of target, and averages our areas.
    several = _calling(_multiclass_roc_auc_score, _binary_roc_auc_score=_binary)
    return _calling(
        stock_function("roc_auc_score"),
        _binary_roc_auc_score=_binary,
        _multiclass_roc_auc_score=several,
    )(
        y_true,
        y_score,
        average=average,
        sample_weight=sample_weight,
        max_fpr=max_fpr,
        multi_class=multi_class,
        labels=labels,
    )
