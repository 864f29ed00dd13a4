"""Fits that must not depend on how their rows are split, for batches, threads, MPI and Dask."""

import concurrent.futures
import contextvars
import functools
import itertools
import warnings
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.base import clone
from sklearn.cluster import DBSCAN, KMeans
from sklearn.covariance import EmpiricalCovariance
from sklearn.decomposition import PCA
from sklearn.linear_model import (
    ElasticNet,
    Lasso,
    LinearRegression,
    LogisticRegression,
    Ridge,
    RidgeClassifier,
)
from sklearn.naive_bayes import BernoulliNB, CategoricalNB, ComplementNB, GaussianNB, MultinomialNB
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, Normalizer, StandardScaler
from support import DEVICE, assert_close, natively, sparse_table, table

import hasten
from hasten import _core
from hasten._runtime.ranks import Ranks
from hasten.boosting import (
    BoostingClassifier,
    BoostingRanker,
    BoostingRegressor,
    BoostingRFRegressor,
)

ROWS = 700
# Very uneven, and with empty shards, the first among them. Queries have ten rows each.
CUTS = {
    1: [0, ROWS],
    2: [0, 10, ROWS],
    3: [0, 0, 430, ROWS],
    7: [0, 10, 10, 140, 150, 600, ROWS, ROWS],
}
PER_ROW = ("labels_", "core_sample_indices_", "components_")


class Case(NamedTuple):
    estimator: Any
    X: Any
    y: Any = None
    of_rows: dict = {}  # noqa: RUF012
    watched: tuple = ()
    """An X and a y of as many rows, and what describes them."""
    tolerance: float = 1e-9

    def part(self, first, end):
        """X, y and the arguments of `fit`, for some of the rows."""
        scale = self.X.shape[0] / ROWS
        first, end = int(first * scale), int(end * scale)
        params = {name: rows(values, first, end) for name, values in self.of_rows.items()}
        if self.watched:
            X, y, others = self.watched
            params["eval_set"] = [(rows(X, first, end), y[first:end])]
            params |= {name: [values[first:end]] for name, values in others.items()}
            params["verbose"] = False
        return rows(self.X, first, end), rows(self.y, first, end), params

    def parts(self, size):
        return [self.part(*bounds) for bounds in itertools.pairwise(CUTS[size])]

    def device(self):
        return "cpu" if sp.issparse(self.X) else DEVICE


def rows(values, first, end):
    if not hasattr(values, "iloc"):
        return None if values is None else values[first:end]
    part = values.iloc[first:end].copy()
    # Each shard knows only the categories that it holds.
    for name in part.select_dtypes("category"):
        part[name] = part[name].cat.remove_unused_categories()
    return part


def _frame(X, seed):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(X[:, :3], columns=list("abc"))
    frame["town"] = pd.Categorical(np.sort(random.choice(list("pqrstuvw"), ROWS))[::-1])
    frame["floor"] = pd.Categorical(np.sort(random.integers(0, 6, ROWS)) * 10)
    return frame


def _boosting_cases(X, y, classes, weights):
    other, gappy = table(ROWS, 8, 5), np.where(np.abs(X) < 0.1, np.nan, X)
    watched = other, other[:, 0] * 2 + other[:, 3], {"sample_weight_eval_set": weights}
    drawn = {"subsample": 0.7, "colsample_bynode": 0.8, "random_state": 3, "n_estimators": 6}
    frames = _frame(X, 0), _frame(other, 1)
    towns = [
        frame["town"].cat.codes.to_numpy() % 3 + (frame["a"] > 0).to_numpy() for frame in frames
    ]
    qid, relevance = np.arange(ROWS) // 10, np.digitize(y, np.quantile(y, [0.5, 0.8]))
    times = np.ceil(np.exp(X[:, 0] / X[:, 0].std()) * 4)
    censored = np.where(np.arange(ROWS) % 3, times, -times)
    bounds = np.column_stack([times, np.where(censored > 0, times, np.inf)])
    labels = X[:, :3] > np.median(X[:, :3], axis=0)
    return {
        "boosting-labels": Case(
            BoostingClassifier(
                booster="dart", rate_drop=0.4, eval_metric=["auc", "logloss"], **drawn
            ),
            X,
            labels,
            {"base_margin": X[:, 3:6] / 10},
            (other, labels, {}),
        ),
        "boosting-forest": Case(
            BoostingRFRegressor(n_estimators=3, objective="reg:absoluteerror", max_depth=2),
            X,
            X[:, :2],
        ),
        "boosting-cox": Case(
            BoostingRegressor(objective="survival:cox", **drawn),
            X,
            censored,
            {"sample_weight": weights},
            (other, censored, {}),
        ),
        "boosting-aft": Case(
            BoostingRegressor(objective="survival:aft", **drawn), X, bounds, {}, (other, bounds, {})
        ),
        "boosting": Case(BoostingRegressor(**drawn), gappy, y, {"sample_weight": weights}, watched),
        "boosting-stops": Case(
            BoostingRegressor(early_stopping_rounds=2, learning_rate=0.9), X, y, {}, watched
        ),
        "boosting-classes": Case(BoostingClassifier(**drawn), X.astype("f4"), classes),
        "boosting-median": Case(
            BoostingRegressor(objective="reg:absoluteerror", max_bin=16, **drawn), X, y
        ),
        "boosting-sparse": Case(BoostingRegressor(**drawn), sparse_table(ROWS, 8), y),
        "boosting-categories": Case(
            BoostingClassifier(n_estimators=4, eval_metric=["auc", "mlogloss"]),
            frames[0],
            towns[0],
            watched=(frames[1], towns[1], {}),
        ),
        "boosting-functions": Case(
            BoostingRegressor(objective=_huber, eval_metric=_median_error, n_estimators=3),
            X,
            y,
            {"base_margin": X[:, 1]},
            (*watched[:2], {}),
        ),
        "ranking": Case(
            BoostingRanker(lambdarank_pair_method="mean", **drawn),
            X,
            relevance,
            {"qid": qid},
            (other, relevance, {"eval_qid": qid}),
        ),
    }


