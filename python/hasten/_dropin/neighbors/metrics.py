"""scikit-learn's rules on metrics and algorithms."""

import math
import warnings
from typing import Any, NamedTuple

import numpy as np
from sklearn.metrics._pairwise_distances_reduction import ArgKmin
from sklearn.neighbors._base import VALID_METRICS, VALID_METRICS_SPARSE

from hasten._dropin.adapter import Decline, Reject
from hasten._fallback import outside_level
from hasten._runtime.spread import Spread
from hasten._runtime.tables import is_sparse
from hasten.native import NonFiniteError

_NAMES = {1: "manhattan", 2: "euclidean", math.inf: "chebyshev"}
_POWERS = {name: p for p, name in _NAMES.items()} | {
    "l1": 1,
    "cityblock": 1,
    "l2": 2,
    "infinity": math.inf,
}


class Metric(NamedTuple):
    """As `hasten.native` names it."""

    kind: str
    p: float = 2


def native_metric(name: Any, parameters: dict[str, Any]) -> Metric:
    """From a fitted model's effective metric."""
    if not isinstance(name, str):
        raise Decline("the metric is a callable or an object")
    if name not in (*_POWERS, "minkowski", "cosine", "precomputed"):
        raise Decline(f"the metric {name} is not supported")
    given = {key for key, value in parameters.items() if value is not None}
    if given - ({"p"} if name == "minkowski" else set()):
        raise Decline("metric_params other than p are not supported")
    if name in ("cosine", "precomputed"):
        return Metric(name)
    p = _POWERS.get(name, parameters.get("p"))
    if not isinstance(p, int | float | np.integer | np.floating) or not p > 0:
        raise Reject
    return Metric("minkowski", float(p))


def pairwise_metric(name: Any, parameters: dict[str, Any], X: Any) -> Metric:
    """From what would be given to `pairwise_distances`."""
    metric = native_metric(name, {"p": 2} | parameters if name == "minkowski" else parameters)
    is_misnamed = name == "infinity" or (is_sparse(X) and name in ("minkowski", "chebyshev"))
    if is_misnamed or parameters.keys() - ({"p", "w"} if name == "minkowski" else set()):
        raise Reject
    return metric


def effective_metric(self: Any) -> tuple[Any, dict[str, Any]]:
    parameters = dict(self.metric_params or {})
    if self.metric != "minkowski":
        return self.metric, parameters
    p, w = parameters.pop("p", self.p), parameters.pop("w", None)
    if w is None and np.isscalar(p) and p in _NAMES:
        return _NAMES[p], parameters  # type: ignore[index]
    return "minkowski", parameters | {"p": p, "w": w}


def stock_algorithm(self: Any, X: Any, name: str, metric: Metric) -> str:
    """The one that scikit-learn would use, after its checks and warnings."""
    algorithm: str = self.algorithm
    allowed = [algorithm] if algorithm != "auto" else ["ball_tree", "brute"]
    if not any(self.metric in VALID_METRICS[choice] for choice in allowed):
        raise Reject(f"the metric {self.metric} is not valid for the algorithm {algorithm}")
    if is_sparse(X) and name not in VALID_METRICS_SPARSE["brute"]:
        raise Reject(f"the metric {name} is not valid for sparse input")
    if metric.kind == "precomputed" and X.shape[0] != X.shape[1]:
        raise Reject
    if metric.p < 1 and algorithm not in ("auto", "brute"):
        raise Reject
    if "p" in (self.metric_params or {}) and self.p is not None:
        message = "Parameter p is found in metric_params. The corresponding parameter from __init__"
        warnings.warn(f"{message} is ignored.", SyntaxWarning, outside_level())
    if is_sparse(X) and algorithm not in ("auto", "brute"):
        warnings.warn("cannot use tree with sparse input: using brute force", None, outside_level())
    if metric.p < 1:
        message = "Mind that for 0 < p < 1, Minkowski metrics are not distance metrics. Continuing"
        warnings.warn(f"{message} the execution with `algorithm='brute'`.", None, outside_level())
    if is_sparse(X) or metric.p < 1 or metric.kind != "minkowski":
        return "brute"
    if algorithm != "auto":
        return algorithm
    asks_for_most = (getattr(self, "n_neighbors", None) or -1) >= X.shape[0] // 2
    return "brute" if X.shape[1] > 15 or asks_for_most else "kd_tree"


def takes_sparse_queries(model: Any, X: Any) -> bool:
    name = model.effective_metric_
    is_measured = name in VALID_METRICS_SPARSE["brute"] or (
        isinstance(model._fit_X, np.ndarray) and ArgKmin.is_usable_for(X, model._fit_X, name)
    )
    return bool(model._fit_method == "brute" and is_measured)


def distance_type(name: Any, metric: Metric, tables: list[Any]) -> Any:
    """That in which scikit-learn gives the distances between the tables' rows."""
    sparse = list(filter(is_sparse, tables))
    # Its compiled searches, which give float64, leave these to `pairwise_distances`.
    is_left = (name == "euclidean" and len(sparse) == len(tables)) or any(
        table.nnz == 0 or table.indices.dtype != np.int32
        for table in sparse
        if not isinstance(table, Spread)
    )
    follows_input = metric.kind != "minkowski" or (name in ("euclidean", "l2") and is_left)
    is_narrow = follows_input and all(table.dtype == np.float32 for table in tables)
    return np.float32 if is_narrow else np.float64


def require_measured(distances: Any) -> None:
    """Rows whose distances overflow are in no order, and scikit-learn has its own ways to fail."""
    if distances.max(initial=0) == np.inf:
        raise NonFiniteError


def comparable_radius(radius: Any, X: Any, metric: Metric) -> Any:
    """NumPy compares float32 distances with a plain number in float32."""
    if metric.kind != "precomputed" or np.ndim(radius) > 0:
        return radius
    with np.errstate(over="ignore"):
        return np.result_type(X.dtype, radius).type(radius)
