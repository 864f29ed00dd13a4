"""A loaded model."""

import dataclasses
import operator
from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from hasten._config import configured_device
from hasten._record import ActiveCall, is_recording
from hasten._runtime.device_arrays import is_on_device, like
from hasten._runtime.execution import device_of
from hasten._runtime.files import require_format
from hasten.native import TreeModel
from hasten.trees._schema import Schema

IterationRange = tuple[int, int] | None
_PICKLE_FORMAT = 1
_FEW_ROWS = 16


class Model:
    """What `load` returns. It cannot be changed, so threads may share it.

    X is an array, a sparse matrix, a frame or an array on a GPU, for which the results are on that
    GPU too. `iteration_range=(first, end)` chooses rounds; an `end` of 0 stands for the last. By
    default, the rounds are those that the source would use.
    """

    __slots__ = ("__weakref__", "_classes", "_dtype", "_end", "_schema", "_tails", "_trees")
    _trees: TreeModel
    _schema: Schema
    _end: int
    _classes: list[Any] | None
    _dtype: np.dtype[Any]
    _tails: tuple[tuple[int, ...], ...]

    def __init__(self) -> None:
        raise TypeError("models come from hasten.trees.load")

    def _fill(
        self, trees: TreeModel, schema: Schema, end: int, classes: list[Any] | None
    ) -> "Model":
        if not 0 <= end <= trees.n_rounds:
            raise ValueError(
                f"the best iteration is not one of the model's {trees.n_rounds} rounds"
            )
        widths = trees._model.columns(raw=False), trees.n_outputs
        for name, value in {
            "_trees": trees,
            "_schema": schema,
            "_end": end,
            "_classes": classes,
            "_dtype": trees.dtype,
            "_tails": tuple((width,) * (width > 1) for width in widths),
        }.items():
            object.__setattr__(self, name, value)
        return self

    def __setattr__(self, name: str, value: object = None) -> NoReturn:
        raise AttributeError("a loaded model cannot be changed")

    def __delattr__(self, name: str) -> NoReturn:
        self.__setattr__(name)

    def __getstate__(self) -> dict[str, Any]:
        return {
            "format": _PICKLE_FORMAT,
            "trees": self._trees.pack(),
            "schema": dataclasses.asdict(self._schema),
            "end": self._end,
            "classes": self._classes,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        require_format(state["format"], _PICKLE_FORMAT)
        trees = TreeModel.unpack(state["trees"])
        self._fill(trees, Schema(**state["schema"]), state["end"], state["classes"])

    def __repr__(self) -> str:
        return (
            f"<hasten.trees.Model from {self.library}: {self.n_trees} trees, "
            f"{self.n_features} features, {self.n_outputs} outputs>"
        )

    @property
    def library(self) -> str:
        """ "xgboost", "lightgbm", "catboost", "sklearn", "treelite" or "hasten"."""
        return self._schema.library

    @property
    def n_features(self) -> int:
        return self._trees.n_features

    @property
    def n_outputs(self) -> int:
        """The raw scores of a row."""
        return self._trees.n_outputs

    @property
    def n_rounds(self) -> int:
        """All of them, those past the best iteration too."""
        return self._trees.n_rounds

    @property
    def n_trees(self) -> int:
        return self._trees.n_trees

    @property
    def feature_names(self) -> list[str] | None:
        return list(self._schema.names) or None

    @property
    def classes(self) -> NDArray[Any] | None:
        """The labels of a classifier's columns. With two, the one column is the second's."""
        return None if self._classes is None else np.array(self._classes)

    def predict(self, X: Any, *, raw: bool = False, iteration_range: IterationRange = None) -> Any:
        """Probabilities or values, or the `raw` scores. With one output, the result is a vector."""
        raw = bool(raw)
        tail = self._tails[raw]
        if (
            type(X) is np.ndarray
            and X.ndim == 2
            and (rows := len(X)) <= _FEW_ROWS
            and iteration_range is None
            and self._schema.takes_floats_as_they_are
            and configured_device() in ("auto", "cpu")
            and not is_recording()
        ):
            out = np.empty((rows, *tail) if tail else rows, self._dtype)
            if self._trees._model.predict_few(X, self._end, raw, out):
                return out
        return self._run(self._trees.predict, X, iteration_range, len(tail) == 0, raw=raw)

    def predict_leaves(self, X: Any, *, iteration_range: IterationRange = None) -> Any:
        """For each row and tree, the source's number for the leaf that is reached, as int32."""
        return self._run(self._trees.predict_leaves, X, iteration_range, False)

    def shap_values(
        self, X: Any, *, interactions: bool = False, iteration_range: IterationRange = None
    ) -> Any:
        """Each feature's part in each raw score, and last the expected score.

        The shape is (rows, features + 1), with the outputs as a second axis if there are several.
        With `interactions`, the last axis comes twice, and summing over it gives the values.
        """
        is_single = self.n_outputs == 1
        return self._run(
            self._trees.shap_values, X, iteration_range, is_single, interactions=interactions
        )

    def _rounds(self, iteration_range: IterationRange) -> tuple[int, int]:
        if iteration_range is None:
            return 0, self._end
        first, end = map(operator.index, iteration_range)
        if not 0 <= first <= (end := end or self.n_rounds) <= self.n_rounds:
            raise ValueError(
                f"iteration_range={iteration_range} does not fit a model of {self.n_rounds} rounds"
            )
        return first, end

    def _run(
        self,
        method: Callable[..., Any],
        X: Any,
        iteration_range: IterationRange,
        drops_outputs: bool,
        **options: bool,
    ) -> Any:
        rounds = self._rounds(iteration_range)
        with ActiveCall(self, "trees.Model", method.__name__):
            data = self._schema.encode(X, self.n_features)
            out = method(data, rounds=rounds, device=device_of(X), **options)
            shape = (data.rows, *out.shape[1 + drops_outputs :])
            if data.device == "cpu" and is_on_device(X):
                out = like(X, out.reshape(-1))
            return out.reshape(shape)


def model_of(
    trees: TreeModel, schema: Schema, end: int | None = None, classes: Any = None
) -> Model:
    """`end` is that of the default rounds."""
    labels = None if classes is None else np.asarray(classes).tolist()
    return Model.__new__(Model)._fill(trees, schema, trees.n_rounds if end is None else end, labels)
