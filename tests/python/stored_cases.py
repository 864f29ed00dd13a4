"""One of everything that a user can store, each with the rows to ask it about."""

import importlib.util
import warnings

import numpy as np
from stored_answers import table_of

import hasten
from hasten import boosting, native
from hasten._dropin.catalog import CATALOG

RANDOM = np.random.default_rng(0)
X = np.round(RANDOM.uniform(0, 4, (24, 3)), 2)
Y = X[:, 0] * X[:, 1]
LABELS = np.digitize(Y, np.quantile(Y, [1 / 3, 2 / 3]))
QUERIES = X[:5] * 0.9
COLUMNS = {"kind": [("a", "bé", "c")[label] for label in LABELS], "x": [np.nan, *X[1:, 0].tolist()]}
_SMALL = {"n_estimators": 3, "max_depth": 2, "min_child_weight": 0}
_SMALL_ESTIMATORS = {
    "n_estimators": 2,
    "max_depth": 3,
    "n_clusters": 3,
    "n_components": 2,
    "min_samples_leaf": 2,
    "perplexity": 5,
    "cv": 3,
    "radius": 3.0,
    "random_state": 0,
}
_OWN_PARAMETERS = {
    "HistGradientBoostingClassifier": {"max_iter": 2},
    "HistGradientBoostingRegressor": {"max_iter": 2},
    "LassoCV": {"eps": 0.1},
    "LocalOutlierFactor": {"n_neighbors": 3, "novelty": True},
    "LogisticRegressionCV": {"Cs": 2},
    "RidgeCV": {"cv": None},
    "TSNE": {"max_iter": 250},
}


def estimators():
    """Each covered one, as Hasten's subclass and as scikit-learn's own under the patch."""
    from sklearn.base import is_regressor

    cases = {}
    for package in ("hasten", "sklearn"):
        if package == "sklearn":
            hasten.patch()
        for name, entry in CATALOG.items():
            model = getattr(importlib.import_module(f"{package}.{entry.family}"), name)()
            small = {k: v for k, v in _SMALL_ESTIMATORS.items() if k in model.get_params()}
            model.set_params(**small | _OWN_PARAMETERS.get(name, {}))
            with hasten.config_context(device="cpu", fallback="error"), warnings.catch_warnings():
                warnings.simplefilter("ignore")
                model.fit(X, Y if is_regressor(model) else LABELS)
            cases[f"{package}.{entry.family}.{name}"] = model, QUERIES
    hasten.unpatch()
    return cases


def checkpointed(path, X, labels, rounds):
    callbacks = [] if path is None else [boosting.Checkpoint(path, interval=2)]
    options = _SMALL | {"booster": "dart", "rate_drop": 0.5, "subsample": 0.8}
    model = boosting.BoostingClassifier(**options | {"n_estimators": rounds}, callbacks=callbacks)
    return model.fit(X, labels, eval_set=[(X, labels)], verbose=False)


def _boosters():
    frame, names = table_of(COLUMNS), np.array(["low", "middle", "high"])[LABELS]
    callbacks = [boosting.EarlyStopping(rounds=1), boosting.LearningRateScheduler([0.5] * 3)]
    classifier = boosting.BoostingClassifier(**_SMALL, callbacks=callbacks)
    classifier.fit(frame, names, eval_set=[(frame, names[::-1])], verbose=False)
    dart = boosting.BoostingRegressor(**_SMALL, booster="dart", rate_drop=0.5)
    survival = boosting.BoostingRegressor(**_SMALL, objective="survival:aft")
    checkpoint = boosting.Checkpoint("unused", interval=3)
    checkpoint.path = "/fit.ubj"
    others = {
        "BoostingRegressor": dart.fit(X, np.c_[Y, -Y]),
        "BoostingRanker": boosting.BoostingRanker(**_SMALL).fit(X, LABELS, group=[12, 12]),
        "BoostingRFClassifier": boosting.BoostingRFClassifier(**_SMALL).fit(X, LABELS > 0),
        "BoostingRFRegressor": boosting.BoostingRFRegressor(**_SMALL).fit(X, Y),
        "survival": survival.fit(X, np.c_[Y + 1, Y + 2]),
        "Booster": dart.get_booster(),
        "callbacks": [*callbacks, checkpoint, boosting.EvaluationMonitor(period=2)],
    }
    return {"BoostingClassifier": (classifier, COLUMNS)} | _asked(others)


