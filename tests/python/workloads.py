"""One small job for every family, which each hardening test puts through its own hazard.

A workload makes a model, fits it and uses it. Functions are dressed as models. At its own size a
workload is cut into several tasks; `at(rows)` gives it another.
"""

import copy
import dataclasses
import functools
import importlib
import pickle
import warnings
import zlib
from collections.abc import Callable

import numpy as np
import scipy.sparse as sp
from sklearn.base import clone, is_classifier

import hasten
from hasten._dropin.placeholder import Placeholder
from hasten._dropin.versions import VERSION as SKLEARN


def on_path(count):
    return {"alphas" if SKLEARN >= (1, 9) else "n_alphas": count}


def on_folds(count):
    return {"alphas" if SKLEARN >= (1, 7) else "n_alphas": count}


# A model is used through those of these that it has.
METHODS = [
    "predict",
    "predict_proba",
    "decision_function",
    "score_samples",
    "transform",
    "mahalanobis",
    "apply",
    "decision_path",
    "kneighbors",
    "radius_neighbors",
    "predict_leaves",
    "shap_values",
]
FEW_ROWS = 60


@functools.cache
def _table(form, rows, columns):
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, columns)) * np.geomspace(2, 0.5, columns)
    score = X[:, 0] + X[:, 1] * X[:, -1] / 2 + random.normal(size=rows)
    if form == "sparse":
        X = sp.csr_matrix(np.abs(X) * (random.random(X.shape) < 0.2))
    elif form == "counts":
        X = np.floor(np.abs(X))
    elif form == "gaps":
        X[:, -1] = np.floor(np.abs(X[:, 0]) * 2)
        X[random.random(X.shape) < 0.05] = np.nan
    elif form == "float32":
        X = np.asfortranarray(X, np.float32)
    return X, score


TARGETS = {
    "values": lambda score: score,
    "classes": lambda score: score.argsort().argsort() * 3 // len(score),
    "binary": lambda score: (score > np.median(score)).astype(int),
    "times": lambda score: np.exp(score / 3) * np.where(np.arange(len(score)) % 4, 1, -1),
    "pairs": lambda score: np.column_stack([score, np.abs(score)]),
}


@dataclasses.dataclass(frozen=True)
class Workload:
    name: str
    source: object
    """An estimator's module and class, or a model to copy."""
    parameters: dict
    rows: int
    columns: int
    form: str
    target: str | None
    fitter: Callable
    settings: dict
    methods: list

    def __repr__(self):
        return self.name

    def at(self, rows):
        return dataclasses.replace(self, rows=min(rows, self.rows))

    def model(self):
        if not isinstance(self.source, str):
            return copy.copy(self.source)
        module, name = self.source.split(".")
        model = getattr(importlib.import_module(f"hasten.{module}"), name)(**self.parameters)
        return model.set_params(random_state=0) if "random_state" in model.get_params() else model

    @functools.cached_property
    def data(self):
        X, score = _table(self.form, self.rows, self.columns)
        is_estimator = isinstance(self.source, str)
        usual = "classes" if is_estimator and is_classifier(self.model()) else "values"
        return X, TARGETS[self.target or usual](score)

    def fit(self, model=None, X=None):
        model = self.model() if model is None else model
        with hasten.config_context(fallback="error", **self.settings):
            self.fitter(model, self.data[0] if X is None else X, self.data[1])
        return model

    def use(self, model, X=None):
        X = self.data[0] if X is None else X
        with hasten.config_context(fallback="error"):
            return [
                getattr(model, name)(X[:400] if name == "shap_values" else X)
                for name in self.methods
                if hasattr(model, name)
            ]

    def answer(self):
        """A number that changes if any bit of the model or of its results does."""
        model = self.fit()
        return digest([state_of(model), self.use(model)])


def state_of(model):
    """What a fit left, but for scikit-learn's count of threads and what is built on first use."""
    return {
        name: value
        for name, value in vars(model).items()
        if type(value) is not Placeholder and not name.endswith("n_threads")
    }


def digest(value):
    if sp.issparse(value):
        return digest([value.data, value.indices, value.indptr])
    if isinstance(value, np.ndarray) and value.dtype.names:  # Padding may hold anything.
        return digest([value[name] for name in value.dtype.names])
    if isinstance(value, np.ndarray) and value.dtype != object:
        return zlib.crc32(value.tobytes())
    if isinstance(value, dict):
        return digest(list(value.items()))
    if isinstance(value, list | tuple | np.ndarray):
        return zlib.crc32(repr([digest(item) for item in value]).encode())
    if isinstance(value, np.number | int | float | str | bytes):
        return zlib.crc32(repr(value).encode())
    if isinstance(value, hasten.boosting.Booster | hasten.trees.Model):
        return zlib.crc32(pickle.dumps(value))
    if type(value).__name__ == "Tree":
        return digest(value.__getstate__())
    if hasattr(value, "get_params") or type(value).__name__ == "TreePredictor":
        return digest(state_of(value))
    return 0


