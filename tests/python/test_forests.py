"""Exact trees and forests, against scikit-learn's, node for node."""

import os

import numpy as np
import pytest
import scipy.sparse as sp
from forest_support import (
    CLASSIFIERS,
    REGRESSORS,
    assert_same_trees,
    random_problem,
    takes_nan_natively,
    trees_of,
)
from sklearn.base import clone, is_classifier
from sklearn.ensemble import (
    ExtraTreesRegressor,
    GradientBoostingClassifier,
    IsolationForest,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor, export_text
from support import SKLEARN, assert_close, assert_same_state, outcome, table

import hasten

X = table(600, 6)
LABELS = np.digitize(X[:, 0] + X[:, 1] * X[:, 2], [-1, 1])
TARGETS = np.round(X[:, 0] * X[:, 1] * 8) / 8


def fit_both(model, X, y, **options):
    expected = clone(model).fit(X, y, **options)
    hasten.patch()
    with hasten.config_context(device="cpu", fallback="error"):
        found = clone(model).fit(X, y, **options)
    hasten.unpatch()
    return found, expected


@pytest.mark.parametrize("batch", range(int(os.environ.get("HASTEN_TEST_FOREST_BATCHES", "12"))))
def test_random_problems_give_the_same_trees(batch):
    for seed in range(50 * batch, 50 * batch + 50):
        model, X, y, weights = random_problem(seed)
        print(seed, model)
        found, expected = fit_both(model, X, y, sample_weight=weights)
        assert_same_trees(found, expected, 1e-11 if model.criterion == "poisson" else 0)


@pytest.mark.parametrize("kind", [*CLASSIFIERS, IsolationForest])
def test_nan_falls_back_only_where_the_version_differs(kind):
    model, holed = kind(random_state=np.random.RandomState(0)), np.where(X > 2, np.nan, X)
    if hasattr(model, "bootstrap"):
        model.set_params(n_estimators=3)
    expected = clone(model).fit(holed, LABELS)
    hasten.patch()
    with hasten.config_context(device="cpu", fallback="allow"), hasten.record() as calls:
        assert_same_trees(clone(model).fit(holed, LABELS), expected, 1e-12, 1e-12)
    is_native = SKLEARN >= (1, 9) if kind is IsolationForest else takes_nan_natively(model)
    assert calls[-1].backend == "cpu" if is_native else "treats NaN otherwise" in calls[-1].reason


@pytest.mark.skipif(SKLEARN != (1, 8), reason="only 1.8 overlooks a column")
def test_nan_that_scikit_learn_overlooks_falls_back():
    hasten.patch()
    with hasten.config_context(device="cpu"), hasten.record() as calls:
        DecisionTreeClassifier().fit([[np.nan, np.nan], [1, 1]], [0, 1])
    assert "treats NaN otherwise" in calls[0].reason


@pytest.mark.skipif(SKLEARN < (1, 8), reason="NaN falls back")
def test_the_split_of_nan_alone_ties_as_in_this_version():
    X, y = [[0], [1], [np.nan]], [0, 1, 2]
    weights = [1, 2, 2]  # Parting the last row ties with parting the second.
    found, expected = fit_both(DecisionTreeClassifier(max_depth=1), X, y, sample_weight=weights)
    assert_same_trees(found, expected)
    assert found.tree_.threshold[0] == (np.inf if SKLEARN >= (1, 9) else 0.5)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", [RandomForestRegressor, IsolationForest])
def test_a_tree_may_draw_only_rows_without_weight(kind):
    model = kind(n_estimators=4, bootstrap=True, max_samples=2, random_state=0)
    weights = np.eye(len(X))[0]
    expected = clone(model).fit(X, TARGETS, weights)
    hasten.patch()
    with hasten.config_context(device="cpu", fallback="allow"):
        assert_same_trees(clone(model).fit(X, TARGETS, weights), expected, 1e-12, 1e-12)


@pytest.mark.parametrize("form", [np.asarray, sp.csc_array])
@pytest.mark.parametrize("steps", [30, 3000])
def test_no_threshold_parts_close_values(form, steps):
    random = np.random.default_rng(0)
    X = random.integers(-steps, steps, (3000, 3)) * 4e-8
    y = random.integers(0, 100, len(X))
    assert_same_trees(*fit_both(DecisionTreeRegressor(random_state=0), form(X), y))


@pytest.mark.parametrize("kind", [DecisionTreeClassifier, DecisionTreeRegressor])
@pytest.mark.parametrize("noise", [0.1, 100])
def test_buckets_within_buckets_lose_no_split(kind, noise):
    random = np.random.default_rng(0)
    X = random.normal(size=(60_000, 2))
    y = np.round((X[:, 0] * X[:, 1] + noise * random.standard_t(3, len(X))) * 4)
    model = kind(max_depth=7, random_state=0)
    assert_same_trees(*fit_both(model, X, y > 0 if is_classifier(model) else y))


@pytest.mark.parametrize("kind", CLASSIFIERS + REGRESSORS)
@pytest.mark.parametrize("outputs", [1, 2])
def test_the_state_is_scikit_learns(kind, outputs):
    model = kind(random_state=0)
    y = np.array(["no", "yes"])[LABELS // 2] if is_classifier(model) else TARGETS
    if hasattr(model, "bootstrap"):
        model.set_params(n_estimators=20, bootstrap=True, oob_score=True)
    found, expected = fit_both(model, X, y if outputs == 1 else np.c_[y, y[::-1]])
    assert_same_state(found, expected, 0)


def weighted_gain(X, y, weights, feature, threshold):
    left = X[:, feature].astype(np.float32) <= threshold
    return sum((weights[side] @ y[side]) ** 2 / weights[side].sum() for side in (left, ~left))


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("kind", [DecisionTreeRegressor, RandomForestRegressor])
def test_with_inexact_sums_trees_part_only_at_a_tie(kind, seed):
    random = np.random.default_rng(seed)
    y, weights = X[:, seed % 6] ** 2 + random.normal(size=len(X)), random.random(len(X))
    model = kind(min_samples_leaf=1 + seed, max_features=4, random_state=seed)
    if kind is RandomForestRegressor:
        model.set_params(n_estimators=1, bootstrap=False)
    (ours,), (theirs,) = map(trees_of, fit_both(model, X, y, sample_weight=weights))
    visits = theirs.decision_path(X.astype(np.float32)).toarray() > 0
    for node in range(theirs.node_count):
        assert ours.n_node_samples[node] == theirs.n_node_samples[node]
        assert ours.value[node] == pytest.approx(theirs.value[node], 1e-12)
        splits = [(tree.feature[node], tree.threshold[node]) for tree in (ours, theirs)]
        if splits[0] != splits[1]:
            rows = X[visits[:, node]], y[visits[:, node]], weights[visits[:, node]]
            assert weighted_gain(*rows, *splits[0]) == pytest.approx(
                weighted_gain(*rows, *splits[1]), 1e-13
            )
            break


@pytest.mark.parametrize("class_weight", ["balanced", "balanced_subsample"])
def test_balanced_classes(class_weight):
    model = RandomForestClassifier(5, max_depth=2, class_weight=class_weight, random_state=0)
    weights = np.random.default_rng(0).random(len(X))
    found, expected = fit_both(model, X, LABELS, sample_weight=weights)
    assert_close(found.predict_proba(X), expected.predict_proba(X), 1e-12)


def test_a_warm_start_adds_the_trees_of_one_fit():
    expected = RandomForestRegressor(30, oob_score=True, random_state=0).fit(X, TARGETS)
    found = RandomForestRegressor(4, warm_start=True, random_state=0).fit(X, TARGETS)
    hasten.patch()
    with hasten.config_context(device="cpu", fallback="error"):
        found.set_params(n_estimators=30, oob_score=True).fit(X, TARGETS)
        with pytest.warns(UserWarning, match="does not fit new trees"):
            found.fit(X, TARGETS)
    assert_same_trees(found, expected)
    assert found.oob_score_ == expected.oob_score_


@pytest.mark.parametrize("kind", [DecisionTreeClassifier, RandomForestClassifier])
def test_a_shared_generator_advances_alike_and_once(kind):
    def next_draw(X):
        generator = np.random.RandomState(0)
        outcome(lambda: kind(max_depth=2, random_state=generator).fit(X, LABELS))
        return generator.rand()

    expected = [next_draw(X), next_draw(X * np.inf)]
    hasten.patch()
    assert [next_draw(X), next_draw(X * np.inf)] == expected


@pytest.mark.parametrize("leaves", [None, 40])
def test_the_pruning_path_is_the_same(leaves):
    model = DecisionTreeRegressor(max_leaf_nodes=leaves, random_state=0)
    expected = model.cost_complexity_pruning_path(X, TARGETS)
    hasten.patch()
    with hasten.config_context(device="cpu", fallback="error"):
        assert_close(dict(model.cost_complexity_pruning_path(X, TARGETS)), dict(expected))


def test_a_very_deep_tree():
    X, y = np.arange(6000.0)[:, None], np.arange(6000) % 2
    found, expected = fit_both(DecisionTreeClassifier(ccp_alpha=1e-12), X, y)
    assert found.get_depth() > 5000
    assert_same_trees(found, expected)
    hasten.patch()
    assert (found.predict(X) == y).all()


def test_threads_change_nothing_and_n_jobs_is_obeyed(monkeypatch):
    hasten.patch()
    threads, context = [], hasten._core.Context
    monkeypatch.setattr(
        hasten._core, "Context", lambda *given: threads.append(given[1]) or context(*given)
    )
    with hasten.config_context(device="cpu", threads=3):
        fits = [
            ExtraTreesRegressor(9, n_jobs=n, random_state=0).fit(X, X[:, 0]) for n in (None, 1, 5)
        ]
    assert threads == [3, 1, 5]
    for other in fits[1:]:
        assert_same_trees(other, fits[0])


def test_wide_tables_are_coded_as_they_are_read():
    wide = np.random.default_rng(0).normal(size=(len(X), 400))
    model = RandomForestClassifier(6, max_depth=2, max_features=3, random_state=0)
    assert_same_trees(*fit_both(model, wide, LABELS))


@pytest.mark.parametrize(
    "model",
    [
        IsolationForest(n_estimators=5, random_state=0),
        GradientBoostingClassifier(
            n_estimators=1,
            random_state=0,
            **{"criterion": "squared_error"} if SKLEARN < (1, 9) else {},
        ),
    ],
    ids=["isolation", "boosting"],
)
def test_other_ensembles_keep_their_answers(model):
    found, expected = fit_both(model, X, LABELS > 0)
    assert_close(found.decision_function(X), expected.decision_function(X))


def test_targets_may_be_objects():
    assert_same_trees(*fit_both(DecisionTreeRegressor(random_state=0), X, TARGETS.astype(object)))


def test_scikit_learns_tools_read_the_trees():
    found, expected = fit_both(RandomForestClassifier(3, random_state=0), X, LABELS)
    assert export_text(found[2]) == export_text(expected[2])
    assert_close(found.feature_importances_, expected.feature_importances_, 0)
    assert_close(found.estimators_samples_, expected.estimators_samples_)


WIDE_INDICES = sp.csc_matrix(X.astype(np.float32))
WIDE_INDICES.indices, WIDE_INDICES.indptr = (
    part.astype(np.int64) for part in (WIDE_INDICES.indices, WIDE_INDICES.indptr)
)
FAULTS = {
    "infinity": ({}, np.where(X > 5, np.inf, X), LABELS, None),
    "too large": ({}, X * 1e300, LABELS, None),
    "sparse NaN": ({}, sp.csr_matrix(np.where(X > 5, np.nan, X)), LABELS, None),
    "wide indices": ({}, WIDE_INDICES, LABELS, None),
    "no rows": ({}, X[:0], LABELS[:0], None),
    "short y": ({}, X, LABELS[1:], None),
    "no y": ({}, X, None, None),
    "NaN in y": ({}, X, np.where(LABELS == 1, np.nan, 1), None),
    "short weights": ({}, X, LABELS, np.ones(3)),
    "no weight": ({}, X, LABELS, np.zeros(len(X))),
    "depth": ({"max_depth": 0}, X, LABELS, None),
    "short constraints": ({"monotonic_cst": [1]}, X, LABELS, None),
    "strange constraints": ({"monotonic_cst": [2] * 6}, X, LABELS > 0, None),
    "constrained outputs": ({"monotonic_cst": [1] * 6}, X, np.c_[LABELS, LABELS], None),
    "negative counts": ({"criterion": "poisson"}, X, LABELS - 1, None),
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize(
    "kind",
    [DecisionTreeClassifier, DecisionTreeRegressor, RandomForestClassifier, ExtraTreesRegressor],
)
def test_bad_input_gets_scikit_learns_error(kind, fault):
    parameters, *arguments = FAULTS[fault]
    expected = outcome(lambda: kind(**parameters).fit(*arguments))
    if expected is None and fault == "no weight":
        pytest.skip("scikit-learn refuses this from 1.9 on")
    assert expected is not None
    hasten.patch()
    model = kind(**parameters)
    with hasten.config_context(device="cpu"):
        assert outcome(lambda: model.fit(*arguments)) == expected
    assert vars(model).keys() == vars(kind()).keys()
