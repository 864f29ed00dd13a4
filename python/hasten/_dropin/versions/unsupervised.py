"""What differs between versions of scikit-learn for clusters, embeddings and distances."""

import importlib
import warnings
from typing import Any

import numpy as np

from hasten._dropin.adapter import Reject
from hasten._dropin.versions import VERSION
from hasten._fallback import outside_level

COVARIANCE_CONVERTS_TO_FLOATS = VERSION >= (1, 10)
GRAPHS_ARE_WIDE = VERSION >= (1, 9)
MIXTURES_KEEP_FLOAT32 = VERSION >= (1, 7)
MIXTURES_KEEP_BOUNDS = VERSION >= (1, 7)
MIXTURES_TAKE_A_NAMESPACE = VERSION >= (1, 8)
TIED_MIXTURES_EXPAND_SQUARES = VERSION >= (1, 10)
PCA_CHECKS_COORDINATES = VERSION >= (1, 8)
TSNE_STARTS_FROM_SPARSE_PCA = VERSION >= (1, 8)
TSNE_AVOIDS_A_CONSTANT_START = VERSION >= (1, 10)
TSNE_PCA_SOLVER = "auto" if VERSION >= (1, 8) else "randomized"
KMEANS_SCALES_A_ZERO_TOLERANCE = VERSION >= (1, 10)
WEIGHTED_NEIGHBORS_KEEP_FLOAT32 = VERSION >= (1, 10)
DISTANCES_TAKE_FORCE_ALL_FINITE = VERSION < (1, 8)


def scaled_scalar(value: float, dtype: Any) -> Any:
    """In the type of a NumPy scalar times a Python number, which before NumPy 2 is float64."""
    return (dtype.type(1) * 1.0).dtype.type(value)


def scaled_array_type(dtype: Any) -> Any:
    """That of an array times a float64 scalar, which before NumPy 2 is the array's own."""
    return (np.empty(0, dtype) * np.float64(1)).dtype


def mixture_score(mean: np.floating[Any]) -> Any:
    return float(mean) if VERSION >= (1, 8) else mean


def settle_finiteness(force_all_finite: Any, ensure_all_finite: Any) -> Any:
    """Up to 1.7, the parameter has a deprecated name too."""
    deprecation = importlib.import_module("sklearn.utils.deprecation")
    return deprecation._deprecate_force_all_finite(force_all_finite, ensure_all_finite)


def settle_iterations(tsne: Any) -> int:
    """In 1.6, `max_iter` may be None, or be given as `n_iter`."""
    if VERSION >= (1, 7):
        return int(tsne.max_iter)
    tsne._max_iter = tsne.max_iter or 1000
    if tsne.n_iter != "deprecated":
        if tsne.max_iter is not None:
            raise Reject
        message = "'n_iter' was renamed to 'max_iter' in version 1.5 and will be removed in 1.7."
        warnings.warn(message, FutureWarning, outside_level())
        tsne._max_iter = tsne.n_iter
    return int(tsne._max_iter)
