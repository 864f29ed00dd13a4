"""Matrices of more than 2^31 elements, in at most 13 GB of memory. Needs Linux.

All rows are zero, and take no memory, but for a tail that lies beyond the 2^31st element. So the
right answer is scikit-learn's for the tail and one zero row, which weighs as much as the others.
KMeans and the trees, like scikit-learn's, refuse sparse input with so many entries.
"""

import ctypes
import functools
import mmap
import os
import resource
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn import cluster, ensemble, metrics, neighbors, preprocessing, svm, tree
from sklearn import linear_model as linear
from sklearn import naive_bayes as bayes
from sklearn.base import clone, is_classifier
from sklearn.covariance import EmpiricalCovariance
from sklearn.decomposition import PCA, IncrementalPCA, TruncatedSVD
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import train_test_split
from sklearn.utils import assert_all_finite
from support import natively
from workloads import BY_NAME, quietly

import hasten
from hasten.boosting import BoostingClassifier, BoostingRegressor

COLUMNS, TAIL = 128, 1000
HEAD = 2**31 // COLUMNS
ROWS = HEAD + TAIL
MOST_BYTES = 13 * 10**9

# The zero row, and the tail.
SMALL = np.random.default_rng(0).integers(1, 9, (1 + TAIL, COLUMNS)).astype(np.float64)
SMALL[:, :3] *= [9, 6, 3]
SMALL[0] = 0
WEIGHTS = np.array([HEAD] + [1.0] * TAIL)
VALUES = SMALL[:, 0] - SMALL[:, -1]
CLASSES = (VALUES > 30).astype(np.int8)
MEAN = np.average(SMALL, axis=0, weights=WEIGHTS)
COVARIANCE = np.cov(SMALL.T, fweights=WEIGHTS.astype(int))


def spread(small, dtype=None):
    whole = np.zeros((ROWS, *small.shape[1:]), dtype or small.dtype)
    whole[HEAD:] = small[1:]
    return whole


def repeated_columns(dtype):
    """Every column's number for every row: one block of memory, mapped again and again."""
    block = np.tile(np.arange(COLUMNS, dtype=dtype), 2**15)
    whole = mmap.mmap(-1, block.nbytes * -(-ROWS * COLUMNS // len(block)), mmap.MAP_PRIVATE)
    indices = np.frombuffer(whole, dtype)
    map_fixed = 0x10
    with open(os.memfd_create("columns"), "wb") as file:
        block.tofile(file)
        for first in range(indices.ctypes.data, indices.ctypes.data + len(whole), block.nbytes):
            place = ctypes.c_void_p(first), ctypes.c_size_t(block.nbytes)
            how = mmap.PROT_READ, mmap.MAP_SHARED | map_fixed, file.fileno(), ctypes.c_int64(0)
            ctypes.CDLL(None).mmap(*place, *how)
    return indices[: ROWS * COLUMNS]


@functools.cache
def huge(form):
    if form == "dense":
        return spread(SMALL, np.float32)
    # The zeros are stored. SciPy's constructor would widen the indices, and Hasten narrow them.
    X = sp.csr_array((ROWS, COLUMNS), dtype=np.float32)
    X.data, X.indptr = huge("dense").reshape(-1), np.arange(ROWS + 1) * COLUMNS
    X.indices = repeated_columns(np.int64 if form == "sparse64" else np.int32)
    return X


@pytest.fixture(autouse=True)
def _within_the_memory(form):
    huge(form)
    mapped = int(Path("/proc/self/statm").read_text().split()[0]) * mmap.PAGESIZE
    before = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (mapped + MOST_BYTES, before[1]))
    hasten.set_config(fallback="error")
    quietly()
    yield
    resource.setrlimit(resource.RLIMIT_AS, before)


@pytest.fixture
def form():
    return "dense"


def assert_near(found, expected, tolerance=1e-4):
    np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance * np.abs(expected).max())


