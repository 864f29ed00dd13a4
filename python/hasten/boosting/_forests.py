"""Random forests: a single round of `n_estimators` parallel trees."""

from typing import Any

from hasten.boosting._booster import Booster
from hasten.boosting._classifier import BoostingClassifier
from hasten.boosting._estimator import BoostingModel, with_default_objective
from hasten.boosting._regressor import BoostingRegressor

_DEFAULTS = {"learning_rate": 1.0, "subsample": 0.8, "colsample_bynode": 0.8, "reg_lambda": 1e-5}


class _OneRound(BoostingModel):
    def _settings_after(self, earlier: Booster | None) -> dict[str, Any]:
        settings = super()._settings_after(earlier)
        if settings["early_stopping_rounds"] or settings["callbacks"]:
            raise ValueError("a forest has one round, so it takes no early stopping or callbacks")
        if self._parameters()["num_parallel_tree"] is not None:
            raise ValueError(
                "a forest takes its number of trees from n_estimators, not num_parallel_tree"
            )
        if settings["n_estimators"] == 0:
            raise ValueError("a forest needs n_estimators of at least 1")
        return settings | {"num_parallel_tree": settings["n_estimators"], "n_estimators": 1}

    def get_num_boosting_rounds(self) -> int:
        return 1


@with_default_objective("binary:logistic", **_DEFAULTS)
class BoostingRFClassifier(BoostingClassifier, _OneRound):
    """A random forest for classification, in place of `xgboost.XGBRFClassifier`."""


@with_default_objective("reg:squarederror", **_DEFAULTS)
class BoostingRFRegressor(BoostingRegressor, _OneRound):
    """A random forest for regression, in place of `xgboost.XGBRFRegressor`."""
