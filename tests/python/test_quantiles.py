"""`hasten.stats.quantiles`, and the estimators that are built on it."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.dummy import DummyRegressor
from sklearn.preprocessing import RobustScaler
from support import (
    assert_close,
    assert_same_state,
    both,
    natively,
    outcome,
    sparse_table,
    table,
    tolerance_for,
)

import hasten

pytestmark = pytest.mark.filterwarnings("ignore:All-NaN slice")


def awkward(rows):
    """Smooth, tied, sorted, periodic, heavy-tailed, constant and missing columns."""
    random, order = np.random.default_rng(0), np.arange(rows)
    smooth = random.normal(size=rows)
    columns = [
        smooth,
        smooth.round(),
        smooth.clip(0.7),
        order,
        -order,
        order % 16,
        1 / smooth,
        order * 0,
    ]
    columns += [np.where(smooth > limit, np.nan, order) for limit in (1, -3.5, -99)]
    return np.stack(columns * 2, axis=1)


@pytest.mark.parametrize("rows", [1, 2, 9, 1000, 40_001])
@pytest.mark.parametrize("q", [0.5, [0, 0.25, 0.76, 1], np.linspace(0, 1, 11)[::-1], []])
def test_quantiles_are_numpys(rows, q):
    X = awkward(rows)
    expected = np.nanquantile(X, q, axis=0) if np.size(q) else np.empty((0, 22))
    for form in (X, np.asfortranarray(X), pd.DataFrame(X)):
        with natively():
            np.testing.assert_array_equal(hasten.stats.quantiles(form, q), expected, strict=True)


@pytest.mark.parametrize("form", [sp.csr_matrix, sp.csc_array, sp.coo_matrix])
def test_the_zeros_of_a_sparse_matrix_count(form):
    X, q = awkward(101), np.linspace(0, 1, 23)
    with natively(form(X)):
        np.testing.assert_array_equal(
            hasten.stats.quantiles(form(X), q), np.nanquantile(X, q, axis=0)
        )


@pytest.mark.parametrize(
    ("X", "q", "message"),
    [
        ([[1.0]], 1.5, "from 0 to 1"),
        ([[1.0]], np.nan, "from 0 to 1"),
        ([[np.inf]], 0.5, "infinity"),
        ([1.0], 0.5, "two dimensions"),
        (list, 0.5, "batches"),
    ],
)
def test_bad_input_is_named(X, q, message):
    with pytest.raises((TypeError, ValueError), match=message):
        hasten.stats.quantiles(X, q)


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int64])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"with_centering": False},
        {"with_scaling": False},
        {"with_scaling": False, "with_centering": False},
        {"quantile_range": (2.5, 90), "unit_variance": True},
    ],
)
def test_robust_scaler(options, dtype):
    dense = awkward(500)[:, :8].astype(dtype) if dtype is np.int64 else awkward(500).astype(dtype)
    sparse = [sparse_table(200, 8, density=0.7).astype(dtype)] * ("with_centering" in options)
    tolerance = tolerance_for(np.float64 if dtype is np.int64 else dtype)
    for X in (dense, *sparse, *(own.tocsc() for own in sparse)):

        def run(X):
            model = RobustScaler(**options)
            scaled = model.fit_transform(X)
            return model, scaled, model.inverse_transform(scaled)

        found, expected = both(run, X)
        assert_same_state(found[0], expected[0], tolerance)
        assert_close(found[1], expected[1], tolerance)
        assert_close(found[2], expected[2], tolerance)


@pytest.mark.parametrize(
    ("options", "X"),
    [
        ({"quantile_range": (80, 20)}, np.eye(3)),
        ({"quantile_range": (1, 2, 3)}, np.eye(3)),
        ({}, sp.eye(3, format="csr")),
        ({}, [[np.inf]]),
    ],
)
def test_robust_scalers_errors(options, X):
    expected = outcome(lambda: RobustScaler(**options).fit(X))
    hasten.patch()
    assert expected is not None
    assert outcome(lambda: RobustScaler(**options).fit(X)) == expected


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int32])
@pytest.mark.parametrize("outputs", [0, slice(3)])
@pytest.mark.parametrize(
    ("options", "weights"),
    [
        ({}, None),
        ({}, np.arange(200) % 3),
        ({"strategy": "median"}, None),
        ({"strategy": "quantile", "quantile": 0.83}, None),
    ],
)
def test_dummy_regressor(options, weights, outputs, dtype):
    y = (table(200, 3) * 99)[:, outputs].astype(dtype)
    expected = DummyRegressor(**options).fit(np.ones((200, 2)), y, weights)
    with natively(on_host=True):
        found = DummyRegressor(**options).fit(np.ones((200, 2)), y, weights)
    assert_same_state(found, expected, 1e-6 if dtype is np.float32 else 1e-12)


@pytest.mark.parametrize("rows", [1, 7, 8, 129, 1000, 20_001, 700_003])
def test_the_mean_that_gradient_boosting_starts_from_has_numpys_bits(rows):
    y, weights = np.random.default_rng(rows).random((2, rows))
    for given in (None, weights):
        with natively(on_host=True):
            found = DummyRegressor().fit(y, y, given).constant_
        assert found == DummyRegressor().fit(y, y, given).constant_
