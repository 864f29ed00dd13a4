import copy

import numpy as np
import pytest
from linear_support import (
    LAYOUTS,
    features,
    fit_both,
    ill_conditioned,
    relative_error,
    responses,
    warnings_of,
    weights_for,
)
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import ElasticNet, Lasso
from support import assert_close, assert_same_state, both, dense, natively, table


def objective_and_gap(model, X, y, weights=None):
    """From the fitted coefficients alone, in float64."""
    X, y, w = dense(X).astype(np.float64), y.astype(np.float64), model.coef_.astype(np.float64)
    share = np.full(len(y), 1 / len(y)) if weights is None else weights / weights.sum()
    if model.fit_intercept:
        X, y = X - share @ X, y - share @ y
    l1, l2 = model.alpha * model.l1_ratio, model.alpha * (1 - model.l1_ratio)
    residual = y - X @ w
    pulls = X.T @ (share * residual) - l2 * w
    scale = l1 / max((pulls if model.positive else np.abs(pulls)).max(), l1)
    squares = share @ residual**2 + l2 * w @ w
    primal = squares / 2 + l1 * np.abs(w).sum()
    return primal, primal + scale**2 * squares / 2 - scale * (share * residual) @ y


@pytest.mark.parametrize(
    "model",
    [
        Lasso(0.05),
        Lasso(0.05, selection="random", random_state=3),
        Lasso(0.05, precompute=True, fit_intercept=False),
        ElasticNet(0.1, l1_ratio=0.3, positive=True),
    ],
    ids=repr,
)
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("is_plain", [True, False])
def test_narrow_fits_take_the_same_steps(model, layout, is_plain):
    X = features(300, 15, layout)
    y, weights = (responses(X), None) if is_plain else (responses(X, 2), weights_for(X))
    found, expected = fit_both(model, X, y, sample_weight=weights)
    np.testing.assert_allclose(
        vars(found).pop("dual_gap_"), vars(expected).pop("dual_gap_"), atol=1e-11
    )
    assert_same_state(found, expected)
    assert_close(*both(lambda X: expected.predict(X), X))


@pytest.mark.parametrize(
    "model",
    [Lasso(0.02), Lasso(0.02, positive=True), ElasticNet(0.03, selection="random", random_state=0)],
    ids=repr,
)
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("shape", [(60, 1500), (1300, 1100)])
def test_wide_fits_are_within_their_true_gap(model, layout, shape):
    X = features(*shape, layout)
    y, weights = responses(X), weights_for(X) if layout in ("columns", "csr") else None
    found, expected = fit_both(
        clone(model).set_params(max_iter=20_000), X, y, sample_weight=weights
    )
    ours, gap = objective_and_gap(found, X, y, weights)
    allowed = found.tol * np.cov(y, aweights=weights, bias=True)
    assert found.dual_gap_ == pytest.approx(gap, abs=1e-6 * allowed)
    assert gap <= allowed
    assert ours <= objective_and_gap(expected, X, y, weights)[0] + allowed / 100


HARD = {
    "ill-conditioned": ill_conditioned(500, 10, 1e4),
    "scales": table(500, 10) * np.geomspace(1e-4, 1e4, 10),
    "far float32": (table(9000, 10) + 1e4).astype(np.float32),
    "far and wide float32": (table(50, 400) + 1e4).astype(np.float32),
}


@pytest.mark.parametrize("kind", HARD)
def test_hard_data_reaches_the_float64_optimum(kind):
    X = HARD[kind]
    wide = X.astype(np.float64)
    y = responses((wide - wide.mean(0)) / wide.std(0)).astype(X.dtype)
    model = ElasticNet(0.01, l1_ratio=0.7, tol=1e-5, max_iter=100_000)
    with natively():
        found = clone(model).fit(X, y)
    exact = model.set_params(tol=1e-12).fit(wide, y.astype(np.float64))
    assert found.coef_.dtype == X.dtype
    assert objective_and_gap(found, X, y)[0] - objective_and_gap(exact, X, y)[0] < 1e-5 * y.var()
    assert (
        relative_error(
            wide @ found.coef_ - wide.mean(0) @ found.coef_, exact.predict(wide) - y.mean()
        )
        < 1e-2
    )


@pytest.mark.parametrize("layout", ["rows", "csc"])
@pytest.mark.parametrize("columns", [20, 400])
def test_a_fit_that_is_cut_short_warns_alike(layout, columns):
    X = features(60, columns, layout)
    model, y = Lasso(1e-3, max_iter=2), responses(X)
    (found, ours), (expected, theirs) = both(
        lambda X: warnings_of(lambda: clone(model).fit(X, y)), X
    )
    assert ours == theirs
    assert [category for category, _ in ours] == [ConvergenceWarning]
    assert_same_state(found, expected)


@pytest.mark.parametrize("columns", [20, 900])
def test_a_warm_start_goes_on_from_the_coefficients(columns):
    X = table(80, columns)
    y = responses(X)
    first = Lasso(0.1, warm_start=True, tol=1e-10, max_iter=100_000).fit(X, y)
    with natively():
        again = copy.deepcopy(first).fit(X, y)
        moved = copy.deepcopy(first).set_params(alpha=0.05).fit(X, y)
    assert again.n_iter_ <= 1
    assert_close(again.coef_, first.coef_, 1e-7)
    assert_close(moved.coef_, first.set_params(alpha=0.05).fit(X, y).coef_, 1e-6)


def test_a_given_gram_matrix_is_used():
    X = table(100, 8)
    X -= X.mean(0)
    found, expected = fit_both(Lasso(0.05, precompute=X.T @ X), X, responses(X))
    assert_close(found.coef_, expected.coef_)
    assert found.n_iter_ == expected.n_iter_


def test_a_penalty_above_every_correlation_leaves_zeros():
    X = table(40, 500)
    found, expected = fit_both(Lasso(1e3), X, responses(X))
    assert not found.coef_.any()
    assert (found.n_iter_, found.intercept_) == (
        expected.n_iter_,
        pytest.approx(expected.intercept_),
    )


@pytest.mark.parametrize("precompute", [False, True])
def test_one_column_takes_as_many_sweeps(precompute):
    X = features(50, 1)
    found, expected = fit_both(
        Lasso(0.01, precompute=precompute), X, 3 * X[:, 0] + np.arange(50) % 2
    )
    assert found.n_iter_ == expected.n_iter_
    assert_close(found.coef_, expected.coef_)
