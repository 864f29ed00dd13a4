"""The rounds of a fit, with their metrics and callbacks."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hasten import _core
from hasten._runtime.execution import execute
from hasten._runtime.progress import counted
from hasten._runtime.tables import Data, Doubles, floats
from hasten.boosting._booster import Booster, margins_of
from hasten.boosting._callbacks import EarlyStopping, EvalsLog, EvaluationMonitor, usable
from hasten.boosting._features import Features
from hasten.boosting._objectives import Objective, metric_named
from hasten.boosting._parameters import engine_parameters


@dataclass(eq=False)
class Rows:
    data: Data
    labels: Doubles
    weights: Doubles | None = None
    base_margin: Any = None
    query_sizes: NDArray[np.int64] = field(default_factory=lambda: np.empty(0, np.int64))

    def borrowed(self, context: _core.Context, outputs: int) -> _core.LabelledRows:
        margins = margins_of(self.base_margin, self.data.rows, outputs)
        return _core.LabelledRows(
            self.data.table(context), self.labels, self.weights, margins, self.query_sizes
        )

    def call(self, function: Callable[..., Any], predictions: NDArray[Any]) -> Any:
        """A user's objective or metric."""
        weights = {} if self.weights is None else {"sample_weight": self.weights.astype(np.float32)}
        return function(self.labels.astype(np.float32), predictions, **weights)


def metrics_of(settings: dict[str, Any], objective: Objective) -> list[Any]:
    """Names, and then callables, which is the order in which XGBoost reports them."""
    given = settings["eval_metric"]
    given = list(given) if isinstance(given, list | tuple) else [given]
    if not all(isinstance(metric, str) or callable(metric) for metric in given):
        raise ValueError(
            f"eval_metric must hold names or callables, not {settings['eval_metric']!r}"
        )
    names = list(dict.fromkeys(metric for metric in given if isinstance(metric, str)))
    for name in names:
        metric_named(name, _core.Link.identity)
    if not names and not settings["disable_default_eval_metric"]:
        names = [objective.default_metric()]
    return names + [metric for metric in given if callable(metric)]


class Training:
    """One fit. It changes nothing that it is given."""

    def __init__(
        self,
        settings: dict[str, Any],
        objective: Objective,
        features: Features,
        earlier: Booster | None,
        verbose: bool | int | None,
    ) -> None:
        self._settings, self._objective, self._features, self._earlier = (
            settings,
            objective,
            features,
            earlier,
        )
        self._metrics = metrics_of(settings, objective)
        self._callbacks = [usable(callback) for callback in settings["callbacks"]]
        if verbose:
            self._callbacks.append(EvaluationMonitor(period=int(verbose)))
        if settings["early_stopping_rounds"]:
            self._callbacks.append(EarlyStopping(rounds=settings["early_stopping_rounds"]))
        self._parameters = engine_parameters(settings, features)
        objective.configure(self._parameters.objective)
        self.log: EvalsLog = {}

    def run(self, training: Rows, watched: list[Rows]) -> Booster:
        self._sets = list(dict.fromkeys([training, *watched]))
        self._watched = [self._sets.index(rows) for rows in watched]
        return execute(training.data, None, lambda context, _: self._run_on(context))

    def _run_on(self, context: _core.Context) -> Booster:
        sets = [rows.borrowed(context, self._objective.outputs) for rows in self._sets]
        trainer = _core.Trainer(context, sets, self._parameters)
        booster = Booster._of(self._first_model(trainer))
        booster._learning_rate = self._settings["learning_rate"]
        trainer.start(booster._model.trees)
        for callback in self._callbacks:
            if callback.before_training(booster) is not booster:
                raise TypeError(
                    "a callback's before_training must return the model that it is given"
                )
        for epoch in counted("rounds", range(self._settings["n_estimators"])):
            if any(
                callback.before_iteration(booster, epoch, self.log) for callback in self._callbacks
            ):
                break
            for tree in trainer.boost(booster._learning_rate or 0, *self._own_gradients(trainer)):
                booster._model.trees.add(tree)
            self._measure(trainer, booster)
            if any(
                callback.after_iteration(booster, epoch, self.log) for callback in self._callbacks
            ):
                break
        for callback in self._callbacks:
            if not isinstance(booster := callback.after_training(booster), Booster):
                raise TypeError("a callback's after_training must return a model")
        if self._settings["verbosity"] >= 2:
            for phase, seconds in sorted(context.timings.items(), key=lambda item: -item[1]):
                print(f"{phase:<24}{seconds:9.3f} s")
        # A callback may keep the model that it saw.
        return booster.copy() if self._settings["callbacks"] else booster

    def _first_model(self, trainer: _core.Trainer) -> _core.XgboostModel:
        objective, features = self._objective, self._features
        earlier = None if self._earlier is None else self._earlier._model
        base_scores = earlier.base_scores if earlier else objective.given_base_scores()
        if base_scores is None:
            base_scores = objective.base_scores_of(trainer.estimate_intercepts())
        model = _core.XgboostModel(objective.name, features.count, base_scores)
        model.objective_parameters = objective.stored_parameters()
        model.feature_names, model.feature_types, model.categories = (
            features.names,
            features.types,
            features.labels,
        )
        if earlier:
            if (earlier.link, earlier.trees.outputs, earlier.parallel_trees) != (
                model.link,
                objective.outputs,
                1,
            ):
                raise ValueError(
                    f"xgb_model, which is {earlier.objective} with "
                    f"{earlier.parallel_trees * earlier.trees.outputs} trees a round, "
                    f"cannot be continued by {objective.name} with {objective.outputs}"
                )
            if self._settings["base_score"] is not None and not np.allclose(
                objective.given_base_scores() or 0, base_scores
            ):
                raise ValueError(
                    f"base_score differs from that of xgb_model, which is {base_scores}"
                )
            model.trees = earlier.trees
            model.attributes = {
                key: value
                for key, value in earlier.attributes.items()
                if key not in ("best_score", "best_iteration")
            }
        return model

    def _predictions(
        self, trainer: _core.Trainer, number: int, link: _core.Link
    ) -> NDArray[np.float32]:
        return np.asarray(trainer.predictions(number, link), np.float32).reshape(
            -1, self._objective.outputs
        )

    def _own_gradients(self, trainer: _core.Trainer) -> list[Doubles]:
        if self._objective.function is None:
            return []
        scores = self._predictions(trainer, 0, _core.Link.identity)
        result = self._sets[0].call(
            self._objective.function, scores[:, 0] if scores.shape[1] == 1 else scores
        )
        parts = [floats(part) for part in result] if isinstance(result, tuple | list) else []
        if len(parts) != 2 or any(
            part.shape not in (scores.shape, (scores.size,)) for part in parts
        ):
            raise ValueError(
                "the objective must return a gradient and a hessian, each shaped like its scores"
            )
        return [np.ascontiguousarray(part, np.float64).reshape(-1) for part in parts]

    def _measure(self, trainer: _core.Trainer, booster: Booster) -> None:
        link, raw = booster._model.link, self._objective.function is not None
        for position, number in enumerate(self._watched):
            for metric in self._metrics:
                if isinstance(metric, str):
                    name, value = metric, trainer.measure(number, metric_named(metric, link))
                else:
                    scores = self._predictions(
                        trainer, number, _core.Link.identity if raw else link
                    )
                    name = getattr(metric, "__name__", type(metric).__name__)
                    value = float(self._sets[number].call(metric, booster._shaped(scores, raw)))
                self.log.setdefault(f"validation_{position}", {}).setdefault(name, []).append(value)
