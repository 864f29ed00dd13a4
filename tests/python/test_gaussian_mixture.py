import copy
import re
import warnings

import numpy as np
import pytest
from input_forms import BAD, FORMS, WHOLE
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture
from support import (
    SKLEARN,
    assert_close,
    assert_same_state,
    both,
    natively,
    needs_sklearn,
    outcome,
    table,
)

import hasten

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
TYPES = ["full", "tied", "diag", "spherical"]
METHODS = ["predict", "predict_proba", "score_samples", "score", "aic", "bic"]


def blobs(rows, columns, count=3, spread=3.0):
    random = np.random.default_rng(1)
    centers = random.normal(size=(count, columns)) * spread / columns**0.25
    return table(rows, columns) + centers[random.integers(count, size=rows)]


def fits(X, **options):
    options = {"n_components": 3, "random_state": 0} | options
    return both(lambda X: GaussianMixture(**copy.deepcopy(options)).fit(X), X)


def assert_same_model(found, expected, tolerance=1e-9):
    """The lower bounds are a list, whose items `assert_same_state` would want equal."""
    found, expected = copy.copy(found), copy.copy(expected)
    for model in (found, expected) if SKLEARN >= (1, 7) else ():
        assert type(model.lower_bounds_) is list
        model.lower_bounds_ = np.array(model.lower_bounds_)
    assert_same_state(found, expected, tolerance)


def assert_same_predictions(model, X, tolerance=1e-9):
    for method in METHODS:
        assert_close(*both(lambda X, name=method: getattr(model, name)(X), X), tolerance, method)


@pytest.mark.parametrize("kind", TYPES)
@pytest.mark.parametrize("init", ["kmeans", "k-means++", "random", "random_from_data"])
@pytest.mark.parametrize("max_iter", [0, 20])
def test_every_start_gives_the_same_fit(kind, init, max_iter):
    options = {"covariance_type": kind, "init_params": init, "max_iter": max_iter, "n_init": 2}
    # The variance of a single row is in scikit-learn a difference of squares, good to 1e-14.
    found, expected = fits(blobs(300, 4), reg_covar=1e-3, **options)
    assert_same_model(found, expected)


@pytest.mark.parametrize("kind", TYPES)
@pytest.mark.parametrize(("rows", "columns", "count"), [(9, 1, 2), (3000, 2, 7), (700, 45, 2)])
def test_shapes(kind, rows, columns, count):
    X = blobs(rows, columns)
    found, expected = fits(X, n_components=count, covariance_type=kind, max_iter=8)
    assert_same_model(found, expected)
    assert_same_predictions(expected, X)
    assert_same_predictions(expected, X[:1])


@needs_sklearn(1, 7)
@pytest.mark.parametrize("kind", TYPES)
def test_float32_is_the_float64_answer_rounded(kind):
    X = (blobs(400, 5) + 100).astype(np.float32)
    wide = GaussianMixture(3, covariance_type=kind, random_state=0).fit(X.astype(np.float64))
    found, stock = fits(X, covariance_type=kind)
    for name in ("weights_", "means_", "covariances_", "precisions_cholesky_", "lower_bound_"):
        assert getattr(stock, name).dtype == np.float32
        assert_close(getattr(found, name), getattr(wide, name).astype(np.float32), 2e-7, name)
    with natively():
        densities = found.score_samples(X)
    assert_close(densities, wide.score_samples(X.astype(np.float64)).astype(np.float32), 2e-5)


@pytest.mark.parametrize("kind", TYPES)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("given", ["weights", "means", "precisions", "weights means precisions"])
def test_given_parts_of_the_start(kind, dtype, given):
    X = blobs(200, 3)
    start = GaussianMixture(3, covariance_type=kind, max_iter=1, random_state=1).fit(X)
    parts = {f"{name}_init": getattr(start, f"{name}_") for name in given.split()}
    found, expected = fits(X.astype(dtype), covariance_type=kind, max_iter=3, tol=0, **parts)
    tolerance = 1e-9 if dtype == np.float64 else 1e-4
    assert_same_model(found, expected, tolerance)
    assert_close(*both(lambda X: expected.predict_proba(X), X.astype(np.float32)), 1e-4)


@pytest.mark.parametrize("kind", TYPES)
def test_warm_starts_and_the_generator(kind):
    def fit_thrice(X):
        random = np.random.RandomState(3)
        model = GaussianMixture(3, covariance_type=kind, max_iter=2, n_init=2, warm_start=True)
        model.set_params(random_state=random).fit(X).fit(X[::2])
        return model, model.fit_predict(X), random.random_sample()

    found, expected = both(fit_thrice, blobs(300, 3))
    assert_same_model(found[0], expected[0])
    assert_close(found[1:], expected[1:])


