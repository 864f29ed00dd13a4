from typing import Any

from hasten._dropin.adapter import Adapter
from hasten._dropin.hist_boosting.fit import BYPASSES, PARAMETERS, fit
from hasten._dropin.hist_boosting.scores import raw_scores, staged_scores

adapter = Adapter(f"{PARAMETERS} quantile", BYPASSES, composites="score", sparse=False)
adapter.replaces(fit)


@adapter.replaces
def predict(self: Any, X: Any) -> Any:
    scores = raw_scores(self, X)
    return self._loss.link.inverse(scores.ravel())


@adapter.replaces
def staged_predict(self: Any, X: Any) -> Any:
    return (self._loss.link.inverse(scores.ravel()) for scores in staged_scores(self, X))
