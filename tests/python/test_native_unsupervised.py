"""Clusters, mixtures, factors and embeddings from `hasten.native`, as a user would call them."""

import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn import cluster, decomposition, manifold, mixture, neighbors
from support import needs_sklearn, table

from hasten import native

X = table(150, 4) + 12 * np.eye(3, 4)[np.arange(150) % 3]
WEIGHTS = np.arange(150) % 4 + 0.5
SPOILED = np.where(np.arange(4) == 2, np.nan, X)


def assert_near(found, expected):
    np.testing.assert_allclose(found, expected, rtol=1e-8, atol=1e-10)


@needs_sklearn(1, 9)
@pytest.mark.parametrize("form", [np.asarray, np.ndarray.tolist, sp.csr_matrix])
@pytest.mark.parametrize("weights", [None, WEIGHTS])
def test_mini_batch_kmeans(form, weights):
    options = {"batch_size": 32, "n_init": 2, "random_state": 0}
    found = native.fit_mini_batch_kmeans(form(X), 5, weights, **options)
    expected = cluster.MiniBatchKMeans(5, **options).fit(X, sample_weight=weights)
    assert_near(found.centers, expected.cluster_centers_)
    assert_near(found.inertia, expected.inertia_)
    assert found.steps == expected.n_steps_
    np.testing.assert_array_equal(found.labels, expected.labels_)


def test_mini_batch_steps_leave_the_earlier_fit_alone():
    expected, state = cluster.MiniBatchKMeans(3, random_state=0), np.random.RandomState(0)
    found = None
    for batch in np.split(X, 5):
        earlier, stored = found, pickle.dumps(found)
        found = native.update_mini_batch_kmeans(batch, 3, earlier=earlier, random_state=state)
        assert pickle.dumps(earlier) == stored
        assert_near(found.centers, expected.partial_fit(batch).cluster_centers_)
    assert found.counts.sum() == len(X)


@pytest.mark.parametrize("kind", ["full", "tied", "diag", "spherical"])
def test_mixture(kind):
    found = native.fit_mixture(X, 3, covariance_type=kind, random_state=0)
    expected = mixture.GaussianMixture(3, covariance_type=kind, random_state=0).fit(X)
    model = pickle.loads(pickle.dumps(found.model))
    assert found.converged
    assert_near(found.covariances, expected.covariances_)
    assert_near(native.mixture_log_densities(X, model), expected.score_samples(X))
    assert_near(native.mixture_probabilities(X, model), expected.predict_proba(X))
    np.testing.assert_array_equal(native.mixture_labels(X, model), expected.predict(X))


def test_a_mixture_goes_on_from_an_earlier_one():
    options = {"init": "random", "tol": 0, "random_state": 0}
    whole = native.fit_mixture(X, 3, max_iter=6, **options)
    half = native.fit_mixture(X, 3, max_iter=3, **options)
    rest = native.fit_mixture(X, 3, max_iter=3, **vars(half.model), **options)
    assert_near(rest.lower_bounds, whole.lower_bounds[3:])


@pytest.mark.parametrize("solver", ["randomized", "arpack"])
@pytest.mark.parametrize("form", [np.asarray, sp.csc_array])
def test_truncated_svd(solver, form):
    found = native.fit_truncated_svd(form(X), 2, solver=solver, transforms=True, random_state=0)
    expected = decomposition.TruncatedSVD(2, algorithm=solver, random_state=0)
    assert_near(found.coordinates, expected.fit_transform(X))
    assert_near(found.variances / found.total_variance, expected.explained_variance_ratio_)


def test_hdbscan_whole_and_in_steps():
    found = native.hdbscan(X, 10, min_samples=4)
    expected = cluster.HDBSCAN(10, min_samples=4, copy=True).fit(X)
    np.testing.assert_array_equal(found.labels, expected.labels_)
    assert_near(found.probabilities, expected.probabilities_)
    assert_near(found.distances, expected._single_linkage_tree_["value"])

    leaves = native.cluster_hierarchy(native.reachability_tree(X, 4), 5, takes_leaves=True)
    expected.set_params(min_cluster_size=5, cluster_selection_method="leaf")
    np.testing.assert_array_equal(leaves.labels, expected.fit_predict(X))
    assert native.medoids([[0], [1], [5], [7], [8], [9]], [0, 3, 6], np.ones(6)).tolist() == [1, 4]


def test_dbscan():
    found, expected = native.dbscan(X, 1.5, 4, WEIGHTS), cluster.DBSCAN(1.5, min_samples=4)
    np.testing.assert_array_equal(found.labels, expected.fit_predict(X, sample_weight=WEIGHTS))
    np.testing.assert_array_equal(found.cores, expected.core_sample_indices_)


def test_local_outliers_of_the_rows_and_of_new_ones():
    search = native.NeighborSearch(X[:100], p=1)
    expected = neighbors.LocalOutlierFactor(7, p=1, novelty=True).fit(X[:100])
    own = native.local_outliers(search.nearest(None, 7))
    assert_near(own.factors, -expected.negative_outlier_factor_)
    new = native.local_outliers(search.nearest(X[100:], 7), points=own)
    assert_near(new.factors, -expected.score_samples(X[100:]))


