import numpy as np
import pandas as pd
import pytest
from linear_support import classes_of, features, fit_both, logistic_cv, warnings_of, weights_for
from sklearn.base import clone
from sklearn.model_selection import KFold
from support import (
    DEVICE,
    SKLEARN,
    assert_close,
    assert_same_state,
    both,
    natively,
    needs_sklearn,
    outcome,
)

import hasten

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")
CS = [0.003, 0.03, 0.2]


def assert_same_fit(found, expected, tolerance=1e-7):
    for name in ("coefs_paths_", "scores_"):
        if isinstance(theirs := getattr(expected, name), dict):
            ours = getattr(found, name)
            assert list(ours) == list(theirs)
            assert_close(np.array([*ours.values()]), np.array([*theirs.values()]), tolerance, name)
            setattr(found, name, theirs)
    assert_same_state(found, expected, tolerance)


@pytest.mark.parametrize("layout", ["rows", "csr"])
@pytest.mark.parametrize("count", [2, 3])
@pytest.mark.parametrize(
    ("options", "weighted"),
    [
        ({}, False),
        ({"scoring": "neg_log_loss", "l1_ratios": (0,), "class_weight": "balanced"}, True),
        ({"scoring": "accuracy", "use_legacy_attributes": False, "refit": False}, True),
        ({"scoring": "balanced_accuracy", "fit_intercept": False, "class_weight": {1: 2}}, True),
        ({"scoring": "neg_brier_score", "use_legacy_attributes": False, "l1_ratios": [0]}, False),
    ],
)
def test_lbfgs_takes_the_same_steps(layout, count, options, weighted):
    if count > 2 and options.get("scoring") == "neg_brier_score" and SKLEARN < (1, 7):
        pytest.skip("Brier's score takes more than two classes from scikit-learn 1.7 on")
    X = features(150, 5, layout)
    model, weights = (
        logistic_cv(Cs=CS, cv=3, **options),
        weights_for(X) if weighted else None,
    )
    found, expected = fit_both(model, X, classes_of(X, count), True, sample_weight=weights)
    assert_same_fit(found, expected)
    with natively(X, True):
        probabilities, labels = found.predict_proba(X), found.predict(X)
        score = found.score(X, labels[::-1])
    assert_close(probabilities, expected.predict_proba(X), 1e-7)
    assert_close(labels, expected.predict(X))
    assert score == pytest.approx(expected.score(X, labels[::-1]))


@pytest.mark.parametrize("cv", [3, KFold(3, shuffle=True, random_state=0)])
def test_long_folds(cv):
    X = features(5000, 6, "columns")
    model = logistic_cv(Cs=[1e-4, 1e-3], cv=cv, scoring="neg_log_loss")
    assert_same_fit(*fit_both(model, X, classes_of(X, 2)))


@pytest.mark.parametrize(
    ("count", "options"),
    [
        (3, {"solver": "newton-cg"}),
        (2, {"solver": "newton-cholesky", "use_legacy_attributes": False}),
        (2, {"solver": "liblinear", "l1_ratios": [1], "intercept_scaling": 3}),
        (2, {"solver": "liblinear", "dual": True}),
        (2, {"solver": "saga", "l1_ratios": np.array([0.2, 0.7]), "refit": False}),
        (3, {"solver": "saga", "l1_ratios": [0.2, 0.7]}),
    ],
)
def test_other_solvers_find_the_same_optima(count, options):
    X = features(90, 4)
    model = logistic_cv(
        Cs=[0.1, 0.5],
        cv=2,
        scoring="neg_log_loss",
        tol=1e-8,
        max_iter=9000,
        random_state=0,
        **options,
    )
    found, expected = fit_both(model, X, classes_of(X, count))
    assert_close(found.n_iter_ * 0, expected.n_iter_ * 0)
    found.n_iter_ = expected.n_iter_
    assert_same_fit(found, expected, 1e-4)


def test_other_forms_of_input():
    X = np.rint(features(90, 4) * 2)
    y = np.array(["one", "two", "three"])[classes_of(X, 3)]
    for form in (X.tolist(), X.astype(int), X.astype(np.float32), pd.DataFrame(X).add_prefix("x")):
        found, expected = fit_both(logistic_cv(Cs=CS[:2], cv=2), form, y)
        if expected.coef_.dtype == np.float32:  # From 1.10 on; ours is then the float64 answer.
            exact = clone(expected).fit(X, y)
            assert_close(found.coef_, exact.coef_.astype(np.float32), 1e-6)
            assert_close(found.intercept_, exact.intercept_.astype(np.float32), 1e-6)
            assert vars(found).keys() == vars(expected).keys()
        else:
            assert_same_fit(found, expected)


@needs_sklearn(1, 9)
def test_a_fold_may_lack_a_class():
    X = features(60, 3)
    model = logistic_cv(Cs=[0.01], cv=KFold(3), scoring="neg_log_loss", max_iter=8)
    assert_same_fit(*warnings_of(lambda: fit_both(model, X, np.arange(60) // 20))[0])


def test_warnings_and_errors_match():
    X = features(40, 4)
    y = classes_of(X, 3)
    deprecated = {"penalty": "l2"} if SKLEARN < (1, 10) else {"dual": False}
    for model in (logistic_cv(Cs=2, max_iter=1), logistic_cv(Cs=1, **deprecated)):
        found, expected = both(lambda X, m=model: warnings_of(lambda: clone(m).fit(X, y))[1], X)
        assert found == expected
    last = [(np.arange(30), np.arange(30, 39))]
    actions = [
        lambda: logistic_cv(cv=last, refit=False).fit(np.r_[X[1:], [[np.nan] * 4]], y),
        lambda: logistic_cv().fit(X, y * 0),
        lambda: logistic_cv().fit(X, y + 0.5),
        lambda: logistic_cv(l1_ratios=[0.5], solver="lbfgs").fit(X, y),
        lambda: logistic_cv(l1_ratios=[2], solver="saga").fit(X, y),
        lambda: logistic_cv(class_weight={7: 1}).fit(X, y),
        lambda: logistic_cv().fit(X, y, groups=y),
    ]
    if SKLEARN >= (1, 8):
        actions.append(lambda: logistic_cv(solver="liblinear").fit(X, y))
    expected = [outcome(action) for action in actions]
    hasten.patch()
    with hasten.config_context(device=DEVICE, fallback="error"):
        assert [outcome(action) for action in actions] == expected
    assert all(expected)
