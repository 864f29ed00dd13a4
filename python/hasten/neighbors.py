"""Accelerated subclasses of `sklearn.neighbors`'s estimators, which need no patch."""

from hasten._dropin.subclasses import subclass

__all__ = [
    "KNeighborsClassifier",
    "KNeighborsRegressor",
    "KNeighborsTransformer",
    "LocalOutlierFactor",
    "NearestNeighbors",
    "RadiusNeighborsClassifier",
    "RadiusNeighborsRegressor",
]

KNeighborsClassifier = subclass("KNeighborsClassifier")
KNeighborsRegressor = subclass("KNeighborsRegressor")
KNeighborsTransformer = subclass("KNeighborsTransformer")
LocalOutlierFactor = subclass("LocalOutlierFactor")
NearestNeighbors = subclass("NearestNeighbors")
RadiusNeighborsClassifier = subclass("RadiusNeighborsClassifier")
RadiusNeighborsRegressor = subclass("RadiusNeighborsRegressor")
