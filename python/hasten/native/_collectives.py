"""Operations that all ranks make together, and the ways in which ranks come together."""

import contextlib
import operator
import socket
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from hasten import _core
from hasten._config import get_config
from hasten._runtime.blocks import spread_rows
from hasten._runtime.device_arrays import on_host
from hasten._runtime.ranks import Ranks
from hasten._runtime.spread import SpreadRows
from hasten._runtime.tables import member_of

T = TypeVar("T")
_REDUCIBLE = ("int32", "int64", "float32", "float64")


def _numbers(values: Any) -> NDArray[Any]:
    """A contiguous copy, in this machine's order of bytes."""
    array = np.asarray(on_host(values))
    if array.dtype.kind not in "biufc":
        raise TypeError(f"ranks exchange numbers, not {array.dtype}")
    return np.array(array, array.dtype.newbyteorder("="), order="C")


def _rows(values: Any) -> NDArray[Any]:
    return np.atleast_1d(_numbers(values))


class Communicator:
    """One rank's end. Every rank makes the same calls in the same order, and gets the same bits.

    Results are new NumPy arrays. If the ranks disagree on a type or a shape, all raise ValueError.
    A rank that is gone, out of step or silent for the `timeout` setting is a `ClusterError`.
    """

    __slots__ = ("_ranks",)
    _ranks: Ranks

    def __init__(self) -> None:
        raise TypeError("communicators come from over_threads, over_mpi and over_sockets")

    @property
    def rank(self) -> int:
        return self._ranks.rank

    @property
    def size(self) -> int:
        return self._ranks.size

    @property
    def _link(self) -> _core.Communicator:
        if self._ranks.communicator.size != self.size:
            raise _core.ClusterError("the communicator is closed")
        return self._ranks.communicator

    def _agreed(self, operation: str, **facts: Any) -> _core.Communicator:
        link = self._link
        self._ranks.require_same(
            {"the operation": operation}
            | {f"the {name}".replace("_", " "): own for name, own in facts.items()}
        )
        return link

    def allreduce(self, values: Any, *, reduction: str = "sum") -> NDArray[Any]:
        """Item by item: "sum", "minimum" or "maximum"; of integers also "bit_and", "bit_or" or
        "bit_xor". The values are int32, int64, float32 or float64."""
        own, how = _numbers(values), member_of(_core.Reduction, reduction, "reduction")
        if own.dtype.name not in _REDUCIBLE:
            raise TypeError(f"allreduce takes {', '.join(_REDUCIBLE)}, not {own.dtype}")
        if reduction.startswith("bit_") and own.dtype.kind == "f":
            raise TypeError("a bitwise reduction needs integers")
        link = self._agreed("allreduce", type=own.dtype.name, shape=own.shape, reduction=reduction)
        link.allreduce(own.reshape(-1), how)
        return own

    def allgather(self, values: Any) -> NDArray[Any]:
        """Every rank's rows, joined in rank order. Their numbers may differ."""
        return self._exchanged("allgather", _rows(values))

    def pass_on(self, values: Any) -> NDArray[Any]:
        """Hands rows to the next rank, and returns those of the one before, in a ring."""
        return self._exchanged("pass_on", _rows(values))

    def _exchanged(self, operation: str, own: NDArray[Any]) -> NDArray[Any]:
        link = self._agreed(operation, type=own.dtype.name, shape_of_a_row=own.shape[1:])
        exchange = getattr(link, operation)
        # Rows without columns have no bytes to be counted by.
        count = np.frombuffer(exchange(np.int64(len(own)).tobytes()), np.int64).sum()
        received = np.frombuffer(bytearray(exchange(own.tobytes())), own.dtype)
        return received.reshape(count, *own.shape[1:])

    def broadcast(self, values: Any, *, root: int = 0) -> NDArray[Any]:
        """The root's values. Those of the other ranks are not read, and may be None."""
        if not 0 <= (root := operator.index(root)) < self.size:
            raise ValueError(f"root must be one of the {self.size} ranks, not {root}")
        own = _numbers(values) if self.rank == root else np.empty(0)
        link = self._agreed("broadcast", root=root)
        shape, dtype = self._ranks.gather((own.shape, own.dtype.str))[root]
        result = own if self.rank == root else np.empty(shape, dtype)
        link.broadcast(result.reshape(-1).view(np.uint8), root)
        return result

    def spread(self, X: Any) -> SpreadRows:
        """X as this rank's part of one table, whose rows are in rank order. It may have none.

        A fit that is given this covers all ranks' rows, and is the same on each. Its y and weights,
        and results with a value for each row, are for this rank's rows.
        """
        self._agreed("spread")
        return spread_rows(self._ranks, X)

    def barrier(self) -> None:
        """Returns once every rank has called it."""
        self._link.barrier()

    def together(self) -> contextlib.AbstractContextManager[None]:
        """If the block fails on one rank it does on all, and they may then go on together."""
        return self._ranks.together()


def _communicator_of(ranks: Ranks) -> Communicator:
    made = Communicator.__new__(Communicator)
    made._ranks = ranks
    return made


@contextlib.contextmanager
def _joined(link: _core.Communicator) -> Iterator[Communicator]:
    with contextlib.closing(link):
        ranks = Ranks(link)
        with ranks.together():
            yield _communicator_of(ranks)


def over_threads(size: int, work: Callable[[Communicator], T]) -> list[T]:
    """Runs `work` on `size` threads of this process, and returns each rank's result."""
    if not 0 < operator.index(size) <= 1024:
        raise ValueError(f"size must be from 1 to 1024, not {size}")

    def run(link: _core.Communicator) -> T:
        with _joined(link) as communicator:
            return work(communicator)

    links = _core.Communicator.over_threads(size, get_config()["timeout"])
    with ThreadPoolExecutor(size) as pool:
        running = [pool.submit(copy_context().run, run, link) for link in links]
    errors = [error for own in running if (error := own.exception()) is not None]
    if errors:
        # Each rank has the message, but only the one that failed has the cause.
        raise next((error for error in errors if error.__cause__), errors[0])
    return [own.result() for own in running]


@contextlib.contextmanager
def over_mpi(*, comm: Any = None) -> Iterator[Communicator]:
    """The ranks of an mpi4py communicator, by default `COMM_WORLD`, for the length of a block."""
    from hasten._spread.mpi import ranks_of

    with ranks_of(comm) as ranks:
        yield _communicator_of(ranks)


def peers_of(rank: int, size: int) -> list[int]:
    """The only ranks with which `rank` exchanges bytes: about log2(size) + 2, in rising order."""
    if not 0 <= operator.index(rank) < operator.index(size) < 2**31:
        raise ValueError(f"rank must be one of the {size} ranks, not {rank}")
    return _core.peers_of(rank, size)


def over_sockets(
    rank: int, size: int, sockets: Sequence[socket.socket]
) -> contextlib.AbstractContextManager[Communicator]:
    """Over a connected stream socket for each of `peers_of(rank, size)`, for the length of a block.

    The ranks must trust each other, since they exchange pickles. At the end the sockets are shut
    down, but not closed.
    """
    if len(sockets) != len(peers := peers_of(rank, size)):
        raise ValueError(f"rank {rank} needs a socket for each of the ranks {peers}")
    numbers = [own.fileno() for own in sockets]
    return _joined(_core.Communicator.over_sockets(rank, size, numbers, get_config()["timeout"]))
