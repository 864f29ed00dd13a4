"""Accelerated copies of `sklearn.metrics`'s functions, which need no patch."""

from hasten._dropin.functions import twin

__all__ = [
    "pairwise_distances",
    "pairwise_distances_argmin",
    "pairwise_distances_argmin_min",
    "roc_auc_score",
]

pairwise_distances = twin("pairwise_distances")
pairwise_distances_argmin = twin("pairwise_distances_argmin")
pairwise_distances_argmin_min = twin("pairwise_distances_argmin_min")
roc_auc_score = twin("roc_auc_score")