def test_an_election():
    found = native.elect([0, 3, 4], [1, 0, 1, 2], 3, weights=[1, 6, 1, 1], with_shares=True)
    assert found.winners.tolist() == [0, 2]
    assert_near(found.shares, [[0.75, 0.25, 0], [0, 0, 1]])


@pytest.mark.parametrize("method", ["barnes_hut", "exact"])
@pytest.mark.parametrize("init", ["pca", "random"])
def test_tsne_keeps_neighbours_together(method, init):
    options = {"perplexity": 8, "method": method, "init": init, "max_iter": 400, "random_state": 0}
    found = native.fit_tsne(X[:60], 2, **options)
    assert (found.places.shape, found.places.dtype, found.iterations) == ((60, 2), "f4", 400)
    assert manifold.trustworthiness(X[:60], found.places) > 0.97
    np.testing.assert_array_equal(found.places, native.fit_tsne(X[:60], 2, **options).places)


@pytest.mark.parametrize("method", ["barnes_hut", "exact"])
def test_tsne_follows_the_schedule_of_scikit_learn(method):
    """With steps so small that rounding errors do not grow."""
    start = np.random.default_rng(0).normal(size=(30, 2))
    options = {"perplexity": 5, "method": method, "learning_rate": 1e-4, "max_iter": 300}
    found = native.fit_tsne(X[:30], 2, init=start, **options)
    expected = manifold.TSNE(init=start.copy(), **options).fit(X[:30])
    np.testing.assert_allclose(found.places, expected.embedding_, atol=1e-3)
    np.testing.assert_allclose(found.divergence, expected.kl_divergence_, 1e-4)


FITS = [
    lambda X, count=2: native.fit_mini_batch_kmeans(X, count),
    lambda X, count=2: native.update_mini_batch_kmeans(X, count),
    lambda X, count=2: native.fit_mixture(X, count),
    lambda X, count=2: native.fit_truncated_svd(X, count, transforms=True),
    lambda X, count=2: native.hdbscan(X, count),
    lambda X, count=2: native.fit_tsne(X, count, perplexity=3, max_iter=2),
    lambda X, count=2: native.local_outliers(native.NeighborSearch(X).nearest(None, count)),
]


@pytest.mark.parametrize("fit", FITS)
def test_bad_tables_and_counts_are_errors(fit):
    with pytest.raises(native.NonFiniteError):
        fit(SPOILED)
    for bad in (X[:0], X[:1], X[0], X[None], X + 1j, [["a"]], None):
        with pytest.raises(ValueError):
            fit(bad)
    for count in (0, -1, 151, 10**30):
        with pytest.raises(ValueError):
            fit(X, count)
    with pytest.raises(TypeError, match="must be an integer"):
        fit(X, 2.5)


def _model():
    return native.fit_mixture(X, 2, random_state=0).model


def _own_factors():
    return native.local_outliers(native.NeighborSearch(X[:9]).nearest(None, 3))


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: native.fit_mini_batch_kmeans(X, 2, batch_size=0), "batch_size"),
        (lambda: native.fit_mini_batch_kmeans(X, 2, max_iter=0), "one step"),
        (lambda: native.fit_mini_batch_kmeans(X, 2, WEIGHTS[1:]), "sample_weight"),
        (lambda: native.fit_mini_batch_kmeans(X, 2, -WEIGHTS), "negative"),
        (lambda: native.fit_mini_batch_kmeans(X, 2, init=X[:3]), "shape"),
        (lambda: native.fit_mini_batch_kmeans(X, 2, init=X[0]), "two dimensions"),
        (lambda: native.update_mini_batch_kmeans(X[:, :2], 2, earlier=FITS[0](X)), "shape"),
        (lambda: native.fit_mixture(X, 2, covariance_type="round"), "covariance_type"),
        (lambda: native.fit_mixture(X, 2, init="best"), "init"),
        (lambda: native.fit_mixture(X, 2, means=X[:3]), "shape"),
        (lambda: native.fit_mixture(X * 0, 1, reg_covar=0), "positive definite"),
        (lambda: native.fit_mixture(sp.csr_matrix(X), 2), "dense"),
        (lambda: native.mixture_labels(X[:, :3], _model()), "shape|features"),
        (lambda: native.fit_truncated_svd(X, 2, solver="full"), "solver"),
        (lambda: native.hdbscan(X, 5, metric="hamming"), "metric"),
        (lambda: native.cluster_hierarchy(native.SpanningTree([0], [1, 2], [1]), 2), "each edge"),
        (lambda: native.fit_tsne(X, 2, perplexity=150), "perplexity"),
        (lambda: native.fit_tsne(X, 2, method="fft"), "method"),
        (lambda: native.fit_tsne(X, 2, init=X), "init has shape"),
        (lambda: native.fit_tsne(X, 2, init="spectral"), "init"),
        (lambda: native.fit_tsne(X, 4), "three dimensions"),
        (lambda: native.fit_tsne(X @ X.T, 2, metric="precomputed"), "precomputed"),
        (lambda: native.local_outliers(native.NeighborSearch(X).within(None, 3)), "one number"),
        (
            lambda: native.local_outliers(
                native.NeighborSearch(X).nearest(X, 3), points=_own_factors()
            ),
            "out of range",
        ),
    ],
)
def test_bad_arguments_are_named(call, words):
    with pytest.raises(ValueError, match=words):
        call()
