"""The right answers on data that is far from zero, tiny, constant or singular."""

import numpy as np
import pytest
import scipy.sparse as sp
from linear_support import responses
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.cluster import DBSCAN
from sklearn.ensemble import HistGradientBoostingRegressor, IsolationForest
from sklearn.linear_model import (
    Lasso,
    LassoCV,
    LinearRegression,
    LogisticRegression,
    Ridge,
    RidgeCV,
    enet_path,
)
from sklearn.svm import SVR, NuSVR, OneClassSVM
from support import assert_close, assert_same_state, natively, table

import hasten

X = np.random.default_rng(0).normal(size=(60, 5))
Y = responses(X)


def test_a_wide_float32_table_is_fitted_exactly_without_a_penalty():
    wide = table(8, 17, dtype=np.float32)
    with natively():
        assert_close(Ridge(0).fit(wide, Y[:8]).predict(wide).astype(float), Y[:8], 1e-5)


@pytest.mark.parametrize(
    "model",
    [Lasso(0.01, tol=1e-10), LassoCV(cv=3, tol=1e-10), Ridge(positive=True, tol=1e-10), RidgeCV()],
    ids=repr,
)
def test_sparse_columns_and_targets_may_be_far_from_zero(model):
    shifted = sp.csr_matrix(X + np.array([1e7, 0, 1e7, 1e7, 0]))
    with natively(shifted):
        expected = clone(model).fit(X, Y).coef_
        assert_close(clone(model).fit(shifted, Y + 1e7).coef_, expected, 1e-6)


def test_a_constant_sparse_column_gets_no_coefficient():
    with natively(rows := sp.csr_matrix(np.full((60, 1), 0.1))):
        assert LinearRegression().fit(rows, Y).coef_ == 0


def test_copies_of_a_large_column_share_its_coefficient():
    with natively():
        first, *_, last = RidgeCV().fit(np.c_[X, X[:, 0]] * 1e7, Y).coef_
    assert first == pytest.approx(last, rel=1e-9)


def test_a_start_far_beyond_the_targets_does_not_hide_them():
    with natively():
        options = {"alphas": [0.1], "tol": 1e-10, "max_iter": 50}
        with pytest.warns(UserWarning, match="did not converge"):
            found = enet_path(X * 1e18, Y, coef_init=np.ones(5), **options)[1][:, 0]
    assert_close(found * 1e18, np.linalg.lstsq(X, Y, rcond=None)[0], 1e-6)


def test_newtons_method_converges_on_many_uneven_classes():
    random = np.random.default_rng(1)
    rows = random.normal(size=(65, 33)) * (random.random((65, 33)) < 0.1)
    rows *= 10.0 ** random.integers(-4, 5, 33)
    with natively():
        model = LogisticRegression(solver="newton-cholesky", tol=1e-7)
        assert model.fit(rows, np.arange(65) % 9).n_iter_ < 50


def test_an_outlier_costs_the_rbf_kernel_no_digits():
    rows = np.r_[[[1e6, 0, 0, 0, 0]], X]
    model = OneClassSVM(gamma=0.05).fit(rows)
    with natively():
        found = model.score_samples(rows)
    assert_close(found, model.score_samples(rows), 1e-12)


@pytest.mark.parametrize(
    ("model", "rows", "targets", "weights"),
    [
        (LinearRegression(), X * 1e-170, Y, None),
        (Ridge(), sp.csr_matrix(X), Y * 1e-170, None),
        (Ridge(), sp.csr_matrix(X), Y, np.full(60, 1e-170)),
        (RidgeCV(), np.c_[X, X] * 1e18, Y, None),
        (RidgeCV(), sp.csr_matrix(X[:3] + 1e7), Y[:3], None),
        (SVR(kernel="linear", max_iter=99), X * 1e-160, Y, None),
        (LassoCV(eps=1.5), X, Y, None),
        (SVR(max_iter=99), sp.csr_matrix(X + 1e7), Y, None),
        (NuSVR(kernel="linear", max_iter=99), X * 1e18, Y, None),
        (HistGradientBoostingRegressor(loss="gamma", max_iter=1), X, np.abs(Y) * 1e300, None),
    ],
)
@pytest.mark.filterwarnings("ignore")
def test_what_the_arithmetic_cannot_resolve_is_left_to_scikit_learn(model, rows, targets, weights):
    expected = clone(model).fit(rows, targets, weights)
    hasten.patch(type(model).__name__)
    with hasten.record() as calls:
        found = clone(model).fit(rows, targets, weights)
    assert calls[-1].backend == "sklearn"
    hasten.unpatch()
    assert_array_equal(found.predict(rows), expected.predict(rows))


def test_a_fallback_sums_repeated_entries_too():
    plain = sp.csr_matrix(X)
    halves = sp.csr_matrix((plain.data.repeat(2) / 2, plain.indices.repeat(2), 2 * plain.indptr))
    expected = LassoCV(eps=1.5).fit(plain, Y)
    hasten.patch("LassoCV")
    assert_same_state(LassoCV(eps=1.5).fit(halves, Y), expected)
    assert halves.nnz == 2 * plain.nnz


def test_true_counts_as_one_tree():
    with natively(on_host=True):
        assert len(IsolationForest(n_estimators=True).fit(X).estimators_) == 1


def test_an_empty_sparse_row_is_noise_by_the_cosine():
    rows, model = sp.csr_matrix([[1.0, 0], [0, 0], [0, 1]]), DBSCAN(min_samples=1, metric="cosine")
    with natively(rows):
        assert_array_equal(model.fit(rows).labels_, [0, -1, 1])
