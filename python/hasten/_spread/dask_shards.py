"""Where the partitions of a Dask X are, and the rows of y and weights that go with each."""

import bisect
import itertools
from collections import Counter
from collections.abc import Collection, Mapping
from typing import Any

import dask
import distributed
import numpy as np
from dask.core import flatten
from dask.task_spec import Alias

from hasten._runtime.device_arrays import on_host
from hasten._runtime.ranks import Ranks
from hasten._spread.dask_job import Watch
from hasten._spread.source import Batch, Source


def _length(part: Any) -> int:
    return int(part.shape[0])


def row_range(values: Any, first: int, end: int) -> Any:
    return values.iloc[first:end] if hasattr(values, "iloc") else values[first:end]


def by_rows(collection: Any) -> Any:
    """Each partition with whole rows."""
    is_cut = getattr(collection, "numblocks", (1,))[1:] not in ((), (1,))
    return collection.rechunk({1: -1}) if is_cut else collection


def _futures_behind(collection: Any) -> list[Any]:
    """One for each partition; or none, if some have yet to be computed."""
    graph, found = dict(collection.__dask_graph__()), []
    for key in flatten(collection.__dask_keys__()):
        node = graph[key]
        while isinstance(node, Alias) and node.target != key and node.target in graph:
            node = graph[key := node.target]
        if not isinstance(node, distributed.Future):
            return []
        found.append(node)
    return found


class _Partitions:
    def __init__(self, client: Any, values: Any, name: str) -> None:
        if not dask.is_dask_collection(values):
            values = values if hasattr(values, "shape") else np.asarray(values)
        if getattr(values, "ndim", 0) not in (1, 2):
            raise ValueError(f"{name} must be an array or a frame, of one or two dimensions")
        if not dask.is_dask_collection(values):
            self.futures, self.known_sizes = client.scatter([values], hash=False), [values.shape[0]]
            return
        values = by_rows(values)
        # Persisting again would make tasks that another worker may take, along with the data.
        self.futures = _futures_behind(values) or _futures_behind(client.persist(values))
        self.known_sizes = list(getattr(values, "chunks", [[np.nan]])[0])

    def sizes(self, watch: Watch) -> list[int]:
        if not np.isnan(self.known_sizes).any():
            return self.known_sizes
        return watch.results(watch.client.map(_length, self.futures, pure=False))


class Shards:
    """X's partitions stay where they are. The other values go to them."""

    def __init__(
        self, watch: Watch, X: Any, others: Mapping[str, Any], by_partition: Collection[str] = ()
    ) -> None:
        """Those named in `by_partition` have a partition for each of X's, of any length."""
        given = {name: values for name, values in others.items() if values is not None}
        self._constants = {
            name: given.pop(name) for name in list(given) if np.isscalar(given[name])
        }
        own = _Partitions(watch.client, X, "X")
        beside = {name: _Partitions(watch.client, given[name], name) for name in given}
        futures = [future for parts in (own, *beside.values()) for future in parts.futures]
        watch.require_finished(futures)
        self._futures, self.workers = own.futures, self._holders(watch.client, own.futures)
        self.starts = list(itertools.accumulate(own.sizes(watch), initial=0))
        self._beside = {
            name: self._matched(name, parts.futures)
            if name in by_partition
            else self._aligned(name, parts.futures, parts.sizes(watch))
            for name, parts in beside.items()
        }

    @staticmethod
    def _holders(client: Any, futures: list[Any]) -> list[str]:
        found, load, holders = client.who_has(futures), Counter[str](), []
        for future in futures:
            if not found.get(future.key):
                raise RuntimeError("a partition of X was lost with its worker")
            holders.append(min(sorted(found[future.key]), key=load.__getitem__))
            load[holders[-1]] += 1
        return holders

    def _matched(self, name: str, futures: list[Any]) -> list[list[Any]]:
        if len(futures) != len(self._futures):
            raise ValueError(f"{name} has a value for each query, and so needs X's partitions")
        return [[[future, 0, None]] for future in futures]

    def _aligned(self, name: str, futures: list[Any], sizes: list[int]) -> list[list[Any]]:
        """For each of X's partitions, the slices that hold its rows."""
        starts = list(itertools.accumulate(sizes, initial=0))
        if starts[-1] != self.starts[-1]:
            raise ValueError(f"X has {self.starts[-1]} rows, but {name} has {starts[-1]}")
        return [
            [
                [futures[i], max(first - starts[i], 0), end - starts[i]]
                for i in range(bisect.bisect(starts, first) - 1, bisect.bisect_left(starts, end))
            ]
            for first, end in itertools.pairwise(self.starts)
        ]

    def places_on(self, worker: str) -> list[int]:
        """Those of its partitions that have rows."""
        return [
            place
            for place, holder in enumerate(self.workers)
            if holder == worker and self.starts[place + 1] > self.starts[place]
        ]

    def numbers_on(self, worker: str) -> Any:
        runs = [np.arange(*self.starts[place : place + 2]) for place in self.places_on(worker)]
        return np.concatenate([np.arange(0), *runs])

    def inputs_on(self, worker: str) -> list[Any]:
        """Plain lists and dicts, in which Dask finds the futures. `source_of` takes them."""
        return [
            [
                self.starts[place],
                self._futures[place],
                {name: slices[place] for name, slices in self._beside.items()},
                self._constants,
            ]
            for place in self.places_on(worker)
        ]


def source_of(ranks: Ranks, inputs: list[Any]) -> Source:
    batches = []
    for _, X, beside, constants in inputs:
        params = dict(constants)
        for name, slices in beside.items():
            parts = [row_range(*one) for one in slices]
            params[name] = parts[0] if len(parts) == 1 else np.concatenate([*map(on_host, parts)])
        batches.append(Batch(X, params.pop("y", None), params))
    return Source(ranks, batches, [first for first, *_ in inputs])
