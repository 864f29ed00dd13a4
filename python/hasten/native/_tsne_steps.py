"""The two steps of t-SNE: the affinities of the rows, and a descent on their places."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from hasten import _core
from hasten._core import Affinities
from hasten._runtime.execution import execute, run_on
from hasten._runtime.tables import Data, Doubles, flat_doubles, floats, whole_numbers
from hasten.native._neighbors import distance_of


def affinities_of_neighbors(rows: Any, distances: Any, perplexity: float) -> Affinities:
    """For Barnes and Hut's method, from two tables with a row of neighbours for each row."""
    if np.ndim(rows) != 2 or np.shape(rows) != np.shape(distances):
        raise ValueError("rows and distances must be tables of one shape")
    lists = len(rows), whole_numbers(np.ravel(rows), np.int64, "rows"), flat_doubles(distances)
    return run_on("cpu", lambda on: _core.affinities_of_neighbors(on, *lists, float(perplexity)))


def affinities_of_pairs(
    X: Any, perplexity: float, metric: str = "minkowski", p: float = 2, *, device: str | None = None
) -> Affinities:
    """For the exact method. Precomputed distances must be dense and on the host."""
    options = distance_of(metric, p), float(perplexity)
    return execute(
        Data(X), device, lambda on, table: _core.affinities_of_pairs(on, table, *options)
    )


@dataclass(frozen=True)
class Schedule:
    """The iterations from `first` up to `end`.

    A check ends them if the divergence was last at its lowest more than `patience` iterations
    before, or if the gradient's norm is at most `least_norm`.
    """

    first: int = 0
    end: int = 1000
    exaggeration: float = 1
    momentum: float = 0.8
    learning_rate: float = 200
    angle: float = 0.5
    check_every: int = 50
    patience: int = 300
    least_norm: float = 1e-7

    def exaggerated(self, exaggeration: float, end: int) -> "Schedule":
        """The early phase that comes before this one."""
        return replace(self, end=end, patience=end, exaggeration=exaggeration, momentum=0.5)


@dataclass(frozen=True, eq=False)
class Descended:
    """The places after the last iteration, and how things stood before it."""

    places: Doubles
    iteration: int
    divergence: float
    gradient_norm: float
    end: _core.DescentEnd


def descend(
    affinities: Affinities,
    start: Any,
    schedule: Schedule,
    on_check: Callable[[int, float, float], None] | None = None,
    *,
    device: str | None = None,
) -> Descended:
    """In float32. `on_check` is told the iteration, the divergence and the gradient's norm."""
    data, plan = Data(floats(start)), dict[str, Any](asdict(schedule), observer=on_check)
    return Descended(
        *execute(data, device, lambda on, _: _core.descend(on, affinities, data.X, **plan))
    )
