import numpy as np
import pytest
import scipy.sparse as sp
from input_forms import BAD, FORMS, WHOLE, disordered
from sklearn.decomposition import TruncatedSVD
from support import (
    SKLEARN,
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


def check(X, count, tolerance=1e-9, **options):
    def fit(X):
        model = TruncatedSVD(count, random_state=np.random.RandomState(0), **options)
        return model, model.fit_transform(X)

    (found, coordinates), (expected, wanted) = both(fit, X)
    assert_same_state(found, expected, tolerance)
    assert_close(found.random_state, expected.random_state)
    assert_close(coordinates, wanted, tolerance)
    return expected


@pytest.mark.parametrize("make", [table, sparse_table])
@pytest.mark.parametrize("shape", [(300, 60), (60, 320), (500, 340), (7, 6)])
@pytest.mark.parametrize("algorithm", ["randomized", "arpack"])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_the_same_fit(make, shape, algorithm, dtype):
    X, tolerance = make(*shape, dtype=dtype), tolerance_for(dtype)
    model = check(X, 3, tolerance, algorithm=algorithm)
    assert_close(*both(lambda X: model.transform(X), X), tolerance)
    assert_close(*both(lambda X: model.inverse_transform(X), model.transform(X)), tolerance)


@pytest.mark.parametrize("make", [table, sparse_table])
@pytest.mark.parametrize("shape", [(400, 90), (90, 400)])
@pytest.mark.parametrize(
    "options",
    [
        {"n_iter": 0},
        {"n_iter": 1, "n_oversamples": 1},
        {
            "n_iter": 3,
            "n_oversamples": 200,
            "power_iteration_normalizer": "QR" if SKLEARN >= (1, 9) else "LU",
        },
    ],
    ids=str,
)
def test_the_same_approximation(make, shape, options):
    check(make(*shape), 35, **options)


@pytest.mark.parametrize("make", [table, sparse_table])
def test_more_components_than_rows(make):
    assert len(check(make(8, 40), 12).components_) == 8


@pytest.mark.parametrize("transposes", [False, True])
@pytest.mark.parametrize("steepness", [1e2, 1e4, 1e6])
def test_sparse_columns_of_very_different_sizes(transposes, steepness):
    X = sparse_table(300, 80) @ sp.diags(np.r_[steepness, steepness**0.5, np.ones(78)])
    X = (X.T if transposes else X).tocsr()
    found, expected = both(lambda X: TruncatedSVD(6, random_state=0).fit(X), X)
    np.testing.assert_allclose(found.singular_values_, expected.singular_values_, rtol=1e-9)
    assert_close(found.components_, expected.components_)


@pytest.mark.parametrize("factor", [1e-100, 1e100])
def test_extreme_scales(factor):
    check(sparse_table(100, 30) * factor, 3)


@pytest.mark.parametrize("transposes", [False, True])
@pytest.mark.parametrize("form", [np.asarray, sp.csr_matrix])
@pytest.mark.parametrize("rank", [0, 2, 7])
@pytest.mark.filterwarnings("ignore:invalid value")
def test_directions_beyond_the_rank_are_orthonormal(transposes, form, rank):
    X = np.zeros((90, 50))
    X[:, :rank] = table(90, 7)[:, :rank]
    X = form(X.T if transposes else X)
    found, expected = both(lambda X: TruncatedSVD(5, random_state=0).fit(X), X)
    assert_close(found.singular_values_, expected.singular_values_)
    assert_close(found.components_[:rank], expected.components_[:rank])
    assert_close(found.components_ @ found.components_.T, np.eye(5))


def test_a_repeated_singular_value_is_found_as_often_as_it_comes():
    X = sp.diags(np.repeat([5.0, 4, 3, 2, 1], 8000)).tocsr()
    with natively(X):
        found = TruncatedSVD(10, algorithm="arpack").fit(X)
    assert_close(found.singular_values_, np.full(10, 5.0))


@pytest.mark.parametrize("form", FORMS)
def test_forms_of_input(form, tmp_path):
    X = FORMS[form](WHOLE, tmp_path)
    expected = TruncatedSVD(3, random_state=0).fit(X)
    with natively():
        found = TruncatedSVD(3, random_state=0).fit(X)
        coordinates = found.transform(X)
    assert_same_state(found, expected)
    assert_close(coordinates, expected.transform(X))


def test_sparse_forms():
    X = sp.csr_matrix(WHOLE * (WHOLE > 50))
    expected = TruncatedSVD(3, random_state=0).fit(X)
    for form in (disordered(X), X.tocsc(), sp.coo_array(X), X.astype(np.int64)):
        with natively(X):
            assert_same_state(TruncatedSVD(3, random_state=0).fit(form), expected)


@pytest.mark.parametrize("name", [*BAD, "one column"])
def test_bad_input_gets_scikit_learns_error(name):
    X, fitted = BAD.get(name, WHOLE[:, :1]), TruncatedSVD(3).fit(WHOLE)
    actions = [
        lambda: TruncatedSVD(1).fit(X),
        lambda: TruncatedSVD(4).fit(X),
        lambda: TruncatedSVD(3, algorithm="arpack").fit(X),
        lambda: fitted.transform(X),
        lambda: fitted.inverse_transform(X),
        lambda: TruncatedSVD().transform(X),
        lambda: TruncatedSVD().inverse_transform(X),
    ]
    expected = list(map(outcome, actions))
    hasten.patch()
    assert list(map(outcome, actions)) == expected


def test_threads_change_no_bit():
    X, results = sparse_table(8000, 200), []
    for threads in (1, 3, 40):
        with natively(X), hasten.config_context(threads=threads):
            results.append(TruncatedSVD(25, n_iter=1, random_state=0).fit(X))
    assert_same_state(results[1], results[0], 0)
    assert_same_state(results[2], results[0], 0)
