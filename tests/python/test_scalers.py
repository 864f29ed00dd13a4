import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.base import clone
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, Normalizer, StandardScaler
from support import (
    assert_close,
    assert_same_state,
    both,
    natively,
    sparse_table,
    table,
    tolerance_for,
)

DENSE = [
    StandardScaler(),
    StandardScaler(with_std=False),
    MinMaxScaler(),
    MinMaxScaler((-2, 3), clip=True),
]
SPARSE = [
    StandardScaler(with_mean=False),
    StandardScaler(with_mean=False, with_std=False),
    MaxAbsScaler(),
]
CASES = [(model, form) for model in DENSE + SPARSE for form in (np.array, np.asfortranarray)]
CASES += [
    (model, form) for model in SPARSE for form in (sp.csr_matrix, sp.csc_array, sp.coo_matrix)
]


def with_gaps(dtype):
    X = sparse_table(120, 6, dtype=dtype, density=0.7).toarray()
    X[::5, 1] = np.nan
    X[:, 2], X[:, 3] = 0, 2.5
    return X


@pytest.mark.parametrize(("model", "form"), CASES)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("gaps", [False, True])
def test_fit_transform_and_inverse(model, form, dtype, gaps):
    def use(X):
        fitted = clone(model)
        scaled = fitted.fit_transform(X)
        return fitted, scaled, fitted.transform(X * 3), fitted.inverse_transform(scaled)

    found, expected = both(use, form(with_gaps(dtype) if gaps else table(120, 6, dtype=dtype)))
    assert_same_state(found[0], expected[0], tolerance_for(dtype))
    for ours, theirs in zip(found[1:], expected[1:], strict=True):
        assert_close(ours, theirs, tolerance_for(dtype))
        assert sp.issparse(ours) or ours.flags.f_contiguous == theirs.flags.f_contiguous


@pytest.mark.parametrize(("model", "form"), CASES)
@pytest.mark.parametrize("weighted", [False, True])
def test_partial_fit(model, form, weighted):
    weights = np.arange(120) % 4 + 0.25
    batches = [slice(0, 50), slice(51, 52), slice(52, 120)]

    def feed(_):
        fitted = clone(model)
        for rows in batches:
            options = (
                {"sample_weight": weights[rows]}
                if weighted and isinstance(model, StandardScaler)
                else {}
            )
            fitted.partial_fit(form(with_gaps(np.float64)[rows]), **options)
        return fitted

    assert_same_state(*both(feed, form(with_gaps(np.float64))))


def test_a_batch_without_values_in_a_column_changes_nothing_there():
    with natively():
        model = StandardScaler().partial_fit([[1.0, 2], [3, 4]]).partial_fit([[np.nan, 6.0]])
    np.testing.assert_allclose(
        [model.mean_, model.var_, model.n_samples_seen_], [[2, 4], [1, 8 / 3], [2, 3]]
    )


@pytest.mark.parametrize("norm", ["l1", "l2", "max"])
@pytest.mark.parametrize("form", [np.array, np.asfortranarray, sp.csr_matrix, sp.csc_array])
@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int64])
def test_normalizer(norm, form, dtype):
    X = form((sparse_table(90, 30, density=0.1).toarray() * 5).astype(dtype))
    assert_close(
        *both(lambda X: Normalizer(norm).fit_transform(X), X),
        1e-6 if dtype == np.float32 else 1e-14,
    )


@pytest.mark.parametrize("model", [StandardScaler(), MinMaxScaler(), MaxAbsScaler(), Normalizer()])
def test_float32_far_from_zero_gives_the_float64_result(model):
    X = (table(5000, 4) + 1e4).astype(np.float32)
    expected = clone(model).fit_transform(X.astype(np.float64))
    with natively():
        assert_close(clone(model).fit_transform(X), expected.astype(np.float32), 1.2e-7)


def test_an_edited_min_max_scaler_is_obeyed():
    X = table(50, 3, dtype=np.float32)
    model = MinMaxScaler().fit(X)
    model.scale_[0], model.min_[1] = 5, 7
    assert_close(*both(lambda X: model.transform(X), X), 1e-6)


@pytest.mark.parametrize("model", [StandardScaler(with_mean=False), MaxAbsScaler(), Normalizer()])
@pytest.mark.parametrize("form", [np.array, sp.csr_matrix])
def test_copy_false_works_in_place_and_only_on_valid_input(model, form):
    X = form(table(3000, 60))
    model = clone(model).set_params(copy=False).fit(X)
    expected = model.transform(X.copy())
    bad = X.copy()
    bad[-1, -1] = np.inf
    with natively(X):
        with pytest.raises(ValueError, match="infinity"):
            model.transform(bad)
        assert_close(bad[:-1], X[:-1], 0)
        assert model.transform(X) is X
    assert_close(X, expected)
