import operator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hasten import _core
from hasten._runtime.device_arrays import like
from hasten._runtime.execution import execute, execute_on_host
from hasten._runtime.tables import Data, doubles, whole_numbers
from hasten.native._forest import (
    DecisionTree,
    TreeGrowth,
    node_bytes,
    shares_of,
    tree_of,
    tree_seeds,
)
from hasten.native._statistics import row_weights


@dataclass(frozen=True, eq=False)
class IsolationTree:
    features: NDArray[np.int64]
    """Unless it has all of X's, the tree numbers its features by their places in this list."""
    random_state: int
    """As scikit-learn's tree would have."""
    tree: DecisionTree


@dataclass(frozen=True, eq=False)
class IsolationFit:
    trees: list[IsolationTree]
    n_rows: int
    """That each tree drew."""
    n_columns: int
    """Of X."""


def grow_isolation_forest(
    X: Any,
    seeds: Any,
    sample_weight: Any = None,
    *,
    n_rows: int | None = None,
    n_features: int | None = None,
    bootstrap: bool = False,
    chances: Any = None,
    max_depth: int | None = None,
) -> IsolationFit:
    """A tree for each seed, with scikit-learn's draws. They grow on the CPU, wherever X is.

    Each draws `n_rows`, by default up to 256, by their `chances`, and with `bootstrap` may draw one
    twice. It draws `n_features`, by default all. The default depth is that of a balanced tree. A
    drawn row without weight is left out.
    """
    data = Data(X)
    rows = min(256, data.rows) if n_rows is None else operator.index(n_rows)
    features = data.columns if n_features is None else operator.index(n_features)
    growth = TreeGrowth(max_depth=max(rows - 1, 1).bit_length() if max_depth is None else max_depth)
    trees = isolate(data, None, rows, features, bootstrap, chances, sample_weight, growth, seeds)
    return IsolationFit(trees, rows, data.columns)


def isolate(
    data: Data,
    targets: Any,
    rows: int,
    features: int,
    bootstrap: bool,
    chances: Any,
    sample_weight: Any,
    growth: TreeGrowth,
    seeds: Any,
) -> list[IsolationTree]:
    """The targets decide only the nodes' values. `growth` gives the depth, and whose rules hold."""
    arguments = (
        doubles(targets),
        min(rows, 2**62),
        min(features, 2**62),
        bool(bootstrap),
        None if chances is None else shares_of(chances),
        row_weights(sample_weight, data.rows),
        growth._bound(),
        tree_seeds(seeds),
    )
    grown = execute_on_host(lambda on: _core.grow_isolation_forest(on, data.table(on), *arguments))
    return [IsolationTree(columns, state, tree_of(tree, 1)) for columns, state, tree in grown]


def isolation_scores(X: Any, fit: IsolationFit, *, device: str | None = None) -> Any:
    """From near 0 for an ordinary row to 1 for an outlier: minus scikit-learn's `score_samples`."""
    data = Data(X)
    if data.columns != fit.n_columns:
        raise ValueError(f"X has {data.columns} features, but {fit.n_columns} are expected")
    trees = [
        (whole_numbers(own.features, np.int64, "features"), node_bytes(own.tree))
        for own in fit.trees
    ]
    rest = trees, operator.index(fit.n_rows)
    return like(
        X, execute(data, device, lambda on, table: _core.isolation_scores(on, table, *rest))
    )
