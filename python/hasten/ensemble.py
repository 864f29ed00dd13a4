"""Accelerated subclasses of `sklearn.ensemble`'s estimators, which need no patch."""

from hasten._dropin.subclasses import subclass

__all__ = ["HistGradientBoostingClassifier", "HistGradientBoostingRegressor"]

HistGradientBoostingClassifier = subclass("HistGradientBoostingClassifier")
HistGradientBoostingRegressor = subclass("HistGradientBoostingRegressor")
