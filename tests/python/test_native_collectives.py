"""`hasten.native`'s collectives, with threads as ranks."""

import contextlib
import socket
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support import run_python

from hasten import native

UFUNCS = {"sum": np.add, "minimum": np.minimum, "maximum": np.maximum}
BITWISE = {"bit_and": np.bitwise_and, "bit_or": np.bitwise_or, "bit_xor": np.bitwise_xor}


def values_of(rank, dtype, rows=5):
    return np.random.default_rng(rank).integers(-99, 99, (rows, 3)).astype(dtype)


@pytest.mark.parametrize("size", [1, 3, 4])
@pytest.mark.parametrize("dtype", ["i4", "i8", "f4", ">f8"])
def test_allreduce(size, dtype):
    reductions = UFUNCS | (BITWISE if "i" in dtype else {})

    def work(ranks):
        own = np.asfortranarray(values_of(ranks.rank, dtype))
        found = {name: ranks.allreduce(own, reduction=name) for name in reductions}
        assert_array_equal(own, values_of(ranks.rank, dtype))
        assert ranks.allreduce(1) == ranks.size
        return found

    everyones = [values_of(rank, dtype) for rank in range(size)]
    for found in native.over_threads(size, work):
        for name, function in reductions.items():
            expected = function.reduce(everyones).astype(dtype.lstrip(">"))
            assert_array_equal(found[name], expected, strict=True)


@pytest.mark.parametrize("size", [1, 2, 5])
@pytest.mark.parametrize("columns", [0, 3])
def test_rows_travel(size, columns):
    parts = [values_of(rank, np.int16, rows=rank)[:, :columns] for rank in range(size)]

    def work(ranks):
        own, last = parts[ranks.rank], size - 1
        assert_array_equal(ranks.allgather(own), np.concatenate(parts), strict=True)
        assert_array_equal(ranks.pass_on(own), parts[ranks.rank - 1], strict=True)
        given = own if ranks.rank == last else None
        assert_array_equal(ranks.broadcast(given, root=last), parts[last], strict=True)
        assert ranks.broadcast(2.5 + ranks.rank) == 2.5
        ranks.barrier()
        return ranks.allgather(ranks.rank).tolist()

    assert native.over_threads(size, work) == [list(range(size))] * size


@pytest.mark.parametrize(
    ("work", "error", "message"),
    [
        (lambda r: r.allreduce([1, 1.0][r.rank]), ValueError, "the type must be the same"),
        (lambda r: r.allreduce(np.ones(1 + r.rank)), ValueError, "the shape must be the same"),
        (lambda r: r.allgather(np.ones((2, 1 + r.rank))), ValueError, "the shape of a row must"),
        (lambda r: r.broadcast(1, root=r.rank), ValueError, "the root must be the same"),
        (lambda r: [r.allgather, r.pass_on][r.rank](1), ValueError, "the operation must be"),
        (lambda r: r.broadcast(1, root=2), ValueError, "root must be one of the 2 ranks"),
        (lambda r: r.allreduce(1, reduction="mean"), ValueError, "reduction must be one of"),
        (lambda r: r.allreduce(1.0, reduction="bit_or"), TypeError, "needs integers"),
        (lambda r: r.allreduce(np.int8(1)), TypeError, "not int8"),
        (lambda r: r.allgather([1, "a"][r.rank]), TypeError, "rank 1: ranks exchange numbers"),
        (lambda r: r.rank or r.allreduce(1), native.ClusterError, "rank"),
    ],
)
def test_misuse_is_an_error_and_no_hang(work, error, message):
    with pytest.raises(error, match=message):
        native.over_threads(2, work)


def test_a_failure_reaches_all_ranks_which_may_go_on():
    def work(ranks):
        with pytest.raises(RuntimeError, match="rank 1: ZeroDivisionError"), ranks.together():
            ranks.allreduce(1 // (ranks.rank - 1))
        return ranks.allreduce(ranks.rank)

    assert native.over_threads(3, work) == [3] * 3
    with pytest.raises(RuntimeError, match="rank 2") as caught:
        native.over_threads(3, lambda ranks: ranks.allreduce(1 // (ranks.rank - 2)))
    assert isinstance(caught.value.__cause__, ZeroDivisionError)


def test_a_communicator_ends_with_its_block():
    kept = native.over_threads(2, lambda ranks: ranks)[0]
    with pytest.raises(native.ClusterError, match="closed"):
        kept.allreduce(1)


def test_over_sockets():
    size, ends = 3, {}
    with contextlib.ExitStack() as stack:
        for rank in range(size):
            for peer in (peer for peer in native.peers_of(rank, size) if peer > rank):
                ends[rank, peer], ends[peer, rank] = map(stack.enter_context, socket.socketpair())

        def work(rank):
            sockets = [ends[rank, peer] for peer in native.peers_of(rank, size)]
            with native.over_sockets(rank, size, sockets) as ranks:
                return ranks.allreduce([rank, 1]).tolist()

        with ThreadPoolExecutor(size) as pool:
            assert list(pool.map(work, range(size))) == [[3, 3]] * size
    with pytest.raises(ValueError, match="needs a socket for each"):
        native.over_sockets(0, size, [])


def test_over_mpi():
    pytest.importorskip("mpi4py")
    code = """
        import sys
        from hasten import native
        with native.over_mpi() as ranks:
            assert (ranks.rank, ranks.size, ranks.allreduce(4)) == (0, 1, 4)
        assert "sklearn" not in sys.modules
    """
    # MPI then opens no port.
    run_python(code=code, env={"FI_PROVIDER": "shm", "UCX_TLS": "self,sm"})
