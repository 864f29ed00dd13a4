"""`LocalOutlierFactor` and `KNeighborsTransformer`."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from input_forms import BAD, FORMS, WHOLE
from scipy.spatial.distance import cdist
from sklearn.neighbors import KNeighborsTransformer, LocalOutlierFactor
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
from hasten.native._neighbors import densities_and_factors


def assert_same_model(found, expected, tolerance=1e-9):
    """But for the tree, which counts the queries that it has served."""
    assert len({vars(model).pop("_tree").__class__ for model in (found, expected)}) == 1
    assert_same_state(found, expected, tolerance)


PROBLEMS = {
    "narrow": ({}, table(400, 3)),
    "wide": ({}, table(300, 40)),
    "manhattan": ({"p": 1}, table(200, 5)),
    "cosine": ({"metric": "cosine"}, table(200, 20)),
    "sparse": ({}, sparse_table(200, 40, density=0.5)),
    "precomputed": ({"metric": "precomputed"}, cdist(table(150, 4), table(150, 4))),
}


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", PROBLEMS)
def test_outlier_factors(name, dtype):
    options, X = PROBLEMS[name]

    def run(X):
        model = LocalOutlierFactor(contamination=0.1, **options)
        labels = model.fit_predict(X)
        novel = LocalOutlierFactor(7, novelty=True, **options).fit(X)
        queries = (X[:50] * 1.25).astype(np.float64), X[:1] * 1.25
        scores = [f(Q) for Q in queries for f in (novel.decision_function, novel.predict)]
        return model, labels, novel.predict(), *scores

    found, expected = both(run, X.astype(dtype))
    assert_same_model(found[0], expected[0], tolerance_for(dtype))
    for pair in zip(found[1:], expected[1:], strict=True):
        assert_close(*pair, tolerance_for(dtype))


@pytest.mark.parametrize("mode", ["distance", "connectivity"])
@pytest.mark.parametrize("name", PROBLEMS)
def test_graphs(name, mode):
    options, X = PROBLEMS[name]

    def run(X):
        model = KNeighborsTransformer(mode=mode, **options)
        return model, model.fit_transform(X), model.transform(X[:9] * 1.25)

    found, expected = both(run, X)
    assert_same_model(found[0], expected[0])
    for ours, theirs in zip(found[1:], expected[1:], strict=True):
        assert_close(ours, theirs, 1e-7)  # Its brute force puts a row that far from itself.
        assert_close(ours.indices, theirs.indices)


@pytest.mark.parametrize("form", FORMS)
def test_forms_of_input(form, tmp_path):
    X = FORMS[form](WHOLE, tmp_path)

    def run():
        scores = LocalOutlierFactor(3, novelty=True).fit(X).score_samples(X)
        return scores, KNeighborsTransformer(n_neighbors=2).fit_transform(X)

    with warnings.catch_warnings(action="ignore"):
        expected = run()
        with natively():
            found = run()
    for pair in zip(found, expected, strict=True):
        assert_close(*pair)


def test_warnings():
    def run(X):
        with warnings.catch_warnings(record=True, action="always") as caught:
            LocalOutlierFactor(100).fit(X)
            LocalOutlierFactor(3).fit(np.r_[np.zeros((9, 5)), X])
            frame = pd.DataFrame(X, columns=list("abcde"))
            LocalOutlierFactor(novelty=True).fit(frame).predict(frame)
        return [(warning.category, str(warning.message)) for warning in caught]

    found, expected = both(run, WHOLE)
    assert found == expected
    assert len(found) >= 2


def test_a_stock_pickle_is_served():
    X = table(200, 3)
    model = LocalOutlierFactor(novelty=True).fit(X)
    expected = model.score_samples(X + 0.1)
    with natively():
        assert_close(pickle.loads(pickle.dumps(model)).score_samples(X + 0.1), expected)


@pytest.mark.parametrize("X", [*BAD.values(), WHOLE[:1]], ids=[*BAD, "one row"])
def test_errors_are_scikit_learns(X):
    def outcomes():
        return [
            outcome(lambda: LocalOutlierFactor(1).fit(X)),
            outcome(lambda: LocalOutlierFactor(novelty=True).predict(X)),
            outcome(lambda: LocalOutlierFactor(novelty=True).fit(WHOLE).predict(X)),
            outcome(lambda: LocalOutlierFactor().fit(WHOLE).predict(X)),
            outcome(lambda: KNeighborsTransformer().fit_transform(X)),
            outcome(lambda: KNeighborsTransformer().fit(WHOLE).transform(X)),
        ]

    expected = outcomes()
    hasten.patch()
    assert outcomes() == expected


@pytest.mark.parametrize("rows", [[1, 2], [1, -1], [1]])
def test_bad_native_calls(rows):
    with pytest.raises(ValueError):
        densities_and_factors(rows, np.ones((2, 1)), np.ones(2))
