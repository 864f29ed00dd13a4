"""Accelerated subclasses of `sklearn.ensemble`'s estimators, which need no patch."""

from hasten._dropin.subclasses import subclass

__all__ = [
    "ExtraTreesClassifier",
    "ExtraTreesRegressor",
    "HistGradientBoostingClassifier",
    "HistGradientBoostingRegressor",
    "IsolationForest",
    "RandomForestClassifier",
    "RandomForestRegressor",
]

ExtraTreesClassifier = subclass("ExtraTreesClassifier")
ExtraTreesRegressor = subclass("ExtraTreesRegressor")
HistGradientBoostingClassifier = subclass("HistGradientBoostingClassifier")
HistGradientBoostingRegressor = subclass("HistGradientBoostingRegressor")
IsolationForest = subclass("IsolationForest")
RandomForestClassifier = subclass("RandomForestClassifier")
RandomForestRegressor = subclass("RandomForestRegressor")
