from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from hasten import _core
from hasten._runtime.blocks import data_of, execute_blocks, shared_seed
from hasten._runtime.device_arrays import export
from hasten._runtime.execution import execute
from hasten._runtime.libraries import connect_lapack
from hasten._runtime.random import Draws, Seed
from hasten._runtime.tables import Data, Doubles, member_of
from hasten.native._arguments import count_of


@dataclass(frozen=True, eq=False)
class PcaFit:
    """Coordinates are `project(X, components.T, shift=mean)`."""

    rows: float
    """How many it has seen."""
    mean: Doubles
    components: Doubles
    """One in each row. The entry of largest magnitude is positive."""
    singular_values: Doubles
    explained_variance: Doubles
    explained_variance_ratio: Doubles
    noise_variance: float
    training_axes: Doubles
    """If not empty, the randomized solver's scores for the training rows project on these."""
    column_variance: Doubles
    """Set by `update_pca`."""


@dataclass(frozen=True, eq=False)
class TruncatedSvdFit:
    """The leading right singular vectors."""

    coordinates: Any
    """X times the transposed components, or None without `transforms`."""
    components: Doubles
    """One in each row. The entry of largest magnitude is positive."""
    singular_values: Doubles
    variances: Doubles
    """Of the coordinates."""
    total_variance: float
    """Of the columns of X."""


def _effort(n_oversamples: int, power_iterations: int) -> tuple[int, int]:
    return count_of(n_oversamples, "n_oversamples"), count_of(power_iterations, "power_iterations")


def fit_truncated_svd(
    X: Any,
    n_components: int,
    *,
    solver: str = "randomized",
    n_oversamples: int = 10,
    power_iterations: int = 5,
    transforms: bool = False,
    random_state: Seed = None,
    device: str | None = None,
) -> TruncatedSvdFit:
    """The leading singular vectors of X, uncentred, by "randomized" or "arpack"."""
    data, method = Data(X), member_of(_core.PcaSolver, solver, "solver")
    sizes = count_of(n_components, "n_components"), *_effort(n_oversamples, power_iterations)
    out = data.empty((data.rows, min(sizes[0], data.columns)), data.dtype) if transforms else None
    connect_lapack()
    with Draws(random_state) as draws:
        found = execute(
            data,
            device,
            lambda context, table: _core.fit_truncated_svd(
                context, table, method, *sizes, draws.start(), None if out is None else export(out)
            ),
        )
    return TruncatedSvdFit(out, *found)


def fit_pca(
    X: Any,
    n_components: int | float | str,
    *,
    solver: str = "full",
    n_oversamples: int = 10,
    power_iterations: int = 4,
    random_state: Seed = None,
    device: str | None = None,
) -> PcaFit:
    """Principal components, by "full", "covariance_eigh", "arpack" or "randomized".

    With the first two, `n_components` may also be a fraction of the variance, or "mle".
    """
    method = member_of(_core.PcaSolver, solver, "solver")
    if isinstance(n_components, Integral):
        size = _core.PcaSize.count, count_of(n_components, "n_components"), 0.0
    elif n_components == "mle":
        size = _core.PcaSize.minka, 0, 0.0
    else:
        size = _core.PcaSize.variance_fraction, 0, float(n_components)
    connect_lapack()
    with Draws(shared_seed(X, random_state) if solver in ("arpack", "randomized") else 0) as draws:
        found = execute_blocks(
            data_of(X),
            device,
            lambda context, blocks: _core.fit_pca(
                context,
                blocks,
                method,
                *size,
                *_effort(n_oversamples, power_iterations),
                draws.start(),
            ),
        )
    return PcaFit(*found)


def update_pca(
    X: Any,
    n_components: int,
    *,
    earlier: PcaFit | None = None,
    batch_size: int | None = None,
    min_batch_size: int = 0,
    device: str | None = None,
) -> PcaFit:
    """Incremental PCA: feeds X to `earlier` in batches, and truncates after each.

    A last batch of fewer than `min_batch_size` rows joins the one before it.
    """
    data, none = Data(X), np.empty(0)
    state: tuple[float, Doubles, Doubles, Doubles, Doubles] = (
        0.0,
        none,
        np.empty((0, 0)),
        none,
        none,
    )
    if earlier is not None:
        state = (
            earlier.rows,
            earlier.mean,
            earlier.components,
            earlier.singular_values,
            earlier.column_variance,
        )
    sizes = (
        count_of(n_components, "n_components"),
        min(count_of(batch_size or data.rows, "batch_size"), data.rows),
        count_of(min_batch_size, "min_batch_size"),
    )
    arguments = (*sizes, *state)
    connect_lapack()
    return PcaFit(
        *execute(data, device, lambda context, table: _core.update_pca(context, table, *arguments))
    )
