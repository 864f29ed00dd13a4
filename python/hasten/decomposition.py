"""Accelerated subclasses of `sklearn.decomposition`'s estimators, which need no patch."""

from hasten._dropin.subclasses import subclass

__all__ = ["PCA", "IncrementalPCA", "TruncatedSVD"]

IncrementalPCA = subclass("IncrementalPCA")
PCA = subclass("PCA")
TruncatedSVD = subclass("TruncatedSVD")
