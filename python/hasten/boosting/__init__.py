"""Gradient-boosted trees, with XGBoost's scikit-learn interface and its model files.

scikit-learn is imported with the first estimator; `Booster` and the callbacks do without it.
"""

import importlib as _importlib
import typing as _typing

from hasten._public import publish as _publish
from hasten.boosting._booster import Booster
from hasten.boosting._callbacks import (
    EarlyStopping,
    EvaluationMonitor,
    LearningRateScheduler,
    TrainingCallback,
)
from hasten.boosting._checkpoints import Checkpoint

__all__ = [
    "Booster",
    "BoostingClassifier",
    "BoostingRFClassifier",
    "BoostingRFRegressor",
    "BoostingRanker",
    "BoostingRegressor",
    "Checkpoint",
    "EarlyStopping",
    "EvaluationMonitor",
    "LearningRateScheduler",
    "TrainingCallback",
]

_ESTIMATORS = {
    "BoostingClassifier": "_classifier",
    "BoostingRFClassifier": "_forests",
    "BoostingRFRegressor": "_forests",
    "BoostingRanker": "_ranker",
    "BoostingRegressor": "_regressor",
}

if _typing.TYPE_CHECKING:
    from hasten.boosting._classifier import BoostingClassifier
    from hasten.boosting._forests import BoostingRFClassifier, BoostingRFRegressor
    from hasten.boosting._ranker import BoostingRanker
    from hasten.boosting._regressor import BoostingRegressor
else:

    def __getattr__(name):
        if name not in _ESTIMATORS:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(_importlib.import_module(f"{__name__}.{_ESTIMATORS[name]}"), name)

    def __dir__():
        return [*globals(), *_ESTIMATORS]


_publish(globals())
