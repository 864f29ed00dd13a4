from collections.abc import Callable
from typing import Any, Literal

import numpy as np

from hasten import _core
from hasten._runtime.device_arrays import export
from hasten._runtime.execution import execute
from hasten._runtime.tables import Data, doubles
from hasten.native._arguments import matrix_of


def _map_values(
    data: Data,
    in_place: bool,
    device: str | None,
    kernel: Callable[[_core.Context, _core.Table, Any], None],
) -> Any:
    def work(context: _core.Context, table: _core.Table) -> Any:
        result, values = data.empty_like(in_place)
        kernel(context, table, values)
        return result

    return execute(data, device, work)


def scale(
    X: Any,
    *,
    subtract: Any = None,
    factor: Any = None,
    divide: bool = False,
    add: Any = None,
    clip: tuple[float, float] | None = None,
    in_place: bool = False,
    device: str | None = None,
) -> Any:
    """`clip((X - subtract) * factor + add)`, or with a division, in float64 and by columns.

    NaN passes through. With `in_place`, a writable float array on the host is overwritten.
    """
    data = Data(X, keep_columns=True)
    steps = doubles(subtract), doubles(factor), divide, doubles(add)
    low, high = map(float, clip or (-np.inf, np.inf))
    return _map_values(
        data,
        in_place,
        device,
        lambda context, table, out: _core.scale(
            context, table, *steps, low, high, data.transposed, out
        ),
    )


def normalize(
    X: Any,
    *,
    norm: Literal["l1", "l2", "max"] = "l2",
    in_place: bool = False,
    device: str | None = None,
) -> Any:
    """Each row divided by its norm. A row of zeros stays as it is."""
    if norm not in _core.Norm.__members__:
        raise ValueError(f'norm must be "l1", "l2" or "max", not {norm!r}')
    return _map_values(
        Data(X),
        in_place,
        device,
        lambda context, table, out: _core.normalize(context, table, _core.Norm[norm], out),
    )


def project(
    X: Any,
    weights: Any,
    *,
    shift: Any = None,
    scale: Any = None,
    offset: Any = None,
    dtype: Any = None,
    device: str | None = None,
) -> Any:
    """`(X - shift) @ weights * scale + offset`; by default float32 if X and `weights` both are."""
    data, matrix = Data(X), matrix_of(weights, "weights")
    out = data.empty(
        (data.rows, matrix.shape[1]), dtype or np.promote_types(data.dtype, matrix.dtype)
    )
    steps = doubles(shift), matrix, doubles(scale), doubles(offset)
    execute(data, device, lambda context, table: _core.project(context, table, *steps, export(out)))
    return out
