from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hasten import _core
from hasten._runtime.execution import execute
from hasten._runtime.random import Draws, Seed
from hasten._runtime.tables import Data, Doubles, doubles
from hasten.native._arguments import NO_QUIRKS, count_of
from hasten.native._kmeans import seeding_of
from hasten.native._statistics import row_weights

Observer = Callable[[str, int, float, float | None], None]


@dataclass(frozen=True, eq=False)
class MiniBatchKMeansFit:
    """Centres, and what `update_mini_batch_kmeans` needs to go on from them."""

    labels: NDArray[np.int32]
    """Without `compute_labels` it is empty, and `inertia` is zero."""
    centers: Doubles
    inertia: float
    steps: int
    """Those of this call."""
    counts: Doubles
    """The weight that each centre has taken in."""
    rows_since_reassignment: int


class Stopping(NamedTuple):
    """The state of the stopping rules."""

    tolerance: float
    stalled_steps: int
    average: float | None
    """The running mean of the batches' inertia per row, from the second step on."""
    lowest_average: float | None


def fit_mini_batch_kmeans(
    X: Any,
    n_clusters: int,
    sample_weight: Any = None,
    *,
    init: Any = "k-means++",
    n_init: int = 1,
    init_size: int | None = None,
    batch_size: int = 1024,
    max_iter: int = 100,
    tol: float = 0,
    max_no_improvement: int | None = 10,
    reassignment_ratio: float = 0.01,
    compute_labels: bool = True,
    random_state: Seed = None,
    observer: Observer | None = None,
    device: str | None = None,
) -> MiniBatchKMeansFit:
    """k-means on random batches, with scikit-learn's draws, reassignments and stopping rules.

    `init` is "k-means++", "random" or the centres. `max_iter` counts passes over X. Weights set how
    often a row is drawn. `observer(event, number, value, average)` hears "began" and "seeded" for
    each seeding, then "reassigned" and "stepped", and last "centers_settled" or "stalled".
    """
    data, clusters = Data(X), count_of(n_clusters, "n_clusters")
    batch_rows = max(min(count_of(batch_size, "batch_size"), data.rows), 1)
    if not (batch_size and count_of(n_init, "n_init")):
        raise ValueError("batch_size and n_init must be positive")
    return take_steps(
        data.X,
        clusters,
        sample_weight,
        max_steps=count_of(max_iter, "max_iter") * max(data.rows, 1) // batch_rows,
        init=init,
        n_init=n_init,
        init_size=_seeding_rows(init_size, batch_rows, clusters, data.rows),
        batch_size=batch_rows,
        reassignment_ratio=reassignment_ratio,
        tol=tol,
        max_no_improvement=max_no_improvement,
        compute_labels=compute_labels,
        random_state=random_state,
        observer=observer,
        device=device,
    )[0]


def update_mini_batch_kmeans(
    X: Any,
    n_clusters: int,
    sample_weight: Any = None,
    *,
    earlier: MiniBatchKMeansFit | None = None,
    init: Any = "k-means++",
    reassignment_ratio: float = 0.01,
    compute_labels: bool = True,
    random_state: Seed = None,
    device: str | None = None,
) -> MiniBatchKMeansFit:
    """One step, whose batch is all of X: from `earlier`, which stays as it is, or from `init`.

    Pass one `RandomState` to all steps; an integer would repeat its draws in each.
    """
    data = Data(X)
    return take_steps(
        data.X,
        n_clusters,
        sample_weight,
        max_steps=None,
        init=init if earlier is None else earlier.centers,
        n_init=int(earlier is None),
        init_size=data.rows,
        batch_size=max(data.rows, 1),
        reassignment_ratio=reassignment_ratio,
        counts=None if earlier is None else earlier.counts,
        rows_since_reassignment=0 if earlier is None else earlier.rows_since_reassignment,
        compute_labels=compute_labels,
        random_state=random_state,
        device=device,
    )[0]


def _seeding_rows(given: int | None, batch_rows: int, clusters: int, rows: int) -> int:
    wanted = 3 * batch_rows if given is None else count_of(given, "init_size")
    return min(wanted if wanted >= clusters else 3 * clusters, rows)


def take_steps(
    X: Any,
    n_clusters: int,
    sample_weight: Any,
    *,
    max_steps: int | None,
    init: Any,
    init_size: int,
    batch_size: int,
    reassignment_ratio: float,
    compute_labels: bool,
    random_state: Seed,
    n_init: int = 1,
    tol: float = 0,
    max_no_improvement: int | None = None,
    quirks: _core.Quirks = NO_QUIRKS,
    counts: Any = None,
    rows_since_reassignment: int = 0,
    observer: Observer | None = None,
    device: str | None = None,
) -> tuple[MiniBatchKMeansFit, Stopping]:
    """If `max_steps` is None, all of X is the batch of one step.

    With `n_init=0`, the given centres are taken without a draw.
    """
    data = Data(X)
    seeding, given = seeding_of(init)
    shape = count_of(n_clusters, "n_clusters"), data.columns
    if n_init and shape[0] > data.rows:
        raise ValueError("there are fewer rows than clusters")
    if given is not None and given.shape != shape:
        raise ValueError(f"the centres have shape {given.shape}, but {shape} is needed")
    patience = max_no_improvement and count_of(max_no_improvement, "max_no_improvement")
    weights, chances = doubles(row_weights(sample_weight, data.rows)), None
    draws_by_weight = max_steps is not None and not quirks.draws_batches_evenly
    if weights is not None and draws_by_weight and weights.any():
        rounded = weights.astype(data.dtype, copy=False)
        chances = doubles(rounded / rounded.sum())
    labels = np.empty(data.rows if compute_labels else 0, np.int32)
    tell = None if observer is None else lambda event, *details: observer(event.name, *details)

    def order_by_count(values: Doubles) -> list[int]:
        # Which of the clusters with equal counts move hangs on NumPy's unstable sort.
        return list(np.argsort(values.astype(data.dtype)).tolist())

    def work(context: _core.Context, table: _core.Table) -> tuple[MiniBatchKMeansFit, Stopping]:
        room = np.empty((shape[0] + 3, shape[1] + 63) if data.sparse and max_steps else shape)
        taken = np.zeros(shape[0]) if counts is None else np.array(counts, np.float64)
        since, tolerance, inertia, steps, stalled, average, lowest = _core.mini_batches(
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
            None if max_steps is None else count_of(max_steps, "max_steps"),
            patience,
            chances,
            quirks,
            tell,
            order_by_count,
            draws.start(),
            room,
            taken,
            int(rows_since_reassignment),
            labels,
        )
        centers = room.reshape(-1)[: shape[0] * shape[1]].reshape(shape)
        found = MiniBatchKMeansFit(labels, centers, inertia, steps, taken, since)
        return found, Stopping(tolerance, stalled, average, lowest)

    with Draws(random_state) as draws:
        return execute(data, device, work)
