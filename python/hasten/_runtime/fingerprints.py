"""Short stand-ins for data and for parameters, by which they are compared."""

import zlib
from collections.abc import Mapping
from numbers import Number
from typing import Any

import numpy as np

from hasten._runtime.columns import columns_of, names_of, plain_values
from hasten._runtime.device_arrays import on_host
from hasten._runtime.tables import check_before_conversion, is_sparse


def checksum(*values: Any) -> int:
    """Of arrays, sparse matrices and frames."""
    total = 0
    for value in values:
        if is_sparse(value):
            if value.format not in ("csr", "csc"):
                check_before_conversion(value := value.tocsr())
            value = checksum(value.shape, value.data, value.indices, value.indptr)
        elif (names := names_of(value)) is not None:
            plain = plain_values(value)
            columns = [] if plain is not None else columns_of(value)
            parts = [c.coded() if c.kind in ("c", "") else [c.numbers()] for c in columns]
            value = checksum(names, plain, *(checksum(*part) for part in parts))
        array = np.asarray(on_host(value))
        array = array.astype(str) if array.dtype.kind in "OTMm" else array
        ordered = np.ascontiguousarray(array.T if array.flags.f_contiguous else array)
        total = zlib.crc32(ordered.data, zlib.crc32(repr(array.shape).encode(), total))
    return total


def described(value: Any) -> str:
    """The same text in every process, for values that act alike."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and value.is_integer() and value not in (0, 1):
        value = int(value)  # But scikit-learn reads 1.0 as a share, and 1 as a count.
    if value is None or isinstance(value, str | bytes | Number):
        return repr(value)
    if isinstance(value, Mapping):
        pairs = sorted(f"{described(key)}: {described(item)}" for key, item in value.items())
        return "{" + ", ".join(pairs) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(described, value)) + "]"
    if hasattr(value, "shape"):
        return f"an array with the checksum {checksum(value):08x}"
    return str(getattr(value, "__name__", type(value).__name__))


def described_parameters(parameters: Mapping[str, Any]) -> dict[str, str]:
    """Those that bear on the model."""
    placement = ("device", "n_jobs", "nthread", "verbosity")
    return {name: described(value) for name, value in parameters.items() if name not in placement}
