import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.covariance import EmpiricalCovariance, LedoitWolf
from support import (
    assert_close,
    assert_same_state,
    both,
    natively,
    sparse_table,
    table,
    tolerance_for,
)

from hasten import stats


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("centered", [False, True])
@pytest.mark.parametrize("store", [False, True])
@pytest.mark.parametrize("shape", [(300, 7), (50, 1)])
def test_empirical_covariance(shape, store, centered, dtype):
    def use(X):
        model = EmpiricalCovariance(store_precision=store, assume_centered=centered).fit(X)
        return model, model.mahalanobis(X[::2]), model.score(X[::3])

    found, expected = both(use, table(*shape, dtype=dtype))
    assert_same_state(found[0], expected[0], tolerance_for(dtype))
    assert_close(found[1], expected[1], tolerance_for(dtype))
    assert_close(found[2], expected[2], tolerance_for(dtype))


@pytest.mark.parametrize("rows", [5, 200])
def test_a_singular_covariance_gets_the_pseudo_inverse(rows):
    X = table(rows, 20)
    X[:, 3], X[:, 4] = 7, X[:, 5]
    assert_same_state(*both(lambda X: EmpiricalCovariance().fit(X), X))


def test_one_sample_warns():
    with pytest.warns(UserWarning, match="Only one sample"), natively():
        assert not EmpiricalCovariance().fit([[1.0, 2.0]]).covariance_.any()


def test_scikit_learns_own_subclasses_inherit_the_methods():
    model = LedoitWolf().fit(table(80, 5))
    assert_close(*both(lambda X: model.mahalanobis(X), table(30, 5, 1)))


@pytest.mark.parametrize(
    "form",
    [
        np.asarray,
        np.asfortranarray,
        pd.DataFrame,
        np.ndarray.tolist,
        sp.csr_matrix,
        sp.csc_array,
        sp.coo_matrix,
    ],
)
@pytest.mark.parametrize("weighted", [False, True])
def test_summarize(form, weighted):
    X = sparse_table(200, 6).toarray()
    X[::7, 2] = np.nan
    weights = np.arange(200) % 5 / 2 if weighted else np.ones(200)
    with natively(form(X)):
        found = stats.summarize(form(X), weights if weighted else None)
    count = weights @ ~np.isnan(X)
    total = weights @ np.nan_to_num(X)
    variance = weights @ np.nan_to_num((X - total / count) ** 2) / count
    expected = {
        "count": count,
        "min": np.nanmin(X, 0),
        "max": np.nanmax(X, 0),
        "sum": total,
        "mean": total / count,
        "variance": variance,
        "std": np.sqrt(variance),
    }
    for name, values in expected.items():
        assert_close(getattr(found, name), values, 1e-12, name)


def test_a_column_without_values():
    with natively():
        found = stats.summarize(pd.DataFrame({"a": [1, 3], "b": pd.array([None, None], "Int64")}))
    np.testing.assert_array_equal(
        [found.count, found.mean, found.max], [[2, 0], [2, np.nan], [3, np.nan]]
    )


@pytest.mark.parametrize(
    "X", [table(300, 5), (table(300, 5) + 1e4).astype(np.float32), sparse_table(300, 5)]
)
def test_covariance(X):
    values = (X.toarray() if sp.issparse(X) else X).astype(np.float64)
    with natively(X):
        found = stats.covariance(X)
        assert_close(stats.covariance(X, ddof=0).covariance, np.cov(values.T, bias=True), 1e-12)
    assert_close(found.mean, values.mean(0), 1e-13)
    assert_close(found.covariance, np.cov(values.T), 1e-12)
    assert_close(found.correlation, np.corrcoef(values.T), 1e-12)


def test_a_sample_that_misleads_about_the_mean_costs_no_digits():
    X = table(3200, 2) * 1e-3
    X[::100] += 1e6
    with natively():
        assert_close(stats.covariance(X).covariance, np.cov(X.T), 1e-14)


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ([[1, np.inf]], "infinity"),
        ([1, 2], "two dimensions"),
        ([[1], [2, 3]], "inhomogeneous"),
        (np.empty((3, 0)), "column"),
        ([[1j]], "Complex"),
        ([["a"]], "convert"),
    ],
)
@pytest.mark.parametrize("function", [stats.summarize, stats.covariance])
def test_bad_input_is_named(function, X, message):
    with pytest.raises(ValueError, match=message):
        function(X)


def test_bad_weights_are_named():
    with pytest.raises(ValueError, match="sample_weight has shape"):
        stats.summarize(table(5, 2), [1, 2])
    with pytest.raises(ValueError, match="weights contain NaN"):
        stats.summarize(table(2, 2), [1, np.nan])
