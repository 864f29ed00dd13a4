"""Targets, and how neighbours vote on them."""

import warnings
from typing import Any

import numpy as np
from sklearn.exceptions import DataConversionWarning
from sklearn.utils.multiclass import check_classification_targets

from hasten import native
from hasten._dropin.adapter import Decline, Reject, named
from hasten._dropin.neighbors.points import checked_points, keep_points
from hasten._dropin.neighbors.queries import pieces
from hasten._dropin.targets import checked_targets, class_labels
from hasten._dropin.versions import fitting
from hasten._fallback import outside_level


@named("fit")
@fitting
def fit_classifier(self: Any, X: Any, y: Any) -> Any:
    X = checked_points(self, X)
    y = checked_targets(y, X, multi_output=True)
    self.outputs_2d_ = y.ndim == 2 and y.shape[1] != 1
    outputs = [class_labels(column, X) for column in y.reshape(len(y), -1).T]
    if y.ndim == 2 and not self.outputs_2d_:
        message = "A column-vector y was passed when a 1d array was expected. Please change the "
        advice = "shape of y to (n_samples,), for example using ravel()."
        warnings.warn(message + advice, DataConversionWarning, outside_level())
    if 2 * len(outputs[0][0]) > len(y):
        check_classification_targets(y)  # It may warn of so many classes.
    classes = [classes for classes, _ in outputs]
    numbers = np.stack([numbers for _, numbers in outputs], axis=1, dtype=np.intp)
    self.classes_, self._y = (classes, numbers) if self.outputs_2d_ else (classes[0], numbers[:, 0])
    keep_points(self, X)
    return self


@named("fit")
@fitting
def fit_regressor(self: Any, X: Any, y: Any) -> Any:
    X = checked_points(self, X)
    self._y = checked_targets(y, X, multi_output=True)
    if self._y.dtype.kind == "f" and not np.isfinite(self._y).all():
        raise Reject
    keep_points(self, X)
    return self


def outputs_of(self: Any) -> list[tuple[Any, Any]]:
    """For each of a classifier's outputs: its classes, and each row's number among them."""
    if self.outputs_2d_:
        return list(zip(self.classes_, self._y.T, strict=True))
    return [(self.classes_, self._y)]


class Ballots:
    """`weights` is an estimator's. A callable one gets an array of arrays if `is_ragged`."""

    def __init__(self, found: native.Neighbors, weights: Any, is_ragged: bool) -> None:
        self._found = found
        self._weights = None if weights in (None, "uniform") else found.distances
        self._are_distances = weights == "distance"
        if callable(weights) and is_ragged:
            self._weights = np.concatenate(list(weights(pieces(found.distances, found.offsets))))
        elif callable(weights):
            self._weights = np.ravel(weights(found.distances.reshape(len(found.offsets) - 1, -1)))
        elif self._weights is not None and not self._are_distances:
            raise Reject
        if self._weights is not None and self._weights.shape != found.rows.shape:
            raise Reject("the weights do not have the shape of the distances")

    def require_some_weight(self) -> None:
        if self._weights is None or self._are_distances:
            return
        if not self._weights.reshape(len(self._found.offsets) - 1, -1).any(axis=1).all():
            raise Reject

    def elect(self, classes: Any, numbers: Any, with_shares: bool) -> tuple[Any, Any]:
        found = native.elect(
            self._found.offsets,
            numbers[self._found.rows],
            len(classes),
            weights=self._weights,
            are_distances=self._are_distances,
            with_shares=with_shares,
        )
        return found.winners, found.shares

    def means(self, targets: Any) -> Any:
        if not isinstance(targets, np.ndarray) or targets.dtype.kind not in "fiub":
            raise Decline("y is not an array of numbers")
        if targets.itemsize > 8:
            raise Decline(f"y holds {targets.dtype.name}, which is not supported")
        values = targets.reshape(len(targets), -1)[self._found.rows]
        means = native.weighted_means(
            self._found.offsets, values, weights=self._weights, are_distances=self._are_distances
        )
        dtype = targets.dtype if self._weights is None and targets.dtype.kind == "f" else None
        return np.asarray(means if targets.ndim == 2 else means[:, 0], dtype)
