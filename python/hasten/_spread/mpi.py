"""Ranks over MPI's point-to-point messages, through mpi4py."""

import contextlib
import os
import time
from collections.abc import Callable, Iterator
from typing import Any

from hasten import _core
from hasten._config import config_context, get_config
from hasten._runtime.ranks import Ranks

try:
    from mpi4py import MPI
    from mpi4py.run import set_abort_status
except (ImportError, RuntimeError) as error:
    raise ImportError(f"hasten.spmd needs MPI: pip install mpi4py mpich ({error})") from error

_BUSY_SECONDS = 0.05


def _wait(request: Any, waiting: Callable[[], None]) -> None:
    """MPI's own wait has no timeout, and would hold a core that another rank may need."""
    began = time.monotonic()
    while not request.Test():
        if time.monotonic() - began < _BUSY_SECONDS:
            os.sched_yield()
        else:
            waiting()
            time.sleep(0.0002)


def _exchanger(comm: Any) -> Callable[..., None]:
    def exchange(to: int, sent: Any, source: int, received: Any, waiting: Any) -> None:
        receiving = None if received is None else comm.Irecv(received, source)
        sending = None if sent is None else comm.Isend(sent, to)
        try:
            if receiving is not None:
                _wait(receiving, lambda: waiting(source))
            if sending is not None:
                _wait(sending, lambda: waiting(to))
        except BaseException:
            if receiving:  # The buffer is about to go.
                receiving.Cancel()
            raise

    return exchange


def _duplicate(comm: Any, timeout: float) -> Any:
    """The caller's own messages cannot then be mistaken for ours."""
    deadline = time.monotonic() + timeout

    def check() -> None:
        if time.monotonic() > deadline:
            raise _core.ClusterError(
                f"rank {comm.rank} timed out after {timeout:g} s of waiting for all ranks to begin"
            )

    own, request = comm.Idup()
    _wait(request, check)
    return own


@contextlib.contextmanager
def ranks_of(comm: Any) -> Iterator[Ranks]:
    comm = MPI.COMM_WORLD if comm is None else comm
    if not isinstance(comm, MPI.Intracomm) or comm == MPI.COMM_NULL:
        raise TypeError(f"comm must be an intracommunicator of mpi4py, not {comm!r}")
    config, communicator, are_in_step = get_config(), None, False
    try:
        own = _duplicate(comm, config["timeout"])
        communicator = _core.Communicator.over_function(
            own.rank, own.size, _exchanger(own), config["timeout"]
        )
        ranks = Ranks(communicator)
        threads, progress = ranks.own_threads(), config["progress"] and ranks.rank == 0
        with config_context(threads=config["threads"] or threads, progress=progress):
            try:
                with ranks.together():
                    yield ranks
            except Exception:
                are_in_step = not communicator.is_broken
                raise
        are_in_step = True
    finally:
        if communicator is not None:
            communicator.close()
        if are_in_step:
            own.Free()
        elif comm.size > 1:
            # At exit, MPI would otherwise wait for ever for the rank that is lost.
            set_abort_status(1)
