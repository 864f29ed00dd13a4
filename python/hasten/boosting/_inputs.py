"""The sets of rows of one fit, as the estimator asks about them."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, Protocol

import numpy as np

from hasten._runtime.features import as_table
from hasten._runtime.ranks import Ranks
from hasten._runtime.spread import Part, SpreadRows
from hasten._runtime.tables import Data
from hasten.boosting._features import Features
from hasten.boosting._rows import Encode, Given, Rows, described_rows, rows_of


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


class SpreadInputs:
    """Each set is a table of numbers on each rank."""

    spill: tuple[int, str] | None = None

    def __init__(self, training: Given, watched: list[Given]) -> None:
        if not all(isinstance(given.X, SpreadRows) for given in watched):
            raise TypeError("X is spread over ranks, so the watched sets must be too")
        self.ranks, self.y, self._sets = training.X._whole.ranks, training.y, [training, *watched]
        forms = [[np.shape(own.y)[1:], *(part is None for part in own[2:])] for own in self._sets]
        self.ranks.require_same({"the shapes of y, and which optional parts are given": forms})

    def features(self, settings: Mapping[str, Any]) -> Features:
        X = np.broadcast_to(0.0, self._sets[0].X._whole.shape)
        return Features.of_data(X, settings["feature_types"], settings["enable_categorical"])

    def rows(self, table_of: Callable[[Any], Data], encode: Encode) -> tuple[Rows, list[Rows]]:
        def encoded(given: Given) -> Rows:
            part = Part(table_of(given.X._whole.read(0).data.X))
            whole = replace(given.X._whole, read=lambda _: part, empty=part)
            return Rows(whole, *described_rows(given, whole.rows, encode))

        training, *watched = map(encoded, self._sets)
        return training, watched