class Function:
    def __init__(self, function):
        self.function = function

    def fit(self, X, y):
        self.result_ = self.function(X, y)


class Served:
    """Loads a model that is trained once, on a few rows."""

    def __init__(self, train):
        self.train = functools.cache(lambda columns: train(*_table("dense", 300, columns)))

    def fit(self, X, _):
        model = hasten.trees.load(self.train(X.shape[1]))
        model.predict(X[:1])
        self.model_ = model

    def __getattr__(self, name):
        if name not in METHODS:
            raise AttributeError(name)
        return getattr(self.model_, name)


def _xgboost_file(X, y):
    model = hasten.boosting.BoostingRegressor(n_estimators=12, max_depth=5)
    return bytes(model.fit(X, y).get_booster().save_raw("json"))


def _lightgbm_file(X, y):
    import lightgbm

    settings = {"num_leaves": 15, "min_data_in_leaf": 3, "verbose": -1, "num_threads": 1}
    return lightgbm.train(settings, lightgbm.Dataset(X, y), 8).model_to_string().encode()


def _catboost_model(X, y):
    import catboost

    settings = {"depth": 4, "verbose": 0, "allow_writing_files": False, "thread_count": 1}
    return catboost.CatBoostRegressor(8, **settings).fit(X, y)


def _forest(X, y):
    return clone(hasten.ensemble.RandomForestRegressor(4, random_state=0)).fit(X, y)


def _fit(model, X, y):
    model.fit(X, y)


def _fit_weighted(model, X, y):
    model.fit(X, y, sample_weight=1.0 + np.arange(len(y)) % 3)


def _fit_watched(model, X, y):
    model.fit(X, y, eval_set=[(X, y)], verbose=False)


