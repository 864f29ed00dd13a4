"""Finds where two results of a trial differ, down to the private state of what they hold."""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from hasten._dropin.placeholder import Placeholder
from hasten._dropin.trust.cases import Case


class Failure(NamedTuple):
    """An error, in the place of a result."""

    text: str


def _arrays_differ(found: Any, expected: Any, tolerance: float) -> bool:
    if expected.dtype.kind != "f":
        return not np.array_equal(found, expected)
    scale = max(np.abs(expected[np.isfinite(expected)]).max(initial=0), 1)
    return not np.allclose(found, expected, rtol=0, atol=tolerance * scale, equal_nan=True)


def _parts(value: Any) -> dict[Any, Any] | None:
    """None for what `==` can compare."""
    if isinstance(value, dict):
        return value
    if isinstance(value, np.ndarray) and value.dtype.names:
        return {field: value[field] for field in value.dtype.names}
    if isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.dtype == object):
        return dict(enumerate(value))
    if isinstance(value, np.random.Generator):
        return dict(value.bit_generator.state)
    if scipy.sparse.issparse(value):
        return {"values": value.toarray()}
    if type(value).__module__.startswith(("sklearn", "numpy.random", "_loss")):
        reduced = value.__reduce_ex__(4)[1:3]
        return reduced[1] if isinstance(reduced[-1], dict) else dict(enumerate(reduced))
    return None


def _plain(value: Any) -> Any:
    """Whether a number is Python's or NumPy's varies with SciPy's version, to no effect."""
    if isinstance(value, np.integer | np.float64):
        return value.item()
    return value.built if type(value) is Placeholder else value


def difference(found: Any, expected: Any, place: str, case: Case) -> str | None:
    """The first, in words."""
    found, expected = _plain(found), _plain(expected)
    if isinstance(found, Failure) and found != expected:
        return f"{place} fails ({found.text})"
    if type(found) is not type(expected):
        return f"{place} is of type {type(found).__name__}, not {type(expected).__name__}"
    is_array = isinstance(expected, np.ndarray | np.generic)
    if is_array and (found.dtype, found.shape) != (expected.dtype, expected.shape):
        return f"{place} is {found.dtype}{found.shape}, not {expected.dtype}{expected.shape}"
    if place.rpartition(".")[2] in case.own.split():
        return None
    ours, theirs = _parts(found), _parts(expected)
    if ours is not None and theirs is not None:
        if unshared := ours.keys() ^ theirs.keys():
            return f"only one of the two has {place}.{min(map(str, unshared))}"
        faults = (difference(ours[key], theirs[key], f"{place}.{key}", case) for key in theirs)
        return next(filter(None, faults), None)
    if is_array or isinstance(expected, float):
        differs = _arrays_differ(np.asarray(found), np.asarray(expected), case.tolerance)
    else:
        differs = found != expected
    return f"{place} differs" if differs else None
