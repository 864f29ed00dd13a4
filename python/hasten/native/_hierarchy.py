"""HDBSCAN, in two steps: a minimum spanning tree, and the clusters in its hierarchy."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from hasten import _core
from hasten._runtime.execution import execute, run_on
from hasten._runtime.tables import Data, Doubles, flat_doubles, whole_numbers
from hasten.native._neighbors import Indices, distance_of

_MOST = 2**62


@dataclass(frozen=True, eq=False)
class SpanningTree:
    """Edge i joins the rows `sources[i]` and `targets[i]`."""

    sources: Indices
    targets: Indices
    weights: Doubles

    def by_weight(self) -> "SpanningTree":
        """Equal edges fall as NumPy's unstable sort leaves them, as they do in scikit-learn."""
        order = np.argsort(self.weights)
        return SpanningTree(self.sources[order], self.targets[order], self.weights[order])


@dataclass(frozen=True, eq=False)
class Hierarchy:
    """Merge i makes the node `len(labels) + i` out of two others; the first nodes are the rows."""

    left: Indices
    right: Indices
    sizes: Indices
    labels: Indices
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
    """By mutual reachability, with the edges that scikit-learn finds and in its order.

    `as_matrix` follows its brute force, as precomputed distances always do: core distances are over
    `alpha` too, and an edge's source is the target of the edge before it.
    """
    options = distance_of(metric, p), min(int(min_samples), _MOST), float(alpha), bool(as_matrix)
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
    """Of a tree whose weights do not fall. Noise has the label -1."""
    edges = (
        whole_numbers(tree.sources, np.int64, "sources"),
        whole_numbers(tree.targets, np.int64, "targets"),
        flat_doubles(tree.weights),
    )
    sizes = min(int(min_cluster_size), _MOST), min(int(max_cluster_size or 0), _MOST)
    options = *edges, *sizes, float(epsilon), bool(takes_leaves), bool(allows_one)
    return Hierarchy(*run_on("cpu", lambda on: _core.cluster_hierarchy(on, *options)))


def medoids(
    X: Any,
    offsets: Any,
    weights: Any,
    *,
    metric: str = "minkowski",
    p: float = 2,
    device: str | None = None,
) -> Indices:
    """In each run of rows, that whose distances to the others have the least weighted sum."""
    groups = (
        distance_of(metric, p),
        whole_numbers(offsets, np.int64, "offsets"),
        flat_doubles(weights),
    )
    return execute(Data(X), device, lambda on, table: _core.medoids(on, table, *groups))
