from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from hasten import _core
from hasten._runtime.device_arrays import export
from hasten._runtime.execution import execute
from hasten._runtime.libraries import connect_lapack
from hasten._runtime.random import Draws, Seed
from hasten._runtime.tables import Data, Doubles, doubles, floats, member_of
from hasten.native._kmeans import farthest_picker

_INITS = {
    "kmeans": _core.MixtureInit.kmeans,
    "k-means++": _core.MixtureInit.plus_plus,
    "random": _core.MixtureInit.random,
    "random_from_data": _core.MixtureInit.random_rows,
}


@dataclass(frozen=True, eq=False)
class Mixture:
    """Gaussians, in the shapes of scikit-learn's attributes. The start of a fit may lack parts."""

    covariance_type: str = "full"
    weights: Any = None
    means: Any = None
    precisions_cholesky: Any = None


@dataclass(frozen=True, eq=False)
class MixtureFit:
    model: Mixture
    covariances: Doubles
    """Empty if the precisions were given and no iteration ran."""
    lower_bounds: Doubles
    converged: bool


def covariance_shape(covariance_type: str, components: int, columns: int) -> tuple[int, ...]:
    return {
        "full": (components, columns, columns),
        "tied": (columns, columns),
        "diag": (components, columns),
        "spherical": (components,),
    }[covariance_type]


def _parts(model: Mixture) -> Any:
    kind = member_of(_core.CovarianceType, model.covariance_type, "covariance_type")
    means, factors = model.means, model.precisions_cholesky
    if factors is not None:
        factors = floats(factors)
        factors = factors.reshape(-1, factors.shape[-1] if factors.ndim > 1 else 1)
    return kind, doubles(model.weights), None if means is None else floats(means), factors


def fit_mixture(
    X: Any,
    n_components: int,
    start: Mixture,
    *,
    init: str = "kmeans",
    n_init: int = 1,
    max_iter: int = 100,
    tol: float = 1e-3,
    reg_covar: float = 1e-6,
    earlier_bound: float = -np.inf,
    random_state: Seed = None,
    observer: Callable[[str, int, float], None] | None = None,
    device: str | None = None,
) -> MixtureFit | None:
    """Expectation-maximisation, with scikit-learn's draws and stopping rule.

    The result is None if a covariance matrix was not positive definite.
    `observer(event, number, value)` hears for each run "began", "clustered" with the clusters that
    k-means filled, "iterated" with the change, and "converged" or "stopped" with the lower bound.
    """
    if init not in _INITS:
        raise ValueError(f"init must be one of {', '.join(_INITS)}")
    data, parts = Data(X), _parts(start)
    connect_lapack()
    with Draws(random_state) as draws:
        found = execute(
            data,
            device,
            lambda context, table: _core.fit_mixture(
                context,
                table,
                int(n_components),
                parts,
                _INITS[init],
                int(n_init),
                min(int(max_iter), 2**62),
                float(tol),
                float(reg_covar),
                float(earlier_bound),
                lambda event, *details: observer(event.name, *details) if observer else None,
                farthest_picker(data.dtype),
                draws.start(),
            ),
        )
    if found is None:
        return None
    weights, means, covariances, factors, bounds, converged = found
    shape = covariance_shape(start.covariance_type, int(n_components), data.columns)
    model = Mixture(start.covariance_type, weights, means, factors.reshape(shape))
    return MixtureFit(
        model, covariances.reshape(shape if covariances.size else 0), bounds, converged
    )


def _predict(
    function: Callable[..., None],
    model: Mixture,
    X: Any,
    columns: tuple[int, ...],
    dtype: DTypeLike,
    device: str | None,
) -> Any:
    data, parts = Data(X), _parts(model)
    out = data.empty((data.rows, *columns), dtype)
    execute(data, device, lambda context, table: function(context, parts, table, export(out)))
    return out


def mixture_log_densities(
    model: Mixture, X: Any, *, dtype: DTypeLike = np.float64, device: str | None = None
) -> Any:
    return _predict(_core.mixture_log_densities, model, X, (), dtype, device)


def mixture_probabilities(
    model: Mixture, X: Any, *, dtype: DTypeLike = np.float64, device: str | None = None
) -> Any:
    """Each row's posterior probability of each component."""
    return _predict(_core.mixture_probabilities, model, X, (len(model.means),), dtype, device)


def mixture_labels(model: Mixture, X: Any, *, device: str | None = None) -> Any:
    """The first component of the highest probability, as int32."""
    return _predict(_core.mixture_labels, model, X, (), np.int32, device)
