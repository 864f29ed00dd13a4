"""Each estimator's base case, and the shapes that differ from it in one thing."""

import dataclasses
import importlib

import data
import numpy as np
import pandas as pd
import scipy.sparse as sp


@dataclasses.dataclass(frozen=True)
class Shape:
    path: str
    """Under `sklearn`."""
    target: str | None
    rows: int
    columns: int
    parameters: dict
    use: str | None
    """The method that is timed after the fit."""
    form: str = "float64"
    classes: int = 3

    def calls(self):
        """What is timed, by name and in order."""
        module, _, name = self.path.rpartition(".")
        found, (X, y) = getattr(importlib.import_module(f"sklearn.{module}"), name), self.table()
        if name.islower():
            return {"call": lambda: found(X, *([] if y is None else [y]), **self.parameters)}
        estimator = found(**self.parameters)
        known = estimator.get_params()
        wanted = {"random_state": 0} | ({} if "Regression" in name else {"n_jobs": -1})
        estimator.set_params(**{key: wanted[key] for key in wanted.keys() & known})
        use = {self.use: lambda: getattr(estimator, self.use)(X)} if self.use else {}
        return {"fit": lambda: estimator.fit(X, y)} | use

    def table(self):
        """X, and y or None."""
        if self.form == "sparse":
            X = data.counts(self.rows, self.columns, 20)
        else:
            X = data.correlated(self.rows, self.columns)
        y = None
        if self.target is not None:
            # The responses follow every fifth column.
            wide = X if self.columns >= 5 else np.tile(X, 5)
            y = (
                data.responses(wide)
                if self.target == "values"
                else data.classes(wide, self.classes)
            )
        if self.target == "counts" and not sp.issparse(X):
            X = np.floor(np.abs(2 * X))
        return FORMS[self.form](X), y


FORMS = {
    "float64": lambda X: X,
    "sparse": lambda X: X,
    "float32": lambda X: X.astype(np.float32),
    "integers": lambda X: np.round(4 * X).astype(np.int64),
    "by columns": np.asfortranarray,
    "frame": lambda X: pd.DataFrame(X).rename(columns=str),
}
SHAPES = {}


