"""Turns the caller's data into tables that the library can borrow, and makes room for results."""

import copy
import sys
from enum import Enum
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from hasten import _core
from hasten._config import get_config
from hasten._runtime.device_arrays import DeviceArray, export, is_on_device, on_host
from hasten._runtime.spread import Spread

Choice = TypeVar("Choice", bound=Enum)
Doubles = NDArray[np.float64]
FLOATS = (np.dtype(np.float64), np.dtype(np.float32))
MOST_SPARSE_COLUMNS = 2**31 - 1


def is_sparse(X: Any) -> bool:
    module = sys.modules.get("scipy.sparse")
    if module is None or isinstance(X, np.ndarray):
        return False
    return bool(X.sparse if isinstance(X, Spread) else module.issparse(X))


def widened(X: Any) -> Any:
    """`X.astype(np.float64)`, on all threads where that pays."""
    is_plain = type(X) is np.ndarray and X.flags.forc and X.flags.aligned and X.dtype.isnative
    if not (is_plain and X.dtype.kind in "iu" and X.size >= 1 << 18):
        return X.astype(np.float64)
    out = np.empty_like(X, np.float64)
    context = _core.Context("cpu", get_config()["threads"] or 0, False, None)
    _core.widen_integers(context, X.ravel("K"), out.ravel("K"))
    return out


def floats(values: Any) -> NDArray[Any]:
    """A NumPy array of float32 or float64, copied only if it must be."""
    if type(values) is not np.ndarray:
        values = on_host(values)
        if hasattr(values, "iloc") and any(t not in FLOATS for t in np.ravel(values.dtypes)):
            values = values.astype(np.float64)  # Nullable columns would otherwise become objects.
    array = np.asarray(values)
    if array.dtype not in FLOATS:
        if array.dtype.kind == "c":
            raise ValueError("Complex data not supported")
        array = widened(array)
    return array if array.flags.aligned else array.copy()


def flat_doubles(values: Any) -> Doubles:
    return np.ascontiguousarray(floats(values), np.float64).reshape(-1)


def doubles(values: Any) -> Doubles | None:
    return None if values is None else flat_doubles(values)


def whole_numbers(values: Any, dtype: DTypeLike, name: str) -> NDArray[Any]:
    given = np.asarray(on_host(values))
    if given.ndim == 1 and given.dtype.kind in "fiub":
        with np.errstate(invalid="ignore"):
            numbers = np.ascontiguousarray(given, dtype)
        if numbers is given or np.array_equal(numbers, given):
            return numbers
    raise ValueError(f"{name} must be a vector of whole numbers that fit {np.dtype(dtype)}")


def member_of(choices: type[Choice], name: str, parameter: str) -> Choice:
    if name not in choices.__members__:
        raise ValueError(f"{parameter} must be one of {', '.join(choices.__members__)}")
    return choices[name]


def _compressed_table(context: _core.Context, X: Any, values: NDArray[Any]) -> _core.Table:
    """A CSR matrix, or the transpose of a CSC one, whose structure has been checked."""
    major, minor = X.shape[::-1] if X.format == "csc" else X.shape
    if minor > MOST_SPARSE_COLUMNS:
        raise ValueError(f"a sparse matrix may have at most {MOST_SPARSE_COLUMNS} columns")
    if len(X.indptr) != major + 1 or X.indptr[0] != 0:
        raise ValueError("the sparse matrix is corrupt: its index pointer does not fit its shape")
    if (indices := X.indices).dtype != np.int32:
        # Narrowing must not turn an index that is out of range into one that is not.
        indices = np.clip(
            indices, -1, minor, out=np.empty(indices.shape, np.int32), casting="unsafe"
        )
    offsets = np.ascontiguousarray(X.indptr, np.int64)
    return _core.Table(context, values, np.ascontiguousarray(indices, np.int32), offsets, minor)


def _structure_of(X: Any) -> _core.Table | None:
    """Of a CSR or CSC matrix. It is checked."""
    if X.ndim != 2 or max(X.shape) > MOST_SPARSE_COLUMNS:
        return None
    context = _core.Context("cpu", 1, False, None)
    return _compressed_table(context, X, np.empty(len(X.data), np.float32))


