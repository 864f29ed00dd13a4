"""Several targets, dart, parallel trees and survival, beside XGBoost."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import xgboost
from boosting_support import OBJECTIVES, censored_times, coarse_signal, content, labels_for, pair
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.metrics import roc_auc_score

import hasten
from hasten.boosting import (
    BoostingClassifier,
    BoostingRegressor,
    BoostingRFClassifier,
    BoostingRFRegressor,
    Checkpoint,
)

X, SCORE = coarse_signal(1500)
SCORES = np.column_stack([SCORE, np.nan_to_num(X[:, 4]) - SCORE / 2, SCORE / 3 + 1])
TIMES, BOUNDS = censored_times(SCORE)
WEIGHTS = np.random.default_rng(0).integers(1, 9, len(X)) / 4
SMALL = {"n_estimators": 4, "max_depth": 2, "min_child_weight": 5, "n_jobs": 1}
DART = {"booster": "dart", "rate_drop": 0.3}


def fit_both(objective, y, arguments=None, data=X, **parameters):
    arguments = {"eval_set": [(data[:500], y[:500])], "verbose": False} | (arguments or {})
    return [m.fit(data, y, **arguments) for m in pair(objective, **SMALL | parameters)]


def assert_same_fit(ours, theirs, data=X, **arguments):
    assert_allclose(ours.intercept_, theirs.intercept_, rtol=1e-5, atol=1e-6)
    found, expected = (m.predict(data, output_margin=True, **arguments) for m in (ours, theirs))
    assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
    assert_allclose(found, expected, atol=1e-4)
    assert_array_equal(ours.apply(data), theirs.apply(data))
    assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-5)
    found, expected = (m.evals_result()["validation_0"] for m in (ours, theirs))
    assert list(found) == list(expected)
    for name in found:
        assert_allclose(found[name], expected[name], rtol=1e-4, err_msg=name)


def weights_of(model):
    document = json.loads(model.get_booster().save_raw("json"))
    return np.array(document["learner"]["gradient_booster"]["weight_drop"], np.float32)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    "objective", [o for o in OBJECTIVES if not o.startswith(("multi", "rank", "reg:quantile"))]
)
def test_several_targets_give_xgboosts_trees(objective, weighted):
    y = np.column_stack([labels_for(objective, score) for score in SCORES.T])
    arguments = {"sample_weight": WEIGHTS, "sample_weight_eval_set": [WEIGHTS[:500]]}
    metric = {"eval_metric": "mae"} if objective == "binary:logitraw" else {}
    assert_same_fit(*fit_both(objective, y, weighted and arguments, n_estimators=2, **metric))


def test_each_target_gets_the_model_that_it_would_alone():
    margins = SCORES[::-1] / 4
    model = BoostingRegressor(n_estimators=3)
    together = clone(model).fit(X, pd.DataFrame(SCORES), base_margin=margins)
    for k, column in enumerate(together.predict(X, base_margin=margins).T):
        model.fit(X, SCORES[:, k], base_margin=margins[:, k])
        assert_array_equal(column, model.predict(X, base_margin=margins[:, k]))
    assert_same_fit(*fit_both("reg:squarederror", SCORES, base_score=[1.0, 2.0, 3.0]))


def test_a_callable_objective_gets_all_targets():
    def squared(y, scores):
        assert y.shape == scores.shape == SCORES.shape
        return scores - y, np.ones_like(y)

    own, named = (
        BoostingRegressor(objective=objective, base_score=0.5, **SMALL | DART).fit(X, SCORES)
        for objective in (squared, "reg:squarederror")
    )
    assert_array_equal(own.predict(X), named.predict(X))


@pytest.mark.parametrize("labels", [2, 3])
def test_several_labels(labels):
    y = (SCORES[:, :labels] > 0.5).astype(int)
    ours, theirs = fit_both(
        "binary:logistic", y, scale_pos_weight=2, eval_metric=["logloss", "error"]
    )
    assert_same_fit(ours, theirs)
    assert_array_equal(ours.classes_, theirs.classes_)
    assert_array_equal(ours.predict(X), theirs.predict(X))
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-6)
    assert ours.score(X, y) == theirs.score(X, y)
    assert content(clone(ours).fit(X, sp.csr_matrix(y))) == content(ours)
    words = np.array(["no", "yes"])
    assert_array_equal(clone(ours).fit(X, words[y]).predict(X), words[ours.predict(X)])
    ours.set_params(eval_metric="auc").fit(X, y, eval_set=[(X, y)], verbose=False)
    found = ours.evals_result()["validation_0"]["auc"][-1]
    assert_allclose(found, roc_auc_score(y, ours.predict_proba(X)), rtol=1e-6)


@pytest.mark.parametrize(
    ("objective", "parameters"),
    [
        ("reg:squarederror", {"rate_drop": 1}),
        ("reg:squarederror", {"rate_drop": 1, "normalize_type": "forest", "learning_rate": 0.7}),
        ("reg:squarederror", {"rate_drop": 1, "skip_drop": 1}),
        ("reg:squarederror", {"one_drop": 1, "sample_type": "weighted", "n_estimators": 2}),
        ("reg:absoluteerror", {"rate_drop": 1}),
        ("multi:softprob", {"rate_drop": 1, "num_parallel_tree": 2}),
    ],
    ids=str,
)
@pytest.mark.parametrize("sparse", [False, True])
def test_where_no_draw_matters_dart_is_xgboosts(objective, parameters, sparse):
    data = sp.csr_matrix(np.nan_to_num(X)) if sparse else X
    y = labels_for(objective, SCORE)
    ours, theirs = fit_both(objective, y, data=data, booster="dart", **parameters)
    assert_array_equal(weights_of(ours), weights_of(theirs))
    assert_same_fit(ours, theirs, data)


@pytest.mark.parametrize(
    "parameters",
    [
        {"rate_drop": 0.1},
        {"rate_drop": 0.2, "skip_drop": 0.5, "sample_type": "weighted"},
        {"one_drop": True, "normalize_type": "forest"},
        {"one_drop": True, "sample_type": "weighted"},
    ],
    ids=str,
)
def test_dart_drops_as_much_as_xgboost(parameters):
    def summaries(model):
        fits = (model.set_params(random_state=k).fit(X[:40], SCORE[:40]) for k in range(40))
        weights = np.array([weights_of(fit) for fit in fits])
        return np.column_stack([weights[:, :8].mean(1), weights[:, 8:].mean(1), weights.std(1)])

    models = pair(booster="dart", n_estimators=24, max_depth=1, n_jobs=1, **parameters)
    ours, theirs = map(summaries, models)
    error = np.sqrt((ours.var(0) + theirs.var(0)) / len(ours))
    assert (np.abs(ours.mean(0) - theirs.mean(0)) < 3.5 * error).all()


def test_darts_metrics_are_those_of_its_predictions():
    y = SCORES * [1e-3, 1, 1e12]
    model = BoostingRegressor(
        n_estimators=30, eval_metric=["mape", lambda y, found: found[7, 0]], **DART
    )
    model.fit(X, y, eval_set=[(X, y), (X.copy(), y)], verbose=False)
    own, other = model.evals_result().values()
    assert own == other
    assert_allclose(own["mape"][-1], np.abs(model.predict(X) / y - 1).mean(), rtol=1e-4)
    assert_allclose(own["<lambda>"][-1], model.predict(X)[7, 0], rtol=1e-5)


@pytest.mark.parametrize("objective", ["binary:logistic", "multi:softprob", "reg:quantileerror"])
def test_parallel_trees_are_xgboosts(objective):
    ours, theirs = fit_both(
        objective, labels_for(objective, SCORE), num_parallel_tree=3, n_estimators=2
    )
    assert_same_fit(ours, theirs)
    assert_same_fit(ours, theirs, iteration_range=(0, 1))
    assert ours.get_booster().num_boosted_rounds() == 2


@pytest.mark.parametrize("method", ["uniform", "gradient_based"])
def test_each_parallel_tree_draws_from_all_rows(method):
    model = BoostingRFRegressor(n_estimators=12, subsample=0.5, sampling_method=method, max_depth=1)
    document = json.loads(model.fit(X, SCORE).get_booster().save_raw("json"))
    trees = document["learner"]["gradient_booster"]["model"]["trees"]
    covers = np.array([tree["sum_hessian"][0] for tree in trees])
    assert len(set(covers)) > 6
    assert_allclose(covers, len(X) * (0.5 if method == "uniform" else 1), rtol=0.15)


@pytest.mark.parametrize(
    ("ours", "theirs", "y"),
    [
        (BoostingRFRegressor, xgboost.XGBRFRegressor, SCORE),
        (BoostingRFClassifier, xgboost.XGBRFClassifier, SCORE > 0),
    ],
)
def test_forests_are_as_good_as_xgboosts(ours, theirs, y):
    found, expected = (
        kind(n_estimators=40).fit(
            X[:1000], y[:1000], eval_set=[(X[1000:], y[1000:])], verbose=False
        )
        for kind in (ours, theirs)
    )
    assert found.apply(X).shape == (len(X), 40)
    ((loss,),), ((bound,),) = (m.evals_result()["validation_0"].values() for m in (found, expected))
    assert loss <= 1.02 * bound
    found, expected = (kind(enable_categorical=True).get_params() for kind in (ours, theirs))
    assert found | {"missing": 0} == expected | {"missing": 0}


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("tied", [False, True])
def test_cox_is_xgboosts(tied, weighted):
    y = TIMES if tied else TIMES * np.linspace(1, 1.5, len(X))
    assert_same_fit(*fit_both("survival:cox", y, weighted and {"sample_weight": WEIGHTS}))


def bounded(bounds, **arguments):
    lower, upper = bounds.T
    return xgboost.DMatrix(X, label_lower_bound=lower, label_upper_bound=upper, **arguments)


@pytest.mark.parametrize(("unit", "scale"), [(1, 1), (0.3, 1.7), (300, 1), (1e9, 0.5), (1e-9, 0.5)])
@pytest.mark.parametrize("noise", ["normal", "logistic", "extreme"])
def test_aft_is_xgboosts(noise, unit, scale):
    """Also where the times lie far out in a tail of the intercept's distribution."""
    parameters = {
        "objective": "survival:aft",
        "aft_loss_distribution": noise,
        "aft_loss_distribution_scale": scale,
        "eval_metric": ["interval-regression-accuracy", "aft-nloglik"],
        "max_depth": 2,
        "min_child_weight": 20,
        "gamma": 1,
    }
    y, log = BOUNDS * unit, {}
    matrix = bounded(y, weight=WEIGHTS)
    theirs = xgboost.train(
        parameters, matrix, 3, evals=[(matrix, "own")], evals_result=log, verbose_eval=False
    )
    ours = BoostingRegressor(n_estimators=3, **parameters).fit(
        X,
        y,
        sample_weight=WEIGHTS,
        eval_set=[(X, y)],
        sample_weight_eval_set=[WEIGHTS],
        verbose=False,
    )
    assert_allclose(ours.predict(X), theirs.predict(matrix), rtol=1e-4)
    for name, found in ours.evals_result()["validation_0"].items():
        assert_allclose(found, log["own"][name], rtol=1e-5, err_msg=name)
    assert_allclose(ours.score(X, y, WEIGHTS), -log["own"]["aft-nloglik"][-1], rtol=1e-5)


