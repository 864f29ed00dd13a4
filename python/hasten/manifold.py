"""Accelerated subclasses of `sklearn.manifold`'s estimators, which need no patch."""

from hasten._dropin.subclasses import subclass

__all__ = ["TSNE"]

TSNE = subclass("TSNE")
