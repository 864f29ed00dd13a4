"""Predictions from the arrays of scikit-learn's trees, which are read anew at each call."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_classifier
from sklearn.tree._tree import Tree

from hasten import _core
from hasten._dropin.adapter import Decline, Reject
from hasten._dropin.forest.growth import features, naming_nan, takes_nan
from hasten._dropin.versions import sparse_result
from hasten._dropin.versions.trees import (
    PATHS_FOLLOW_NAN,
    SPARSE_ROWS_FOLLOW_NAN,
    bytes_of_nodes,
    require_numerical_splits,
)
from hasten._runtime.device_arrays import like, taken
from hasten._runtime.execution import execute
from hasten._runtime.tables import Data, Doubles, is_sparse
from hasten.native._statistics import check_finite


def borrowed(trees: list[Any], refusal: _core.Refusal) -> tuple[_core.FittedTrees, tuple[int, int]]:
    """Also the shape of a node's values."""
    if not trees or any(type(tree) is not Tree for tree in trees):
        raise Decline("the trees are not those that scikit-learn makes")
    states = [tree.__getstate__() for tree in trees]
    shape = states[0]["values"].shape[1:]
    if any(state["values"].shape[1:] != shape for state in states):
        raise Decline("the trees differ in their classes or outputs")
    arrays = [(bytes_of_nodes(state["nodes"]), state["values"]) for state in states]
    return _core.FittedTrees(arrays, shape[0] * shape[1], refusal), shape


def unchecked_refusal(sparse: bool) -> _core.Refusal:
    """For rows that scikit-learn takes as they are. What is refused falls back."""
    is_followed = SPARSE_ROWS_FOLLOW_NAN or not sparse
    return _core.Refusal.nothing if is_followed else _core.Refusal.infinity_and_nan


class Query:
    """Rows for the trees of an estimator. Results are where X is."""

    def __init__(
        self, estimator: Any, members: list[Any], X: Any, check_input: bool = True
    ) -> None:
        require_numerical_splits([estimator, *members])
        if check_input:
            X = features(estimator, X, reset=False)
            takes = takes_nan(members[0], X)
            refusal = _core.Refusal.infinity if takes else _core.Refusal.infinity_and_nan
        else:
            is_plain = X.format == "csr" if is_sparse(X) else isinstance(X, np.ndarray)
            if not is_plain or X.dtype != np.float32 or X.shape[1:] != (estimator.n_features_in_,):
                raise Reject
            refusal = unchecked_refusal(is_sparse(X))
        if any(member.n_features_in_ != X.shape[1] for member in members):
            raise Reject
        self._estimator, self._X, self._data = estimator, X, Data(X)
        self._sources = [member.tree_ for member in members]
        self._trees, self._shape = borrowed(self._sources, refusal)

    def _means(self) -> Doubles:
        """For each row, output and class."""
        if self._shape != (
            self._estimator.n_outputs_,
            np.max(getattr(self._estimator, "n_classes_", 1)),
        ):
            raise Decline("the trees do not have the estimator's classes or outputs")
        out = np.empty((self._data.rows, self._shape[0] * self._shape[1]))
        execute(self._data, None, lambda context, table: self._trees.average(context, table, out))
        return out.reshape(len(out), *self._shape)

    def _shares(self) -> list[Doubles]:
        means, counts = self._means(), np.atleast_1d(self._estimator.n_classes_)
        return [np.ascontiguousarray(means[:, k, :count]) for k, count in enumerate(counts)]

    def probabilities(self, logarithms: bool = False) -> Any:
        results = [like(self._X, np.log(own) if logarithms else own) for own in self._shares()]
        return results[0] if len(results) == 1 else results

    def predictions(self) -> Any:
        if not is_classifier(self._estimator):
            means = self._means()[:, :, 0]
            return like(self._X, means[:, 0] if means.shape[1] == 1 else means)
        winners = [
            (own[:, 1] > own[:, 0]).astype(np.intp) if own.shape[1] == 2 else own.argmax(axis=1)
            for own in self._shares()
        ]
        classes = self._estimator.classes_
        if len(winners) == 1:
            return taken(classes, like(self._X, winners[0]))
        labels = np.empty((self._data.rows, len(winners)), classes[0].dtype)
        for k, own in enumerate(winners):
            labels[:, k] = classes[k].take(own)
        return like(self._X, labels) if labels.dtype.kind in "fi" else labels

    def leaves(self, is_single: bool) -> Any:
        out = np.empty((len(self._sources), self._data.rows), np.intp)
        execute(
            self._data, None, lambda context, table: self._trees.find_leaves(context, table, out)
        )
        return like(self._X, out[0] if is_single else out.T)

    def paths(self) -> tuple[Any, NDArray[Any]]:
        """Also where each tree's nodes begin."""
        if not PATHS_FOLLOW_NAN:
            with naming_nan(self._X):
                check_finite(self._data.X)
        offsets, nodes = execute(self._data, None, self._trees.paths)
        starts = np.cumsum([0, *(tree.node_count for tree in self._sources)])
        ones = np.ones(len(nodes), np.intp)
        return sparse_result((ones, nodes, offsets), (self._data.rows, int(starts[-1]))), starts
