"""The ring's bandwidth and weak scaling, on one machine. Each rank has one thread.

mpiexec -n 8 python bench/ranks.py [ring] [scaling] [traffic]
"""

import secrets
import select
import sys
import time
import warnings

import numpy as np
from mpi4py import MPI
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.linear_model import LogisticRegression

import hasten
from hasten import spmd
from hasten._spread import fitting
from hasten._spread.mpi import ranks_of
from hasten._spread.source import Batch, Source
from hasten._spread.tcp import TOKEN_BYTES, Endpoint
from hasten.boosting import BoostingClassifier

world = MPI.COMM_WORLD
rank, size = world.rank, world.size
ROWS, COLUMNS = 1_000_000, 50
FITS = {
    "KMeans": lambda steps=30: KMeans(64, max_iter=steps, tol=0, random_state=0),
    "LogisticRegression": lambda steps=30: LogisticRegression(max_iter=steps, tol=0),
    "BoostingClassifier": lambda steps=50: BoostingClassifier(n_estimators=steps),
}


def say(*cells):
    if rank == 0:
        print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def seconds(action, repeats, rounds=5):
    """The slowest rank's time for one call, in the best round."""
    times = []
    for _ in range(rounds):
        world.barrier()
        start = time.perf_counter()
        for _ in range(repeats):
            action()
        times.append(world.allreduce(time.perf_counter() - start, MPI.MAX) / repeats)
    return min(times)


def over_mpi(sent, received):
    world.Sendrecv(sent, (rank + 1) % size, recvbuf=received, source=(rank - 1) % size)


def over_sockets(after, before):
    def exchange(sent, received):
        sent, received = memoryview(sent).cast("B"), memoryview(received).cast("B")
        while sent or received:
            readable, writable, _ = select.select(
                [before] * bool(received), [after] * bool(sent), []
            )
            sent = sent[after.send(sent) if writable else 0 :]
            received = received[before.recv_into(received) if readable else 0 :]

    after.setblocking(False)
    return exchange


def compare(transport, communicator, exchange):
    """Point to point, all ranks at once send to the next what they last received.

    A buffer that is sent again unchanged would be read from the receiver's own cache.
    """
    for megabytes in (1, 4, 16, 64):
        values, other = np.zeros(megabytes << 17), np.zeros(megabytes << 17)
        repeats = max(32 // megabytes, 1)
        there_and_back = seconds(
            lambda a=values, b=other: (exchange(a, b), exchange(b, a)), repeats
        )
        direct = 2 * values.nbytes / there_and_back
        sent = 2 * (size - 1) / size * values.nbytes
        ring = sent / seconds(lambda a=values: communicator.sum(a), repeats)
        rates = (f"{rate / 1e9:.2f}" for rate in (direct, ring))
        say(transport, size, megabytes, *rates, f"{ring / direct:.0%}")


def ring():
    say("Transport", "Ranks", "MB", "Point to point, GB/s", "Ring, GB/s", "Share")
    with ranks_of(world) as ranks:
        compare("MPI", ranks.communicator, over_mpi)
    endpoint, token = Endpoint("127.0.0.1"), world.bcast(secrets.token_bytes(TOKEN_BYTES))
    with endpoint.connected(rank, world.allgather(endpoint.address), token, 60) as communicator:
        neighbours = (endpoint._peers[(rank + step) % size] for step in (1, -1))
        compare("TCP", communicator, over_sockets(*neighbours))


def shard(rows):
    """Overlapping clusters, with columns of unequal scale so that no solver ends early."""
    shared, own = np.random.default_rng(0), np.random.default_rng(rank + 1)
    X = own.standard_normal((rows, COLUMNS), np.float32)
    X += shared.normal(0, 0.5, (64, COLUMNS)).astype(np.float32)[own.integers(0, 64, rows)]
    scores = X @ shared.normal(size=(COLUMNS, 4)).astype(np.float32)
    y = scores[:, 0] + scores[:, 1] * scores[:, 2] / 8 + 3 * own.normal(size=rows) > 0
    return X * np.geomspace(1, 0.02, COLUMNS).astype(np.float32), y


def scaling():
    """One rank while the others sleep; all at once but each by itself; and all together."""
    say("Fit", "One rank, s", f"{size} apart, s", f"{size} together, s", "Efficiency", "Of apart")
    X, y = shard(ROWS)
    for name, make in FITS.items():

        def only_first(make=make):
            if rank == 0:
                spmd.fit(make(), X, y, MPI.COMM_SELF)
            done = world.Ibarrier()
            while not done.Test():
                time.sleep(0.005)

        one = seconds(only_first, 1, 2)
        apart = seconds(lambda make=make: spmd.fit(make(), X, y, MPI.COMM_SELF), 1, 2)
        joint = seconds(lambda make=make: spmd.fit(make(), X, y), 1, 2)
        times = (f"{value:.2f}" for value in (one, apart, joint))
        say(name, *times, f"{one / joint:.0%}", f"{apart / joint:.0%}")


def traffic():
    say("Fit", "Bytes that a rank sends in an iteration")
    X, y = shard(50_000)

    def sent(estimator):
        with ranks_of(world) as ranks:
            fitting.fit(clone(estimator), Source(ranks, [Batch(X, y)]), {})
            return world.allreduce(ranks.communicator.bytes_sent, MPI.MAX)

    for name, make in FITS.items():
        say(name, (sent(make(15)) - sent(make(5))) // 10)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    hasten.set_config(threads=1, fallback="error")
    for step in sys.argv[1:] or ("ring", "scaling", "traffic"):
        {"ring": ring, "scaling": scaling, "traffic": traffic}[step]()
