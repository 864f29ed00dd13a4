"""The rows of a fit as the library takes them, from one table or from many."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

from hasten import _core
from hasten._runtime.device_arrays import DeviceArray, export, is_on_device
from hasten._runtime.execution import execute, execute_spread
from hasten._runtime.random import Seed, resolve
from hasten._runtime.ranks import Ranks
from hasten._runtime.spread import Along, Part, Spread, SpreadRows
from hasten._runtime.tables import Data, doubles, floats

T = TypeVar("T")


def _exported(targets: Any) -> Any:
    """A DLPack capsule serves one call, and a call that steps down is made twice."""
    values = DeviceArray(targets) if is_on_device(targets) else targets
    return export(values.source if isinstance(values, DeviceArray) else floats(values))


def _add(
    blocks: _core.Blocks, table: _core.Table, weights: Any, targets: Any, labels: Any, first: int
) -> None:
    blocks.add(
        table, doubles(weights), None if targets is None else _exported(targets), labels, first
    )


def data_of(X: Any, keep_columns: bool = False) -> Data | Spread:
    if isinstance(X, SpreadRows):
        return X._whole
    return X if isinstance(X, Spread) else Data(X, keep_columns)


def spread_rows(ranks: Ranks, X: Any) -> SpreadRows:
    data = Data(X)
    form = "sparse" if data.sparse else "dense"
    ranks.require_same(
        {"the number of columns": data.columns, "X's type": data.dtype.name, "X's format": form}
    )
    counts = ranks.gather(data.rows)
    sizes, firsts = ([data.rows], [sum(counts[: ranks.rank])]) if data.rows else ([], [])
    shape, part = (sum(counts), data.columns), Part(data)
    made = SpreadRows.__new__(SpreadRows)
    made._whole = Spread(ranks, shape, sizes, firsts, lambda _: part, False, part, data.device)
    return made


def shared_seed(X: Any, seed: Seed) -> Seed:
    """All ranks must take the same draws, so they take the first's."""
    if not isinstance(X, SpreadRows):
        return seed
    first: Seed = X._whole.ranks.of_first(resolve(seed))
    return first if X._whole.ranks.rank else seed


def _along(rows: Spread, values: Any) -> Along | None:
    return values if values is None or isinstance(values, Along) else Along(rows, lambda _: values)


def fetcher(rows: Spread, make: Callable[[Part], T]) -> Callable[[int], T]:
    """What it returns is kept alive until it is next called, and no longer."""
    held: list[T] = []

    def fetch(number: int) -> T:
        held.clear()
        held.append(make(rows.read(number)))
        return held[0]

    return fetch


def _blocks_of(context: _core.Context, rows: Spread, *columns: Along | None) -> _core.Blocks:
    def add(blocks: _core.Blocks, part: Part, first: int = -1) -> _core.Blocks:
        weights, targets, labels = (None if one is None else one.of(part) for one in columns)
        _add(blocks, part.data.table(context), weights, targets, labels, first)
        return blocks

    blocks = _core.Blocks()
    if not rows.is_streamed:
        for part, first in zip(rows.parts(), rows.first_rows or [-1], strict=True):
            add(blocks, part, first)
        return blocks
    form = add(_core.Blocks(), rows.empty)
    fetch = fetcher(rows, lambda part: add(_core.Blocks(), part))
    for number, size in enumerate(rows.sizes):
        blocks.add_fetched(form, size, columns[0] is not None, functools.partial(fetch, number))
    return blocks


def execute_blocks(
    data: Data | Spread,
    device: str | None,
    work: Callable[[_core.Context, _core.Blocks], T],
    weights: Any = None,
    targets: Any = None,
    labels: Any = None,
) -> T:
    """As `execute`. With a `Spread`, the values for each row are `Along` it, or are this rank's."""
    if isinstance(data, Spread):
        columns = [_along(data, own) for own in (weights, targets, labels)]
        shapes = [None if own is None else own.shape for own in columns[:2]]
        data.ranks.require_same(dict(zip(("the weights' shape", "y's shape"), shapes, strict=True)))
        return execute_spread(data, device, lambda on: work(on, _blocks_of(on, data, *columns)))

    def with_table(context: _core.Context, table: _core.Table) -> T:
        _add(blocks := _core.Blocks(), table, weights, targets, labels, -1)
        return work(context, blocks)

    return execute(data, device, with_table)
