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
from hasten.native._arguments import count_of, matrix_of
from hasten.native._kmeans import farthest_picker

_INITS = {
    "kmeans": _core.MixtureInit.kmeans,
    "k-means++": _core.MixtureInit.plus_plus,
    "random": _core.MixtureInit.random,
    "random_from_data": _core.MixtureInit.random_rows,
}


@dataclass(frozen=True, eq=False)
class Mixture:
    """Weighted Gaussians, in the shapes of the attributes of scikit-learn's `GaussianMixture`."""

    covariance_type: str
    """One of "full", "tied", "diag" and "spherical"."""
    weights: Doubles
    means: Doubles
    precisions_cholesky: Doubles
    """A precision matrix is its factor times that factor's transpose."""


@dataclass(frozen=True, eq=False)
class MixtureFit:
    """The best of the runs."""

    model: Mixture
    covariances: Doubles
    """Empty if the precisions were given and no iteration ran."""
    lower_bounds: Doubles
    """For each iteration, the mean log density of the rows before it."""
    converged: bool


def covariance_shape(covariance_type: str, components: int, columns: int) -> tuple[int, ...]:
    return {
        "full": (components, columns, columns),
        "tied": (columns, columns),
        "diag": (components, columns),
        "spherical": (components,),
    }[covariance_type]


def _parts(covariance_type: str, weights: Any, means: Any, factors: Any) -> Any:
    kind = member_of(_core.CovarianceType, covariance_type, "covariance_type")
    if factors is not None:
        factors = floats(factors)
        factors = factors.reshape(-1, factors.shape[-1] if factors.ndim > 1 else 1)
    return kind, doubles(weights), None if means is None else matrix_of(means, "means"), factors


def fit_mixture(
    X: Any,
    n_components: int,
    *,
    covariance_type: str = "full",
    init: str = "kmeans",
    weights: Any = None,
    means: Any = None,
    precisions_cholesky: Any = None,
    n_init: int = 1,
    max_iter: int = 100,
    tol: float = 1e-3,
    reg_covar: float = 1e-6,
    earlier_bound: float = -np.inf,
    random_state: Seed = None,
    observer: Callable[[str, int, float], None] | None = None,
    device: str | None = None,
) -> MixtureFit:
    """Expectation-maximisation on a dense X, with scikit-learn's draws and stopping rule.

    The first model has the `weights`, `means` and `precisions_cholesky` that are given. `init`
    finds the rest: "kmeans", "k-means++", "random" or "random_from_data". To go on from an earlier
    fit, give all three, and its last lower bound. Raises `numpy.linalg.LinAlgError` if a
    covariance matrix is not positive definite.

    `observer(event, number, value)` hears for each run "began", "clustered" with the clusters that
    k-means filled, "iterated" with the change, and "converged" or "stopped" with the lower bound.
    """
    if init not in _INITS:
        raise ValueError(f"init must be one of {', '.join(_INITS)}")
    data, parts = Data(X), _parts(covariance_type, weights, means, precisions_cholesky)
    connect_lapack()
    with Draws(random_state) as draws:
        found = execute(
            data,
            device,
            lambda context, table: _core.fit_mixture(
                context,
                table,
                count_of(n_components, "n_components"),
                parts,
                _INITS[init],
                count_of(n_init, "n_init"),
                count_of(max_iter, "max_iter"),
                float(tol),
                float(reg_covar),
                float(earlier_bound),
                lambda event, *details: observer(event.name, *details) if observer else None,
                farthest_picker(data.dtype),
                draws.start(),
            ),
        )
    if found is None:
        raise np.linalg.LinAlgError(
            "a covariance matrix is not positive definite: raise reg_covar, or fit fewer components"
        )
    weights, means, covariances, factors, bounds, converged = found
    shape = covariance_shape(covariance_type, int(n_components), data.columns)
    model = Mixture(covariance_type, weights, means, factors.reshape(shape))
    return MixtureFit(
        model, covariances.reshape(shape if covariances.size else 0), bounds, converged
    )


def _predict(
    function: Callable[..., None],
    X: Any,
    model: Mixture,
    columns: tuple[int, ...],
    dtype: DTypeLike,
    device: str | None,
) -> Any:
    data = Data(X)
    parts = _parts(model.covariance_type, model.weights, model.means, model.precisions_cholesky)
    out = data.empty((data.rows, *columns), dtype)
    execute(data, device, lambda context, table: function(context, parts, table, export(out)))
    return out


def mixture_log_densities(
    X: Any, model: Mixture, *, dtype: DTypeLike = np.float64, device: str | None = None
) -> Any:
    """The logarithm of the model's density at each row of a dense X."""
    return _predict(_core.mixture_log_densities, X, model, (), dtype, device)


def mixture_probabilities(
    X: Any, model: Mixture, *, dtype: DTypeLike = np.float64, device: str | None = None
) -> Any:
    """Each row's posterior probability of each component."""
    return _predict(_core.mixture_probabilities, X, model, (len(model.means),), dtype, device)


def mixture_labels(X: Any, model: Mixture, *, device: str | None = None) -> Any:
    """For each row, the first component of the highest probability, as int32."""
    return _predict(_core.mixture_labels, X, model, (), np.int32, device)
