"""The algorithms themselves: arrays in, results out, no scikit-learn.

X is anything that NumPy can read, a SciPy sparse matrix, or a DLPack array on a GPU. Results with a
row for each of its rows come back where X is, except those of searches and support vector machines;
all others are NumPy arrays. `device` overrides the setting of that name.
"""

import hasten._runtime.libraries  # noqa: F401 (it registers with threadpoolctl)
from hasten._core import ClusterError, DeviceError, InvalidInputError, NonFiniteError
from hasten._public import publish as _publish
from hasten._runtime.spread import SpreadRows
from hasten.native._boosting import BoosterFit, LabelledRows, fit_booster
from hasten.native._collectives import Communicator, over_mpi, over_sockets, over_threads, peers_of
from hasten.native._distances import pairwise_distances
from hasten.native._forest import (
    Bootstrap,
    DecisionTree,
    TreeGrowth,
    grow_forest,
    grow_tree,
    pruning_path,
)
from hasten.native._forest_scores import (
    average_leaves,
    average_out_of_bag,
    decision_paths,
    find_leaves,
    sum_leaves,
)
from hasten.native._hierarchy import (
    Hierarchy,
    SpanningTree,
    cluster_hierarchy,
    hdbscan,
    medoids,
    reachability_tree,
)
from hasten.native._isolation import (
    IsolationFit,
    IsolationTree,
    grow_isolation_forest,
    isolation_scores,
)
from hasten.native._kmeans import KMeansFit, center_distances, fit_kmeans, inertia, nearest_centers
from hasten.native._linear import (
    ElasticNetFit,
    LeastSquaresFit,
    LinearFit,
    fit_elastic_net,
    fit_least_squares,
    fit_logistic,
)
from hasten.native._linear_paths import (
    ElasticNetChoice,
    ElasticNetPath,
    LogisticPaths,
    RidgeChoice,
    choose_elastic_net,
    choose_ridge,
    fit_elastic_net_path,
    fit_logistic_paths,
    score_ridge_folds,
)
from hasten.native._linear_svm import fit_linear_svm
from hasten.native._machine import instruction_set, instruction_sets
from hasten.native._mini_batch_kmeans import (
    MiniBatchKMeansFit,
    fit_mini_batch_kmeans,
    update_mini_batch_kmeans,
)
from hasten.native._mixture import (
    Mixture,
    MixtureFit,
    fit_mixture,
    mixture_labels,
    mixture_log_densities,
    mixture_probabilities,
)
from hasten.native._naive_bayes import (
    ClassCounts,
    ClassMoments,
    category_counts,
    class_counts,
    class_moments,
)
from hasten.native._neighbors import (
    DensityClusters,
    Election,
    LocalOutliers,
    Neighbors,
    NeighborSearch,
    dbscan,
    elect,
    local_outliers,
    weighted_means,
)
from hasten.native._order import quantiles, roc_area
from hasten.native._pca import PcaFit, TruncatedSvdFit, fit_pca, fit_truncated_svd, update_pca
from hasten.native._scores import ScoringModel
from hasten.native._statistics import (
    Covariance,
    Summary,
    check_finite,
    covariance,
    pseudo_inverse,
    squared_mahalanobis,
    summarize,
)
from hasten.native._svm import (
    Kernel,
    SvmFit,
    fit_one_class,
    fit_svc,
    fit_svr,
    predict_svm,
)
from hasten.native._transforms import normalize, project, scale
from hasten.native._tree_model import ModelFile, ScoringTree, TreeModel, category_hash, read_model
from hasten.native._tsne import Embedding, fit_tsne

__all__ = [
    "BoosterFit",
    "Bootstrap",
    "ClassCounts",
    "ClassMoments",
    "ClusterError",
    "Communicator",
    "Covariance",
    "DecisionTree",
    "DensityClusters",
    "DeviceError",
    "ElasticNetChoice",
    "ElasticNetFit",
    "ElasticNetPath",
    "Election",
    "Embedding",
    "Hierarchy",
    "InvalidInputError",
    "IsolationFit",
    "IsolationTree",
    "KMeansFit",
    "Kernel",
    "LabelledRows",
    "LeastSquaresFit",
    "LinearFit",
    "LocalOutliers",
    "LogisticPaths",
    "MiniBatchKMeansFit",
    "Mixture",
    "MixtureFit",
    "ModelFile",
    "NeighborSearch",
    "Neighbors",
    "NonFiniteError",
    "PcaFit",
    "RidgeChoice",
    "ScoringModel",
    "ScoringTree",
    "SpanningTree",
    "SpreadRows",
    "Summary",
    "SvmFit",
    "TreeGrowth",
    "TreeModel",
    "TruncatedSvdFit",
    "average_leaves",
    "average_out_of_bag",
    "category_counts",
    "category_hash",
    "center_distances",
    "check_finite",
    "choose_elastic_net",
    "choose_ridge",
    "class_counts",
    "class_moments",
    "cluster_hierarchy",
    "covariance",
    "dbscan",
    "decision_paths",
    "elect",
    "find_leaves",
    "fit_booster",
    "fit_elastic_net",
    "fit_elastic_net_path",
    "fit_kmeans",
    "fit_least_squares",
    "fit_linear_svm",
    "fit_logistic",
    "fit_logistic_paths",
    "fit_mini_batch_kmeans",
    "fit_mixture",
    "fit_one_class",
    "fit_pca",
    "fit_svc",
    "fit_svr",
    "fit_truncated_svd",
    "fit_tsne",
    "grow_forest",
    "grow_isolation_forest",
    "grow_tree",
    "hdbscan",
    "inertia",
    "instruction_set",
    "instruction_sets",
    "isolation_scores",
    "local_outliers",
    "medoids",
    "mixture_labels",
    "mixture_log_densities",
    "mixture_probabilities",
    "nearest_centers",
    "normalize",
    "over_mpi",
    "over_sockets",
    "over_threads",
    "pairwise_distances",
    "peers_of",
    "predict_svm",
    "project",
    "pruning_path",
    "pseudo_inverse",
    "quantiles",
    "reachability_tree",
    "read_model",
    "roc_area",
    "scale",
    "score_ridge_folds",
    "squared_mahalanobis",
    "sum_leaves",
    "summarize",
    "update_mini_batch_kmeans",
    "update_pca",
    "weighted_means",
]

_publish(globals())
