import re

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from support import (
    assert_close,
    assert_same_state,
    both,
    natively,
    sparse_table,
    table,
    tolerance_for,
)

import hasten


@pytest.mark.filterwarnings("ignore:Number of distinct clusters")
@pytest.mark.parametrize("algorithm", ["lloyd", "elkan"])
@pytest.mark.parametrize("init", ["k-means++", "random", "given"])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    "X", [table(1500, 9), table(1100, 120), sparse_table(500, 40)], ids=["narrow", "wide", "sparse"]
)
def test_fit_gives_the_same_model(X, weighted, init, algorithm):
    weights = np.random.default_rng(1).integers(0, 4, X.shape[0]) * 0.3 if weighted else None
    options = {"init": table(17, X.shape[1], 2)} if init == "given" else {"init": init, "n_init": 3}
    options |= {"algorithm": algorithm, "random_state": 0}
    assert_same_state(*both(lambda X: KMeans(17, **options).fit(X, sample_weight=weights), X))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("make", [table, sparse_table])
@pytest.mark.parametrize("rows", [1, 5, 300])
def test_a_stock_model_is_served(make, dtype, rows):
    model = KMeans(6, random_state=0).fit(make(200, 11, 0, dtype))
    X, weights = make(300, 11, 1, dtype)[:rows], np.arange(rows) + 0.5
    for method in ("predict", "transform", "score"):
        assert_close(*both(lambda X, name=method: getattr(model, name)(X), X), tolerance_for(dtype))
    assert_close(*both(lambda X: model.score(X, sample_weight=weights), X), tolerance_for(dtype))


@pytest.mark.parametrize("method", ["fit_predict", "fit_transform"])
def test_fit_and_apply(method):
    assert_close(*both(lambda X: getattr(KMeans(5, random_state=0), method)(X), table(300, 4)))


@given(
    st.integers(60, 400),
    st.integers(1, 130),
    st.integers(1, 12),
    st.integers(0, 2**32 - 1),
    st.sampled_from([0, 1e-4, 0.1]),
)
def test_any_shape(rows, columns, clusters, seed, tol):
    X = np.random.default_rng(seed).normal(size=(rows, columns))
    assert_same_state(
        *both(
            lambda X: KMeans(clusters, init="random", n_init=1, tol=tol, random_state=seed).fit(X),
            X,
        )
    )


@pytest.mark.parametrize("form", [np.asarray, sp.csr_matrix])
@pytest.mark.parametrize("empty", [1, 6])
def test_empty_clusters_take_the_same_rows(form, empty):
    X = table(400, 5)
    init = X[:10].copy()
    init[1 : 1 + empty] += 1000
    assert_same_state(*both(lambda X: KMeans(10, init=init).fit(X), form(X)))


def test_empty_clusters_among_millions_of_rows():
    X = table(2**20 + 9, 2)
    init = np.vstack([X[:2], X[:1] + 1000])
    assert_same_state(*both(lambda X: KMeans(3, init=init, max_iter=2).fit(X), X))


def test_too_few_distinct_rows_warn():
    X = np.repeat([[0.0, 0], [1, 0], [0, 1]], 4, axis=0)
    with pytest.warns(ConvergenceWarning, match=r"distinct clusters \(3\)"), natively():
        model = KMeans(5, random_state=0).fit(X)
    assert model.inertia_ < 1e-20


def test_float32_far_from_zero_gives_the_float64_model():
    X = (table(3000, 8) + 1e4).astype(np.float32)
    expected = KMeans(12, random_state=0).fit(X.astype(np.float64))
    with natively():
        found = KMeans(12, random_state=0).fit(X)
    np.testing.assert_array_equal(found.labels_, expected.labels_)
    np.testing.assert_array_equal(
        found.cluster_centers_, expected.cluster_centers_.astype(np.float32)
    )
    assert found.inertia_ == pytest.approx(expected.inertia_, rel=1e-9)


@pytest.mark.parametrize("scale", [1e-100, 1e100])
def test_extreme_scales(scale):
    assert_same_state(*both(lambda X: KMeans(20, random_state=0).fit(X), table(1200, 10) * scale))


def test_heavy_tails():
    X = np.random.default_rng(0).standard_cauchy((3000, 10))
    assert_same_state(
        *both(lambda X: KMeans(20, init="random", n_init=1, random_state=0).fit(X), X)
    )


@pytest.mark.parametrize("init", ["k-means++", "random"])
def test_the_generator_is_left_where_scikit_learn_leaves_it(init):
    def draw_after_fit(X):
        state = np.random.RandomState(3)
        np.random.seed(4)
        KMeans(30, init=init, n_init=2, random_state=state).fit(X)
        KMeans(30, init=init, n_init=2).fit(X)
        return state.random_sample(), np.random.random_sample()

    found, expected = both(draw_after_fit, table(90, 3))
    assert found == expected


def test_a_callable_init_sees_centred_data():
    def init(X, n_clusters, random_state):
        return X[random_state.choice(len(X), n_clusters, replace=False)] * 0.9

    assert_same_state(
        *both(lambda X: KMeans(4, init=init, random_state=0).fit(X), table(200, 3) + 50)
    )


@pytest.mark.parametrize("algorithm", ["lloyd", "elkan"])
@pytest.mark.parametrize("tol", [0, 0.01])
def test_verbose_prints_the_same_lines(capsys, algorithm, tol):
    def lines(X):
        KMeans(4, n_init=2, tol=tol, algorithm=algorithm, verbose=1, random_state=0).fit(X)
        return re.sub(
            r"\d+\.\d+", lambda number: f"{float(number[0]):.6g}", capsys.readouterr().out
        )

    found, expected = both(lines, table(200, 3))
    assert found == expected


@pytest.mark.parametrize(
    "X",
    [table(30_000, 6), table(6000, 128), sparse_table(8000, 60)],
    ids=["narrow", "wide", "sparse"],
)
def test_threads_change_no_bit(X):
    def fit(threads):
        with natively(X), hasten.config_context(threads=threads):
            return KMeans(24, max_iter=12, random_state=0).fit(X)

    assert_same_state(fit(5), fit(1), tolerance=0)
