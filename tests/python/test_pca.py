import numpy as np
import pytest
from sklearn.decomposition import PCA, IncrementalPCA
from support import (
    assert_close,
    assert_same_state,
    both,
    natively,
    sparse_table,
    table,
    tolerance_for,
)

import hasten

SOLVERS = ["full", "covariance_eigh", "arpack", "randomized"]


def check_everything(make_model, X, tolerance=1e-9):
    def use(X):
        model = make_model()
        scores = model.fit_transform(X)
        return (
            model,
            scores,
            model.transform(X),
            model.transform(X[:1]),
            model.inverse_transform(scores),
        )

    found, expected = both(use, X)
    assert_same_state(found[0], expected[0], tolerance)
    for ours, theirs in zip(found[1:], expected[1:], strict=True):
        assert_close(ours, theirs, tolerance)


@pytest.mark.parametrize("solver", [*SOLVERS, "auto"])
@pytest.mark.parametrize("shape", [(300, 12), (600, 80), (40, 90)])
@pytest.mark.parametrize("whiten", [False, True])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_every_solver(solver, shape, whiten, dtype):
    X = table(*shape, dtype=dtype)
    check_everything(
        lambda: PCA(5, svd_solver=solver, whiten=whiten, random_state=0), X, tolerance_for(dtype)
    )


@pytest.mark.parametrize("solver", ["full", "covariance_eigh"])
@pytest.mark.parametrize("size", [None, 0.5, 0.99, "mle", 20])
def test_every_kind_of_size(solver, size):
    X = table(400, 20) + table(400, 3, 1) @ table(3, 20, 2) * 3
    check_everything(lambda: PCA(size, svd_solver=solver), X)


def test_no_components():
    assert_same_state(*both(lambda X: PCA(0).fit(X), table(30, 4)))


@pytest.mark.parametrize("shape", [(300, 60), (60, 300), (14, 9)])
@pytest.mark.parametrize("iterations", [0, 1, 3])
@pytest.mark.parametrize("normalizer", ["auto", "QR", "LU"])
def test_the_randomized_solver_gives_the_same_approximation(shape, iterations, normalizer):
    options = {
        "iterated_power": iterations,
        "power_iteration_normalizer": normalizer,
        "n_oversamples": 4,
    }
    check_everything(
        lambda: PCA(7, svd_solver="randomized", random_state=1, **options), table(*shape)
    )


@pytest.mark.parametrize("shape", [(100, 30), (30, 100), (7, 7)])
@pytest.mark.parametrize("iterations", [0, 1, 7])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_randomized_solver_on_a_rank_below_its_samples(shape, iterations, dtype):
    X = (table(shape[0], 5) @ table(5, shape[1], 1)).astype(dtype)
    model = PCA(3, svd_solver="randomized", iterated_power=iterations, random_state=0)
    expected = model.fit_transform(X.astype(np.float64)).astype(dtype)
    with natively():
        assert_close(model.fit_transform(X), expected, 1e-9 if dtype == np.float64 else 1e-5)


@pytest.mark.parametrize("shape", [(600, 300), (150, 500)])
def test_the_randomized_solver_with_many_components(shape):
    check_everything(lambda: PCA(60, svd_solver="randomized", random_state=0), table(*shape))


@pytest.mark.parametrize("solver", ["arpack", "randomized", "full"])
def test_the_generator_is_left_where_scikit_learn_leaves_it(solver):
    def draw_after_fit(X):
        state = np.random.RandomState(0)
        PCA(2, svd_solver=solver, n_oversamples=3, random_state=state).fit(X)
        return state.normal(size=3).tolist()

    found, expected = both(draw_after_fit, table(50, 7))
    assert found == expected


@pytest.mark.parametrize(
    ("shape", "solver"),
    [
        ((400, 30), "covariance_eigh"),
        ((400, 30), "arpack"),
        ((900, 700), "auto"),
        ((120, 800), "auto"),
        ((9, 700), "auto"),
    ],
)
@pytest.mark.parametrize("form", ["csr", "csc"])
def test_sparse_input(shape, solver, form):
    check_everything(
        lambda: PCA(6, svd_solver=solver, random_state=0),
        sparse_table(*shape, density=0.1).asformat(form),
    )


def test_lanczos_on_dense_input():
    random = np.random.default_rng(0)
    X = random.normal(size=(1310, 12)) @ random.normal(size=(12, 1305)) + random.normal(
        size=(1310, 1305)
    )
    assert_same_state(*both(lambda X: PCA(4, svd_solver="arpack", random_state=0).fit(X), X))


