"""Predictions from trees that stock scikit-learn has fitted, on the device under test."""

import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from forest_support import CLASSIFIERS, REGRESSORS, random_problem
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import IsolationForest, RandomForestClassifier, RandomForestRegressor
from sklearn.tree import DecisionTreeRegressor
from support import DEVICE, assert_close, both, natively, outcome, table

import hasten

X = table(3000, 5)
Y = X[:, 0] * X[:, 1] + X[:, 2]
METHODS = ["predict", "predict_proba", "predict_log_proba", "apply", "decision_path"]


def assert_served_alike(model, rows, methods=METHODS):
    for method in filter(lambda name: hasattr(model, name), methods):
        with np.errstate(divide="ignore"):
            assert_close(*both(lambda X: getattr(model, method)(X), rows, True), 0, method)  # noqa: B023


@pytest.mark.parametrize("seed", range(30))
def test_random_models(seed):
    model, X, y, weights = random_problem(seed, sizes=(9, 60, 300))
    assert_served_alike(model.fit(X, y, sample_weight=weights), X)


@pytest.mark.parametrize("rows", [1, 7, 100, 20_000])
@pytest.mark.parametrize("depth", [3, None])
@pytest.mark.parametrize("classes", [0, 2, 5])
def test_every_way_to_walk(rows, depth, classes):
    kind = RandomForestClassifier if classes else RandomForestRegressor
    model = kind(6, max_depth=depth, random_state=0).fit(
        X, Y.argsort().argsort() % classes if classes else Y
    )
    asked = table(max(rows, 5), 5, seed=1)[:rows]
    asked[rows // 2 :: 7, 1] = np.nan
    # Values at a threshold, and next to it, are where a copy of the tree would go wrong.
    asked[::3, model[0].tree_.feature[0]] = model[0].tree_.threshold[0]
    assert_served_alike(model, asked, ["predict", "predict_proba", "apply"])


@pytest.mark.parametrize("kind", CLASSIFIERS[::2] + REGRESSORS[1::2])
@pytest.mark.parametrize(
    "form",
    [
        np.asfortranarray,
        np.ndarray.tolist,
        sp.coo_array,
        sp.csc_matrix,
        lambda X: X[::-2],
        lambda X: X.astype(int),
        lambda X: pd.DataFrame(X).astype("Float64"),
    ],
    ids=["columns", "list", "coo", "csc", "strided", "integers", "nullable"],
)
def test_input_as_users_keep_it(kind, form):
    rows = form(np.round(X[:200] * 3))
    y = np.arange(np.shape(rows)[0]) % 3

    def fit():
        model = kind(random_state=0)
        return model.set_params(**{"n_estimators": 3} if hasattr(model, "bootstrap") else {}).fit(
            rows, y
        )

    expected = fit().predict(rows)
    hasten.patch()
    with hasten.config_context(device="cpu", fallback="error"):
        model = fit()
    with natively():
        assert_close(model.predict(rows), expected, 0)


@pytest.mark.parametrize("rows", [3, 3000])
def test_edits_are_noticed(rows):
    model = RandomForestRegressor(5, max_depth=5, random_state=0).fit(X, Y)
    for edit in [
        lambda: None,
        lambda: model.estimators_.pop(),
        lambda: model.estimators_.append(DecisionTreeRegressor(max_depth=2).fit(X, -Y)),
        lambda: model[0].tree_.value.fill(7),
        lambda: np.put(model[1].tree_.threshold, 0, 0.25),
        lambda: (
            np.put(model[2].tree_.children_left, 1, -1),
            np.put(model[2].tree_.children_right, 1, -1),
        ),
    ]:
        edit()
        assert_served_alike(model, X[:rows], ["predict", "apply"])


def test_a_member_of_another_kind_falls_back():
    model = RandomForestRegressor(2, max_depth=2).fit(X, Y)
    model.estimators_[1] = type(
        "Other", (DummyRegressor,), {"predict": lambda self, X, check_input: X[:, 0]}
    )()
    expected = model.predict(X)
    hasten.patch()
    assert_close(model.predict(X), expected, 0)


@pytest.mark.parametrize("rows", [3, 3000])
@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("children_left", 0),
        ("children_right", 10**12),
        ("children_left", -7),
        ("feature", 5),
        ("feature", -1),
    ],
)
def test_a_corrupt_tree_is_an_error(rows, field, value):
    model = RandomForestRegressor(4, max_depth=4, random_state=0).fit(X, Y)
    getattr(model[0].tree_, field)[model[0].tree_.children_left >= 0] = value
    hasten.patch()
    with hasten.config_context(device=DEVICE), pytest.raises(ValueError, match="tree"):
        model.predict(np.resize(X, (rows * 10, 5)))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "rows", [X[:, :4], X[0], X[:0], X * 1e300, X + np.inf, sp.csr_matrix(X * np.nan)]
)
def test_bad_input_gets_scikit_learns_error(rows):
    model = RandomForestRegressor(4, max_depth=2).fit(X, Y)
    expected = [
        outcome(lambda own=own: own.predict(rows))
        for own in (model, model[0], RandomForestRegressor())
    ]
    hasten.patch()
    with hasten.config_context(device=DEVICE):
        assert [
            outcome(lambda own=own: own.predict(rows))
            for own in (model, model[0], RandomForestRegressor())
        ] == expected
    assert None not in expected


def test_a_chosen_joblib_backend_is_left_to_scikit_learn():
    hasten.patch()
    with joblib.parallel_config("loky"), hasten.record() as calls:
        RandomForestRegressor(2, max_depth=2, n_jobs=1).fit(X, Y)
    assert calls[-1].reason == "a joblib backend has been chosen"


def test_a_pickle_needs_no_hasten():
    hasten.patch()
    model = RandomForestClassifier(3, max_depth=4).fit(X, Y > 0)
    expected, stored = model.predict_proba(X), pickle.dumps(model)
    hasten.unpatch()
    assert b"hasten" not in stored
    assert_close(pickle.loads(stored).predict_proba(X), expected, 0)


def test_nan_in_a_sparse_matrix_goes_where_scikit_learn_sends_it():
    rows = table(200, 3).astype(np.float32)
    forest = IsolationForest(n_estimators=5, random_state=0).fit(rows)
    holed = sp.csr_matrix(np.where(rows > 1, np.nan, rows))

    def answers():
        return [forest.score_samples(holed), forest[0].apply(holed, check_input=False)]

    expected = answers()
    hasten.patch()
    with hasten.config_context(fallback="allow"):
        assert_close(answers(), expected)
