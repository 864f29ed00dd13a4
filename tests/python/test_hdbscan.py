import numpy as np
import pytest
import scipy.sparse as sp
from input_forms import BAD, FORMS, WHOLE, disordered
from scipy.spatial.distance import cdist
from sklearn.cluster import HDBSCAN
from sklearn.cluster._hdbscan import _tree
from sklearn.datasets import make_blobs
from sklearn.neighbors import kneighbors_graph
from support import (
    assert_close,
    assert_same_state,
    both,
    natively,
    outcome,
    sparse_table,
)

import hasten
from hasten.native._hierarchy import SpanningTree, cluster_hierarchy, medoids, reachability_tree


def blobs(rows, columns, centers=7):
    spreads = np.linspace(0.3, 2, centers)
    return make_blobs(rows, columns, centers=centers, cluster_std=spreads, random_state=0)[0]


def assert_same_model(found, expected, tolerance=0):
    """The same merges in the same order, and so the same labels."""
    trees = [vars(model).pop("_single_linkage_tree_") for model in (found, expected)]
    assert trees[0].dtype == trees[1].dtype
    for field in trees[1].dtype.names:
        assert_close(trees[0][field], trees[1][field], tolerance, field)
    assert_same_state(found, expected, tolerance)


def compare(X, tolerance=0, **options):
    found, expected = both(lambda X: HDBSCAN(copy=True, **options).fit(X), X)
    assert_same_model(found, expected, tolerance)
    return found


def compare_on_cpu(X, **options):
    expected = HDBSCAN(copy=True, **options).fit(X.copy())
    before = X.copy()
    with natively(sp.csr_matrix((1, 1))):
        found = HDBSCAN(copy=True, **options).set_params(copy=False).fit(X)
    assert_same_model(found.set_params(copy=True), expected)
    assert_close(X, before, 0)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"metric": "l1", "min_samples": 1},
        {"metric": "chebyshev", "min_cluster_size": 30},
        {"alpha": 0.6},
        {"alpha": 1.3, "min_samples": 12},
    ],
    ids=str,
)
@pytest.mark.parametrize("shape", [(2500, 2), (900, 6), (500, 40)])
def test_merges_are_scikit_learns(options, shape):
    assert compare(blobs(*shape), 1e-13, **options).labels_.max() > 0


@pytest.mark.parametrize("shape", [(2500, 2), (900, 6), (500, 40)])
def test_a_minkowski_power_gives_the_same_heights(shape):
    """scikit-learn takes roots with both NumPy and the C library, which differ under AVX-512."""
    model = HDBSCAN(copy=True, metric="minkowski", metric_params={"p": 3}, algorithm="ball_tree")
    assert_close(*both(lambda X: model.fit(X)._single_linkage_tree_["value"], blobs(*shape)), 1e-13)


def test_wide_rows_in_a_tree():
    compare(blobs(2200, 20, 3).astype(np.float32), 1e-13, min_cluster_size=10)


@pytest.mark.parametrize("min_samples", [1, 4, 25])
@pytest.mark.parametrize(("columns", "step"), [(1, 1), (2, 0.5), (3, 0.1), (3, 2), (12, 4)])
def test_tied_edges_fall_as_in_scikit_learn(columns, step, min_samples):
    compare(np.round(blobs(700, columns) / step) * step, min_samples=min_samples)


def test_rows_with_more_ties_than_are_kept():
    X = np.random.default_rng(0).integers(0, 2, (4000, 1)) * 3.0
    X[::40] += np.random.default_rng(1).random((100, 1))
    compare_on_cpu(X)


@pytest.mark.parametrize("method", ["eom", "leaf"])
@pytest.mark.parametrize("allows_one", [False, True])
@pytest.mark.parametrize(
    "options",
    [{}, {"max_cluster_size": 40}, {"min_cluster_size": 200}],
    ids=str,
)
@pytest.mark.parametrize("centers", [1, 7])
def test_selection(method, allows_one, options, centers):
    options = {"cluster_selection_method": method, "allow_single_cluster": allows_one} | options
    compare(blobs(300, 2, centers), **options)


@pytest.mark.parametrize("epsilon", [0.2, 0.6, 1.5, 50])
@pytest.mark.parametrize("allows_one", [False, True])
def test_epsilon_keeps_close_clusters_together(epsilon, allows_one):
    """With NumPy 2.4 scikit-learn fails on its way up the tree, so this takes that way itself."""
    options = {"cluster_selection_epsilon": epsilon, "allow_single_cluster": allows_one}
    with natively():
        model = HDBSCAN(copy=True, cluster_selection_method="leaf", **options).fit(blobs(400, 2))
    tree = _tree._condense_tree(model._single_linkage_tree_, 5)
    parents = {child: parent for parent, child, _, size in tree.tolist() if size > 1}
    births = {child: 1 / level for _, child, level, _ in tree.tolist()} | {400: np.inf}
    chosen = set()
    for cluster in parents.keys() - parents.values():
        while births[cluster] < epsilon and (allows_one or parents[cluster] != 400):
            cluster = parents[cluster]
        chosen.add(cluster)
    numbers = {cluster: number for number, cluster in enumerate(sorted(chosen))}
    assert_close(model.labels_, _tree._do_labelling(tree, chosen, numbers, allows_one, epsilon))


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
@pytest.mark.parametrize("is_sparse", [False, True])
def test_brute_force(metric, is_sparse):
    X = sparse_table(300, 30, density=0.6) if is_sparse else blobs(300, 5)
    options = {"algorithm": "brute", "metric": metric, "alpha": 2, "min_cluster_size": 3}
    found, expected = both(lambda X: HDBSCAN(copy=True, **options).fit(X), X)
    # Its matrix is symmetric only to rounding, which breaks some ties.
    assert_close(*(m._single_linkage_tree_["value"] for m in (found, expected)), 1e-9)
    if metric == "manhattan":
        assert_same_model(found, expected, 1e-13)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_precomputed_distances(dtype):
    X = np.round(blobs(300, 2), 1)
    distances = cdist(X, X).astype(dtype)
    compare_on_cpu(distances, metric="precomputed", alpha=1.5)
    distances[distances > 2] = np.inf
    with pytest.warns(UserWarning, match="value infinity") as caught:
        compare_on_cpu(np.asfortranarray(distances), metric="precomputed")
    assert len(caught) == 2


