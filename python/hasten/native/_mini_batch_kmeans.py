from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hasten import _core
from hasten._runtime.execution import execute
from hasten._runtime.random import Draws, Seed
from hasten._runtime.tables import Data, Doubles, doubles
from hasten.native._kmeans import seeding_of
from hasten.native._statistics import row_weights

_MOST = 2**62


@dataclass(frozen=True, eq=False)
class MiniBatchFit:
    labels: NDArray[np.int32]
    """Empty unless `compute_labels` is set, and then `inertia` is zero."""
    centers: Doubles
    counts: Doubles
    """The weight that each centre has taken in."""
    rows_since_reassignment: int
    tolerance: float
    inertia: float
    steps: int
    stalled_steps: int
    average: float | None
    """The running mean of the batches' inertia per row, from the second step on."""
    lowest_average: float | None


def fit_mini_batches(
    X: Any,
    n_clusters: int,
    *,
    max_steps: int | None,
    sample_weight: Any = None,
    init: Any = "k-means++",
    n_init: int = 1,
    init_size: int = 3072,
    batch_size: int = 1024,
    reassignment_ratio: float = 0.01,
    tol: float = 0.0,
    max_no_improvement: int | None = 10,
    counts: Any = None,
    rows_since_reassignment: int = 0,
    compute_labels: bool = True,
    random_state: Seed = None,
    observer: Callable[[str, int, float, float | None], None] | None = None,
    device: str | None = None,
) -> MiniBatchFit:
    """k-means on random batches, with scikit-learn's draws, reassignments and stopping rules.

    If `max_steps` is None, all of X is the batch of one step. To go on from an earlier fit, give
    its centres as `init`, its `counts` and `rows_since_reassignment`, and `n_init=0`.
    `observer(event, number, value, average)` hears "began" and "seeded" for each seeding, then
    "reassigned" and "stepped", and last "centers_settled" or "stalled".
    """
    data = Data(X)
    seeding, given = seeding_of(init)
    shape = int(n_clusters), data.columns
    weights, chances = doubles(row_weights(sample_weight, data.rows)), None
    if weights is not None and max_steps is not None and weights.any():
        rounded = weights.astype(data.dtype, copy=False)
        chances = doubles(rounded / rounded.sum())
    labels = np.empty(data.rows if compute_labels else 0, np.int32)
    tell = None if observer is None else lambda event, *details: observer(event.name, *details)

    def order_by_count(values: Doubles) -> list[int]:
        # Which of the clusters with equal counts move hangs on NumPy's unstable sort.
        return list(np.argsort(values.astype(data.dtype)).tolist())

    def work(context: _core.Context, table: _core.Table) -> MiniBatchFit:
        room = np.empty((shape[0] + 3, shape[1] + 63) if data.sparse and max_steps else shape)
        taken = np.zeros(shape[0]) if counts is None else np.array(counts, np.float64)
        found = _core.mini_batches(
            context,
            table,
            weights,
            seeding,
            given,
            int(n_init),
            int(init_size),
            int(batch_size),
            float(reassignment_ratio),
            float(tol),
            None if max_steps is None else min(int(max_steps), _MOST),
            None if max_no_improvement is None else min(int(max_no_improvement), _MOST),
            chances,
            tell,
            order_by_count,
            draws.start(),
            room,
            taken,
            int(rows_since_reassignment),
            labels,
        )
        centers = room.reshape(-1)[: shape[0] * shape[1]].reshape(shape)
        return MiniBatchFit(labels, centers, taken, *found)

    with Draws(random_state) as draws:
        return execute(data, device, work)
