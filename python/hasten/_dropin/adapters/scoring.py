"""What the estimators share whose predictions come from a `ScoringModel`."""

from typing import Any

from sklearn.base import is_classifier
from sklearn.metrics import accuracy_score, r2_score

from hasten import native
from hasten._dropin.adapter import Reject, named
from hasten._runtime.device_arrays import on_host, taken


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