@pytest.mark.parametrize("form", [sp.csr_matrix, sp.csc_array, sp.lil_matrix])
def test_precomputed_graphs(form):
    graph = kneighbors_graph(blobs(300, 2, 2) % 7, 40, mode="distance")
    compare_on_cpu(form(graph.maximum(graph.T)), metric="precomputed", alpha=0.5)


@pytest.mark.parametrize("form", [np.asarray, np.float32, sp.csr_matrix])
def test_rows_that_are_not_finite(form):
    X = np.round(blobs(200, 3) * 8)
    X[[3, 150, 70], 0] = np.inf, np.nan, -np.inf
    X[[70, 9, 199], 1] = np.inf, -np.inf, np.nan
    assert set(compare(form(X)).labels_[[3, 150]]) == {-2, -3}


@pytest.mark.parametrize("metric", ["euclidean", "l1"])
@pytest.mark.parametrize("least", [8, 250])
def test_centers(metric, least):
    compare(blobs(300, 9), 1e-13, store_centers="both", metric=metric, min_cluster_size=least)


@pytest.mark.parametrize("form", FORMS)
def test_forms_of_input(form, tmp_path):
    X = FORMS[form](WHOLE, tmp_path)
    expected = HDBSCAN(3, copy=True).fit(X)
    with natively():
        found = HDBSCAN(3, copy=True).fit(X)
    assert_same_model(found, expected)


def test_disordered_sparse_rows():
    X = sp.csr_matrix(WHOLE)
    with natively(X):
        labels = [HDBSCAN(3, copy=True).fit_predict(form) for form in (X, disordered(X))]
    np.testing.assert_array_equal(*labels)


def test_threads_change_nothing():
    X, trees = np.round(blobs(20_000, 3), 1), []
    for threads in (1, 3):
        with hasten.config_context(threads=threads):
            trees.append(vars(reachability_tree(X, 6, device="cpu")))
    assert_close(*trees)


@pytest.mark.skipif(HDBSCAN().copy != "warn", reason="only 1.8 and 1.9 have that default")
def test_the_default_of_copy_warns():
    with natively(), pytest.warns(FutureWarning, match="`copy` will change"):
        HDBSCAN().fit(WHOLE)


@pytest.mark.parametrize(
    ("options", "X"),
    [
        *(({}, BAD[name]) for name in BAD if name not in ("nan", "narrow") and "inf" not in name),
        ({"min_samples": 1}, WHOLE[:1]),
        ({}, np.full((9, 2), np.nan)),
        ({"algorithm": "kd_tree"}, sp.csr_matrix(WHOLE)),
        ({"metric": "chebyshev"}, sp.csr_matrix(WHOLE)),
        ({"metric": "minkowski"}, WHOLE),
        ({"metric": "minkowski", "metric_params": {"p": 0.5}}, WHOLE),
        ({"metric": "infinity", "algorithm": "brute"}, WHOLE),
        ({"metric": "precomputed"}, WHOLE),
        ({"metric": "precomputed"}, WHOLE[:5]),
        ({"metric": "precomputed"}, np.full((6, 6), np.nan)),
        ({"metric": "precomputed"}, sp.csr_matrix(WHOLE[:5] + 1)),
        ({"metric": "precomputed"}, sp.eye(9, format="csr")),
        ({"metric": "precomputed"}, sp.block_diag([np.ones((6, 6))] * 2, "csr")),
        ({"metric": "precomputed", "store_centers": "both"}, np.ones((6, 6))),
        ({"store_centers": "centroid", "min_cluster_size": 2}, BAD["nan"]),
    ],
)
def test_errors_are_scikit_learns(options, X):
    model = HDBSCAN(copy=True, **options)
    expected = outcome(lambda: HDBSCAN(copy=True, **options).fit(X))
    hasten.patch()
    assert outcome(lambda: model.fit(X)) == expected is not None
    assert vars(model).keys() == model.get_params().keys()


@pytest.mark.parametrize(
    "call",
    [
        lambda: reachability_tree(WHOLE, 61),
        lambda: reachability_tree(WHOLE, 3, alpha=0),
        lambda: reachability_tree(WHOLE * 1e200, 3),
        lambda: cluster_hierarchy(SpanningTree([0, 1], [1, 0], [1, 2]), 2),
        lambda: cluster_hierarchy(SpanningTree([0, 1], [1, 3], [1, 2]), 2),
        lambda: cluster_hierarchy(SpanningTree([0, 1], [1, 2], [2, np.nan]), 2),
        lambda: cluster_hierarchy(SpanningTree([0, 1], [1, 2], [1, 2]), 1),
        lambda: medoids(WHOLE, [0, 0, 60], np.ones(60)),
        lambda: medoids(WHOLE, [0, 60], np.ones(59)),
    ],
)
def test_bad_native_calls(call):
    with pytest.raises(ValueError):
        call()