def _huber(y, scores):
    return np.clip(scores - y, -1, 1), np.ones_like(y)


def _median_error(y, predicted):
    return float(np.median(np.abs(y - predicted)[::3]))


@functools.cache
def cases():
    random = np.random.default_rng(0)
    X, wide, S = table(ROWS, 8), table(70, 300, 1), sparse_table(ROWS, 8)
    y = X @ random.normal(size=8) + random.normal(size=ROWS)
    # The first shards have one class, and the last class is in one shard.
    numbers = np.where(np.arange(ROWS) < 20, 0, (y > 0) + (np.arange(ROWS) > 650) * (y > 0))
    classes, flags = np.array(["no", "some", "yes!"])[numbers], numbers > 0
    weights = np.where(np.arange(ROWS) < 10, 0, random.uniform(0.5, 2, ROWS))
    weighted, counts = {"sample_weight": weights}, np.sort(random.poisson(2, X.shape), axis=0)
    frame = pd.DataFrame(X, columns=list("abcdefgh"))
    many = sp.random(ROWS, 1500, 0.02, "csr", random_state=np.random.default_rng(1))
    near = np.column_stack([X, X[:, 0] + 1e-4 * random.normal(size=ROWS)])
    far = np.vstack([X[:4], np.full((2, 8), 100.0)])
    tight = {"tol": 1e-10, "max_iter": 2000}
    return {
        "standard": Case(StandardScaler(), np.where(X > 3, np.nan, X), None, weighted),
        "standard-sparse": Case(StandardScaler(with_mean=False), S.tocsc()),
        "min-max": Case(MinMaxScaler(), frame),
        "max-abs": Case(MaxAbsScaler(), counts),
        "normalizer": Case(Normalizer(), X),
        "covariance": Case(EmpiricalCovariance(), X + 1e4),
        "pca": Case(PCA(3), X),
        "pca-float32": Case(PCA(3), X.astype("f4"), tolerance=2e-5),
        "pca-full": Case(PCA(0.9, svd_solver="full"), frame),
        "pca-randomized": Case(PCA(2, svd_solver="randomized", random_state=0), table(ROWS, 40)),
        "pca-wide": Case(PCA(3, svd_solver="randomized", random_state=0), wide),
        "pca-wide-full": Case(PCA(3, svd_solver="full"), wide),
        "pca-sparse": Case(PCA(3, random_state=0), many, tolerance=1e-7),
        "kmeans": Case(KMeans(7, n_init=2, random_state=0), X),
        "kmeans-weighted": Case(KMeans(5, random_state=1), X, None, weighted),
        "kmeans-random": Case(
            KMeans(5, init="random", n_init=2, random_state=2), X, None, weighted
        ),
        "kmeans-empty": Case(KMeans(6, init=far), X),
        "kmeans-sparse": Case(KMeans(4, random_state=0), S),
        "linear": Case(LinearRegression(), frame, np.column_stack([y, y**2]), weighted),
        "linear-collinear": Case(LinearRegression(), near, y, tolerance=1e-7),
        "linear-positive": Case(LinearRegression(positive=True), X, y),
        "linear-sparse": Case(LinearRegression(), S, y, tolerance=1e-6),
        "ridge": Case(Ridge(2.0), X, y, weighted),
        "ridge-wide": Case(Ridge(), wide, y[:70]),
        "ridge-sparse": Case(Ridge(tol=1e-12), S, y),
        "ridge-classifier": Case(RidgeClassifier(class_weight="balanced"), X, classes),
        "lasso": Case(Lasso(0.05, **tight), X, y, weighted),
        "lasso-wide": Case(Lasso(0.02, **tight), wide, y[:70], tolerance=1e-6),
        "elastic-net-sparse": Case(ElasticNet(0.02, **tight), many, y, weighted, tolerance=1e-6),
        "logistic": Case(LogisticRegression(**tight), X, classes, weighted, tolerance=1e-5),
        "logistic-newton": Case(
            LogisticRegression(solver="newton-cholesky", class_weight="balanced"), X, classes
        ),
        "logistic-liblinear": Case(LogisticRegression(solver="liblinear", l1_ratio=1), S, flags),
        "logistic-wide": Case(
            LogisticRegression(solver="newton-cg", **tight), many, flags, tolerance=1e-7
        ),
        "gaussian": Case(GaussianNB(), X, classes, weighted),
        "multinomial": Case(MultinomialNB(), sp.csr_matrix(counts), classes),
        "complement": Case(ComplementNB(), counts, numbers, weighted),
        "bernoulli": Case(BernoulliNB(binarize=0.5), X, flags),
        "categorical": Case(CategoricalNB(), counts, classes),
    } | _boosting_cases(X, y, classes, weights)


