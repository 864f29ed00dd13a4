import numpy as np
import pytest
import scipy.sparse as sp
from input_forms import BAD, FORMS, WHOLE, disordered, hashed
from sklearn.base import clone, is_classifier
from sklearn.datasets import make_classification
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC, SVR, NuSVC, NuSVR
from support import assert_close, assert_same_state, both, natively, outcome

import hasten

pytestmark = pytest.mark.filterwarnings("ignore:The `probability` parameter")


def problem(model, rows, columns=6, classes=3, shares=None):
    X, y = make_classification(
        rows, columns, n_informative=4, n_classes=classes, weights=shares, random_state=0
    )
    return X, y if is_classifier(model) else np.sin(X[:, 0]) + y


def decisions(model, X):
    if not is_classifier(model):
        return model.predict(X)
    return model.set_params(decision_function_shape="ovo").decision_function(X)


@pytest.mark.parametrize("cls", [SVC, NuSVC, SVR, NuSVR])
@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf", "sigmoid", "precomputed", rbf_kernel])
@pytest.mark.parametrize("classes", [2, 4])
def test_small_fits_take_libsvms_steps(cls, kernel, classes):
    model = cls(kernel=kernel, coef0=0.5, shrinking=False, tol=0.05)
    X, y = problem(model, 70, classes=classes)
    X = rbf_kernel(X) if kernel == "precomputed" else X
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y))

    def fit(X):
        fitted = clone(model).fit(X, y, weights)
        return fitted, fitted.predict(X[:30]), decisions(fitted, X[:30]), fitted.score(X, y)

    found, expected = both(fit, X)
    assert_same_state(found[0], expected[0], 1e-7)
    for ours, theirs in zip(found[1:], expected[1:], strict=True):
        assert_close(ours, theirs, 1e-7)


@pytest.mark.parametrize("C", [0.05, 1, 30])
@pytest.mark.parametrize("gamma", [0.01, 0.2, 3])
@pytest.mark.parametrize(
    ("model", "rows", "shares"),
    [(SVC(), 1100, None), (SVC(class_weight="balanced"), 900, [0.93, 0.05]), (SVR(), 400, None)],
    ids=["even", "imbalanced", "regressor"],
)
def test_decisions_agree_at_a_tight_tolerance(model, rows, shares, C, gamma):
    model = clone(model).set_params(C=C, gamma=gamma, tol=1e-8)
    X, y = problem(model, rows, shares=shares)
    assert_close(*both(lambda X: decisions(clone(model).fit(X, y), X[::5] + 0.1), X), 1e-6)


@pytest.mark.parametrize(
    "model",
    [NuSVC(nu=0.3), NuSVR(), SVC(kernel="linear"), SVC(kernel="poly"), SVC(kernel="sigmoid")],
    ids=str,
)
@pytest.mark.parametrize("form", [np.asarray, sp.csr_matrix])
def test_large_fits_agree(model, form):
    model = clone(model).set_params(tol=1e-8)
    X, y = problem(model, 700, classes=2)
    X = form(X * (np.abs(X) > 0.2))
    assert_close(*both(lambda X: decisions(clone(model).fit(X, y), X[::5]), X), 1e-5)


def test_the_optimum_is_at_least_as_good():
    X, y = problem(SVC(), 1500, classes=2)

    def objective(X):
        model = SVC(C=10, gamma=0.3).fit(X, y)
        (values,) = model.dual_coef_
        return (
            values @ rbf_kernel(model.support_vectors_, gamma=0.3) @ values / 2 - abs(values).sum()
        )

    found, expected = both(objective, X)
    assert found <= expected


@pytest.mark.parametrize("offset", [0, 1e4])
@pytest.mark.parametrize("tol", [1e-3, 1e-7])
def test_float32_far_from_the_origin(offset, tol):
    X, y = problem(SVC(), 800, 40, classes=2)
    X = (X + offset).astype(np.float32)
    centred = X - X.mean(axis=0, dtype=np.float64)
    expected = SVC(gamma=0.02, tol=1e-9).fit(centred, y).decision_function(centred)
    with natively():
        found = SVC(gamma=0.02, tol=tol).fit(X, y).decision_function(X)
    assert np.abs(found - expected).max() < 2 * tol + 1e-6


def test_results_depend_on_neither_threads_nor_the_cache():
    X, y = problem(SVC(), 1500, 70)
    fits = []
    for threads, cache_size in [(1, 200), (2, 0.001), (5, 0.5)]:
        with natively(), hasten.config_context(threads=threads):
            model = SVC(C=5, cache_size=cache_size).fit(X, y)
            fits.append([model.dual_coef_, model.intercept_, model.decision_function(X)])
    assert_close(fits[1:], fits[:2], 0)


@pytest.mark.parametrize("cls", [SVC, NuSVC])
@pytest.mark.parametrize(("rows", "classes"), [(6, 2), (120, 2), (150, 4)])
def test_probabilities_come_from_libsvms_folds(cls, rows, classes):
    X, y = problem(cls(), rows, classes=classes)

    def fit(X):
        model = cls(probability=True, random_state=3, tol=1e-8).fit(X, y)
        return model._probA, model._probB, model.predict_proba(X), model.predict_log_proba(X)

    for found, expected in zip(*both(fit, X), strict=True):
        assert_close(found, expected, 1e-5)


def test_probabilities_exist_only_where_asked_for():
    hasten.patch()
    for cls in (SVC, hasten.svm.SVC):
        assert not hasattr(cls(), "predict_proba")
        assert hasattr(cls(probability=True), "predict_log_proba")


