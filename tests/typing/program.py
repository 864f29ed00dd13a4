"""A user's program, for `mypy --strict` to check against the package.

A line that is marked to be ignored must be an error, or mypy reports the mark.
"""

import numpy as np
from numpy.typing import NDArray
from typing_extensions import assert_type

import hasten
from hasten.boosting import Booster, BoostingClassifier, EarlyStopping
from hasten.cluster import KMeans

Doubles = NDArray[np.float64]
X = np.random.default_rng(0).normal(size=(200, 4))
y = X[:, 0] > 0


def centers_of(model: KMeans) -> Doubles:
    return np.asarray(model.cluster_centers_, np.float64)


def total(ranks: hasten.native.Communicator) -> int:
    return int(ranks.allreduce(ranks.rank))


hasten.patch("PCA")
with hasten.config_context(fallback="error"), hasten.record() as calls:
    centers_of(KMeans(3, random_state=0).fit(X))
hasten.unpatch()
assert_type(calls[0].reason, str | None)
assert_type(hasten.devices(), list[str])

assert_type(hasten.native.fit_kmeans(X, 3, random_state=0).centers, Doubles)
assert_type(hasten.stats.summarize(X).std, Doubles)
trees = hasten.native.grow_forest(X, y, hasten.native.TreeGrowth(), range(3), n_classes=2)
assert_type(trees[0].depth, int)
assert_type(hasten.native.fit_booster(X, y, n_estimators=2).booster, Booster)
assert_type(hasten.native.over_threads(2, total), list[int])

booster = BoostingClassifier(n_estimators=3, callbacks=[EarlyStopping(rounds=1)])
assert_type(booster.fit(X, y, eval_set=[(X, y)], verbose=False), BoostingClassifier)
assert_type(hasten.trees.load(booster).n_trees, int)
assert_type(hasten.fit_batches(BoostingClassifier(), lambda: [(X, y)]), BoostingClassifier)

hasten.native.fit_kmeans(X, "3")  # type: ignore[arg-type]
hasten.native.fit_means(X, 3)  # type: ignore[attr-defined]
hasten.natives.fit_kmeans(X, 3)  # type: ignore[attr-defined]
hasten.boosting.BoostingForest()  # type: ignore[attr-defined]
hasten.cluster.subclass("KMeans")  # type: ignore[attr-defined]
