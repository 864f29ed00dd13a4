"""`test_input`, for the linear models and naive Bayes, which have targets and weights too."""

import copy

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from input_forms import BAD, FORMS, WHOLE, disordered
from linear_support import logistic
from sklearn.base import clone
from sklearn.linear_model import (
    Lasso,
    LinearRegression,
    LogisticRegression,
    Ridge,
    RidgeClassifier,
    RidgeCV,
)
from sklearn.naive_bayes import BernoulliNB, CategoricalNB, GaussianNB, MultinomialNB
from sklearn.svm import SVR, LinearSVC
from support import (
    DEVICE,
    SKLEARN,
    assert_close,
    assert_same_state,
    both,
    natively,
    needs_sklearn,
    outcome,
    sparse_table,
)

import hasten
from hasten import native

SPARSE_MODELS = [
    LinearRegression(**({"tol": 1e-13} if SKLEARN >= (1, 7) else {})),
    Ridge(tol=1e-13),
    RidgeClassifier(tol=1e-13),
    Lasso(0.01),
    LogisticRegression(C=1e-3, solver="newton-cholesky", tol=1e-13),
    MultinomialNB(),
    BernoulliNB(binarize=0.5),
]
MODELS = [*SPARSE_MODELS, GaussianNB(), CategoricalNB()]
Y = np.arange(60) % 3


def apply(model, X):
    names = ("predict_proba", "decision_function", "predict")
    return next(getattr(model, name) for name in names if hasattr(model, name))(X)


@pytest.mark.parametrize("model", MODELS, ids=repr)
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_clean_result(model, form, tmp_path):
    X = FORMS[form](WHOLE, tmp_path)
    with natively():
        found = apply(clone(model).fit(X, Y), X)
    assert_close(found, apply(clone(model).fit(WHOLE, Y), WHOLE))


VECTORS = {
    "list": lambda y: y.tolist(),
    "series": lambda y: pd.Series(y, index=np.arange(len(y))[::-1]),
    "nullable": lambda y: pd.Series(y, dtype="Int64"),
    "categorical": lambda y: pd.Series(y, dtype="category"),
    "int8": lambda y: y.astype(np.int8),
    "half": lambda y: y.astype(np.float16),
    "big-endian": lambda y: y.astype(">f8"),
    "backwards": lambda y: y[::-1].astype(float)[::-1],
    "column": lambda y: y[:, None],
}


@pytest.mark.filterwarnings("ignore:A column-vector")
@pytest.mark.parametrize("model", MODELS, ids=repr)
@pytest.mark.parametrize("form", VECTORS)
def test_every_form_of_targets_and_weights_gives_the_same_result(model, form):
    y, weights = VECTORS[form](Y), VECTORS["list" if form == "column" else form](Y + 1)
    with natively():
        found = apply(clone(model).fit(WHOLE, y, sample_weight=weights), WHOLE)
    assert_close(found, apply(clone(model).fit(WHOLE, y, sample_weight=weights), WHOLE))


@pytest.mark.parametrize("model", SPARSE_MODELS, ids=repr)
def test_untidy_sparse_input_gives_the_clean_result(model):
    clean = abs(sparse_table(60, 7, density=0.6))
    X = disordered(clean)
    before = X.data.copy()
    with natively(X):
        found = apply(clone(model).fit(X, Y), X)
    assert_close(found, apply(clone(model).fit(clean, Y), clean))
    np.testing.assert_array_equal(X.data, before)


@pytest.mark.parametrize("model", SPARSE_MODELS, ids=repr)
@pytest.mark.parametrize("form", ["csr", "csc"])
@pytest.mark.parametrize(("part", "value"), [("indices", 10**6), ("indptr", 10**6)])
def test_a_corrupt_sparse_matrix_is_refused(model, form, part, value):
    X = abs(sparse_table(60, 7)).asformat(form)
    fitted = clone(model).fit(X, Y)
    getattr(X, part)[3] = value
    hasten.patch()
    for action in (lambda: clone(model).fit(X, Y), lambda: fitted.predict(X)):
        with pytest.raises(ValueError, match="corrupt"):
            action()


def assert_same_outcome(fitted, action, **settings):
    expected = outcome(lambda: action(copy.deepcopy(fitted)))
    ours = copy.deepcopy(fitted)
    hasten.patch()
    with hasten.config_context(**{"fallback": "error", "device": DEVICE} | settings):
        found = outcome(lambda: action(ours))
    hasten.unpatch()
    assert found == expected
    if expected:
        assert_same_state(ours, fitted, tolerance=0)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("model", MODELS, ids=repr)
@pytest.mark.parametrize("bad", BAD)
def test_a_bad_table_gets_the_same_error_and_spoils_nothing(model, bad):
    fitted, X = clone(model).fit(WHOLE, Y), BAD[bad]
    y = Y[: len(X)] if isinstance(X, np.ndarray) else Y
    settings = {"device": "cpu"} if sp.issparse(X) else {}
    if sp.issparse(X) and isinstance(model, Lasso):
        settings["fallback"] = "allow"  # Its `predict` takes infinities in a sparse matrix.
    for name in ("fit", "partial_fit", "score"):
        if hasattr(fitted, name):
            assert_same_outcome(fitted, lambda m, name=name: getattr(m, name)(X, y), **settings)
    assert_same_outcome(fitted, lambda m: apply(m, X), **settings)


