import json

import numpy as np
import pandas as pd
import pytest
import xgboost
from trees_support import (
    assert_same,
    assert_shap_adds_up,
    awkward_rows,
    forms,
    frame,
    recoded,
    sample,
    target,
    through_a_pickle,
)

from hasten.boosting import BoostingClassifier, BoostingRegressor
from hasten.trees import load

VERSION = tuple(map(int, xgboost.__version__.split(".")[:3]))
X, SCORE = sample()
CLOSE = 3e-6
# The version that brought it, the kind of target, and the parameters.
OBJECTIVES = {
    "reg:squarederror": ((1,), "real", {}),
    "reg:squaredlogerror": ((1,), "positive", {}),
    "reg:pseudohubererror": ((1,), "share", {}),
    "reg:absoluteerror": ((1, 7), "real", {}),
    "reg:quantileerror": ((2,), "real", {"quantile_alpha": [0.45, 0.5, 0.55]}),
    "reg:expectileerror": ((3, 3), "real", {"expectile_alpha": [0.2, 0.5, 0.9]}),
    "reg:logistic": ((1,), "share", {}),
    "reg:gamma": ((1,), "positive", {}),
    "reg:tweedie": ((1,), "positive", {}),
    "count:poisson": ((1,), "positive", {}),
    "binary:logistic": ((1,), "binary", {"base_score": 0.3}),
    "binary:logitraw": ((1,), "binary", {"base_score": 0.3}),
    "binary:hinge": ((1,), "binary", {}),
    "multi:softprob": ((1,), "classes", {"num_class": 3}),
    "multi:softmax": ((1,), "classes", {"num_class": 3}),
    "rank:pairwise": ((1,), "classes", {}),
    "rank:ndcg": ((1,), "classes", {}),
    "rank:map": ((1,), "binary", {}),
    "survival:cox": ((1,), "positive", {}),
    "survival:aft": ((1,), "positive", {}),
}
DART = {"booster": "dart", "rate_drop": 0.5}
VECTORS = {"multi_strategy": "multi_output_tree"}
SOFTMAX = {"objective": "multi:softprob", "num_class": 3}
KINDS = {
    "dart": ((1,), "real", DART),
    "dart classes": ((1,), "classes", DART | SOFTMAX),
    "parallel trees": ((1,), "classes", {"num_parallel_tree": 3, "subsample": 0.7} | SOFTMAX),
    "pruned": ((1,), "real", {"tree_method": "exact", "gamma": 4, "max_depth": 7}),
    "stumps and single leaves": ((1,), "real", {"gamma": 60}),
    "deep": ((1,), "real", {"max_depth": 0, "max_leaves": 70, "grow_policy": "lossguide"}),
    "targets": ((1,), "reals", {}),
    "labels": ((1,), "labels", {"objective": "binary:logistic"}),
    "vector leaves": ((2,), "reals", VECTORS),
    "vector classes": ((2,), "classes", VECTORS | SOFTMAX),
    "vector dart": ((3, 4), "reals", VECTORS | DART),
    "categories": ((1,), "real", {"max_cat_to_onehot": 1}),
    "one-hot categories": ((1,), "real", {"max_cat_to_onehot": 99}),
}
CASES = {name: (v, kind, {"objective": name} | p) for name, (v, kind, p) in OBJECTIVES.items()}
CASES = {name: case[1:] for name, case in (CASES | KINDS).items() if case[0] <= VERSION}


def matrix(rows, y=None, has_codes=False):
    types = {"feature_types": list("cqqqq"), "enable_categorical": True} if has_codes else {}
    return xgboost.DMatrix(rows, y, **types)


