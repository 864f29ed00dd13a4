"""The rounds of a fit, with their metrics and callbacks."""

import contextlib
import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from hasten import _core
from hasten._runtime.device_arrays import DeviceArray, export, is_on_device
from hasten._runtime.execution import execute, execute_spread
from hasten._runtime.progress import counted
from hasten._runtime.spread import Spread
from hasten._runtime.tables import Data, floats
from hasten.boosting._booster import Booster
from hasten.boosting._callbacks import EarlyStopping, EvalsLog, EvaluationMonitor, usable
from hasten.boosting._checkpoints import Checkpoint, Checkpoints
from hasten.boosting._inputs import Inputs
from hasten.boosting._objectives import AFT_PARAMETERS, Objective, metric_named
from hasten.boosting._parameters import engine_parameters
from hasten.boosting._rows import Encode
from hasten.boosting._settings import settings_of


def _shaping_parameters(booster: Booster) -> dict[str, Any]:
    """Those that a model's file keeps, and that more rounds take from it unless they are given."""
    model = booster._model
    stored: dict[str, Any] = {
        name: text for name, text in model.objective_parameters.items() if name in AFT_PARAMETERS
    }
    if scale := stored.get("aft_loss_distribution_scale"):
        stored["aft_loss_distribution_scale"] = float(scale)
    return stored | {
        "booster": "dart" if model.is_dart else None,
        "num_parallel_tree": model.parallel_trees,
    }


def settings_after(earlier: Booster | None, parameters: dict[str, Any]) -> dict[str, Any]:
    given = {name: value for name, value in parameters.items() if value is not None}
    return settings_of(given if earlier is None else _shaping_parameters(earlier) | given)


def _derivative(part: Any, shape: tuple[int, int]) -> Any:
    """What an objective returned, as the library takes it; None if its shape is wrong."""
    part = DeviceArray(part).source if is_on_device(part) else floats(part)
    if tuple(part.shape) not in (shape, (shape[0] * shape[1],)):
        return None
    return export(part if shape[1] == 1 else part.reshape(shape))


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


def _name_of(metric: Any) -> str:
    return metric if isinstance(metric, str) else getattr(metric, "__name__", type(metric).__name__)


