"""A trained model, apart from the parameters that it was trained with."""

import math
import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from hasten import _core
from hasten._runtime.device_arrays import export, like
from hasten._runtime.execution import execute
from hasten._runtime.features import as_table
from hasten._runtime.files import require_format, write_atomically
from hasten._runtime.tables import Doubles, floats
from hasten.boosting._features import Features
from hasten.boosting._settings import canonical, checked

if TYPE_CHECKING:
    from typing import Self

Source = str | os.PathLike[str] | bytes | bytearray
PICKLE_FORMAT = 1


def require_known_format(version: int) -> None:
    require_format(version, PICKLE_FORMAT)


def margins_of(base_margin: Any, rows: int, outputs: int) -> Doubles | None:
    if base_margin is None:
        return None
    margins = floats(base_margin)
    if margins.shape not in ((rows, outputs), (rows * outputs,)):
        raise ValueError(f"base_margin must have the shape {(rows, outputs)}, not {margins.shape}")
    return np.ascontiguousarray(margins, np.float64).reshape(-1)


class Booster:
    """The trees, their attributes and the names of the features: all that a model file holds.

    It offers the part of `xgboost.Booster` that callbacks and `get_booster()` are mostly used for.
    """

    _learning_rate: float | None = None

    def __init__(self, *, model_file: Source) -> None:
        """Reads XGBoost's JSON or UBJSON, from a path or from bytes."""
        is_content = isinstance(model_file, bytes | bytearray)
        content = bytes(model_file) if is_content else Path(model_file).expanduser().read_bytes()  # type: ignore[arg-type]
        self._adopt(_core.XgboostModel.read(content))

    def _adopt(self, model: _core.XgboostModel) -> "Self":
        self._model, self._features = model, Features.of_model(model)
        return self

    @classmethod
    def _of(cls, model: _core.XgboostModel) -> "Self":
        return cls.__new__(cls)._adopt(model)

    def __getstate__(self) -> dict[str, Any]:
        return {"format": PICKLE_FORMAT, "model": self._model.write(binary=True)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        require_known_format(state["format"])
        self._adopt(_core.XgboostModel.read(state["model"]))

    def copy(self) -> "Self":
        return self._of(self._model.copy())

    def save_raw(self, raw_format: str = "ubj") -> bytearray:
        if raw_format not in ("ubj", "json"):
            raise ValueError(f"raw_format must be 'ubj' or 'json', not {raw_format!r}")
        return bytearray(self._model.write(binary=raw_format == "ubj"))

    def save_model(self, fname: str | os.PathLike[str]) -> None:
        """Writes JSON if the name ends in ".json", and otherwise UBJSON; all of it, or nothing."""
        path = Path(fname).expanduser()
        write_atomically(path, self._model.write(binary=path.suffix.lower() != ".json"))

    @property
    def feature_names(self) -> list[str] | None:
        return list(self._features.names) or None

    @property
    def feature_types(self) -> list[str] | None:
        return list(self._features.types) or None

    def num_features(self) -> int:
        return self._features.count

    def num_boosted_rounds(self) -> int:
        return len(self._model.trees) // self._trees_per_round()

    def _trees_per_round(self) -> int:
        return self._model.parallel_trees * self._model.trees.outputs

    def __getitem__(self, rounds: int | slice) -> "Self":
        """A model of the chosen rounds alone."""
        chosen = range(self.num_boosted_rounds())[rounds]
        width = self._trees_per_round()
        part = self.copy()
        part._model.trees.keep(
            [
                r * width + k
                for r in ([chosen] if isinstance(chosen, int) else chosen)
                for k in range(width)
            ]
        )
        part.set_attr(best_iteration=None, best_score=None)
        return part

    def attributes(self) -> dict[str, str]:
        return self._model.attributes

    def attr(self, key: str) -> str | None:
        return self.attributes().get(key)

    def set_attr(self, **attributes: Any) -> None:
        """Values are kept as text. None removes one."""
        merged = self.attributes() | attributes
        self._model.attributes = {
            key: str(value) for key, value in merged.items() if value is not None
        }

    def _best(self, name: str) -> str:
        if (value := self.attr(name)) is None:
            raise AttributeError(f"{name} is defined only when early stopping is used")
        return value

    @property
    def best_iteration(self) -> int:
        return int(self._best("best_iteration"))

    @best_iteration.setter
    def best_iteration(self, value: int) -> None:
        self.set_attr(best_iteration=value)

    @property
    def best_score(self) -> float:
        return float(self._best("best_score"))

    @best_score.setter
    def best_score(self, value: float) -> None:
        self.set_attr(best_score=value)

    def set_param(self, params: str | Mapping[str, Any], value: Any = None) -> None:
        """For callbacks: changes the learning rate of the rounds that follow."""
        for name, rate in ({params: value} if isinstance(params, str) else dict(params)).items():
            if canonical(name) != "learning_rate":
                raise ValueError(f"only learning_rate can change during training, not {name}")
            self._learning_rate = checked(name, rate)

    def _importances(self, importance_type: str | None) -> Doubles:
        kind = checked("importance_type", importance_type)
        count, gain, cover = self._model.trees.split_totals()
        total = count if kind == "weight" else gain if kind.endswith("gain") else cover
        return np.asarray(total / np.maximum(count, 1) if kind in ("gain", "cover") else total)

    def get_score(self, *, importance_type: str = "weight") -> dict[str, float]:
        """The importance of each feature that is split on."""
        values, names = self._importances(importance_type), self._features.names
        return {
            names[j] if names else f"f{j}": float(values[j])
            for j in np.flatnonzero(self._importances("weight"))
        }

    def _tree_range(self, iteration_range: tuple[int, int]) -> tuple[int, int]:
        rounds = self.num_boosted_rounds()
        first, end = iteration_range
        if not 0 <= first <= (end := end or rounds) <= rounds:
            raise ValueError(
                f"iteration_range={iteration_range} does not fit a model of {rounds} rounds"
            )
        return first * self._trees_per_round(), end * self._trees_per_round()

    def _scores(
        self, X: Any, raw: bool, iteration_range: tuple[int, int], base_margin: Any, **reading: Any
    ) -> NDArray[np.float32]:
        """A column for each output, on the host."""
        data, trees = self._features.encode(as_table(X), **reading), self._model.trees
        first, end = self._tree_range(iteration_range)
        margins = margins_of(base_margin, data.rows, trees.outputs)
        link = _core.Link.identity if raw else self._model.link
        out = np.empty((data.rows, trees.outputs), np.float32)
        execute(
            data,
            None,
            lambda context, table: _core.predict_trees(
                context, trees, table, first, end, link, margins, out
            ),
        )
        return out

    def _leaves(self, X: Any, iteration_range: tuple[int, int], **reading: Any) -> Any:
        data, trees = self._features.encode(as_table(X), **reading), self._model.trees
        first, end = self._tree_range(iteration_range)
        out = np.empty((data.rows, end - first), np.int32)
        execute(
            data,
            None,
            lambda context, table: _core.predict_leaves(context, trees, table, first, end, out),
        )
        return like(
            X, out.astype(np.float32).reshape(-1) if end - first == 1 else out.astype(np.float32)
        )

    def _shap_values(
        self, X: Any, interactions: bool, iteration_range: tuple[int, int], **reading: Any
    ) -> Any:
        data, trees = self._features.encode(as_table(X), **reading), self._model.trees
        first, end = self._tree_range(iteration_range)
        shape = [trees.outputs] * (trees.outputs > 1) + [trees.features + 1] * (1 + interactions)
        out = data.empty((data.rows, math.prod(shape)), np.float32)
        execute(
            data,
            None,
            lambda context, table: _core.shap_values(
                context, trees, table, first, end, interactions, export(out)
            ),
        )
        return out.reshape(data.rows, *shape)

    def _shaped(self, scores: NDArray[Any], raw: bool) -> NDArray[Any]:
        """Scores with a column for each output, as XGBoost returns them."""
        if self._model.objective == "multi:softmax" and not raw:
            return np.asarray(scores.argmax(axis=1), np.float32)
        return scores.reshape(-1) if scores.shape[1] == 1 else scores

    def inplace_predict(
        self,
        data: Any,
        *,
        iteration_range: tuple[int, int] = (0, 0),
        predict_type: str = "value",
        missing: float = np.nan,
        validate_features: bool = True,
        base_margin: Any = None,
    ) -> Any:
        """Predictions, or with `predict_type="margin"` raw scores. By default, all rounds count."""
        if predict_type not in ("value", "margin"):
            raise ValueError(f"predict_type must be 'value' or 'margin', not {predict_type!r}")
        raw = predict_type == "margin"
        scores = self._scores(
            data,
            raw,
            iteration_range,
            base_margin,
            missing=missing,
            owner="the model",
            checks_names=validate_features,
        )
        return like(data, self._shaped(scores, raw))


def booster_of(source: Any) -> Booster | None:
    source = source.get_booster() if hasattr(source, "get_booster") else source
    if source is None or isinstance(source, Booster):
        return source
    return Booster(model_file=source.save_raw() if hasattr(source, "save_raw") else source)
