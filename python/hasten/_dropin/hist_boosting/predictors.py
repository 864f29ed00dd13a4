"""scikit-learn's `TreePredictor`s from the library's trees, and back."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble._hist_gradient_boosting.common import PREDICTOR_RECORD_DTYPE
from sklearn.ensemble._hist_gradient_boosting.predictor import TreePredictor

from hasten import _core
from hasten._dropin.adapter import Decline

_BINS = 256
Thresholds = Callable[[NDArray[Any]], NDArray[Any]]


def threshold_table(bin_mapper: Any) -> NDArray[np.float64]:
    """For each feature and bin, the highest value in it."""
    table = np.full((len(bin_mapper.bin_thresholds_), _BINS), np.inf)
    for row, cuts in zip(table, bin_mapper.bin_thresholds_, strict=True):
        row[: len(cuts)] = cuts
    return table


class PredictorMaker:
    def __init__(self, bin_mapper: Any, thresholds: NDArray[np.float64], X: NDArray[Any]) -> None:
        self._mapper, self._thresholds = bin_mapper, thresholds
        self._has_missing = {
            j: np.isnan(X[:, j]).any() for j in np.flatnonzero(bin_mapper.is_categorical_)
        }

    def __call__(self, tree: _core.Tree) -> Any:
        value, feature, left, right, sets, missing_left, gain, count, bins, depth = (
            tree.node_table().T
        )
        nodes = np.zeros(len(value), PREDICTOR_RECORD_DTYPE)
        numerical = (left >= 0) & (sets < 0)
        nodes["value"], nodes["gain"], nodes["count"], nodes["depth"] = value, gain, count, depth
        nodes["left"], nodes["right"], nodes["is_leaf"] = (
            np.maximum(left, 0),
            np.maximum(right, 0),
            left < 0,
        )
        nodes["feature_idx"], nodes["missing_go_to_left"] = feature, missing_left
        nodes["is_categorical"], nodes["bin_threshold"] = sets >= 0, bins * numerical
        nodes["num_threshold"] = np.where(
            numerical, self._thresholds[nodes["feature_idx"], nodes["bin_threshold"]], 0
        )
        return TreePredictor(nodes, *self._left_bitsets(nodes, tree.category_sets()))

    def _left_bitsets(self, nodes: NDArray[Any], right_sets: list[list[int]]) -> NDArray[np.uint32]:
        """Those for bins, and those for values. Sets the nodes' places among them."""
        goes_left = np.zeros((2, len(right_sets), _BINS), bool)
        place = 0
        for number, right in zip(np.flatnonzero(nodes["is_categorical"]), right_sets, strict=True):
            node = nodes[number]
            categories = self._mapper.n_bins_non_missing_[node["feature_idx"]]
            if categories == 1:
                # scikit-learn takes this for a numerical split of missing values, and keeps no set.
                node["num_threshold"] = np.inf
                continue
            goes_left[:, place, :categories] = True
            goes_left[:, place, right] = False
            goes_left[0, place, self._mapper.missing_values_bin_idx_] = (
                node["missing_go_to_left"] and self._has_missing[node["feature_idx"]]
            )
            node["bitset_idx"] = place
            place += 1
        return np.packbits(goes_left, axis=2, bitorder="little").view("<u4")


def ensemble_of(
    estimator: Any, rounds: Sequence[Sequence[Any]], thresholds: Thresholds
) -> _core.Ensemble:
    """It is built for each call, because users edit the predictors."""
    predictors = [predictor for trees in rounds for predictor in trees]
    baseline = estimator._baseline_prediction.ravel().tolist()
    if any(len(trees) != len(baseline) for trees in rounds) or not all(
        type(p) is TreePredictor and p.nodes.dtype == PREDICTOR_RECORD_DTYPE for p in predictors
    ):
        raise Decline("the predictors are not those that scikit-learn makes")
    nodes = np.frombuffer(b"".join([p.nodes.tobytes() for p in predictors]), PREDICTOR_RECORD_DTYPE)
    is_leaf = nodes["is_leaf"] != 0
    table = np.empty((len(nodes), 6))
    table[:, 0] = np.where(is_leaf, nodes["value"], thresholds(nodes))
    table[:, 1], table[:, 2], table[:, 3] = nodes["feature_idx"], nodes["left"], nodes["right"]
    table[:, 4] = np.where(nodes["is_categorical"], nodes["bitset_idx"].astype(np.int64), -1)
    table[:, 5] = nodes["missing_go_to_left"]
    table[is_leaf, 2] = -1
    # Unknown categories have become NaN by the time that a tree sees them.
    mapper = estimator._bin_mapper
    known = np.arange(_BINS) < mapper.n_bins_non_missing_[mapper.is_categorical_ != 0].max(
        initial=0
    )
    left_sets = np.concatenate(
        [np.empty((0, 8), np.uint32), *(p.raw_left_cat_bitsets for p in predictors)]
    )
    right_sets = ~left_sets & np.packbits(known, bitorder="little").view("<u4")
    model = _core.Ensemble(_core.Rules.scikit_learn, estimator._n_features, baseline)
    model.add_rounds(
        table, [(len(p.nodes), len(p.raw_left_cat_bitsets)) for p in predictors], right_sets
    )
    return model
