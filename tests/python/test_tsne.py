import re

import numpy as np
import pytest
import scipy.sparse as sp
from input_forms import BAD, FORMS, WHOLE
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits
from sklearn.manifold import TSNE, _t_sne
from sklearn.neighbors import NearestNeighbors, kneighbors_graph
from support import DEVICE, SKLEARN, assert_close, both, natively, needs_sklearn, outcome, table

import hasten
from hasten.native._tsne_steps import (
    Schedule,
    affinities_of_neighbors,
    affinities_of_pairs,
    descend,
)

DIGITS = load_digits().data


def assert_same_descent(affinities, objective, start):
    """Three iterations, after which rounding errors have not yet grown."""
    options = {"momentum": 0.5, "learning_rate": 100.0}
    found = descend(affinities, start, Schedule(end=3, exaggeration=4, **options), device=DEVICE)
    places, error, last = _t_sne._gradient_descent(objective, start, 0, 3, 50, **options)
    assert found.iteration == last
    assert found.divergence == pytest.approx(error, rel=1e-4)
    moves = found.places - start, places.reshape(start.shape) - start
    assert np.quantile(np.abs(moves[0] - moves[1]), 0.99) < 1e-3 * np.abs(moves[1]).max()


@pytest.mark.parametrize("dimensions", [1, 2, 3])
@pytest.mark.parametrize("spread", [1, 30])
def test_barnes_hut_takes_scikit_learns_steps(dimensions, spread):
    X = table(600, 8) * 20
    X[0] *= 30  # Its Gaussian underflows.
    search = NearestNeighbors(n_neighbors=31).fit(X)
    distances, rows = search.kneighbors()
    P = _t_sne._joint_probabilities_nn(search.kneighbors_graph(mode="distance").power(2), 10, 0) * 4
    start = (spread * table(600, dimensions, 1)).astype(np.float32)
    start[5:9] = start[4]

    def objective(places, compute_error):
        return _t_sne._kl_divergence_bh(places, P, max(dimensions - 1, 1), 600, dimensions)

    assert_same_descent(affinities_of_neighbors(rows, distances, 10), objective, start)


@pytest.mark.parametrize("dimensions", [1, 2, 3, 4, 7])
def test_the_exact_method_takes_scikit_learns_steps(dimensions):
    X = table(101, 8)
    P = _t_sne._joint_probabilities(cdist(X, X, "sqeuclidean"), 10, 0) * 4

    def objective(places, compute_error):
        return _t_sne._kl_divergence(places, P, max(dimensions - 1, 1), 101, dimensions)

    start = table(101, dimensions, 1, np.float32)
    assert_same_descent(affinities_of_pairs(X, 10, device=DEVICE), objective, start)


@pytest.mark.parametrize(
    ("rows", "options"),
    [(500, {"max_iter": 500}), (200, {"method": "exact", "metric": "cosine", "min_grad_norm": 0})],
    ids=str,
)
def test_the_divergence_is_as_low(rows, options):
    found, expected = both(lambda X: TSNE(random_state=0, **options).fit(X), DIGITS[:rows])
    assert found.kl_divergence_ <= 1.02 * expected.kl_divergence_
    assert vars(found).keys() == vars(expected).keys()
    for name, value in vars(expected).items():
        assert type(getattr(found, name)) is type(value), name
    assert (found.n_iter_, found.learning_rate_) == (expected.n_iter_, expected.learning_rate_)
    assert_close(found.embedding_, expected.embedding_, 2)


@pytest.mark.parametrize(
    "options",
    [
        {"verbose": 1, "init": "random"},
        {"verbose": 2, "method": "exact", "min_grad_norm": 10},
        {"verbose": 2, "init": table(60, 2), "min_grad_norm": 0, "max_iter": 250},
    ],
)
def test_verbose_lines_and_draws(options, capsys):
    def fit(X):
        random = np.random.RandomState(0)
        model = TSNE(perplexity=5, random_state=random, **({"max_iter": 300} | options)).fit(X)
        text = capsys.readouterr().out
        lines = re.sub(r"\d+\.\d+", "#", text), re.findall("sigma.*", text)
        return (
            lines,
            model.n_iter_,
            model.embedding_.dtype,
            type(model.kl_divergence_),
            random.rand(),
        )

    found, expected = both(fit, table(60, 5))
    assert found == expected


def quickly(X, **options):
    options = {"perplexity": 4, "max_iter": 260, "init": "random", "random_state": 0} | options
    return TSNE(**options).fit_transform(X)