def trained(name, rounds=4):
    kind, parameters = CASES[name]
    data = matrix(X, y := target(kind, SCORE), "categories" in name)
    if name.startswith("rank"):
        data.set_group([20] * (len(X) // 20))
    if name == "survival:aft":
        data.set_info(label_lower_bound=y, label_upper_bound=2 * y)
    base = {"max_depth": 4, "tree_method": "hist", "verbosity": 0, "nthread": 1}
    return xgboost.train(base | parameters, data, rounds)


def splits_of(booster):
    inner = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]
    for tree in inner.get("gbtree", inner)["model"]["trees"]:
        nodes = zip(
            tree["split_indices"], tree["split_conditions"], tree["left_children"], strict=True
        )
        yield from ((feature, value) for feature, value, left in nodes if left >= 0)


@pytest.mark.parametrize("name", CASES)
def test_scores_and_leaves_are_xgboosts(name):
    booster, has_codes = trained(name), "categories" in name
    model = load(booster)
    rows = awkward_rows(X, splits_of(booster), has_codes)
    for form in forms(rows):
        data = matrix(form, has_codes=has_codes)
        assert_same(model.predict(form), booster.predict(data), CLOSE)
        margins = booster.predict(data, output_margin=True)
        assert_same(model.predict(form, raw=True), margins, CLOSE if "dart" in name else 1e-6)
        assert_same(model.predict_leaves(form), booster.predict(data, pred_leaf=True), 0)
    data = matrix(rows, has_codes=has_codes)
    expected = booster.predict(data, iteration_range=(1, 3))
    assert_same(model.predict(rows, iteration_range=(1, 3)), expected, CLOSE)
    for other in (load(booster.save_raw("json")), through_a_pickle(model)):
        np.testing.assert_array_equal(other.predict(rows), model.predict(rows), strict=True)
    assert model.predict(rows).dtype == np.float32


@pytest.mark.parametrize("name", [name for name in CASES if name in KINDS or "multi" in name])
def test_shap_values_are_xgboosts_or_refused_like_them(name):
    booster = trained(name)
    model, data = load(booster), matrix(X[:40], has_codes="categories" in name)
    try:
        expected = booster.predict(data, pred_contribs=True)
    except xgboost.core.XGBoostError:
        with pytest.raises(ValueError, match="no SHAP values for vector leaves"):
            model.shap_values(X[:40])
        return
    assert_same(assert_shap_adds_up(model, X[:40], CLOSE), expected, 1e-5)
    if "vector" not in name:
        expected = booster.predict(data, pred_interactions=True)
        assert_same(model.shap_values(X[:40], interactions=True), expected, 1e-5)


def test_infinity_is_scored_as_in_place():
    booster, rows = trained("reg:squarederror"), X[:50].copy()
    rows[::2, 1], rows[::3, 2] = np.inf, -1e300
    assert_same(load(booster).predict(rows), booster.inplace_predict(rows), 1e-6)


def test_an_estimator_stops_at_its_best_iteration_and_its_booster_does_not(tmp_path):
    rows, y = np.nan_to_num(X, nan=-9), target("binary", SCORE)
    estimator = xgboost.XGBClassifier(learning_rate=1, early_stopping_rounds=3, missing=-9)
    estimator.fit(rows[:300], y[:300], eval_set=[(rows[300:], y[300:])], verbose=False)
    model, booster = load(estimator), estimator.get_booster()
    assert estimator.best_iteration + 1 < model.n_rounds
    assert model.classes.tolist() == [0, 1]
    for part in (rows, rows[:1], pd.DataFrame(rows)):
        assert_same(model.predict(part), estimator.predict_proba(np.asarray(part))[:, 1], CLOSE)
    assert_same(model.predict_leaves(rows), estimator.apply(rows), 0)
    expected = booster.predict(matrix(X))
    assert_same(model.predict(rows, iteration_range=(0, 0)), expected, CLOSE)
    estimator.save_model(tmp_path / "model.ubj")
    for source in (booster, tmp_path / "model.ubj"):
        assert_same(load(source).predict(X), expected, CLOSE)


def test_frames_are_read_by_name_and_label():
    table, y = frame()
    table.loc[::9, "town"] = None
    estimator = xgboost.XGBRegressor(n_estimators=6, enable_categorical=True, tree_method="hist")
    model, expected = through_a_pickle(load(estimator.fit(table, y))), estimator.predict(table)
    assert model.feature_names == list(table)
    assert_same(model.predict(table), expected, CLOSE)
    assert_same(model.predict(table.iloc[:, ::-1].assign(other="x")), expected, CLOSE)
    assert_same(model.predict(recoded(table)), estimator.predict(recoded(table)), CLOSE)
    codes = table.apply(lambda c: c.cat.codes.where(c.notna()) if c.dtype == "category" else c)
    assert_same(model.predict(codes.to_numpy()), expected, CLOSE)
    with pytest.raises(ValueError, match=r"lacks the columns \['price'\]"):
        model.predict(table.drop(columns="price"))
    with pytest.raises(ValueError, match="'price' is categorical"):
        model.predict(table.astype({"price": "category"}))
    if VERSION >= (3, 1):
        assert_same(model.predict(recoded(table)), expected, CLOSE)
        assert_same(model.predict(table.astype({"town": object})), expected, CLOSE)
        with pytest.raises(ValueError, match="'Cork', which was not in the training data"):
            model.predict(table.assign(town=table["town"].cat.rename_categories({"Oslo": "Cork"})))
        with pytest.raises(ValueError, match="'size' could hold either labels or codes"):
            model.predict(table.astype({"size": int}))


def test_labels_that_are_not_ascii_are_exact_or_refused():
    table, y = frame(towns=("Zürich", "Łódź", "Köln", "東京", "Bern"))
    estimator = xgboost.XGBRegressor(n_estimators=4, enable_categorical=True, tree_method="hist")
    estimator.fit(table, y)
    if (3, 1) <= VERSION < (3, 4):
        with pytest.raises(ValueError, match="not ASCII"):
            load(estimator)
    else:
        assert_same(load(estimator).predict(table), estimator.predict(table), CLOSE)


def test_texts_of_labels_are_found_under_their_newer_name():
    table, y = frame(towns=("Bern", "Oslo", "Rome", "Lima", "Kyiv"))
    estimator = xgboost.XGBRegressor(n_estimators=4, enable_categorical=True).fit(table, y)
    document = json.loads(estimator.get_booster().save_raw("json"))
    document["version"] = [3, 5, 0]
    for labels in document["learner"]["gradient_booster"]["model"]["cats"]["enc"]:
        if "offsets" in labels:
            given = bytes(labels.pop("values", None) or labels.get("utf8_bytes", []))
            labels["utf8_bytes"] = [*given.replace(b"Oslo", "Olö".encode())]
    towns = next(name for name in table if "Oslo" in table[name].tolist())
    renamed = table.assign(**{towns: table[towns].cat.rename_categories({"Oslo": "Olö"})})
    assert_same(
        load(json.dumps(document).encode()).predict(renamed), estimator.predict(table), CLOSE
    )


@pytest.mark.parametrize("home", ["3.3", "3.4"])
def test_the_weights_of_dart_are_found_in_each_of_their_homes(home):
    booster = trained("dart")
    document = json.loads(booster.save_raw("json"))
    inner = document["learner"]["gradient_booster"]
    forest = inner.get("gbtree", inner)["model"]
    weights = {"weight_drop": forest.pop("weight_drop", None) or inner["weight_drop"]}
    moved = {"model": forest} | weights if home == "3.3" else {"model": forest | weights}
    document["learner"]["gradient_booster"] = {"name": "gbtree"} | moved
    assert_same(load(json.dumps(document).encode()).predict(X), booster.predict(matrix(X)), CLOSE)


def test_linear_models_are_refused():
    with pytest.raises(ValueError, match="gblinear"):
        load(xgboost.train({"booster": "gblinear"}, matrix(X, SCORE), 2))


def test_our_own_boosters_keep_their_rules():
    table, y = frame(towns=("Zürich", "Łódź", "Köln", "Bern"))
    regressor = BoostingRegressor(n_estimators=5).fit(table, y)
    regressor.get_booster().best_iteration = 2
    other = recoded(table.assign(town=table["town"].cat.rename_categories({"Bern": "Cork"})))
    model = through_a_pickle(load(regressor))
    assert model.library == "hasten"
    assert_same(model.predict(other), regressor.predict(other), 0)
    assert_same(model.shap_values(other), regressor.shap_values(other), 0)
    booster = regressor.get_booster()
    assert_same(load(booster).predict(other), booster.inplace_predict(other), 0)
    with pytest.raises(ValueError, match="either labels or codes"):
        model.predict(np.zeros((1, 4)))

    names = np.array(["low", "mid", "top"])[target("classes", SCORE)]
    classifier = BoostingClassifier(n_estimators=3).fit(X, names)
    assert_same(load(classifier).predict(X), classifier.predict_proba(X), 0)
    assert load(classifier).classes.tolist() == ["low", "mid", "top"]
