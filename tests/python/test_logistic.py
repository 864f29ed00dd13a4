import copy

import numpy as np
import pytest
from linear_support import (
    LAYOUTS,
    classes_of,
    features,
    fit_both,
    ill_conditioned,
    logistic,
    logistic_terms,
    relative_error,
    warnings_of,
    weights_for,
)
from scipy.special import expit, logsumexp, softmax
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from support import (
    SKLEARN,
    assert_close,
    assert_same_state,
    both,
    dense,
    natively,
    needs_sklearn,
    table,
    tolerance_for,
)

METHODS = ("predict", "decision_function", "predict_proba", "predict_log_proba")


def objective(model, X, y, weights=None):
    """What the model's solver minimises, in float64."""
    w, b = model.coef_.astype(np.float64), np.asarray(model.intercept_, np.float64)
    scores = dense(X).astype(np.float64) @ w.T + b
    scores = np.c_[np.zeros(len(y)), scores] if len(w) == 1 else scores
    weights = np.ones(len(y)) if weights is None else weights
    loss = weights @ (logsumexp(scores, 1) - scores[np.arange(len(y)), y])
    C, share, scaling = logistic_terms(model)
    if model.solver == "liblinear":
        w = np.append(w, b / scaling)
    penalty = share * np.abs(w).sum() + (1 - share) * np.sum(w**2) / 2
    return (loss + penalty / C) / weights.sum()


def largest_slope(model, X, y, weights=None):
    """Of the objective by the coefficients, which is zero at the optimum, even under L1."""
    w, scores = model.coef_, dense(X) @ model.coef_.T + model.intercept_
    errors = expit(scores) - y[:, None] if len(w) == 1 else softmax(scores, 1) - np.eye(len(w))[y]
    weights = np.ones(len(y)) if weights is None else weights
    C, share, _ = logistic_terms(model)
    slopes = errors.T * weights @ dense(X) + (1 - share) / C * w
    l1 = share / C
    return (
        np.abs(slopes + np.where(w == 0, np.clip(-slopes, -l1, l1), l1 * np.sign(w))).max()
        / weights.sum()
    )


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("count", [2, 5])
@pytest.mark.parametrize(
    ("options", "weighted"),
    [
        ({}, False),
        ({"C": 0.05, "class_weight": "balanced"}, True),
        ({"fit_intercept": False, "class_weight": {1: 4}}, False),
    ],
)
def test_lbfgs_takes_the_same_steps(layout, count, options, weighted):
    X = features(400, 9, layout)
    y, weights = classes_of(X, count), weights_for(X) if weighted else None
    model = logistic(**options)
    found, expected = fit_both(model, X, y, sparse_on_device=True, sample_weight=weights)
    # Many steps magnify rounding: scikit-learn's own result moves with the order of the rows.
    orders = (np.random.default_rng(seed).permutation(len(y)) for seed in range(5))
    others = (clone(model).fit(X[o], y[o], None if weights is None else weights[o]) for o in orders)
    spread = np.median([relative_error(other.coef_, expected.coef_) for other in others])
    assert_same_state(found, expected, 1e-9 + 8 * spread)


@pytest.mark.parametrize("steps", [1, 2, 7, 15])
@pytest.mark.parametrize("count", [2, 3])
def test_lbfgs_that_is_cut_short_is_at_the_same_point_and_warns_alike(steps, count):
    X = table(300, 20) * np.geomspace(0.1, 10, 20)
    model, y = logistic(max_iter=steps), classes_of(X, count)
    (found, ours), (expected, theirs) = both(
        lambda X: warnings_of(lambda: clone(model).fit(X, y)), X
    )
    assert ours == theirs
    assert [category for category, _ in ours] == [ConvergenceWarning]
    assert_same_state(found, expected)


SOLVERS = [
    {"solver": "newton-cg"},
    {"solver": "newton-cg", "C": np.inf},
    {"solver": "newton-cholesky"},
    {"solver": "sag"},
    {"solver": "saga", "l1_ratio": 1, "C": 0.1},
    {"solver": "saga", "l1_ratio": 0.4, "C": 0.1, "fit_intercept": False},
    {"solver": "liblinear", "intercept_scaling": 0.2},
    {"solver": "liblinear", "dual": True, "C": 0.1},
    {"solver": "liblinear", "l1_ratio": 1, "C": 0.1, "intercept_scaling": 3},
    *(
        pytest.param(options, marks=needs_sklearn(1, 10))
        for options in (
            {"solver": "auto", "l1_ratio": 0.5, "C": 0.1},
            {"solver": "newton-cd", "l1_ratio": 1, "C": 0.1},
        )
    ),
]


@pytest.mark.filterwarnings("ignore:Setting penalty=None")
@pytest.mark.parametrize("options", SOLVERS, ids=str)
@pytest.mark.parametrize(("layout", "columns"), [("rows", 10), ("csr", 10), ("csr", 200)])
@pytest.mark.parametrize("count", [2, 3])
def test_each_solver_ends_at_least_as_low(options, layout, columns, count):
    X = features(1500, columns, layout)
    y = classes_of(X, 2 if options["solver"] == "liblinear" else count)
    weights = weights_for(X) if count == 3 else None
    model = logistic(max_iter=3000, random_state=0, **options)
    found, expected = fit_both(model, X, y, sparse_on_device=True, sample_weight=weights)
    assert objective(found, X, y, weights) <= objective(expected, X, y, weights) + 1e-9
    assert vars(found).keys() == vars(expected).keys()
    assert largest_slope(found, X, y, weights) < 1e-4
    assert type(found.intercept_) is type(expected.intercept_)


