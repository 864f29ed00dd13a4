"""What differs between versions of scikit-learn, and the private names that all adapters need."""

import contextlib
import re
from collections.abc import Callable, Iterator
from typing import Any, cast

import numpy as np
import sklearn
from sklearn.base import _fit_context
from sklearn.utils._set_output import _wrap_method_output

from hasten._dropin.adapter import Method

VERSION = tuple(int(part) for part in re.findall(r"\d+", sklearn.__version__)[:2])
BIN_MAPPER_THREADS = "max_n_threads" if VERSION >= (1, 10) else "n_threads"
STOPS_EARLY_ON_GIVEN_ROWS = VERSION >= (1, 10)
_OUTPUT_WRAPPER = _wrap_method_output(len, "transform").__code__


def fitting(method: Method) -> Method:
    """Validates the parameters first, as scikit-learn's fitting methods do."""
    return cast(Method, _fit_context(prefer_skip_nested_validation=True)(method))


def wrap_output_like(stock: Callable[..., Any], ours: Callable[..., Any]) -> Any:
    """Keeps `set_output` working."""
    return _wrap_method_output(ours, "transform") if stock.__code__ is _OUTPUT_WRAPPER else ours


def running_count_type(weighted: bool) -> Any:
    """The type of the row counts that come with a running mean of dense data."""
    return np.float64 if weighted or VERSION >= (1, 8) else np.int64


@contextlib.contextmanager
def single_fit_task(estimator: Any, X: Any, y: Any, **metadata: Any) -> Iterator[None]:
    """Tells the estimator's callbacks, which exist from 1.9 on, of a fit that has no steps."""
    if not hasattr(estimator, "_skl_callbacks") and not hasattr(estimator, "_parent_callback_ctx"):
        yield
        return
    context = estimator._init_callback_context()
    context.call_on_fit_task_begin(estimator=estimator, X=X, y=y, metadata=metadata)
    yield
    context.call_on_fit_task_end(
        estimator=estimator, X=X, y=y, metadata=metadata, reconstruction_attributes={}
    )
