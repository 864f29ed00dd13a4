from typing import Any

import numpy as np

from hasten._dropin.adapter import Adapter, Decline
from hasten._dropin.adapters import linear_models, linear_svr, scoring
from hasten._dropin.draws import drawing
from hasten._dropin.targets import class_factors, several_classes
from hasten._dropin.validation import validate_weights
from hasten._dropin.versions import fitting

adapter = Adapter(f"{linear_svr.PARAMETERS} penalty multi_class class_weight")
adapter.replaces(linear_models.decision_function)
adapter.replaces(linear_models.predict_classes)
adapter.replaces(scoring.accuracy)
# liblinear's own, since it does not hand `max_iter` to this solver.
_JOINT_SWEEPS = 100_000


@adapter.replaces
@fitting
@drawing
def fit(self: Any, X: Any, y: Any, sample_weight: Any = None) -> Any:
    X, dual = linear_svr.prepare(self, X, self.penalty, self.multi_class)
    classes, labels = several_classes(y, X)
    weights, factors = validate_weights(sample_weight, X), None
    if weights is not None and not np.bincount(labels, weights).all():
        raise Decline("a class has no weight")
    if self.class_weight is not None:
        factors = class_factors(self.class_weight, classes, labels, weights)
        if not 0 < factors.min() <= factors.max() < np.inf:
            raise Decline("a class has no weight")
    is_joint = self.multi_class == "crammer_singer"
    self.classes_ = classes
    linear_svr.solve(
        self,
        X,
        labels.astype(np.float32),
        len(classes),
        weights,
        class_weights=factors,
        l1=self.penalty == "l1",
        dual=dual,
        joint=is_joint,
        max_iter=_JOINT_SWEEPS if is_joint else self.max_iter,
    )
    if is_joint and len(classes) == 2:
        self.coef_ = np.diff(self.coef_, axis=0)
        self.intercept_ = np.diff(self.intercept_) if self.fit_intercept else 0.0
    return self
