from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hasten import _core
from hasten._runtime.blocks import data_of, execute_blocks, shared_seed
from hasten._runtime.device_arrays import export
from hasten._runtime.execution import execute
from hasten._runtime.random import Draws, Seed
from hasten._runtime.tables import Data, Doubles
from hasten.native._arguments import count_of, matrix_of
from hasten.native._statistics import row_weights

_SEEDINGS = {"k-means++": _core.KMeansInit.plus_plus, "random": _core.KMeansInit.random}


@dataclass(frozen=True, eq=False)
class KMeansFit:
    """The best of the runs."""

    labels: NDArray[np.int32]
    centers: Doubles
    inertia: float
    iterations: int
    used_clusters: int
    """Those that have a row."""
    tolerance: float
    """The limit on the centres' squared shift that `tol` came to."""


def farthest_picker(dtype: np.dtype[Any]) -> Callable[[Doubles, int], list[int]]:
    """Which empty cluster gets which row hangs on the order that NumPy's selection leaves."""
    return lambda distances, count: [
        int(row) for row in np.argpartition(distances.astype(dtype), -count)[: -count - 1 : -1]
    ]


def seeding_of(init: Any) -> tuple[_core.KMeansInit, NDArray[Any] | None]:
    if not isinstance(init, str):
        return _core.KMeansInit.given, matrix_of(init, "init")
    if init not in _SEEDINGS:
        raise ValueError(f'init must be "k-means++", "random" or an array, not {init!r}')
    return _SEEDINGS[init], None


def fit_kmeans(
    X: Any,
    n_clusters: int,
    sample_weight: Any = None,
    *,
    init: Any = "k-means++",
    n_init: int = 1,
    max_iter: int = 300,
    tol: float = 1e-4,
    random_state: Seed = None,
    observer: Callable[[str, int, float, float], None] | None = None,
    device: str | None = None,
) -> KMeansFit:
    """Lloyd's algorithm, with scikit-learn's draws and stopping rules.

    `init` is "k-means++", "random", or `n_clusters` rows for each of the `n_init` runs.
    `observer(event, iteration, value, tolerance)` hears "seeded", "iterated" with the inertia,
    "labels_settled", and "centers_settled" with the squared shift.
    """
    data = data_of(X)
    seeding, centers = seeding_of(init)
    weights = row_weights(sample_weight, data.rows)
    labels = np.empty(data.rows, np.int32)
    tell = None if observer is None else lambda event, *details: observer(event.name, *details)

    with Draws(shared_seed(X, random_state) if centers is None else 0) as draws:
        found = execute_blocks(
            data,
            device,
            lambda context, blocks: _core.fit_kmeans(
                context,
                blocks,
                count_of(n_clusters, "n_clusters"),
                seeding,
                centers,
                count_of(n_init, "n_init"),
                count_of(max_iter, "max_iter"),
                float(tol),
                tell,
                farthest_picker(data.dtype),
                draws.start(),
                labels,
            ),
            weights,
        )
    return KMeansFit(labels, *found)


def nearest_centers(X: Any, centers: Any, *, device: str | None = None) -> Any:
    """The number of each row's nearest centre, the first among equals, as int32."""
    data, points = Data(X), matrix_of(centers, "centers")
    labels = data.empty((data.rows,), np.int32)
    execute(
        data,
        device,
        lambda context, table: _core.nearest_centers(context, table, points, export(labels)),
    )
    return labels


def inertia(X: Any, centers: Any, sample_weight: Any = None, *, device: str | None = None) -> float:
    """The weighted sum of the squared distances from the rows to their nearest centres."""
    data, points = Data(X), matrix_of(centers, "centers")
    weights = row_weights(sample_weight, data.rows)
    return execute(
        data, device, lambda context, table: _core.inertia(context, table, weights, points)
    )


def center_distances(X: Any, centers: Any, *, device: str | None = None) -> Any:
    """The Euclidean distance from each row to each centre; float32 if both are."""
    data, points = Data(X), matrix_of(centers, "centers")
    out = data.empty((data.rows, len(points)), np.promote_types(data.dtype, points.dtype))
    execute(
        data,
        device,
        lambda context, table: _core.center_distances(context, table, points, export(out)),
    )
    return out
