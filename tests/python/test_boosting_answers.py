"""The boosters beside XGBoost."""

import numpy as np
import pytest
import scipy.sparse as sp
from boosting_support import (
    OBJECTIVES,
    coarse_signal,
    content,
    frame,
    labels_for,
    pair,
    queries,
    signal,
)
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_digits, load_sample_image
from sklearn.utils.estimator_checks import check_estimator

from hasten.boosting import BoostingClassifier, BoostingRegressor, BoostingRFRegressor


def photograph(rows):
    """A pixel's green, as a score, and the red and blue around it."""
    image = load_sample_image("china.jpg").astype(np.float32)
    random = np.random.default_rng(0)
    i, j = (random.integers(8, size - 8, rows) for size in image.shape[:2])
    X = np.hstack([image[i + di, j + dj][:, ::2] for di in (-4, 4) for dj in (-4, 0, 4)])
    green = image[i, j, 1]
    return np.column_stack([X, i, j]), 1.5 * (green - green.mean()) / green.std()


def fit_both(objective, X, y, held, weights=None, **parameters):
    """The two models, each with a log of its metrics on the last `held` rows."""
    rows = len(y) - held
    extra = queries(objective, rows) | {
        k: [v] for k, v in queries(objective, held, "eval_qid").items()
    }
    if weights is not None:
        extra |= {"sample_weight": weights[0], "sample_weight_eval_set": [weights[1]]}
    models = pair(objective, **parameters)
    return [
        m.fit(X[:rows], y[:rows], eval_set=[(X[rows:], y[rows:])], verbose=False, **extra)
        for m in models
    ]


def weights_for(objective):
    """For 2,000 rows and for 1,000 held out, or for their queries."""
    counts = (100, 50) if objective.startswith("rank") else (2000, 1000)
    return [np.random.default_rng(n).integers(1, 9, n) / 4 for n in counts]


def logs(models):
    return [model.evals_result()["validation_0"] for model in models]


@pytest.mark.parametrize(
    "source", [photograph, lambda rows: signal(rows, missing=0.05)], ids=["real", "generated"]
)
@pytest.mark.parametrize("objective", OBJECTIVES)
def test_held_out_loss_is_within_two_percent(objective, source):
    """Near convergence. Midway, one bin fewer moves XGBoost's own loss on this data by 3%."""
    X, score = source(40_000)
    # The log loss of raw scores, which XGBoost would report, means nothing.
    metric = {"eval_metric": "auc"} if objective == "binary:logitraw" else {}
    ours, theirs = logs(
        fit_both(
            objective,
            X,
            labels_for(objective, score),
            20_000,
            n_estimators=150,
            learning_rate=0.1,
            **metric,
        )
    )
    assert ours.keys() == theirs.keys()
    ((name, found),), (expected,) = ours.items(), theirs.values()
    sign = -1 if name.startswith(("ndcg", "map", "auc")) else 1
    assert sign * (found[-1] - expected[-1]) <= 0.02 * abs(expected[-1])


@pytest.mark.parametrize(
    "parameters",
    [
        {"subsample": 0.6},
        {"subsample": 0.3, "sampling_method": "gradient_based"},
        {"colsample_bytree": 0.8, "colsample_bylevel": 0.8, "colsample_bynode": 0.8},
        {"max_bin": 16},
        {"max_bin": 2000},
    ],
    ids=str,
)
def test_held_out_loss_with_sampling_and_other_bins(parameters):
    ours, theirs = logs(
        fit_both(
            "reg:squarederror",
            *photograph(40_000),
            20_000,
            n_estimators=80,
            learning_rate=0.1,
            **parameters,
        )
    )
    assert ours["rmse"][-1] <= 1.02 * theirs["rmse"][-1]


