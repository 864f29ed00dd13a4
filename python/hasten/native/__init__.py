"""The algorithms themselves: arrays in, results out, no scikit-learn.

X is anything that NumPy can read, a SciPy sparse matrix, or a DLPack array on a GPU. Results with a
row for each of its rows come back where X is; all others are NumPy arrays of float64. `device`
overrides the setting of that name.
"""

import hasten._runtime.libraries  # noqa: F401 (it registers with threadpoolctl)
from hasten._core import DeviceError, NonFiniteError, instruction_set, instruction_sets
from hasten.native._kmeans import KMeansFit, center_distances, fit_kmeans, inertia, nearest_centers
from hasten.native._pca import PcaFit, fit_pca, update_pca
from hasten.native._statistics import (
    Covariance,
    Summary,
    check_finite,
    covariance,
    pseudo_inverse,
    squared_mahalanobis,
    summarize,
)
from hasten.native._transforms import normalize, project, scale

__all__ = [
    "Covariance",
    "DeviceError",
    "KMeansFit",
    "NonFiniteError",
    "PcaFit",
    "Summary",
    "center_distances",
    "check_finite",
    "covariance",
    "fit_kmeans",
    "fit_pca",
    "inertia",
    "instruction_set",
    "instruction_sets",
    "nearest_centers",
    "normalize",
    "project",
    "pseudo_inverse",
    "scale",
    "squared_mahalanobis",
    "summarize",
    "update_pca",
]
