"""Accelerated subclasses of `sklearn.covariance`'s estimators, for use without a global patch."""

from hasten._dropin.subclasses import subclass

__all__ = ["EmpiricalCovariance"]

EmpiricalCovariance = subclass("EmpiricalCovariance")
