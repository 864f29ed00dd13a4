"""What differs between versions of scikit-learn, and the private names that all adapters need."""

import contextlib
import importlib
import re
from collections.abc import Callable, Iterator
from typing import Any, cast

import numpy as np
import scipy.sparse
import sklearn
import sklearn.base

from hasten import _core
from hasten._dropin.adapter import Method

VERSION = tuple(int(part) for part in re.findall(r"\d+", sklearn.__version__)[:2])
TESTED = ((1, 6), (1, 7), (1, 8), (1, 9), (1, 10))
QUIRKS = _core.Quirks(
    ends_descent_sooner=VERSION >= (1, 10),
    tries_missing_alone_last=VERSION < (1, 9),
    draws_missing_side_first=VERSION >= (1, 10),
    draws_batches_evenly=VERSION < (1, 9),
)
BIN_MAPPER_THREADS = "max_n_threads" if VERSION >= (1, 10) else "n_threads"
AREA_TYPE = float if VERSION >= (1, 7) else np.float64
STOPS_EARLY_ON_GIVEN_ROWS = VERSION >= (1, 10)
COLUMN_WARNING = (
    "A column-vector y was passed when a 1d array was expected. Please change the shape of y to "
    "(n_samples,), for example using ravel()."
)
UNSCORED_WARNING = (
    "Some inputs do not have OOB scores. This probably means too few trees were used to compute "
    "any reliable OOB estimates."
)


def is_tested() -> bool:
    """If not, each adapter is tried against scikit-learn before its first use."""
    return VERSION in TESTED


def fitting(method: Method) -> Method:
    """Validates the parameters first, as scikit-learn's fitting methods do."""
    return cast(Method, sklearn.base._fit_context(prefer_skip_nested_validation=True)(method))


def wrap_output_like(stock: Callable[..., Any], ours: Callable[..., Any]) -> Any:
    """Keeps `set_output` working."""
    wrapped = importlib.import_module("sklearn.utils._set_output")._wrap_method_output(
        ours, "transform"
    )
    return wrapped if stock.__code__ is wrapped.__code__ else ours


def running_count_type(weighted: bool) -> Any:
    """The type of the row counts that come with a running mean of dense data."""
    return np.float64 if weighted or VERSION >= (1, 8) else np.int64


def sparse_result(parts: Any, shape: tuple[int, int]) -> Any:
    """CSR, as a matrix or, if that is configured, an array."""
    wants_array = sklearn.get_config().get("sparse_interface") == "sparray"
    return (scipy.sparse.csr_array if wants_array else scipy.sparse.csr_matrix)(parts, shape=shape)


def has_listeners(estimator: Any) -> bool:
    """Whether it tells of its fits, and it or an estimator around it has callbacks."""
    is_heard = hasattr(estimator, "_skl_callbacks") or hasattr(estimator, "_parent_callback_ctx")
    return is_heard and hasattr(estimator, "_init_callback_context")


@contextlib.contextmanager
def single_fit_task(
    estimator: Any, X: Any, y: Any, steps: int = 0, **metadata: Any
) -> Iterator[Any]:
    """Tells the estimator's callbacks, which exist from 1.9 on, of a fit; yields their context."""
    if not has_listeners(estimator):
        yield None
        return
    context = estimator._init_callback_context(max_subtasks=steps)
    is_bare = steps and all(value is None for value in metadata.values())
    told = {"estimator": estimator, "X": X, "y": y, "metadata": None if is_bare else metadata}
    context.call_on_fit_task_begin(**told)
    yield context
    context.call_on_fit_task_end(**told, reconstruction_attributes={})
