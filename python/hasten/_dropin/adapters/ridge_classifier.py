from typing import Any

import numpy as np
from sklearn.preprocessing import LabelBinarizer
from sklearn.utils.class_weight import compute_sample_weight

from hasten._dropin.adapter import Adapter, Decline, Reject, bypassing
from hasten._dropin.adapters import linear_models, ridge, scoring
from hasten._dropin.targets import (
    checked_targets,
    class_factors,
    class_labels,
    one_column,
    times_factors,
)
from hasten._dropin.validation import validate, validate_weights
from hasten._dropin.versions import fitting
from hasten._dropin.versions.linear import RIDGE_STORES_CLASSES
from hasten._runtime.device_arrays import like, on_host
from hasten._runtime.spread import Along, per_row

adapter = Adapter(f"{ridge.PARAMETERS} class_weight", bypasses="_prepare_data _set_intercept")
adapter.replaces(linear_models.decision_function)
adapter.replaces(scoring.accuracy)


@adapter.replaces
@fitting
def fit(self: Any, X: Any, y: Any, sample_weight: Any = None) -> Any:
    X = validate(self, X, reset=True, accept_sparse=linear_models.SPARSE_FORMATS, dtype="numeric")
    y = checked_targets(y, X, multi_output=True)
    binarizer = LabelBinarizer(pos_label=1, neg_label=-1)
    weights = validate_weights(sample_weight, X)
    if y.ndim == 2 and y.shape[1] > 1:
        if isinstance(y, Along):
            raise Decline("y has several columns")
        signs = binarizer.fit_transform(y).astype(X.dtype)
        if self.class_weight:
            factors = compute_sample_weight(self.class_weight, y)
            weights = validate_weights(factors if weights is None else weights * factors, X)
    else:
        classes, labels = class_labels(one_column(y) if y.ndim == 2 else y, X)
        codes = binarizer.fit_transform(classes).astype(X.dtype)
        signs = per_row(lambda numbers: codes.take(numbers, axis=0), labels)
        if self.class_weight:
            factors = class_factors(self.class_weight, classes, labels, None)
            weights = validate_weights(times_factors(factors, labels, weights), X)
    self._label_binarizer = binarizer
    if RIDGE_STORES_CLASSES:
        self.classes_ = binarizer.classes_
    ridge.fit_targets(self, X, signs, weights)
    return self


@adapter.replaces
@bypassing("decision_function")
def predict(self: Any, X: Any) -> Any:
    if not hasattr(self, "_label_binarizer"):
        raise Reject
    if not self._label_binarizer.y_type_.startswith("multilabel"):
        return linear_models.predict_classes(self, X)
    signs = np.where(on_host(linear_models.decision_function(self, X)) > 0, 1.0, -1.0)
    return like(X, self._label_binarizer.inverse_transform(signs))
