"""Accelerated subclasses of `sklearn.cluster`'s estimators, which need no patch."""

from hasten._dropin.subclasses import subclass

__all__ = ["DBSCAN", "HDBSCAN", "KMeans", "MiniBatchKMeans"]

DBSCAN = subclass("DBSCAN")
HDBSCAN = subclass("HDBSCAN")
KMeans = subclass("KMeans")
MiniBatchKMeans = subclass("MiniBatchKMeans")
