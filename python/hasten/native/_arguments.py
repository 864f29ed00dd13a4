"""Arguments in the forms that the bindings take, or an error that names them."""

from numbers import Integral
from typing import Any

from numpy.typing import NDArray

from hasten import _core
from hasten._runtime.tables import floats

NO_QUIRKS = _core.Quirks()
_MOST = 2**62


def matrix_of(values: Any, name: str) -> NDArray[Any]:
    matrix = floats(values)
    if matrix.ndim != 2:
        raise ValueError(f"{name} must have two dimensions, but its shape is {matrix.shape}")
    return matrix


def count_of(value: Any, name: str) -> int:
    """A limit that is too large for 64 bits is as good as one that fits."""
    if not isinstance(value, Integral):
        raise TypeError(f"{name} must be an integer, not {value!r}")
    if int(value) < 0:
        raise ValueError(f"{name} must not be negative")
    return min(int(value), _MOST)