def test_early_stopping_wants_more_times_within_their_bounds():
    name = "interval-regression-accuracy"
    model = BoostingRegressor(objective="survival:aft", eval_metric=name, early_stopping_rounds=3)
    model.fit(X[:1000], BOUNDS[:1000], eval_set=[(X[1000:], BOUNDS[1000:])], verbose=False)
    assert model.best_iteration == np.argmax(model.evals_result()["validation_0"][name]) > 0


VARIANTS = {
    "targets": (BoostingRegressor(), SCORES),
    "labels": (BoostingClassifier(), (SCORES > 0.5).astype(int)),
    "dart": (BoostingClassifier(**DART), np.digitize(SCORE, [-1, 1])),
    "parallel": (BoostingRegressor(num_parallel_tree=2, objective="reg:absoluteerror"), SCORES),
    "cox": (BoostingRegressor(objective="survival:cox", **DART), TIMES),
    "aft": (BoostingRegressor(objective="survival:aft", aft_loss_distribution="extreme"), BOUNDS),
}


def variant(name, **parameters):
    model, y = VARIANTS[name]
    return clone(model).set_params(n_estimators=6, max_depth=3, subsample=0.8, **parameters), y


@pytest.mark.parametrize("suffix", ["json", "ubj"])
@pytest.mark.parametrize("name", VARIANTS)
def test_files_pass_both_ways(name, suffix, tmp_path):
    model, y = variant(name)
    model.fit(X, y).save_model(path := tmp_path / f"model.{suffix}")
    theirs, matrix = xgboost.Booster(model_file=path), xgboost.DMatrix(X)
    for rounds in [(0, 0), (2, 5)]:
        found = model.get_booster().inplace_predict(X, iteration_range=rounds)
        assert_allclose(found, theirs.predict(matrix, iteration_range=rounds), rtol=1e-5, atol=1e-6)
    assert_allclose(model.get_booster()[2:5].inplace_predict(X), found)
    assert_allclose(model.shap_values(X), theirs.predict(matrix, pred_contribs=True), atol=1e-5)
    assert_array_equal(model.apply(X), theirs.predict(matrix, pred_leaf=True))
    raw = model.predict(X, output_margin=True)
    assert_array_equal(hasten.trees.load(model).predict(X, raw=True), raw)
    assert content(pickle.loads(pickle.dumps(model))) == content(model)

    # The file alone says what more rounds are to be like.
    theirs.save_model(path)
    loaded = type(model)()
    loaded.load_model(path)
    assert_array_equal(loaded.predict(X), model.predict(X))
    dropout = {"rate_drop": model.get_params().get("rate_drop")}
    loaded.set_params(n_estimators=2, max_depth=3, subsample=0.8, **dropout).fit(
        X, y, xgb_model=path
    )
    assert content(loaded) == content(model.set_params(n_estimators=8).fit(X, y))


