"""Functions, outliers and quantiles."""

import data
import floors
import numpy as np
from floors import Work, product
from registry import DROP_INS, Cases

CASES = Cases(*DROP_INS)
case = CASES.titled


def distances(X, Y, metric):
    from sklearn.metrics import pairwise_distances

    return lambda: pairwise_distances(X, Y, metric), lambda found: found.mean(dtype=float)


@case("pairwise_distances, 8,000 x 30", floors.distances(8000, None, 30, 8))
def distances_euclidean(_):
    return distances(data.correlated(8000, 30), None, "euclidean")


@case("pairwise_distances, cosine, 10,000 x 192 float32", floors.distances(1e4, None, 192, 4))
def distances_cosine(_):
    return distances(data.patches(10_000, 8), None, "cosine")


@case("pairwise_distances, correlation, 4,000 x 192", floors.distances(4000, None, 192, 8))
def distances_correlation(_):
    return distances(data.patches(4000, 8, np.float64), None, "correlation")


@case("pairwise_distances, Manhattan, 6,000 by 3,000 x 50", floors.distances(6000, 3000, 50, 8))
def distances_manhattan(_):
    X = data.correlated(9000, 50)
    return distances(X[:6000], X[6000:], "manhattan")


@case("pairwise_distances, cosine, 5,000 x 20,000 CSR", Work(written=8 * 5000**2))
def distances_sparse(_):
    return distances(data.counts(5000, 20_000, 80), None, "cosine")


@case("pairwise_distances_argmin_min, 300,000 by 500 x 48", floors.neighbors(500, 3e5, 48, 8, 1))
def argmin(_):
    from sklearn.metrics import pairwise_distances_argmin_min

    X = data.patches(300_000, 4, np.float64)
    return lambda: pairwise_distances_argmin_min(X, X[:500] + 0.01), lambda found: found[1].mean()


@case("roc_auc_score, 3,000,000 rows", Work(read=16 * 3e6, written=8 * 3e6))
def roc_auc(_):
    from sklearn.metrics import roc_auc_score

    X = data.correlated(3_000_000, 2)
    y, scores = (X[:, 0] > 0.5).astype(int), X[:, 1].copy()
    return lambda: roc_auc_score(y, scores), float


@case("train_test_split, 2,000,000 x 30", Work(read=5e8, written=5e8))
def split(_):
    from sklearn.model_selection import train_test_split

    X = data.correlated(2_000_000, 30)
    y = data.classes(X, 5)
    return lambda: train_test_split(X, y, random_state=0), lambda parts: parts[1][:, 0].sum()


@case("train_test_split, stratified, 2,000,000 x 30", Work(read=5e8, written=5e8))
def split_stratified(_):
    from sklearn.model_selection import train_test_split

    X = data.correlated(2_000_000, 30)
    y = data.classes(X, 5)
    return lambda: train_test_split(X, y, random_state=0, stratify=y), lambda parts: parts[1][
        :, 0
    ].sum()


@case("assert_all_finite, 2,000,000 x 50 float32", Work(read=4e8))
def finiteness(_):
    from sklearn.utils import assert_all_finite

    X = data.correlated(2_000_000, 50, np.float32)
    return lambda: assert_all_finite(X), lambda _: 1


@case("RobustScaler, 1,000,000 x 40", Work(read=2 * 3.2e8, written=3.2e8))
def robust_scaler(_):
    from sklearn.preprocessing import RobustScaler

    X = data.correlated(1_000_000, 40)
    return lambda: RobustScaler().fit_transform(X), lambda scaled: scaled.std()


@case("DummyRegressor, median, 10,000,000 rows", Work(read=8e7))
def dummy(_):
    from sklearn.dummy import DummyRegressor

    X = data.correlated(10_000_000, 1)
    return lambda: DummyRegressor(strategy="median").fit(X, X[:, 0]), lambda model: model.constant_[
        0, 0
    ]


@case("IsolationForest, fit and predict, 300,000 x 20", floors.serving(3e5, 20, 8, 100))
def isolation_forest(_):
    from sklearn.ensemble import IsolationForest

    X, model = data.correlated(300_000, 20), IsolationForest(random_state=0, n_jobs=-1)
    return lambda: model.fit_predict(X), np.mean


@case("OneClassSVM, fit and predict, 15,000 x 48", product(15e3, 48, 8, 2 * 1500))
def one_class_svm(_):
    from sklearn.svm import OneClassSVM

    X, model = data.patches(15_000, 4, np.float64), OneClassSVM(nu=0.1)
    return lambda: model.fit(X).score_samples(X), np.mean
