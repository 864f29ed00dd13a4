"""Exact searches. Among equal distances the lower row comes first. Results are on the host."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hasten import _core
from hasten._runtime.execution import execute, run_on
from hasten._runtime.tables import Data, Doubles, doubles, floats, member_of, whole_numbers
from hasten.native._statistics import row_weights

Indices = NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class Neighbors:
    """Those of query i are from `offsets[i]` to `offsets[i + 1]`."""

    offsets: Indices
    rows: Indices
    distances: Doubles


def distance_of(name: str, p: float) -> _core.Distance:
    return _core.Distance(member_of(_core.DistanceKind, name, "metric"), float(p))


class NeighborSearch:
    """Searches among the rows of X, which it borrows.

    `metric` is "minkowski" with the power `p`, "cosine" or "precomputed". With `keeps_index`, what
    the first search on the CPU builds serves the later ones, and X must not change.
    """

    def __init__(
        self, X: Any, metric: str = "minkowski", p: float = 2, *, keeps_index: bool = True
    ) -> None:
        self._points, self._metric = Data(X), distance_of(metric, p)
        self._is_given = metric == "precomputed"
        self._index = _core.SearchIndex() if keeps_index else None

    def nearest(self, queries: Any, count: int, *, device: str | None = None) -> Neighbors:
        """The nearest first. If `queries` is None, each row asks among the others."""
        return self._search(_core.nearest_neighbors, queries, device, min(int(count), 2**62))

    def within(
        self, queries: Any, radius: Any, listing: str = "by_row", *, device: str | None = None
    ) -> Neighbors:
        """With one radius, or one for each query; "by_row", "by_distance" or "rows_only"."""
        order = member_of(_core.Listing, listing, "listing")
        return self._search(_core.radius_neighbors, queries, device, doubles(radius), order)

    def _search(
        self, function: Callable[..., Any], queries: Any, device: str | None, *more: Any
    ) -> Neighbors:
        points, asked = self._points, None if queries is None else Data(queries)
        if asked is not None and not self._is_given:
            asked = asked.in_form_of(points)

        def work(context: _core.Context, table: _core.Table) -> Any:
            if asked is None:
                return function(context, table, self._metric, self._index, None, *more)
            pair = (
                (table, asked.table(context)) if lead is points else (points.table(context), table)
            )
            return function(context, pair[0], self._metric, self._index, pair[1], *more)

        lead = points if asked is None or points.device != "cpu" else asked
        return Neighbors(*execute(lead, device, work))


def elect(
    offsets: Any,
    labels: Any,
    n_classes: int,
    weights: Any = None,
    *,
    are_distances: bool = False,
    with_shares: bool = False,
) -> tuple[Indices, Doubles]:
    """Each query's winning class and the classes' shares, from a label for each neighbour.

    Distances count by their inverses; but if any of a query's is zero, only those count.
    """
    ballots = whole_numbers(offsets, np.int64, "offsets"), doubles(weights), are_distances
    votes = whole_numbers(labels, np.int64, "labels"), int(n_classes), with_shares
    return run_on("cpu", lambda context: _core.elect(context, *ballots, *votes))


def weighted_means(
    offsets: Any, values: Any, weights: Any = None, *, are_distances: bool = False
) -> Doubles:
    """Of a row of values for each neighbour, weighed as in `elect`; NaN for a query with none."""
    ballots = whole_numbers(offsets, np.int64, "offsets"), doubles(weights), are_distances
    return run_on("cpu", lambda context: _core.weighted_means(context, *ballots, floats(values)))


def local_outliers(
    rows: Any, distances: Any, radii: Any, densities: Any = None
) -> tuple[Doubles, Doubles]:
    """The local reachability density and the outlier factor of each query, from its neighbours.

    `radii` has each point's distance to its last neighbour. Without the points' `densities`, the
    queries are the points.
    """
    lists = whole_numbers(np.ravel(rows), np.int64, "rows"), floats(distances)
    known = floats(radii), None if densities is None else floats(densities)
    return run_on("cpu", lambda context: _core.local_outliers(context, *lists, *known))


def dbscan(
    X: Any,
    eps: float,
    min_samples: float,
    sample_weight: Any = None,
    *,
    metric: str = "minkowski",
    p: float = 2,
    device: str | None = None,
) -> tuple[Indices, Indices]:
    """The labels, with -1 for noise, and the core rows."""
    data, measure = Data(X), distance_of(metric, p)
    limits = float(eps), float(min_samples), row_weights(sample_weight, data.rows)
    return execute(
        data, device, lambda context, table: _core.dbscan(context, table, measure, *limits)
    )
