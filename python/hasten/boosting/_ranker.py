from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from hasten._runtime.columns import names_of, without
from hasten._runtime.device_arrays import on_host
from hasten.boosting._booster import Booster
from hasten.boosting._estimator import BoostingModel, IterationRange, Task, with_default_objective
from hasten.boosting._inputs import WholeInputs
from hasten.boosting._margin_metrics import metric_of, scored_rows
from hasten.boosting._objectives import Objective
from hasten.boosting._rows import Given, eval_sets
from hasten.boosting._settings import settings_of
from hasten.boosting._training import metrics_of

if TYPE_CHECKING:
    from typing import Self


def _features_of(X: Any) -> Any:
    return without(X, "qid") if "qid" in (names_of(X) or ()) else X


def _with_queries(given: Given, needed: str) -> Given:
    if "qid" not in (names_of(given.X) or ()):
        if given.qid is None and given.group is None:
            raise ValueError(f"ranking needs {needed}")
        return given
    if given.qid is not None:
        raise ValueError("qid is given both as a column of X and as an argument")
    return given._replace(X=_features_of(given.X), qid=given.X["qid"])


@with_default_objective("rank:ndcg")
class BoostingRanker(BoostingModel):
    """LambdaMART, in place of `xgboost.XGBRanker`. A frame may have a column "qid"."""

    _kind = "ranker"

    def _task(self, y: Any, settings: dict[str, Any], earlier: Booster | None) -> Task:
        task = super()._task(y, settings, earlier)
        if callable(settings["objective"]) or not task.objective.startswith("rank:"):
            raise ValueError(
                f"objective={settings['objective']!r} is not one of the ranking objectives"
            )
        return task

    def _completed(self, given: Given, is_watched: bool) -> Given:
        needed = "eval_qid or eval_group for eval_set" if is_watched else "qid or group"
        return _with_queries(given, needed)

    def fit(
        self,
        X: Any,
        y: Any,
        *,
        group: Any = None,
        qid: Any = None,
        sample_weight: Any = None,
        base_margin: Any = None,
        eval_set: Sequence[tuple[Any, Any]] | None = None,
        eval_group: Sequence[Any] | None = None,
        eval_qid: Sequence[Any] | None = None,
        verbose: bool | int | None = False,
        xgb_model: Any = None,
        sample_weight_eval_set: Sequence[Any] | None = None,
        base_margin_eval_set: Sequence[Any] | None = None,
        feature_weights: Any = None,
    ) -> "Self":
        """`qid` gives each row's query, in order; `group` instead gives the size of each query.

        A weight is that of a whole query. The other arguments are as for `BoostingRegressor.fit`.
        """
        training = self._completed(Given(X, y, sample_weight, base_margin, group, qid), False)
        watched = eval_sets(
            eval_set,
            sample_weight_eval_set=sample_weight_eval_set,
            base_margin_eval_set=base_margin_eval_set,
            eval_group=eval_group,
            eval_qid=eval_qid,
        )
        watched = [self._completed(given, True) for given in watched]
        return self._fit(WholeInputs(training, watched), verbose, xgb_model, feature_weights)

    def predict(
        self,
        X: Any,
        *,
        output_margin: bool = False,
        validate_features: bool = True,
        base_margin: Any = None,
        iteration_range: IterationRange = None,
    ) -> Any:
        """Scores that order the rows of a query, the most relevant highest."""
        return super().predict(
            _features_of(X),
            output_margin=output_margin,
            validate_features=validate_features,
            base_margin=base_margin,
            iteration_range=iteration_range,
        )

    def shap_values(
        self, X: Any, *, interactions: bool = False, iteration_range: IterationRange = None
    ) -> Any:
        return super().shap_values(
            _features_of(X), interactions=interactions, iteration_range=iteration_range
        )

    def apply(self, X: Any, iteration_range: IterationRange = None) -> Any:
        """The number of the leaf that each row reaches in each tree."""
        return super().apply(_features_of(X), iteration_range)

    def score(self, X: Any, y: Any) -> float:
        """The last of `eval_metric`, on a frame with a column "qid"."""
        given = _with_queries(Given(X, y), 'a column "qid" in X to score')
        scores = self.predict(given.X)
        settings = settings_of(self._parameters()) | {"disable_default_eval_metric": False}
        objective = Objective(self.get_booster()._model.objective, settings)
        metric = metrics_of(settings, objective)[-1]
        rows = scored_rows(given, scores, len(scores))
        return (
            float(rows.bound(metric)(on_host(scores)))
            if callable(metric)
            else metric_of(rows, objective, metric)
        )
