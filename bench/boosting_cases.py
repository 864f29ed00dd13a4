"""The same number of trees, of the same shape, for each library. Quality is on held-out rows."""

import data
import floors
import numpy as np
import pandas as pd
from registry import Cases

CASES = Cases("xgboost", "lightgbm")
case = CASES.titled


def classifier(name, trees, depth=0, leaves=0):
    common = {"n_estimators": trees, "learning_rate": 0.1, "reg_lambda": 1, "min_child_weight": 1}
    if name == "lightgbm":
        from lightgbm import LGBMClassifier

        shape = {"max_depth": depth or -1, "num_leaves": leaves or 2**depth}
        # Unlike the others, it would take every core whatever the variable says.
        threads = floors.threads()
        return LGBMClassifier(**common, **shape, min_child_samples=1, n_jobs=threads, verbose=-1)
    if name == "xgboost":
        from xgboost import XGBClassifier as Classifier
    else:
        from hasten.boosting import BoostingClassifier as Classifier
    policy = "lossguide" if leaves else "depthwise"
    return Classifier(
        **common, max_depth=depth, max_leaves=leaves, grow_policy=policy, enable_categorical=True
    )


def score_of(X):
    """A noisy sum over the columns, with an interaction."""
    random = np.random.default_rng(1)
    linear = np.tanh(X) @ random.normal(size=X.shape[1]) / np.sqrt(X.shape[1])
    score = 2 * linear + np.sin(X[:, 0] * X[:, 1]) + 0.5 * random.normal(size=len(X))
    return score - np.median(score)


def held_out(model, X, y):
    rows = len(y) * 10 // 11
    train = X[:rows], y[:rows]
    return lambda: model.fit(*train), lambda fitted: fitted.score(X[rows:], y[rows:])


@case("1,000,000 x 28 float32, 20 trees of depth 8", floors.boosting(1e6, 28, 20, 8))
def tall(name):
    X = data.correlated(1_100_000, 28, np.float32)
    return held_out(classifier(name, 20, depth=8), X, score_of(X) > 0)


@case("20,000 x 768 float32, 20 trees of depth 6", floors.boosting(2e4, 768, 20, 6))
def wide(name):
    X = data.patches(22_000, 16)
    return held_out(classifier(name, 20, depth=6), X, score_of(X) > 0)


@case(
    "300,000 x 12 frame, half categorical, 100 trees of 63 leaves", floors.boosting(3e5, 12, 100, 6)
)
def categories(name):
    X = data.correlated(330_000, 12)
    frame = pd.DataFrame(X).add_prefix("x")
    for column, count in zip(frame.columns[6:], (3, 7, 12, 30, 50, 100), strict=True):
        frame[column] = pd.Categorical(pd.qcut(frame[column], count, labels=False))
    return held_out(classifier(name, 100, leaves=63), frame, score_of(X) > 0)


@case("300,000 x 60, of which 50 are one-hot, 50 trees of depth 6", floors.boosting(3e5, 15, 50, 6))
def one_hot(name):
    groups = np.random.default_rng(2).integers(10, size=(330_000, 5))
    X = np.hstack([data.correlated(330_000, 10), np.eye(10)[groups].reshape(-1, 50)])
    return held_out(classifier(name, 50, depth=6), X, score_of(X) > 0)


@case(
    "100,000 x 20,000 CSR, 30 trees of depth 6", floors.boosting(1e5, 65, 30, 6), peers=["xgboost"]
)
def sparse(name):
    X = data.counts(110_000, 20_000, 80)
    score = X @ np.random.default_rng(1).normal(size=20_000)
    return held_out(classifier(name, 30, depth=6), X, score > np.median(score))


@case("2,000 x 20, 100 trees of depth 6", floors.boosting(2000, 20, 100, 6))
def small(name):
    X = data.correlated(2200, 20)
    return held_out(classifier(name, 100, depth=6), X, score_of(X) > 0)


def estimator(name, kind, **parameters):
    if name == "xgboost":
        import xgboost

        return getattr(xgboost, f"XGB{kind}")(**parameters)
    from hasten import boosting

    return getattr(boosting, f"Boosting{kind}")(**parameters)


@case(
    "HistGradientBoostingClassifier, 300,000 x 28, 50 rounds",
    floors.boosting(2.7e5, 28, 50, 5),
    peers=["sklearn"],
)
def histogram_boosting(_):
    from sklearn.ensemble import HistGradientBoostingClassifier

    X = data.correlated(330_000, 28)
    return held_out(HistGradientBoostingClassifier(max_iter=50, random_state=0), X, score_of(X) > 0)
