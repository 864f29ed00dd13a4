"""Input at the edge of what floats hold, and types that scikit-learn treats in ways of its own."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn import (
    base,
    cluster,
    covariance,
    decomposition,
    manifold,
    metrics,
    mixture,
    neighbors,
    preprocessing,
)
from support import assert_close, assert_same_state, both, natively, outcome, table

import hasten
from hasten import native

X = table(40, 4)
Y = np.arange(40) % 3
WHOLE_GRAPH = sp.csr_matrix(np.arange(1, 65, dtype=np.uint8).reshape(8, 8))
SUMMING_SQUARES = [
    *(
        decomposition.PCA(2, svd_solver=name, random_state=0)
        for name in ("full", "covariance_eigh", "randomized")
    ),
    decomposition.IncrementalPCA(2),
    decomposition.TruncatedSVD(2, random_state=0),
    cluster.KMeans(3, random_state=0),
    cluster.MiniBatchKMeans(3, random_state=0),
]


def falling_back(action):
    """Its results under Hasten, whose last call must be scikit-learn's, and without."""
    expected = action()
    hasten.patch()
    with hasten.record() as calls:
        found = action()
    hasten.unpatch()
    assert calls[-1].backend == "sklearn"
    return found, expected


@pytest.mark.parametrize("model", SUMMING_SQUARES, ids=repr)
@pytest.mark.parametrize("scale", [1e-145, 1e-170, 1e-300])
def test_values_too_small_to_square_fall_back(model, scale):
    assert_same_state(*falling_back(lambda: base.clone(model).fit(X * scale)), 0)


@pytest.mark.parametrize("model", SUMMING_SQUARES, ids=repr)
@pytest.mark.parametrize("scale", [1e-130, 1e130])
def test_values_that_can_be_squared_stay_native(model, scale):
    assert_close(*both(lambda X: base.clone(model).fit(X).transform(X), X * scale))


@pytest.mark.parametrize("far", [[1e7, 0, 0, 0], [1e7, -1e6, 3e7, 1e5]])
def test_sparse_columns_far_from_zero_keep_their_digits(far):
    rows = np.where(X > 0, X, 0) + far
    found = native.covariance(sp.csr_matrix(rows))
    assert_close(found.covariance, np.cov(rows.T, bias=True), 1e-12)
    assert_close(found.mean, rows.mean(0), 1e-14)
    model = decomposition.IncrementalPCA(2, batch_size=20)
    assert_close(*both(lambda X: base.clone(model).fit(X).components_, sp.csr_matrix(rows)), 1e-8)


def test_the_precision_of_columns_on_scales_far_apart_keeps_its_digits():
    scales = np.array([1, 1e3, 1e6, 10])
    with natively():
        found = covariance.EmpiricalCovariance().fit(X * scales).precision_
    assert_close(found * np.outer(scales, scales), np.linalg.inv(np.cov(X.T, bias=True)), 1e-12)


@pytest.mark.parametrize("model", [cluster.MiniBatchKMeans(2), preprocessing.StandardScaler()])
def test_weights_beyond_the_type_of_the_table_get_the_same_error(model):
    def action():
        base.clone(model).partial_fit(X.astype(np.float32), sample_weight=np.full(len(X), 1e160))

    expected = outcome(action)
    hasten.patch()
    assert outcome(action) == expected is not None


def test_a_transform_that_falls_back_does_not_fit_again():
    def action():
        model = cluster.KMeans(3, random_state=np.random.RandomState(0))
        model.fit_transform(X * 1e170)
        return model.random_state

    assert_close(*falling_back(action))


def test_affinities_whose_weights_nearly_underflow():
    """Far neighbours that almost tie drive the bisection there."""
    distances = np.sqrt(33 + np.random.default_rng(0).random((30, 30)) / 8, dtype=np.float32)
    options = {"perplexity": 1.5, "metric": "precomputed", "init": "random", "random_state": 0}
    model = manifold.TSNE(learning_rate=1e-9, min_grad_norm=1e3, **options)
    assert_close(*both(lambda X: base.clone(model).fit(X).kl_divergence_, distances), 1e-5)


