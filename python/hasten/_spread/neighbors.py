"""Searches and DBSCAN over the rows of all ranks."""

from typing import Any

import numpy as np
from sklearn.neighbors._base import NeighborsBase

from hasten import _core, native
from hasten._dropin.adapter import Decline
from hasten._dropin.neighbors.metrics import (
    Metric,
    distance_type,
    effective_metric,
    native_metric,
    stock_algorithm,
)
from hasten._dropin.neighbors.queries import pieces
from hasten._dropin.trust import require_trust
from hasten._dropin.validation import validate
from hasten._record import ActiveCall
from hasten._runtime.execution import execute_spread
from hasten._runtime.ranks import require_same
from hasten._runtime.spread import Spread
from hasten._runtime.tables import Data, rows_on_host
from hasten._spread.source import Source, without_fallback
from hasten._spread.survey import Rules, joined, survey
from hasten.native._neighbors import distance_of


def _metric_of(estimator: Any, X: Spread) -> Metric:
    name, parameters = effective_metric(estimator)
    metric = native_metric(name, parameters)
    if metric.kind == "precomputed":
        raise Decline("the distances are precomputed")
    stock_algorithm(estimator, X, name, metric)
    return metric


def fit_dbscan(estimator: Any, source: Source) -> None:
    X, _, weights = survey(source, Rules.of(estimator, takes_negative_weights=True))
    validate(estimator, X, reset=True, accept_sparse="csr")
    data, distance = joined(X), distance_of(*_metric_of(estimator, X))
    own_weights = None if weights is None else weights.local()
    limits = float(estimator.eps), float(estimator.min_samples), own_weights
    estimator.labels_, cores = execute_spread(
        X, None, lambda on: _core.dbscan(on, data.table(on), distance, *limits, X.numbers())
    )
    estimator.core_sample_indices_, estimator.components_ = cores, rows_on_host(data.X, cores)


def _search(
    estimator: Any, points: Source, queries: Source, function: Any, *limits: Any
) -> tuple[native.Neighbors, Any]:
    """What was found for this rank's queries, and the distances in scikit-learn's type."""
    estimator._validate_params()
    rules = Rules(estimator, takes_weights=False)
    X, asked = survey(points, rules).X, survey(queries, rules).X
    own, first = ({"the number of columns": one.shape[1]} for one in (asked, X))
    if X.names is not None and asked.names is not None:
        own["the list of column names"], first["the list of column names"] = asked.names, X.names
    require_same(own, first, "in X")
    metric, data = _metric_of(estimator, X), joined(X)
    visitors: Data = joined(asked).in_form_of(data)
    found = native.Neighbors(
        *execute_spread(
            X,
            None,
            lambda on: function(
                on,
                data.table(on),
                distance_of(*metric),
                None,
                visitors.table(on),
                *limits,
                X.numbers(),
            ),
        )
    )
    dtype = distance_type(effective_metric(estimator)[0], metric, [X, asked])
    return found, found.distances.astype(dtype, copy=False)


def search(
    method: str, estimator: Any, points: Source, queries: Source, limit: Any, by_distance: bool
) -> tuple[Any, Any]:
    """The distances and the rows that "kneighbors" or "radius_neighbors" would give."""
    name, ranks = type(estimator).__name__, points.ranks
    with ranks.together(), without_fallback(), ActiveCall(estimator, name, method):
        if not isinstance(estimator, NeighborsBase) or not hasattr(estimator, method):
            raise TypeError(f"{name} has no {method}, unlike NearestNeighbors")
        require_trust("NearestNeighbors")
        if limit is None:
            limit = estimator.n_neighbors if method == "kneighbors" else estimator.radius
        ranks.require_same_parameters(estimator, limit=limit, sort_results=by_distance)
        if method == "kneighbors":
            if not isinstance(limit, int | np.integer) or limit < 1:
                raise ValueError(f"n_neighbors must be a positive integer, not {limit!r}")
            count = min(int(limit), 2**62)
            found, distances = _search(estimator, points, queries, _core.nearest_neighbors, count)
            return distances.reshape(-1, count), found.rows.reshape(-1, count)
        if not float(limit) >= 0:
            raise ValueError(f"radius must not be negative, but is {limit!r}")
        listing = _core.Listing.by_distance if by_distance else _core.Listing.by_row
        limits = np.array([limit], np.float64), listing
        found, distances = _search(estimator, points, queries, _core.radius_neighbors, *limits)
        return pieces(distances, found.offsets), pieces(found.rows, found.offsets)
