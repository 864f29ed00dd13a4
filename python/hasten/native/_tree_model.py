"""Sums and means of trees, whoever trained them: their scores, leaves, SHAP values and files."""

import math
import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike

from hasten import _core
from hasten._runtime.device_arrays import export
from hasten._runtime.execution import execute
from hasten._runtime.tables import Data, doubles, flat_doubles, floats, member_of, whole_numbers

if TYPE_CHECKING:
    from typing import Self

Rounds = tuple[int, int] | None


@dataclass(frozen=True, eq=False, kw_only=True)
class ScoringTree:
    """Each array has an item for each node, and the root is the first.

    A row goes left if its value is at most the threshold. A leaf has a negative left child.
    """

    lefts: Any
    rights: Any
    features: Any
    thresholds: Any
    missing_left: Any
    values: Any
    """A leaf's score; or a row of them, for the outputs from `output` on."""
    covers: Any = None
    """The weight of the training rows in each node, which SHAP values need."""
    right_categories: Mapping[int, Sequence[int]] = field(default_factory=dict)
    """For each node that splits on categories, those that go right."""
    output: int = 0

    def _add_to(self, model: _core.Ensemble) -> None:
        values = floats(self.values)
        if values.ndim not in (1, 2):
            raise ValueError("values must have a number or a row of them for each node")
        _core.add_tree(
            model,
            whole_numbers(self.lefts, np.int64, "lefts"),
            whole_numbers(self.rights, np.int64, "rights"),
            whole_numbers(self.features, np.int64, "features"),
            flat_doubles(self.thresholds),
            whole_numbers(self.missing_left, np.int64, "missing_left"),
            values if values.ndim == 2 else values[:, None],
            doubles(self.covers),
            {int(node): list(map(int, own)) for node, own in self.right_categories.items()},
            int(self.output),
        )


class TreeModel:
    """Trees that have been checked, and how their sums become predictions. Threads may share it.

    A raw score is an output's intercept plus the sum of its trees; with `averages` their mean; and
    then plus its offset. `response` makes predictions of those: "identity", "sigmoid" or
    "exponential" with a `slope`, "softmax" within each `group` of outputs, "step", "softplus" or
    "signed_square". NaN is a missing value, and so is an absent sparse entry unless
    `absent_is_zero`. A method's `rounds=(first, end)` leaves out `end` and all that follow.
    """

    __slots__ = ("_model",)

    def __init__(
        self,
        trees: Iterable[ScoringTree],
        n_features: int,
        intercepts: Any,
        *,
        trees_per_round: int = 1,
        response: str = "identity",
        slope: float = 1.0,
        group: int = 0,
        averages: bool = False,
        offsets: Any = (),
        rounds_to_float32: bool = False,
        absent_is_zero: bool = False,
        refuses_infinity: bool = False,
        refuses_nan: bool = False,
    ) -> None:
        kind = member_of(_core.Response, response, "response")
        reading = map(bool, (rounds_to_float32, absent_is_zero, refuses_infinity, refuses_nan))
        sums = _core.float64_ensemble(int(n_features), flat_doubles(intercepts).tolist(), *reading)
        for tree in trees:
            tree._add_to(sums)
        output = float(slope), int(group), bool(averages), flat_doubles(offsets).tolist()
        self._model = _core.TreeModel(sums, int(trees_per_round), kind, *output)

    @classmethod
    def _of(cls, model: _core.TreeModel) -> "Self":
        made = cls.__new__(cls)
        made._model = model
        return made

    @classmethod
    def unpack(cls, content: bytes) -> "Self":
        """Reads what `pack` wrote, in this release or an earlier one."""
        return cls._of(_core.TreeModel.unpack(bytes(memoryview(content))))

    def pack(self) -> bytes:
        """Hasten's own format, which holds any model exactly. C++ reads it with `unpack_model`."""
        return self._model.pack()

    def __getstate__(self) -> bytes:
        return self.pack()

    def __setstate__(self, state: bytes) -> None:
        self._model = _core.TreeModel.unpack(state)

    @property
    def n_features(self) -> int:
        return self._model.features

    @property
    def n_outputs(self) -> int:
        """The raw scores of a row."""
        return self._model.columns(raw=True)

    @property
    def n_rounds(self) -> int:
        return self._model.rounds

    @property
    def n_trees(self) -> int:
        return self._model.count_trees(0, self.n_rounds)

    @property
    def dtype(self) -> np.dtype[Any]:
        """Of the scores: float32 for XGBoost's models, and otherwise float64."""
        return np.dtype(np.float32 if self._model.is_float32 else np.float64)

    def predict(
        self, X: Any, *, raw: bool = False, rounds: Rounds = None, device: str | None = None
    ) -> Any:
        """A row of predictions, or of `raw` scores, for each row of X."""
        arguments = *self._range(rounds), bool(raw)
        tail = (self._model.columns(bool(raw)),)
        return _run(self._model.predict, X, arguments, tail, self.dtype, device)

    def predict_leaves(self, X: Any, *, rounds: Rounds = None, device: str | None = None) -> Any:
        """For each row and tree, the number of the leaf that is reached, as int32."""
        chosen = self._range(rounds)
        tail = (self._model.count_trees(*chosen),)
        return _run(self._model.predict_leaves, X, chosen, tail, np.int32, device)

    def shap_values(
        self,
        X: Any,
        *,
        interactions: bool = False,
        rounds: Rounds = None,
        device: str | None = None,
    ) -> Any:
        """For each row and output, each feature's part in the raw score, then the expected score.

        With `interactions`, the last axis comes twice, and summing over it gives the values.
        """
        arguments = *self._range(rounds), bool(interactions)
        tail = (self.n_outputs,) + (self.n_features + 1,) * (2 if interactions else 1)
        return _run(self._model.shap_values, X, arguments, tail, self.dtype, device)

    def _range(self, rounds: Rounds) -> tuple[int, int]:
        first, end = (0, self.n_rounds) if rounds is None else map(operator.index, rounds)
        if not 0 <= first <= end <= self.n_rounds:
            raise ValueError(f"rounds={rounds} does not fit a model of {self.n_rounds} rounds")
        return first, end


