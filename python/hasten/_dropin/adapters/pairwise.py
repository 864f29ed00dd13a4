import math
import warnings
from numbers import Real
from typing import Any

import numpy as np
from joblib import effective_n_jobs
from sklearn import get_config
from sklearn.exceptions import DataConversionWarning
from sklearn.metrics._pairwise_distances_reduction import ArgKmin
from sklearn.metrics.pairwise import PAIRWISE_BOOLEAN_FUNCTIONS, check_pairwise_arrays
from sklearn.utils import gen_batches

from hasten import _core, native
from hasten._dropin.adapter import Adapter, Decline, Reject, named
from hasten._dropin.functions import stock_function
from hasten._dropin.neighbors.metrics import require_measured
from hasten._dropin.validation import is_clean, validate_width
from hasten._dropin.versions.unsupervised import DISTANCES_TAKE_FORCE_ALL_FINITE, settle_finiteness
from hasten._fallback import outside_level
from hasten._runtime.device_arrays import is_on_device, like, on_host
from hasten._runtime.execution import run_on
from hasten._runtime.tables import FLOATS, Data, check_before_conversion, floats, is_sparse

adapter = Adapter(parameters="")
_ALIASES = {"l2": "euclidean", "l1": "manhattan", "cityblock": "manhattan", "matching": "hamming"}
_KEEP_THE_TYPE = ("euclidean", "squared_euclidean", "cosine", "nan_euclidean")
_TAKE_SPARSE = ("euclidean", "squared_euclidean", "cosine", "manhattan")
_SEARCHED = (*_TAKE_SPARSE, "sqeuclidean", "chebyshev", "minkowski")
_BATCH_VALUES = 1 << 22
_POWERS = {"manhattan": 1, "chebyshev": math.inf}


def _tables(X: Any, Y: Any) -> tuple[Any, Any, Any]:
    """`check_pairwise_arrays`, and their common type. Y is None if it is X."""
    given = [X] if Y is None or Y is X else [X, Y]
    if any(map(is_on_device, given)) or (
        get_config()["array_api_dispatch"] and any(hasattr(table, "__dlpack__") for table in given)
    ):
        given = [validate_width(table, None, accept_sparse="csr") for table in given]
    elif not all(map(is_clean, given)):
        for table in filter(is_sparse, given):
            check_before_conversion(table)
        try:
            given = list(check_pairwise_arrays(X, Y, ensure_all_finite=False)[: len(given)])
        except (TypeError, ValueError) as error:
            raise Reject(str(error)) from error
    if given[0].shape[1] != given[-1].shape[1]:
        raise Reject
    if any(table.dtype not in FLOATS or max(table.shape) >= 2**31 for table in given):
        raise Decline("the type or the size of a table is not supported")
    return given[0], [*given, None][1], np.result_type(given[0].dtype, given[-1].dtype)


def _metric(metric: Any, options: dict[str, Any], allowed: Any) -> tuple[str, float]:
    """As `hasten.native` names it. Takes the options that it knows."""
    if not isinstance(metric, str):
        raise Decline("the metric is a callable")
    name = _ALIASES.get(metric, metric)
    p = options.pop("p", 2) if name == "minkowski" else 2
    if name == "euclidean" and options.pop("squared", False):
        name = "squared_euclidean"
    if name == "nan_euclidean":
        options.pop("copy", None)
        if isinstance(marker := options.get("missing_values"), Real) and math.isnan(marker):
            del options["missing_values"]
    if name not in allowed:
        raise Decline(f"the metric {metric} is not supported")
    if options:
        raise Decline(f"an argument of the metric is not supported: {', '.join(options)}")
    if not isinstance(p, Real) or not float(p) > 0:
        raise Reject
    return {1: "manhattan", math.inf: "chebyshev"}.get(float(p), name), float(p)


def _require_sparse_metric(name: str, metric: str) -> None:
    """scikit-learn leaves the others to SciPy."""
    if name not in _TAKE_SPARSE or metric == "minkowski":
        raise Reject


