"""Accelerated subclasses of `sklearn.cluster`'s estimators, which need no patch."""

from hasten._dropin.subclasses import subclass

__all__ = ["KMeans"]

KMeans = subclass("KMeans")
