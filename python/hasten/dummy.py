"""Accelerated subclasses of `sklearn.dummy`'s estimators, which need no patch."""

from hasten._dropin.subclasses import subclass

__all__ = ["DummyRegressor"]

DummyRegressor = subclass("DummyRegressor")
