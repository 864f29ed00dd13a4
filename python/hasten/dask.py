"""Fits on Dask arrays and frames, with a `distributed` client; by default the current one.

Each worker that holds partitions of X becomes a rank, and they stay there. The result is that of
one process with all the rows, in their order.
"""

import copy
import functools
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

try:
    import dask
    import distributed
except ImportError as error:
    raise ImportError(f"hasten.dask needs Dask: pip install distributed ({error})") from error

from hasten._spread import dask_job, dask_tasks, fitting, neighbors, statistics
from hasten._spread.dask_shards import Shards, by_rows
from hasten._spread.source import ROW_PARAMETERS
from hasten.native import Covariance, Summary

__all__ = ["covariance", "fit", "kneighbors", "predict", "radius_neighbors", "summarize"]

_Estimator = TypeVar("_Estimator")


def _require_collection(X: Any) -> None:
    if not dask.is_dask_collection(X) or getattr(X, "ndim", None) != 2:
        raise TypeError(f"X must be a Dask array of two dimensions or a Dask frame, not {X!r:.80}")


def _watch(client: Any, X: Any) -> dask_job.Watch:
    _require_collection(X)
    return dask_job.Watch(client or distributed.get_client())


def _run(
    watch: dask_job.Watch, sets: list[Shards], work: Callable[..., Any]
) -> tuple[list[str], list[Any]]:
    """The workers, and each one's work(*sources)."""
    workers = list(dict.fromkeys(worker for shards in sets for worker in shards.workers))
    inputs = {worker: [shards.inputs_on(worker) for shards in sets] for worker in workers}
    return workers, dask_job.run(watch, inputs, functools.partial(dask_tasks.with_sources, work))


def fit(
    estimator: _Estimator, X: Any, y: Any = None, client: Any = None, **fit_params: Any
) -> _Estimator:
    """Fit the estimator, which is then an ordinary local one.

    y, `fit_params` such as `sample_weight`, and the pairs of `eval_set` are Dask collections or
    local arrays. Attributes with a value for each row, such as `labels_`, cover all rows.
    """
    name, watch = fitting.require_covered(estimator, is_streamed=False), _watch(client, X)
    per_query = ("group", "sample_weight") if name == "BoostingRanker" else ()
    training = {"y": y} | {key: fit_params.pop(key, None) for key in ROW_PARAMETERS}
    sets, watched = [Shards(watch, X, training, per_query)], []
    for other_X, others in dask_tasks.watched_rows(estimator, fit_params):
        is_same = other_X is X and all(others[key] is training[key] for key in training)
        watched.append(0 if is_same else len(sets))
        sets += [] if is_same else [Shards(watch, other_X, others, per_query)]
    twin: Any = copy.copy(estimator)
    generator = dask_tasks.lend_generator(twin)
    workers, results = _run(
        watch, sets, functools.partial(dask_tasks.fit, twin, fit_params, watched)
    )
    numbers = [sets[0].numbers_on(worker) for worker in workers]
    dask_tasks.adopt(estimator, generator, results, numbers)
    return estimator


def predict(
    estimator: Any, X: Any, client: Any = None, *, method: str = "predict", **params: Any
) -> Any:
    """A lazy Dask array of the fitted estimator's `method`, such as "predict_proba", on X.

    It takes any estimator, and a model of `hasten.trees`. One row is computed at once, to learn
    the type and the width of the result.
    """
    import dask.array

    _require_collection(X)
    X = by_rows(X)
    call = dask.delayed(dask_tasks.Predictor(estimator, method, params), traverse=False)
    parts = np.ravel(np.array(X.to_delayed(), object)).tolist()
    samples = (dask.delayed(dask_tasks.sample)(call, part) for part in parts)
    found = (sample.compute(**{"scheduler": client} if client else {}) for sample in samples)
    if (form := next((one for one in found if one is not None), None)) is None:
        raise ValueError("X has no rows")
    sizes = X.chunks[0] if hasattr(X, "chunks") else [np.nan] * len(parts)
    results = [
        dask.array.from_delayed(
            dask.delayed(dask_tasks.predict)(call, part, form), (size, *form.shape[1:]), meta=form
        )
        for part, size in zip(parts, sizes, strict=True)
    ]
    return dask.array.concatenate(results, allow_unknown_chunksizes=True)


def _search(
    method: str, estimator: Any, X: Any, queries: Any, client: Any, *limits: Any
) -> tuple[Any, Any]:
    watch = _watch(client, X)
    sets = [Shards(watch, X, {}), Shards(watch, queries, {})]
    workers, results = _run(
        watch,
        sets,
        lambda *sources: neighbors.search(method, estimator, *sources, *limits),
    )
    numbers = [sets[1].numbers_on(worker) for worker in workers]
    distances, rows = (dask_tasks.in_order(parts, numbers) for parts in zip(*results, strict=True))
    return distances, rows


def kneighbors(
    estimator: Any,
    X: Any,
    queries: Any,
    client: Any = None,
    *,
    n_neighbors: int | None = None,
    return_distance: bool = True,
) -> Any:
    """As `estimator.fit(X).kneighbors(queries)`, in NumPy arrays. The queries may be local."""
    found = _search("kneighbors", estimator, X, queries, client, n_neighbors, True)
    return found if return_distance else found[1]


def radius_neighbors(
    estimator: Any,
    X: Any,
    queries: Any,
    client: Any = None,
    *,
    radius: float | None = None,
    return_distance: bool = True,
    sort_results: bool = False,
) -> Any:
    """The same for `radius_neighbors`."""
    found = _search("radius_neighbors", estimator, X, queries, client, radius, sort_results)
    return found if return_distance else found[1]


def summarize(X: Any, sample_weight: Any = None, client: Any = None) -> Summary:
    """As `hasten.stats.summarize`."""
    watch = _watch(client, X)
    shards = Shards(watch, X, {"sample_weight": sample_weight})
    found: Summary = _run(watch, [shards], statistics.summarize)[1][0]
    return found


def covariance(X: Any, client: Any = None, *, ddof: float = 1) -> Covariance:
    """As `hasten.stats.covariance`."""
    watch = _watch(client, X)
    work = functools.partial(statistics.covariance, ddof=ddof)
    found: Covariance = _run(watch, [Shards(watch, X, {})], work)[1][0]
    return found
