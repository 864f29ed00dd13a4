import functools
import itertools

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn import ensemble, tree
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression
from support import needs_sklearn
from trees_support import (
    assert_same,
    assert_shap_adds_up,
    awkward_rows,
    forms,
    frame,
    recoded,
    sample,
    shapley_values,
    target,
    through_a_pickle,
)

import hasten
from hasten.trees import load

X, SCORE = sample(300)
FULL = np.nan_to_num(X)
FEW = {"n_estimators": 3, "random_state": 0}
ROUNDS = {"max_iter": 3, "min_samples_leaf": 5}
CASES = [
    (tree.DecisionTreeRegressor(), "real"),
    (tree.DecisionTreeRegressor(max_depth=5), "reals"),
    (tree.DecisionTreeClassifier(class_weight="balanced"), "binary"),
    (tree.ExtraTreeClassifier(max_leaf_nodes=30), "classes"),
    (ensemble.RandomForestRegressor(**FEW), "real"),
    (ensemble.RandomForestClassifier(**FEW), "binary"),
    (ensemble.RandomForestClassifier(**FEW), "labels"),
    (ensemble.ExtraTreesRegressor(max_depth=6, **FEW), "reals"),
    (ensemble.ExtraTreesClassifier(**FEW), "classes"),
    (ensemble.GradientBoostingRegressor(**FEW), "real"),
    (ensemble.GradientBoostingRegressor(loss="huber", init="zero", **FEW), "real"),
    (ensemble.GradientBoostingClassifier(**FEW), "binary"),
    (ensemble.GradientBoostingClassifier(loss="exponential", **FEW), "binary"),
    (ensemble.GradientBoostingClassifier(**FEW), "classes"),
    (ensemble.HistGradientBoostingRegressor(**ROUNDS), "real"),
    (ensemble.HistGradientBoostingRegressor(loss="gamma", **ROUNDS), "positive"),
    (ensemble.HistGradientBoostingClassifier(**ROUNDS), "binary"),
    (ensemble.HistGradientBoostingClassifier(categorical_features=[0], **ROUNDS), "classes"),
]


def predicted(estimator, rows):
    if not is_classifier(estimator):
        return estimator.predict(rows)
    shares = estimator.predict_proba(rows)
    if isinstance(shares, list):
        return np.hstack(shares)
    return shares[:, 1] if shares.shape[1] == 2 else shares


def splits_of(estimator):
    for predictor in itertools.chain(*getattr(estimator, "_predictors", [])):
        yield from predictor.nodes[["feature_idx", "num_threshold"]].tolist()
    for member in np.ravel(np.array(getattr(estimator, "estimators_", [estimator]), object)):
        if nodes := getattr(member, "tree_", None):
            yield from zip(np.maximum(nodes.feature, 0), nodes.threshold, strict=True)


@pytest.mark.filterwarnings("ignore:.*encountered in")
@pytest.mark.parametrize(("estimator", "kind"), CASES, ids=lambda value: str(value)[:40])
def test_scores_and_leaves_are_scikit_learns(estimator, kind):
    name = type(estimator).__name__
    takes_nan = not name.startswith("Gradient")
    estimator = clone(estimator).fit(X if takes_nan else FULL, target(kind, SCORE))
    model = load(estimator)
    rows = awkward_rows(X if takes_nan else FULL, splits_of(estimator), True, takes_nan)
    sparse = [] if name.startswith("Hist") else [sp.csr_matrix(np.nan_to_num(rows))]
    for form in forms(rows, sparse=False) + sparse:
        assert_same(model.predict(form), predicted(estimator, form))
        if hasattr(estimator, "decision_function"):
            assert_same(model.predict(form, raw=True), estimator.decision_function(form))
        if hasattr(estimator, "apply"):
            leaves = estimator.apply(form).reshape(form.shape[0], -1)
            assert_same(model.predict_leaves(form), leaves, 0)
    np.testing.assert_array_equal(through_a_pickle(model).predict(rows), model.predict(rows))
    assert_shap_adds_up(model, rows[:20])


def test_ranges_of_rounds():
    booster = ensemble.GradientBoostingClassifier(**FEW).fit(FULL, target("classes", SCORE))
    expected = list(booster.staged_predict_proba(FULL))[1]
    assert_same(load(booster).predict(FULL, iteration_range=(0, 2)), expected)
    forest = ensemble.RandomForestRegressor(**FEW).fit(X, SCORE)
    expected = np.mean([member.predict(X) for member in forest.estimators_[1:]], axis=0)
    assert_same(load(forest).predict(X, iteration_range=(1, 0)), expected)


