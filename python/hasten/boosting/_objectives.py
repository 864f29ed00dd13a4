"""XGBoost's objectives and metrics, by name."""

import re
import warnings
from typing import Any, NamedTuple

import numpy as np

from hasten import _core
from hasten._core import Link, Loss
from hasten._fallback import outside_level
from hasten._runtime.tables import floats
from hasten.boosting._settings import RULES


class Kind(NamedTuple):
    loss: Loss
    metric: str
    """The default one. Parameters in braces are filled in."""
    parameters: tuple[str, ...] = ()
    """Those that it reads, which a model file keeps."""


_WEIGHT = ("scale_pos_weight",)
_RANKING = (*(name for name in RULES if name.startswith("lambdarank_")), "ndcg_exp_gain")
AFT_PARAMETERS = ("aft_loss_distribution", "aft_loss_distribution_scale")
_KINDS = {
    "reg:squarederror": Kind(Loss.squared, "rmse", _WEIGHT),
    "reg:squaredlogerror": Kind(Loss.squared_log, "rmsle"),
    "reg:absoluteerror": Kind(Loss.absolute, "mae"),
    "reg:pseudohubererror": Kind(Loss.pseudo_huber, "mphe", ("huber_slope",)),
    "reg:quantileerror": Kind(Loss.quantile, "quantile", ("quantile_alpha",)),
    "reg:logistic": Kind(Loss.logistic, "rmse", _WEIGHT),
    "reg:gamma": Kind(Loss.gamma, "gamma-deviance", _WEIGHT),
    "reg:tweedie": Kind(
        Loss.tweedie, "tweedie-nloglik@{tweedie_variance_power:g}", ("tweedie_variance_power",)
    ),
    "count:poisson": Kind(Loss.poisson, "poisson-nloglik", ("max_delta_step",)),
    "binary:logistic": Kind(Loss.logistic, "logloss", _WEIGHT),
    "binary:logitraw": Kind(Loss.logistic, "logloss", _WEIGHT),
    "binary:hinge": Kind(Loss.hinge, "error"),
    "multi:softprob": Kind(Loss.softmax, "mlogloss", ("num_class",)),
    "multi:softmax": Kind(Loss.softmax, "mlogloss", ("num_class",)),
    "rank:pairwise": Kind(Loss.pairwise, "ndcg{top}", _RANKING),
    "rank:ndcg": Kind(Loss.ndcg, "ndcg{top}", _RANKING),
    "rank:map": Kind(Loss.map, "map{top}", _RANKING),
    "survival:cox": Kind(Loss.cox, "cox-nloglik"),
    "survival:aft": Kind(Loss.aft, "aft-nloglik", AFT_PARAMETERS),
}
_ONE_TARGET = (Loss.softmax, Loss.quantile, Loss.pairwise, Loss.ndcg, Loss.map, Loss.cox)
_METRIC_READING = {"huber_slope": "mphe", "quantile_alpha": "quantile", "ndcg_exp_gain": "ndcg"}
_PARAMETERS = sorted(
    {name for kind in _KINDS.values() for name in kind.parameters} - {"max_delta_step"}
)


def _as_text(value: Any) -> str:
    if isinstance(value, list):
        return f"[{','.join(map(_as_text, value))}]"
    return value if isinstance(value, str) else f"{float(value):.10g}"


