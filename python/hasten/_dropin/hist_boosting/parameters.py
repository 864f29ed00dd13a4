"""The estimator's parameters and loss, as the library takes them."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from sklearn._loss import loss as losses

from hasten import _core
from hasten._core import Loss, MetricKind
from hasten._dropin.adapter import Decline
from hasten._dropin.versions.trees import drawn_booster_features

_LOSSES = {
    losses.HalfSquaredError: (Loss.squared, MetricKind.half_squared),
    losses.AbsoluteError: (Loss.absolute, MetricKind.mae),
    losses.PinballLoss: (Loss.quantile, MetricKind.quantile),
    losses.HalfPoissonLoss: (Loss.poisson, MetricKind.half_poisson),
    losses.HalfGammaLoss: (Loss.gamma, MetricKind.half_gamma),
    losses.HalfBinomialLoss: (Loss.logistic, MetricKind.half_binomial),
    losses.HalfMultinomialLoss: (Loss.softmax, MetricKind.half_multinomial),
}
_LEAST_HESSIAN = 1e-3


def native_loss(loss: Any, weighted: bool) -> tuple[Loss, MetricKind | None]:
    """A loss object that was made without the weights leaves them out of its hessians."""
    if type(loss) in _LOSSES and not (weighted and loss.constant_hessian):
        return _LOSSES[type(loss)]
    if not loss.differentiable:
        raise Decline("the loss is an object that refits the leaves in its own way")
    return Loss.custom, None


def _feature_chooser(
    self: Any, groups: list[set[int]] | None
) -> Callable[[Sequence[int]], list[int]]:
    """scikit-learn's draw for a node. It is over the allowed features in the order of their set."""

    def choose(path: Sequence[int]) -> list[int]:
        allowed = np.arange(self._n_features)
        if groups is not None:
            allowed = np.fromiter(set().union(*(g for g in groups if g.issuperset(path))), np.intp)
        count = max(1, math.ceil(self.max_features * len(allowed)))
        chosen: list[int] = drawn_booster_features(
            self._feature_subsample_rng, allowed, count
        ).tolist()
        return chosen

    return choose


def engine_parameters(
    self: Any, loss: Loss, monotone: Any, groups: list[set[int]] | None
) -> _core.BoostingParameters:
    """All but the bins."""
    parameters = _core.BoostingParameters()
    parameters.rules = _core.Rules.scikit_learn
    parameters.objective.loss = loss
    parameters.objective.outputs = self.n_trees_per_iteration_
    if loss == Loss.quantile:
        parameters.objective.quantiles = [self._loss.closs.quantile]
    tree = parameters.tree
    tree.growth = _core.Growth.lossguide
    tree.max_depth, tree.max_leaves = self.max_depth or 0, self.max_leaf_nodes or 0
    tree.min_child_rows, tree.min_child_weight = self.min_samples_leaf, _LEAST_HESSIAN
    tree.l2 = self.l2_regularization
    tree.monotone = monotone.tolist()
    if self.max_features < 1:
        tree.choose_features = _feature_chooser(self, groups)
    elif groups is not None:
        tree.interactions = [list(group) for group in groups]
    return parameters