def test_held_out_loss_on_sparse_digits():
    X, y = load_digits(return_X_y=True)
    ours, theirs = logs(fit_both("multi:softprob", sp.csr_matrix(X), y, 600, n_estimators=30))
    assert ours["mlogloss"][-1] <= 1.02 * theirs["mlogloss"][-1]


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("objective", OBJECTIVES)
def test_on_equal_bins_each_objective_gives_xgboosts_first_trees(objective, weighted):
    X, score = coarse_signal()
    weights = weights_for(objective) if weighted else None
    ours, theirs = fit_both(
        objective, X, labels_for(objective, score), 1000, weights, n_estimators=2, max_depth=2
    )
    assert_allclose(ours.intercept_, theirs.intercept_, rtol=1e-5, atol=1e-6)
    found, expected = (model.predict(X[:2000], output_margin=True) for model in (ours, theirs))
    assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
    assert_allclose(found, expected, atol=1e-4)


@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"grow_policy": "lossguide", "max_leaves": 13, "max_depth": 0},
        {"max_leaves": 11},
        {"reg_alpha": 3, "reg_lambda": 20},
        {"gamma": 4},
        {"max_delta_step": 0.4},
        {"scale_pos_weight": 3},
        {"base_score": 0.2},
        {"monotone_constraints": (1, -1, 0, 1)},
        {"interaction_constraints": "[[0, 1], [1, 2, 3]]"},
        {"missing": 0.25},
    ],
    ids=str,
)
@pytest.mark.parametrize(
    "form", [np.asarray, lambda X: sp.csr_matrix(np.nan_to_num(X))], ids=["dense", "sparse"]
)
def test_on_equal_bins_each_parameter_gives_xgboosts_trees(parameters, form):
    X, score = coarse_signal()
    X, y = form(X), score > 0.5
    parameters = {"n_estimators": 4, "max_depth": 4, "min_child_weight": 10} | parameters
    ours, theirs = (model.fit(X, y) for model in pair("binary:logistic", **parameters))
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-5)
    for kind in ("gain", "weight", "cover", "total_gain", "total_cover"):
        found, expected = (
            m.set_params(importance_type=kind).feature_importances_ for m in (ours, theirs)
        )
        assert_allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize(
    "parameters",
    [{}, {"max_cat_to_onehot": 10}, {"max_cat_to_onehot": 1, "max_cat_threshold": 3}],
    ids=str,
)
def test_categorical_splits_are_xgboosts(parameters):
    X, y = frame()
    X["x"] = X["x"].round(1)
    ours, theirs = (
        m.fit(X, y) for m in pair(n_estimators=4, max_depth=3, min_child_weight=20, **parameters)
    )
    assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-5)


METRICS = {
    "reg:gamma": "rmse rmsle mae mape mphe poisson-nloglik "
    "gamma-nloglik gamma-deviance tweedie-nloglik@1.3",
    "reg:quantileerror": "quantile",
    "binary:logistic": "logloss error error@0.7 auc aucpr",
    "multi:softprob": "mlogloss merror auc aucpr",
    "rank:map": "ndcg ndcg@3 ndcg@3- map map@3 map- pre@3",
}


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("objective", METRICS)
def test_metrics_are_xgboosts(objective, weighted):
    X, score = coarse_signal()
    weights = weights_for(objective) if weighted else None
    y = labels_for(objective, score - 2 * objective.startswith("rank"))
    if weighted and objective.startswith("rank"):
        y[::20] = 1  # XGBoost's NDCG forgets the weight of a query without relevant rows.
    ours, theirs = logs(
        fit_both(
            objective,
            X,
            y,
            1000,
            weights,
            n_estimators=1,
            max_depth=2,
            eval_metric=METRICS[objective].split(),
        )
    )
    assert list(ours) == list(theirs)
    for name in ours:
        assert_allclose(ours[name], theirs[name], rtol=1e-5, err_msg=name)


