"""The processes of one fit: what they tell each other, and how an error reaches them all."""

import contextlib
import ctypes
import functools
import importlib.metadata
import os
import pickle
import socket
from collections.abc import Iterator, Mapping
from typing import Any, TypeVar

import numpy as np

from hasten import _core
from hasten._fallback import FallbackError
from hasten._runtime.fingerprints import described_parameters

T = TypeVar("T")
# An error arrives on the other ranks as the first of these that it is.
_KINDS: dict[str, type[Exception]] = {
    kind.__name__: kind
    for kind in (_core.UnsupportedError, FallbackError, ValueError, TypeError, MemoryError, OSError)
}


def require_same(own: Mapping[str, Any], first: Mapping[str, Any], whose: str) -> None:
    for name in {**own, **first}:
        if own.get(name) != first.get(name):
            raise ValueError(
                f"{name} must be the same everywhere, but is {own.get(name)!s:.200} here and "
                f"{first.get(name)!s:.200} {whose}"
            )


@functools.cache
def _load_nccl() -> None:
    """NVIDIA's wheels put it where the library's own search does not look."""
    for name in ("nvidia-nccl-cu13", "nvidia-nccl-cu12"):
        with contextlib.suppress(importlib.metadata.PackageNotFoundError, OSError):
            wheel = importlib.metadata.distribution(name)
            ctypes.CDLL(str(wheel.locate_file("nvidia/nccl/lib/libnccl.so.2")))
            return


class Ranks:
    """Every rank makes the same calls. With no communicator, this process works alone."""

    def __init__(self, communicator: _core.Communicator | None = None) -> None:
        self.communicator = communicator or _core.Communicator()
        self.rank, self.size = self.communicator.rank, self.communicator.size
        self._names_ranks = communicator is not None
        self._shared_error: Exception | None = None
        cores = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else None
        self._places = self.gather((socket.gethostname(), cores))

    def gather(self, value: T) -> list[T]:
        if self.size == 1:
            return [value]
        own = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
        joined = memoryview(self.communicator.allgather(len(own).to_bytes(8, "big") + own))
        values = []
        while joined:
            end = 8 + int.from_bytes(joined[:8], "big")
            values.append(pickle.loads(joined[8:end]))
            joined = joined[end:]
        return values

    def of_first(self, value: T) -> T:
        """Rank 0's."""
        return self.gather(value if self.rank == 0 else None)[0]  # type: ignore[return-value]

    def sum(self, values: Any) -> Any:
        totals = np.array(values, np.float64)
        self.communicator.sum(totals.reshape(-1))
        return totals[()]

    def require_same(self, facts: Mapping[str, Any] | None) -> Mapping[str, Any] | None:
        """Returns those of the first rank that has any."""
        known = [(rank, own) for rank, own in enumerate(self.gather(facts)) if own is not None]
        with self.together():
            if facts is not None:
                require_same(facts, known[0][1], f"on rank {known[0][0]}")
        return known[0][1] if known else None

    def require_same_parameters(self, estimator: Any, **others: Any) -> None:
        if self.size > 1:
            facts = described_parameters(estimator.get_params(deep=False) | others)
            self.require_same({"the estimator": type(estimator).__name__} | facts)

    @contextlib.contextmanager
    def together(self) -> Iterator[None]:
        """If the block fails on one rank, it does on all, with a message that names that one."""
        if not self._names_ranks:
            yield
            return
        cause = None
        try:
            try:
                yield
            except _core.ClusterError:
                raise
            except Exception as error:
                if error is self._shared_error or self.communicator.is_broken:
                    raise
                cause = error
                kinds = (name for name, kind in _KINDS.items() if isinstance(cause, kind))
                report = f"{next(kinds, type(error).__name__)}\n{error}"
                self.communicator.fail(report[:10_000].encode(errors="replace").decode())
            self.communicator.barrier()
        except _core.RankFailure as failure:
            heading, has_kind, message = str(failure).partition("\n")
            if not has_kind:
                raise
            rank, _, kind = heading.partition(": ")
            message = message if kind in _KINDS else f"{kind}: {message}"
            self._shared_error = _KINDS.get(kind, RuntimeError)(f"{rank}: {message}")
            raise self._shared_error from cause

    def own_threads(self) -> int:
        """Ranks on the same cores divide them."""
        sharing = self._places.count(self._places[self.rank])
        is_given = "OMP_NUM_THREADS" in os.environ
        return max(_core.default_threads() // (1 if is_given else sharing), 1)

    def own_device(self, device: str) -> str:
        """The ranks of one machine take its GPUs in turn, unless the device has a number."""
        hosts = [host for host, _ in self._places]
        if device.startswith("cuda"):
            _load_nccl()
        if device != "cuda":
            return device
        found = [name for name in _core.devices() if name.startswith("cuda")] or [device]
        return found[hosts[: self.rank].count(hosts[self.rank]) % len(found)]
