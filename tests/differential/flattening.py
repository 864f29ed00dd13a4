"""Any result or fitted state, as named arrays and strings, and the distance between two of them."""

from numbers import Number

import numpy as np
import pandas as pd
import scipy.sparse as sp

from hasten._dropin.placeholder import Placeholder

_OPAQUE = ("KDTree", "BallTree", "Generator", "function", "partial")


def _parts(value):
    if isinstance(value, dict):
        return value
    if isinstance(value, list | tuple):
        return dict(enumerate(value))
    if sp.issparse(value):
        return {"values": value.toarray()}
    if isinstance(value, pd.DataFrame | pd.Series):
        return {"values": repr(value.to_numpy().tolist()), "index": value.index.to_numpy()}
    if isinstance(value, np.random.RandomState):
        return {"state": str(hash((value.get_state()[1].tobytes(), value.get_state()[2])))}
    if isinstance(value, np.ndarray):
        if value.dtype.names:
            return {name: value[name] for name in value.dtype.names}
        return dict(enumerate(value))
    if type(value).__name__ == "Tree":
        return value.__getstate__()
    return {} if type(value).__name__ in _OPAQUE else getattr(value, "__dict__", {})


def _add(values, name, value):
    value = value.built if type(value) is Placeholder else value
    is_array = isinstance(value, np.ndarray | np.generic)
    if value is None or isinstance(value, str | bytes):
        values[name] = repr(value)
    elif isinstance(value, Number) or (is_array and value.dtype.kind not in "OV"):
        values[name] = np.array(value)
    else:
        values[f"{name}.type"] = type(value).__name__
        for key, part in _parts(value).items():
            _add(values, f"{name}.{key}", part)


def flatten(named):
    values = {}
    for name, value in named.items():
        _add(values, name, value)
    return values


def is_real(value):
    return isinstance(value, np.ndarray) and value.dtype.kind == "f"


def size(value):
    return np.abs(value[np.isfinite(value)]).max(initial=0) if is_real(value) else 0


def distance(first, second):
    """The largest difference between numbers. It is infinite if anything else differs."""
    if not (isinstance(first, np.ndarray) and isinstance(second, np.ndarray)):
        return 0 if type(first) is type(second) and first == second else np.inf
    if first.shape != second.shape:
        return np.inf
    if first.dtype == second.dtype and first.tobytes() == second.tobytes():
        return 0
    if not (is_real(first) and is_real(second)):
        return 0 if np.array_equal(first, second) else np.inf
    same = (first == second) | (np.isnan(first) & np.isnan(second))
    gaps = np.abs(np.where(same, 0, first.astype(np.longdouble) - second))
    return np.inf if np.isnan(gaps).any() else gaps.max(initial=0)
