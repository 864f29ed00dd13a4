"""Boosting on a local Dask cluster, beside `xgboost.dask`.

python bench/dask_boosting.py [workers]

XGBoost's workers may listen on every interface. `unshare -n` keeps them to this machine.
"""

import sys
import time

import dask.array as da
import distributed
import numpy as np
import xgboost.dask
from sklearn.metrics import log_loss

import hasten.dask
from hasten.boosting import BoostingClassifier

CASES = [(2_000_000, 30, 100, 6), (400_000, 200, 100, 6), (1_000_000, 50, 50, 10)]


def labels(X):
    noise = np.sin(X[:, -1] * 1e4) * 2
    return (X[:, 0] + X[:, 1] * X[:, 2] + np.sin(2 * X[:, 3:10]).sum(axis=1) + noise > 0).astype(
        int
    )


def timed(fit):
    times = []
    for _ in range(2):
        start = time.perf_counter()
        model = fit()
        times.append(time.perf_counter() - start)
    return min(times), model


def compare(client, workers, rows, columns, rounds, depth):
    chunks = (rows // (4 * workers), columns)
    X = (
        da.random.default_rng(0)
        .standard_normal((rows, columns), chunks=chunks, dtype=np.float32)
        .persist()
    )
    y = X.map_blocks(labels, drop_axis=1, dtype=int).persist()
    distributed.wait([X, y])
    options = {"n_estimators": rounds, "max_depth": depth}
    ours, model = timed(lambda: hasten.dask.fit(BoostingClassifier(**options), X, y))
    peer = xgboost.dask.DaskXGBClassifier(**options, coll_cfg=LOOPBACK)
    theirs, other = timed(lambda: peer.fit(X, y))
    held_out = np.random.default_rng(1).standard_normal((100_000, columns), np.float32)
    losses = [
        log_loss(labels(held_out), one.get_booster().inplace_predict(held_out))
        for one in (other, model)
    ]
    print(
        f"| {rows:,} by {columns}, {rounds} rounds of depth {depth} | {theirs:.2f} | {ours:.2f} "
        f"| {theirs / ours:.1f} | {losses[0]:.4f} | {losses[1]:.4f} |",
        flush=True,
    )


LOOPBACK = xgboost.collective.Config(tracker_host_ip="127.0.0.1")

if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 2
    addresses = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.Client(n_workers=count, threads_per_worker=1, **addresses) as cluster:
        print(
            f"| Case | XGBoost {xgboost.__version__}, s | Hasten, s | Ratio | Its log loss | Ours |"
        )
        for case in CASES:
            compare(cluster, count, *case)
