import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from linear_support import (
    LAYOUTS,
    classes_of,
    exact_ridge,
    features,
    fit_both,
    ill_conditioned,
    relative_error,
    responses,
    weights_for,
)
from sklearn.base import clone
from sklearn.linear_model import LinearRegression, Ridge, RidgeClassifier
from support import (
    SKLEARN,
    assert_close,
    assert_same_state,
    both,
    natively,
    needs_sklearn,
    table,
    tolerance_for,
)


@pytest.mark.parametrize("model", [LinearRegression(), Ridge(2.5)], ids=repr)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("layout", ["rows", "columns"])
@pytest.mark.parametrize("shape", [(5000, 20), (300, 140), (30, 70)])
@pytest.mark.parametrize("is_plain", [True, False])
def test_dense_fits_match(model, dtype, layout, shape, is_plain):
    X = features(*shape, layout, dtype)
    y, weights = (responses(X), None) if is_plain else (responses(X, 3), weights_for(X))
    found, expected = fit_both(model, X, y, sample_weight=weights)
    assert_same_state(found, expected, tolerance_for(dtype))
    assert_close(*both(lambda X: expected.predict(X), X), tolerance_for(dtype))


@given(
    rows=st.integers(2, 40),
    columns=st.integers(1, 40),
    alpha=st.sampled_from([None, 1e-3, 10.0]),
    intercept=st.booleans(),
    weighted=st.booleans(),
    targets=st.sampled_from([None, 1, 2]),
)
def test_any_small_problem_matches(rows, columns, alpha, intercept, weighted, targets):
    X = table(rows, columns)
    model = LinearRegression() if alpha is None else Ridge(alpha)
    model.set_params(fit_intercept=intercept)
    weights = weights_for(X) + 0.5 if weighted else None
    assert_same_state(*fit_both(model, X, responses(X, targets), sample_weight=weights))


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("solver", ["auto", "svd", "cholesky", "lsqr", "sparse_cg", "sag", "saga"])
@pytest.mark.parametrize("shape", [(200, 12), (20, 50)])
def test_every_solver_reaches_the_ridge_solution(layout, solver, shape):
    X = features(*shape, layout)
    if sp.issparse(X) and solver == "svd":
        solver = "auto"
    y, weights = responses(X, 2), weights_for(X)
    intercept = not (sp.issparse(X) and solver in ("cholesky", "saga"))
    model = Ridge(np.array([0.5, 20]), solver=solver, tol=1e-11, fit_intercept=intercept)
    with natively(X):
        found = clone(model).fit(X, y, weights)
    expected = model.set_params(solver="svd").fit(sp.csr_array(X).toarray(), y, weights)
    assert_close(found.coef_, expected.coef_, 1e-8)
    assert_close(found.intercept_, expected.intercept_, 1e-8)


@pytest.mark.parametrize(
    "model",
    [LinearRegression(), Ridge(), Ridge(solver="lsqr"), Ridge(solver="lsqr", max_iter=3)],
    ids=repr,
)
@pytest.mark.parametrize("layout", ["csr", "csc"])
def test_iterative_solvers_stop_where_scipy_does(model, layout):
    X = features(400, 9, layout)
    found, expected = fit_both(model, X, responses(X), sample_weight=weights_for(X))
    assert_same_state(found, expected)
    assert_close(*both(lambda X: expected.predict(X), X))


def _one_hot(rows):
    codes = np.random.default_rng(0).integers(0, 4, (rows, 3))
    return np.eye(4)[codes].reshape(rows, -1)


# A share of the largest singular value that is below the cutoff, which `tol` sets from 1.9 on.
UNSEEN = 1e-10 if SKLEARN >= (1, 9) else 1e-14
SHARP = {"tol": 1e-13} if SKLEARN >= (1, 9) else {}
DEFICIENT = {
    "duplicate": np.c_[table(90, 5), table(90, 5)[:, :2]],
    "one-hot": _one_hot(5000),
    "constant": np.c_[table(90, 3), np.full(90, 0.1), np.zeros(90)],
    "nearly collinear": np.c_[table(90, 3), table(90, 3)[:, 0] + UNSEEN * table(90, 1, 5)[:, 0]],
    "wide, with repeated rows": table(10, 40).repeat(2, 0),
    "all constant": np.ones((9, 2)),
}


@pytest.mark.parametrize("kind", DEFICIENT)
def test_deficient_data_gets_the_least_norm(kind):
    X = DEFICIENT[kind]
    y = table(len(X), 1, 7)[:, 0]
    found, expected = fit_both(LinearRegression(), X, y)
    assert found.rank_ < min(X.shape)
    assert_same_state(found, expected)


