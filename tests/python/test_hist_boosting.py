"""HistGradientBoosting under the patch grows scikit-learn's trees."""

import pickle
import re

import numpy as np
import pytest
from boosting_support import frame, labels_for, signal
from numpy.testing import assert_allclose, assert_array_equal
from sklearn._loss import HalfTweedieLoss, HuberLoss
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier as Classifier
from sklearn.ensemble import HistGradientBoostingRegressor as Regressor
from support import assert_close, both, natively, needs_sklearn

import hasten

X, SCORE = signal(3000, missing=0.05)
WEIGHTS = np.random.default_rng(0).integers(1, 9, 3000) / 4


def assert_same_model(found, expected, X):
    """Where no row of a node lies between two thresholds, rounding chooses between them."""
    assert vars(found).keys() == vars(expected).keys()
    for ours, theirs in zip(
        found._bin_mapper.bin_thresholds_, expected._bin_mapper.bin_thresholds_, strict=True
    ):
        assert_array_equal(ours, theirs, strict=True)
    for name in ("is_categorical_", "n_bins_non_missing_", "missing_values_bin_idx_"):
        assert_close(getattr(found._bin_mapper, name), getattr(expected._bin_mapper, name))
    for name in ("_baseline_prediction", "train_score_", "n_iter_", "_random_seed"):
        assert_close(getattr(found, name), getattr(expected, name), 1e-7, name)
    for ours, theirs in zip(
        *(np.ravel(model._predictors) for model in (found, expected)), strict=True
    ):
        for field in (
            "count",
            "feature_idx",
            "left",
            "right",
            "depth",
            "is_leaf",
            "is_categorical",
            "bitset_idx",
        ):
            assert_array_equal(ours.nodes[field], theirs.nodes[field], field)
        assert_allclose(ours.nodes["value"], theirs.nodes["value"], rtol=1e-5, atol=1e-7)
        assert_allclose(ours.nodes["gain"], theirs.nodes["gain"], rtol=1e-5, atol=1e-6)
        assert_array_equal(
            ours.binned_left_cat_bitsets, theirs.binned_left_cat_bitsets, strict=True
        )
        assert_array_equal(ours.raw_left_cat_bitsets, theirs.raw_left_cat_bitsets, strict=True)
    assert_allclose(found._raw_predict(X), expected._raw_predict(X), atol=1e-6)


def compare(model, X, y, **arguments):
    model = clone(model).set_params(random_state=0, max_iter=min(model.max_iter, 8))
    found, expected = both(lambda X: clone(model).fit(X, y, **arguments), X)
    assert_same_model(found, expected, X)
    return found, expected


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
@pytest.mark.parametrize(
    ("model", "objective"),
    [
        (Regressor(), "reg"),
        (Regressor(loss="absolute_error", max_leaf_nodes=5), "reg"),
        (Regressor(loss="quantile", quantile=0.75, max_leaf_nodes=5), "reg"),
        (Regressor(loss="poisson"), "reg:tweedie"),
        (Regressor(loss="gamma"), "reg:gamma"),
        (Regressor(loss=HalfTweedieLoss(power=1.3)), "reg:tweedie"),
        (Classifier(max_leaf_nodes=8), "binary"),
        (Classifier(max_leaf_nodes=6, class_weight={0: 2}), "multi"),
    ],
)
def test_each_loss(model, objective, weights):
    compare(model, X, labels_for(objective, SCORE), sample_weight=weights)


@pytest.mark.parametrize(
    "parameters",
    [
        {"max_leaf_nodes": None, "max_depth": 5},
        {"max_leaf_nodes": None, "min_samples_leaf": 100},
        {"l2_regularization": 30, "learning_rate": 0.7},
        {"max_bins": 10},
        {"max_features": 0.4},
        {"monotonic_cst": [1, -1, 0, 1, 0, 0, 0, 0]},
        {"interaction_cst": [[0, 1], [1, 2, 3]]},
        {"interaction_cst": "pairwise", "max_features": 0.7},
        {"early_stopping": True},
        {"early_stopping": True, "validation_fraction": None, "tol": 0.1, "n_iter_no_change": 2},
        {"early_stopping": True, "scoring": "neg_mean_absolute_error"},
        {"early_stopping": True, "scoring": None},
    ],
    ids=str,
)
def test_each_parameter(parameters):
    compare(Regressor(**parameters), X, SCORE)


