"""The splits and routed parameters of the cross-validated estimators."""

from typing import Any

import numpy as np
from sklearn.utils.metadata_routing import _raise_for_params, _routing_enabled, process_routing

from hasten._dropin.adapter import Decline, Reject
from hasten._runtime.device_arrays import DeviceArray, on_host


def routed(self: Any, sample_weight: Any, params: dict[str, Any], to: str) -> list[dict[str, Any]]:
    """The parameters for each of "splitter" and "scorer" that `to` names."""
    _raise_for_params(params, self, "fit")
    weights = {} if sample_weight is None else {"sample_weight": on_host(sample_weight)}
    if not _routing_enabled():
        return [weights if name == "scorer" else {} for name in to.split()]
    found = process_routing(self, "fit", **weights, **params)
    return [found[name]["score" if name == "scorer" else "split"] for name in to.split()]


def _numbers(rows: Any, count: int) -> Any:
    given = np.asarray(rows)
    is_plain = given.ndim == 1 and given.dtype.kind == "i" and given.size > 0
    if is_plain and given.min() >= 0 and given.max() < count:
        return given
    try:
        return np.arange(count)[rows].reshape(-1)
    except IndexError as error:
        raise Reject from error


def split(cv: Any, X: Any, y: Any, params: dict[str, Any]) -> list[tuple[Any, Any]]:
    """Each fold's training rows and held-out rows, by their numbers."""
    if isinstance(X, DeviceArray):
        # scikit-learn's own splitters look only at the length.
        is_own = type(cv).__module__.startswith("sklearn.")
        X = np.empty((X.shape[0], 0)) if is_own else on_host(X)
    return [
        (_numbers(train, X.shape[0]), _numbers(test, X.shape[0]))
        for train, test in cv.split(X, on_host(y), **params)
    ]


def have_weight(folds: list[tuple[Any, Any]], train_weights: Any, test_weights: Any) -> bool:
    return bool(folds) and all(
        len(rows) > 0 and (weights is None or weights.all() or weights[rows].any())
        for fold in folds
        for rows, weights in zip(fold, (train_weights, test_weights), strict=True)
    )


def require_weight(folds: list[tuple[Any, Any]], train_weights: Any, test_weights: Any) -> None:
    if not have_weight(folds, train_weights, test_weights):
        raise Decline("there is no fold, or one has no rows with weight")
