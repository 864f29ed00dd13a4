"""`enet_path`, `lasso_path`, `LassoCV` and `ElasticNetCV`."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from linear_support import LAYOUTS, features, fit_both, responses, warnings_of, weights_for
from sklearn.base import clone
from sklearn.linear_model import (
    ElasticNetCV,
    LassoCV,
    MultiTaskLassoCV,
    enet_path,
    lasso_path,
)
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    LeaveOneOut,
    RepeatedKFold,
    ShuffleSplit,
    TimeSeriesSplit,
)
from support import (
    DEVICE,
    SKLEARN,
    assert_close,
    assert_same_state,
    both,
    dense,
    natively,
    needs_sklearn,
    outcome,
    run_python,
)
from workloads import on_folds, on_path

import hasten
from hasten._dropin.versions.descent import SWITCHES

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def skip_if_refused(layout, targets):
    if targets and layout in ("csr", "csc") and SKLEARN < (1, 9):
        pytest.skip("several targets need a dense X before scikit-learn 1.9")


def objectives(X, y, alphas, coefs, l1_ratio):
    """For each alpha, of one target or several."""
    y, coefs = y.reshape(len(y), -1), coefs.reshape(-1, *coefs.shape[-2:]).astype(np.float64)
    errors = np.einsum("ij,kja->ika", dense(X), coefs) - y[..., None]
    lengths = np.linalg.norm(coefs, axis=0)
    penalties = l1_ratio * lengths.sum(0) + (1 - l1_ratio) * (lengths**2).sum(0) / 2
    return (errors**2).sum((0, 1)) / (2 * len(y)) + alphas * penalties


def assert_same_path(found, expected, y):
    assert_close(found[0], expected[0])
    assert_close(found[1], expected[1], 1e-8)
    np.testing.assert_allclose(found[2], expected[2], atol=1e-10 * np.mean(y**2))
    # Before 1.8 a grid's first alpha is swept too, and rounding decides if anything leaves zero.
    first = int(SKLEARN < (1, 8))
    assert [counts[first:] for counts in found[3:]] == [counts[first:] for counts in expected[3:]]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("shape", [(200, 12), (30, 45)])
@pytest.mark.parametrize(
    ("targets", "options"),
    [
        (None, {}),
        (None, {"positive": True, "l1_ratio": 0.9}),
        (None, {"selection": "random", "random_state": 3}),
        (None, {"selection": "random", "random_state": 3} | dict.fromkeys(SWITCHES, False)),
        pytest.param(None, {"alphas": [0.1, 2.0, 0.5], "l1_ratio": 0.0}, marks=needs_sklearn(1, 9)),
        (3, {}),
    ],
)
def test_narrow_paths_take_the_same_steps(layout, shape, targets, options):
    skip_if_refused(layout, targets)
    X = features(*shape, layout)
    y, options = (
        responses(X, targets),
        {"eps": 0.02} | ({} if "alphas" in options else on_path(8)) | options,
    )
    assert_same_path(*both(lambda X: enet_path(X, y, return_n_iter=True, **options), X), y)


@pytest.mark.parametrize("layout", ["rows", "columns", "csc"])
@pytest.mark.parametrize(
    ("shape", "targets", "dtype"),
    [((50, 700), None, np.float64), ((50, 300), 2, np.float64), ((400, 270), None, np.float32)],
)
def test_wide_paths_are_within_the_tolerance(layout, shape, targets, dtype):
    skip_if_refused(layout, targets)
    X = features(*shape, layout, dtype)
    y = responses(X, targets)
    found, expected = both(lambda X: enet_path(X, y, l1_ratio=0.9, **on_path(10), eps=0.02), X)
    assert_close(found[0], expected[0], 1e-5)
    assert (found[1].shape, found[1].dtype) == (expected[1].shape, expected[1].dtype)
    allowed = 1e-4 * (y.astype(float) ** 2).sum() / len(y)
    assert (found[2] <= allowed).all()
    ours, theirs = (objectives(X, y, found[0], path[1], 0.9) for path in (found, expected))
    assert (ours <= theirs + found[2] + 1e-3 * allowed).all()


def test_paths_take_a_gram_matrix_and_a_start():
    X = features(80, 9)
    y = responses(X)
    for options in (
        {"precompute": X.T @ X},
        {"precompute": X.T @ X, "Xy": X.T @ y / 2},
        {"precompute": True, "Xy": X.T @ y / 2},
        {"precompute": False, "Xy": X.T @ y / 2},
    ):

        def path(X, options=options):
            start = {"alphas": [0.3, 0.1], "coef_init": np.ones(9)}
            return [
                lasso_path(X, y, return_n_iter=True, **options, **o) for o in (start, on_path(5))
            ]

        for pair in zip(*both(path, X), strict=True):
            assert_same_path(*pair, y)


def test_a_sparse_path_takes_means_and_weights():
    X = features(40, 30, "csc")
    weights = weights_for(X)
    y = responses(X)
    y -= np.average(y, weights=weights)
    means = np.average(X.toarray(), 0, weights)
    options = {"X_offset": means, "X_scale": np.ones(30), "sample_weight": weights}
    assert_same_path(*both(lambda X: enet_path(X, y, alphas=[0.3, 0.05], **options), X), y)
    with natively(X):
        enet_path(X, y, alphas=[0.3])
        with pytest.raises(hasten.FallbackError, match="not the mean"):
            enet_path(X, y, alphas=[0.3], **options | {"X_offset": means + 1})


def test_other_estimators_reach_the_patched_path():
    X = features(60, 8)
    y, model = responses(X, 2), MultiTaskLassoCV(**on_folds(5), cv=3)
    found, expected = both(lambda X: clone(model).fit(X, y), X)
    assert_close(found.mse_path_, expected.mse_path_, 1e-8)


def assert_same_choice(found, expected, y, tolerance=1e-8):
    assert type(found.dual_gap_) is type(expected.dual_gap_)
    assert found.dual_gap_ == pytest.approx(expected.dual_gap_, abs=tolerance * np.mean(y**2))
    found.dual_gap_ = expected.dual_gap_
    assert_same_state(found, expected, tolerance)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("shape", [(300, 8), (40, 30)])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    "model",
    [
        LassoCV(**on_folds(6)),
        LassoCV(alphas=[0.01, 1, 0.1], fit_intercept=False, positive=True),
        ElasticNetCV(l1_ratio=[0.3, 0.9], **on_folds(5), selection="random", random_state=1, cv=3),
    ],
    ids=["plain", "given", "ratios"],
)
def test_cross_validation_matches(layout, shape, weighted, model):
    X = features(*shape, layout)
    y, weights = responses(X), weights_for(X) if weighted else None
    found, expected = fit_both(model, X, y, sample_weight=weights)
    assert_same_choice(found, expected, y)
    with natively(X):
        predicted = found.predict(X)
    assert_close(predicted, expected.predict(X), 1e-8)


@pytest.mark.parametrize("columns", [6, 280])
@pytest.mark.parametrize(
    "cv",
    [
        KFold(4, shuffle=True, random_state=0),
        RepeatedKFold(n_splits=2, n_repeats=2, random_state=0),
        ShuffleSplit(3, test_size=0.3, random_state=0),
        TimeSeriesSplit(3),
        [([0, 0, 0, *range(5, 30), -1], [1, 1, 2]), (np.arange(40) < 25, np.arange(40) > 20)],
    ],
    ids=lambda cv: type(cv).__name__,
)
def test_any_folds_serve(cv, columns):
    X = features(40, columns) + 1e4
    y = responses(X - 1e4)
    found, expected = fit_both(ElasticNetCV(**on_folds(4), eps=0.1, cv=cv, tol=1e-10), X, y)
    assert_close(found.mse_path_, expected.mse_path_, 1e-6)
    assert_close(found.coef_, expected.coef_, 1e-6)


def test_scattered_rows_come_in_several_chunks():
    X = np.random.default_rng(0).normal(size=(24_000, 100))
    y, cv = responses(X), KFold(2, shuffle=True, random_state=0)
    assert_same_choice(
        *fit_both(LassoCV(**on_folds(3), cv=cv), X, y, sample_weight=weights_for(X)), y
    )


def test_a_column_may_vanish_from_a_fold():
    X = features(70, 4)
    X[1:, 2] = 0
    X[0, 2] = 1e7
    for cv in (5, LeaveOneOut()):
        y = responses(X)
        assert_same_choice(*fit_both(LassoCV(alphas=[0.1, 0.001], cv=cv), X, y), y)


def test_other_forms_of_input():
    X = np.rint(features(90, 5) * 4)
    y, model = responses(X), LassoCV(**on_folds(5))
    frozen = X.copy()
    frozen.flags.writeable = False
    for form in (X.tolist(), X.astype(int), pd.DataFrame(X, columns=[*"abcde"]), frozen, X[::-1]):
        assert_same_choice(*fit_both(model, form, y), y)
    found, expected = fit_both(model, X.astype(np.float32), y.astype(np.float32))
    found.n_iter_ = expected.n_iter_
    assert_same_choice(found, expected, y, 1e-3)


def test_groups_are_routed():
    X = features(60, 5)
    y = responses(X)
    with sklearn.config_context(enable_metadata_routing=True):
        pair = fit_both(LassoCV(**on_folds(4), cv=GroupKFold(3)), X, y, groups=np.arange(60) % 7)
    assert_same_choice(*pair, y)


def test_a_shared_generator_advances_alike():
    X = features(40, 5)
    y = responses(X)
    for selection in ("cyclic", "random"):

        def fit(X, selection=selection):
            random = np.random.RandomState(0)
            model = LassoCV(**on_folds(3), random_state=random, selection=selection).fit(X, y)
            return model.n_iter_, random.randint(1 << 30)

        found, expected = both(fit, X)
        assert found == expected


def test_warnings_and_reports_match(capsys):
    X = features(40, 12)
    y = responses(X)
    for action in (
        lambda X: ElasticNetCV(l1_ratio=[0.5, 1], **on_folds(3), max_iter=2, cv=2).fit(
            X, y[:, None]
        ),
        # The warning has the gap, which without L1 meant nothing before 1.9.
        lambda X: LassoCV(alphas=[0 if SKLEARN >= (1, 9) else 0.01], max_iter=1, cv=2).fit(X, y),
        lambda X: lasso_path(X, y, n_alphas=3, max_iter=1, verbose=1),
        lambda X: enet_path(
            X, y, alphas=None, verbose=2, max_iter=1000 if SKLEARN >= (1, 9) else 1
        ),
    ):
        found, expected = both(
            lambda X, a=action: (warnings_of(lambda: a(X))[1], capsys.readouterr()), X
        )
        assert found == expected
        assert expected[0]


def test_errors_match():
    X = features(20, 4)
    y = responses(X)
    spoiled = np.where(X > 2, np.nan, X)
    actions = [
        lambda: LassoCV().fit(spoiled, y),
        lambda: LassoCV().fit(X, np.where(y > 2, np.inf, y)),
        lambda: LassoCV().fit(X, y[1:]),
        lambda: LassoCV().fit(X, np.c_[y, y]),
        lambda: LassoCV(alphas=[1, -1]).fit(X, y),
        lambda: LassoCV(cv=30).fit(X, y),
        lambda: LassoCV(cv=[([0, 99], [1])]).fit(X, y),
        lambda: LassoCV().fit(X, y, groups=y),
        lambda: ElasticNetCV(l1_ratio=[0, 1]).fit(X, y),
        lambda: enet_path(spoiled, y),
        lambda: enet_path(X, y, unknown=1),
        lambda: enet_path(X, y, selection="other"),
        lambda: enet_path(X, np.c_[y, y], positive=True),
        lambda: lasso_path(X, y, precompute=np.eye(4)),
    ]
    expected = [outcome(action) for action in actions]
    hasten.patch()
    with hasten.config_context(device=DEVICE, fallback="error"):
        assert [outcome(action) for action in actions] == expected
    assert all(expected)


@pytest.mark.parametrize("shape", [(9000, 40), (60, 900)])
def test_threads_change_nothing(shape):
    X = features(*shape)
    y, found = responses(X), []
    for threads in (1, 3):
        with natively(X), hasten.config_context(threads=threads):
            found.append(
                LassoCV(**on_folds(8), eps=0.05, cv=KFold(3, shuffle=True, random_state=0)).fit(
                    X, y
                )
            )
    assert_same_state(*found, 0)


def test_a_patch_may_come_before_the_imports():
    run_python(
        code="""
        import hasten
        hasten.patch()
        hasten.set_config(fallback="error")
        from sklearn import linear_model, svm
        X, y = [[i, i % 3] for i in range(20)], [0, 1] * 10
        for name in ("LassoCV", "ElasticNetCV", "RidgeCV", "LogisticRegressionCV"):
            getattr(linear_model, name)().fit(X, y)
        svm.LinearSVC().fit(X, y), svm.LinearSVR().fit(X, y), linear_model.lasso_path(X, y)
        """
    )


def test_a_start_that_is_too_short_never_reaches_scikit_learns_solver():
    X = features(20, 4)
    y = responses(X)
    narrow = hasten.linear_model.Lasso(warm_start=True).fit(X[:, :2], y)
    with pytest.raises(ValueError, match=r"coef_ has shape \(1, 2\)"):
        narrow.fit(X, y)
    with pytest.raises(ValueError, match=r"coef_init has shape \(0,\)"):
        hasten.linear_model.enet_path(X, y, coef_init=[])


@pytest.mark.parametrize("shape", [(9,), (11,), (1, 10), (10, 1, 1)])
def test_a_path_refuses_targets_for_other_rows(shape):
    hasten.patch()
    with pytest.raises(ValueError, match="but X has 10 rows"):
        lasso_path(features(10, 3), np.ones(shape).tolist())
