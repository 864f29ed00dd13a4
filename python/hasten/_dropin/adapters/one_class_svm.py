from typing import Any

import numpy as np
from sklearn.utils.validation import _num_samples

from hasten._dropin.adapter import Adapter, bypassing
from hasten._dropin.adapters import libsvm
from hasten._runtime.device_arrays import like, on_host

adapter = Adapter(
    parameters=f"{libsvm.PARAMETERS} nu", bypasses=libsvm.BYPASSED, composites="fit_predict"
)


@adapter.replaces
def fit(self: Any, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
    libsvm.fit(self, X, np.ones(_num_samples(X)), sample_weight)
    self.offset_ = -self._intercept_
    return self


@adapter.replaces
@bypassing("_decision_function")
def decision_function(self: Any, X: Any) -> Any:
    return like(X, libsvm.predicted(self, X, "decisions")[:, 0])


@adapter.replaces
def score_samples(self: Any, X: Any) -> Any:
    return like(X, on_host(self.decision_function(X)) + self.offset_)


@adapter.replaces
def predict(self: Any, X: Any) -> Any:
    return like(X, np.where(libsvm.predicted(self, X, "decisions")[:, 0] > 0, 1, -1))