BAD_ARGUMENTS = {
    "no targets": (None,),
    "short targets": (Y[1:],),
    "nan target": (np.r_[Y[1:], np.nan],),
    "infinite target": (np.r_[Y[1:], np.inf],),
    "fractions": (Y + 0.5,),
    "cube of targets": (Y[:, None, None],),
    "mixed labels": (np.array([*Y[1:].tolist(), "a"], object),),
    "one class": (Y * 0,),
    "short weights": (Y, np.ones(3)),
    "nan weight": (Y, np.r_[Y[1:], np.nan]),
    "zero weights": (Y, np.zeros(60)),
    "matrix of weights": (Y, np.ones((60, 2))),
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("model", MODELS, ids=repr)
@pytest.mark.parametrize("bad", BAD_ARGUMENTS)
def test_bad_targets_and_weights_get_the_same_error(model, bad):
    # Before 1.9, scikit-learn does not refuse these, and what it makes of them is a fallback.
    settings = {"fallback": "allow"} if bad == "zero weights" and SKLEARN < (1, 9) else {}
    assert_same_outcome(
        clone(model).fit(WHOLE, Y), lambda m: m.fit(WHOLE, *BAD_ARGUMENTS[bad]), **settings
    )


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "model",
    [
        Ridge(-1),
        Ridge(np.ones(2)),
        Ridge(solver="lbfgs"),
        Ridge(positive=True, solver="svd"),
        RidgeClassifier(class_weight={7: 2}),
        Lasso(precompute=np.eye(2), fit_intercept=False),
        Lasso(precompute=np.eye(5), fit_intercept=False),
        logistic(l1_ratio=1, solver="lbfgs"),
        LogisticRegression(dual=True),
        pytest.param(LogisticRegression(solver="liblinear"), marks=needs_sklearn(1, 8)),
        logistic(solver="liblinear", l1_ratio=0.5),
        LogisticRegression(class_weight={7: 2}),
    ],
    ids=lambda model: repr(model)[:50],
)
def test_bad_parameters_get_the_same_error(model):
    assert outcome(lambda: clone(model).fit(WHOLE, Y))
    assert_same_outcome(model, lambda m: m.fit(WHOLE, Y))


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_an_unfitted_model_gets_the_same_error(model):
    assert_same_outcome(model, lambda m: m.predict(WHOLE))


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_results_do_not_depend_on_the_threads(model):
    X = np.random.default_rng(0).poisson(2.0, (40_000, 30)).astype(np.float32)
    y, results = (X[:, 0] + X[:, 1]) // 4 % 3, []
    for threads in (1, 3):
        with natively(), hasten.config_context(threads=threads):
            results.append(apply(clone(model).fit(X, y), X))
    np.testing.assert_array_equal(*results)


@pytest.mark.parametrize(
    "call",
    [
        lambda X: native.fit_least_squares(X, Y[1:]),
        lambda X: native.fit_least_squares(X, Y, penalties=[1, 2]),
        lambda X: native.fit_least_squares(X, Y, -np.ones(60)),
        lambda X: native.fit_least_squares(X, Y, solver="qr"),
        lambda X: native.fit_elastic_net(X, Y, l1=np.nan),
        lambda X: native.fit_elastic_net(X, Y, l1=1, start=np.ones(2)),
        lambda X: native.fit_elastic_net(X, Y, l1=1, gram=np.eye(2)),
        lambda X: native.fit_logistic(X, Y, 2),
        lambda X: native.fit_logistic(X, Y, 3, l1=1),
        lambda X: native.class_moments(X, Y, 2),
        lambda X: native.class_counts(X, Y[1:], 3),
        lambda X: native.category_counts(X, Y, 3, sizes=[9] * 5),
        lambda X: native.ScoringModel(np.ones((2, 4)), None).classify(X),
    ],
)
def test_the_native_functions_check_their_arguments(call):
    with pytest.raises(ValueError, match=r"\w+ \w+"):
        call(WHOLE)


@pytest.mark.parametrize("model", [Lasso(), LinearSVC(), SVR(max_iter=5)], ids=repr)
def test_a_fallback_draws_no_more_than_scikit_learn(model):
    def next_draw():
        np.random.seed(0)
        outcome(lambda: clone(model).fit(np.diag([1, 2, 3, np.nan]), [0, 1, 0, 1]))
        return np.random.rand()

    expected = next_draw()
    hasten.patch()
    assert next_draw() == expected


@pytest.mark.parametrize("dtype", [np.float16, np.uint8, np.int64])
@pytest.mark.parametrize("fitted", [np.float16, np.float32])
def test_predictions_have_numpys_type(fitted, dtype):
    X = np.arange(24).reshape(8, 3) % 5
    model = RidgeCV().fit(X.astype(fitted), X[:, 0] / 2)
    found, expected = both(lambda X: model.predict(X), X.astype(dtype))
    assert_close(found, expected, 4 * np.finfo(expected.dtype).eps + 1e-9)


@pytest.mark.parametrize("positive", [False, True])
def test_without_an_intercept_scipys_solvers_give_float64(positive):
    X, model = np.eye(4, dtype=np.float32), LinearRegression(fit_intercept=False, positive=positive)
    X = X if positive else sp.csr_matrix(X)
    assert_close(*both(lambda X: clone(model).fit(X, np.arange(4)).coef_, X), 1e-6)