def _whitened(metric: str, X: Any, Y: Any, spread: Any) -> list[Any]:
    """Tables whose Euclidean distances are the standardised ones, or Mahalanobis's."""
    columns = X.shape[1]
    if spread is None and (Y is not None or X.shape[0] < 2):
        raise Reject
    if spread is None and metric == "mahalanobis" and columns == 1:
        raise Reject("scikit-learn cannot invert the covariance of one column")
    if metric == "seuclidean":
        variances = (
            native.summarize(X).variance / (1 - 1 / X.shape[0])
            if spread is None
            else np.asarray(spread)
        )
        if variances.shape != (columns,) or not (variances > 0).all():
            raise Decline("the variances are not one positive number for each column")
        factor = np.diag(variances.astype(np.float64) ** -0.5)
    else:
        try:
            matrix = (
                np.linalg.inv(native.covariance(X, ddof=1).covariance)
                if spread is None
                else np.asarray(spread)
            )
            factor = np.linalg.cholesky((matrix + matrix.T) / 2)
        except (np.linalg.LinAlgError, ValueError) as error:
            raise Decline("the inverse covariance is not positive definite") from error
        if factor.shape != (columns, columns) or not np.linalg.cond(factor) < 1e4:
            raise Decline("the inverse covariance is ill-conditioned, or has another size")
    origin = native.summarize(X).mean
    return [
        None if t is None else native.project(t, factor, shift=origin, dtype=np.float64)
        for t in (X, Y)
    ]


def _as_booleans(metric: str, tables: list[Any], given: list[Any]) -> list[Any]:
    if not all(isinstance(table, np.ndarray) for table in given):
        raise Decline("a metric for booleans has tables other than NumPy arrays")
    if any(table.dtype != bool for table in given):
        for table in tables[: len(given)]:
            native.check_finite(given[0] if table is None else table)
        message = f"Data was converted to boolean for metric {metric}"
        warnings.warn(message, DataConversionWarning, outside_level())
    return [None if table is None else (table != 0).astype(np.float32) for table in tables]


def pairwise_distances(
    X: Any,
    Y: Any = None,
    metric: Any = "euclidean",
    *,
    n_jobs: Any = None,
    ensure_all_finite: Any = True,
    **kwds: Any,
) -> Any:
    if metric == "precomputed":  # There is nothing to compute.
        return stock_function("pairwise_distances")(
            X, Y, metric, ensure_all_finite=ensure_all_finite
        )
    whitens = metric in ("seuclidean", "mahalanobis")
    spread = kwds.pop("V" if metric == "seuclidean" else "VI", None) if whitens else None
    name, p = _metric(
        "minkowski" if whitens and not kwds else metric, kwds, _core.Dissimilarity.__members__
    )
    *tables, dtype = _tables(X, Y)
    if any(map(is_sparse, tables)):
        _require_sparse_metric(name, metric)
    if whitens:
        tables = _whitened(metric, tables[0], tables[1], spread)
    if name in PAIRWISE_BOOLEAN_FUNCTIONS:
        tables, dtype = _as_booleans(name, tables, [X] if Y is None else [X, Y]), np.float64
    if name not in _KEEP_THE_TYPE and effective_n_jobs(n_jobs) == 1:
        dtype = np.float64
    elif name not in _KEEP_THE_TYPE and tables[1] is None:
        tables[1] = tables[0]  # In parallel, scikit-learn computes the diagonal like the rest.
    return native.pairwise_distances(
        tables[0], tables[1], metric=name, p=p if p < math.inf else 2, dtype=dtype
    )


@named("pairwise_distances")
def _with_both_names(
    X: Any,
    Y: Any = None,
    metric: Any = "euclidean",
    *,
    n_jobs: Any = None,
    force_all_finite: Any = "deprecated",
    ensure_all_finite: Any = None,
    **kwds: Any,
) -> Any:
    finite = settle_finiteness(force_all_finite, ensure_all_finite)
    return pairwise_distances(X, Y, metric, n_jobs=n_jobs, ensure_all_finite=finite, **kwds)