def assert_rows(found, expected, tolerance=1e-4):
    """Those of the tail, and some of the others."""
    assert len(found) == ROWS
    assert_near(found[HEAD - 1 :], expected, tolerance)
    assert (found[:HEAD:997] == found[HEAD - 1]).all()


def cases(*entries):
    """Each entry ends in its forms."""
    return [
        pytest.param(*entry, form, id=f"{type(entry[0]).__name__}-{form}")
        for *entry, forms in entries
        for form in forms.split()
    ]


BOTH = "dense sparse"
START = SMALL[:3]
STUMPS = {"max_depth": 2, "random_state": 0}


@pytest.mark.parametrize(
    ("model", "attributes", "form"),
    cases(
        (preprocessing.StandardScaler(with_mean=False), "var_", "dense sparse sparse64"),
        (linear.LinearRegression(), "coef_", "dense"),
        (linear.Ridge(), "coef_", "dense"),
        (linear.Ridge(1e5, solver="lsqr", tol=1e-7), "coef_", "sparse"),
        (linear.RidgeClassifier(), "coef_", "dense"),
        (linear.Lasso(1e-4, tol=1e-9), "coef_", "dense"),
        (linear.LogisticRegression(max_iter=2), "coef_ intercept_", BOTH),
        (bayes.GaussianNB(var_smoothing=0), "theta_ var_", "dense"),
        (bayes.MultinomialNB(), "feature_count_", BOTH),
        (bayes.ComplementNB(), "feature_count_", "dense"),
        (bayes.BernoulliNB(binarize=4), "feature_count_", BOTH),
        (bayes.CategoricalNB(min_categories=80), "category_count_", "dense"),
        (cluster.KMeans(3, init=START, max_iter=2, tol=0), "cluster_centers_ inertia_", "dense"),
        (tree.DecisionTreeRegressor(**STUMPS), "feature_importances_", "dense"),
        (tree.ExtraTreeClassifier(**STUMPS, max_features=3), "feature_importances_", "dense"),
        (
            ensemble.RandomForestClassifier(1, **STUMPS, bootstrap=False),
            "feature_importances_",
            "dense",
        ),
    ),
)
def test_a_fit_is_that_on_weighted_rows(model, attributes, form):
    y = CLASSES if is_classifier(model) else VALUES
    expected = clone(model).fit(SMALL, y, sample_weight=WEIGHTS)
    with natively():
        found = clone(model).fit(huge(form), spread(y))
    for name in attributes.split():
        assert_near(getattr(found, name), getattr(expected, name), 1e-3)


@pytest.mark.parametrize(
    ("model", "method", "form"),
    cases(
        (preprocessing.StandardScaler(), "transform", "dense"),
        (preprocessing.MinMaxScaler(clip=True), "transform", "dense"),
        (preprocessing.Normalizer(), "transform", "dense"),
        (PCA(2), "transform", BOTH),
        (PCA(2), "score_samples", "dense"),
        (EmpiricalCovariance(), "mahalanobis", "dense"),
        (cluster.KMeans(3, random_state=0), "predict", "dense"),
        (cluster.MiniBatchKMeans(3, random_state=0), "transform", "dense"),
        (GaussianMixture(2, covariance_type="diag", random_state=0), "score_samples", "dense"),
        (linear.Ridge(), "predict", BOTH),
        (linear.LogisticRegression(), "predict_proba", "dense"),
        (bayes.GaussianNB(), "predict_joint_log_proba", "dense"),
        (bayes.BernoulliNB(binarize=4), "predict_proba", BOTH),
        (bayes.CategoricalNB(), "predict_proba", "dense"),
        (tree.DecisionTreeClassifier(**STUMPS), "apply", "dense"),
        (ensemble.RandomForestRegressor(2, **STUMPS), "predict", "dense"),
        (ensemble.IsolationForest(n_estimators=2, max_samples=8), "score_samples", "dense"),
        (ensemble.HistGradientBoostingRegressor(max_iter=2, **STUMPS), "predict", "dense"),
        (BoostingRegressor(n_estimators=2, max_depth=2, missing=0), "predict", BOTH),
    ),
)
def test_each_row_gets_its_own_result(model, method, form):
    model = clone(model).fit(SMALL, CLASSES if is_classifier(model) else VALUES)
    expected = getattr(model, method)(SMALL)
    with natively():
        assert_rows(getattr(model, method)(huge(form)), expected)


