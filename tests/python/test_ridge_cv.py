import numpy as np
import pandas as pd
import pytest
from linear_support import (
    LAYOUTS,
    exact_ridge,
    features,
    fit_both,
    ill_conditioned,
    relative_error,
    responses,
    warnings_of,
    weights_for,
)
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import KFold, ShuffleSplit
from support import DEVICE, assert_close, assert_same_state, both, natively, outcome

import hasten
from hasten import native

ALPHAS = np.geomspace(0.1, 300, 6)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("shape", [(120, 3), (20, 20), (15, 40)])
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize(("targets", "weighted"), [(None, False), (1, True), (3, True)])
def test_leaving_one_out_matches(layout, shape, fit_intercept, targets, weighted):
    X = features(*shape, layout)
    model = RidgeCV(ALPHAS, fit_intercept=fit_intercept, store_cv_results=weighted)
    weights = weights_for(X) if weighted else None
    found, expected = fit_both(model, X, responses(X, targets), sample_weight=weights)
    assert_same_state(found, expected)
    with natively(X):
        predicted = found.predict(X)
    assert_close(predicted, expected.predict(X))


@pytest.mark.parametrize("shape", [(60, 7), (15, 40)])
@pytest.mark.parametrize("scoring", [None, "neg_mean_absolute_error"])
@pytest.mark.parametrize(
    ("targets", "per_target"), [(None, False), (4, False), (1, True), (4, True)]
)
def test_scorers_and_alphas_for_each_target(shape, scoring, targets, per_target):
    X = features(*shape)
    y = responses(X, targets)
    y += np.random.default_rng(0).normal(size=y.shape) * np.arange(targets or 1) ** 2
    model = RidgeCV(ALPHAS, scoring=scoring, alpha_per_target=per_target, store_cv_results=True)
    assert_same_state(*fit_both(model, X, y, sample_weight=weights_for(X) + 0.5))


@pytest.mark.parametrize("layout", ["rows", "csr"])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_many_alphas_for_a_wide_table(layout, fit_intercept):
    X = features(15, 40, layout)
    model = RidgeCV(np.geomspace(0.01, 300, 25), fit_intercept=fit_intercept, alpha_per_target=True)
    assert_same_state(*fit_both(model, X, responses(X, 3), sample_weight=weights_for(X)))


def test_many_chunks_of_rows_far_from_zero():
    X = features(12_000, 100)
    assert_same_state(*fit_both(RidgeCV(ALPHAS), X + 1000, responses(X)))


def test_a_tiny_penalty_is_as_good_as_by_an_svd():
    X = ill_conditioned(200, 12, 1e7)
    y = responses(X)
    found, expected = fit_both(RidgeCV([1e-12], gcv_mode="svd"), X, y)
    assert relative_error(found.coef_, exact_ridge(X, y, 1e-12)) < 1e-8
    assert found.best_score_ == pytest.approx(expected.best_score_, rel=1e-7)


@pytest.mark.parametrize("shape", [(90, 5), (12, 30)])
def test_other_forms_of_input(shape):
    X = np.rint(features(*shape) * 4)
    y = responses(X)
    frame = pd.DataFrame(X.astype(np.float32)).add_prefix("x")
    for form in (X.tolist(), X.astype(int), frame, X[::-1]):
        assert_same_state(*fit_both(RidgeCV(), form, y))
    assert_same_state(*fit_both(RidgeCV(2, store_cv_results=True), X.astype(np.float32), y), 2e-7)


@pytest.mark.parametrize(
    ("layout", "shape", "options"),
    [
        ("rows", (200, 9), {"cv": 4}),
        ("columns", (200, 9), {"cv": ShuffleSplit(3, random_state=0), "fit_intercept": False}),
        ("rows", (200, 9), {"cv": KFold(3, shuffle=True, random_state=0), "scoring": "r2"}),
        ("rows", (60, 9), {"cv": 2, "scoring": "neg_mean_absolute_error"}),
        ("rows", (20, 30), {"cv": 2}),
        ("csr", (60, 5), {"cv": 2}),
    ],
)
@pytest.mark.parametrize(("targets", "weighted"), [(None, False), (2, True)])
def test_folds_match(layout, shape, options, targets, weighted):
    X = features(*shape, layout)
    weights = weights_for(X) if weighted else None
    model = RidgeCV(ALPHAS[::2], **options)
    assert_same_state(*fit_both(model, X, responses(X, targets), sample_weight=weights), 1e-8)


def test_a_fold_with_constant_targets_is_scored_alike():
    X = features(40, 3)
    y = np.where(np.arange(40) < 10, 0.1, responses(X))
    assert_same_state(*fit_both(RidgeCV(cv=4), X, y))


def test_warnings_and_errors_match():
    X = features(20, 4, "csr")
    y = responses(X)
    found, expected = both(lambda X: warnings_of(lambda: RidgeCV(gcv_mode="svd").fit(X, y))[1], X)
    assert found == expected
    X = X.toarray()
    actions = [
        lambda: RidgeCV().fit(np.where(X > 1, np.nan, X), y),
        lambda: RidgeCV().fit(np.where(X > 1, np.inf, X).T, y[:4]),
        lambda: RidgeCV().fit(X, np.where(y > 2, np.nan, y)),
        lambda: RidgeCV().fit(X, y[1:]),
        lambda: RidgeCV().fit(X, y, sample_weight=np.ones(3)),
        lambda: RidgeCV([1, 0]).fit(X, y),
        lambda: RidgeCV([1, "2"]).fit(X, y),
        lambda: RidgeCV(cv=3, store_cv_results=True).fit(X, y),
        lambda: RidgeCV(scoring=lambda *_: 1 / 0).fit(X, y),
        lambda: RidgeCV().fit(X, y, groups=y),
    ]
    expected = [outcome(action) for action in actions]
    hasten.patch()
    with hasten.config_context(device=DEVICE, fallback="error"):
        assert [outcome(action) for action in actions] == expected
    assert all(expected)


def test_a_gram_matrix_that_overflows_is_named_as_such():
    X = 1e160 * np.random.default_rng(0).normal(size=(5, 9))
    with pytest.raises(native.NonFiniteError):
        native.choose_ridge(X, np.arange(5.0), [0.5])
