"""Accelerated subclasses of `sklearn.preprocessing`'s estimators, for use without a global patch."""

from hasten._dropin.subclasses import subclass

__all__ = ["MaxAbsScaler", "MinMaxScaler", "Normalizer", "StandardScaler"]

MaxAbsScaler = subclass("MaxAbsScaler")
MinMaxScaler = subclass("MinMaxScaler")
Normalizer = subclass("Normalizer")
StandardScaler = subclass("StandardScaler")
