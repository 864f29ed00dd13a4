"""HDBSCAN, in two steps: a minimum spanning tree, and the clusters in its hierarchy."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from hasten import _core
from hasten._runtime.execution import execute, run_on
from hasten._runtime.tables import Data, Doubles, flat_doubles, whole_numbers
from hasten.native._arguments import count_of
from hasten.native._neighbors import Indices, distance_of


@dataclass(frozen=True, eq=False)
class SpanningTree:
    """Edge i joins the rows `sources[i]` and `targets[i]`."""

    sources: Indices
    targets: Indices
    weights: Doubles


@dataclass(frozen=True, eq=False)
class Hierarchy:
    """Merge i makes the node `len(labels) + i` out of two others; the first nodes are the rows."""

    left: Indices
    right: Indices
    distances: Doubles
    sizes: Indices
    labels: Indices
    """For each row; -1 for noise."""
    probabilities: Doubles


def reachability_tree(
    X: Any,
    min_samples: int,
    *,
    alpha: float = 1,
    metric: str = "minkowski",
    p: float = 2,
    as_matrix: bool = False,
    device: str | None = None,
) -> SpanningTree:
    """The minimum tree by mutual reachability, with scikit-learn's edges and in its order.

    An edge weighs the most of its length over `alpha` and of its rows' core distances, which are
    those to their `min_samples`-th neighbours, themselves included.
    `as_matrix` follows its brute force, as precomputed distances always do: core distances are over
    `alpha` too, and an edge's source is the target of the edge before it.
    """
    options = (
        distance_of(metric, p),
        count_of(min_samples, "min_samples"),
        float(alpha),
        bool(as_matrix),
    )
    return SpanningTree(
        *execute(Data(X), device, lambda on, table: _core.reachability_tree(on, table, *options))
    )


def cluster_hierarchy(
    tree: SpanningTree,
    min_cluster_size: int,
    *,
    max_cluster_size: int | None = None,
    epsilon: float = 0,
    takes_leaves: bool = False,
    allows_one: bool = False,
) -> Hierarchy:
    """Merges along the edges by rising weight, and selects the most stable clusters.

    Clusters that part below `epsilon` stay together. `takes_leaves` selects the smallest ones
    instead, and `allows_one` lets all rows be one cluster.
    """
    weights = flat_doubles(tree.weights)
    ends = [whole_numbers(getattr(tree, name), np.int64, name) for name in ("sources", "targets")]
    if any(len(rows) != len(weights) for rows in ends):
        raise ValueError("each edge must have a source, a target and a weight")
    order = np.argsort(
        weights
    )  # Equal edges fall as this unstable sort leaves them in scikit-learn.
    edges = ends[0][order], ends[1][order], weights[order]
    sizes = (
        count_of(min_cluster_size, "min_cluster_size"),
        count_of(max_cluster_size or 0, "max_cluster_size"),
    )
    options = *edges, *sizes, float(epsilon), bool(takes_leaves), bool(allows_one)
    left, right, counts, labels, chances = run_on(
        "cpu", lambda on: _core.cluster_hierarchy(on, *options)
    )
    return Hierarchy(left, right, edges[2], counts, labels, chances)


def hdbscan(
    X: Any,
    min_cluster_size: int,
    *,
    min_samples: int | None = None,
    metric: str = "minkowski",
    p: float = 2,
    device: str | None = None,
) -> Hierarchy:
    """`reachability_tree` and then `cluster_hierarchy`, which have more options.

    `min_samples` is by default `min_cluster_size`. Metrics are those of `NeighborSearch`.
    """
    neighbors = min_cluster_size if min_samples is None else min_samples
    tree = reachability_tree(X, neighbors, metric=metric, p=p, device=device)
    return cluster_hierarchy(tree, min_cluster_size)


def medoids(
    X: Any,
    offsets: Any,
    weights: Any,
    *,
    metric: str = "minkowski",
    p: float = 2,
    device: str | None = None,
) -> Indices:
    """In each group, the row whose distances to the others have the least weighted sum.

    Group g has the rows from `offsets[g]` to `offsets[g + 1]`. `weights` has one for each row.
    """
    groups = (
        distance_of(metric, p),
        whole_numbers(offsets, np.int64, "offsets"),
        flat_doubles(weights),
    )
    return execute(Data(X), device, lambda on, table: _core.medoids(on, table, *groups))