def test_tiny_columns_beside_a_constant_one_are_refused():
    beside = np.c_[X * 1e-170, np.ones(len(X))]
    for fit in (native.fit_pca, native.update_pca, native.fit_kmeans):
        with pytest.raises(native.NonFiniteError):
            fit(beside, 2)
        fit(beside.round(), 2)


@pytest.mark.parametrize(
    "action",
    [
        lambda X: neighbors.KNeighborsTransformer(n_neighbors=3).fit(X).kneighbors_graph(X),
        lambda X: neighbors.KNeighborsRegressor().fit(X, Y).predict(X),
        lambda X: preprocessing.StandardScaler().fit(X).var_,
    ],
)
def test_values_too_large_to_square_fall_back(action):
    assert_close(*falling_back(lambda: action(X * 1e300)), 0)


@pytest.mark.parametrize(
    ("model", "method"),
    [
        (decomposition.TruncatedSVD(4), "fit"),
        (decomposition.TruncatedSVD(4), "transform"),
        (decomposition.TruncatedSVD(4), "inverse_transform"),
        (covariance.EmpiricalCovariance(), "score"),
        (covariance.EmpiricalCovariance(), "mahalanobis"),
        (mixture.GaussianMixture(), "predict"),
        (neighbors.NearestNeighbors(), "kneighbors"),
        (neighbors.RadiusNeighborsRegressor(), "predict"),
        (decomposition.PCA(), "transform"),
        (cluster.KMeans(2), "predict"),
    ],
)
def test_numeric_strings_are_taken_only_where_scikit_learn_takes_them(model, method):
    model.fit(X, Y)
    expected = outcome(lambda: getattr(model, method)(X.astype(str)))
    hasten.patch()
    assert outcome(lambda: getattr(model, method)(X.astype(str))) == expected


@pytest.mark.parametrize(
    ("action", "given"),
    [
        (lambda X: covariance.EmpiricalCovariance().fit(X).location_, X.astype(">f4")),
        (
            lambda X: decomposition.TruncatedSVD(random_state=0).fit(np.float32(X)).transform(X),
            (X * X).astype(np.uint8),
        ),
        (
            lambda X: cluster.KMeans(2, random_state=0).fit_transform(X),
            pd.DataFrame(X).astype("Float32"),
        ),
        (
            lambda X: neighbors.NearestNeighbors(metric="precomputed").fit(X).kneighbors(X)[0],
            WHOLE_GRAPH,
        ),
        (
            lambda X: neighbors.LocalOutlierFactor(3, metric="precomputed").fit(X)._lrd,
            WHOLE_GRAPH,
        ),
    ],
)
def test_results_have_the_type_of_scikit_learns(action, given):
    assert_close(*both(action, given), 1e-4)


@pytest.mark.skipif(np.longdouble is np.float64, reason="long double is float64 here")
def test_models_that_hold_long_doubles_fall_back():
    model = covariance.EmpiricalCovariance().fit(X)
    model.location_ = model.location_.astype(np.longdouble)
    assert_close(*falling_back(lambda: model.score(X)), 0)
    model = neighbors.KNeighborsRegressor().fit(X, Y.astype(np.longdouble))
    assert_close(*falling_back(lambda: model.predict(X)), 0)


@pytest.mark.parametrize(
    "action",
    [
        lambda rows: metrics.pairwise_distances_argmin(
            rows, rows.astype("f4"), metric="sqeuclidean"
        ),
        lambda rows: (
            neighbors.NearestNeighbors(algorithm="brute", p=np.inf).fit(X).kneighbors(rows > 0)
        ),
    ],
)
def test_nearest_rows_refuse_the_sparse_input_that_scikit_learn_does(action):
    expected = outcome(lambda: action(sp.csr_matrix(X)))
    hasten.patch()
    assert expected is not None
    assert outcome(lambda: action(sp.csr_matrix(X))) == expected
