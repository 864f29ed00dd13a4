"""What a model knows of its features, and how the caller's data becomes a table of them."""

import itertools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hasten import _core
from hasten._runtime.attributes import computed_once
from hasten._runtime.categories import NO_LABELS, codes_of, labels_of
from hasten._runtime.columns import Column, ObjectColumn, columns_of, names_of, plain_values
from hasten._runtime.features import blanked, data_of_array
from hasten._runtime.tables import Data

_TYPES = ("q", "float", "int", "i", "c")


@dataclass
class Features:
    """Each list is empty, or has an item for every feature."""

    count: int
    names: list[str]
    types: list[str]
    labels: list[_core.CategoryLabels]

    @staticmethod
    def of_model(model: _core.XgboostModel) -> "Features":
        return Features(
            model.trees.features, model.feature_names, model.feature_types, model.categories
        )

    @staticmethod
    def of_data(X: Any, types: Sequence[str] | None, takes_categories: bool) -> "Features":
        count, names = X.shape[1], names_of(X) or []
        if 0 in X.shape:
            what = "feature" if count == 0 else "sample"
            raise ValueError(
                f"X has 0 {what}(s) (shape={tuple(X.shape)}) while a minimum of 1 is required."
            )
        if len(set(names)) < len(names):
            raise ValueError(f"X has several columns named {Counter(names).most_common(1)[0][0]!r}")
        columns = columns_of(X) if names and plain_values(X) is None else []
        kinds = [column.kind for column in columns] or ["float"] * len(names)
        if types is not None:
            kinds = [types] * count if isinstance(types, str) else list(types)
            if len(kinds) != count or not all(kind in _TYPES for kind in kinds):
                raise ValueError(
                    f"feature_types must give one of {_TYPES} for each of the {count} features"
                )
        if "c" in kinds and not takes_categories:
            feature = (names or range(count))[kinds.index("c")]
            raise ValueError(
                f"the feature {feature!r} is categorical, but enable_categorical is False"
            )
        labels = [
            labels_of(column, name) if column.kind == kind == "c" else NO_LABELS
            for column, kind, name in zip(columns, kinds, names, strict=False)
        ]
        return Features(count, names, kinds, labels if any(labels) else [])

    @computed_once
    def positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.names)}

    def category_counts(self) -> list[int]:
        pairs = itertools.zip_longest(self.types, self.labels, fillvalue=NO_LABELS)
        return [len(labels) if kind == "c" else -1 for kind, labels in pairs]

    def encode(self, X: Any, missing: float, owner: str, checks_names: bool = True) -> Data:
        """`X` is what `as_table` gives."""
        names = names_of(X)
        if checks_names and self.names and names is not None and names != self.names:
            raise ValueError(self._mismatch(names))
        if X.shape[1] != self.count:
            raise ValueError(
                f"X has {X.shape[1]} features, but {owner} is expecting {self.count} features "
                "as input"
            )
        # What overflows is refused as infinite.
        with np.errstate(over="ignore"):
            if names is not None:
                values = None if self.labels else plain_values(X)
                if values is None:
                    return self._of_columns(columns_of(X), names, len(X), missing)
                X = values
            elif self.labels and isinstance(X, np.ndarray) and X.dtype == object:
                return self._of_columns(list(map(ObjectColumn, X.T)), self.names, len(X), missing)
            self._require_codes_are_clear()
            return data_of_array(X, missing)

    def _mismatch(self, names: list[str]) -> str:
        absent = sorted(set(self.names) - set(names))
        unseen = sorted(set(names) - set(self.names))
        causes = [
            f"{what} {found[:10]}"
            for what, found in (("lacks", absent), ("has the unknown", unseen))
            if found
        ]
        cause = " and ".join(causes) or f"has them in another order than {self.names[:10]}"
        return f"feature_names mismatch: of the columns, X {cause}"

    def _require_codes_are_clear(self) -> None:
        for position, labels in enumerate(self.labels):
            if (integers := labels.integers) != list(range(len(integers))):
                feature = (self.names or range(self.count))[position]
                raise ValueError(
                    f"the categories of the feature {feature!r} are "
                    "integers, so an array could hold either labels or codes: pass a frame"
                )

    def _of_columns(
        self, columns: list[Column], names: list[str], rows: int, missing: float
    ) -> Data:
        table = np.empty((rows, self.count), np.float32, order="F")
        for position, column in enumerate(columns):
            name = names[position] if names else str(position)
            if self.labels and self.labels[position]:
                table[:, position] = codes_of(column, self.labels[position], name)
            elif column.kind == "c":
                raise ValueError(
                    f"the column {name!r} is categorical, but the model takes numbers for it"
                )
            elif not column.kind:
                raise ValueError(
                    f"the column {name!r} must hold numbers, or have a categorical dtype"
                )
            else:
                table[:, position] = blanked(column.numbers(), missing)
        return Data(table)