class Training:
    """One fit. It changes nothing that it is given."""

    def __init__(
        self,
        settings: dict[str, Any],
        objective: Objective,
        inputs: Inputs,
        earlier: Booster | None,
        verbose: bool | int | None,
    ) -> None:
        self._settings, self._objective, self._earlier = settings, objective, earlier
        self._features = earlier._features if earlier else inputs.features(settings)
        self._inputs, self._ranks = inputs, inputs.ranks
        self._metrics = metrics_of(settings, objective)
        self._callbacks = [usable(callback) for callback in settings["callbacks"]]
        if verbose and self._ranks.rank == 0:
            self._callbacks.append(EvaluationMonitor(period=int(verbose)))
        if settings["early_stopping_rounds"]:
            self._callbacks.append(EarlyStopping(rounds=settings["early_stopping_rounds"]))
        self._parameters = engine_parameters(settings, self._features)
        self.log: EvalsLog = {}

    def run(self, encode: Encode, owner: str) -> Booster:
        """`encode` makes numbers of the targets, and `owner` is for messages."""
        training, watched = self._inputs.rows(
            lambda X: self._features.encode(X, self._settings["missing"], owner), encode
        )
        shape = training.labels.shape[1:]
        self._objective.take_targets(shape)
        self._objective.configure(self._parameters.objective)
        for number, rows in enumerate(watched):
            if rows.labels.shape[1:] != shape:
                raise ValueError(
                    f"the y of set {number} of eval_set has {math.prod(rows.labels.shape[1:])} "
                    f"columns, but that of training has {math.prod(shape)}"
                )
        if spill := self._inputs.spill:
            self._parameters.spill.memory_limit, self._parameters.spill.folder = spill
        self._sets = list(dict.fromkeys([training, *watched]))
        self._watched = [self._sets.index(rows) for rows in watched]
        if isinstance(training.data, Spread):
            return execute_spread(training.data, None, self._run_on)
        return execute(training.data, None, lambda context, _: self._run_on(context))

    def _run_on(self, context: _core.Context) -> Booster:
        # A GPU may have got some way before it ran out of memory.
        self.log = {}
        sets = [rows.borrowed(context, self._objective.outputs) for rows in self._sets]
        with contextlib.closing(_core.Trainer(context, sets, self._parameters)) as trainer:
            booster = self._train(trainer)
        if self._settings["verbosity"] >= 2 and self._ranks.rank == 0:
            for phase, seconds in sorted(context.timings.items(), key=lambda item: -item[1]):
                print(f"{phase:<24}{seconds:9.3f} s")
        # A callback may keep the model that it saw.
        return booster.copy() if self._settings["callbacks"] else booster

    def _train(self, trainer: _core.Trainer) -> Booster:
        booster = Booster._of(self._first_model(trainer))
        booster._learning_rate = self._settings["learning_rate"]
        checkpoints = Checkpoints(
            [callback for callback in self._callbacks if isinstance(callback, Checkpoint)],
            self._ranks,
            lambda: self._identity(trainer, booster),
        )
        booster, first, self.log = checkpoints.resume(booster, self._settings["n_estimators"])
        trainer.start(booster._model.trees)
        own_gradients = self._own_gradients(trainer)
        measures = self._measures(trainer, booster)
        attributes = booster.attributes() if first else {}
        for callback in self._callbacks:
            if callback.before_training(booster) is not booster:
                raise TypeError(
                    "a callback's before_training must return the model that it is given"
                )
        booster.set_attr(**attributes)
        for epoch in counted("rounds", range(first, self._settings["n_estimators"])):
            if self._stops("before_iteration", booster, epoch):
                break
            learning_rate = booster._learning_rate or 0
            trainer.drop_trees(learning_rate)
            for tree in trainer.boost(learning_rate, *own_gradients()):
                booster._model.trees.add(tree)
            trainer.copy_weights_to(booster._model.trees)
            for data, name, measure in measures:
                self.log.setdefault(data, {}).setdefault(name, []).append(measure())
            if self._stops("after_iteration", booster, epoch):
                break
            checkpoints.after_round(booster, epoch + 1, self.log)
        for callback in self._callbacks:
            if not isinstance(booster := callback.after_training(booster), Booster):
                raise TypeError("a callback's after_training must return a model")
        return booster

    def _stops(self, event: str, booster: Booster, epoch: int) -> bool:
        stops = any(getattr(one, event)(booster, epoch, self.log) for one in self._callbacks)
        # The caller's own may look at a clock, and so differ from rank to rank.
        return bool(self._ranks.sum(stops)) if self._settings["callbacks"] else stops

    def _identity(self, trainer: _core.Trainer, first: Booster) -> dict[str, Any]:
        """What a fit must share with the one that it resumes."""
        free = ("n_estimators", "callbacks")
        return {name: value for name, value in self._settings.items() if name not in free} | {
            "random_state": self._parameters.sampling.seed,
            "the fingerprint of the data": trainer.fingerprint(),
            "the number of eval sets": len(self._watched),
            "the number of rounds in xgb_model": first.num_boosted_rounds(),
        }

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
        model.parallel_trees = self._settings["num_parallel_tree"]
        model.is_dart = self._settings["booster"] == "dart" or bool(earlier and earlier.is_dart)
        if earlier:
            if (earlier.link, earlier.trees.outputs, earlier.parallel_trees) != (
                model.link,
                objective.outputs,
                model.parallel_trees,
            ):
                raise ValueError(
                    f"xgb_model, which is {earlier.objective} with "
                    f"{earlier.parallel_trees * earlier.trees.outputs} trees a round, "
                    f"cannot be continued by {objective.name} with "
                    f"{model.parallel_trees * objective.outputs}"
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

    def _own_gradients(self, trainer: _core.Trainer) -> Callable[[], list[Any]]:
        """A callable objective gets arrays of the kind of X."""
        if self._objective.function is None:
            return list
        rows, data = self._sets[0], self._sets[0].data
        holder = data if isinstance(data, Data) else data.empty.data
        objective = rows.bound(self._objective.function, holder)
        shape = (data.rows, self._objective.outputs)

        def derive() -> list[Any]:
            scores = holder.empty(shape[:1] if shape[1] == 1 else shape, np.float32)
            trainer.predict(0, _core.Link.identity, export(scores))
            result = objective(scores) if data.rows else (scores, scores)
            parts = (
                [_derivative(p, shape) for p in result] if isinstance(result, tuple | list) else []
            )
            if len(parts) != 2 or any(part is None for part in parts):
                raise ValueError(
                    "the objective must return a gradient and a hessian, "
                    "each shaped like its scores"
                )
            return parts

        return derive

    def _measures(
        self, trainer: _core.Trainer, booster: Booster
    ) -> list[tuple[str, str, Callable[[], float]]]:
        """The names of each watched set and metric, and what gives the current value."""
        link, raw = booster._model.link, self._objective.function is not None

        def measure_of(number: int, metric: Any) -> Callable[[], float]:
            if isinstance(metric, str):
                return functools.partial(trainer.measure, number, metric_named(metric, link))
            rows = self._sets[number]
            function = rows.of_all_ranks().bound(metric)

            def measure() -> float:
                scores = np.empty((rows.data.rows, self._objective.outputs), np.float32)
                trainer.predict(number, _core.Link.identity if raw else link, scores)
                return float(function(booster._shaped(rows.gathered(scores), raw)))

            return measure

        return [
            (f"validation_{position}", _name_of(metric), measure_of(number, metric))
            for position, number in enumerate(self._watched)
            for metric in self._metrics
        ]