def sweep(path, target, rows, columns, use, *others, base=None, sparse=True, wide=50):
    """`others` are values of main parameters, or sizes. `wide` multiplies the columns."""
    first = Shape(path, target, rows, columns, base or {}, use)
    changes = {
        "100 rows": {"rows": 100},
        "base": {},
        "a tenth of the rows": {"rows": rows // 10},
        "3 times the rows": {"rows": 3 * rows},
        "3 columns": {"columns": 3},
        "wide": {"rows": max(rows // wide, 300), "columns": wide * columns},
        **{form: {"form": form} for form in ("float32", "integers", "by columns", "frame")},
    }
    if sparse:
        changes["sparse"] = {"form": "sparse", "rows": rows // 2, "columns": 1000}
    if target in ("classes", "counts"):
        changes |= {"2 classes": {"classes": 2}, "20 classes": {"classes": 20, "rows": rows // 2}}
    for parameters in others:
        title = ", ".join(
            f"{len(value)} {key}" if np.ndim(value) else f"{key}={value}"
            for key, value in parameters.items()
        )
        sizes = {key: parameters.pop(key) for key in ("rows", "columns") if key in parameters}
        changes[title] = {"parameters": first.parameters | parameters, **sizes}
    for title, change in changes.items():
        SHAPES[f"{path.rpartition('.')[2]}: {title}"] = dataclasses.replace(first, **change)


sweep(
    "cluster.KMeans",
    None,
    50_000,
    20,
    "predict",
    {"n_clusters": 2},
    {"n_clusters": 200},
    {"algorithm": "elkan"},
    base={"n_clusters": 16, "max_iter": 30},
)
sweep("cluster.MiniBatchKMeans", None, 50_000, 20, "predict", {"n_clusters": 200})
sweep("cluster.DBSCAN", None, 6000, 8, None, {"eps": 0.5}, {"eps": 4}, base={"eps": 1.5})
sweep(
    "cluster.HDBSCAN",
    None,
    2500,
    8,
    None,
    {"min_cluster_size": 100},
    base={"copy": True},
    sparse=False,
)
sweep(
    "mixture.GaussianMixture",
    None,
    10_000,
    12,
    "predict_proba",
    {"covariance_type": "diag"},
    {"n_components": 20},
    base={"n_components": 4, "max_iter": 15},
    sparse=False,
    wide=20,
)
sweep(
    "decomposition.PCA",
    None,
    100_000,
    40,
    "transform",
    {"n_components": None},
    {"svd_solver": "full"},
    {"svd_solver": "randomized"},
    base={"n_components": 2},
)
sweep(
    "decomposition.IncrementalPCA",
    None,
    40_000,
    30,
    "transform",
    {"batch_size": 10_000},
    base={"n_components": 2},
    sparse=False,
    wide=20,
)
sweep(
    "decomposition.TruncatedSVD",
    None,
    50_000,
    40,
    "transform",
    {"n_components": 30},
    {"algorithm": "arpack"},
)
sweep("covariance.EmpiricalCovariance", None, 200_000, 20, None, sparse=False)
sweep("preprocessing.StandardScaler", None, 200_000, 20, "transform", base={"with_mean": False})
sweep("preprocessing.MinMaxScaler", None, 200_000, 20, "transform", sparse=False)
sweep("preprocessing.RobustScaler", None, 100_000, 20, "transform", sparse=False)
sweep("preprocessing.Normalizer", None, 200_000, 20, "transform")
sweep("linear_model.LinearRegression", "values", 100_000, 30, "predict", {"positive": True})
sweep("linear_model.Ridge", "values", 100_000, 30, "predict", {"solver": "svd"}, {"solver": "lsqr"})
sweep(
    "linear_model.RidgeCV",
    "values",
    40_000,
    30,
    None,
    {"alphas": np.logspace(-2, 4, 30)},
    {"alphas": np.logspace(-2, 4, 30), "rows": 800, "columns": 1500},
)
sweep(
    "linear_model.Lasso",
    "values",
    100_000,
    30,
    None,
    {"alpha": 1e-4},
    base={"alpha": 0.02},
    wide=100,
)
sweep("linear_model.LassoCV", "values", 20_000, 30, None, {"cv": 10}, sparse=False, wide=10)
sweep(
    "linear_model.LogisticRegression",
    "classes",
    50_000,
    30,
    "predict_proba",
    {"C": 1e-3},
    {"solver": "newton-cholesky"},
    {"solver": "newton-cg"},
)
sweep("naive_bayes.GaussianNB", "classes", 100_000, 30, "predict_proba", sparse=False)
sweep("naive_bayes.MultinomialNB", "counts", 100_000, 30, "predict_proba")
sweep(
    "neighbors.KNeighborsClassifier",
    "classes",
    8000,
    20,
    "predict",
    {"n_neighbors": 1},
    {"n_neighbors": 200},
    {"p": 1},
    {"metric": "cosine"},
)
sweep("neighbors.LocalOutlierFactor", None, 8000, 20, None, {"n_neighbors": 200}, sparse=False)
sweep(
    "svm.SVC", "classes", 3000, 20, "predict", {"C": 100}, {"kernel": "linear"}, {"kernel": "poly"}
)
sweep("svm.SVR", "values", 3000, 20, "predict", {"C": 30}, {"kernel": "linear", "C": 0.1})
sweep(
    "svm.LinearSVC",
    "classes",
    30_000,
    30,
    None,
    {"C": 1000},
    {"C": 1000, "rows": 600, "columns": 300},
    {"penalty": "l1"},
    {"loss": "hinge", "C": 0.01},
)
sweep(
    "tree.DecisionTreeClassifier",
    "classes",
    20_000,
    15,
    "predict",
    {"max_depth": 3},
    {"criterion": "entropy"},
)
sweep(
    "ensemble.RandomForestClassifier",
    "classes",
    10_000,
    20,
    "predict_proba",
    {"max_depth": 4},
    base={"n_estimators": 20},
)
sweep(
    "ensemble.RandomForestRegressor",
    "values",
    5000,
    15,
    "predict",
    {"min_samples_leaf": 50},
    base={"n_estimators": 12},
    wide=20,
)
sweep(
    "ensemble.ExtraTreesClassifier",
    "classes",
    15_000,
    20,
    None,
    {"max_depth": 4},
    base={"n_estimators": 20},
)
sweep("ensemble.IsolationForest", None, 20_000, 20, "predict", {"max_samples": 5000})
sweep(
    "ensemble.HistGradientBoostingRegressor",
    "values",
    50_000,
    20,
    "predict",
    {"max_leaf_nodes": 4},
    {"max_leaf_nodes": 255},
    base={"max_iter": 30},
    sparse=False,
    wide=20,
)
sweep(
    "ensemble.HistGradientBoostingClassifier",
    "classes",
    20_000,
    20,
    None,
    base={"max_iter": 10},
    sparse=False,
    wide=10,
)
sweep(
    "linear_model.LogisticRegressionCV", "classes", 4000, 20, None, base={"Cs": 4, "cv": 3}, wide=20
)
sweep("svm.LinearSVR", "values", 3000, 20, None, {"loss": "squared_epsilon_insensitive"})
sweep("svm.OneClassSVM", None, 2000, 20, "predict", {"nu": 0.02})
sweep("naive_bayes.BernoulliNB", "classes", 50_000, 30, "predict")
sweep(
    "neighbors.RadiusNeighborsRegressor",
    "values",
    4000,
    8,
    "predict",
    base={"radius": 2},
    sparse=False,
)
sweep(
    "manifold.TSNE",
    None,
    400,
    20,
    None,
    {"perplexity": 5},
    base={"max_iter": 300, "perplexity": 15},
    sparse=False,
)
sweep(
    "metrics.pairwise_distances",
    None,
    1500,
    30,
    None,
    {"metric": "cosine"},
    {"metric": "manhattan"},
    {"rows": 500, "columns": 10_000},
    {"metric": "cosine", "rows": 500, "columns": 10_000},
)
sweep("model_selection.train_test_split", "values", 200_000, 20, None, {"shuffle": False})
