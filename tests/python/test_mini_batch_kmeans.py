import copy
import re
import warnings

import numpy as np
import pytest
import scipy.sparse as sp
from input_forms import BAD, FORMS, WHOLE, disordered
from scipy.spatial.distance import cdist
from sklearn.cluster import MiniBatchKMeans
from support import assert_close, assert_same_state, both, natively, outcome, sparse_table, table

import hasten

TABLES = {"dense": table(700, 6), "sparse": sparse_table(700, 30, density=0.5)}


def first_rows(X, count, random_state):
    rows = X[random_state.permutation(X.shape[0])[:count]]
    return rows.toarray() if sp.issparse(rows) else rows


def fits(X, weights=None, **options):
    def fit(X):
        random = np.random.RandomState(0)
        settings = {"n_clusters": 5, "batch_size": 64, "max_iter": 4, "random_state": random}
        return MiniBatchKMeans(**settings | options).fit(X, sample_weight=weights)

    found, expected = both(fit, X)
    assert_close(found.random_state, expected.random_state)
    return found, expected


@pytest.mark.parametrize("form", TABLES)
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"init": "random"},
        {"init": first_rows, "n_init": 2},
        {"n_init": 3, "init_size": 700},
        {"tol": 1e-2, "max_no_improvement": None},
        {"max_no_improvement": 0},
        {"compute_labels": False},
        {"reassignment_ratio": 0.6},
        {"reassignment_ratio": 0},
        {"n_clusters": 1},
        {"n_clusters": 90, "batch_size": 20, "max_iter": 1, "init": "random"},
        # Seeds from a sample with replacement may be twins, between which rounding chooses.
        {"batch_size": 1, "max_iter": 1, "init": "random", "init_size": 700},
        {"batch_size": 5000, "init": "random"},
    ],
    ids=" ".join,
)
def test_the_same_fit(form, options):
    found, expected = fits(TABLES[form], **options)
    # Two centres may be moved to one row, and rounding then chooses between them.
    first_twin = (cdist(expected.cluster_centers_, expected.cluster_centers_) < 1e-12).argmax(
        axis=1
    )
    for model in (found, expected) if expected.compute_labels else ():
        model.labels_ = first_twin[model.labels_]
    assert_same_state(found, expected)


@pytest.mark.parametrize("form", TABLES)
@pytest.mark.parametrize("init", ["k-means++", "random", first_rows])
@pytest.mark.parametrize("compute_labels", [True, False])
def test_weights_set_the_draws(form, init, compute_labels):
    weights = np.random.default_rng(0).integers(0, 4, 700) * np.geomspace(0.1, 10, 700)
    assert_same_state(*fits(TABLES[form], weights, init=init, compute_labels=compute_labels))


@pytest.mark.parametrize("form", TABLES)
def test_given_centres_and_predictions(form):
    X = TABLES[form]
    centers = np.r_[first_rows(X, 4, np.random.RandomState(0)), np.full((1, X.shape[1]), 1e9)]
    found, expected = fits(X, init=centers)
    assert_same_state(found, expected)
    for method in ("predict", "transform", "score"):
        assert_close(*both(lambda X, name=method: getattr(expected, name)(X), X))
    for method in ("fit_predict", "fit_transform"):
        model = MiniBatchKMeans(4, max_iter=2, random_state=0)
        assert_close(*both(lambda X, m=model, name=method: getattr(m, name)(X), X))


@pytest.mark.parametrize("form", TABLES)
def test_float32(form):
    assert_same_state(*fits(TABLES[form].astype(np.float32), tol=1e-9), 1e-5)


def test_wide_rows_in_either_order():
    X = table(400, 300)
    assert_same_state(*fits(X, n_clusters=20))
    assert_same_state(*fits(np.asfortranarray(X), n_clusters=20))


@pytest.mark.parametrize("form", TABLES)
@pytest.mark.parametrize("init", ["k-means++", "random", first_rows])
@pytest.mark.parametrize("after_fit", [False, True])
def test_partial_fits(form, init, after_fit):
    def feed(X):
        options = {"batch_size": 30, "max_iter": 1, "reassignment_ratio": 0.3, "tol": 1e-9}
        model, states = MiniBatchKMeans(7, init=init, random_state=0, **options), []
        if after_fit:
            model.fit(X)
        for first, end in [(0, 200), (200, 203), (203, 204), (204, 500), (500, 700)]:
            weights = np.linspace(0.5, 2, end - first) if first % 2 else None
            states.append(copy.deepcopy(model.partial_fit(X[first:end], sample_weight=weights)))
        return states

    for found, expected in zip(*both(feed, TABLES[form]), strict=True):
        assert_same_state(found, expected)


