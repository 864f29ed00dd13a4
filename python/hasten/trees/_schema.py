"""How the caller's data becomes a table of a model's features, by the rules of its library."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hasten import _core
from hasten._runtime.attributes import computed_once
from hasten._runtime.columns import (
    ArrayColumn,
    Column,
    ObjectColumn,
    columns_of,
    names_of,
    plain_values,
    selected,
)
from hasten._runtime.device_arrays import on_host
from hasten._runtime.features import as_table, blanked, data_of_array
from hasten._runtime.tables import Data, is_sparse
from hasten.trees import _labels


@dataclass(frozen=True)
class Schema:
    """Its fields are plain values, and are what a pickle holds."""

    library: str
    names: list[str] = field(default_factory=list)
    categorical: list[int] = field(default_factory=list)
    labels: dict[int, list[Any]] = field(default_factory=dict)
    """By feature. LightGBM's are by place among a frame's categorical columns."""
    takes_frame_codes: bool = False
    """Where there are no labels, a categorical column stands for its own codes."""
    missing: float = math.nan
    takes_sparse: bool = True
    integers_as: str = "float32"

    @computed_once
    def takes_floats_as_they_are(self) -> bool:
        return math.isnan(self.missing) and not self._reads_labels_in_arrays and not self._unclear

    @computed_once
    def _reads_labels_in_arrays(self) -> bool:
        return self.library in ("catboost", "sklearn") and bool(self.categorical)

    @computed_once
    def _unclear(self) -> list[int]:
        """Hasten's boosters do not guess whether an array holds these features' labels or codes."""
        return [
            position
            for position, labels in self.labels.items()
            if self.library == "hasten"
            and isinstance(labels[0], int)
            and labels != list(range(len(labels)))
        ]

    @computed_once
    def _codes(self) -> dict[int, dict[Any, int]]:
        return {
            place: {label: code for code, label in enumerate(labels)}
            for place, labels in self.labels.items()
        }

    @computed_once
    def _stored_labels(self) -> dict[int, _core.CategoryLabels]:
        return {place: _labels.stored(labels) for place, labels in self.labels.items()}

    def encode(self, X: Any, count: int) -> Data:
        X = as_table(X)
        if (names := names_of(X)) is not None and self.names:
            X, names = self._in_order(X, names), self.names
        if X.shape[1] != count:
            raise ValueError(
                f"X has {X.shape[1]} features, but the model is expecting {count} features as input"
            )
        if is_sparse(X) and (not self.takes_sparse or self._reads_labels_in_arrays):
            raise TypeError("X is sparse, but this model takes only dense data")
        with np.errstate(over="ignore"):
            if names is not None:
                if self.labels or self.categorical or (values := plain_values(X)) is None:
                    return self._of_columns(columns_of(X), names, len(X))
                X = values
            elif self._reads_labels_in_arrays or (self.labels and _holds_text(X)):
                X = on_host(X)
                column_of = ObjectColumn if X.dtype == object else ArrayColumn
                return self._of_columns(list(map(column_of, X.T)), self.names, len(X))
            if self._unclear:
                raise ValueError(
                    f"the categories of the feature {self._unclear[0]} are integers, so an array "
                    "could hold either labels or codes: pass a frame"
                )
            return data_of_array(X, self.missing, self.integers_as)

    def _in_order(self, frame: Any, names: list[str]) -> Any:
        if self.library == "lightgbm":
            names = [name.replace(" ", "_") for name in names]
        if names == self.names:
            return frame
        positions: dict[str, list[int]] = {}
        for position, name in enumerate(names):
            positions.setdefault(name, []).append(position)
        if absent := [name for name in self.names if name not in positions]:
            raise ValueError(f"feature_names mismatch: X lacks the columns {absent[:10]}")
        order = [position for name in dict.fromkeys(self.names) for position in positions[name]]
        if not len(order) == len(self.names) == len(set(self.names)):
            raise ValueError("feature_names mismatch: several columns have the same name")
        return selected(frame, order)

    def _of_columns(self, columns: list[Column], names: list[str], rows: int) -> Data:
        places = self._places_of_labels(columns)
        categorical = set(self.categorical)
        is_narrow = self.library in ("xgboost", "hasten")
        table = np.empty((rows, len(columns)), np.float32 if is_narrow else np.float64, order="F")
        for position, column in enumerate(columns):
            name = names[position] if names else str(position)
            if position in places:
                table[:, position] = self._by_label(column, places[position], name)
            elif position in categorical and self.library == "catboost":
                table[:, position] = _labels.hashes(column, name)
            elif column.kind == "c":
                is_known = position in categorical or not self.categorical
                table[:, position] = _labels.own_codes(
                    column, name, self.takes_frame_codes and is_known
                )
            elif column.kind:
                table[:, position] = blanked(column.numbers(), self.missing)
            else:
                raise ValueError(f"the column {name!r} must hold numbers")
        return Data(table)

    def _places_of_labels(self, columns: list[Column]) -> dict[int, int]:
        if self.library != "lightgbm" or not self.labels:
            return {position: position for position in self.labels}
        positions = [j for j, column in enumerate(columns) if column.kind in ("c", "")]
        if len(positions) != len(self.labels):
            raise ValueError(
                f"the model was trained with {len(self.labels)} columns of a categorical dtype, "
                f"but X has {len(positions)}"
            )
        return {position: place for place, position in enumerate(positions)}

    def _by_label(self, column: Column, place: int, name: str) -> NDArray[Any]:
        if self.library in ("lightgbm", "sklearn"):
            return _labels.looked_up(column, self._codes[place], name)
        is_strict = self.library == "xgboost"
        return _labels.recoded(column, self._stored_labels[place], name, is_strict)


def _holds_text(X: Any) -> bool:
    return (
        isinstance(X, np.ndarray) and X.dtype == object and any(isinstance(v, str) for v in X.flat)
    )
