"""Forests under the setting `forest_bins`, on the device under test."""

import numpy as np
import pytest
import scipy.sparse as sp
from forest_support import CLASSIFIERS, REGRESSORS, assert_same_trees, random_problem, trees_of
from sklearn.base import clone, is_classifier
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from support import BACKEND, DEVICE, SKLEARN, assert_close, table

import hasten


def fit(model, X, y, bins=256, device=DEVICE, **options):
    hasten.patch()
    with hasten.config_context(device=device, forest_bins=bins, fallback="error"):
        model = clone(model).fit(X, y, **options)
    hasten.unpatch()
    return model


def forest_problems(seeds):
    for seed in seeds:
        model, X, y, weights = random_problem(seed, sizes=(2, 9, 60, 300))
        if hasattr(model, "bootstrap") and not sp.issparse(X):
            yield model, X, y, weights


@pytest.mark.parametrize("batch", range(4))
def test_nodes_describe_the_rows_that_scikit_learn_sends_there(batch):
    for model, X, y, weights in forest_problems(range(30 * batch, 30 * batch + 30)):
        model.set_params(bootstrap=False, max_samples=None)
        if SKLEARN < (1, 9) and is_classifier(model):  # It would not keep their product.
            model.set_params(class_weight=None)
        model = fit(model, X, y, [256, 2, 17, 280][batch], sample_weight=weights)
        seen = getattr(model, "_sample_weight", weights)
        own = np.ones(len(X)) if seen is None else seen
        for tree in trees_of(model):
            visits = tree.decision_path(X.astype(np.float32)).T
            np.testing.assert_array_equal(visits @ (own > 0), tree.n_node_samples)
            np.testing.assert_array_equal(visits @ own, tree.weighted_n_node_samples)
            if model.monotonic_cst is None and not is_classifier(model):
                means = visits @ (own[:, None] * y.reshape(len(y), -1)) / (visits @ own)[:, None]
                np.testing.assert_allclose(tree.value[:, :, 0], means, 1e-12)


@pytest.mark.parametrize("batch", range(4))
def test_with_exact_sums_every_device_grows_the_same_trees(batch):
    for model, X, y, weights in forest_problems(range(200 + 30 * batch, 230 + 30 * batch)):
        # Logarithms differ in their last bits from device to device.
        model.set_params(criterion="gini" if is_classifier(model) else "squared_error")
        bins = [256, 5, 300, 32][batch]
        found = fit(model.set_params(n_jobs=3), X, y, bins, sample_weight=weights)
        assert_same_trees(
            found, fit(model.set_params(n_jobs=1), X, y, bins, "cpu", sample_weight=weights)
        )


@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error", "poisson"])
def test_with_a_bin_for_each_value_the_splits_are_scikit_learns(criterion):
    random = np.random.default_rng(0)
    X = random.integers(0, 40, (5000, 4)).astype(np.float32)
    if SKLEARN >= (1, 9):  # Before, some of its nodes' values are not those of their rows.
        X[::9, 2] = np.nan
    y = random.gamma(1 + np.nan_to_num(X, nan=50) @ [0.1, 0.05, 0.08, 0.02])
    kind = (
        RandomForestRegressor
        if criterion in ("squared_error", "poisson")
        else RandomForestClassifier
    )
    y = y if kind is RandomForestRegressor else np.digitize(y, [4, 8])
    model = kind(2, criterion=criterion, max_depth=3, max_features=None, bootstrap=False)
    weights = random.random(len(X))
    (found, _), (expected, _) = (
        trees_of(fit(model, X, y, sample_weight=weights)),
        trees_of(model.fit(X, y, sample_weight=weights)),
    )
    for name in (
        "feature",
        "threshold",
        "n_node_samples",
        "missing_go_to_left",
        "value",
        "impurity",
    ):
        assert_close(getattr(found, name), getattr(expected, name), 1e-9, name)


@pytest.mark.parametrize("kind", CLASSIFIERS[2:] + REGRESSORS[2:])
def test_held_out_scores_are_near_the_exact_forests(kind):
    X = table(46_000, 8, dtype=np.float32)
    y = X[:, 0] + np.sin(X[:, 1]) + X[:, 2] * X[:, 3] / 4
    # Shallow extra trees would differ by more than this from one seed to the next.
    model = kind(40, min_samples_leaf=3, max_features=4, random_state=0)
    y = y > np.median(y) if is_classifier(model) else y
    scores = [
        fit(model, X[:6000], y[:6000], bins, device).score(X[6000:], y[6000:])
        for bins, device in ((256, DEVICE), (None, "cpu"))
    ]
    assert scores[0] == pytest.approx(scores[1], 0.005)


def test_few_bins_leave_few_thresholds_and_a_pure_node_is_a_leaf():
    X = table(500, 3)
    tree = trees_of(
        fit(RandomForestRegressor(1), X, np.where(X[:, 0] > np.median(X[:, 0]), 0.1, 0.7), 2)
    )[0]
    assert tree.node_count == 3
    assert tree.threshold[0] == pytest.approx(np.median(X[:, 0]))


def test_every_feature_is_drawn_about_as_often():
    X = np.random.default_rng(0).normal(size=(20, 11))
    model = fit(RandomForestRegressor(440, max_depth=1, max_features=1, random_state=0), X, X[:, 0])
    counts = np.bincount([tree.feature[0] for tree in trees_of(model)])
    assert len(counts) == 11
    assert np.abs(counts - 40).max() < 20


def test_without_bins_a_gpu_steps_down_and_names_the_setting():
    X = table(50, 3)
    hasten.patch()
    with hasten.config_context(device=DEVICE), hasten.record() as calls:
        RandomForestRegressor(2).fit(X, X[:, 0])
    (call,) = calls
    assert call.backend == "cpu"
    assert ("forest_bins" in (call.reason or "")) == (BACKEND != "cpu")
