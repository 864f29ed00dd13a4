"""Data, and pairs of models, for the tests of boosting."""

import numpy as np
import pandas as pd

from hasten import boosting


def signal(rows=3000, columns=8, seed=0, missing=0.0):
    """Features, and a score that depends on them with interactions and noise."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, columns)).astype(np.float32)
    score = X[:, 0] + np.sin(2 * X[:, 1]) + X[:, 2] * X[:, 3] + 0.5 * random.normal(size=rows)
    X[random.random(X.shape) < missing] = np.nan
    return X, score


def coarse_signal(rows=3000, seed=0, missing=0.1):
    """So few values that every library gives each its own bin."""
    X, score = signal(rows, seed=seed, missing=missing)
    return np.round(4 * X) / 4, score


def frame(rows=2000, seed=0):
    random = np.random.default_rng(seed)
    cities = np.array(["Oslo", "Lima", "Köln", "Pune", "Accra", "東京", "Quito"])
    city, size = random.integers(7, size=rows), random.integers(3, size=rows)
    X = pd.DataFrame(
        {
            "x": random.normal(size=rows),
            "city": pd.Categorical(np.where(random.random(rows) < 0.1, None, cities[city])),
            "size": pd.Categorical(np.array([40, -2, 7])[size]),
            "count": pd.array(np.where(random.random(rows) < 0.1, None, size + city), "Int64"),
            "flag": random.random(rows) < 0.5,
        }
    )
    score = X["x"] + np.sin(3 * city) + (size == 1) * X["flag"] + 0.3 * random.normal(size=rows)
    return X, score.to_numpy()


def labels_for(objective, score, seed=1):
    random = np.random.default_rng(seed)
    if objective.startswith("multi"):
        return np.digitize(score, [-1, 0, 1])
    if objective.startswith("binary") or objective == "rank:map":
        return (score > 0.5).astype(int)
    if objective.startswith("rank"):
        return np.digitize(score, [0, 1, 2])
    mean = np.exp(score / 3)
    return {
        "reg:logistic": 1 / (1 + np.exp(-score)),
        "reg:squaredlogerror": mean,
        "reg:gamma": mean * random.gamma(4, 0.25, len(score)),
        "reg:tweedie": random.poisson(mean) * random.gamma(4, 0.25, len(score)),
        "count:poisson": random.poisson(mean),
    }.get(objective, score)


def pair(objective="reg:squarederror", **parameters):
    """Ours and XGBoost's."""
    import xgboost  # The tests of scikit-learn's boosters share this module, and run without it.

    family = objective.partition(":")[0]
    kind = {"binary": "Classifier", "multi": "Classifier", "rank": "Ranker"}.get(
        family, "Regressor"
    )
    parameters = {
        "objective": objective,
        "n_estimators": 10,
        "enable_categorical": True,
    } | parameters
    if objective == "reg:quantileerror":
        parameters.setdefault("quantile_alpha", 0.8)
    return getattr(boosting, f"Boosting{kind}")(**parameters), getattr(xgboost, f"XGB{kind}")(
        **parameters
    )


def censored_times(score, seed=1):
    """For Cox, with ties; and as bounds of all four kinds."""
    random = np.random.default_rng(seed)
    times = np.ceil(4 * np.exp(score / 2)).astype(np.float32)
    kinds = random.integers(4, size=len(times))
    upper = np.choose(kinds, [times, times, np.inf, 2 * times])
    return np.where(kinds == 2, -times, times), np.column_stack([times * (kinds != 1), upper])


def queries(objective, rows, name="qid"):
    return {name: np.arange(rows) // 20} if objective.startswith("rank") else {}


def content(model):
    return bytes(model.get_booster().save_raw())


OBJECTIVES = [
    "reg:squarederror",
    "reg:squaredlogerror",
    "reg:absoluteerror",
    "reg:pseudohubererror",
    "reg:quantileerror",
    "reg:logistic",
    "reg:gamma",
    "reg:tweedie",
    "count:poisson",
    "binary:logistic",
    "binary:logitraw",
    "binary:hinge",
    "multi:softprob",
    "multi:softmax",
    "rank:pairwise",
    "rank:ndcg",
    "rank:map",
]
