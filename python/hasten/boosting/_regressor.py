from typing import Any

from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score

from hasten._runtime.device_arrays import on_host
from hasten.boosting._estimator import with_default_objective
from hasten.boosting._margin_metrics import metric_of, scored_rows
from hasten.boosting._objectives import Objective
from hasten.boosting._pointwise import PointwiseModel
from hasten.boosting._rows import Given


@with_default_objective("reg:squarederror")
class BoostingRegressor(RegressorMixin, PointwiseModel):  # type: ignore[misc]
    """Boosted trees for regression, in place of `xgboost.XGBRegressor`."""

    _kind = "regressor"

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The coefficient of determination; for `survival:aft`, the mean log-likelihood."""
        booster = self.get_booster()
        if booster._model.objective == "survival:aft":
            scores = self.predict(X, output_margin=True)
            rows = scored_rows(Given(X, y, sample_weight), scores, len(scores))
            objective = Objective("survival:aft", self._settings_after(booster))
            return -metric_of(rows, objective, "aft-nloglik")
        found = on_host(self.predict(X))
        return float(r2_score(on_host(y), found, sample_weight=on_host(sample_weight)))
