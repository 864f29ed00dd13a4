"""Boosters with several targets, dropout, parallel trees and survival times."""

import data
import floors
import numpy as np
from boosting_cases import estimator, held_out, score_of
from registry import Cases

CASES = Cases("xgboost")
case = CASES.titled


def lifetimes(X):
    """The days to an event or to the end of observation, and whether there was an event."""
    random = np.random.default_rng(3)
    event, end = 100 * np.exp(score_of(X)), random.uniform(0, 700, len(X))
    return np.ceil(np.minimum(event, end)), event < end


@case("100,000 x 50 float32, 8 targets, 20 rounds of depth 6", floors.boosting(1e5, 50, 160, 6))
def targets(name):
    X = data.correlated(110_000, 50, np.float32)
    y = np.column_stack([score_of(np.roll(X, 6 * k, axis=1)) for k in range(8)])
    return held_out(estimator(name, "Regressor", n_estimators=20), X, y)


@case("20,000 x 192 float32, 6 labels, 10 rounds of depth 6", floors.boosting(2e4, 192, 60, 6))
def labels(name):
    X = data.patches(22_000, 8)
    y = np.column_stack([score_of(np.roll(X, 31 * k, axis=1)) > 0 for k in range(6)])
    return held_out(estimator(name, "Classifier", n_estimators=10), X, y)


@case(
    "Dart, 50,000 x 28 float32, 100 trees of depth 6, a tenth dropped",
    floors.boosting(5e4, 28, 100, 6),
)
def dart(name):
    X = data.correlated(55_000, 28, np.float32)
    model = estimator(name, "Classifier", booster="dart", rate_drop=0.1)
    return held_out(model, X, score_of(X) > 0)


@case(
    "A random forest, 200,000 x 50 float32, 50 trees of depth 10",
    floors.boosting(1.6e5, 40, 50, 10),
)
def forest(name):
    X = data.correlated(220_000, 50, np.float32)
    model = estimator(name, "RFClassifier", n_estimators=50, max_depth=10)
    return held_out(model, X, score_of(X) > 0)


@case("Cox, 300,000 x 28 float32, 50 trees of depth 6", floors.boosting(3e5, 28, 50, 6))
def cox(name):
    X = data.correlated(330_000, 28, np.float32)
    days, is_event = lifetimes(X)
    model = estimator(
        name, "Regressor", objective="survival:cox", n_estimators=50, learning_rate=0.1
    )
    fit, _ = held_out(model, X, np.where(is_event, days, -days))
    return fit, lambda fitted: -np.corrcoef(np.log(fitted.predict(X)), score_of(X))[0, 1]


@case("AFT, 300,000 x 28 float32, 50 trees of depth 6", floors.boosting(3e5, 28, 50, 6))
def aft(name):
    X = data.correlated(300_000, 28, np.float32)
    days, is_event = lifetimes(X)
    y = np.column_stack([days, np.where(is_event, days, np.inf)])
    model = estimator(name, "Regressor", objective="survival:aft", n_estimators=50)

    def fit():
        if name != "xgboost":
            return model.fit(X, y).get_booster()
        import xgboost  # Its estimators take no bounds.

        rows = xgboost.QuantileDMatrix(X, label_lower_bound=y[:, 0], label_upper_bound=y[:, 1])
        return xgboost.train(model.get_xgb_params(), rows, model.n_estimators)

    return fit, lambda fitted: np.corrcoef(np.log(fitted.inplace_predict(X)), score_of(X))[0, 1]