def _fit_queries(model, X, y):
    model.fit(X, y, qid=np.arange(len(y)) // 20)


def _fit_more(model, X, y):
    model.partial_fit(X, y, **({"classes": [0, 1, 2]} if is_classifier(model) else {}))


def _halves(X, y=None):
    parts = slice(X.shape[0] // 2), slice(X.shape[0] // 2, None)
    return lambda: (X[part] if y is None else (X[part], y[part]) for part in parts)


def _fit_batches(model, X, y):
    hasten.fit_batches(model, _halves(X, y))


def _fit_spilled(model, X, y):
    hasten.fit_batches(model, _halves(X, y), memory_limit=X.shape[0] * 8)


def _squared_error(y, scores):
    return scores - y, np.ones_like(scores)


def _summary(found):
    return found.count, found.min, found.max, found.mean, found.variance


WORKLOADS = []


def _add(
    source,
    variant="",
    rows=12_000,
    columns=24,
    form="dense",
    target=None,
    fitter=_fit,
    settings=None,
    methods=METHODS,
    **parameters,
):
    """Adds a workload for each of the forms."""
    for one in form.split():
        words = [source.split(".")[1]] if isinstance(source, str) else []
        name = "-".join(filter(None, [*words, variant, "sparse" * (one == "sparse")]))
        width = 5 * columns if one == "sparse" else columns
        WORKLOADS.append(
            Workload(
                name, source, parameters, rows, width, one, target, fitter, settings or {}, methods
            )
        )


def _add_function(name, function, **options):
    _add(Function(function), name, **options)


BOTH = "dense sparse"
PAIRS = {"rows": 1200, "columns": 20}
NEAR = {"rows": 3000, "columns": 3}
MACHINE = {"rows": 500, "columns": 12}
TREES = {"rows": 3000, "columns": 8, "n_estimators": 4}
ROUNDS = {"columns": 12, "n_estimators": 2, "max_depth": 4}

_add("cluster.KMeans", form=BOTH, n_clusters=8, max_iter=5)
_add("cluster.KMeans", "wide", 2000, 200, "float32", n_clusters=30, max_iter=4, n_init=2)
_add("cluster.MiniBatchKMeans", form=BOTH, n_clusters=8, max_iter=1, batch_size=4000)
_add("cluster.MiniBatchKMeans", "partial", fitter=_fit_more, n_clusters=8)
_add("cluster.DBSCAN", **NEAR, eps=0.3)
_add("cluster.DBSCAN", "wide", **PAIRS, form=BOTH, eps=4.5, fitter=_fit_weighted)
_add("cluster.HDBSCAN", **NEAR, copy=True)
_add("cluster.HDBSCAN", "wide", 600, 30, BOTH, copy=True)
_add("mixture.GaussianMixture", rows=6000, columns=8, n_components=3, max_iter=3)
_add("mixture.GaussianMixture", "diag", n_components=3, max_iter=2, covariance_type="diag")
_add("manifold.TSNE", rows=300, columns=8, max_iter=250, perplexity=5)
_add("manifold.TSNE", "exact", 200, 8, max_iter=250, perplexity=5, method="exact")

_add("decomposition.PCA", form="float32", n_components=4)
_add("decomposition.PCA", form="sparse", n_components=4, methods=["transform"])
_add("decomposition.PCA", "randomized", 1500, 200, n_components=4, svd_solver="randomized")
_add(
    "decomposition.PCA", "wide", 150, 1500, n_components=4, svd_solver="full", methods=["transform"]
)
_add("decomposition.IncrementalPCA", n_components=4, batch_size=6000)
_add("decomposition.TruncatedSVD", form=BOTH, n_components=4, n_iter=2)
_add("decomposition.TruncatedSVD", "arpack", 4000, form="sparse", algorithm="arpack")
_add("covariance.EmpiricalCovariance")
_add("preprocessing.StandardScaler", form="gaps sparse", with_mean=False)
_add("preprocessing.StandardScaler", "partial", form="float32", fitter=_fit_more)
_add("preprocessing.MinMaxScaler")
_add("preprocessing.MaxAbsScaler", form=BOTH)
_add("preprocessing.RobustScaler", form="gaps sparse", with_centering=False)
_add("preprocessing.Normalizer", form=BOTH)

_add("linear_model.LinearRegression", form=BOTH, fitter=_fit_weighted)
_add("linear_model.Ridge", form="float32 sparse", target="pairs")
_add("linear_model.RidgeClassifier")
_add("linear_model.RidgeCV", rows=6000)
_add("linear_model.Lasso", form=BOTH, alpha=0.01)
_add("linear_model.ElasticNet", "wide", 150, 1500, alpha=0.3)
_add("linear_model.LassoCV", rows=6000, form=BOTH, **on_folds(4), cv=3)
_add("linear_model.ElasticNetCV", rows=6000, l1_ratio=[0.3, 0.9], **on_folds(4), cv=3)
_add("linear_model.LogisticRegression", form=BOTH, max_iter=5)
_add("linear_model.LogisticRegression", "newton", solver="newton-cholesky", max_iter=2)
_add("linear_model.LogisticRegression", "saga", 4000, solver="saga", max_iter=3)
_add("linear_model.LogisticRegression", "liblinear", 4000, target="binary", solver="liblinear")
_add("linear_model.LogisticRegressionCV", rows=4000, Cs=2, cv=3, max_iter=5)
_add("svm.LinearSVC", rows=6000, form=BOTH, max_iter=5)
_add("svm.LinearSVR", rows=6000, max_iter=5)
_add("naive_bayes.GaussianNB")
_add("naive_bayes.GaussianNB", "partial", form="float32", fitter=_fit_more)
_add("naive_bayes.MultinomialNB", form="counts sparse")
_add("naive_bayes.ComplementNB", form="counts", fitter=_fit_more)
_add("naive_bayes.BernoulliNB", form=BOTH)
_add("naive_bayes.CategoricalNB", form="counts")
_add("dummy.DummyRegressor", rows=300_000, columns=2, strategy="median")

_add("neighbors.NearestNeighbors", **NEAR, radius=0.2)
_add("neighbors.NearestNeighbors", "wide", **PAIRS, form="float32 sparse")
_add("neighbors.KNeighborsTransformer", **PAIRS, metric="manhattan")
_add("neighbors.LocalOutlierFactor", rows=800, columns=8, novelty=True)
_add("neighbors.KNeighborsClassifier", **NEAR, weights="distance")
_add("neighbors.KNeighborsRegressor", **PAIRS, metric="cosine")
_add("neighbors.RadiusNeighborsClassifier", **NEAR, radius=0.2)
_add("neighbors.RadiusNeighborsRegressor", **NEAR, radius=0.2)
_add("svm.SVC", **MACHINE, form=BOTH)
_add("svm.SVC", "probability", 300, 12, probability=True)
_add("svm.NuSVC", **MACHINE, kernel="poly")
_add("svm.SVR", rows=2500, columns=6, epsilon=1.5)
_add("svm.NuSVR", **MACHINE)
_add("svm.OneClassSVM", **MACHINE)

# Before 1.9, most fits of trees on NaN fall back.
TREE_GAPS = "gaps" if SKLEARN >= (1, 9) else "dense"
_add("tree.DecisionTreeClassifier", columns=8, form=f"{TREE_GAPS} sparse", max_depth=8)
_add("tree.DecisionTreeRegressor", columns=8, max_leaf_nodes=40, ccp_alpha=1e-3)
_add("tree.ExtraTreeClassifier", columns=8, max_depth=8)
_add("tree.ExtraTreeRegressor", columns=8, max_depth=8, target="pairs")
_add("ensemble.RandomForestClassifier", **TREES, form=BOTH, oob_score=True)
_add("ensemble.RandomForestClassifier", "binned", **TREES, settings={"forest_bins": 32})
_add("ensemble.RandomForestRegressor", **TREES, form=TREE_GAPS)
_add("ensemble.ExtraTreesClassifier", **TREES)
_add("ensemble.ExtraTreesRegressor", **TREES)
_add("ensemble.IsolationForest", columns=8, form=BOTH, n_estimators=6)
_add("ensemble.HistGradientBoostingClassifier", columns=12, max_iter=2, max_leaf_nodes=12)
_add("ensemble.HistGradientBoostingRegressor", form="gaps", max_iter=2, categorical_features=[23])

_add("boosting.BoostingClassifier", **ROUNDS, form="gaps sparse", fitter=_fit_watched)
_add("boosting.BoostingClassifier", "auc", **ROUNDS, eval_metric="auc", fitter=_fit_watched)
_add("boosting.BoostingRegressor", **ROUNDS, grow_policy="lossguide", max_leaves=9, subsample=0.7)
_add("boosting.BoostingRegressor", "absolute", **ROUNDS, objective="reg:absoluteerror")
_add("boosting.BoostingRegressor", "callable", **ROUNDS, objective=_squared_error)
_add("boosting.BoostingRegressor", "cox", **ROUNDS, target="times", objective="survival:cox")
_add("boosting.BoostingRegressor", "dart", **ROUNDS, target="pairs", booster="dart", one_drop=1)
_add("boosting.BoostingRFRegressor", **ROUNDS, fitter=_fit_weighted)
_add("boosting.BoostingRFClassifier", **ROUNDS, target="binary")
_add("boosting.BoostingRanker", **ROUNDS, target="classes", fitter=_fit_queries)

_add(Served(_xgboost_file), "served-xgboost", columns=10, form="gaps sparse")
_add(Served(_lightgbm_file), "served-lightgbm", columns=10)
_add(Served(_catboost_model), "served-catboost", columns=10, form="float32")
_add(Served(_forest), "served-forest", columns=10)

_add("preprocessing.StandardScaler", "batches", 24_000, fitter=_fit_batches)
_add("decomposition.PCA", "batches", 24_000, fitter=_fit_batches, n_components=4)
_add("cluster.KMeans", "batches", fitter=_fit_batches, n_clusters=3, max_iter=2)
_add("linear_model.Ridge", "batches", 24_000, fitter=_fit_batches)
_add("linear_model.LogisticRegression", "batches", fitter=_fit_batches, max_iter=3)
_add("naive_bayes.MultinomialNB", "batches", form="sparse", fitter=_fit_batches)
_add("boosting.BoostingRegressor", "batches", **ROUNDS, form=BOTH, fitter=_fit_spilled)

_add_function("summarize", lambda X, _: _summary(hasten.stats.summarize(X)), form="gaps sparse")
_add_function("summarize-batches", lambda X, _: _summary(hasten.stats.summarize(_halves(X))))
_add_function("covariance", lambda X, _: hasten.stats.covariance(X).covariance, form=BOTH)
_add_function("quantiles", lambda X, _: hasten.stats.quantiles(X, [0.1, 0.5]), form=BOTH)
_add_function(
    "lasso_path", lambda X, y: hasten.linear_model.lasso_path(X, y, **on_path(4)), form=BOTH
)
_add_function(
    "enet_path",
    lambda X, y: hasten.linear_model.enet_path(X, y, eps=0.3, **on_path(4)),
    rows=150,
    columns=1500,
)
_add_function(
    "pairwise_distances", lambda X, _: hasten.metrics.pairwise_distances(X), rows=600, form=BOTH
)
_add_function(
    "pairwise_distances_argmin",
    lambda X, _: hasten.metrics.pairwise_distances_argmin(X, X[:50], metric="manhattan"),
)
_add_function(
    "pairwise_distances_argmin_min",
    lambda X, _: hasten.metrics.pairwise_distances_argmin_min(X, X[:50]),
)
_add_function(
    "roc_auc_score",
    lambda X, y: hasten.metrics.roc_auc_score(y, X[:, 0]),
    rows=300_000,
    columns=2,
    target="binary",
)
_add_function(
    "train_test_split",
    lambda X, y: hasten.model_selection.train_test_split(X, y, random_state=0, stratify=y),
    form=BOTH,
    target="classes",
)

BY_NAME = {workload.name: workload for workload in WORKLOADS}


def quietly():
    """The fits are cut short, and say so."""
    warnings.simplefilter("ignore")
