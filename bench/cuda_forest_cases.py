"""Binned forests on an NVIDIA GPU, beside all CPU cores. The data is in host memory."""

import data
import numpy as np
from sklearn.ensemble import RandomForestClassifier

import hasten


def forest(contender):
    hasten.set_config(device="cuda" if contender == "hasten" else "cpu", forest_bins=256)
    X = data.correlated(5_100_000, 28, np.float32)
    y = data.classes(X, 2)
    model = RandomForestClassifier(100, max_depth=16, n_jobs=-1, random_state=0)
    train, test = (X[:-100_000], y[:-100_000]), (X[-100_000:], y[-100_000:])
    return lambda: model.fit(*train), lambda fitted: fitted.score(*test)


CASES = {"forest": ("100 trees of depth 16, 5,000,000 x 28 float32; Hasten's on 256 bins", forest)}