@pytest.mark.parametrize(
    ("model", "form"), cases((svm.SVR(), "dense"), (neighbors.KNeighborsRegressor(1), "dense"))
)
def test_each_row_is_compared_with_a_few_points(model, form):
    expected = model.fit(SMALL[1:5] + 0.1 * np.pi, VALUES[1:5]).predict(SMALL)
    with natively():
        assert_rows(model.predict(huge(form)), expected)


def test_a_served_model():
    model = hasten.trees.load(tree.DecisionTreeRegressor(**STUMPS).fit(SMALL, VALUES))
    assert_rows(model.predict(huge("dense")), model.predict(SMALL))
    assert_rows(model.predict_leaves(huge("dense")), model.predict_leaves(SMALL))


def test_shap_values():
    model = BoostingRegressor(n_estimators=1, max_depth=1).fit(SMALL, VALUES)
    assert_rows(model.shap_values(huge("dense")), model.shap_values(SMALL))


@pytest.mark.parametrize("form", BOTH.split())
def test_summaries(form):
    summary = hasten.stats.summarize(huge(form))
    assert (summary.count == ROWS).all()
    assert (summary.max == SMALL.max(axis=0)).all()
    assert_near(summary.mean, MEAN, 1e-9)


def test_a_column_major_matrix_and_one_of_over_2_to_the_31_rows():
    X = np.zeros((COLUMNS, ROWS), np.float32).T
    X[HEAD:] = SMALL[1:]
    assert_near(hasten.stats.summarize(X).mean, MEAN, 1e-9)
    summary = hasten.stats.summarize(huge("dense").reshape(-1, 1))
    assert (summary.count[0], summary.sum[0]) == (ROWS * COLUMNS, pytest.approx(SMALL.sum()))


def test_batches():
    def batches():
        yield from (huge("dense")[: HEAD + 1], huge("dense")[HEAD + 1 :])

    scaler = hasten.fit_batches(preprocessing.MaxAbsScaler(), batches)
    assert scaler.n_samples_seen_ == ROWS
    assert (scaler.max_abs_ == SMALL.max(axis=0)).all()


def test_quantiles():
    ranks = np.array([HEAD - 1, HEAD + 10, ROWS - 1])
    expected = np.sort(SMALL, axis=0)[ranks - HEAD + 1]
    assert_near(hasten.stats.quantiles(huge("dense"), ranks / (ROWS - 1)), expected)


@pytest.mark.parametrize(
    ("model", "form"),
    cases(
        (PCA(1), "dense"),
        (
            PCA(1, svd_solver="randomized", iterated_power=2, n_oversamples=1, random_state=0),
            "dense",
        ),
        (IncrementalPCA(1, batch_size=ROWS), "dense"),
        (TruncatedSVD(1, n_iter=3, n_oversamples=1, random_state=0), BOTH),
    ),
)
def test_the_first_component(model, form):
    with natively():
        model.fit(huge(form))
    assert_near(model.components_[0], np.abs(np.linalg.eigh(COVARIANCE)[1][:, -1]), 1e-3)


def test_a_mixture():
    means = np.array([SMALL[0], SMALL[1:].mean(axis=0)])
    given = {"weights_init": [0.5, 0.5], "means_init": means, "precisions_init": means * 0 + 1}
    with natively():
        model = GaussianMixture(2, covariance_type="diag", max_iter=1, **given).fit(huge("dense"))
    assert_near(model.weights_[1], TAIL / ROWS, 1e-2)
    assert_near(model.means_, means, 1e-2)


