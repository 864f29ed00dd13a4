"""The arguments of `fit` that describe rows."""

import functools
import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hasten import _core
from hasten._runtime.blocks import fetcher
from hasten._runtime.device_arrays import on_host
from hasten._runtime.spread import Spread
from hasten._runtime.tables import Data, Doubles, floats, is_sparse
from hasten.boosting._booster import margins_of

Encode = Callable[[Any], NDArray[Any]]


@dataclass(eq=False)
class Rows:
    """The values for each row cover those of this rank."""

    data: Data | Spread
    labels: Doubles
    """A vector, or a matrix if a row has several."""
    weights: Doubles | None
    base_margin: Any
    query_sizes: NDArray[np.int64]
    order: NDArray[Any] | None = None
    """From rank order to that of the rows' numbers, once it has been needed."""

    def borrowed(self, context: _core.Context, outputs: int) -> list[_core.LabelledRows]:
        data, margins = self.data, margins_of(self.base_margin, self.data.rows, outputs)

        def block(table: _core.Table, first: int, end: int, *more: Any) -> _core.LabelledRows:
            return _core.LabelledRows(
                table,
                self.labels[first:end].reshape(-1),
                None if self.weights is None else self.weights[first:end],
                None if margins is None else margins[first * outputs : end * outputs],
                self.query_sizes[: 0 if first else None],
                *more,
            )

        if isinstance(data, Data) or not data.sizes:
            whole = data if isinstance(data, Data) else data.empty.data
            return [block(whole.table(context), 0, data.rows)]
        fetch = fetcher(data, lambda part: part.data.table(context))
        bounds = itertools.pairwise(itertools.accumulate(data.sizes, initial=0))
        return [
            block(data.empty.data.table(context), *rows, first, functools.partial(fetch, number))
            if data.is_streamed
            else block(fetch(number), *rows, first)
            for number, (rows, first) in enumerate(zip(bounds, data.first_rows, strict=True))
        ]

    def gathered(self, values: Any) -> Any:
        """For the rows of all ranks, in their order."""
        if isinstance(self.data, Data) or self.data.ranks.size == 1:
            return values
        if self.order is None:
            numbers = np.concatenate(self.data.ranks.gather(self.data.numbers()))
            self.order = np.argsort(numbers, kind="stable")
        return np.concatenate(self.data.ranks.gather(values))[self.order]

    def of_all_ranks(self) -> "Rows":
        weights = None if self.weights is None else self.gathered(self.weights)
        return replace(self, labels=self.gathered(self.labels), weights=weights)

    def bound(self, function: Callable[..., Any], like: Data | None = None) -> Callable[[Any], Any]:
        """A user's objective or metric, as a function of the predictions alone."""

        def placed(values: Doubles) -> Any:
            rounded = values.astype(np.float32)
            return rounded if like is None or like.device == "cpu" else like.X.from_host(rounded)

        labels = placed(self.labels)
        weights = {} if self.weights is None else {"sample_weight": placed(self.weights)}
        # Each call gets copies, which it may change.
        return lambda predictions: function(
            labels * 1, predictions, **{name: values * 1 for name, values in weights.items()}
        )


class Given(NamedTuple):
    X: Any
    y: Any
    sample_weight: Any = None
    base_margin: Any = None
    group: Any = None
    qid: Any = None

    def is_same(self, other: "Given") -> bool:
        return all(mine is theirs for mine, theirs in zip(self, other, strict=True))


def eval_sets(
    eval_set: Sequence[tuple[Any, Any]] | None, **parts: Sequence[Any] | None
) -> list[Given]:
    """`parts` are in the order of the fields that follow X and y."""
    pairs = list(eval_set or ())
    if not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in pairs):
        raise ValueError("eval_set must be a list of (X, y) pairs")
    for name, part in parts.items():
        if part is not None and len(part) != len(pairs):
            raise ValueError(
                f"{name} must have one item for each of the {len(pairs)} sets of eval_set"
            )
    return [
        Given(*pair, *(None if part is None else part[i] for part in parts.values()))
        for i, pair in enumerate(pairs)
    ]


def vector(values: Any, name: str) -> NDArray[Any]:
    values = np.asarray(on_host(values))
    if values.ndim == 2 and values.shape[1] == 1:
        # For its warning. `hasten.native` passes no columns, and so needs no scikit-learn.
        from sklearn.utils.validation import column_or_1d

        values = column_or_1d(values, warn=name == "y")
    if values.ndim != 1:
        raise ValueError(f"{name} should be a 1d array, but its shape is {values.shape}")
    return np.asarray(values)


def per_row(values: Any, name: str) -> Doubles:
    return np.ascontiguousarray(vector(floats(values), name), np.float64)


def targets(y: Any) -> NDArray[Any]:
    """A vector, or a matrix of at least two columns."""
    values = np.asarray(y.toarray() if is_sparse(y) else on_host(y))
    if values.ndim > 2 or values.shape[1:] == (0,):
        raise ValueError(
            f"y should be a 1d array, or have a column per target, not the shape {values.shape}"
        )
    return values if values.ndim == 2 and values.shape[1] > 1 else vector(values, "y")


def numeric_targets(y: Any) -> Doubles:
    return np.ascontiguousarray(targets(floats(y.toarray() if is_sparse(y) else y)), np.float64)


def query_sizes(given: Given, rows: int) -> NDArray[np.int64]:
    if given.group is not None and given.qid is not None:
        raise ValueError("give either group or qid, not both")
    if given.group is not None:
        sizes = per_row(given.group, "group")
        if sizes.sum() != rows or (sizes < 0).any() or (sizes % 1).any():
            raise ValueError(f"group must hold whole numbers that add up to the {rows} rows of X")
        return sizes.astype(np.int64)
    qid = vector(given.qid, "qid")
    if len(qid) != rows:
        raise ValueError(f"qid has {len(qid)} items, but X has {rows} rows")
    if len(falls := np.flatnonzero(~(qid[1:] >= qid[:-1]))):
        raise ValueError(
            f"qid must be sorted in non-decreasing order, but is not at row {falls[0] + 1}"
        )
    return np.diff(np.flatnonzero(qid[1:] != qid[:-1]) + 1, prepend=0, append=rows).astype(np.int64)


def described_rows(given: Given, count: int, encode: Encode) -> tuple[Any, Any, Any, Any]:
    """The fields of `Rows` that follow the data."""
    labels, queries = encode(given.y), np.empty(0, np.int64)
    weights = None if given.sample_weight is None else per_row(given.sample_weight, "sample_weight")
    if given.group is not None or given.qid is not None:
        sizes = query_sizes(given, count)
        queries = sizes[sizes > 0]
        if weights is not None:
            if len(weights) != len(sizes):
                raise ValueError(
                    f"sample_weight must have one weight for each of the {len(sizes)} queries"
                )
            weights = np.repeat(weights, sizes)
    for name, values in (("y", labels), ("sample_weight", weights)):
        if values is not None and len(values) != count:
            raise ValueError(f"{name} has {len(values)} items, but X has {count} rows")
    return labels, weights, given.base_margin, queries


def rows_of(given: Given, data: Data, encode: Encode) -> Rows:
    return Rows(data, *described_rows(given, data.rows, encode))