@pytest.mark.parametrize("kind", ["full", "diag"])
def test_a_mean_that_moves_far_keeps_the_digits_of_its_covariance(kind):
    X = np.random.default_rng(0).normal(size=(200, 2))
    start = {"weights_init": [1.0], "means_init": [[1e7, -1e7]], "max_iter": 1}
    assert_same_model(*fits(X, n_components=1, covariance_type=kind, **start))


@pytest.mark.parametrize("kind", TYPES)
@pytest.mark.parametrize("distance", [9, 12, 1000])
def test_a_component_that_loses_its_rows(kind, distance):
    X = np.random.default_rng(0).normal(size=(200, 2))
    unit = {"full": [np.eye(2)] * 2, "tied": np.eye(2), "diag": np.ones((2, 2))}.get(kind, [1, 1])
    start = {"weights_init": [0.5, 0.5], "means_init": [[0, 0], [distance, 0]]}
    options = {"n_components": 2, "covariance_type": kind, "precisions_init": unit, "max_iter": 1}
    assert_same_model(*fits(X, **start, **options))


def test_factors_that_a_user_sets_need_not_be_upper_triangular():
    X = blobs(100, 37)
    model = GaussianMixture(2, reg_covar=1, random_state=0).fit(X)
    model.precisions_cholesky_ = np.linalg.cholesky(model.precisions_)
    assert_same_predictions(model, X)
    model.weights_ = np.array([0.0, 1.0])
    with np.errstate(divide="ignore"):
        assert_same_predictions(model, X[:5])


@pytest.mark.parametrize("form", FORMS)
def test_forms_of_input(form, tmp_path):
    X = FORMS[form](WHOLE, tmp_path)
    expected = GaussianMixture(2, random_state=0).fit(X)
    with natively():
        found = GaussianMixture(2, random_state=0).fit(X)
        densities = found.score_samples(X)
    assert_same_model(found, expected)
    # From integers, scikit-learn would cut its squared distances to whole numbers.
    assert_close(densities, GaussianMixture(2, random_state=0).fit(WHOLE).score_samples(WHOLE))


@pytest.mark.parametrize("name", BAD)
def test_bad_input_gets_scikit_learns_error(name):
    fitted = GaussianMixture(3, random_state=0).fit(WHOLE)
    actions = [lambda: GaussianMixture(3, random_state=0).fit(BAD[name])]
    actions += [lambda m=method: getattr(fitted, m)(BAD[name]) for method in METHODS[:3]]
    expected = list(map(outcome, actions))
    hasten.patch()
    assert list(map(outcome, actions)) == expected


@pytest.mark.parametrize(
    "options",
    [
        {"weights_init": [0.5, 0.2, 0.1]},
        {"means_init": [[0.0] * 5]},
        {"precisions_init": -np.ones(3), "covariance_type": "spherical"},
        {"precisions_init": np.ones(3), "covariance_type": "spherical", "max_iter": 0},
        *({"reg_covar": 0, "covariance_type": kind} for kind in TYPES),
    ],
)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_bad_parameters_get_scikit_learns_error(options, dtype):
    X = np.r_[np.zeros((4, 5)), np.eye(5)[[0, 0, 1]]].astype(dtype)
    model = GaussianMixture(3, random_state=0, **options)
    expected = outcome(lambda: copy.deepcopy(model).fit(X))
    hasten.patch()
    assert expected is not None
    assert outcome(lambda: model.fit(X)) == expected
    assert not hasattr(model, "converged_")


def test_warnings_and_verbose_lines(capsys):
    def report(X):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", ConvergenceWarning)
            GaussianMixture(4, max_iter=1, verbose=1, random_state=0).fit(X[[0, 1, 0, 1, 1]])
            GaussianMixture(2, n_init=2, verbose=2, verbose_interval=1, random_state=0).fit(X)
        return [str(w.message) for w in caught], re.sub(r"lapse \S+s", "", capsys.readouterr().out)

    found, expected = both(report, blobs(100, 2))
    assert found == expected
    assert len(found[0]) == 2


def test_threads_change_no_bit():
    X, results = blobs(20_000, 6), []
    for threads in (1, 3):
        with natively(), hasten.config_context(threads=threads):
            results.append(GaussianMixture(4, max_iter=3, random_state=0).fit(X))
    assert_same_model(*results, tolerance=0)
