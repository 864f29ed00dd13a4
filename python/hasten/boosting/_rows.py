"""The arguments of `fit` that describe rows."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import column_or_1d

from hasten._runtime.device_arrays import on_host
from hasten._runtime.tables import Data, Doubles, floats
from hasten.boosting._training import Rows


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
        values = column_or_1d(values, warn=name == "y")
    if values.ndim != 1:
        raise ValueError(f"{name} should be a 1d array, but its shape is {values.shape}")
    return np.asarray(values)


def per_row(values: Any, name: str) -> Doubles:
    return np.ascontiguousarray(vector(floats(values), name), np.float64)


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


def rows_of(given: Given, data: Data, encode: Callable[[Any], NDArray[Any]]) -> Rows:
    rows = Rows(data, encode(given.y), base_margin=given.base_margin)
    if given.sample_weight is not None:
        rows.weights = per_row(given.sample_weight, "sample_weight")
    if given.group is not None or given.qid is not None:
        sizes = query_sizes(given, data.rows)
        rows.query_sizes = sizes[sizes > 0]
        if rows.weights is not None:
            if len(rows.weights) != len(sizes):
                raise ValueError(
                    f"sample_weight must have one weight for each of the {len(sizes)} queries"
                )
            rows.weights = np.repeat(rows.weights, sizes)
    for name, values in (("y", rows.labels), ("sample_weight", rows.weights)):
        if values is not None and len(values) != data.rows:
            raise ValueError(f"{name} has {len(values)} items, but X has {data.rows} rows")
    return rows