def _served():
    """From the libraries that are installed."""
    from sklearn import ensemble

    frame = table_of(COLUMNS)
    histograms = ensemble.HistGradientBoostingClassifier(max_iter=2, min_samples_leaf=2)
    forest = ensemble.RandomForestClassifier(2, max_depth=2, random_state=0).fit(X, LABELS)
    sources = {
        "hasten": (boosting.BoostingRegressor(**_SMALL).fit(frame, Y), COLUMNS),
        "histograms": (histograms.fit(frame, LABELS), COLUMNS),
        "forest": (forest, QUERIES),
    }
    if importlib.util.find_spec("xgboost"):
        sources["xgboost"] = (
            importlib.import_module("xgboost").XGBRegressor(**_SMALL).fit(X, Y),
            QUERIES,
        )
    if importlib.util.find_spec("lightgbm"):
        options = {"min_child_samples": 2, "min_data_per_group": 1, "num_leaves": 3, "verbose": -1}
        source = importlib.import_module("lightgbm").LGBMClassifier(n_estimators=2, **options)
        sources["lightgbm"] = source.fit(frame, LABELS), COLUMNS
    if importlib.util.find_spec("catboost"):
        options = {"cat_features": [0], "allow_writing_files": False, "verbose": False}
        source = importlib.import_module("catboost").CatBoostRegressor(3, depth=2, **options)
        sources["catboost"] = source.fit(frame, Y), COLUMNS
    if importlib.util.find_spec("treelite"):
        sources["treelite"] = (
            importlib.import_module("treelite.sklearn").import_model(forest),
            QUERIES,
        )
    return {
        f"served {name}": (hasten.trees.load(own), rows) for name, (own, rows) in sources.items()
    }


def _asked(things):
    return {name: (thing, QUERIES) for name, thing in things.items()}


def native_objects():
    """Its results and options. Making them imports no scikit-learn."""
    folds, growth = [(range(12), range(12, 24))], native.TreeGrowth(max_depth=2)
    neighbors = native.NeighborSearch(X).nearest(None, 2)
    rows = native.LabelledRows(X, Y)
    booster = native.fit_booster(X, Y, watched=[rows], **_SMALL)
    stump = native.ScoringTree(
        lefts=[1, -1, -1],
        rights=[2, -1, -1],
        features=[0, 0, 0],
        thresholds=[2.0, 0, 0],
        missing_left=[1, 0, 0],
        values=[[0, 0], [1, 2], [3, 5.0]],
        covers=[3, 1, 2.0],
    )
    results = [
        hasten.stats.summarize(X),
        hasten.stats.covariance(X),
        native.choose_elastic_net(X, Y, folds, [1, 0.1]),
        native.choose_ridge(X, Y, [1, 10]),
        native.class_counts(X, LABELS, 3),
        native.class_moments(X, LABELS, 3),
        native.dbscan(X, 1.5, 3),
        native.elect(neighbors.offsets, LABELS[neighbors.rows], 3, with_shares=True),
        native.fit_elastic_net(X, Y, l1=0.1),
        native.fit_elastic_net_path(X, Y, [1, 0.1]),
        native.fit_kmeans(X, 3, random_state=0),
        native.fit_least_squares(X, Y),
        native.fit_logistic(X, LABELS, 3),
        native.fit_logistic_paths(X, LABELS, 3, folds, [1, 0.1]),
        native.fit_mini_batch_kmeans(X, 3, random_state=0),
        native.fit_mixture(X, 2, random_state=0),
        native.fit_pca(X, 2),
        native.fit_svc(X, LABELS, 3),
        native.fit_truncated_svd(X, 2, random_state=0),
        native.fit_tsne(X, 2, perplexity=5, max_iter=250, random_state=0),
        native.grow_isolation_forest(X, [0, 1], max_depth=2),
        native.grow_tree(X, LABELS, growth, n_classes=3),
        native.hdbscan(X, 3),
        native.local_outliers(neighbors),
        native.reachability_tree(X, 3),
        native.read_model(booster.booster.save_raw()),
        native.Bootstrap(draws=5),
        native.NonFiniteError("a message"),
        hasten.FallbackError("a message"),
        hasten.Call("KMeans", "fit", "cpu", None, 0.5),
        *(booster, growth, neighbors, rows, stump),
    ]
    models = {
        "boosted": booster.model,
        "assembled": native.TreeModel([stump], 3, [0, 1], response="softmax"),
    }
    return _asked({type(own).__name__: own for own in results} | models)


def own_objects():
    """All whose pickles do not hang on scikit-learn's version."""
    with hasten.config_context(device="cpu"):
        return _boosters() | _served() | native_objects()
