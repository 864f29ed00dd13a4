"""Fits a forest: the rows that its trees draw, the trees, and the scores out of the bag."""

import warnings
from typing import Any

import numpy as np
from sklearn.ensemble._bootstrap import _get_n_samples_bootstrap
from sklearn.exceptions import DataConversionWarning
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import type_of_target

from hasten import _core
from hasten._config import get_config
from hasten._dropin.adapter import Decline, Reject
from hasten._dropin.forest import growth
from hasten._dropin.forest.serving import borrowed
from hasten._dropin.validation import checked_weights
from hasten._dropin.versions import COLUMN_WARNING, UNSCORED_WARNING
from hasten._fallback import outside_level
from hasten._runtime.device_arrays import on_host
from hasten._runtime.execution import execute, run_on
from hasten._runtime.random import drawn_unless_failing
from hasten._runtime.tables import Data, Doubles, doubles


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
    rules = growth.growth_of(template, X, targets, bins=get_config()["forest_bins"])
    kept = list(getattr(forest, "estimators_", ())) if forest.warm_start else []
    uses_draws = forest.max_samples is not None or forest.oob_score
    if forest.n_estimators < len(kept) or (uses_draws and not forest.bootstrap):
        raise Reject
    if (
        forest.oob_score
        and targets.classes
        and type_of_target(targets.values) == "multiclass-multioutput"
    ):
        raise Reject
    _set_weights(forest, X, targets, sample_weight)
    if targets.is_column:
        _warn(COLUMN_WARNING, DataConversionWarning)

    data = Data(X)
    if is_growing := forest.n_estimators > len(kept):
        with drawn_unless_failing(
            check_random_state(forest.random_state), forest.n_estimators
        ) as seeds:
            kept += _grow(forest, template, data, targets, rules, seeds[len(kept) :])
    else:
        forest.estimator_._compute_missing_values_in_feature_mask(on_host(X), type(forest).__name__)
        _warn("Warm-start fitting without increasing n_estimators does not fit new trees.")
    forest.estimators_ = kept
    if forest.oob_score and (is_growing or not hasattr(forest, "oob_score_")):
        _score_out_of_bag(forest, data, targets)
    growth.set_classes(forest, targets.classes, targets.class_counts.tolist())


def _warn(message: str, category: type[Warning] = UserWarning) -> None:
    warnings.warn(message, category, outside_level())


def _set_weights(forest: Any, X: Any, targets: growth.Targets, sample_weight: Any) -> None:
    forest._n_samples, forest.n_outputs_ = targets.values.shape
    weights = None
    if sample_weight is not None:
        weights = checked_weights(sample_weight, X)
    if targets.classes and forest.class_weight is not None:
        factors = forest._validate_y_class_weight(targets.given, weights)[1]
        weights = factors if weights is None else weights if factors is None else weights * factors
    growth.require_usable(weights)
    forest._sample_weight, forest._n_samples_bootstrap = weights, None
    if forest.bootstrap:
        forest._n_samples_bootstrap = _get_n_samples_bootstrap(
            X.shape[0], forest.max_samples, weights
        )
        if forest._n_samples_bootstrap >= 2**31:
            raise Decline("each tree would draw 2^31 rows or more")


def _bootstrap(forest: Any) -> tuple[int, Doubles | None]:
    """The number of draws, and the cumulative chances as NumPy's `choice` rounds them."""
    weights = forest._sample_weight
    if not forest.bootstrap or weights is None:
        return int(forest._n_samples_bootstrap or 0), None
    cumulative = np.cumsum(weights / weights.sum(), dtype=np.float64)
    return int(forest._n_samples_bootstrap), cumulative / cumulative[-1]


def _grow(
    forest: Any,
    template: Any,
    data: Data,
    targets: growth.Targets,
    rules: _core.TreeGrowth,
    seeds: Any,
) -> list[Any]:
    trees = [object.__new__(type(template)) for _ in seeds]
    numbers = [np.arange(count, dtype=np.float64) for count in targets.class_counts]

    def receive(number: int, grown: growth.GrownTree) -> None:
        if forest.verbose > 1:
            print(f"building tree {number + 1} of {len(trees)}")
        vars(trees[number]).update(vars(template), random_state=int(seeds[number]))
        growth.adopt(trees[number], grown, data.columns, targets)
        growth.set_classes(
            trees[number], [own.copy() for own in numbers], targets.class_counts.copy()
        )

    weights = None if forest.bootstrap else doubles(forest._sample_weight)
    balances = bool(forest.bootstrap) and forest.class_weight == "balanced_subsample"
    arguments = targets.values, targets.class_counts, weights, rules, *_bootstrap(forest), balances
    seeds = seeds.astype(np.uint32)
    execute(
        data,
        None,
        lambda context, table: _core.grow_forest(context, table, *arguments, seeds, receive),
    )
    return trees


def _score_out_of_bag(forest: Any, data: Data, targets: growth.Targets) -> None:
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
    arguments = *_bootstrap(forest), seeds, means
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