def check_before_conversion(X: Any) -> None:
    """SciPy's conversions trust the structure of a sparse matrix, and crash if it is corrupt."""
    if X.format == "csc" or (X.format == "csr" and X.dtype not in FLOATS):
        _structure_of(X)


def _summed(X: Any) -> Any:
    X = X.copy()
    X.has_canonical_format = X.has_sorted_indices = False
    X.sum_duplicates()
    return X


def without_repeats(value: Any) -> Any:
    """The value itself, unless it is a compressed matrix with an entry twice."""
    is_compressed = is_sparse(value) and getattr(value, "format", "") in ("csr", "csc")
    structure = _structure_of(value) if is_compressed else None
    return _summed(value) if structure is not None and structure.has_repeats else value


def rows_on_host(X: Any, rows: NDArray[Any]) -> Any:
    X = on_host(X)
    # `take` is the faster, but would first copy all of an array in another order.
    return X[rows] if is_sparse(X) or not X.flags.c_contiguous else X.take(rows, axis=0)


class Data:
    """A dense or sparse table of floats, on the host or on a device.

    With `keep_columns`, a CSC matrix stays as it is and stands for the CSR form of its transpose.
    """

    def __init__(self, X: Any, keep_columns: bool = False) -> None:
        self.sparse = is_sparse(X)
        self.transposed = self.sparse and keep_columns and X.format == "csc"
        if self.sparse:
            if not self.transposed or X.dtype not in FLOATS:
                check_before_conversion(X)
            X = X if self.transposed else X.tocsr()
            if X.dtype.kind == "c":
                raise ValueError("Complex data not supported")
            X = X if X.dtype in FLOATS else X.astype(np.float64)
        elif not isinstance(X, DeviceArray):
            X = DeviceArray(X) if is_on_device(X) else floats(X)
        if X.ndim != 2:
            raise ValueError(f"X must have two dimensions, but its shape is {X.shape}")
        self.X = X
        self.rows, self.columns = X.shape
        self.dtype: np.dtype[Any] = X.dtype
        self.device = X.device if isinstance(X, DeviceArray) else "cpu"

    def checked(self) -> Any:
        """A sparse X whose structure is sound, with no entry twice."""
        self.table(_core.Context("cpu", 1, False, None))
        return self.X

    def in_form_of(self, other: "Data") -> "Data":
        """Sparse if and only if the other is."""
        if self.sparse == other.sparse:
            return self
        return Data(self.checked().toarray() if self.sparse else type(other.X)(on_host(self.X)))

    def table(self, context: _core.Context) -> _core.Table:
        if not self.sparse:
            return _core.Table(export(self.X.source) if self.device != "cpu" else self.X)
        table = self._sparse_table(context)
        if table.has_repeats:
            self.X = _summed(self.X)
            table = self._sparse_table(context)
        return table

    def _sparse_table(self, context: _core.Context) -> _core.Table:
        return _compressed_table(context, self.X, np.ascontiguousarray(floats(self.X.data)))

    def empty(self, shape: tuple[int, ...], dtype: DTypeLike) -> Any:
        return self.X.empty(shape, dtype) if self.device != "cpu" else np.empty(shape, dtype)

    def empty_like(self, in_place: bool) -> tuple[Any, Any]:
        """A table of the same form, X itself if that is allowed and possible, and its values."""
        X = self.X
        if self.device != "cpu":
            result = self.empty(X.shape, self.dtype)
            return result, export(result)
        if not self.sparse:
            result = X if in_place and X.flags.writeable else np.empty_like(X)
            return result, result
        stored = X.indptr[-1]
        if not (in_place and X.data.flags.carray):
            X = copy.copy(X)
            X.data, X.indices, X.indptr = (
                np.empty(stored, X.dtype),
                X.indices[:stored].copy(),
                X.indptr.copy(),
            )
        return X, X.data[:stored]
