"""What each rank does in test_mpi.py: python mpi_rank.py scenario folder."""

import os
import pickle
import signal
import sys
from pathlib import Path

import numpy as np
import pytest
from mpi4py import MPI
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import Ridge
from sklearn.neighbors import NearestNeighbors
from spread_cases import CUTS, ROWS, all_cases, settings_for
from support import assert_close, table

import hasten
from hasten import spmd
from hasten.boosting import BoostingRegressor, Checkpoint, TrainingCallback

world = MPI.COMM_WORLD
rank, size = world.rank, world.size
own = slice(*CUTS[size][rank : rank + 2])
X = table(ROWS, 4)
y = X[:, 0] - X[:, 2] ** 2


def fits(folder):
    fitted = {}
    for name, case in all_cases().items():
        X_local, y_local, params = case.part(own.start, own.stop)
        with settings_for(name):
            fitted[name] = spmd.fit(clone(case.estimator), X_local, y_local, **params)
    (folder / f"{rank}.pickle").write_bytes(pickle.dumps(fitted))
    queries()
    forests()
    faults()
    halves()


def queries():
    assert_close(spmd.summarize(X[own], y[own] ** 2).mean, np.average(X, 0, y**2))
    assert_close(spmd.covariance(X[own]).covariance, np.cov(X.T))
    model, asked = NearestNeighbors(n_neighbors=20, radius=1).fit(X), table(50, 4, rank)
    distances, rows = spmd.kneighbors(model, X[own], asked)
    assert_close(distances, model.kneighbors(asked)[0])
    assert_close(rows, model.kneighbors(asked)[1])
    found = spmd.radius_neighbors(model, X[own], asked, return_distance=False)
    assert list(map(list, found)) == list(map(sorted, model.radius_neighbors(asked)[1]))


def forests():
    forest = spmd.fit(RandomForestClassifier(20), X[own], y[own] > 0)
    assert len(forest.estimators_) == 20 and forest.score(X, y > 0) > 0.9
    assert len({each.tobytes() for each in world.allgather(forest.predict_proba(X))}) == 1


def faults():
    is_odd = rank == size - 1
    with pytest.raises(ValueError, match=f"^rank {size - 1}: .*NaN"):
        spmd.fit(KMeans(3), X * np.nan if is_odd else X)
    with pytest.raises(ValueError, match=f"^rank {size - 1}: .*inf"):
        spmd.fit(BoostingRegressor(), X * np.inf if is_odd else X, y)
    if size > 1:
        with pytest.raises(ValueError, match=f"^rank {size - 1}: the number of columns"):
            spmd.fit(Ridge(), X[:, :2] if is_odd else X, y)
        with pytest.raises(ValueError, match=f"^rank {size - 1}: alpha"):
            spmd.fit(Ridge(2 if is_odd else 3), X, y)


def halves():
    """Two groups fit at once, beside the caller's own messages. One rank of each has all rows."""
    group = world.Split(rank % 2)
    message = group.isend("mine", (group.rank + 1) % group.size)
    rows = (X, y + rank % 2) if group.rank == 0 else (None, None)
    found = spmd.fit(Ridge(), *rows, comm=group)
    assert_close(found.intercept_, Ridge().fit(X, y + rank % 2).intercept_)
    assert group.recv() == "mine"
    message.wait()


class Signal(TrainingCallback):
    def __init__(self, number):
        self.number = number

    def after_iteration(self, model, epoch, evals_log):
        if self.number and rank == 1 and epoch == 5:
            os.kill(os.getpid(), self.number)


def boost(folder, number=None):
    callbacks = [Checkpoint(folder / "fit.ubj", interval=2), Signal(number)]
    model = BoostingRegressor(n_estimators=9, subsample=0.7, callbacks=callbacks)
    (folder / f"{rank}.pid").write_text(str(os.getpid()))
    world.barrier()
    with hasten.config_context(timeout=3 if number == signal.SIGSTOP else 120):
        spmd.fit(model, X[own], y[own]).save_model(folder / "model.ubj")


if __name__ == "__main__":
    scenario, folder = sys.argv[1], Path(sys.argv[2])
    if scenario == "fits":
        fits(folder)
    else:
        boost(folder, getattr(signal, scenario, None))
