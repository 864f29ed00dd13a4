from dataclasses import dataclass
from typing import Any

import numpy as np

from hasten import _core
from hasten._runtime.attributes import computed_once
from hasten._runtime.blocks import data_of, execute_blocks
from hasten._runtime.device_arrays import export
from hasten._runtime.execution import execute, run_on
from hasten._runtime.libraries import connect_lapack
from hasten._runtime.spread import Along
from hasten._runtime.tables import Data, Doubles, doubles, floats


@dataclass(frozen=True, eq=False)
class Summary:
    """One value per column, over the values that are not NaN.

    `count` is their total weight, which `variance` is divided by. `min` and `max` ignore weights.
    """

    count: Doubles
    min: Doubles
    max: Doubles
    sum: Doubles
    mean: Doubles
    variance: Doubles

    @property
    def std(self) -> Doubles:
        return np.sqrt(self.variance)


@dataclass(frozen=True, eq=False)
class Covariance:
    mean: Doubles
    covariance: Doubles

    @computed_once
    def correlation(self) -> Doubles:
        """NaN in the row and the column of a constant."""
        return _core.correlation(self.covariance)


def row_weights(sample_weight: Any, rows: int) -> Any:
    if sample_weight is None or isinstance(sample_weight, Along):
        return sample_weight
    weights = floats(sample_weight)
    if weights.shape not in ((), (rows,)):
        raise ValueError(f"sample_weight has shape {weights.shape}, but X has {rows} rows")
    return doubles(np.broadcast_to(weights, rows))


def summarize(X: Any, sample_weight: Any = None, *, device: str | None = None) -> Summary:
    """Column statistics in one pass. NaN counts as missing; infinity is an error."""
    data = data_of(X, keep_columns=True)
    weights = row_weights(sample_weight, data.rows)
    if isinstance(data, Data) and data.transposed:
        return Summary(
            *execute(data, device, lambda on, table: _core.summarize_rows(on, table, weights))
        )
    return Summary(*execute_blocks(data, device, _core.summarize, weights))


def check_finite(X: Any, *, device: str | None = None) -> None:
    """Raise `NonFiniteError` if X holds NaN or infinity."""
    data = Data(X, keep_columns=True)
    execute(data, device, lambda on, table: _core.check_finite(on, table, False))


def covariance(
    X: Any, *, center: Any = None, ddof: float = 0, device: str | None = None
) -> Covariance:
    """Products about the mean, or about `center`, divided by the number of rows less `ddof`."""
    about = doubles(center)
    return Covariance(
        *execute_blocks(
            data_of(X), device, lambda on, blocks: _core.covariance(on, blocks, about, ddof)
        )
    )


def pseudo_inverse(matrix: Any, cutoff: float) -> Doubles:
    """Of a symmetric matrix. Eigenvalues up to `cutoff` times the largest count as zero."""
    connect_lapack()
    return run_on("cpu", lambda context: _core.pseudo_inverse(context, floats(matrix), cutoff))


def squared_mahalanobis(
    X: Any, center: Any, precision: Any, *, dtype: Any = np.float64, device: str | None = None
) -> Any:
    """`(x - center) @ precision @ (x - center)` for each row of a dense X."""
    data = Data(X)
    if data.sparse:
        raise TypeError("X must be dense")
    out, about, form = data.empty((data.rows,), dtype), doubles(center), floats(precision)
    execute(
        data,
        device,
        lambda context, table: _core.squared_mahalanobis(context, table, about, form, export(out)),
    )
    return out
