"""What the estimators share whose predictions come from a `ScoringModel`."""

from typing import Any

from sklearn.base import is_classifier
from sklearn.metrics import accuracy_score, r2_score

from hasten import native
from hasten._dropin.adapter import Decline, Reject, named
from hasten._dropin.validation import validate
from hasten._runtime.device_arrays import on_host, taken


def rows_to_score(estimator: Any, X: Any, **options: Any) -> Any:
    """In its own type of number, on which that of the scores depends."""
    X = validate(
        estimator, X, reset=False, dtype="numeric", keeps_integers=True, widens=True, **options
    )
    if X.dtype.kind not in "fiub" or X.dtype.itemsize > 8:
        raise Decline(f"{X.dtype.name} input is not supported")
    return X


def predicted_classes(classes: Any, model: native.ScoringModel, count: int, X: Any) -> Any:
    if getattr(classes, "shape", None) != (count,):
        raise Reject("classes_ does not fit the other attributes")
    return taken(classes, model.classify(X))


@named("score")
def accuracy(self: Any, X: Any, y: Any, sample_weight: Any = None) -> Any:
    predicted = on_host(self.predict(X))
    return accuracy_score(on_host(y), predicted, sample_weight=on_host(sample_weight))


@named("score")
def determination(self: Any, X: Any, y: Any, sample_weight: Any = None) -> Any:
    predicted = on_host(self.predict(X))
    return r2_score(on_host(y), predicted, sample_weight=on_host(sample_weight))


@named("score")
def by_kind(self: Any, X: Any, y: Any, sample_weight: Any = None) -> Any:
    return (accuracy if is_classifier(self) else determination)(self, X, y, sample_weight)