def _run(
    method: Callable[..., None],
    X: Any,
    arguments: tuple[int, ...],
    tail: tuple[int, ...],
    dtype: DTypeLike,
    device: str | None,
) -> Any:
    data, width = X if isinstance(X, Data) else Data(X), math.prod(tail)
    out = data.empty((data.rows * width,) if dtype is np.int32 else (data.rows, width), dtype)
    execute(data, device, lambda context, table: method(context, table, *arguments, export(out)))
    return out.reshape(data.rows, *tail)


@dataclass(frozen=True, eq=False)
class ModelFile:
    """A model, and what its file says of the data that it takes."""

    model: TreeModel
    library: str
    """ "xgboost", "lightgbm" or "catboost"."""
    objective: str
    feature_names: list[str]
    """One for each feature, or none."""
    categorical_features: list[int]
    categories: dict[int, list[Any]]
    """XGBoost's: by feature, the bytes or integers that its category numbers stand for."""
    notes: dict[str, str]
    """XGBoost's attributes; as JSON, LightGBM's "pandas_categorical" and CatBoost's
    "class_params"."""


def _listed(labels: _core.CategoryLabels) -> list[Any]:
    if labels.integers:
        return [label if labels.is_signed else label % 2**64 for label in labels.integers]
    return list(labels.texts)


def read_model(content: bytes) -> ModelFile:
    """From the bytes of XGBoost's JSON or UBJSON, LightGBM's text or CatBoost's JSON."""
    file = _core.ModelFile.read(content if type(content) is bytes else bytes(memoryview(content)))
    try:
        return ModelFile(
            TreeModel._of(file.model),
            file.library,
            file.objective,
            file.feature_names,
            file.categorical_features,
            {feature: _listed(labels) for feature, labels in enumerate(file.categories) if labels},
            file.notes,
        )
    except UnicodeDecodeError as error:
        raise ValueError("the model file is damaged: a name or note is not UTF-8") from error


def category_hash(label: str | bytes) -> int:
    """The number that X holds for a category of a CatBoost model. Integers go as their digits."""
    return _core.category_hash(label.encode() if isinstance(label, str) else label)
