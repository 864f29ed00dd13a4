"""What differs between versions in least squares, ridge and naive Bayes."""

import warnings
from typing import Any

import numpy as np
import scipy

from hasten._dropin.adapter import Decline, Reject
from hasten._dropin.versions import VERSION
from hasten._fallback import outside_level

GCV_BY_SVD_NEEDS_DENSE = VERSION >= (1, 9)
SEARCH_WEIGHS_SCORES = VERSION >= (1, 7)
RIDGE_STORES_CLASSES = VERSION >= (1, 8)
SAG_WARNING = "The max_iter was reached which means the coef_ did not converge"
SPARSE_SAG_WARNING = (
    '"sag" solver requires many iterations to fit an intercept with sparse inputs. Either set the '
    'solver to "auto" or "sparse_cg", or set a low "tol" and a high "max_iter" (especially if '
    "inputs are not standardized)."
)


def least_squares_cutoff(estimator: Any, X: Any) -> float:
    """The share of the largest singular value up to which `LinearRegression` sees a zero."""
    eps = np.finfo(X.dtype).eps
    cutoff = estimator.tol if VERSION >= (1, 9) else max(X.shape) * eps
    return float(cutoff if cutoff < 1 else eps / 2)  # LAPACK's rule.


def reported_rank(rank: int) -> Any:
    """`LinearRegression.rank_` comes from SciPy, which from 1.18 on gives a NumPy integer."""
    return np.int64(rank) if np.lib.NumpyVersion(scipy.__version__) >= "1.18.0" else rank


def settle_storage(ridge: Any) -> bool:
    """Whether `RidgeCV` keeps `cv_results_`. Before 1.7, the parameter has a second name."""
    if VERSION >= (1, 7):
        return bool(ridge.store_cv_results)
    ridge._store_cv_results = ridge.store_cv_results or False
    if ridge.store_cv_values != "deprecated":
        if ridge.store_cv_results is not None:
            raise Reject("store_cv_values and store_cv_results are both set")
        message = (
            "'store_cv_values' is deprecated in version 1.5 and will be removed in 1.7. Use "
            "'store_cv_results' instead."
        )
        warnings.warn(message, FutureWarning, outside_level())
        ridge._store_cv_results = ridge.store_cv_values
    return bool(ridge._store_cv_results)


def leave_one_out_type(given: Any, checked: Any) -> Any:
    """Of `RidgeCV`'s results. From 1.8 on, an array of floats keeps its type; a frame has none."""
    own = getattr(given, "dtype", np.dtype(np.float64))
    if not isinstance(own, np.dtype):
        return checked.dtype
    if VERSION == (1, 8) and own.kind != "f":
        raise Decline("this version of scikit-learn rounds the coefficients to the type of X")
    return own if own.kind == "f" and VERSION >= (1, 8) else np.float64


def chosen_alpha(alphas: Any, best: list[int]) -> Any:
    """`RidgeCV.alpha_`, which before 1.8 has the type of the candidates."""
    chosen = alphas[best].astype(np.float64 if VERSION >= (1, 8) else alphas.dtype)
    return chosen if len(chosen) > 1 else float(chosen[0]) if VERSION >= (1, 8) else chosen[0]


def gaussian_type(dtype: Any) -> Any:
    return dtype if VERSION >= (1, 8) else np.float64
