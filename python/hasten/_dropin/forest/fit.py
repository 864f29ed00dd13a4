"""Fits a forest: the rows that its trees draw, the trees, and the scores out of the bag."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.exceptions import DataConversionWarning
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import type_of_target

from hasten import _core, native
from hasten._config import get_config
from hasten._dropin.adapter import Decline, Reject
from hasten._dropin.forest import growth
from hasten._dropin.forest.serving import borrowed
from hasten._dropin.validation import checked_weights
from hasten._dropin.versions import COLUMN_WARNING, UNSCORED_WARNING
from hasten._dropin.versions.trees import (
    FORESTS_DRAW_BY_WEIGHT,
    bootstrap_draws,
    class_factors,
    require_numerical_splits,
)
from hasten._fallback import outside_level
from hasten._runtime.device_arrays import on_host
from hasten._runtime.execution import run_on
from hasten._runtime.random import drawn_unless_failing
from hasten._runtime.tables import Data
from hasten.native._forest import grow_each


def fit_forest(forest: Any, X: Any, y: Any, sample_weight: Any) -> None:
    X = growth.features(forest, X, reset=True)
    targets = growth.targets_of(forest, X, y)
    forest._validate_estimator()
    template = forest._make_estimator(append=False)
    if (
        not type(template).__module__.startswith("sklearn.tree.")
        or template.splitter != type(template)().splitter
        or getattr(template, "class_weight", None) is not None
    ):
        raise Decline("the forest's tree has been replaced")
    bins, expects_nan = get_config()["forest_bins"], growth.takes_nan(template, X)
    rules = growth.growth_of(template, X, targets, bins=bins, expects_nan=expects_nan)
    kept = list(getattr(forest, "estimators_", ())) if forest.warm_start else []
    require_numerical_splits(kept)
    uses_draws = forest.max_samples is not None or forest.oob_score
    if forest.n_estimators < len(kept) or (uses_draws and not forest.bootstrap):
        raise Reject
    if (
        forest.oob_score
        and targets.classes
        and type_of_target(targets.values) == "multiclass-multioutput"
    ):
        raise Reject
    weights, bootstrap = _sampling(forest, X, targets, sample_weight)
    if targets.is_column:
        _warn(COLUMN_WARNING, DataConversionWarning)

    data = Data(X)
    if is_growing := forest.n_estimators > len(kept):
        generator = check_random_state(forest.random_state)
        with (
            drawn_unless_failing(generator, int(forest.n_estimators)) as seeds,
            growth.naming_nan(X),
            growth.declining_weightless(weights),
        ):
            seeds = seeds[len(kept) :]
            trees, receive = _receiver(forest, template, data, targets, seeds)
            labels = targets.values, targets.class_counts, weights
            grow_each(data, *labels, rules, bootstrap, seeds, receive)
        kept += trees
    else:
        forest.estimator_._compute_missing_values_in_feature_mask(on_host(X), type(forest).__name__)
        _warn("Warm-start fitting without increasing n_estimators does not fit new trees.")
    forest.estimators_ = kept
    if bootstrap and forest.oob_score and (is_growing or not hasattr(forest, "oob_score_")):
        _score_out_of_bag(forest, data, targets, bootstrap)
    growth.set_classes(forest, targets.classes, targets.class_counts.tolist())


def _warn(message: str, category: type[Warning] = UserWarning) -> None:
    warnings.warn(message, category, outside_level())


def _sampling(
    forest: Any, X: Any, targets: growth.Targets, sample_weight: Any
) -> tuple[Any, native.Bootstrap | None]:
    """The weights that the trees see, and how they draw their rows."""
    forest._n_samples, forest.n_outputs_ = targets.values.shape
    weights = None
    if sample_weight is not None:
        weights = checked_weights(sample_weight, X)
    if targets.classes and forest.class_weight is not None:
        factors = class_factors(forest, targets.given, weights)
        weights = factors if weights is None else weights if factors is None else weights * factors
    growth.require_usable(weights)
    forest._n_samples_bootstrap = None
    if FORESTS_DRAW_BY_WEIGHT:
        forest._sample_weight = weights
    if not forest.bootstrap:
        return weights, None
    forest._n_samples_bootstrap = bootstrap_draws(X.shape[0], forest.max_samples, weights)
    if forest._n_samples_bootstrap >= 2**31:
        raise Decline("each tree would draw 2^31 rows or more")
    weights, chances = (None, weights) if FORESTS_DRAW_BY_WEIGHT else (weights, None)
    return weights, native.Bootstrap(
        draws=int(forest._n_samples_bootstrap),
        chances=chances,
        balances_classes=forest.class_weight == "balanced_subsample",
    )


def _receiver(
    forest: Any, template: Any, data: Data, targets: growth.Targets, seeds: Any
) -> tuple[list[Any], Callable[[int, native.DecisionTree], None]]:
    """Estimators, and what fills each with its tree."""
    trees = [object.__new__(type(template)) for _ in seeds]
    numbers = [np.arange(count, dtype=np.float64) for count in targets.class_counts]

    def receive(number: int, grown: native.DecisionTree) -> None:
        if forest.verbose > 1:
            print(f"building tree {number + 1} of {len(trees)}")
        vars(trees[number]).update(vars(template), random_state=int(seeds[number]))
        growth.adopt(trees[number], grown, data.columns, targets)
        growth.set_classes(
            trees[number], [own.copy() for own in numbers], targets.class_counts.copy()
        )

    return trees, receive


def _score_out_of_bag(
    forest: Any, data: Data, targets: growth.Targets, bootstrap: native.Bootstrap
) -> None:
    if not all(type(tree.random_state) is int for tree in forest.estimators_):
        raise Decline("the random_state of a tree is not an integer")
    trees, shape = borrowed([tree.tree_ for tree in forest.estimators_], _core.Refusal.nothing)
    if (
        shape != (forest.n_outputs_, targets.class_counts.max(initial=1))
        or len(set(targets.class_counts)) > 1
    ):
        raise Reject
    seeds = np.array([tree.random_state for tree in forest.estimators_], np.uint32)
    means = np.empty((data.rows, shape[0] * shape[1]))
    arguments = *bootstrap._bound(data.rows), seeds, means
    if run_on(
        "cpu", lambda context: trees.average_out_of_bag(context, data.table(context), *arguments)
    ):
        _warn(UNSCORED_WARNING)
    default_score = accuracy_score if targets.classes else r2_score
    score = forest.oob_score if callable(forest.oob_score) else default_score
    if targets.classes:
        shares = means.reshape(data.rows, *shape).transpose(0, 2, 1)
        forest.oob_decision_function_ = np.ascontiguousarray(
            shares[:, :, 0] if shape[0] == 1 else shares
        )
        forest.oob_score_ = score(targets.values, forest.oob_decision_function_.argmax(axis=1))
    else:
        forest.oob_prediction_ = means[:, 0] if shape[0] == 1 else means
        forest.oob_score_ = score(targets.values, forest.oob_prediction_)
