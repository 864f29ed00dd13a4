"""Decision trees and forests, as scikit-learn grows and stores them.

Features are read as float32, an absent sparse entry is zero, and NaN is a missing value.
"""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from hasten import _core
from hasten._runtime.execution import execute, execute_on_host
from hasten._runtime.tables import Data, Doubles, flat_doubles, floats, member_of, whole_numbers
from hasten.native._arguments import NO_QUIRKS
from hasten.native._statistics import row_weights

_FIELDS = {
    "left": np.int64,
    "right": np.int64,
    "feature": np.int64,
    "threshold": np.float64,
    "impurity": np.float64,
    "rows": np.int64,
    "weight": np.float64,
    "missing_left": np.bool_,
    "is_cut_off": np.bool_,
}
# NumPy 1 could not unpickle the type if it were marked as aligned.
NODE = np.dtype({"names": list(_FIELDS), "formats": list(_FIELDS.values()), "itemsize": 64})
_MOST = 2**62


def _limit(value: int | None) -> int:
    return _MOST if value is None else max(min(operator.index(value), _MOST), -1)


@dataclass(frozen=True, eq=False)
class DecisionTree:
    nodes: NDArray[Any]
    """Records of `left`, `right`, `feature`, `threshold`, `impurity`, `rows`, `weight`,
    `missing_left` and `is_cut_off`, the root first. A row goes left if its value is at most the
    threshold. A leaf has -1 for its children, and is cut off if `max_leaves` left its split out."""
    values: Doubles
    """For each node and output: the share of each class, or the mean alone."""
    depth: int


def tree_of(grown: tuple[Any, Any, int], outputs: int) -> DecisionTree:
    nodes = grown[0].view(NODE)
    return DecisionTree(nodes, grown[1].reshape(len(nodes), outputs, -1), grown[2])


