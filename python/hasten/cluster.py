"""Accelerated subclasses of `sklearn.cluster`'s estimators, for use without a global patch."""

from hasten._dropin.subclasses import subclass

__all__ = ["KMeans"]

KMeans = subclass("KMeans")