@pytest.mark.parametrize("form", FORMS)
def test_forms_of_input(form, tmp_path):
    X = FORMS[form](WHOLE, tmp_path)

    def fit():
        return MiniBatchKMeans(3, batch_size=16, max_iter=3, random_state=0).fit(X).partial_fit(X)

    expected = fit()
    with natively():
        found = fit()
    assert_same_state(found, expected)


def test_sparse_forms():
    X = TABLES["sparse"]
    for step, clusters in [(1000, 5), (64, 8), (7, 3)]:
        wide = sp.csr_matrix((X.data, X.indices * step + step - 1, X.indptr), (700, 30 * step))
        assert_same_state(*fits(wide, n_clusters=clusters))
    expected = MiniBatchKMeans(3, max_iter=2, random_state=0).fit(X)
    for form in (disordered(X), X.tocsc(), sp.coo_array(X)):
        with natively(X):
            assert_same_state(MiniBatchKMeans(3, max_iter=2, random_state=0).fit(form), expected)


@pytest.mark.parametrize("name", BAD)
def test_bad_input_gets_scikit_learns_error(name):
    fitted = MiniBatchKMeans(3, max_iter=1, random_state=0).fit(WHOLE)
    small = {"n_clusters": 3, "batch_size": 2, "max_iter": 1, "random_state": 0}
    actions = [
        lambda: MiniBatchKMeans(**small).fit(BAD[name]),
        lambda: MiniBatchKMeans(compute_labels=False, **small).fit(BAD[name]),
        lambda: MiniBatchKMeans(init="random", **small).partial_fit(BAD[name]),
        lambda: copy.deepcopy(fitted).partial_fit(BAD[name]),
    ]
    expected = list(map(outcome, actions))
    hasten.patch()
    assert list(map(outcome, actions)) == expected


@pytest.mark.parametrize(
    "options",
    [
        {"init": np.zeros((2, 5))},
        {"init": lambda X, count, random_state: X[:1]},
        {"reassignment_ratio": 2},
        {"max_iter": 1, "compute_labels": False},
    ],
)
def test_bad_parameters_get_scikit_learns_error(options):
    expected = outcome(lambda: MiniBatchKMeans(3, random_state=0, **options).fit(WHOLE))
    hasten.patch()
    assert expected is not None
    assert outcome(lambda: MiniBatchKMeans(3, random_state=0, **options).fit(WHOLE)) == expected


def test_a_failed_step_leaves_the_model_as_it_was():
    with natively():
        model = MiniBatchKMeans(3, random_state=0).partial_fit(WHOLE)
    before = copy.deepcopy(model)
    hasten.patch()
    with pytest.raises(ValueError, match="NaN"):
        model.partial_fit(BAD["nan"])
    assert_same_state(model, before, 0)


@pytest.mark.parametrize(
    "options",
    [
        {"n_init": 2, "reassignment_ratio": 0.7, "init_size": 2},
        {"tol": 0.05, "init": TABLES["dense"][:4], "n_init": 2},
        {"init": first_rows},
    ],
)
def test_warnings_and_verbose_lines(options, capsys):
    def report(X):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            MiniBatchKMeans(4, batch_size=50, verbose=1, random_state=0, **options).fit(X)
        lines = re.sub(r"\d+\.\d{9,}", lambda x: f"{float(x[0]):.7g}", capsys.readouterr().out)
        return [str(w.message) for w in caught], lines

    found, expected = both(report, TABLES["dense"])
    assert found == expected
    assert "Converged" in found[1]


@pytest.mark.parametrize("X", [table(6000, 80), sparse_table(6000, 400)], ids=["dense", "sparse"])
def test_threads_change_no_bit(X):
    results = []
    for threads in (1, 3):
        with natively(X), hasten.config_context(threads=threads):
            options = {"batch_size": 3000, "max_iter": 2, "tol": 1e-9, "random_state": 0}
            results.append(MiniBatchKMeans(30, **options).fit(X))
    assert_same_state(*results, 0)