class Objective:
    """A named objective with its parameters. It completes the settings that depend on it."""

    def __init__(self, name: str, settings: dict[str, Any]) -> None:
        self.name = "reg:squarederror" if name == "reg:linear" else name
        if self.name not in _KINDS:
            raise ValueError(
                f"objective={name!r} is not supported; the objectives are {', '.join(_KINDS)}"
            )
        self._kind, self._settings = _KINDS[self.name], settings
        self.function = settings["objective"] if callable(settings["objective"]) else None
        self._warn_of_unused()
        loss = self._kind.loss
        if settings["max_delta_step"] is None:
            settings["max_delta_step"] = 0.7 if loss == Loss.poisson else 0
        self._takes_top = settings["lambdarank_pair_method"] == "topk"
        if settings["lambdarank_num_pair_per_sample"] is None:
            settings["lambdarank_num_pair_per_sample"] = 32 if self._takes_top else 1
        quantiles = settings["quantile_alpha"]
        if isinstance(quantiles, str):
            quantiles = quantiles.strip("[]() ").split(",")
        settings["quantile_alpha"] = [] if quantiles is None else floats(quantiles).ravel().tolist()
        self.outputs: int = 1
        if loss in (Loss.softmax, Loss.quantile):
            self.outputs = (
                settings["num_class"] if loss == Loss.softmax else len(settings["quantile_alpha"])
            )
            if not self.outputs:
                raise ValueError(f"objective={name!r} needs {self._kind.parameters[0]}")
        self._targets = 1

    def take_targets(self, shape: tuple[int, ...]) -> None:
        """Given the shape of a row of y, which is empty if that is one value."""
        if self._kind.loss == Loss.aft:
            if shape != (2,):
                raise ValueError(
                    "objective='survival:aft' needs a y with two columns: the lower and the upper "
                    "bound on each row's time"
                )
        elif shape:
            if self._kind.loss in _ONE_TARGET:
                raise ValueError(
                    f"y should be a 1d array for objective={self.name!r}, "
                    f"but has {shape[0]} columns"
                )
            if shape[0] > 2**20:
                raise ValueError(f"y has {shape[0]} columns, but a model has at most 2^20 outputs")
            self.outputs = self._targets = shape[0]

    def _warn_of_unused(self) -> None:
        metrics = str(self._settings["eval_metric"])
        for name in _PARAMETERS:
            value, default = self._settings[name], RULES[name].default
            is_set = value is not None if default is None else value != default
            is_read = (
                self.function is None or name == "num_class"
            ) and name in self._kind.parameters
            if (
                is_set
                and not is_read
                and not (name in _METRIC_READING and _METRIC_READING[name] in metrics)
            ):
                objective = "a callable objective" if self.function else self.name
                warnings.warn(
                    f"{name} has no effect with {objective}", UserWarning, outside_level()
                )

    def configure(self, objective: _core.Objective) -> None:
        settings = self._settings
        objective.loss = self._kind.loss if self.function is None else Loss.custom
        objective.outputs, objective.targets = self.outputs, self._targets
        objective.noise = _core.Noise[settings["aft_loss_distribution"]]
        objective.noise_scale = settings["aft_loss_distribution_scale"]
        objective.quantiles = settings["quantile_alpha"]
        objective.huber_slope = settings["huber_slope"]
        objective.tweedie_power = settings["tweedie_variance_power"]
        objective.poisson_damping = settings["max_delta_step"]
        if self._kind.parameters == _WEIGHT and self.function is None:
            objective.positive_weight = settings["scale_pos_weight"]
        ranking = objective.ranking
        ranking.draws_pairs = not self._takes_top
        ranking.pairs = settings["lambdarank_num_pair_per_sample"]
        ranking.normalizes = bool(settings["lambdarank_normalization"])
        ranking.divides_by_distance = bool(settings["lambdarank_score_normalization"])
        ranking.exponential_gain = bool(settings["ndcg_exp_gain"])

    def stored_parameters(self) -> dict[str, str]:
        stored = {name: _as_text(self._settings[name]) for name in self._kind.parameters}
        return stored | ({"lambdarank_bias_norm": "1"} if self._kind.parameters == _RANKING else {})

    def given_base_scores(self) -> list[float] | None:
        given = self._settings["base_score"]
        if given is None:
            return None if self.function is None else [0.5] * self.outputs
        scores: list[float] = floats(given).ravel().tolist()
        if len(scores) not in (1, self.outputs):
            raise ValueError(
                f"base_score must be one number, or one for each of the {self.outputs} outputs"
            )
        return scores * (self.outputs // len(scores))

    def base_scores_of(self, intercepts: list[float]) -> list[float]:
        """A model file keeps the intercepts as predictions."""
        scores = np.array(intercepts)
        if self._kind.loss == Loss.logistic:
            scores = 1 / (1 + np.exp(-scores))
        elif self._kind.loss in (Loss.poisson, Loss.gamma, Loss.tweedie, Loss.cox, Loss.aft):
            scores = np.exp(scores)
        return list(scores)

    def default_metric(self) -> str:
        top = f"@{self._settings['lambdarank_num_pair_per_sample']}" if self._takes_top else ""
        return self._kind.metric.format(**self._settings, top=top)


def metric_named(name: str, link: Link) -> _core.Metric:
    match = re.fullmatch(r"([a-z]+(?:-[a-z]+)*)(?:@(\d*\.?\d+))?(-?)", name)
    base, number, minus = match.groups() if match else ("", None, "")
    kind = _core.MetricKind.__members__.get(base.replace("-", "_"))
    ranks = base in ("ndcg", "map", "pre")
    defaults = {"error": 0.5, "tweedie-nloglik": 1.5, "ndcg": 0, "map": 0, "pre": 0}
    if (
        kind is None
        or base.startswith("half")
        or (minus and not ranks)
        or (number and base not in defaults)
    ):
        raise ValueError(f"eval_metric={name!r} is not supported")
    return _core.Metric(kind, link, float(number or defaults.get(base, 0)), 0 if minus else 1)
