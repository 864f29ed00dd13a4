from typing import Any

import numpy as np

from hasten import _core
from hasten._runtime.execution import execute, execute_on_host
from hasten._runtime.tables import Data, Doubles, doubles, floats


def quantiles(X: Any, q: Any, *, device: str | None = None) -> Doubles:
    """Of each column, as `numpy.nanquantile(X, q, axis=0)`. Infinity is an error."""
    data, shares = Data(X, keep_columns=True), np.asarray(floats(q), np.float64)
    found = execute(
        data,
        device,
        lambda context, table: _core.quantiles(context, table, shares.ravel(), data.transposed),
    )
    return found.reshape(*shares.shape, data.columns)


def roc_area(
    is_positive: Any, scores: Any, sample_weight: Any = None, *, max_fpr: float = 1
) -> float:
    """The area under the ROC curve up to `max_fpr`; NaN if a class has no weight. On the CPU."""
    given = np.ascontiguousarray(is_positive, bool), floats(scores), doubles(sample_weight)
    return execute_on_host(lambda context: _core.roc_area(context, *given, float(max_fpr)))
