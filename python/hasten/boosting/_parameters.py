"""Turns XGBoost's parameters for bins, trees, sampling and dropout into the library's."""

import ast
import warnings
from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np

from hasten import _core
from hasten._fallback import outside_level
from hasten._runtime.tables import floats
from hasten.boosting._features import Features
from hasten.boosting._settings import RULES


def _sequence(value: Any, name: str) -> list[Any]:
    """XGBoost also takes these written out as text."""
    try:
        value = ast.literal_eval(value.strip() or "()") if isinstance(value, str) else value
        return (
            [value]
            if isinstance(value, Integral) and name == "monotone_constraints"
            else list(value)
        )
    except (TypeError, ValueError, SyntaxError, MemoryError, RecursionError):
        raise ValueError(f"{name} must be a sequence, not {value!r}") from None


def _positions(keys: list[Any], features: Features, name: str) -> list[int]:
    for key in keys:
        if (
            key not in features.positions
            if isinstance(key, str)
            else not (isinstance(key, Integral) and 0 <= int(key) < features.count)
        ):
            raise ValueError(f"{name} names the feature {key!r}, which X does not have")
    return [features.positions[key] if isinstance(key, str) else int(key) for key in keys]


def _monotone(value: Any, features: Features) -> list[int]:
    name = "monotone_constraints"
    value = value if isinstance(value, Mapping) else dict(enumerate(_sequence(value, name)))
    directions = [0] * features.count
    for position, direction in zip(
        _positions(list(value), features, name), value.values(), strict=True
    ):
        if direction not in (-1, 0, 1):
            raise ValueError(f"{name} may hold only -1, 0 and 1, not {direction!r}")
        directions[position] = int(direction)
    return directions


def _seed(state: Any) -> int:
    if isinstance(state, np.random.Generator):
        return int(state.integers(2**31 - 1))
    return (
        int(state.randint(2**31 - 1) if isinstance(state, np.random.RandomState) else state) % 2**64
    )


def _configure_dropout(dropout: _core.DropoutOptions, settings: Mapping[str, Any]) -> None:
    if settings["booster"] != "dart":
        for name in ("rate_drop", "skip_drop", "one_drop", "sample_type", "normalize_type"):
            if settings[name] != RULES[name].default:
                message = f"{name} has no effect unless booster is 'dart'"
                warnings.warn(message, UserWarning, outside_level())
        return
    dropout.rate, dropout.skip = settings["rate_drop"], settings["skip_drop"]
    dropout.at_least_one = bool(settings["one_drop"])
    dropout.by_weight = settings["sample_type"] == "weighted"
    dropout.as_forest = settings["normalize_type"] == "forest"


def engine_parameters(settings: Mapping[str, Any], features: Features) -> _core.BoostingParameters:
    """All but the objective."""
    parameters = _core.BoostingParameters()
    parameters.binning.max_bins = settings["max_bin"]
    parameters.binning.categories = features.category_counts()

    tree = parameters.tree
    tree.growth = _core.Growth[settings["grow_policy"]]
    tree.max_depth, tree.max_leaves = settings["max_depth"], settings["max_leaves"]
    tree.l1, tree.l2, tree.min_gain = (
        settings["reg_alpha"],
        settings["reg_lambda"],
        settings["gamma"],
    )
    tree.min_child_weight = settings["min_child_weight"]
    tree.max_step = settings["max_delta_step"] or 0
    tree.one_hot_below = settings["max_cat_to_onehot"]
    tree.max_split_categories = settings["max_cat_threshold"]
    if settings["monotone_constraints"] is not None:
        tree.monotone = _monotone(settings["monotone_constraints"], features)
    if settings[name := "interaction_constraints"] is not None:
        tree.interactions = [
            _positions(_sequence(group, name), features, name)
            for group in _sequence(settings[name], name)
        ]

    sampling = parameters.sampling
    sampling.seed = _seed(settings["random_state"])
    sampling.rows = settings["subsample"]
    sampling.method = _core.RowSampling[settings["sampling_method"]]
    sampling.features_by_tree = settings["colsample_bytree"]
    sampling.features_by_level = settings["colsample_bylevel"]
    sampling.features_by_node = settings["colsample_bynode"]
    if settings["feature_weights"] is not None:
        sampling.feature_weights = floats(settings["feature_weights"]).ravel().tolist()
    parameters.parallel_trees = settings["num_parallel_tree"]
    _configure_dropout(parameters.dropout, settings)
    return parameters
