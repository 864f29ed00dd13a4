from typing import Any

from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score

from hasten._runtime.device_arrays import on_host
from hasten.boosting._estimator import with_default_objective
from hasten.boosting._pointwise import PointwiseModel


@with_default_objective("reg:squarederror")
class BoostingRegressor(RegressorMixin, PointwiseModel):  # type: ignore[misc]
    """Boosted trees for regression, in place of `xgboost.XGBRegressor`."""

    _kind = "regressor"

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The coefficient of determination."""
        found = on_host(self.predict(X))
        return float(r2_score(on_host(y), found, sample_weight=on_host(sample_weight)))
