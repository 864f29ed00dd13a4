"""Predictions and SHAP values of trained models. Quality is the mean magnitude of the results."""

import functools

import data
import floors
import numpy as np
import pandas as pd
import scipy.sparse as sp
from boosting_cases import score_of
from registry import Cases

CASES = Cases("xgboost")
case = CASES.titled


def split(rows, columns, dtype=np.float32):
    """Rows to score; and others to train on, with their target."""
    X = data.correlated(rows + 30_000, columns, dtype)
    return X[30_000:], X[:30_000], score_of(X[:30_000])


def with_categories(X):
    frame = pd.DataFrame(X).add_prefix("x")
    for column, count in zip(frame.columns[6:], (2, 3, 7, 12, 50, 100), strict=True):
        codes = np.clip((frame[column] / 4 + 0.5) * count, 0, count - 1).astype(int)
        frame[column] = pd.Categorical.from_codes(codes, [f"c{k}" for k in range(count)])
    return frame


def xgboost_model(X, y, trees=300, **parameters):
    import xgboost

    parameters = {"max_depth": 8, "eta": 0.1} | parameters
    return xgboost.train(parameters, xgboost.DMatrix(X, y, enable_categorical=True), trees)


def lightgbm_model(X, y, leaves=127):
    import lightgbm

    return lightgbm.train({"num_leaves": leaves, "verbose": -1}, lightgbm.Dataset(X, y), 300)


def catboost_model(X, y, **parameters):
    import catboost

    settings = {"verbose": 0, "allow_writing_files": False} | parameters
    return catboost.CatBoostRegressor(300, **settings).fit(X, y)


def predictor(name, model):
    threads = floors.threads()
    if name == "hasten":
        import hasten

        return hasten.trees.load(model).predict
    if name == "daal4py":
        import daal4py

        return daal4py.mb.convert_model(model).predict
    if name == "catboost":
        return functools.partial(model.predict, thread_count=threads)
    if name == "lightgbm":
        return functools.partial(model.predict, num_threads=threads)
    return model.inplace_predict if name == "xgboost" else model.predict


def magnitude(values):
    return np.abs(values).mean(dtype=np.float64)


def scoring(name, model, X):
    return functools.partial(predictor(name, model), X), magnitude


@case(
    "XGBoost, 300 trees of depth 8; 300,000 x 28 float32",
    floors.serving(3e5, 28, 4, 300),
    peers=["xgboost", "daal4py"],
)
def deep(name):
    X, *train = split(300_000, 28)
    return scoring(name, xgboost_model(*train), X)


@case(
    "The same, 10,000 calls of one row",
    floors.serving(1e4, 28, 4, 300 * 8),
    peers=["xgboost", "daal4py"],
)
def one_row(name):
    X, *train = split(10_000, 28)
    predict, rows = predictor(name, xgboost_model(*train)), list(X[:, None])
    return lambda: [predict(row) for row in rows], magnitude


@case(
    "The same, 1,000 calls of 50 rows",
    floors.serving(5e4, 28, 4, 300),
    peers=["xgboost", "daal4py"],
)
def small_batches(name):
    X, *train = split(50_000, 28)
    predict, parts = predictor(name, xgboost_model(*train)), np.split(X, 1000)
    return lambda: [predict(part) for part in parts], magnitude


@case("The same, SHAP values of 500 rows", floors.serving(500, 28, 4, 300 * 200))
def shap(name):
    import xgboost

    X, *train = split(500, 28)
    model = xgboost_model(*train)
    if name == "xgboost":
        return lambda: model.predict(xgboost.DMatrix(X), pred_contribs=True), magnitude
    import hasten

    return functools.partial(hasten.trees.load(model).shap_values, X), magnitude


@case(
    "XGBoost, 100 trees of depth 6; 50,000 x 500 float64, 10% NaN",
    floors.serving(5e4, 500, 8, 100),
    peers=["xgboost", "daal4py"],
)
def wide(name):
    X, train, y = split(50_000, 500, np.float64)
    for part in (X, train):
        part[np.random.default_rng(0).random(part.shape) < 0.1] = np.nan
    return scoring(name, xgboost_model(train[:5000], y[:5000], 100, max_depth=6), X)


@case("XGBoost, 100 trees of depth 6; 100,000 x 20,000 CSR", floors.serving(1e5, 65, 12, 100))
def sparse(name):
    X = sp.csr_matrix(data.counts(120_000, 20_000, 80))
    y = X[:20_000] @ np.random.default_rng(1).normal(size=20_000)
    return scoring(name, xgboost_model(X[:20_000], y, 100, max_depth=6), X[20_000:])


@case(
    "LightGBM, 300 trees of 127 leaves; 100,000 x 28 float64, by columns",
    floors.serving(1e5, 28, 8, 300),
    peers=["lightgbm"],
)
def leaf_wise(name):
    X, *train = split(100_000, 28, np.float64)
    return scoring(name, lightgbm_model(*train), np.asfortranarray(X))


@case(
    "LightGBM, 300 trees of 31 leaves; 100,000 x 12 frame, half categorical",
    floors.serving(1e5, 12, 4, 300),
    peers=["lightgbm"],
)
def categories(name):
    X, train, y = split(100_000, 12)
    return scoring(name, lightgbm_model(with_categories(train), y, 31), with_categories(X))


@case(
    "CatBoost, 300 trees of depth 6; 300,000 x 28 float32",
    floors.serving(3e5, 28, 4, 300),
    peers=["catboost", "daal4py"],
)
def symmetric(name):
    X, *train = split(300_000, 28)
    return scoring(name, catboost_model(*train), X)


@case(
    "CatBoost, 300 trees of depth 6; 100,000 x 12 frame, half categorical",
    floors.serving(1e5, 12, 4, 300),
    peers=["catboost"],
)
def counted(name):
    X, train, y = split(100_000, 12)
    model = catboost_model(with_categories(train), y, cat_features=range(6, 12))
    return scoring(name, model, with_categories(X))


@case(
    "scikit-learn, forest of 30 full trees; 100,000 x 28 float32",
    floors.serving(1e5, 28, 4, 30 * 14),
    peers=["sklearn"],
)
def forest(name):
    from sklearn.ensemble import RandomForestRegressor

    X, *train = split(100_000, 28)
    threads = floors.threads()
    model = RandomForestRegressor(30, max_features=5, n_jobs=threads, random_state=0)
    return scoring(name, model.fit(*train), X)