@pytest.mark.parametrize("weighted", [False, True])
def test_bins_from_a_sample_of_many_rows(weighted):
    X, y = signal(230_000, columns=4)
    found, expected = compare(
        Regressor(max_iter=2), X, y, sample_weight=np.resize(WEIGHTS, len(y)) if weighted else None
    )
    assert_close(found.validation_score_, expected.validation_score_, 1e-6)


def test_infinite_constant_and_float64_features():
    wide = np.column_stack(
        [
            X * (1 + 1e-12),
            np.ones(3000),
            np.where(SCORE > 2, np.inf, -np.inf),
            np.where(SCORE < -2, np.nan, 0),
        ]
    )
    compare(Regressor(), np.asfortranarray(wide), SCORE)


@needs_sklearn(1, 7)
def test_categories_and_given_validation_rows():
    (table, score), (other, other_score) = frame(), frame(500, seed=1)
    found, expected = compare(
        Regressor(early_stopping=True, max_leaf_nodes=8, monotonic_cst={"x": 1}),
        table,
        score,
        X_val=other,
        y_val=other_score,
    )
    assert_close(found.validation_score_, expected.validation_score_, 1e-6)
    unseen = other.assign(city=other["city"].cat.rename_categories({"Oslo": "Atlantis"}))
    assert_array_equal(*both(lambda X: expected.predict(X), unseen))


def test_a_feature_of_one_category_and_missing_values():
    codes = np.column_stack([np.where(SCORE > 0, 0, np.nan), np.arange(3000) % 5, X[:, 0]])
    compare(
        Regressor(categorical_features=[0, 1], max_leaf_nodes=6), codes, SCORE + codes[:, 1] % 2
    )


def test_a_warm_start_on_other_rows():
    def fitted(X):
        model = Regressor(
            max_iter=3, warm_start=True, max_features=0.6, random_state=0, max_bins=16
        ).fit(X[:2000], SCORE[:2000])
        return model.set_params(max_iter=6).fit(X[1000:], SCORE[1000:])

    assert_same_model(*both(fitted, X), X[1000:2000])


@pytest.mark.parametrize(
    ("model", "objective"),
    [
        (Regressor(loss="poisson"), "count:poisson"),
        (Classifier(), "binary"),
        (Classifier(), "multi"),
    ],
)
def test_a_stock_model_is_served_exactly(model, objective):
    model = model.set_params(max_iter=5, early_stopping=True, scoring="r2").fit(
        X, labels_for(objective, SCORE)
    )
    new = signal(300, seed=1, missing=0.2)[0]
    for method in filter(
        lambda name: hasattr(model, name), ("predict", "predict_proba", "decision_function")
    ):
        assert_array_equal(*both(lambda X, name=method: getattr(model, name)(X), new), strict=True)
        assert_array_equal(
            *both(lambda X, name=method: list(getattr(model, f"staged_{name}")(X)), new),
            strict=True,
        )
    model._predictors[0][0].nodes["value"] += 1
    assert_array_equal(*both(lambda X: model.predict(X), new))


def test_verbose_prints_scikit_learns_lines(capsys):
    def printed(X):
        Regressor(max_iter=2, verbose=2, early_stopping=True, random_state=0).fit(X, SCORE)
        return re.sub(r"\d\.\d{3} ?s|val loss: \S+", "", capsys.readouterr().out)

    found, expected = both(printed, X)
    assert found == expected


def test_the_pickle_needs_no_hasten():
    with natively():
        model = Classifier(max_iter=2, max_features=0.5).fit(X, SCORE > 0)
    assert b"hasten" not in pickle.dumps(model)


@pytest.mark.parametrize(
    ("parameters", "weights", "reason"),
    [({"loss": HuberLoss()}, None, "refits the leaves"), ({}, WEIGHTS - 0.3, "negative")],
)
def test_what_is_declined_draws_nothing_first(parameters, weights, reason):
    def fitted():
        return Regressor(max_iter=2, random_state=np.random.RandomState(0), **parameters).fit(
            X[:300], SCORE[:300], None if weights is None else weights[:300]
        )

    expected = fitted()
    hasten.patch()
    with hasten.record() as calls:
        assert fitted()._random_seed == expected._random_seed
    assert reason in calls[0].reason


@pytest.mark.filterwarnings("ignore")
def test_gradients_beyond_float32_give_scikit_learns_model():
    expected = Regressor(max_iter=2).fit(X, SCORE * 1e60).predict(X)
    hasten.patch()
    with hasten.config_context(fallback="allow"), hasten.record() as calls:
        assert_array_equal(
            Regressor(max_iter=2).fit(X, SCORE * 1e60)._raw_predict(X)[:, 0], expected
        )
    assert "too large for float32" in calls[0].reason