@pytest.mark.parametrize("shape", [(800, 700), (3000, 320), (350, 1500)])
@pytest.mark.parametrize("distinct_rows", [1, 2, 3, 5])
def test_lanczos_on_a_rank_below_the_components(shape, distinct_rows):
    X = sparse_table(distinct_rows, shape[1])[np.arange(shape[0]) % distinct_rows]
    with natively(X):
        model = PCA(6).fit(X)
    np.testing.assert_allclose(model.components_ @ model.components_.T, np.eye(6), atol=1e-12)
    total = X.toarray().var(axis=0, ddof=1).sum()
    found = model.explained_variance_[: max(distinct_rows - 1, 1)].sum()
    assert found == pytest.approx(total, rel=1e-12, abs=1e-15)
    if distinct_rows > 1:
        share = model.explained_variance_ratio_[: distinct_rows - 1].sum()
        assert share == pytest.approx(1, abs=1e-12)


@pytest.mark.parametrize("shape", [(200, 24), (24, 200)])
def test_small_singular_values_are_as_good_as_an_svd(shape):
    random = np.random.default_rng(0)
    left, right = (np.linalg.qr(random.normal(size=(size, 24)))[0] for size in shape)
    X = left * np.geomspace(1, 1e-11, 24) @ right.T
    found, expected = both(lambda X: PCA(svd_solver="full").fit(X), X)
    np.testing.assert_allclose(
        found.singular_values_, expected.singular_values_, rtol=1e-9, atol=1e-14
    )
    np.testing.assert_allclose(found.components_[:11], expected.components_[:11], atol=1e-9)
    np.testing.assert_allclose(found.components_ @ found.components_.T, np.eye(24), atol=1e-10)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("shape", [(5000, 16), (30, 70)])
def test_float32_far_from_zero_gives_the_float64_model(solver, shape):
    X = (table(*shape) + 1e4).astype(np.float32)
    reference = PCA(4, svd_solver="full" if solver == "covariance_eigh" else solver, random_state=0)
    scores = reference.fit_transform(X.astype(np.float64))
    with natively():
        model = PCA(4, svd_solver=solver, random_state=0)
        assert_close(model.fit_transform(X), scores.astype(np.float32), 5e-6)
    assert_close(model.components_, reference.components_.astype(np.float32), 5e-6)
    assert_close(model.explained_variance_, reference.explained_variance_.astype(np.float32), 1e-6)


@pytest.mark.parametrize("scale", [1e-22, 1e18])
def test_float32_whose_squares_leave_its_range(scale):
    X = (table(200, 5) * scale).astype(np.float32)
    expected = PCA(3).fit(X.astype(np.float64))
    with natively():
        assert_close(PCA(3).fit(X).components_, expected.components_.astype(np.float32), 1e-6)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_log_likelihood(dtype):
    model, X = PCA(3).fit(table(200, 8, 0, dtype)), table(50, 8, 1, dtype)
    assert_close(*both(lambda X: model.score_samples(X), X), tolerance_for(dtype))
    assert_close(*both(lambda X: model.score(X), X), tolerance_for(dtype))


@pytest.mark.parametrize(
    ("shape", "size", "batch"),
    [
        ((500, 12), 4, 70),
        ((500, 12), None, None),
        ((103, 12), 5, 50),
        ((90, 60), 6, 10),
        ((40, 9), 3, 99),
        ((30, 50), 9, 10),
    ],
)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("make", [table, sparse_table])
def test_incremental_fit(shape, size, batch, dtype, make):
    check_everything(
        lambda: IncrementalPCA(size, batch_size=batch, whiten=True),
        make(*shape, dtype=dtype),
        tolerance_for(dtype),
    )


@pytest.mark.parametrize("size", [None, 3])
def test_partial_fit_carries_on_from_either_side(size):
    X = table(200, 8)
    expected = IncrementalPCA(size)
    found = IncrementalPCA(size)
    for turn, batch in enumerate(np.split(X, [40, 41, 90, 92])):
        expected.partial_fit(batch)
        if turn == 2:
            found.partial_fit(batch)
            continue
        with natively():
            found.partial_fit(batch)
        assert_same_state(found, expected)


def test_incremental_float32_with_a_steep_spectrum_far_from_zero():
    X = (table(4000, 10) * np.geomspace(300, 1, 10) + 1e4).astype(np.float32)
    expected = IncrementalPCA(8, batch_size=500).fit(X.astype(np.float64))
    with natively():
        assert_same_state(IncrementalPCA(8, batch_size=500).fit(X), expected, 1e-7)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("shape", [(20_000, 30), (1500, 400)])
def test_threads_change_no_bit(solver, shape):
    X = table(*shape, dtype=np.float32)

    def fit(threads):
        with natively(), hasten.config_context(threads=threads):
            return PCA(8, svd_solver=solver, random_state=0).fit(X)

    assert_same_state(fit(5), fit(1), tolerance=0)
