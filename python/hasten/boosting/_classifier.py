import json
import math
import os
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import type_of_target

from hasten import _core
from hasten._runtime.columns import is_null
from hasten._runtime.device_arrays import like, on_host
from hasten.boosting._booster import Booster
from hasten.boosting._estimator import IterationRange, Task, with_default_objective
from hasten.boosting._pointwise import PointwiseModel
from hasten.boosting._rows import numeric_targets, targets

# XGBoost knows classes by their numbers alone. This attribute of a model keeps their labels.
_LABELS = "hasten_classes"


def _numbered_classes(y: NDArray[Any]) -> NDArray[Any] | None:
    """The classes, if a sample shows all of 0 to k - 1 and there are no others. It saves a sort."""
    if y.dtype.kind not in "biuf" or len(y) == 0:
        return None
    seen = np.unique(y[:: 1 + len(y) // 4096])
    if not _are_numbers(seen) or y.min() != 0 or y.max() != seen[-1]:
        return None
    return seen if y.dtype.kind != "f" or (np.floor(y) == y).all() else None


def _are_numbers(classes: NDArray[Any]) -> bool:
    return classes.dtype.kind in "biuf" and np.array_equal(classes, np.arange(len(classes)))


def classes_in(y: NDArray[Any]) -> NDArray[Any]:
    """Of all columns together."""
    columns, y = math.prod(y.shape[1:]), y.reshape(-1)
    if (classes := _numbered_classes(y)) is not None:
        return classes
    nulls = np.frompyfunc(is_null, 1, 1)(y) if y.dtype == object else y != y
    if len(rows := np.flatnonzero(nulls)):
        raise ValueError(f"y contains NaN: the label of row {rows[0] // columns} is missing")
    try:
        classes = np.unique(y)
    except TypeError as error:
        raise ValueError(
            f"the labels in y must be of one kind, which can be sorted: {error}"
        ) from None
    if y.dtype.kind in "fc" or (y.dtype == object and all(isinstance(c, float) for c in classes)):
        numbers = np.array(classes.tolist())
        if np.isinf(numbers).any():
            raise ValueError("y contains infinity")
        # Two values are taken for two classes, whatever they are.
        if len(classes) > 2 and type_of_target(numbers) == "continuous":
            raise ValueError("Unknown label type: continuous. A classifier needs discrete classes")
    return classes


def _as_text(classes: NDArray[Any]) -> str | None:
    values = classes.astype(str) if classes.dtype.kind in "SM" else classes
    try:
        return json.dumps(
            {
                "dtype": classes.dtype.str,
                "values": [getattr(v, "item", lambda v=v: v)() for v in values],
            }
        )
    except TypeError:
        return None


def _is_multilabel(booster: Booster) -> bool:
    return booster._model.trees.outputs > 1 and booster._model.link != _core.Link.softmax


def _stored_classes(booster: Booster) -> NDArray[Any]:
    count = 2 if _is_multilabel(booster) else max(booster._model.trees.outputs, 2)
    if (text := booster.attr(_LABELS)) is None:
        return np.arange(count)
    try:
        stored = json.loads(text)
        dtype = np.dtype(stored["dtype"])
        # The width of a text comes from the labels, and not from the file's claim.
        classes = np.array(stored["values"], dtype.kind if dtype.kind in "US" else dtype)
        if (
            dtype.kind != "V"
            and classes.ndim == 1
            and max(len(classes), 2) == count
            and len(classes)
        ):
            return classes
    except (ValueError, TypeError, KeyError, OverflowError, RecursionError):
        pass
    raise ValueError(f"the model's attribute {_LABELS} does not list its {count} classes")


@with_default_objective("binary:logistic")
class BoostingClassifier(ClassifierMixin, PointwiseModel):  # type: ignore[misc]
    """Boosted trees for classification, in place of `xgboost.XGBClassifier`."""

    _kind = "classifier"
    classes_: NDArray[Any]

    @property
    def n_classes_(self) -> int:
        return len(self.classes_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def _task(self, y: Any, settings: dict[str, Any], earlier: Booster | None) -> Task:
        labels = targets(y)
        classes = classes_in(labels)
        if labels.ndim == 2 and len(classes) > 2:
            raise ValueError(
                f"a y with several columns must hold two classes in all, but has {len(classes)}"
            )
        objective = super()._task(y, settings, earlier).objective
        if earlier is not None:
            known = _stored_classes(earlier)
            if earlier.attr(_LABELS) or len(known) != len(classes):
                classes = known
        elif settings["num_class"] and set(classes.tolist()) < set(range(settings["num_class"])):
            classes = np.arange(settings["num_class"])
        if len(classes) > 2 and objective == self._default_objective:
            objective = "multi:softprob"
        if objective.startswith("multi:"):
            if settings["num_class"] not in (None, 0, len(classes)):
                raise ValueError(
                    f"num_class is {settings['num_class']}, but y has {len(classes)} classes"
                )
            settings["num_class"] = len(classes)
        elif len(classes) > 2:
            raise ValueError(
                f"objective={objective!r} is for two classes, but y has {len(classes)}"
            )

        def encode(given: Any) -> NDArray[np.float64]:
            values = labels if given is y else targets(given)
            if given is not y or earlier is not None:
                unseen = set(classes_in(values).tolist()) - set(classes.tolist())
                if unseen:
                    raise ValueError(
                        f"the label {unseen.pop()!r} is not one of the model's classes"
                    )
            return numeric_targets(
                values if _are_numbers(classes) else np.searchsorted(classes, values)
            )

        return Task(objective, encode, {"classes_": classes}, {_LABELS: _as_text(classes)})

    def _loaded(self, booster: Booster) -> dict[str, Any]:
        return {"classes_": _stored_classes(booster)}

    def save_model(self, fname: str | os.PathLike[str]) -> None:
        """Writes XGBoost's JSON if the name ends in ".json", and otherwise its UBJSON."""
        if self.get_booster().attr(_LABELS) is None and self.classes_.dtype.kind != "i":
            raise ValueError(
                f"a model file cannot hold labels such as {self.classes_[0]!r}; a pickle can"
            )
        super().save_model(fname)

    def predict(
        self,
        X: Any,
        *,
        output_margin: bool = False,
        validate_features: bool = True,
        base_margin: Any = None,
        iteration_range: IterationRange = None,
    ) -> Any:
        """By default, the rounds after `best_iteration` are left out."""
        scores = self._scores(
            X, "predict", output_margin, validate_features, base_margin, iteration_range
        )
        if output_margin:
            return like(X, self.get_booster()._shaped(scores, True))
        if scores.shape[1] > 1 and not _is_multilabel(self.get_booster()):
            numbers = scores.argmax(axis=1)
        else:
            numbers = self.get_booster()._shaped(scores > 0.5, True).astype(np.intp)
        return self.classes_.take(numbers, mode="clip")

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of the rows whose class is predicted, or with several labels, all of them."""
        return float(super().score(X, on_host(y), on_host(sample_weight)))

    def predict_proba(
        self,
        X: Any,
        validate_features: bool = True,
        base_margin: Any = None,
        iteration_range: IterationRange = None,
    ) -> Any:
        """A column for each of `classes_`; or for each label, that of the second class."""
        scores = self._scores(
            X, "predict_proba", False, validate_features, base_margin, iteration_range
        )
        return like(X, scores if scores.shape[1] > 1 else np.hstack([1 - scores, scores]))
