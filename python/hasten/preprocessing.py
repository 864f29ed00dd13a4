"""Accelerated subclasses of `sklearn.preprocessing`'s estimators, which need no patch."""

from hasten._dropin.subclasses import subclass

__all__ = ["MaxAbsScaler", "MinMaxScaler", "Normalizer", "RobustScaler", "StandardScaler"]

MaxAbsScaler = subclass("MaxAbsScaler")
MinMaxScaler = subclass("MinMaxScaler")
Normalizer = subclass("Normalizer")
RobustScaler = subclass("RobustScaler")
StandardScaler = subclass("StandardScaler")