def test_dart_continues_xgboosts_models():
    earlier = xgboost.XGBRegressor(**SMALL | DART).fit(X, SCORE)
    arguments = {"xgb_model": earlier}
    assert_same_fit(*fit_both("reg:squarederror", SCORE, arguments, booster="dart", rate_drop=1))
    plain, model = pair(**SMALL)[1].fit(X, SCORE), pair(**SMALL, booster="dart", rate_drop=1)[0]
    model.set_params(n_estimators=1).fit(X, SCORE, xgb_model=plain)
    assert_allclose(weights_of(model), np.array([4, 4, 4, 4, 1]) / 4.3, rtol=1e-6)


@pytest.mark.parametrize("name", VARIANTS)
def test_a_resumed_fit_is_an_unbroken_one(name, tmp_path):
    model, y = variant(name)
    arguments = {"eval_set": [(X[:300], y[:300])], "verbose": False}
    expected = clone(model).fit(X, y, **arguments)
    model.set_params(callbacks=[Checkpoint(tmp_path / "fit.json", 2)])
    model.set_params(n_estimators=5).fit(X, y, **arguments)
    model.set_params(n_estimators=6).fit(X, y, **arguments)
    assert (content(model), model.evals_result()) == (content(expected), expected.evals_result())
    with pytest.raises(ValueError, match="fingerprint"):
        model.fit(X[1:], y[1:], **arguments)


