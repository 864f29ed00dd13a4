"""An isolation forest's scores, from the trees and the path lengths that scikit-learn keeps."""

from typing import Any

import numpy as np
from sklearn.ensemble._iforest import _average_path_length
from sklearn.tree import ExtraTreeRegressor

from hasten import _core
from hasten._dropin.adapter import Decline
from hasten._dropin.forest.serving import unchecked_refusal
from hasten._dropin.versions.trees import bytes_of_nodes
from hasten._runtime.execution import execute
from hasten._runtime.tables import Data, Doubles


def _with_lengths(forest: Any, number: int, columns: int) -> tuple[Any, Any]:
    """A tree's nodes, which name X's columns, and the length of a path that ends in each."""
    member, features = forest.estimators_[number], forest.estimators_features_[number]
    is_subset = forest._max_features != columns
    if type(member) is not ExtraTreeRegressor or "apply" in vars(member):
        raise Decline("some of estimators_ are not scikit-learn's trees")
    nodes = member.tree_.__getstate__()["nodes"]
    lengths = (
        forest._decision_path_lengths[number] + forest._average_path_length_per_tree[number] - 1.0
    )
    if lengths.shape != nodes.shape or member.n_features_in_ != (
        len(features) if is_subset else columns
    ):
        raise Decline("the trees do not fit the forest's other attributes")
    if is_subset:
        nodes = nodes.view(np.uint8).copy().view(nodes.dtype)
        nodes["feature"] = np.asarray(features)[nodes["feature"].clip(0)]
    return bytes_of_nodes(nodes), lengths


def isolation_scores(forest: Any, data: Data) -> Doubles:
    count = len(forest.estimators_)
    parts = (
        forest.estimators_features_,
        forest._decision_path_lengths,
        forest._average_path_length_per_tree,
    )
    if not 0 < count <= min(map(len, parts)):
        raise Decline("the trees do not fit the forest's other attributes")
    arrays = [_with_lengths(forest, number, data.columns) for number in range(count)]
    trees, depths = (
        _core.FittedTrees(arrays, 1, unchecked_refusal(data.sparse)),
        np.empty(data.rows),
    )
    execute(data, None, lambda context, table: trees.sum(context, table, depths[:, None]))
    usual = count * _average_path_length([forest._max_samples])[0]
    if usual == 0:
        return np.full(data.rows, -0.5)
    depths /= -usual
    return np.negative(np.power(2.0, depths, out=depths), out=depths)
