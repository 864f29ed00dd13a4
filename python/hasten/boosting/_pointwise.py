"""The `fit` of the estimators whose rows are not grouped into queries."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from hasten.boosting._estimator import BoostingModel
from hasten.boosting._inputs import WholeInputs
from hasten.boosting._rows import Given, eval_sets

if TYPE_CHECKING:
    from typing import Self


class PointwiseModel(BoostingModel):
    def fit(
        self,
        X: Any,
        y: Any,
        *,
        sample_weight: Any = None,
        base_margin: Any = None,
        eval_set: Sequence[tuple[Any, Any]] | None = None,
        verbose: bool | int | None = True,
        xgb_model: Any = None,
        sample_weight_eval_set: Sequence[Any] | None = None,
        base_margin_eval_set: Sequence[Any] | None = None,
        feature_weights: Any = None,
    ) -> "Self":
        """Trains from the start, or adds rounds to a copy of `xgb_model`: a model, or its file.

        y may have a column for each target or label. For `survival:aft` it has two: the lower and
        the upper bound on each row's time.

        `base_margin` replaces the intercept, row by row. The metrics of each (X, y) of `eval_set`
        are recorded after every round, and printed every `verbose` rounds.
        """
        watched = eval_sets(
            eval_set,
            sample_weight_eval_set=sample_weight_eval_set,
            base_margin_eval_set=base_margin_eval_set,
        )
        return self._fit(
            WholeInputs(Given(X, y, sample_weight, base_margin), watched),
            verbose,
            xgb_model,
            feature_weights,
        )