HARD = {
    "ill-conditioned": ill_conditioned(800, 10, 1e5),
    "scales": table(800, 10) * np.geomspace(1e-4, 1e4, 10),
    "duplicate": table(800, 5).repeat(2, 1),
    "far float32": (table(20_000, 10) + 1e3).astype(np.float32),
}


@pytest.mark.parametrize("kind", HARD)
@pytest.mark.parametrize("solver", ["newton-cholesky", "saga"])
@pytest.mark.parametrize("count", [2, 3])
def test_hard_data_reaches_the_float64_optimum(kind, solver, count):
    X = HARD[kind]
    centred = X - X.mean(0, dtype=np.float64)
    y = classes_of(centred / centred.std(0), count)
    exact = logistic(solver="newton-cholesky", tol=1e-11).fit(centred, y)
    with natively():
        found = logistic(solver=solver, tol=1e-7).fit(X, y)
    scales = centred.std(0)
    assert relative_error(found.coef_ * scales, exact.coef_ * scales) < 1e-5


@pytest.mark.parametrize("count", [2, 4])
@pytest.mark.parametrize("layout", ["rows", "columns", "csr"])
def test_float32_ends_as_low_as_float64(count, layout):
    X = features(9000, 20, layout, np.float32)
    y = classes_of(X, count)
    found, expected = fit_both(logistic(max_iter=500), X, y, sparse_on_device=True)
    exact = clone(expected).fit(X.astype(np.float64), y)
    assert found.coef_.dtype == expected.coef_.dtype
    assert objective(found, X, y) == pytest.approx(objective(exact, X, y), abs=1e-5)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("count", [2, 3, 20])
def test_a_stock_model_is_served(dtype, layout, count):
    X = features(500, 30, layout, dtype)
    model = logistic(C=0.01).fit(X, classes_of(X, count) * 3 - 1)
    for name in METHODS:
        found, expected = both(lambda X, name=name: getattr(model, name)(X), X, True)
        assert_close(found, expected, tolerance_for(dtype), name)


def test_edited_and_sparsified_coefficients_are_seen():
    X = table(100, 6)
    model = logistic().fit(X, classes_of(X, 3))
    for edit in (lambda: model.coef_.__imul__(500), model.sparsify):
        edit()
        assert_close(*both(lambda X: model.predict_proba(X), X))


@pytest.mark.parametrize("solver", ["lbfgs", "newton-cg"])
def test_a_warm_start_goes_on_from_the_coefficients(solver):
    X = table(300, 6)
    y = classes_of(X, 3)
    first = logistic(solver=solver, warm_start=True, tol=1e-10, max_iter=999).fit(X, y)
    with natively():
        again = copy.deepcopy(first).set_params(tol=1e-4).fit(X, y)
    assert again.n_iter_[0] == 0
    assert_close(again.coef_, first.coef_)


def test_separable_classes_without_a_penalty_end():
    X = table(60, 3)
    y = X[:, 0] > np.median(X[:, 0])
    for solver in ("lbfgs", "newton-cholesky", "saga"):
        with natively():
            model, _ = warnings_of(lambda s=solver: logistic(C=np.inf, solver=s).fit(X, y))
            assert model.score(X, y) == 1


@pytest.mark.skipif(SKLEARN >= (1, 8), reason="multi_class went in scikit-learn 1.8")
@pytest.mark.parametrize("count", [2, 3])
@pytest.mark.parametrize("class_weight", [None, "balanced", {1: 3}], ids=str)
@pytest.mark.parametrize(
    "options",
    [
        {"multi_class": "ovr"},
        {"multi_class": "multinomial", "warm_start": True},
        {"solver": "liblinear", "n_jobs": 2},
    ],
    ids=str,
)
def test_classes_against_the_rest_or_mirrored(options, class_weight, count):
    X = table(200, 5)
    y, model = classes_of(X, count), logistic(0.1, tol=1e-8, class_weight=class_weight, **options)
    (found, ours), (expected, theirs) = both(
        lambda X: warnings_of(lambda: clone(model).fit(X, y, weights_for(X)).fit(X, y)), X
    )
    assert ours == theirs
    assert found.n_iter_.shape == expected.n_iter_.shape
    found.n_iter_ = expected.n_iter_
    assert_same_state(found, expected, 1e-5)
    for name in METHODS:
        assert_close(*both(lambda X, name=name: getattr(expected, name)(X), X), name=name)


@needs_sklearn(1, 10)
@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_the_deprecated_C_still_applies():
    X = table(100, 4)
    model, y = LogisticRegression(C=0.02), classes_of(X, 3)
    (found, ours), (expected, theirs) = both(
        lambda X: warnings_of(lambda: clone(model).fit(X, y)), X
    )
    assert ours == theirs != []
    assert_same_state(found, expected)


@needs_sklearn(1, 10)
def test_a_callback_can_end_the_fit():
    from sklearn.callback import FitCallback

    class Impatient(FitCallback):
        def setup(self, estimator, context): ...
        def teardown(self, estimator, context): ...
        def on_fit_task_begin(self, estimator, context): ...
        def on_fit_task_end(self, estimator, context):
            return context.task_id == 2

    X = table(100, 4)
    model = logistic(solver="lbfgs").set_callbacks(Impatient())
    found, expected = fit_both(model, X, classes_of(X, 3))
    assert found.n_iter_ == expected.n_iter_ == [3]
    assert_close(found.coef_, expected.coef_)
