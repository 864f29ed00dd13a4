"""Code that runs between rounds. XGBoost's own callbacks, and subclasses of them, work too."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any

from hasten.boosting._booster import Booster

EvalsLog = dict[str, dict[str, list[float]]]
_RISING_METRICS = ("auc", "map", "ndcg", "pre", "interval-regression-accuracy")


class TrainingCallback:
    """`epoch` counts this fit's rounds from 0. A round's method returns True to end the fit."""

    def before_training(self, model: Booster) -> Booster:
        return model

    def before_iteration(self, model: Booster, epoch: int, evals_log: EvalsLog) -> bool:
        return False

    def after_iteration(self, model: Booster, epoch: int, evals_log: EvalsLog) -> bool:
        return False

    def after_training(self, model: Booster) -> Booster:
        return model


class LearningRateScheduler(TrainingCallback):
    """As in XGBoost, the rate for an epoch is set after it, and so applies to the next."""

    def __init__(self, learning_rates: Callable[[int], float] | Sequence[float]) -> None:
        self.learning_rates = learning_rates

    def after_iteration(self, model: Booster, epoch: int, evals_log: EvalsLog) -> bool:
        rates = self.learning_rates
        model.set_param("learning_rate", rates(epoch) if callable(rates) else rates[epoch])
        return False


class EvaluationMonitor(TrainingCallback):
    """Prints the metrics every `period` rounds, and after the last."""

    def __init__(self, *, period: int = 1) -> None:
        if period < 1:
            raise ValueError(f"period must be at least 1, not {period}")
        self.period = period
        self._unprinted = ""

    def after_iteration(self, model: Booster, epoch: int, evals_log: EvalsLog) -> bool:
        scores = [
            f"{data}-{metric}:{log[-1]:.5f}"
            for data, logs in evals_log.items()
            for metric, log in logs.items()
        ]
        self._unprinted = "\t".join([f"[{epoch}]", *scores]) if scores else ""
        if epoch % self.period == 0:
            self.after_training(model)
        return False

    def after_training(self, model: Booster) -> Booster:
        if self._unprinted:
            print(self._unprinted, flush=True)
        self._unprinted = ""
        return model


class EarlyStopping(TrainingCallback):
    """Ends a fit once a metric has not improved by more than `min_delta` for `rounds` rounds.

    By default it watches the last metric on the last set, which must rise if its name is that of
    an area under a curve, a ranking metric or AFT's accuracy, and otherwise fall. `save_best`
    drops the rounds after the best.
    """

    def __init__(
        self,
        *,
        rounds: int,
        metric_name: str | None = None,
        data_name: str | None = None,
        maximize: bool | None = None,
        save_best: bool | None = False,
        min_delta: float = 0.0,
    ) -> None:
        if min_delta < 0:
            raise ValueError(f"min_delta must not be negative, but is {min_delta}")
        self.rounds, self.metric_name, self.data_name = rounds, metric_name, data_name
        self.maximize, self.save_best, self.min_delta = maximize, save_best, min_delta

    def before_training(self, model: Booster) -> Booster:
        model.set_attr(best_iteration=None, best_score=None)
        return model

    def after_iteration(self, model: Booster, epoch: int, evals_log: EvalsLog) -> bool:
        if not evals_log:
            raise ValueError("early stopping needs an eval_set, and a metric")
        logs = _chosen(evals_log, self.data_name, "data_name")[1]
        metric, log = _chosen(logs, self.metric_name, "metric_name")
        maximize = self.maximize
        if maximize is None:
            maximize = metric != "mape" and metric.startswith(_RISING_METRICS)
        latest = model.num_boosted_rounds() - 1
        if (
            model.attr("best_score") is None
            or (log[-1] - model.best_score) * (1 if maximize else -1) > self.min_delta
        ):
            model.set_attr(best_score=log[-1], best_iteration=latest)
        return latest - model.best_iteration >= self.rounds

    def after_training(self, model: Booster) -> Booster:
        if not self.save_best or model.attr("best_iteration") is None:
            return model
        best = model[: model.best_iteration + 1]
        best.set_attr(best_score=model.best_score, best_iteration=model.best_iteration)
        return best


def _chosen(options: dict[str, Any], name: str | None, parameter: str) -> tuple[str, Any]:
    name = name or list(options)[-1]
    if name not in options:
        raise ValueError(f"{parameter}={name!r} is not one of {list(options)}")
    return name, options[name]


def usable(callback: Any) -> Any:
    """XGBoost's early stopping insists on its own class of model, and so is replaced with ours."""
    if not all(
        hasattr(callback, name)
        for name, _ in inspect.getmembers(TrainingCallback, inspect.isfunction)
    ):
        raise TypeError(
            f"a callback must have the methods of TrainingCallback, unlike {callback!r}"
        )
    if (type(callback).__module__, type(callback).__name__) != (
        "xgboost.callback",
        "EarlyStopping",
    ):
        return callback
    return EarlyStopping(
        rounds=callback.rounds,
        metric_name=callback.metric_name,
        data_name=callback.data,
        maximize=callback.maximize,
        save_best=callback.save_best,
        min_delta=callback._min_delta,
    )
