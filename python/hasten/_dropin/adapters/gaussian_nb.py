from typing import Any

import numpy as np

from hasten import native
from hasten._dropin.adapter import Adapter, Decline, Reject
from hasten._dropin.adapters import naive_bayes, scoring
from hasten._dropin.validation import (
    in_native_order,
    require_fitted,
    require_shape,
    validate,
    validate_weights,
)
from hasten._dropin.versions import fitting
from hasten._dropin.versions.linear import gaussian_type

adapter = Adapter(
    "priors var_smoothing", bypasses="_partial_fit _update_mean_variance", sparse=False
)


def _priors(self: Any, dtype: Any) -> Any:
    priors = np.asarray(self.priors, dtype)
    if priors.shape != self.classes_.shape or not np.isclose(priors.sum(), 1) or priors.min() < 0:
        raise Reject("there must be a prior for each class, none negative, and their sum 1")
    return priors


def _learn(self: Any, X: Any, labels: Any, sample_weight: Any, is_first: bool) -> Any:
    weights, count = validate_weights(sample_weight, X), len(self.classes_)
    found = native.class_moments(X, labels, count, weights)
    if weights is None:
        spread = found.pooled_variances()
    elif np.any((found.weights > 0) & (found.weights <= 1e-8)):
        raise Decline("a class weighs so little that scikit-learn ignores its rows")
    else:
        spread = native.summarize(X).variance
    epsilon = self.var_smoothing * spread.max()
    if is_first:
        dtype = gaussian_type(X.dtype)
        if self.priors is not None:
            self.class_prior_ = _priors(self, dtype)
    else:
        require_fitted(self, "theta_", "var_", "class_count_")
        require_shape(self.class_count_, count)
        for values in (self.theta_, self.var_):
            require_shape(values, count, X.shape[1])
        dtype = self.theta_.dtype
        earlier = native.ClassMoments(self.class_count_, self.theta_, self.var_ - epsilon)
        found = earlier.merged(found)
    self.epsilon_ = (self.var_smoothing * X.dtype.type(1)).dtype.type(epsilon)
    self.theta_, self.var_ = found.means.astype(dtype), (found.variances + epsilon).astype(dtype)
    self.class_count_ = found.weights.astype(dtype)
    if self.priors is None:
        self.class_prior_ = (found.weights / found.weights.sum()).astype(dtype)
    return self


@adapter.replaces
@fitting
def fit(self: Any, X: Any, y: Any, sample_weight: Any = None) -> Any:
    X = validate(self, in_native_order(X), reset=True, dtype="numeric")
    return _learn(self, X, naive_bayes.fresh_labels(self, X, y), sample_weight, True)


@adapter.replaces
@fitting
def partial_fit(self: Any, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Any:
    is_first = getattr(self, "classes_", None) is None
    X = validate(self, in_native_order(X), reset=is_first, dtype="numeric")
    return _learn(self, X, naive_bayes.known_labels(self, X, y, classes), sample_weight, is_first)


def _prepare(self: Any, X: Any) -> tuple[Any, native.ScoringModel, int, Any]:
    require_fitted(self, "theta_", "var_", "class_prior_")
    X = scoring.rows_to_score(self, X)
    count = len(self.classes_)
    require_shape(self.class_prior_, count)
    for values in (self.theta_, self.var_):
        require_shape(values, count, X.shape[1])
    offsets = np.log(self.class_prior_, dtype=np.float64)
    model = native.ScoringModel(self.theta_, offsets, variances=self.var_)
    return X, model, count, np.result_type(X.dtype, self.theta_, self.var_, self.class_prior_)


naive_bayes.add_predictions(adapter, _prepare)
