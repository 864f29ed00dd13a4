"""`hasten.native`'s decision trees and isolation forests, against scikit-learn's."""

from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import IsolationForest, RandomForestClassifier
from sklearn.tree import DecisionTreeRegressor
from support import table

from hasten import native

X = table(200, 5)
LABELS = np.digitize(X[:, 0] * X[:, 1], [-1, 1])
TARGETS = np.round(X[:, :2] * X[:, 2:4] * 8) / 8
GINI = native.TreeGrowth(max_features=2)


def assert_same_tree(found, expected):
    nodes = expected.__getstate__()["nodes"]
    names = [name for name in nodes.dtype.names if name not in ("left_cat_bitset", "split_kind")]
    for ours, theirs in zip(found.nodes.dtype.names[:-1], names, strict=True):
        assert_array_equal(found.nodes[ours], nodes[theirs], ours)
    assert_array_equal(found.values, expected.value, strict=True)
    assert found.depth == expected.max_depth


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_a_tree_and_its_pruning_path(form):
    expected = DecisionTreeRegressor(max_leaf_nodes=9, max_features=3, random_state=5)
    growth = native.TreeGrowth(criterion="squared_error", max_leaves=9, max_features=3)
    seed = np.random.RandomState(5).randint(2**31 - 1)
    found = native.grow_tree(form(X), TARGETS, growth, 1 + LABELS, seed=seed)
    assert_same_tree(found, expected.fit(X, TARGETS, 1 + LABELS).tree_)
    path = expected.cost_complexity_pruning_path(X, TARGETS, 1 + LABELS)
    assert_allclose(native.pruning_path(found), [path.ccp_alphas, path.impurities], 1e-12)


@pytest.mark.filterwarnings("ignore:Some inputs do not have OOB")
def test_a_forest_and_its_scores():
    expected = RandomForestClassifier(20, oob_score=True, random_state=0).fit(X, LABELS)
    seeds, bootstrap = [tree.random_state for tree in expected], native.Bootstrap()
    trees = native.grow_forest(X, LABELS, GINI, seeds, n_classes=3, bootstrap=bootstrap)
    for found, tree in zip(trees, expected, strict=True):
        assert_same_tree(found, tree.tree_)
    assert_array_equal(native.average_leaves(X, trees)[:, 0], expected.predict_proba(X))
    assert_allclose(native.sum_leaves(X, trees)[:, 0], 20 * expected.predict_proba(X))
    assert_array_equal(native.find_leaves(X, trees), expected.apply(X))
    paths = expected.decision_path(X)[0]
    offsets, nodes = native.decision_paths(X, trees)
    assert_array_equal(offsets, paths.indptr)
    assert_array_equal(nodes, paths.indices)
    means, unscored = native.average_out_of_bag(X, trees, seeds, bootstrap)
    assert_array_equal(means[:, 0], expected.oob_decision_function_)
    assert unscored == (expected.oob_decision_function_.sum(axis=1) == 0).sum()


def test_rows_are_drawn_by_their_chances():
    bootstrap = native.Bootstrap(draws=50, chances=3 * (LABELS == 1))
    (tree,) = native.grow_forest(X, LABELS, GINI, [0], n_classes=3, bootstrap=bootstrap)
    assert (tree.nodes["weight"].tolist(), tree.values.tolist()) == ([50], [[[0, 1, 0]]])


def test_classes_are_balanced_by_draws_and_not_by_weights():
    bootstrap = native.Bootstrap(balances_classes=True)
    weights = np.array([1, 2, 5])[LABELS]
    (tree,) = native.grow_forest(X, LABELS, GINI, [0], weights, n_classes=3, bootstrap=bootstrap)
    assert_allclose(tree.values[0, 0], np.array([1, 2, 5]) / 8)


@pytest.mark.parametrize("features", [3, 5])
def test_an_isolation_forest(features):
    expected = IsolationForest(n_estimators=8, max_features=features, random_state=0).fit(X)
    fit = native.grow_isolation_forest(X, expected._seeds, n_features=features)
    assert [own.random_state for own in fit.trees] == [tree.random_state for tree in expected]
    assert_allclose(native.isolation_scores(X, fit), -expected.score_samples(X), 1e-12)
    with pytest.raises(ValueError, match="X has 4 features"):
        native.isolation_scores(X[:, :4], fit)


def grown(X=X, y=LABELS, seeds=(0,), n_classes=3, bootstrap=None, **growth):
    growth = native.TreeGrowth(**growth)
    return native.grow_forest(X, y, growth, seeds, n_classes=n_classes, bootstrap=bootstrap)


def with_a_loop():
    (tree,) = grown()
    tree.nodes["left"][1] = tree.nodes["right"][1] = 0
    return [tree]


FAULTS = {
    "short y": lambda: grown(y=LABELS[1:]),
    "no classes": lambda: grown(n_classes=None),
    "few classes": lambda: grown(n_classes=2),
    "criterion": lambda: grown(criterion="mae"),
    "depth": lambda: grown(max_depth=-(10**30)),
    "resolution": lambda: grown(resolution=np.nan),
    "constraints": lambda: grown(monotone=[300] * 5),
    "seed": lambda: grown(seeds=[-1]),
    "infinity": lambda: grown(X * np.inf),
    "refused NaN": lambda: grown(X * np.nan, refuses_nan=True),
    "no draws": lambda: grown(bootstrap=native.Bootstrap(draws=0)),
    "negative chances": lambda: grown(bootstrap=native.Bootstrap(chances=LABELS - 0.5)),
    "short chances": lambda: grown(bootstrap=native.Bootstrap(chances=[1])),
    "no trees": lambda: native.average_leaves(X, []),
    "narrow X": lambda: native.find_leaves(X[:, :1], grown()),
    "loop": lambda: native.sum_leaves(X, with_a_loop()),
    "short values": lambda: native.sum_leaves(X, [replace(grown()[0], values=np.ones((1, 1, 3)))]),
    "other nodes": lambda: native.pruning_path(replace(grown()[0], nodes=np.zeros(8))),
    "few seeds": lambda: native.average_out_of_bag(X, grown(), [], native.Bootstrap()),
    "many rows": lambda: native.grow_isolation_forest(X, [0], n_rows=201),
    "no weight": lambda: native.grow_isolation_forest(X, [0], np.zeros(200)),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_bad_input_is_refused(fault):
    with pytest.raises(ValueError, match=r"\w"):
        FAULTS[fault]()
