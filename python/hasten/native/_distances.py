from typing import Any

import numpy as np

from hasten import _core
from hasten._runtime.device_arrays import export
from hasten._runtime.execution import execute
from hasten._runtime.tables import Data, member_of


def pairwise_distances(
    X: Any,
    Y: Any = None,
    *,
    metric: str = "euclidean",
    p: float = 2,
    dtype: Any = np.float64,
    device: str | None = None,
) -> Any:
    """From each row of X to each of Y, or else of X. Metrics have SciPy's names.

    "euclidean" and "squared_euclidean" come from products and norms; "minkowski" and "sqeuclidean"
    subtract. Metrics for booleans take zeros and ones.
    """
    kind = member_of(_core.Dissimilarity, metric, "metric")
    rows, columns = Data(X), None if Y is None else Data(Y)
    if columns is not None and rows.sparse != columns.sparse and metric == "manhattan":
        rows, columns = (
            (rows, columns.in_form_of(rows)) if rows.sparse else (rows.in_form_of(columns), columns)
        )
    out = rows.empty((rows.rows, (columns or rows).rows), dtype)

    def work(context: _core.Context, table: _core.Table) -> None:
        other = None if columns is None else columns.table(context)
        _core.pairwise_distances(context, table, other, kind, float(p), export(out))

    execute(rows, device, work)
    return out
