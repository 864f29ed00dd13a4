import numpy as np
import pytest
import scipy.sparse as sp
from linear_support import LAYOUTS, fit_both, relative_error, weights_for
from sklearn.base import clone
from sklearn.naive_bayes import BernoulliNB, CategoricalNB, ComplementNB, GaussianNB, MultinomialNB
from support import assert_close, both, natively, outcome, table, tolerance_for

import hasten

METHODS = ("predict", "predict_proba", "predict_log_proba", "predict_joint_log_proba")
PRIORS = [0.2, 0.5, 0.3]
COUNTING = [
    MultinomialNB(),
    MultinomialNB(alpha=np.linspace(0.1, 2, 30), class_prior=PRIORS),
    ComplementNB(),
    ComplementNB(norm=True, fit_prior=False),
    BernoulliNB(),
    BernoulliNB(binarize=1.5, alpha=0.1),
]
DENSE = [
    GaussianNB(),
    GaussianNB(priors=PRIORS, var_smoothing=0.01),
    CategoricalNB(),
    CategoricalNB(min_categories=20, class_prior=PRIORS),
]
CASES = [(model, layout) for model in COUNTING for layout in LAYOUTS]
CASES += [(model, layout) for model in DENSE for layout in ("rows", "columns")]


def counts(rows, layout="rows", dtype=np.float64):
    random = np.random.default_rng(0)
    y = random.integers(0, 3, rows)
    X = random.poisson(random.random((3, 30))[y] * 2)
    return LAYOUTS[layout](X.astype(dtype)), np.array(["a", "b", "c"])[y]


def assert_same_model(found, expected, tolerance=1e-9):
    assert vars(found).keys() == vars(expected).keys()
    for name in vars(expected).keys() - expected.get_params().keys():
        pair = getattr(found, name), getattr(expected, name)
        for ours, theirs in zip(*pair, strict=True) if isinstance(pair[1], list) else [pair]:
            assert_close(ours, theirs, tolerance, name)


@pytest.mark.parametrize(("model", "layout"), CASES, ids=lambda case: str(case)[:30])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("weighted", [False, True])
def test_fits_and_predictions_match(model, layout, dtype, weighted):
    X, y = counts(400, layout, dtype)
    weights = weights_for(X) if weighted else None
    found, expected = fit_both(model, X, y, sparse_on_device=True, sample_weight=weights)
    assert_same_model(found, expected, tolerance_for(dtype))
    for name in METHODS:
        found, wanted = both(lambda X, name=name: getattr(expected, name)(X), X, True)
        assert_close(found, wanted, tolerance_for(dtype), name)


@pytest.mark.parametrize("model", COUNTING + DENSE, ids=lambda case: str(case)[:30])
@pytest.mark.parametrize("weighted", [False, True])
def test_partial_fits_match(model, weighted):
    X, y = counts(300)
    order = np.argsort(y == "c", kind="stable")
    y, weights = y[order], weights_for(X) + 0.5

    def in_parts(X):
        fitted = clone(model)
        for part in (slice(0, 20), slice(20, 21), slice(21, 300)):
            fitted.partial_fit(X[part], y[part], list("abc"), weights[part] if weighted else None)
        return fitted

    with np.errstate(divide="ignore"):
        assert_same_model(*both(in_parts, X[order]))


def test_a_class_without_rows_is_never_predicted():
    X, y = counts(50)
    with np.errstate(divide="ignore"):
        for model in (GaussianNB(), MultinomialNB(), CategoricalNB()):
            model.partial_fit(X, y, list("abcd"))
            for name in METHODS:
                assert_close(*both(lambda X, m=model, name=name: getattr(m, name)(X), X))


@pytest.mark.parametrize(
    "X",
    [
        (table(20_000, 6) + 1e4).astype(np.float32),
        table(500, 6) + 1e9,
        table(500, 6) * np.geomspace(1e-9, 1e9, 6),
        np.r_[np.full((3, 6), 1e9), table(500, 6)],
    ],
    ids=["far float32", "far float64", "scales", "outliers first"],
)
def test_gaussian_moments_keep_their_digits(X):
    y = np.arange(len(X)) % 3
    with natively():
        found = GaussianNB(var_smoothing=0).fit(X, y)
    exact = np.array([X[y == k].astype(np.longdouble).var(0) for k in range(3)])
    assert relative_error(found.var_ / exact, 1) < (1e-11 if X.dtype == np.float64 else 1e-7)


def test_float32_far_from_the_origin_is_scored_like_float64():
    X = (table(3000, 6) + 1e4).astype(np.float32)
    model = GaussianNB().fit(X.astype(np.float64), X[:, 0] > np.median(X[:, 0]))
    with natively():
        found = model.predict_proba(X)
    assert_close(found, model.predict_proba(X.astype(np.float64)))


@pytest.mark.parametrize(
    "action",
    [
        lambda X, y: MultinomialNB().fit(X - 1, y),
        lambda X, y: ComplementNB().fit(sp.csr_matrix(-X), y),
        lambda X, y: CategoricalNB().fit(X - 1, y),
        lambda X, y: CategoricalNB().fit(X, y).predict(X + 50),
        lambda X, y: CategoricalNB().fit(X, y).predict(X - 1),
        lambda X, y: CategoricalNB(min_categories=[2, 3]).fit(X, y),
        lambda X, y: BernoulliNB(binarize=-1).fit(sp.csr_matrix(X), y),
        lambda X, y: MultinomialNB(alpha=[1, 2]).fit(X, y),
        lambda X, y: MultinomialNB(class_prior=[1]).fit(X, y),
        lambda X, y: GaussianNB(priors=[0.5, 0.5, 0.5]).fit(X, y),
        lambda X, y: GaussianNB().fit(sp.csr_matrix(X), y),
        lambda X, y: GaussianNB().partial_fit(X, y),
        lambda X, y: GaussianNB().partial_fit(X, y, ["a", "b"]),
        lambda X, y: BernoulliNB().partial_fit(X, y, list("abc")).partial_fit(X, y, list("abd")),
    ],
)
def test_misuse_gets_the_same_error(action):
    X, y = counts(40)
    expected = outcome(lambda: action(X, y))
    hasten.patch()
    with hasten.config_context(fallback="error"):
        assert outcome(lambda: action(X, y)) == expected is not None


def test_big_endian_float32_stays_float32():
    X = np.random.default_rng(0).normal(size=(30, 3)).astype(">f4")
    found, expected = fit_both(GaussianNB(), X, np.arange(30) % 2)
    assert found.theta_.dtype == expected.theta_.dtype
