"""Trains a classifier on a frame with categories and gaps, stops early, and saves it for XGBoost.

python examples/boosting.py [model.json]
"""

import sys

import numpy as np
import pandas as pd

from hasten.boosting import BoostingClassifier

random, rows = np.random.default_rng(0), 100_000
plans = pd.Categorical(random.choice(["basic", "family", "student", "premium"], rows))
X = pd.DataFrame(
    {"plan": plans, "months": random.integers(1, 60, rows), "calls": random.poisson(2, rows)}
)
risk = X["calls"] - X["months"] / 12 + 2 * (X["plan"] == "student") + random.logistic(size=rows)
y = np.where(risk > 1, "leaves", "stays")
X["calls"] = X["calls"].astype("Int64").mask(random.random(rows) < 0.1)

model = BoostingClassifier(
    n_estimators=500, learning_rate=0.1, eval_metric="auc", early_stopping_rounds=10
)
model.fit(X[:80_000], y[:80_000], eval_set=[(X[80_000:], y[80_000:])], verbose=10)

print(f"held-out AUC {model.best_score:.4f}, after {model.best_iteration + 1} rounds")
print(pd.Series(model.feature_importances_, model.feature_names_in_).round(3).to_string())
print(
    "a new customer", model.predict(pd.DataFrame({"plan": ["student"], "months": 3, "calls": 4}))[0]
)
if len(sys.argv) > 1:
    model.save_model(sys.argv[1])