@functools.cache
def density_cases():
    random = np.random.default_rng(0)
    grid = random.integers(0, 36, (ROWS, 2)).astype(float)
    directions = sp.csr_matrix(
        random.integers(0, 3, (ROWS, 6)) * (np.arange(ROWS) % 50 > 0)[:, None]
    )
    weights = {"sample_weight": random.integers(-1, 4, ROWS).astype(float)}
    return {
        "dbscan": Case(DBSCAN(2, min_samples=8), grid),
        "dbscan-weighted": Case(DBSCAN(2, min_samples=7, metric="manhattan"), grid, None, weights),
        "dbscan-cosine": Case(DBSCAN(0.031, min_samples=6, metric="cosine"), directions * 1.0),
    }


def all_cases():
    return cases() | density_cases()


@functools.cache
def expected(name):
    case = all_cases()[name]
    X, y, params = case.part(0, ROWS)
    with natively(X), hasten.config_context(device=case.device()), warnings.catch_warnings():
        return clone(case.estimator).fit(X, y, **params)


def check(name, found, bounds=(0, ROWS)):
    """The same attributes as in one process. Those for each row cover `bounds`."""
    case, wanted = all_cases()[name], expected(name)
    assert type(found) is type(wanted)
    if hasattr(wanted, "get_booster"):
        assert found.get_booster().save_raw() == wanted.get_booster().save_raw(), name
        assert vars(found).get("evals_result_") == vars(wanted).get("evals_result_"), name
        np.testing.assert_array_equal(vars(found).get("classes_"), vars(wanted).get("classes_"))
        return
    state = dict(vars(wanted))
    assert vars(found).keys() == state.keys(), name
    if "labels_" in state:
        state["labels_"] = state["labels_"][slice(*bounds)]
    if "core_sample_indices_" in state:
        own = np.flatnonzero(np.isin(state["core_sample_indices_"], range(*bounds)))
        state["core_sample_indices_"] = state["core_sample_indices_"][own] - bounds[0]
        state["components_"] = state["components_"][own]
    # A solver that is run down to rounding may take a step more or less.
    converged = ("n_iter_", "dual_gap_") if getattr(wanted, "tol", 1) <= 1e-10 else ()
    for key in state.keys() - wanted.get_params().keys() - {"_n_threads", *converged}:
        assert_close(getattr(found, key), state[key], case.tolerance, f"{name}: {key}")


def settings_for(name):
    return hasten.config_context(device=all_cases()[name].device(), fallback="error")


def on_threads(size, work, timeout=120.0):
    """The futures of work(ranks) on each rank, all done."""
    communicators = _core.Communicator.over_threads(size, timeout)

    def run(communicator):
        try:
            ranks = Ranks(communicator)
            with ranks.together():
                return work(ranks)
        finally:
            communicator.close()

    with concurrent.futures.ThreadPoolExecutor(size) as pool:
        return [pool.submit(contextvars.copy_context().run, run, one) for one in communicators]
