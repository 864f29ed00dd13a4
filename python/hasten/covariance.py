"""Accelerated subclasses of `sklearn.covariance`'s estimators, which need no patch."""

from hasten._dropin.subclasses import subclass

__all__ = ["EmpiricalCovariance"]

EmpiricalCovariance = subclass("EmpiricalCovariance")
