"""The tiny cases on which adapters are tried. They have no ties that rounding would settle."""

import importlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from hasten._dropin.catalog import CATALOG, COVERED, FINITENESS
from hasten._dropin.installer import load_adapter
from hasten._dropin.versions.logistic import HAS_ALPHA

_ROWS = 60


class Case(NamedTuple):
    X: Any
    arguments: dict[str, Any]
    """Beside X. A method gets those that it names, and a function all, in this order."""
    parameters: dict[str, Any]
    tolerance: float = 1e-7
    """A share of an array's largest magnitude."""
    own: str = ""
    """The attributes of which only the form is compared, such as counts of a solver's steps."""


class _Setup(NamedTuple):
    parameters: dict[str, Any] = {}  # noqa: RUF012 (never changed)
    tolerance: float = 1e-7
    own: str = ""


_SHALLOW = {"n_estimators": 3, "max_depth": 3, "min_samples_leaf": 5}
_SETUPS = {
    "kmeans": _Setup({"n_clusters": 3}),
    "mini_batch_kmeans": _Setup({"n_clusters": 3, "batch_size": 20, "max_iter": 3}),
    "dbscan": _Setup({"eps": 1.0, "min_samples": 3}),
    "gaussian_mixture": _Setup({"n_components": 2, "max_iter": 5}),
    # With steps this short, the descent does not magnify rounding.
    "tsne": _Setup({"perplexity": 5, "max_iter": 250, "learning_rate": 1e-3}, 1e-3),
    "pca": _Setup({"n_components": 2}),
    "incremental_pca": _Setup({"n_components": 2}),
    "hist_boosting_classifier": _Setup({"max_iter": 3, "max_depth": 1}, 1e-6),
    "hist_boosting_regressor": _Setup({"max_iter": 3, "max_depth": 1}, 1e-6),
    "decision_tree": _Setup(_SHALLOW),
    "forest": _Setup(_SHALLOW),
    "isolation_forest": _Setup({"n_estimators": 3}),
    "linear_regression": _Setup({"tol": 1e-10}, 1e-5),
    "ridge": _Setup({"tol": 1e-10}),
    "ridge_classifier": _Setup({"tol": 1e-10}),
    "elastic_net": _Setup({"alpha": 0.05}),
    "elastic_net_cv": _Setup({"alphas": [0.3, 0.1, 0.01], "cv": 2}),
    "logistic_regression_cv": _Setup({"alphas" if HAS_ALPHA else "Cs": [1.0, 0.5], "cv": 2}),
    # For sparse X, scikit-learn leaves this attribute's memory as it finds it.
    "svr": _Setup(own="_n_support"),
    "one_class_svm": _Setup(own="_n_support"),
    "linear_svc": _Setup({"tol": 1e-10}, 1e-5, "n_iter_"),
}
# The tree is scikit-learn's own on both sides, and counts the searches that it has served.
_NEIGHBORS = _Setup({"radius": 1.5}, own="_tree")


def _table() -> tuple[Any, Any]:
    """Positive values, and a noisy function of them."""
    random = np.random.RandomState(0)
    X = random.uniform(0.1, 1, (_ROWS, 4)) * [4, 3, 2, 1.5]
    return X, X @ [1, -1, 0.5, 0] + random.normal(0, 0.5, _ROWS)


def _estimator_cases(name: str) -> Iterator[Case]:
    cls = getattr(importlib.import_module(CATALOG[name].module), name)
    usual = _NEIGHBORS if CATALOG[name].family == "neighbors" else _Setup()
    parameters, tolerance, own = _SETUPS.get(CATALOG[name].adapter, usual)
    X, values = _table()
    ranks = values.argsort().argsort()

    def targets(classes: int) -> dict[str, Any]:
        if cls().__sklearn_tags__().estimator_type != "classifier":
            return {"y": (values * 16).round() / 16}  # Sums of these are exact.
        return {"y": ranks * classes // _ROWS, "classes": np.arange(classes)}

    yield Case(X, targets(3), parameters, tolerance, own)
    weighted = targets(2) | {"sample_weight": 1.0 + np.arange(_ROWS) % 3}
    yield Case(X.astype(np.float32), weighted, parameters, max(tolerance, 1e-3), f"{own} n_iter_")
    if load_adapter(name).sparse:
        yield Case(scipy.sparse.csr_matrix(X), weighted, parameters, tolerance, own)
    if name.startswith("HistGradientBoosting"):
        held_out = {"X_val": X[::3], "y_val": weighted["y"][::3]}
        yield Case(X, weighted | held_out, parameters, tolerance)
        yield Case(X, weighted | held_out, parameters | {"early_stopping": True}, tolerance)


def _function_cases(name: str) -> Iterator[Case]:
    X, values = _table()
    if name == FINITENESS:
        large = np.ones((1 << 15, 1))
        for table in (large, large * np.nan, large * np.inf):
            yield from (Case(table, {}, {"allow_nan": allows}) for allows in (False, True))
    elif name == "roc_auc_score":
        yield Case(values > np.median(values), {"scores": X[:, 0]}, {})
        shares = X[:, :3] / X[:, :3].sum(axis=1, keepdims=True)
        yield Case(np.arange(_ROWS) % 3, {"scores": shares}, {"multi_class": "ovr"})
    elif name == "train_test_split":
        for strata in (None, values > np.median(values)):
            yield Case(X, {"y": values}, {"random_state": 0, "stratify": strata})
    elif COVERED[name].adapter == "paths":
        yield Case(X, {"y": values}, {"random_state": 0})
        yield Case(X, {"y": X[:, :2] + values[:, None]}, {"alphas": [1, 0.1], "random_state": 0})
    else:
        for metric in ("euclidean", "manhattan", "cosine"):
            yield Case(X, {"Y": X[:7] + 0.05}, {"metric": metric})


def cases_for(name: str) -> Iterator[Case]:
    """scikit-learn must take the first. It may refuse the others, and then so must Hasten."""
    return _estimator_cases(name) if name in CATALOG else _function_cases(name)
