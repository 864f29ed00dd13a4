"""Accelerated subclasses of `sklearn.tree`'s estimators, which need no patch."""

from hasten._dropin.subclasses import subclass

__all__ = [
    "DecisionTreeClassifier",
    "DecisionTreeRegressor",
    "ExtraTreeClassifier",
    "ExtraTreeRegressor",
]

DecisionTreeClassifier = subclass("DecisionTreeClassifier")
DecisionTreeRegressor = subclass("DecisionTreeRegressor")
ExtraTreeClassifier = subclass("ExtraTreeClassifier")
ExtraTreeRegressor = subclass("ExtraTreeRegressor")