@pytest.mark.parametrize("name", VARIANTS)
def test_one_model_on_any_threads_and_device(name):
    model, y = variant(name)
    data, y = np.tile(X, (8, 1)), np.concatenate([y] * 8)

    def fitted(**parameters):
        found = clone(model).set_params(**parameters)
        found.fit(data, y, eval_set=[(X, y[: len(X)])], verbose=False)
        return content(found), found.evals_result()

    assert fitted(n_jobs=1, device="cpu") == fitted(n_jobs=5)


def changed(values, place, value):
    values = np.array(values, np.float64)
    values[place] = value
    return values


AFT = {"objective": "survival:aft"}
FAULTS = [
    ({}, {"y": changed(SCORES, (7, 2), np.nan)}, "label of row 7, column 2, is nan"),
    ({}, {"y": SCORES[:, :0]}, "shape .1500, 0."),
    ({}, {"y": SCORES, "eval_set": [(X, SCORE)]}, "has 1 columns, but that of training has 3"),
    ({}, {"y": SCORES, "base_margin": SCORE}, "base_margin must have the shape"),
    ({"base_score": [1, 2]}, {"y": SCORES}, "each of the 3 outputs"),
    ({"objective": "reg:quantileerror", "quantile_alpha": 0.5}, {"y": SCORES}, "1d array"),
    ({"objective": "survival:cox"}, {"y": BOUNDS}, "1d array for objective='survival:cox'"),
    ({"eval_metric": "cox-nloglik"}, {"y": SCORES, "eval_set": [(X, SCORES)]}, "one output"),
    (AFT, {}, "two columns"),
    (AFT, {"y": changed(BOUNDS, 5, [3, 2])}, "bounds of row 5 are 3 and 2"),
    (AFT, {"y": changed(BOUNDS, 5, [0, 0])}, "bounds of row 5 are 0 and 0"),
    (AFT, {"y": changed(BOUNDS, 5, np.inf)}, "bounds of row 5 are inf"),
    (AFT, {"y": changed(BOUNDS, 5, [np.nan, 1])}, "bounds of row 5 are nan"),
    (AFT | {"eval_metric": "rmse"}, {"y": BOUNDS, "eval_set": [(X, BOUNDS)]}, "not take bounds"),
    ({"eval_metric": "aft-nloglik"}, {"eval_set": [(X, SCORE)]}, "needs bounds"),
    ({"aft_loss_distribution": "weibull"}, {}, "aft_loss_distribution"),
    (DART, {"base_margin": SCORE * 1e300}, "scores overflow"),
    (
        {"num_parallel_tree": 2},
        {"xgb_model": xgboost.XGBRegressor(**SMALL).fit(X, SCORE)},
        "with 2",
    ),
]


@pytest.mark.parametrize(
    ("parameters", "arguments", "message"), FAULTS, ids=[fault[2] for fault in FAULTS]
)
def test_a_fault_is_named(parameters, arguments, message):
    with pytest.raises(ValueError, match=message):
        BoostingRegressor(n_estimators=1, **parameters).fit(**{"X": X, "y": SCORE} | arguments)


def test_other_faults_and_idle_parameters_are_named():
    with pytest.raises(ValueError, match="two classes in all, but has 3"):
        BoostingClassifier().fit(X, np.digitize(SCORES, [0, 1]))
    with pytest.raises(ValueError, match="one round"):
        BoostingRFRegressor(early_stopping_rounds=2).fit(X, SCORE)
    with pytest.raises(ValueError, match="number of columns of y"):
        hasten.fit_batches(BoostingRegressor(), lambda: [(X, SCORES), (X, SCORES[:, :2])])
    with pytest.warns(UserWarning, match="rate_drop has no effect"):
        BoostingRegressor(n_estimators=1, rate_drop=0.1).fit(X, SCORE)
