"""The boosters and served models on awkward input, against the same values kept plainly."""

import runpy
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestClassifier

import hasten
from hasten.boosting import BoostingClassifier, BoostingRanker, BoostingRegressor

_FORMS = runpy.run_path(str(Path(__file__).parents[1] / "differential" / "forms.py"))
VECTORS = {name: form for name, form in _FORMS["ANY_SHAPE"].items() if name != "strings"}
TABLES = VECTORS | _FORMS["SPARSE"]
RANDOM = np.random.default_rng(0)
X = RANDOM.integers(-40, 40, (60, 4)) * (RANDOM.random((60, 4)) < 0.7)
Y = X[:, 0] * (X[:, 1] > 0) + X[:, 2]
SMALL = {"n_estimators": 2, "max_depth": 3}


def plain(values, given):
    """A stored zero is a value, and an absent entry is missing."""
    if not sp.issparse(given):
        return values.astype(np.float64)
    return sp.csr_matrix(given.copy().tocoo().astype(np.float64))


def scores_of(model, X):
    leaves = model.apply if hasattr(model, "apply") else model.predict_leaves
    return [np.asarray(method(X)) for method in (model.predict, leaves, model.shap_values)]


def assert_all_equal(found, expected):
    for ours, theirs in zip(found, expected, strict=True):
        assert_array_equal(ours, theirs, strict=True)


@pytest.fixture(scope="module")
def served():
    sources = BoostingRegressor(**SMALL), RandomForestClassifier(**SMALL, random_state=0)
    return [hasten.trees.load(source.fit(X, Y > 0)) for source in sources]


@pytest.mark.parametrize("dtype", ["f8", "f4", "i1"])
@pytest.mark.parametrize("form", TABLES)
def test_forms_of_the_table(form, dtype, served):
    given = TABLES[form](X.astype(dtype))
    clean, before = plain(X, given), _FORMS["fingerprint"](given)
    found, expected = (BoostingRegressor(**SMALL).fit(own, Y) for own in (given, clean))
    assert_all_equal(scores_of(found, given), scores_of(expected, clean))
    for model in served:
        assert_all_equal(scores_of(model, given), scores_of(model, clean))
        if not sp.issparse(given):  # A few rows take a path of their own.
            assert_array_equal(
                model.predict(TABLES[form](X[:3].astype(dtype))), model.predict(clean)[:3]
            )
    assert _FORMS["fingerprint"](given) == before


@pytest.mark.parametrize("dtype", ["f8", "i4"])
@pytest.mark.parametrize("form", VECTORS)
def test_forms_of_the_vectors(form, dtype):
    def fits(shaped):
        y, weights, margins, qid, sizes = (
            shaped(np.array(own, dtype))
            for own in (Y % 3, 1 + Y % 2, X[:, 3] // 20, np.arange(60) // 20, [20] * 3)
        )
        watching = {"eval_set": [(X, y)], "verbose": False}
        for model in (
            BoostingRegressor(**SMALL).fit(
                X, y, sample_weight=weights, base_margin=margins, **watching
            ),
            BoostingClassifier(**SMALL).fit(X, y, sample_weight=weights, **watching),
            BoostingRanker(**SMALL).fit(X, y, qid=qid, eval_group=[sizes], **watching),
        ):
            yield model.predict(X, output_margin=True).tolist(), model.evals_result()

    assert list(fits(VECTORS[form])) == list(fits(np.asarray))


AWKWARD = {
    "one row": X[:1],
    "one column": X[:, :1],
    "constants": np.full(X.shape, 7),
    "duplicates": X[np.arange(60) % 2][:, [0, 0, 1, 1]],
    "huge": X * 2.0**120,
    "tiny": X * 2.0**-140,
    "all missing": X * np.nan,
}


@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_values(name):
    values = AWKWARD[name].astype(np.float64)
    y = Y[: len(values)]
    booster = BoostingRegressor(**SMALL).fit(values, y)
    predictions = booster.predict(values)
    if name in ("huge", "tiny"):  # Only the order of a column's values counts.
        assert_array_equal(predictions, BoostingRegressor(**SMALL).fit(X, y).predict(X))
    elif name in ("one row", "constants", "all missing"):
        assert_allclose(predictions, y.mean(), 1e-6)
    sources = [booster, RandomForestClassifier(**SMALL, random_state=0).fit(values, y > 0)]
    if name != "all missing":
        sources.append(HistGradientBoostingRegressor(max_iter=2, min_samples_leaf=1).fit(values, y))
    for source in sources:
        model = hasten.trees.load(source)
        expected = getattr(source, "predict_proba", source.predict)(values)
        assert_allclose(model.predict(values), expected.reshape(len(y), -1)[:, -1], 1e-12)
        assert_allclose(model.shap_values(values).sum(axis=1), model.predict(values), atol=1e-4)
