from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hasten._runtime.device_arrays import on_host
from hasten._runtime.execution import device_of
from hasten._runtime.random import Seed, resolve
from hasten._runtime.tables import Data
from hasten.native._arguments import count_of, matrix_of
from hasten.native._neighbors import NeighborSearch
from hasten.native._pca import fit_pca
from hasten.native._transforms import project
from hasten.native._tsne_steps import (
    Schedule,
    affinities_of_neighbors,
    affinities_of_pairs,
    descend,
)

_EARLY_ITERATIONS = 250
_START_SPREAD = 1e-4


@dataclass(frozen=True, eq=False)
class Embedding:
    """A place for each row, on the host."""

    places: NDArray[np.float32]
    divergence: float
    """Kullback and Leibler's, before the last iteration."""
    iterations: int


def narrowed(coordinates: Any) -> Any:
    """Principal coordinates, as the places to start from."""
    places = on_host(coordinates).astype(np.float32, copy=False)
    spread = np.std(places[:, 0])
    return places / spread * _START_SPREAD if spread > 0 else places


def random_places(shape: tuple[int, int], random: np.random.RandomState) -> Any:
    return _START_SPREAD * random.standard_normal(size=shape).astype(np.float32)


def neighbor_count(rows: int, perplexity: float) -> int:
    return min(rows - 1, int(3.0 * perplexity + 1))


def _start(data: Data, dimensions: int, init: Any, seed: Seed, device: str | None) -> Any:
    shape, random = (data.rows, dimensions), resolve(seed)
    if not isinstance(init, str):
        if (places := matrix_of(init, "init")).shape != shape:
            raise ValueError(f"init has shape {places.shape}, but {shape} is needed")
        return places
    if init == "random":
        is_state = isinstance(random, np.random.RandomState)
        return random_places(shape, random if is_state else np.random.RandomState(random))
    if init != "pca":
        raise ValueError(f'init must be "pca", "random" or an array, not {init!r}')
    solver = "arpack" if data.sparse or dimensions < min(data.X.shape) // 100 else "full"
    found = fit_pca(data.X, dimensions, solver=solver, random_state=seed, device=device)
    return narrowed(project(data.X, found.components.T, shift=found.mean, device=device))


def fit_tsne(
    X: Any,
    n_components: int,
    *,
    perplexity: float = 30,
    method: str = "barnes_hut",
    metric: str = "minkowski",
    p: float = 2,
    init: Any = "pca",
    early_exaggeration: float = 12,
    learning_rate: float | None = None,
    max_iter: int = 1000,
    n_iter_without_progress: int = 300,
    min_grad_norm: float = 1e-7,
    angle: float = 0.5,
    random_state: Seed = None,
    device: str | None = None,
) -> Embedding:
    """t-SNE by scikit-learn's schedule, which exaggerates the first 250 iterations.

    `method` is "barnes_hut", for up to three components, or "exact". Metrics are those of
    `NeighborSearch`. `init` is "pca", "random" or the places. `learning_rate` is by default a
    quarter of the rows over `early_exaggeration`, and at least 50.
    """
    data, device = Data(X), device or device_of(X)
    dimensions, end = count_of(n_components, "n_components"), count_of(max_iter, "max_iter")
    if method not in ("barnes_hut", "exact"):
        raise ValueError(f'method must be "barnes_hut" or "exact", not {method!r}')
    if not 0 < perplexity < data.rows:
        raise ValueError("perplexity must be positive, and less than the number of rows")
    if not (dimensions and end and early_exaggeration > 0):
        raise ValueError("n_components, max_iter and early_exaggeration must be positive")
    if metric == "precomputed" and isinstance(init, str) and init == "pca":
        raise ValueError('precomputed distances need another init than "pca"')
    if learning_rate is None:
        learning_rate = max(data.rows / early_exaggeration / 4, 50)
    late = Schedule(
        end=end,
        learning_rate=float(learning_rate),
        angle=float(angle),
        patience=count_of(n_iter_without_progress, "n_iter_without_progress"),
        least_norm=float(min_grad_norm),
    )
    if method == "exact":
        affinities = affinities_of_pairs(data.X, perplexity, metric, p, device=device)
    else:
        search = NeighborSearch(data.X, metric=metric, p=p, keeps_index=False)
        near = search.nearest(None, neighbor_count(data.rows, perplexity), device=device)
        lists = near.rows.reshape(data.rows, -1), near.distances.reshape(data.rows, -1)
        affinities = affinities_of_neighbors(*lists, perplexity)
    start = _start(data, dimensions, init, random_state, device)
    early = late.exaggerated(float(early_exaggeration), min(end, _EARLY_ITERATIONS))
    found = descend(affinities, start, early, device=device)
    if found.iteration + 1 < end:
        late = replace(late, first=found.iteration + 1)
        found = descend(affinities, found.places, late, device=device)
    return Embedding(found.places.astype(np.float32), found.divergence, found.iteration + 1)
