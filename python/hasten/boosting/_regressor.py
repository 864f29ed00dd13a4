from sklearn.base import RegressorMixin

from hasten.boosting._estimator import with_default_objective
from hasten.boosting._pointwise import PointwiseModel


@with_default_objective("reg:squarederror")
class BoostingRegressor(RegressorMixin, PointwiseModel):  # type: ignore[misc]
    """Boosted trees for regression, in place of `xgboost.XGBRegressor`."""

    _kind = "regressor"
