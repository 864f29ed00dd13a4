"""What decision trees make of rows. They are read anew at each call, and infinity is an error."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hasten import _core
from hasten._runtime.device_arrays import like
from hasten._runtime.execution import execute, execute_on_host
from hasten._runtime.tables import Data, Doubles, flat_doubles
from hasten.native._forest import Bootstrap, DecisionTree, node_bytes, tree_seeds

Trees = Sequence[DecisionTree]


def _borrowed(trees: Trees) -> tuple[_core.FittedTrees, tuple[int, ...]]:
    """Also the shape of a node's values."""
    shapes = {np.shape(tree.values)[1:] for tree in trees}
    if len(shapes) != 1:
        raise ValueError("there must be a tree, and all must have the same outputs and classes")
    arrays = [(node_bytes(tree), flat_doubles(tree.values)) for tree in trees]
    return _core.FittedTrees(
        arrays, math.prod(shape := shapes.pop()), _core.Refusal.infinity
    ), shape


def _combined(method: Callable[..., None], X: Any, trees: Trees, device: str | None) -> Any:
    data, (forest, shape) = Data(X), _borrowed(trees)
    out = np.empty((data.rows, math.prod(shape)))
    execute(data, device, lambda context, table: method(forest, context, table, out))
    return like(X, out).reshape(data.rows, *shape)


def average_leaves(X: Any, trees: Trees, *, device: str | None = None) -> Any:
    """For each row, the mean of the `values` of the leaves that it reaches."""
    return _combined(_core.FittedTrees.average, X, trees, device)


def sum_leaves(X: Any, trees: Trees, *, device: str | None = None) -> Any:
    """The same for their sum, in the order of the trees."""
    return _combined(_core.FittedTrees.sum, X, trees, device)


def average_out_of_bag(
    X: Any, trees: Trees, seeds: Any, bootstrap: Bootstrap
) -> tuple[Doubles, int]:
    """For the training rows, the mean over the trees that did not draw each. On the CPU.

    Also how many rows were drawn by all trees, and so have zeros.
    """
    data, (forest, shape) = Data(X), _borrowed(trees)
    out = np.empty((data.rows, math.prod(shape)))
    rest = *bootstrap._bound(data.rows), tree_seeds(seeds), out
    unscored = execute_on_host(lambda on: forest.average_out_of_bag(on, data.table(on), *rest))
    return out.reshape(data.rows, *shape), unscored


def find_leaves(X: Any, trees: Trees, *, device: str | None = None) -> Any:
    """For each row and tree, the node that the row ends in."""
    data, (forest, _) = Data(X), _borrowed(trees)
    out = np.empty((len(trees), data.rows), np.int64)
    execute(data, device, lambda context, table: forest.find_leaves(context, table, out))
    return like(X, out.T)


def decision_paths(
    X: Any, trees: Trees, *, device: str | None = None
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Offsets and nodes, on the host. Row i passes those from `offsets[i]` to `offsets[i + 1]`.

    The nodes are numbered on from tree to tree.
    """
    return execute(Data(X), device, _borrowed(trees)[0].paths)
