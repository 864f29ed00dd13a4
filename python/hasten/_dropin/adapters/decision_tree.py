from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import Bunch, check_random_state, compute_sample_weight

from hasten import _core, native
from hasten._dropin.adapter import Adapter, Reject, bypassing
from hasten._dropin.adapters import scoring
from hasten._dropin.forest import growth
from hasten._dropin.forest.serving import Query
from hasten._dropin.validation import validate_weights
from hasten._dropin.versions import fitting
from hasten._dropin.versions.trees import bytes_of_nodes
from hasten._runtime.execution import run_on
from hasten._runtime.random import drawn_unless_failing

adapter = Adapter(
    parameters=f"{growth.PARAMETERS} splitter",
    bypasses="_fit _prune_tree _validate_X_predict _support_missing_values "
    "_compute_missing_values_in_feature_mask",
)
adapter.replaces(scoring.by_kind)


@adapter.replaces
@fitting
def fit(self: Any, X: Any, y: Any, sample_weight: Any = None, check_input: bool = True) -> Any:
    X = growth.features(self, X, reset=True)
    targets = growth.targets_of(self, X, y)
    weights = validate_weights(sample_weight, X)
    if targets.classes and self.class_weight is not None:
        weights = compute_sample_weight(self.class_weight, targets.given) * (
            1 if weights is None else weights
        )
    growth.require_usable(weights)
    # Unchecked, scikit-learn's search for the best split does not expect missing values.
    expects_nan = growth.takes_nan(self, X) if check_input else self.splitter == "random"
    rules, values = growth.growth_of(self, X, targets, expects_nan=expects_nan), targets.values
    if weights is not None and type(X) is np.ndarray and 2 * np.count_nonzero(weights) < len(X):
        # Bagging chooses a few rows by their weights.
        if check_input:
            self._compute_missing_values_in_feature_mask(X.astype(np.float32, copy=False))
        rows = np.flatnonzero(weights)
        X, values, weights = X[rows], values[rows], weights[rows]
    with (
        drawn_unless_failing(check_random_state(self.random_state), 1) as (seed,),
        growth.naming_nan(X),
    ):
        grown = native.grow_tree(
            X, values, rules, weights, n_classes=targets.class_counts, seed=int(seed)
        )
    growth.adopt(self, grown, X.shape[1], targets)
    growth.set_classes(self, targets.classes, targets.class_counts)
    return self


def _query(self: Any, X: Any, check_input: bool = True) -> Query:
    if "tree_" not in vars(self):
        raise Reject
    return Query(self, [self], X, check_input)


@adapter.replaces
def predict(self: Any, X: Any, check_input: bool = True) -> Any:
    return _query(self, X, check_input).predictions()


@adapter.replaces
def predict_proba(self: Any, X: Any, check_input: bool = True) -> Any:
    return _query(self, X, check_input).probabilities()


@adapter.replaces
@bypassing("predict_proba")
def predict_log_proba(self: Any, X: Any) -> Any:
    return _query(self, X).probabilities(logarithms=True)


@adapter.replaces
def apply(self: Any, X: Any, check_input: bool = True) -> Any:
    return _query(self, X, check_input).leaves(is_single=True)


@adapter.replaces
def decision_path(self: Any, X: Any, check_input: bool = True) -> Any:
    return _query(self, X, check_input).paths()[0]


@adapter.replaces
@bypassing("fit")
def cost_complexity_pruning_path(self: Any, X: Any, y: Any, sample_weight: Any = None) -> Any:
    whole = fit(clone(self).set_params(ccp_alpha=0.0), X, y, sample_weight)
    nodes = bytes_of_nodes(whole.tree_.__getstate__()["nodes"])
    costs, impurities = run_on("cpu", lambda context: _core.pruning_path(context, nodes))
    return Bunch(ccp_alphas=costs, impurities=impurities)