@pytest.mark.parametrize(
    "objective", ["binary:logistic", "multi:softprob", "reg:quantileerror", "rank:ndcg"]
)
def test_one_model_on_any_number_of_threads(objective):
    X, score = signal(30_000, missing=0.1)
    options = {
        "subsample": 0.7,
        "sampling_method": "gradient_based",
        "colsample_bynode": 0.6,
        "max_leaves": 40,
        "grow_policy": "lossguide",
        "n_estimators": 3,
    }
    if objective == "rank:ndcg":
        options |= {"lambdarank_pair_method": "mean", "sampling_method": "uniform"}

    def fitted(threads, seed=1):
        model = pair(objective, n_jobs=threads, random_state=seed, **options)[0]
        return content(model.fit(X, labels_for(objective, score), **queries(objective, len(X))))

    assert fitted(1) == fitted(2) == fitted(7) != fitted(1, seed=2)


def test_tiny_weights_beside_a_huge_one_lose_nothing():
    X = np.repeat([[0.0], [1.0], [2.0]], [1, 500, 500], axis=0)
    y, weights = (
        np.repeat([0.0, 1.234567, -7.654321], [1, 500, 500]),
        np.repeat([1e6, 1e-4, 1e-4], [1, 500, 500]),
    )
    model = BoostingRegressor(n_estimators=1, learning_rate=1, reg_lambda=0, min_child_weight=0)
    assert_allclose(model.fit(X, y, sample_weight=weights).predict(X), y, atol=2e-6)


@pytest.mark.parametrize("scale", [1e-3, 1e15])
def test_the_scale_of_the_labels_changes_nothing(scale):
    X, y = coarse_signal()
    model = BoostingRegressor(n_estimators=3, max_depth=3)
    assert_allclose(
        model.fit(X, y * scale).predict(X) / scale, model.fit(X, y).predict(X), atol=1e-5
    )


def test_constraints_hold():
    X, y = signal()
    model = BoostingRegressor(
        n_estimators=20,
        monotone_constraints=[0, -1],
        interaction_constraints=[[0, 1], [2], [3, 4, 5, 6, 7]],
    ).fit(X, y)
    grid = np.repeat(X[:50], 40, axis=0)
    grid[:, 1] = np.tile(np.linspace(-3, 3, 40), 50)
    curves = model.predict(grid).reshape(50, 40)
    assert np.diff(curves).max() <= 0 < np.ptp(curves[0])
    moved = X.copy()
    moved[:, 2] = 1
    effect = model.predict(moved) - model.predict(X)
    moved[:, 3] = X[:, 3] = -1
    assert_allclose(model.predict(moved) - model.predict(X), effect, atol=1e-5)


def test_column_sampling_follows_its_shares_and_weights():
    X, y = signal(500)
    booster = (
        BoostingRegressor(n_estimators=30, colsample_bytree=0.25, feature_weights=[1] * 6 + [0, 0])
        .fit(X, y)
        .get_booster()
    )
    used = [set(booster[i].get_score()) for i in range(30)]
    assert {len(features) for features in used} == {2}
    assert set().union(*used) == {f"f{j}" for j in range(6)}


def test_several_quantiles_at_once():
    X, y = signal()
    levels = [0.1, 0.5, 0.9]
    predicted = (
        pair("reg:quantileerror", quantile_alpha=levels, n_estimators=40, max_depth=3)[0]
        .fit(X, y)
        .predict(X)
    )
    assert_allclose((y[:, None] <= predicted).mean(axis=0), levels, atol=0.02)


def test_parameters_and_defaults_are_xgboosts():
    for objective in ("reg:squarederror", "binary:logistic", "rank:ndcg"):
        ours, theirs = (
            type(model)(enable_categorical=True).get_params() for model in pair(objective)
        )
        assert_array_equal(ours.pop("missing"), theirs.pop("missing"))
        assert ours == theirs


@pytest.mark.parametrize("estimator", [BoostingClassifier, BoostingRegressor, BoostingRFRegressor])
def test_check_estimator(estimator):
    """A forest draws rows by default, and a weight is then not the same as repeats of its row."""
    results = check_estimator(estimator(n_estimators=20, subsample=1))
    assert sum(result["status"] == "passed" for result in results) > 45