def test_mini_batches():
    model = cluster.MiniBatchKMeans(2, init=SMALL[:2], reassignment_ratio=0)
    with natively():
        model.partial_fit(huge("dense"))
    assert_rows(model.labels_, model.predict(SMALL.astype(np.float32)))
    assert model.labels_[HEAD:].any()


@pytest.mark.parametrize(
    ("model", "form"),
    cases(
        (linear.RidgeCV([1.0]), "dense"),
        (linear.LassoCV(alphas=[1e-4], cv=2, max_iter=10_000), "dense"),
        (svm.LinearSVR(loss="squared_epsilon_insensitive", max_iter=1, tol=1e-9), "dense"),
        (
            ensemble.HistGradientBoostingRegressor(
                max_iter=1, max_depth=3, learning_rate=1, early_stopping=False, random_state=0
            ),
            "dense",
        ),
    ),
)
def test_a_regressor_learns_the_tail(model, form):
    with natively():
        model.fit(huge(form), spread(VALUES))
    assert metrics.r2_score(VALUES, model.predict(SMALL), sample_weight=WEIGHTS) > 0.5


def test_a_booster_is_that_on_weighted_rows():
    model = BoostingClassifier(n_estimators=1, max_depth=2, base_score=0.5)
    expected = clone(model).fit(SMALL, CLASSES, sample_weight=WEIGHTS).predict_proba(SMALL)
    assert_near(model.fit(huge("dense"), spread(CLASSES)).predict_proba(SMALL), expected)


def test_neighbours_among_all_rows():
    with natively():
        model = neighbors.NearestNeighbors(n_neighbors=1).fit(huge("dense"))
        found = model.kneighbors(SMALL[-3:].astype(np.float32), return_distance=False)
    assert found.ravel().tolist() == [ROWS - 3, ROWS - 2, ROWS - 1]


def test_as_many_distances():
    points = SMALL[1 : 1 + COLUMNS, :2].astype(np.float32)
    expected = metrics.pairwise_distances(SMALL[:, :2], points)
    with natively():
        assert_rows(metrics.pairwise_distances(huge("dense")[:, :2], points), expected)


def test_a_split():
    with natively():
        train, test, rows, others = train_test_split(huge("dense"), np.arange(ROWS), random_state=0)
    for part, numbers in [(train, rows), (test, others)]:
        assert (part[numbers >= HEAD] == SMALL[numbers[numbers >= HEAD] - HEAD + 1]).all()


def test_the_last_value_is_checked():
    X = spread(SMALL, np.float32)
    X[-1, -1] = np.inf
    hasten.patch()
    with pytest.raises(ValueError, match="infinity"):
        hasten.stats.summarize(X)
    with pytest.raises(ValueError, match="infinity"):
        assert_all_finite(X)


# Those whose draws and sums do not hang on the number of columns.
WIDE = """KMeans MiniBatchKMeans LinearRegression Ridge Lasso LogisticRegression LinearSVC
    BoostingClassifier"""


@pytest.mark.parametrize("name", WIDE.split())
def test_empty_columns_in_a_sparse_matrix_change_nothing(name):
    workload = BY_NAME[f"{name}-sparse"]
    X = workload.data[0]
    wide = sp.hstack([sp.csr_matrix((X.shape[0], 2**32 // X.shape[0])), X], format="csr")
    model = workload.model()
    if "Means" in name:
        model.set_params(tol=0)  # It is relative to the mean variance.
    if name == "LinearSVC":
        model.set_params(dual=False)  # The shape would choose, and five sweeps do not converge.
    expected = workload.fit(clone(model)).predict(X)
    assert_near(workload.fit(model, wide).predict(wide), expected, 1e-3)
