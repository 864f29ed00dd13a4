"""Stand-ins for X, y and weights whose rows lie in batches, on one rank or several.

An adapter treats them much as it does arrays, and the native functions turn them into blocks.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from hasten._runtime.ranks import Ranks
    from hasten._runtime.tables import Data


@dataclass(eq=False)
class Part:
    """A batch that has been checked."""

    data: "Data"
    y: Any = None
    weights: Any = None


@dataclass(eq=False)
class Spread:
    ranks: "Ranks"
    shape: tuple[int, int]
    """Of the rows of all ranks."""
    sizes: Sequence[int]
    """Of this rank's parts, which all have rows."""
    first_rows: Sequence[int]
    read: Callable[[int], Part]
    """If `is_streamed`, a part may be spoilt by reading the next."""
    is_streamed: bool
    empty: Part
    """A part that shows the others' form. It has no rows, unless it is the only one."""
    device: str
    names: Any = None
    ndim = 2

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.empty.data.dtype

    @property
    def sparse(self) -> bool:
        return self.empty.data.sparse

    @property
    def rows(self) -> int:
        """On this rank."""
        return sum(self.sizes)

    def parts(self) -> Iterator[Part]:
        """At least one."""
        return map(self.read, range(len(self.sizes))) if self.sizes else iter([self.empty])

    def numbers(self) -> NDArray[np.int64]:
        """Those of this rank's rows, among all."""
        shifts = np.array(self.first_rows, np.int64) - np.cumsum([0, *self.sizes])[:-1]
        return np.asarray(np.arange(self.rows) + np.repeat(shifts, self.sizes))


class SpreadRows:
    """One rank's part of a table, from `Communicator.spread`."""

    __slots__ = ("_whole",)
    _whole: Spread

    def __init__(self) -> None:
        raise TypeError("spread rows come from Communicator.spread")

    def __array__(self, *_: Any, **__: Any) -> Any:
        raise TypeError("this function does not take rows that are spread over ranks")


@dataclass(eq=False)
class Along:
    """A value, or a row of values, for each row of a `Spread`."""

    rows: Spread
    of: Callable[[Part], Any]
    classes: Sequence[NDArray[Any]] = ()
    """Of a classifier's y: those of each column, on all ranks."""

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.rows.shape[0], *np.shape(self.of(self.rows.empty))[1:])

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def dtype(self) -> Any:
        return self.of(self.rows.empty).dtype

    def local(self) -> Any:
        return np.concatenate([self.of(part) for part in self.rows.parts()])


def per_row(function: Callable[..., Any], first: Any, *others: Any) -> Any:
    """`function` of arrays, or the same batch by batch. It must take arrays with no rows too."""
    if not isinstance(first, Along):
        return function(first, *others)
    return Along(
        first.rows,
        lambda part: function(*(None if one is None else one.of(part) for one in (first, *others))),
    )


def summed(function: Callable[..., Any], first: Any, *others: Any) -> Any:
    """`function` of arrays, or its sum over all batches and ranks."""
    found = per_row(function, first, *others)
    if not isinstance(found, Along):
        return found
    return found.rows.ranks.sum(sum(map(found.of, found.rows.parts())))