@dataclass(frozen=True, eq=False, kw_only=True)
class TreeGrowth:
    """None is no limit."""

    criterion: str = "gini"
    """Or "entropy", for classes; "squared_error" or "poisson" for numbers."""
    draws_thresholds: bool = False
    """As extremely randomised trees do."""
    max_features: int | None = None
    max_depth: int | None = None
    max_leaves: int | None = None
    """If there is a limit, the best split is taken first."""
    min_split_rows: int = 2
    min_leaf_rows: int = 1
    min_leaf_share: float = 0.0
    """Of the tree's weight."""
    min_improvement: float = 0.0
    leaf_cost: float = 0.0
    """If positive, the alpha of cost-complexity pruning."""
    monotone: Sequence[int] = ()
    """For each feature, or none: whether a node's first value must rise (1) or fall (-1)."""
    bins: int | None = None
    """If given, dense columns are split only between so many quantile bins. A GPU needs this."""
    refuses_nan: bool = False
    resolution: float = 1e-7
    """Without bins, no threshold lies between values that are this close."""
    _quirks: ClassVar[_core.Quirks] = NO_QUIRKS

    def _bound(self) -> _core.TreeGrowth:
        if any(direction not in (-1, 0, 1) for direction in self.monotone):
            raise ValueError("monotone may hold only -1, 0 and 1")
        return _core.TreeGrowth(
            criterion=member_of(_core.Criterion, self.criterion, "criterion"),
            draws_thresholds=bool(self.draws_thresholds),
            max_features=_limit(self.max_features),
            max_depth=_limit(self.max_depth),
            max_leaves=_limit(self.max_leaves or 0),
            min_split_rows=_limit(self.min_split_rows),
            min_leaf_rows=_limit(self.min_leaf_rows),
            min_leaf_share=float(self.min_leaf_share),
            min_improvement=float(self.min_improvement),
            leaf_cost=float(self.leaf_cost),
            monotone=list(map(int, self.monotone)),
            bins=_limit(self.bins or 0),
            refuses_nan=bool(self.refuses_nan),
            resolution=float(self.resolution),
            quirks=self._quirks,
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class Bootstrap:
    """How each tree draws its rows. A row's weight is multiplied by the times that it is drawn."""

    draws: int | None = None
    """By default, as many as there are rows."""
    chances: Any = None
    """Each row's, in any unit. By default they are equal."""
    balances_classes: bool = False
    """Scales the weights so that each class counts as if it had been drawn equally often."""

    def _bound(self, rows: int) -> tuple[int, Doubles | None]:
        """The draws, and the cumulative chances as NumPy's `choice` rounds them."""
        if (draws := rows if self.draws is None else _limit(self.draws)) < 1:
            raise ValueError("a tree must draw at least one row")
        if self.chances is None:
            return draws, None
        cumulative = np.cumsum(shares_of(self.chances))
        return draws, cumulative / cumulative[-1]


def shares_of(chances: Any) -> Doubles:
    """Divided by their sum in their own type, as scikit-learn does."""
    given = floats(chances)
    with np.errstate(over="ignore"):
        if given.ndim != 1 or not (0 < (total := given.sum()) < np.inf and given.min() >= 0):
            raise ValueError(
                "chances must be a vector with a finite sum, and not negative or all 0"
            )
    return flat_doubles(given / total)


def tree_seeds(seeds: Any) -> NDArray[np.uint32]:
    return whole_numbers(seeds, np.uint32, "seeds")


def _targets(data: Data, y: Any, n_classes: Any, sample_weight: Any) -> tuple[Doubles, Any, Any]:
    values = np.ascontiguousarray(floats(y), np.float64)
    if values.ndim > 2 or len(values) != data.rows:
        raise ValueError(f"y has shape {values.shape}, but X has {data.rows} rows")
    return (
        values if values.ndim == 2 else values[:, None],
        whole_numbers(np.atleast_1d(() if n_classes is None else n_classes), np.int64, "n_classes"),
        row_weights(sample_weight, data.rows),
    )


def grow_tree(
    X: Any,
    y: Any,
    growth: TreeGrowth,
    sample_weight: Any = None,
    *,
    n_classes: int | Sequence[int] | NDArray[Any] | None = None,
    seed: int = 0,
    device: str | None = None,
) -> DecisionTree:
    """y has a column for each output. A criterion for classes takes their numbers from 0 on, and
    needs each output's `n_classes`. `seed` is the state of scikit-learn's splitter.
    """
    data = Data(X)
    targets = _targets(data, y, n_classes, sample_weight)
    rest = growth._bound(), int(tree_seeds([seed])[0])
    grown = execute(data, device, lambda on, table: _core.grow_tree(on, table, *targets, *rest))
    return tree_of(grown, targets[0].shape[1])


def grow_each(
    data: Data,
    y: Any,
    n_classes: Any,
    sample_weight: Any,
    growth: TreeGrowth,
    bootstrap: Bootstrap | None,
    seeds: Any,
    receive: Callable[[int, DecisionTree], None],
    device: str | None = None,
) -> None:
    """The trees are handed over in any order, so that they need not all be held twice."""
    values, classes, weights = _targets(data, y, n_classes, sample_weight)
    draws, cumulative = (0, None) if bootstrap is None else bootstrap._bound(data.rows)
    balances = bootstrap is not None and bool(bootstrap.balances_classes)
    rest = values, classes, weights, growth._bound(), draws, cumulative, balances, tree_seeds(seeds)

    def hand_over(number: int, grown: Any) -> None:
        receive(number, tree_of(grown, values.shape[1]))

    execute(data, device, lambda on, table: _core.grow_forest(on, table, *rest, hand_over))


def grow_forest(
    X: Any,
    y: Any,
    growth: TreeGrowth,
    seeds: Any,
    sample_weight: Any = None,
    *,
    n_classes: int | Sequence[int] | NDArray[Any] | None = None,
    bootstrap: Bootstrap | None = None,
    device: str | None = None,
) -> list[DecisionTree]:
    """A tree for each seed, which is the `random_state` that scikit-learn's would have.

    The other arguments are as for `grow_tree`. Without a bootstrap, each tree has every row.
    """
    trees: dict[int, DecisionTree] = {}
    receive = trees.__setitem__
    grow_each(Data(X), y, n_classes, sample_weight, growth, bootstrap, seeds, receive, device)
    return [trees[number] for number in range(len(trees))]


def node_bytes(tree: DecisionTree) -> NDArray[np.uint8]:
    if not isinstance(tree.nodes, np.ndarray) or tree.nodes.dtype != NODE or tree.nodes.ndim != 1:
        raise ValueError("a tree's nodes must be records like those of a grown tree")
    return np.ascontiguousarray(tree.nodes).view(np.uint8).reshape(-1, NODE.itemsize)


def pruning_path(tree: DecisionTree) -> tuple[Doubles, Doubles]:
    """After each step of pruning: the least `leaf_cost` that leads to it, and the impurity left."""
    nodes = node_bytes(tree)
    return execute_on_host(lambda context: _core.pruning_path(context, nodes))