@pytest.mark.parametrize("condition", [1e2, 1e4, 1e5, 1e7, 1e10])
@pytest.mark.parametrize("alpha", [0, 1e-9])
def test_ill_conditioned_data_is_solved_as_well_as_by_qr(condition, alpha):
    X = ill_conditioned(600, 12, condition)
    y = X @ np.arange(12) + 1e-3 * table(600, 1)[:, 0]
    with natively():
        found = (Ridge(alpha) if alpha else LinearRegression(**SHARP)).fit(X, y)
    assert relative_error(found.coef_, exact_ridge(X, y, alpha)) < max(1e-10, condition * 1e-14)


def test_small_singular_values_keep_their_digits():
    X = ill_conditioned(600, 12, 1e9)
    found, expected = fit_both(LinearRegression(), X, responses(X))
    np.testing.assert_allclose(found.singular_, expected.singular_, rtol=1e-5)
    assert found.rank_ == expected.rank_


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_columns_of_very_different_scales(dtype):
    plain, scales = table(6000, 8), np.geomspace(1e-7, 1e7, 8)
    X, y = (plain * scales).astype(dtype), responses(plain).astype(dtype)
    with natively():
        found = Ridge(1e-12).fit(X, y)
    error = relative_error(found.coef_ * scales, exact_ridge(X, y, 1e-12) * scales)
    assert error < (1e-10 if dtype == np.float64 else 1e-5)


@pytest.mark.parametrize("model", [LinearRegression(), Ridge()], ids=repr)
@pytest.mark.parametrize("shape", [(20_000, 10), (300, 10), (40, 90)])
def test_float32_far_from_the_origin_is_near_the_float64_answer(model, shape):
    plain = table(*shape)
    X, y = (plain + 1e4).astype(np.float32), (responses(plain) + 1e3).astype(np.float32)
    # Near the origin: old releases take the rounding of the means for one more direction.
    exact = clone(model).fit(X.astype(np.float64) - 1e4, y.astype(np.float64) - 1e3).coef_
    found, expected = fit_both(model, X, y)
    assert relative_error(found.coef_, exact) <= max(relative_error(expected.coef_, exact), 1e-6)
    assert relative_error(found.coef_, exact) < 1e-5


@pytest.mark.parametrize("shape", [(200, 30), (40, 39)])
@pytest.mark.parametrize("targets", [None, 2])
def test_positive_least_squares_matches(shape, targets):
    X = table(*shape)
    model, y = LinearRegression(positive=True), responses(X, targets)
    assert_same_state(*fit_both(model, X, y, sample_weight=weights_for(X) + 1))


@pytest.mark.parametrize("layout", ["rows", "csr"])
@pytest.mark.parametrize("columns", [15, 600])
def test_positive_ridge_is_at_least_as_good(layout, columns):
    X = features(200, columns, layout)
    y = responses(X)
    found, expected = fit_both(Ridge(3.0, positive=True), X, y)
    ours, theirs = (
        np.sum((y - X @ m.coef_ - m.intercept_) ** 2) + 3 * m.coef_ @ m.coef_
        for m in (found, expected)
    )
    assert found.coef_.min() == 0
    assert ours <= theirs * (1 + 1e-9)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("class_weight", [None, "balanced", {"a": 3}])
@pytest.mark.parametrize("count", [2, 4])
def test_the_ridge_classifier_matches(layout, class_weight, count):
    X = features(300, 8, layout)
    y = np.array(list("abcd"))[classes_of(X, count)]
    model = RidgeClassifier(class_weight=class_weight)
    found, expected = fit_both(model, X, y, sample_weight=weights_for(X))
    assert_same_state(found, expected)
    assert_close(*both(lambda X: expected.predict(X), X))
    assert_close(*both(lambda X: expected.decision_function(X), X))


def test_the_ridge_classifier_takes_several_labels_a_row():
    X = table(100, 6)
    y = (responses(X, 3) > 2).astype(int)
    found, expected = fit_both(RidgeClassifier(), X, y)
    assert_same_state(found, expected)
    assert_close(*both(lambda X: expected.predict(X), X))


@needs_sklearn(1, 9)
def test_a_cutoff_of_one_or_more_is_the_machines_precision():
    X = features(20, 3)
    assert_same_state(*fit_both(LinearRegression(tol=1.5), X, responses(X)))
