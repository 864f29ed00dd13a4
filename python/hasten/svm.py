"""Accelerated subclasses of `sklearn.svm`'s estimators, which need no patch."""

from hasten._dropin.subclasses import subclass

__all__ = ["SVC", "SVR", "LinearSVC", "LinearSVR", "NuSVC", "NuSVR", "OneClassSVM"]

LinearSVC = subclass("LinearSVC")
LinearSVR = subclass("LinearSVR")
NuSVC = subclass("NuSVC")
NuSVR = subclass("NuSVR")
OneClassSVM = subclass("OneClassSVM")
SVC = subclass("SVC")
SVR = subclass("SVR")
