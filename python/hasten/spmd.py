"""Fits under MPI. Every rank runs the same script, and calls these with its own rows.

The result is that of one process with the rows of all ranks, in rank order. A rank may have no
rows. An error on one rank is raised on all, and names it. `comm` is by default `COMM_WORLD`.
"""

from typing import Any, TypeVar

from hasten._spread import fitting, neighbors, statistics
from hasten._spread.mpi import ranks_of
from hasten._spread.source import ROW_PARAMETERS, Batch, Source
from hasten.native import Covariance, Summary

__all__ = ["covariance", "fit", "kneighbors", "radius_neighbors", "summarize"]

_Estimator = TypeVar("_Estimator")


def fit(
    estimator: _Estimator, X_local: Any, y_local: Any = None, comm: Any = None, **fit_params: Any
) -> _Estimator:
    """Fit the estimator, which is then the same on every rank.

    `fit_params` such as `sample_weight` and `eval_set` hold this rank's part. Attributes with a
    value for each row, such as `labels_`, cover this rank's rows.
    """
    of_rows = {name: fit_params.pop(name) for name in ROW_PARAMETERS if name in fit_params}
    with ranks_of(comm) as ranks:
        fitting.fit(estimator, Source(ranks, [Batch(X_local, y_local, of_rows)]), fit_params)
    return estimator


def _search(method: str, estimator: Any, X: Any, queries: Any, comm: Any, *limits: Any) -> Any:
    with ranks_of(comm) as ranks:
        tables = Source(ranks, [Batch(X)]), Source(ranks, [Batch(queries)])
        return neighbors.search(method, estimator, *tables, *limits)


def kneighbors(
    estimator: Any,
    X_local: Any,
    queries_local: Any,
    comm: Any = None,
    *,
    n_neighbors: int | None = None,
    return_distance: bool = True,
) -> Any:
    """As `estimator.fit(X).kneighbors(queries)`, for this rank's queries. Rows count over all X."""
    found = _search("kneighbors", estimator, X_local, queries_local, comm, n_neighbors, True)
    return found if return_distance else found[1]


def radius_neighbors(
    estimator: Any,
    X_local: Any,
    queries_local: Any,
    comm: Any = None,
    *,
    radius: float | None = None,
    return_distance: bool = True,
    sort_results: bool = False,
) -> Any:
    """The same for `radius_neighbors`."""
    found = _search(
        "radius_neighbors", estimator, X_local, queries_local, comm, radius, sort_results
    )
    return found if return_distance else found[1]


def summarize(X_local: Any, sample_weight: Any = None, comm: Any = None) -> Summary:
    """As `hasten.stats.summarize`."""
    with ranks_of(comm) as ranks:
        batch = Batch(X_local, None, {"sample_weight": sample_weight})
        return statistics.summarize(Source(ranks, [batch]))


def covariance(X_local: Any, comm: Any = None, *, ddof: float = 1) -> Covariance:
    """As `hasten.stats.covariance`."""
    with ranks_of(comm) as ranks:
        return statistics.covariance(Source(ranks, [Batch(X_local)]), ddof)
