"""Boosts on CUDA over MPI, and checks the model and that NCCL carried the histograms.

mpiexec -n 2 python tools/nccl_check.py

With fewer GPUs than ranks, NCCL is told that each rank is on another host, and uses loopback.
"""

import os

import numpy as np
from mpi4py import MPI

import hasten
from hasten._spread import fitting
from hasten._spread.mpi import ranks_of
from hasten._spread.source import Batch, Source
from hasten.boosting import BoostingRegressor

world = MPI.COMM_WORLD
os.environ.update(NCCL_SOCKET_IFNAME="lo", NCCL_IB_DISABLE="1", NCCL_RAS_ENABLE="0")
X = np.random.default_rng(0).standard_normal((100_000, 20), np.float32)
y = X[:, 0] * X[:, 1] + X[:, 2]
options = {"n_estimators": 20, "subsample": 0.8}
wanted = BoostingRegressor(**options, device="cpu").fit(X, y).get_booster().save_raw()


def bytes_through_the_host():
    model = BoostingRegressor(**options, device="cuda")
    batch = Batch(*(np.array_split(values, world.size)[world.rank] for values in (X, y)))
    with hasten.config_context(fallback="error", timeout=60), ranks_of(world) as ranks:
        fitting.fit(model, Source(ranks, [batch]), {})
        assert model.get_booster().save_raw() == wanted
        return ranks.communicator.bytes_sent


if sum(name.startswith("cuda") for name in hasten.devices()) < world.size:
    print(f"rank {world.rank}, staged: {bytes_through_the_host()} bytes over MPI", flush=True)
    os.environ["NCCL_HOSTID"] = f"host-{world.rank}"
sent = bytes_through_the_host()
print(f"rank {world.rank}, with NCCL: {sent} bytes over MPI", flush=True)
# The histograms alone are over 40 MB.
assert sent < 10_000_000, "NCCL was not used"
