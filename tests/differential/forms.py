"""The containers and layouts in which users keep an array."""

import pickle

import numpy as np
import pandas as pd
import scipy.sparse as sp


def _read_only(array):
    array.flags.writeable = False
    return array


def _unaligned(array):
    return np.frombuffer(bytearray(b"\0" + array.tobytes()), array.dtype, offset=1).reshape(
        array.shape
    )


def _strided(array):
    return array.repeat(2, 0).repeat(3, -1)[::2, ...][..., ::3]


def _frame(array):
    return pd.Series(array) if array.ndim == 1 else pd.DataFrame(array).add_prefix("c")


def _nullable(array):
    if array.dtype.kind not in "fiub" or array.dtype.char in "eg":
        return _frame(array)
    return _frame(array).astype(pd.array(array.ravel()).dtype)


def _mixed_frame(array):
    frame = _frame(array)
    frame["c0"] = frame["c0"] > 0
    return frame


def _storable(array):
    return array.astype(np.float32) if array.dtype == np.float16 else array


def _unsorted(array):
    X = sp.csr_matrix(_storable(array))
    order = np.lexsort((-X.indices, np.repeat(np.arange(X.shape[0]), np.diff(X.indptr))))
    return sp.csr_matrix((X.data[order], X.indices[order], X.indptr), X.shape)


def _duplicated(array):
    """Each entry in two parts, whose sum is exact."""
    X = _unsorted(array)
    part = (X.data / 2).astype(X.dtype) if X.dtype != bool else X.data
    rest = np.where(np.isfinite(part), X.data - part, part) if X.dtype != bool else ~part
    data = np.column_stack([part, rest]).ravel()
    return sp.csr_matrix((data, X.indices.repeat(2), 2 * X.indptr), X.shape)


def _stored_zeros(array):
    X = sp.csr_matrix(np.ones(array.shape, _storable(array).dtype))
    X.data[:] = array.ravel()
    return X


def _long_indices(kind):
    def make(array):
        X = kind(_storable(array))
        X.indices, X.indptr = X.indices.astype(np.int64), X.indptr.astype(np.int64)
        return X

    return make


def _read_only_csr(array):
    X = sp.csr_matrix(_storable(array))
    for part in (X.data, X.indices, X.indptr):
        _read_only(part)
    return X


ANY_SHAPE = {
    "rows": lambda array: array,
    "columns": np.asfortranarray,
    "strided": _strided,
    "backwards": lambda array: np.flip(np.flip(array).copy()),
    "big-endian": lambda array: array.astype(array.dtype.newbyteorder(">")),
    "unaligned": _unaligned,
    "read-only": _read_only,
    "list": lambda array: array.tolist(),
    "object": lambda array: array.astype(object),
    "strings": lambda array: array.astype(str),
    "frame": _frame,
    "nullable": _nullable,
}
DENSE = ANY_SHAPE | {
    "mixed frame": _mixed_frame,
    "unnamed frame": pd.DataFrame,
}
SPARSE = {
    **{
        kind: lambda array, kind=kind: getattr(sp, kind)(_storable(array))
        for kind in (
            "csr_matrix",
            "csr_array",
            "csc_matrix",
            "csc_array",
            "coo_array",
            "lil_matrix",
        )
    },
    "unsorted csr": _unsorted,
    "duplicated csr": _duplicated,
    "stored zeros": _stored_zeros,
    "64-bit csr": _long_indices(sp.csr_matrix),
    "64-bit csc": _long_indices(sp.csc_array),
    "read-only csr": _read_only_csr,
}
WRONG = {
    "vector": lambda array: array[:, 0],
    "matrix": lambda array: array.view(np.matrix),
    "cube": lambda array: array[None],
    "no rows": lambda array: array[:0],
    "no columns": lambda array: array[:, :0],
    "a column less": lambda array: array[:, 1:],
    "a row less": lambda array: array[1:],
    "complex": lambda array: array + 1j,
    "text": lambda array: np.full(array.shape, "a"),
    "ragged": lambda array: [*array.tolist(), []],
    "none": lambda array: None,
}
FORMS = DENSE | SPARSE | WRONG | {"one column": lambda array: array.reshape(len(array), -1)}


def fingerprint(data):
    """Changes if the caller could tell that `data` did."""
    if sp.issparse(data):
        names = ("data", "indices", "indptr", "coords", "rows")
        return [fingerprint(getattr(data, name, None)) for name in names]
    if isinstance(data, pd.DataFrame | pd.Series):
        return repr(data.to_numpy().tolist())
    if isinstance(data, np.ndarray) and data.dtype != object:
        return data.tobytes(), data.shape, data.dtype, data.flags.writeable
    if isinstance(data, list | tuple | np.ndarray):
        return [fingerprint(part) for part in data]
    return pickle.dumps(data)
