"""XGBoost's parameters: their other names, their defaults, and the values that they may take."""

import contextlib
import math
import re
from collections.abc import Callable, Iterator, Mapping
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from hasten._config import config_context


class Rule(NamedTuple):
    default: Any
    expected: str = ""
    accepts: Callable[[Any], bool] = lambda value: True


def _whole(default: int | None, least: int, most: int = 2**31 - 1) -> Rule:
    return Rule(
        default,
        f"an integer from {least} to {most}",
        lambda value: isinstance(value, Integral) and least <= int(value) <= most,
    )


def _real(
    default: float | None,
    expected: str = "of at least 0",
    test: Callable[[float], bool] = lambda x: x >= 0,
) -> Rule:
    return Rule(
        default,
        f"a finite number {expected}",
        lambda value: isinstance(value, Real) and math.isfinite(value) and test(float(value)),
    )


def _choice(*values: Any) -> Rule:
    return Rule(
        values[0],
        " or ".join(map(repr, values)),
        lambda value: np.isscalar(value) and value in values,
    )


_SHARE = _real(1, "above 0 and at most 1", lambda x: 0 < x <= 1)
_CHANCE = _real(0, "from 0 to 1", lambda x: 0 <= x <= 1)
RULES = {
    "n_estimators": _whole(100, 0),
    "learning_rate": _real(0.3),
    "max_depth": _whole(6, 0),
    "max_leaves": _whole(0, 0),
    "max_bin": _whole(256, 2, 65535),
    "grow_policy": _choice("depthwise", "lossguide"),
    "gamma": _real(0),
    "min_child_weight": _real(1),
    "max_delta_step": _real(None),
    "reg_alpha": _real(0),
    "reg_lambda": _real(1),
    "subsample": _SHARE,
    "sampling_method": _choice("uniform", "gradient_based"),
    "colsample_bytree": _SHARE,
    "colsample_bylevel": _SHARE,
    "colsample_bynode": _SHARE,
    "feature_weights": Rule(None),
    "num_parallel_tree": _whole(1, 1),
    "rate_drop": _CHANCE,
    "skip_drop": _CHANCE,
    "one_drop": _choice(False, True),
    "sample_type": _choice("uniform", "weighted"),
    "normalize_type": _choice("tree", "forest"),
    "random_state": Rule(
        0,
        "an integer, a RandomState or a Generator",
        lambda value: isinstance(value, Integral | np.random.RandomState | np.random.Generator),
    ),
    "monotone_constraints": Rule(None),
    "interaction_constraints": Rule(None),
    "missing": Rule(math.nan, "a number", lambda value: isinstance(value, Real)),
    "enable_categorical": _choice(True, False),
    "feature_types": Rule(None),
    "max_cat_to_onehot": _whole(4, 1),
    "max_cat_threshold": _whole(64, 1),
    "objective": Rule(
        None, "a name or a callable", lambda value: isinstance(value, str) or callable(value)
    ),
    "base_score": Rule(None),
    "scale_pos_weight": _real(1),
    "num_class": _whole(None, 0, 2**20),
    "huber_slope": _real(1, "above 0", lambda x: x > 0),
    "quantile_alpha": Rule(None),
    "tweedie_variance_power": _real(1.5, "of at least 1 and below 2", lambda x: 1 <= x < 2),
    "aft_loss_distribution": _choice("normal", "logistic", "extreme"),
    "aft_loss_distribution_scale": _real(1, "above 0", lambda x: x > 0),
    "lambdarank_pair_method": _choice("topk", "mean"),
    "lambdarank_num_pair_per_sample": _whole(None, 1),
    "lambdarank_normalization": _choice(True, False),
    "lambdarank_score_normalization": _choice(True, False),
    "ndcg_exp_gain": _choice(True, False),
    "eval_metric": Rule(()),
    "disable_default_eval_metric": _choice(False, True),
    "early_stopping_rounds": _whole(0, 0),
    "callbacks": Rule((), "a list", lambda value: isinstance(value, list | tuple)),
    "importance_type": _choice("gain", "weight", "cover", "total_gain", "total_cover"),
    "device": Rule(None, "a string", lambda value: isinstance(value, str)),
    "n_jobs": _whole(0, -(2**31)),
    "verbosity": _whole(1, 0, 3),
    "validate_parameters": _choice(True, False),
    # These have other values in XGBoost.
    "booster": _choice("gbtree", "dart"),
    "tree_method": _choice("hist", "auto"),
    "multi_strategy": _choice("one_output_per_tree"),
    "lambdarank_unbiased": _choice(False),
}
_OTHER_NAMES = {
    "eta": "learning_rate",
    "min_split_loss": "gamma",
    "alpha": "reg_alpha",
    "lambda": "reg_lambda",
    "seed": "random_state",
    "nthread": "n_jobs",
}


def canonical(name: str) -> str:
    return _OTHER_NAMES.get(name, name)


def checked(name: str, value: Any) -> Any:
    """The value, or the default in place of None."""
    rule = RULES.get(canonical(name))
    if rule is None:
        raise ValueError(f"Hasten does not support the parameter {name!r}")
    if value is not None and not rule.accepts(value):
        raise ValueError(f"{name}={value!r} is not supported: it must be {rule.expected}")
    return rule.default if value is None else value


def settings_of(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """Every parameter, checked and under its main name."""
    given = {name: checked(name, value) for name, value in parameters.items() if value is not None}
    for other, name in _OTHER_NAMES.items():
        if other in given and given.setdefault(name, given[other]) != given[other]:
            raise ValueError(f"{other} is another name for {name}, but their values differ")
    return {name: given.get(name, rule.default) for name, rule in RULES.items()}


@contextlib.contextmanager
def placed(device: str | None, n_jobs: int | None) -> Iterator[None]:
    """Puts an estimator's own choices, where it has made them, before Hasten's settings."""
    device, n_jobs = checked("device", device), checked("n_jobs", n_jobs)
    settings = {
        "device": device and re.sub("^gpu", "cuda", device),
        "threads": n_jobs and max(n_jobs, 0),
    }
    with config_context(**{name: value for name, value in settings.items() if value}):
        yield
