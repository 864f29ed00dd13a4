"""Ranks over MPI's point-to-point messages, from the library that mpi4py uses."""

import contextlib
import ctypes
import functools
import time
from collections.abc import Iterator
from typing import Any

from hasten import _core
from hasten._config import config_context, get_config
from hasten._runtime.ranks import Ranks

try:
    from mpi4py import MPI
    from mpi4py.run import set_abort_status
except (ImportError, RuntimeError) as error:
    raise ImportError(f"hasten.spmd needs MPI: pip install mpi4py mpich ({error})") from error


@functools.cache
def _functions() -> list[int]:
    """The addresses of those that the library calls, in the MPI that mpi4py has loaded."""
    library = ctypes.CDLL(MPI.__file__)
    found = (library[f"MPI_{name}"] for name in ("Isend", "Irecv", "Test", "Cancel"))
    return [ctypes.cast(function, ctypes.c_void_p).value or 0 for function in found]


def _duplicate(comm: Any, timeout: float) -> Any:
    """The caller's own messages cannot then be mistaken for ours."""
    began, (own, request) = time.monotonic(), comm.Idup()
    while not request.Test():
        if (waited := time.monotonic() - began) > timeout:
            raise _core.ClusterError(
                f"rank {comm.rank} timed out after {timeout:g} s of waiting for all ranks to begin"
            )
        time.sleep(min(waited / 100, 0.01))
    return own


@contextlib.contextmanager
def ranks_of(comm: Any) -> Iterator[Ranks]:
    comm = MPI.COMM_WORLD if comm is None else comm
    if not isinstance(comm, MPI.Intracomm) or comm == MPI.COMM_NULL:
        raise TypeError(f"comm must be an intracommunicator of mpi4py, not {comm!r}")
    config, communicator, are_in_step = get_config(), None, False
    try:
        own = _duplicate(comm, config["timeout"])
        communicator = _core.Communicator.over_mpi(
            own.rank, own.size, _functions(), MPI.BYTE.handle, own.handle, config["timeout"]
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
