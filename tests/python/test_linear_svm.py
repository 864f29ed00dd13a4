import numpy as np
import pandas as pd
import pytest
from linear_support import LAYOUTS, classes_of, features, fit_both, responses, weights_for
from sklearn.base import clone, is_classifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import LinearSVC, LinearSVR
from support import DEVICE, assert_close, assert_same_state, dense, natively, outcome

import hasten

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def targets_for(model, X, count=3):
    return classes_of(X, count) if is_classifier(model) else responses(X)


def fit_both_on_cpu(model, X, y, **options):
    """Coordinate descent has no GPU kernel."""
    expected = clone(model).fit(X, y, **options)
    hasten.patch()
    with hasten.config_context(device="cpu", fallback="error"):
        found = clone(model).fit(X, y, **options)
    hasten.unpatch()
    return found, expected


def objectives(model, X, y, weights=None):
    """One for each score."""
    coef, intercept = np.atleast_2d(model.coef_), np.atleast_1d(model.intercept_)
    scores = dense(X).astype(np.float64) @ coef.T + intercept
    costs = model.C * (np.ones(len(y)) if weights is None else weights)[:, None]
    if is_classifier(model):
        is_own = y[:, None] == model.classes_[-len(coef) :]
        losses = np.maximum(1 - np.where(is_own, scores, -scores), 0)
        factors = np.array([(model.class_weight or {}).get(label, 1) for label in y])[:, None]
        costs = costs * np.where(is_own | (len(coef) == 1), factors, 1)
    else:
        losses = np.maximum(np.abs(scores - y[:, None]) - model.epsilon, 0)
    w = np.c_[coef, np.broadcast_to(intercept, len(coef)) / model.intercept_scaling]
    penalties = np.abs(w).sum(1) if getattr(model, "penalty", "") == "l1" else (w**2).sum(1) / 2
    return penalties + (costs * losses ** (2 if model.loss.startswith("squared") else 1)).sum(0)


def assert_as_good(found, expected, X, y, weights=None, slack=1e-7):
    assert vars(found).keys() == vars(expected).keys()
    for name in ("coef_", "intercept_", "n_iter_"):
        assert_close(getattr(found, name) * 0, getattr(expected, name) * 0)
    assert found.n_iter_ < found.max_iter
    ours, theirs = (objectives(model, X, y, weights) for model in (found, expected))
    assert (ours <= theirs * (1 + slack)).all(), ours / theirs - 1


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(("shape", "count", "weighted"), [((70, 5), 2, False), ((30, 41), 3, True)])
@pytest.mark.parametrize(
    "model",
    [
        LinearSVC(dual=True, C=0.1, class_weight="balanced"),
        LinearSVC(loss="hinge", intercept_scaling=2.5, class_weight={1: 0.3}, max_iter=40),
        LinearSVR(max_iter=60),
        LinearSVR(epsilon=0.4, C=0.1, fit_intercept=False),
        LinearSVR(loss="squared_epsilon_insensitive", dual=True, epsilon=0.2, C=0.2),
    ],
    ids=str,
)
def test_small_duals_take_the_same_steps(layout, shape, count, weighted, model):
    X, model = features(*shape, layout), clone(model).set_params(random_state=4)
    weights = weights_for(X) if weighted else None
    pair = fit_both_on_cpu(model, X, targets_for(model, X, count), sample_weight=weights)
    assert_same_state(*pair, 1e-8)


@pytest.mark.parametrize("layout", ["rows", "csr"])
@pytest.mark.parametrize("count", [2, 4])
def test_crammer_and_singer(layout, count):
    X = features(80, 20, layout)
    model = LinearSVC(multi_class="crammer_singer", C=0.1, tol=1e-9, class_weight={0: 2})
    found, expected = fit_both_on_cpu(model, X, classes_of(X, count), sample_weight=weights_for(X))
    found.n_iter_ = expected.n_iter_
    assert_same_state(found, expected, 1e-7)


