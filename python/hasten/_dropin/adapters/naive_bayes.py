"""What all naive Bayes classifiers share: their labels, and their predictions."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.utils.multiclass import _check_partial_fit_first_call, unique_labels

from hasten import _core, native
from hasten._dropin.adapter import Adapter, Reject, bypassing
from hasten._dropin.adapters import scoring
from hasten._dropin.targets import class_labels
from hasten._runtime.device_arrays import on_host
from hasten._runtime.tables import is_sparse

# From the estimator and X: X checked, the model, its classes, and the type of its scores.
Prepare = Callable[[Any, Any], tuple[Any, native.ScoringModel, int, Any]]


def fresh_labels(self: Any, X: Any, y: Any) -> Any:
    """Sets the classes to those in y."""
    classes, labels = class_labels(y, X)
    self.classes_ = unique_labels(classes) if classes.dtype.kind == "O" else classes
    return labels


def known_labels(self: Any, X: Any, y: Any, classes: Any) -> Any:
    """For `partial_fit`, whose first call sets the classes."""
    present, labels = class_labels(y, X)
    _check_partial_fit_first_call(self, on_host(classes))
    numbers = {label: number for number, label in enumerate(self.classes_.tolist())}
    found = np.array([numbers.get(label, -1) for label in present.tolist()], np.int32)
    if found.min() < 0:
        raise Reject("y has a label that is not among the classes")
    return found[labels]


def add_predictions(adapter: Adapter, prepare: Prepare) -> None:
    def run(self: Any, X: Any, output: str | None) -> Any:
        X, model, count, dtype = prepare(self, X)
        try:
            if output is None:
                return scoring.predicted_classes(self.classes_, model, count, X)
            return model.predict(X, output=output, dtype=dtype)
        except _core.InvalidInputError as error:
            if is_sparse(X):  # SciPy would crash on a corrupt one.
                raise
            raise Reject(str(error)) from error

    def predict(self: Any, X: Any) -> Any:
        return run(self, X, None)

    def predict_joint_log_proba(self: Any, X: Any) -> Any:
        return run(self, X, "scores")

    def predict_log_proba(self: Any, X: Any) -> Any:
        return run(self, X, "log_probabilities")

    @bypassing("predict_log_proba")
    def predict_proba(self: Any, X: Any) -> Any:
        return run(self, X, "probabilities")

    for method in (predict, predict_joint_log_proba, predict_log_proba, predict_proba):
        adapter.replaces(bypassing("_check_X _joint_log_likelihood")(method))
    adapter.replaces(scoring.accuracy)