adapter.replaces(_with_both_names if DISTANCES_TAKE_FORCE_ALL_FINITE else pairwise_distances)


def _by_centers(queries: Any, points: Any, with_distances: bool) -> tuple[Any, Any]:
    """KMeans's assignment is the quicker for many queries and few points. Gives squares."""
    native.check_finite(points)
    points, data = floats(points), Data(queries)
    rows = native.nearest_centers(data.X, points)
    if not with_distances:
        return rows, None
    return rows, run_on("cpu", lambda on: _core.squares_to_rows(on, data.table(on), points, rows))


def _by_matrix(queries: Any, points: Any, name: str, p: float) -> tuple[Any, Any]:
    rows, distances = [], []
    for batch in gen_batches(queries.shape[0], max(_BATCH_VALUES // points.shape[0], 256)):
        matrix = on_host(native.pairwise_distances(queries[batch], points, metric=name, p=p))
        rows.append(matrix.argmin(axis=1))
        distances.append(matrix[np.arange(len(matrix)), rows[-1]])
    return np.concatenate(rows), np.concatenate(distances)


def _nearest(
    X: Any, Y: Any, axis: int, metric: Any, options: Any, with_distances: bool
) -> tuple[Any, Any]:
    name, p = _metric(metric, dict(options or {}), (*_SEARCHED, "correlation", "nan_euclidean"))
    queries, points, dtype = _tables(*((Y, X) if axis == 0 else (X, Y)))
    points = queries if points is None else points
    if name == "minkowski" and p < 1:
        raise Decline("p is less than one")
    is_reduced = ArgKmin.is_usable_for(queries, points, metric)
    if not is_reduced and (is_sparse(queries) or is_sparse(points)):
        _require_sparse_metric(name, metric)
    if name not in _KEEP_THE_TYPE or is_reduced:
        dtype = np.float64
    power: float = 2 if name in ("sqeuclidean", "squared_euclidean") else 1
    is_euclidean = (name == "euclidean" or power == 2) and isinstance(points, np.ndarray)
    most = min(queries.shape[0], 2**31 if is_sparse(queries) else 128 * queries.shape[1])
    if is_euclidean and points.shape[0] <= most and not is_on_device(queries):
        rows, distances = _by_centers(queries, points, with_distances)
        power /= 2
    elif name in _SEARCHED and is_sparse(queries) == is_sparse(points):
        kind = "cosine" if name == "cosine" else "minkowski"
        search = native.NeighborSearch(
            points, metric=kind, p=_POWERS.get(name, p), keeps_index=False
        )
        found = search.nearest(queries, 1)
        rows, distances = found.rows, found.distances
    elif name in _TAKE_SPARSE or not (is_sparse(queries) or is_sparse(points)):
        (rows, distances), power = _by_matrix(on_host(queries), on_host(points), name, p), 1
    else:
        raise Decline("for this metric, both tables must be sparse or both be dense")
    if distances is not None:
        require_measured(distances)
    values = like(X, (distances**power).astype(dtype, copy=False)) if with_distances else None
    return like(X, rows.astype(np.intp, copy=False)), values


@adapter.replaces
def pairwise_distances_argmin_min(
    X: Any, Y: Any, *, axis: int = 1, metric: Any = "euclidean", metric_kwargs: Any = None
) -> Any:
    return _nearest(X, Y, axis, metric, metric_kwargs, with_distances=True)


@adapter.replaces
def pairwise_distances_argmin(
    X: Any, Y: Any, *, axis: int = 1, metric: Any = "euclidean", metric_kwargs: Any = None
) -> Any:
    return _nearest(X, Y, axis, metric, metric_kwargs, with_distances=False)[0]
