"""scikit-learn's search for NaN and infinity, which all its checks of input end in.

A large array that passes is settled here. All else goes on to scikit-learn, for its own errors, so
these calls are never a fallback, and are not recorded. This module is imported while scikit-learn
is, and loads the library only for an array that is worth it.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from hasten._dropin.catalog import FINITENESS

HELPER = "_assert_all_finite"
_LEAST_VALUES = 1 << 15


def _is_settled(X: Any, allow_nan: bool) -> bool:
    import sklearn

    from hasten import _core
    from hasten._dropin.trust import is_trusted
    from hasten._runtime.execution import run_on

    if not is_trusted(FINITENESS):
        return False
    if sklearn.get_config()["assume_finite"]:
        return True
    table = _core.Table(X.reshape(-1, 1) if X.ndim == 1 else X)
    try:
        run_on("cpu", lambda context: _core.check_finite(context, table, bool(allow_nan)))
    except _core.NonFiniteError:
        return False
    return True


def checking_first(stock: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(stock)
    def check(X: Any, allow_nan: bool = False, *args: Any, **kwargs: Any) -> None:
        is_large = type(X) in (np.ndarray, np.memmap) and X.size >= _LEAST_VALUES and X.ndim <= 2
        is_readable = is_large and X.dtype in (np.float32, np.float64) and X.flags.aligned
        if not (is_readable and _is_settled(X, allow_nan)):
            stock(X, allow_nan, *args, **kwargs)

    return check