@pytest.mark.parametrize(
    "model", [SVC(max_iter=150), SVR(max_iter=150), NuSVC(max_iter=0)], ids=str
)
def test_a_fit_that_is_cut_short_is_libsvms(model):
    X, y = problem(model, 900, classes=2)

    def fit(X):
        with pytest.warns(ConvergenceWarning, match="terminated early"):
            return clone(model).fit(X, y)

    assert_same_state(*both(fit, X), 1e-7)


@pytest.mark.parametrize("model", [SVC(), SVC(kernel="linear"), SVC(break_ties=True)], ids=str)
@pytest.mark.parametrize("form", [np.asarray, sp.csr_matrix])
def test_rows_without_weight_and_text_labels(model, form):
    X, y = problem(model, 90)
    y, weights = np.array(["b", "a", "c"])[y], np.arange(90) % 4 - 1

    def fit(X):
        fitted = clone(model).set_params(class_weight={"a": 2}, tol=1e-9, shrinking=False)
        return fitted.fit(X, y, weights), fitted.predict(X), fitted.decision_function(X)

    found, expected = both(fit, form(X))
    found[0].n_iter_[:] = expected[0].n_iter_
    assert_same_state(found[0], expected[0], 1e-6)
    assert_close(found[1], expected[1])
    assert_close(found[2], expected[2], 1e-6)


@pytest.mark.parametrize("form", [np.asarray, sp.csr_matrix])
def test_stock_models_are_served(form):
    X, y = problem(SVC(), 200, classes=4)
    model = SVC(probability=True).fit(form(X), y)
    for method in ("predict", "decision_function", "predict_proba"):
        for rows in (X[:1], X):
            assert_close(*both(lambda X, m=method: getattr(model, m)(X), form(rows)))


def test_hashed_columns_cost_nothing():
    X, y = problem(SVC(), 700, 9, classes=2)
    X = sp.csr_matrix(X * (X > 0.5))
    with natively(X):
        found, expected = (SVC(gamma=0.1).fit(A, y).decision_function(A) for A in (hashed(X), X))
        assert SVC().fit(hashed(X), y)._gamma > 0
    assert_close(found, expected, 0)


def test_a_tube_that_holds_every_row_leaves_no_support_vector():
    for form in (np.asarray, sp.csr_matrix):
        with natively(form(WHOLE)):
            model = SVR(epsilon=500).fit(form(WHOLE), WHOLE[:, 0])
            assert_close(model.predict(form(WHOLE)), np.repeat(model.intercept_, len(WHOLE)))
        assert model.support_vectors_.shape == (0, 5)


@pytest.mark.parametrize("form", [*FORMS, "disordered"])
def test_input_as_users_keep_it(form, tmp_path):
    X = FORMS[form](WHOLE, tmp_path) if form in FORMS else disordered(sp.csr_matrix(WHOLE))
    y = WHOLE[:, 0] > 60
    expected = SVC(tol=1e-9).fit(WHOLE, y).decision_function(WHOLE)
    with natively(X):
        assert_close(SVC(tol=1e-9).fit(X, y).decision_function(X), expected, 1e-6)


@pytest.mark.parametrize("name", BAD)
def test_bad_input_gets_scikit_learns_error(name):
    y = WHOLE[:, 0] > 60
    fitted = SVC().fit(WHOLE, y)
    actions = [
        lambda: SVC().fit(BAD[name], y),
        lambda: SVR(gamma=1).fit(BAD[name], y),
        lambda: SVR().fit(WHOLE, BAD[name]),
        lambda: fitted.predict(BAD[name]),
    ]
    expected = list(map(outcome, actions))
    hasten.patch()
    assert list(map(outcome, actions)) == expected


@pytest.mark.parametrize(
    "action",
    [
        lambda: SVC().predict(WHOLE),
        lambda: SVC().fit(WHOLE, np.ones(60)),
        lambda: SVC().fit(WHOLE, WHOLE[:, 0] > 60, WHOLE[:, 0] > 60),
        lambda: SVR().fit(WHOLE, WHOLE[:, 0], np.zeros(60)),
        lambda: SVR().fit(WHOLE, WHOLE[:, 0], np.ones(59)),
        lambda: SVR().fit(WHOLE, WHOLE[:, 0] * np.nan),
        lambda: NuSVC(nu=0.9).fit(WHOLE, WHOLE[:, 0] > 100),
        lambda: SVC(kernel="precomputed").fit(WHOLE, WHOLE[:, 0] > 60),
        lambda: SVC(kernel="poly", degree=400, gamma=9).fit(WHOLE, WHOLE[:, 0] > 60),
        lambda: SVR().fit(WHOLE, WHOLE[:, 0]).predict(sp.csr_matrix(WHOLE)),
    ],
)
def test_bad_requests_get_scikit_learns_error(action):
    expected = outcome(action)
    hasten.patch()
    assert outcome(action) == expected is not None


def test_a_gamma_too_large_for_expanded_squares_falls_back():
    X, y = WHOLE * 1e7 + 0.1, WHOLE[:, 0] > 60
    expected = SVC(gamma=0.1).fit(X, y)
    decisions = expected.decision_function(X)
    hasten.patch()
    with hasten.record() as calls:
        assert_same_state(SVC(gamma=0.1).fit(X, y), expected)
        assert_close(expected.decision_function(X), decisions)
        SVC(gamma=0.1).fit(WHOLE + 1e9, y)
    assert [call.reason for call in calls] == ["gamma is too large for the spread of X"] * 2 + [
        None
    ]
