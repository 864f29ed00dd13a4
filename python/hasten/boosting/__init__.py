"""Gradient-boosted trees, with XGBoost's scikit-learn interface and its model files."""

from hasten.boosting._booster import Booster
from hasten.boosting._callbacks import (
    EarlyStopping,
    EvaluationMonitor,
    LearningRateScheduler,
    TrainingCallback,
)
from hasten.boosting._checkpoints import Checkpoint
from hasten.boosting._classifier import BoostingClassifier
from hasten.boosting._forests import BoostingRFClassifier, BoostingRFRegressor
from hasten.boosting._ranker import BoostingRanker
from hasten.boosting._regressor import BoostingRegressor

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

# Pickles name a class by its module, and only this one is sure to stay.
for _name in __all__:
    globals()[_name].__module__ = __name__
