"""`hasten.native`'s booster and tree models, against the estimators and against plain walks."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from support import DEVICE, table

import hasten
from hasten import native
from hasten.boosting import BoostingClassifier, BoostingRanker, BoostingRegressor

X = table(300, 4)
Y = X[:, 0] * X[:, 1]
LABELS = np.digitize(Y, [-1, 1])
SMALL = {"n_estimators": 4, "max_depth": 3, "device": DEVICE}
STUMP = native.ScoringTree(
    lefts=[1, -1, -1],
    rights=[2, -1, -1],
    features=[1, 0, 0],
    thresholds=[0.5, 0, 0],
    missing_left=[True, False, False],
    values=[0, -1, 3],
    covers=[4, 3, 1],
)


def trees_in(booster):
    return native.read_model(booster.save_raw()).model.pack()


@pytest.mark.parametrize(
    ("estimator", "y", "parameters", "rows"),
    [
        (BoostingRegressor, Y, {"subsample": 0.5}, {"sample_weight": 1 + LABELS, "base_margin": Y}),
        (BoostingRegressor, np.c_[Y, -Y], {"booster": "dart", "rate_drop": 0.5}, {}),
        (BoostingRegressor, Y, {"objective": lambda y, p: (p - y, np.ones_like(p))}, {}),
        (BoostingClassifier, LABELS, {"objective": "multi:softprob", "num_class": 3}, {}),
        (BoostingRanker, LABELS, {"objective": "rank:ndcg"}, {"group": [100, 200]}),
    ],
)
def test_the_trees_are_those_of_the_estimators(estimator, y, parameters, rows):
    expected = estimator(**SMALL, **parameters).fit(X, y, **rows)
    found = native.fit_booster(X, y, **rows, **SMALL, **parameters)
    assert found.model.pack() == trees_in(expected.get_booster())


def test_watched_rows_stop_a_fit_and_a_fit_continues():
    options = SMALL | {"n_estimators": 50, "early_stopping_rounds": 2}
    expected = BoostingRegressor(**options).fit(X, Y, eval_set=[(X, -Y)], verbose=False)
    found = native.fit_booster(X, Y[:, None], watched=[native.LabelledRows(X, -Y)], **options)
    assert found.metrics == [expected.evals_result()["validation_0"]]
    assert found.booster.best_iteration == expected.best_iteration

    half = native.fit_booster(X, Y, **SMALL)
    more = native.fit_booster(X, Y, start=half.booster, **SMALL)
    whole = native.fit_booster(X, Y, **SMALL | {"n_estimators": 8})
    assert (half.booster.num_boosted_rounds(), more.model.pack()) == (4, whole.model.pack())


@pytest.mark.parametrize(
    ("y", "parameters", "message"),
    [
        (None, {}, "y must not be None"),
        (Y[1:], {}, "y has 299 items"),
        (Y, {"depth": 3}, "does not support the parameter 'depth'"),
        (LABELS, {"objective": "multi:softprob"}, "needs num_class"),
        (LABELS, {"objective": "binary:logistic"}, "label"),
    ],
)
def test_a_bad_fit_is_refused(y, parameters, message):
    with pytest.raises(ValueError, match=message):
        native.fit_booster(X, y, **parameters)


@pytest.mark.parametrize("encoding", ["json", "ubj"])
def test_a_file_scores_as_its_estimator(encoding):
    fitted = BoostingClassifier(**SMALL).fit(X, LABELS)
    file = native.read_model(fitted.get_booster().save_raw(encoding))
    assert (file.library, file.objective) == ("xgboost", "multi:softprob")
    for model in (file.model, pickle.loads(pickle.dumps(file)).model):
        assert (model.n_features, model.n_outputs, model.n_rounds, model.n_trees) == (4, 3, 4, 12)
        with hasten.config_context(device=DEVICE):
            assert_array_equal(model.predict(X), fitted.predict_proba(X), strict=True)
            assert_array_equal(
                model.predict(sp.csr_array(X), raw=True, rounds=(1, 3)),
                fitted.predict(X, output_margin=True, iteration_range=(1, 3)),
            )
            assert_array_equal(model.predict_leaves(X), fitted.apply(X))
            for pairs in (False, True):
                assert_array_equal(
                    model.shap_values(X, interactions=pairs),
                    fitted.shap_values(X, interactions=pairs),
                    strict=True,
                )


def test_a_model_from_arrays():
    by_category = replace(STUMP, features=[0, 0, 0], right_categories={0: [2]})
    made = native.TreeModel([STUMP, by_category], 2, [10], response="sigmoid", slope=0.1)
    rows, raw = [[2, 0.5], [1, 0.6], [np.nan, np.nan]], np.array([[12], [12], [8]])
    for model in (made, native.TreeModel.unpack(bytearray(made.pack()))):
        assert_array_equal(model.predict(rows, raw=True), raw)
        assert_allclose(model.predict(rows), 1 / (1 + np.exp(-0.1 * raw)), 1e-14)
        assert_array_equal(model.predict_leaves(rows), [[1, 2], [2, 1], [1, 1]])
        assert_allclose(model.shap_values(rows)[:, 0], [[3, -1, 10], [-1, 3, 10], [-1, -1, 10]])


@pytest.mark.parametrize(
    "fault",
    [
        {"lefts": [0, -1, -1]},
        {"rights": [7, -1, -1]},
        {"features": [2, 0, 0]},
        {"features": [0.5, 0, 0]},
        {"thresholds": [0]},
        {"values": np.zeros((3, 2))},
        {"values": 1},
        {"covers": [1]},
        {"right_categories": {3: [1]}},
        {"output": 1},
    ],
    ids=str,
)
def test_a_bad_tree_is_refused(fault):
    with pytest.raises(ValueError, match=r"\w"):
        native.TreeModel([replace(STUMP, **fault)], 2, [0])


def test_bad_calls_of_a_model_are_refused():
    model = native.TreeModel([STUMP], 2, [0])
    for call, message in [
        (lambda: model.predict(X), "X has 4 features"),
        (lambda: model.predict(X[:, :2], rounds=(0, 2)), "does not fit a model of 1 rounds"),
        (lambda: native.TreeModel([STUMP], 2, [0], response="cubic"), "response must be one of"),
        (lambda: native.TreeModel.unpack(model.pack()[:-3]), r"\w"),
        (lambda: native.read_model(b"{}"), r"\w"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


def test_category_hashes_are_catboosts():
    catboost = pytest.importorskip("catboost")
    rows = [[label] for label in ("red", "green", "7")] * 10
    source = catboost.CatBoostRegressor(3, cat_features=[0], one_hot_max_size=9, thread_count=1)
    source.set_params(allow_writing_files=False, verbose=False).fit(rows, [0, 1, 5] * 10)
    hashed = [[native.category_hash(label)] for (label,) in rows]
    assert_allclose(hasten.trees.load(source)._trees.predict(hashed)[:, 0], source.predict(rows))
