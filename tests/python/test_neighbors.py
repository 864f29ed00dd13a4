import copy
import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from input_forms import BAD, FORMS, WHOLE, disordered, hashed
from scipy.spatial.distance import cdist
from sklearn.neighbors import (
    KDTree,
    KNeighborsClassifier,
    KNeighborsRegressor,
    NearestNeighbors,
    RadiusNeighborsClassifier,
    RadiusNeighborsRegressor,
)
from support import (
    assert_close,
    assert_same_state,
    both,
    natively,
    outcome,
    run_python,
    sparse_table,
    table,
)

import hasten
from hasten import native

METRICS = [
    {},
    {"metric": "manhattan"},
    {"metric": "chebyshev"},
    {"p": 3},
    {"p": 1.5},
    {"metric": "cosine"},
]


def assert_same_lists(found, expected, tolerance=1e-9):
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
    assert list(map(len, found)) == list(map(len, expected))
    assert_close(np.concatenate(found), np.concatenate(expected), tolerance)


@pytest.mark.parametrize("metric", METRICS, ids=str)
@pytest.mark.parametrize("shape", [(700, 3), (300, 12), (250, 40)])
@pytest.mark.parametrize("asked", [None, 1, 90])
def test_searches_match(metric, shape, asked):
    queries = asked and table(*shape, seed=0)[:asked] + table(asked, shape[1], seed=1) / 9

    def search(X):
        model = NearestNeighbors(n_neighbors=7, **metric).fit(X)
        stored = pickle.loads(pickle.dumps(model))
        nearest = model.kneighbors(queries)
        radius = np.median(nearest[0][:, -1]) * 1.001
        return stored, nearest, model.radius_neighbors(queries, radius, sort_results=True)

    found, expected = both(search, table(*shape))
    assert_same_state(found[0], expected[0])
    for k in range(2):
        assert_close(found[1][k], expected[1][k])
        assert_same_lists(found[2][k], expected[2][k])


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
@pytest.mark.parametrize("forms", ["ss", "sd", "ds"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_sparse_rows(metric, forms, dtype):
    X, queries = (sparse_table(rows, 60, rows, dtype) for rows in (200, 30))
    points = X if forms[0] == "s" else X.toarray()
    queries = queries if forms[1] == "s" else queries.toarray()
    found, expected = both(
        lambda _: NearestNeighbors(metric=metric).fit(points).kneighbors(queries), X
    )
    assert_close(found[0], expected[0], 1e-9 if dtype == np.float64 else 1e-6)
    assert_close(found[1], expected[1])


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
def test_hashed_columns_cost_nothing(metric):
    X = sparse_table(80, 20)
    with natively(X):
        found, expected = (
            NearestNeighbors(metric=metric).fit(A[:50]).kneighbors(A) for A in (hashed(X), X)
        )
    assert_close(found, expected)


def test_sparse_rows_in_disorder():
    X = sparse_table(80, 20)
    with natively(X):
        found, expected = (NearestNeighbors().fit(A).kneighbors(A) for A in (disordered(X), X))
    assert_close(found[0], expected[0])
    assert_close(found[1], expected[1])


@given(st.data())
def test_any_shape_gives_the_nearest_and_the_lowest_among_equals(data):
    rows = data.draw(st.sampled_from([1, 2, 63, 65, 300, 2500]))
    columns = data.draw(st.sampled_from([1, 2, 7, 8, 33, 70]))
    random = np.random.default_rng(data.draw(st.integers(0, 99)))
    X = random.integers(0, data.draw(st.sampled_from([1, 2, 5, 1000])), (rows, columns)) + 0.0
    queries = X[random.integers(0, rows, data.draw(st.sampled_from([1, 5, 20, 600])))] + 1
    count = min(rows, data.draw(st.sampled_from([1, 4, 70])))
    metric = data.draw(st.sampled_from(["euclidean", "cityblock", "chebyshev"]))
    algorithm = data.draw(st.sampled_from(["brute", "kd_tree"]))
    with natively():
        model = NearestNeighbors(metric=metric, algorithm=algorithm).fit(X)
        distances, found = model.kneighbors(queries, count)
    truth = cdist(queries, X, metric)
    np.testing.assert_array_equal(found, truth.argsort(kind="stable")[:, :count])
    np.testing.assert_array_equal(distances, np.sort(truth)[:, :count])


@pytest.mark.parametrize("columns", [3, 20, 100])
def test_float32_far_from_the_origin(columns):
    X = (table(3000, columns) + 1e4).astype(np.float32)
    X[::2] -= 2e4
    with natively():
        distances, found = NearestNeighbors().fit(X).kneighbors(X[:600])
    truth = cdist(X[:600], X)
    np.testing.assert_array_equal(found, truth.argsort(kind="stable")[:, :5])
    assert_close(distances, np.sort(truth)[:, :5], 1e-14)


def test_duplicates_crowd_a_row_out_of_its_own_list():
    with natively():
        distances, found = NearestNeighbors(n_neighbors=2).fit(np.ones((5, 2))).kneighbors()
    assert not distances.any()
    assert (found != np.arange(5)[:, None]).all()


def test_results_do_not_depend_on_threads():
    X, queries = np.round(table(9000, 30)), np.round(table(6, 30, seed=1))
    results = []
    for threads in (1, 2, 5):
        with natively(), hasten.config_context(threads=threads):
            model = NearestNeighbors(radius=8).fit(X)
            results.append(
                [*model.kneighbors(queries), model.radius_neighbors_graph(queries).indices]
            )
    assert_close(results[1:], results[:2], 0)


@pytest.mark.parametrize("mode", ["connectivity", "distance"])
@pytest.mark.parametrize("metric", ["euclidean", "precomputed"])
def test_graphs(mode, metric):
    X = table(120, 4)

    def graphs(X):
        model = NearestNeighbors(radius=1.5, metric=metric).fit(X)
        return model.kneighbors_graph(mode=mode), model.radius_neighbors_graph(X[:9], mode=mode)

    for found, expected in zip(
        *both(graphs, X if metric == "euclidean" else cdist(X, X)), strict=True
    ):
        assert_close(found, expected)


def test_a_radius_for_each_query():
    radii = np.linspace(0, 2, 30)
    found, expected = both(
        lambda X: NearestNeighbors().fit(X).radius_neighbors(X[:30], radii, sort_results=True),
        table(200, 3),
    )
    assert_same_lists(found[1], expected[1])


def inverse_square(distances):
    return 1 / (1 + distances**2)


@pytest.mark.filterwarnings("ignore:Outlier label", "ignore:One or more samples")
@pytest.mark.parametrize("weights", ["uniform", "distance", inverse_square])
@pytest.mark.parametrize("outputs", [1, 3])
@pytest.mark.parametrize(
    "make",
    [
        KNeighborsClassifier,
        KNeighborsRegressor,
        lambda: RadiusNeighborsClassifier(outlier_label="most_frequent"),
        lambda: RadiusNeighborsClassifier(outlier_label="z"),
        RadiusNeighborsRegressor,
    ],
)
def test_predictions_match(make, outputs, weights):
    X = table(400, 3)
    y = table(400, outputs, seed=1).squeeze().astype(np.float32)
    if hasattr(make(), "predict_proba"):
        y = np.array(list("abc"))[np.digitize(y, [-1, 1])]
    queries = np.r_[X[:20], X[20:90] + 0.3, X[:2] + 50]

    def predict(X):
        model = make().set_params(weights=weights).fit(X, y)
        stored = pickle.loads(pickle.dumps(model))
        shares = model.predict_proba(queries) if hasattr(model, "predict_proba") else np.zeros(1)
        return (
            stored,
            model.predict(queries),
            np.array(shares),
            model.score(X[:50], y[:50]) if outputs == 1 else 0,
        )

    found, expected = both(predict, X)
    assert_same_state(found[0], expected[0])
    for ours, theirs in zip(found[1:], expected[1:], strict=True):
        assert_close(ours, theirs, 1e-6 if y.dtype.kind == "f" else 1e-12)


def test_one_class():
    found, expected = both(
        lambda X: KNeighborsClassifier().fit(X, [4] * 9).predict_proba(X), table(9, 2)
    )
    assert_close(found, expected)


@pytest.mark.parametrize("form", FORMS)
def test_input_as_users_keep_it(form, tmp_path):
    with natively():
        expected = KNeighborsRegressor(weights="distance").fit(WHOLE, WHOLE[:, 0]).predict(None)
        X = FORMS[form](WHOLE, tmp_path)
        model = KNeighborsRegressor(weights="distance").fit(X, WHOLE[:, 0])
        assert_close(model.predict(None), expected, 0)
        assert_close(model.predict(X), WHOLE[:, 0], 0)


@pytest.mark.parametrize("name", BAD)
def test_bad_input_gets_scikit_learns_error(name):
    fitted = NearestNeighbors(algorithm="brute").fit(WHOLE)
    actions = [
        lambda: KNeighborsClassifier().fit(BAD[name], WHOLE[:, 0] > 50),
        lambda: NearestNeighbors().fit(BAD[name]).kneighbors(WHOLE),
        lambda: fitted.kneighbors(BAD[name]),
        lambda: fitted.radius_neighbors(BAD[name]),
    ]
    expected = list(map(outcome, actions))
    hasten.patch()
    assert list(map(outcome, actions)) == expected


@pytest.mark.parametrize(
    "action",
    [
        lambda: NearestNeighbors().kneighbors(WHOLE),
        lambda: NearestNeighbors().fit(WHOLE).kneighbors(WHOLE, 61),
        lambda: NearestNeighbors().fit(WHOLE).kneighbors(None, 60),
        lambda: NearestNeighbors().fit(WHOLE).kneighbors(WHOLE, 2.5),
        lambda: NearestNeighbors().fit(WHOLE).kneighbors(sp.csr_matrix(WHOLE)),
        lambda: NearestNeighbors(algorithm="brute").fit(WHOLE).radius_neighbors(WHOLE, -1),
        lambda: NearestNeighbors(metric="cosine", algorithm="kd_tree").fit(WHOLE),
        lambda: NearestNeighbors(metric="chebyshev").fit(sp.csr_matrix(WHOLE)),
        lambda: NearestNeighbors(metric="precomputed").fit(WHOLE),
        lambda: KNeighborsClassifier().fit(WHOLE, WHOLE[:, 0] + 0.5),
        lambda: KNeighborsRegressor().fit(WHOLE, WHOLE[:, 0] * np.nan),
        lambda: RadiusNeighborsClassifier().fit(WHOLE, WHOLE[:, 0] > 9).predict(WHOLE + 50),
    ],
)
def test_bad_requests_get_scikit_learns_error(action):
    expected = outcome(action)
    hasten.patch()
    assert outcome(action) == expected is not None


def test_the_tree_is_built_for_those_who_ask(tmp_path):
    X = table(300, 3)
    with natively():
        model = NearestNeighbors().fit(X)
        expected = model.kneighbors(X[:9])
    assert isinstance(model._tree, KDTree)
    assert_close(copy.deepcopy(model).kneighbors(X[:9]), expected)
    (tmp_path / "model").write_bytes(pickle.dumps((model, X[:9], expected[1])))
    run_python(
        cwd=tmp_path,
        code="""
        import pathlib, pickle, sys
        sys.modules["hasten"] = None
        model, X, expected = pickle.loads(pathlib.Path("model").read_bytes())
        assert (model.kneighbors(X)[1] == expected).all()
    """,
    )


@pytest.mark.parametrize("algorithm", ["kd_tree", "brute"])
def test_stock_models_are_served_and_new_rows_are_noticed(algorithm):
    X = table(200, 3)
    model = NearestNeighbors(n_neighbors=1, algorithm=algorithm).fit(X)
    with natively():
        assert model.kneighbors(X[7:8], return_distance=False) == 7
        X[:] = X[::-1].copy()
        if algorithm == "kd_tree":
            model.fit(X)
        assert model.kneighbors(X[7:8], return_distance=False) == 7
        model._fit_X = np.roll(X, 1, axis=0)
        assert model.kneighbors(X[7:8], return_distance=False) == 8


def test_the_native_functions_check_their_arguments():
    search = native.NeighborSearch(WHOLE)
    for action, message in [
        (lambda: search.nearest(None, 60), "number of neighbours"),
        (lambda: search.nearest(WHOLE[:, :2], 1), "2 features"),
        (lambda: search.within(WHOLE, [1, 2]), "2 values"),
        (lambda: search.within(WHOLE, np.nan), "NaN"),
        (lambda: native.NeighborSearch(WHOLE, p=0).nearest(None, 1), "positive"),
        (lambda: native.elect([0, 2], [0, 2], 2), "out of range"),
        (lambda: native.weighted_means([0, 3], np.ones((2, 1))), "offsets"),
    ]:
        with pytest.raises(ValueError, match=message):
            action()


def test_a_distance_that_is_stored_twice_counts_once():
    graph = sp.csr_matrix((np.ones(6), [1, 1, 0, 2, 0, 1], [0, 2, 4, 6]), (3, 3))
    model = NearestNeighbors(n_neighbors=2, metric="precomputed").fit(1 - np.eye(3))
    expected = outcome(lambda: model.kneighbors(sp.csr_matrix(graph.toarray())))
    assert expected[0] is ValueError
    hasten.patch()
    try:
        assert outcome(lambda: model.kneighbors(graph)) == expected
    finally:
        hasten.unpatch()
