"""Accelerated subclasses of `sklearn.mixture`'s estimators, which need no patch."""

from hasten._dropin.subclasses import subclass

__all__ = ["GaussianMixture"]

GaussianMixture = subclass("GaussianMixture")
