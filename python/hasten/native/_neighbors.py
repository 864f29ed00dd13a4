"""Exact searches. Among equal distances the lower row comes first. Results are on the host."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hasten import _core
from hasten._runtime.execution import execute, run_on
from hasten._runtime.tables import (
    Data,
    Doubles,
    doubles,
    flat_doubles,
    floats,
    member_of,
    whole_numbers,
)
from hasten.native._arguments import count_of
from hasten.native._statistics import row_weights

Indices = NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class Neighbors:
    """Those of query i are from `offsets[i]` to `offsets[i + 1]`."""

    offsets: Indices
    rows: Indices
    distances: Doubles


@dataclass(frozen=True, eq=False)
class Election:
    """The outcome of each query's vote."""

    winners: Indices
    """The first among equals."""
    shares: Doubles
    """A row for each query, or none without `with_shares`."""


@dataclass(frozen=True, eq=False)
class LocalOutliers:
    """One value for each query."""

    factors: Doubles
    """About one among its like, and more for an outlier."""
    densities: Doubles
    """Local reachability densities."""
    radii: Doubles
    """The distance to its last neighbour."""


@dataclass(frozen=True, eq=False)
class DensityClusters:
    """Clusters are numbered by their lowest core row."""

    labels: Indices
    """-1 for noise."""
    cores: Indices


def distance_of(name: str, p: float) -> _core.Distance:
    return _core.Distance(member_of(_core.DistanceKind, name, "metric"), float(p))


class NeighborSearch:
    """Searches among the rows of X, which it borrows.

    `metric` is "minkowski" with the power `p`, "cosine" or "precomputed". With `keeps_index`, what
    the first search on the CPU builds serves the later ones, and X must not change.
    """

    def __init__(
        self, X: Any, *, metric: str = "minkowski", p: float = 2, keeps_index: bool = True
    ) -> None:
        self._points, self._metric = Data(X), distance_of(metric, p)
        self._is_given = metric == "precomputed"
        self._index = _core.SearchIndex() if keeps_index else None

    def nearest(self, queries: Any, count: int, *, device: str | None = None) -> Neighbors:
        """The nearest first. If `queries` is None, each row asks among the others."""
        return self._search(_core.nearest_neighbors, queries, device, count_of(count, "count"))

    def within(
        self, queries: Any, radius: Any, *, listing: str = "by_row", device: str | None = None
    ) -> Neighbors:
        """The rows up to `radius` away, which is one number or one for each query.

        `listing` is "by_row", "by_distance", or "rows_only", which leaves the distances empty.
        """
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
    *,
    weights: Any = None,
    are_distances: bool = False,
    with_shares: bool = False,
) -> Election:
    """Each query's winning class and the classes' shares, from a label for each neighbour.

    Distances count by their inverses; but if any of a query's is zero, only those count.
    """
    ballots = whole_numbers(offsets, np.int64, "offsets"), doubles(weights), bool(are_distances)
    votes = (
        whole_numbers(labels, np.int64, "labels"),
        count_of(n_classes, "n_classes"),
        bool(with_shares),
    )
    return Election(*run_on("cpu", lambda context: _core.elect(context, *ballots, *votes)))


def weighted_means(
    offsets: Any, values: Any, *, weights: Any = None, are_distances: bool = False
) -> Doubles:
    """Of a row of values for each neighbour, weighed as in `elect`; NaN for a query with none."""
    ballots = whole_numbers(offsets, np.int64, "offsets"), doubles(weights), bool(are_distances)
    return run_on("cpu", lambda context: _core.weighted_means(context, *ballots, floats(values)))


def local_outliers(neighbors: Neighbors, *, points: LocalOutliers | None = None) -> LocalOutliers:
    """Local outlier factors, from a result of `NeighborSearch.nearest`.

    Without `points`, the search must be that of the rows among themselves. For new queries, give
    as `points` what that one returned here.
    """
    counts = np.diff(whole_numbers(neighbors.offsets, np.int64, "offsets"))
    if not len(counts) or (counts != counts[0]).any() or counts[0] < 1:
        raise ValueError("there must be queries, which all have one number of neighbours")
    if len(neighbors.distances) != counts.sum():
        raise ValueError("each neighbour must have its distance")
    distances = flat_doubles(neighbors.distances).reshape(len(counts), -1)
    radii = distances[:, -1].copy()
    known = (radii, None) if points is None else (points.radii, points.densities)
    densities, factors = densities_and_factors(neighbors.rows, distances, *known)
    return LocalOutliers(factors, densities, radii)


def densities_and_factors(
    rows: Any, distances: Any, radii: Any, densities: Any = None
) -> tuple[Doubles, Doubles]:
    """`radii` and `densities` are the points'. Without the latter, the queries are the points."""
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
) -> DensityClusters:
    """A row is a core if those within `eps`, itself included, weigh at least `min_samples`.

    Metrics are those of `NeighborSearch`. Memory is linear in the rows.
    """
    data, measure = Data(X), distance_of(metric, p)
    limits = float(eps), float(min_samples), row_weights(sample_weight, data.rows)
    return DensityClusters(
        *execute(
            data, device, lambda context, table: _core.dbscan(context, table, measure, *limits)
        )
    )