@pytest.mark.parametrize("layout", ["rows", "columns", "csr"])
@pytest.mark.parametrize(
    ("shape", "count", "weighted"), [((400, 9), 2, False), ((90, 200), 3, True)]
)
@pytest.mark.parametrize(
    "model",
    [
        LinearSVC(dual=False),
        LinearSVC(dual=False, C=30, class_weight={1: 3}, intercept_scaling=4),
        LinearSVC(penalty="l1", C=0.2, intercept_scaling=2, random_state=0),
        LinearSVC(penalty="l1", fit_intercept=False, class_weight={0: 0.5}, random_state=0),
        LinearSVR(loss="squared_epsilon_insensitive", dual=False, epsilon=0.3),
    ],
    ids=str,
)
def test_primals_are_as_good(layout, shape, count, weighted, model):
    X = features(*shape, layout)
    y, weights = targets_for(model, X, count), weights_for(X) if weighted else None
    found, expected = fit_both(model, X, y, sample_weight=weights)
    assert_as_good(found, expected, X, y, weights, 1e-5)
    with natively(X):
        predicted = found.predict(X)
    assert_close(predicted, found.predict(X))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    "model",
    [
        LinearSVC(loss="hinge", C=0.01),
        LinearSVC(dual=True, C=0.002),
        LinearSVR(C=0.01),
        LinearSVR(C=0.01, epsilon=0.5, fit_intercept=False),
        LinearSVR(C=0.002, loss="squared_epsilon_insensitive", dual=True),
    ],
    ids=str,
)
def test_tall_duals_are_as_good(model, dtype):
    X, model = features(3000, 24, dtype=dtype), clone(model).set_params(random_state=0)
    y, weights = targets_for(model, X), weights_for(X)
    assert_as_good(*fit_both(model, X, y, sample_weight=weights), X, y, weights, 1e-5)


@pytest.mark.parametrize("model", [LinearSVC(), LinearSVC(loss="hinge"), LinearSVR()], ids=str)
def test_unscaled_and_repeated_columns_converge(model):
    X = features(3000, 12)
    y = targets_for(model, X, 2)
    X = np.tile((X + 5) * np.geomspace(1e-2, 1e4, 12), 2)
    with natively(X):
        found = clone(model).fit(X, y)
    assert_as_good(found, clone(model).set_params(max_iter=20).fit(X, y), X, y)


@pytest.mark.parametrize(
    ("shape", "model"), [((200, 400), LinearSVC()), ((9000, 20), LinearSVC(loss="hinge"))], ids=str
)
def test_large_fits_do_not_depend_on_threads(shape, model):
    X, model = features(*shape), clone(model).set_params(random_state=0, C=0.01)
    y, found = classes_of(X, 3), []
    expected = clone(model).fit(X, y)
    for threads in (1, 3):
        with natively(X), hasten.config_context(threads=threads):
            found.append(clone(model).fit(X, y))
    assert_same_state(*found, 0)
    assert_as_good(found[0], expected, X, y, slack=1e-5)


@pytest.mark.parametrize("shape", [(200, 150), (150, 200)])
def test_a_high_cost_does_not_end_a_fit_early(shape):
    X = (np.random.default_rng(0).random(shape) < 0.25) * 1.0
    for model in (LinearSVC(), LinearSVR(loss="squared_epsilon_insensitive")):
        y = targets_for(model.set_params(C=1000, dual=False), X, 2)
        assert_as_good(*fit_both(model, X, y), X, y, slack=1e-4)


def test_other_forms_of_input():
    X = np.rint(features(60, 4) * 2)
    names, model = np.array(["no", "yes"])[classes_of(X, 2)], LinearSVC(tol=1e-10)
    frozen = X.copy()
    frozen.flags.writeable = False
    for form in (
        X.tolist(),
        X.astype(int),
        X.astype(np.float32),
        pd.DataFrame(X).add_prefix("x"),
        frozen,
    ):
        found, expected = fit_both(model, form, names)
        found.n_iter_ = expected.n_iter_
        assert_same_state(found, expected, 1e-6)


def test_warnings_and_errors_match():
    X = features(40, 4)
    y = classes_of(X, 3)
    for model in (
        LinearSVC(max_iter=1),
        LinearSVC(max_iter=0, penalty="l1"),
        LinearSVR(max_iter=2),
    ):
        with natively(X), pytest.warns(ConvergenceWarning, match="Liblinear failed"):
            assert model.fit(X, y).n_iter_ == model.max_iter
    spoiled, weights = np.r_[X[1:], [[np.nan] * 4]], np.arange(40) < 39
    actions = [
        lambda: LinearSVC().fit(spoiled, y, sample_weight=weights),
        lambda: LinearSVC(penalty="l1").fit(spoiled, y, sample_weight=weights),
        lambda: LinearSVR().fit(spoiled, y, sample_weight=weights),
        lambda: LinearSVR().fit(X, np.where(y > 1, np.inf, y)),
        lambda: LinearSVR().fit(X, np.c_[y, y]),
        lambda: LinearSVR(epsilon=-1).fit(X, y),
        lambda: LinearSVR(dual=False).fit(X, y),
        lambda: LinearSVC().fit(X, y * 0),
        lambda: LinearSVC().fit(X, y + 0.5),
        lambda: LinearSVC(penalty="l1", loss="hinge").fit(X, y),
        lambda: LinearSVC(class_weight={7: 1}).fit(X, y),
    ]
    expected = [outcome(action) for action in actions]
    hasten.patch()
    with hasten.config_context(device=DEVICE, fallback="error"):
        assert [outcome(action) for action in actions] == expected
    assert all(expected)
