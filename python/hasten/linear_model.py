"""Accelerated estimators and functions of `sklearn.linear_model`, which need no patch."""

from hasten._dropin.functions import twin
from hasten._dropin.subclasses import subclass

__all__ = [
    "ElasticNet",
    "ElasticNetCV",
    "Lasso",
    "LassoCV",
    "LinearRegression",
    "LogisticRegression",
    "LogisticRegressionCV",
    "Ridge",
    "RidgeCV",
    "RidgeClassifier",
    "enet_path",
    "lasso_path",
]

ElasticNet = subclass("ElasticNet")
ElasticNetCV = subclass("ElasticNetCV")
Lasso = subclass("Lasso")
LassoCV = subclass("LassoCV")
LinearRegression = subclass("LinearRegression")
LogisticRegression = subclass("LogisticRegression")
LogisticRegressionCV = subclass("LogisticRegressionCV")
Ridge = subclass("Ridge")
RidgeCV = subclass("RidgeCV")
RidgeClassifier = subclass("RidgeClassifier")
enet_path = twin("enet_path")
lasso_path = twin("lasso_path")
