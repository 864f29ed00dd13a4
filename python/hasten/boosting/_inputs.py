"""The sets of rows of one fit, as the estimator asks about them."""

from collections.abc import Callable, Mapping
from typing import Any, Protocol

from hasten._runtime.features import as_table
from hasten._runtime.ranks import Ranks
from hasten._runtime.tables import Data
from hasten.boosting._features import Features
from hasten.boosting._rows import Encode, Given, Rows, rows_of


class Inputs(Protocol):
    ranks: Ranks
    spill: tuple[int, str] | None
    y: Any
    """The training targets, or for a classifier at least one of each class."""

    def features(self, settings: Mapping[str, Any]) -> Features: ...

    def rows(self, table_of: Callable[[Any], Data], encode: Encode) -> tuple[Rows, list[Rows]]:
        """Those to train on, and those to watch, which may be the same object."""


class WholeInputs:
    """Each set is one table in memory."""

    spill: tuple[int, str] | None = None

    def __init__(self, training: Given, watched: list[Given]) -> None:
        self.ranks, self.y, self._training, self._watched = Ranks(), training.y, training, watched
        self._X: Any = None

    def _table(self) -> Any:
        self._X = as_table(self._training.X) if self._X is None else self._X
        return self._X

    def features(self, settings: Mapping[str, Any]) -> Features:
        return Features.of_data(
            self._table(), settings["feature_types"], settings["enable_categorical"]
        )

    def rows(self, table_of: Callable[[Any], Data], encode: Encode) -> tuple[Rows, list[Rows]]:
        training = rows_of(self._training, table_of(self._table()), encode)
        return training, [
            training
            if given.is_same(self._training)
            else rows_of(given, table_of(as_table(given.X)), encode)
            for given in self._watched
        ]