@pytest.mark.parametrize("method", ["barnes_hut", "exact"])
def test_forms_of_input(method, tmp_path):
    with natively():
        expected = quickly(WHOLE, method=method)
        for name in FORMS.keys() - {"list", "polars"}:
            assert_close(quickly(FORMS[name](WHOLE, tmp_path), method=method), expected, 0, name)
        assert_close(quickly(cdist(WHOLE, WHOLE), method=method, metric="precomputed"), expected, 0)
    sparse = sp.csr_matrix(WHOLE)
    with natively(sparse):
        assert_close(quickly(sparse, method=method), quickly(WHOLE, method=method), 0)


@needs_sklearn(1, 8)
@pytest.mark.parametrize("method", ["barnes_hut", "exact"])
def test_sparse_rows_start_from_their_principal_components(method):
    with natively(sparse := sp.csr_matrix(WHOLE)):
        assert np.isfinite(quickly(sparse, method=method, init="pca")).all()


def test_a_precomputed_graph():
    X = table(60, 5)
    graph = kneighbors_graph(X, 20, mode="distance", include_self=True)
    with natively(graph):
        assert_close(quickly(graph, metric="precomputed"), quickly(X), 0)


@pytest.mark.parametrize("method", ["barnes_hut", "exact"])
def test_other_metrics_leave_only_the_distances(method):
    X = table(60, 5)
    hasten.patch()
    with hasten.record() as calls:
        found = quickly(X, metric="canberra", method=method)
    assert (calls[-1].estimator, calls[-1].backend) == ("TSNE", "sklearn")
    assert_close(found, quickly(cdist(X, X, "canberra"), metric="precomputed", method=method), 0)
    with hasten.config_context(fallback="error"), pytest.raises(hasten.FallbackError):
        quickly(X, metric="canberra", method=method)


@pytest.mark.parametrize(("rows", "method"), [(1200, "barnes_hut"), (400, "exact")])
def test_threads_change_nothing(rows, method):
    hasten.patch()
    places = []
    for threads in (1, 3):
        with hasten.config_context(threads=threads, device="cpu", fallback="error"):
            places.append(quickly(DIGITS[:rows], method=method, perplexity=30))
    assert_close(*places, 0)


@pytest.mark.parametrize("method", ["barnes_hut", "exact"])
def test_degenerate_problems_end(method):
    with natively():
        # From 1.10 on, a constant start gives way to a random one.
        assert quickly(np.ones((30, 3)), init="pca", method=method).any() == (SKLEARN >= (1, 10))
        assert quickly(WHOLE, learning_rate=1e38, method=method).shape == (60, 2)
        assert np.isfinite(quickly(WHOLE[:2], perplexity=1, method=method)).all()
        with pytest.raises(ValueError, match="NaN"):
            quickly(WHOLE, init=np.full((60, 2), np.nan), method=method)


@pytest.mark.parametrize(
    ("options", "X"),
    [
        *(({}, BAD[name]) for name in BAD if name != "narrow"),
        ({"method": "exact"}, BAD["nan"]),
        ({"metric": "nan_euclidean"}, BAD["nan"]),
        ({"n_components": 4}, WHOLE),
        ({"n_components": 3, "init": "pca"}, WHOLE[:, :2]),
        ({"init": np.zeros((59, 2))}, WHOLE),
        ({"metric": "precomputed"}, WHOLE),
        ({"metric": "precomputed"}, -WHOLE[:5]),
        ({"metric": "precomputed", "init": "pca"}, WHOLE[:5]),
        ({"metric": "precomputed"}, sp.eye(9, format="csr")),
        ({"metric": "precomputed", "method": "exact"}, sp.eye(9, format="csr")),
        ({"metric": "chebyshev", "method": "exact"}, sp.csr_matrix(WHOLE)),
    ],
)
def test_errors_are_scikit_learns(options, X):
    expected = outcome(lambda: quickly(X, **options))
    hasten.patch()
    assert outcome(lambda: quickly(X, **options)) == expected is not None


@pytest.mark.parametrize(
    "call",
    [
        lambda: affinities_of_neighbors([[1], [2]], [[1], [1]], 1),
        lambda: affinities_of_neighbors([[1], [0]], [[1], [np.nan]], 1),
        lambda: affinities_of_pairs(WHOLE, 0),
        lambda: affinities_of_pairs(WHOLE, 5, "precomputed"),
        lambda: descend(affinities_of_pairs(WHOLE, 5), WHOLE[1:], Schedule()),
        lambda: descend(affinities_of_pairs(WHOLE, 5), WHOLE, Schedule(check_every=0)),
        lambda: descend(affinities_of_neighbors([[1], [0]], [[1], [1]], 1), WHOLE[:2], Schedule()),
    ],
)
def test_bad_native_calls(call):
    with pytest.raises(ValueError):
        call()
