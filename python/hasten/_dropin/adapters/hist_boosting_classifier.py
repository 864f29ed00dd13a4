from typing import Any

import numpy as np

from hasten._dropin.adapter import Adapter
from hasten._dropin.hist_boosting.fit import BYPASSES, PARAMETERS, fit
from hasten._dropin.hist_boosting.scores import raw_scores, staged_scores
from hasten._runtime.tables import Doubles

adapter = Adapter(f"{PARAMETERS} class_weight", BYPASSES, composites="score", sparse=False)
adapter.replaces(fit)


def _labels(self: Any, scores: Doubles) -> Any:
    return self.classes_[
        scores.argmax(axis=1) if scores.shape[1] > 1 else (scores[:, 0] > 0).astype(np.intp)
    ]


def _decisions(scores: Doubles) -> Doubles:
    return scores if scores.shape[1] > 1 else scores.ravel()


@adapter.replaces
def predict(self: Any, X: Any) -> Any:
    return _labels(self, raw_scores(self, X))


@adapter.replaces
def predict_proba(self: Any, X: Any) -> Any:
    scores = raw_scores(self, X)
    return self._loss.predict_proba(scores)


@adapter.replaces
def decision_function(self: Any, X: Any) -> Any:
    return _decisions(raw_scores(self, X))


@adapter.replaces
def staged_predict(self: Any, X: Any) -> Any:
    return (_labels(self, scores) for scores in staged_scores(self, X))


@adapter.replaces
def staged_predict_proba(self: Any, X: Any) -> Any:
    return (self._loss.predict_proba(scores) for scores in staged_scores(self, X))


@adapter.replaces
def staged_decision_function(self: Any, X: Any) -> Any:
    return (_decisions(scores) for scores in staged_scores(self, X))