def test_frames_are_read_by_name_and_label():
    table, y = frame()
    table.loc[::9, "town"] = None
    estimator = ensemble.HistGradientBoostingRegressor(**ROUNDS).fit(table, y)
    model = through_a_pickle(load(estimator))
    unseen = table.assign(town=table["town"].cat.rename_categories({"Bern": "Cork"}))
    for rows in (table, recoded(unseen), table.astype({"size": float, "town": object})):
        assert_same(model.predict(rows.iloc[:, ::-1]), estimator.predict(rows))


def worth(nodes, row, known, at=0):
    left, right = nodes.children_left[at], nodes.children_right[at]
    if left < 0:
        return nodes.value[at, :, 0]
    if nodes.feature[at] in known:
        goes_left = np.float32(row[nodes.feature[at]]) <= nodes.threshold[at]
        return worth(nodes, row, known, left if goes_left else right)
    weights = nodes.weighted_n_node_samples
    return sum(weights[c] / weights[at] * worth(nodes, row, known, c) for c in (left, right))


def test_shap_values_of_a_deep_tree_are_those_of_the_definition():
    y = np.c_[1.3 ** SCORE.argsort().argsort()[:120] % 1e6, SCORE[:120]] * [1e-6, 1]
    rows = FULL[:120].copy()
    y[:45, 0], rows[:45] = 4.0 ** np.arange(45), np.arange(45)[:, None] + 9 + rows[:45] / 99
    estimator = tree.DecisionTreeRegressor(random_state=0).fit(rows, y)
    assert estimator.get_depth() > 35
    for row, found in zip(rows[::40], load(estimator).shap_values(rows[::40]), strict=True):
        expected = shapley_values(functools.partial(worth, estimator.tree_, row))
        for output in range(2):
            scale = np.abs(expected[output]).max()
            assert_same(found[output] / scale, expected[output] / scale, 1e-11)


def test_what_scikit_learn_refuses_is_refused():
    forest = load(ensemble.RandomForestRegressor(**FEW).fit(X, SCORE))
    for rows in (1, 100):
        with pytest.raises(ValueError, match="infinity, or a value too large for float32"):
            forest.predict(np.full((rows, 5), 1e39))
        with pytest.raises(ValueError, match="contains NaN"):
            load(ensemble.GradientBoostingRegressor(**FEW).fit(FULL, SCORE)).predict(
                X[:rows] * np.nan
            )
    with pytest.raises(TypeError, match="only dense"):
        load(ensemble.HistGradientBoostingRegressor(**ROUNDS).fit(X, SCORE)).predict(sp.eye(5))


def test_what_is_more_than_its_trees_is_refused():
    class Doubled(tree.DecisionTreeRegressor):
        def predict(self, X):
            return 2 * super().predict(X)

    with pytest.raises(ValueError, match="its own predict"):
        load(Doubled().fit(X, SCORE))
    with pytest.raises(ValueError, match="not a constant"):
        load(ensemble.GradientBoostingRegressor(init=LinearRegression(), **FEW).fit(FULL, SCORE))
    with pytest.raises(TypeError, match="AdaBoostRegressor is not"):
        load(ensemble.AdaBoostRegressor(**FEW).fit(FULL, SCORE))
    with pytest.raises(NotFittedError):
        load(ensemble.RandomForestRegressor())


@needs_sklearn(1, 10)
@pytest.mark.parametrize(
    "source",
    [
        tree.DecisionTreeRegressor(max_leaf_nodes=20),
        tree.ExtraTreeRegressor(),
        ensemble.RandomForestRegressor(**FEW),
        ensemble.ExtraTreesRegressor(**FEW),
    ],
    ids=lambda source: type(source).__name__,
)
def test_trees_that_split_on_categories(source):
    labels = np.arange(len(X)) * 7 % 40 * 10.0
    rows = np.c_[X, np.where(labels == 0, np.nan, labels)]
    source = clone(source).set_params(categorical_features=[X.shape[1]])
    source.fit(rows, SCORE + labels % 30)
    rows[::5, -1] = 5  # A label that is new.
    expected = source.predict(rows)
    assert_same(through_a_pickle(load(source)).predict(rows), expected, 1e-12)
    hasten.patch()
    with hasten.config_context(fallback="allow"), hasten.record() as calls:
        assert_same(source.predict(rows), expected, 0)
        clone(source).fit(rows, SCORE)
    assert {call.reason for call in calls} == {"trees that split on categories are not accelerated"}
