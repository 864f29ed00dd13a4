"""The rows that `HDBSCAN` sets aside, and their places in its results."""

from typing import Any

import numpy as np
from sklearn.cluster._hdbscan.hdbscan import _OUTLIER_ENCODING

from hasten._runtime.tables import is_sparse


class NonFiniteRows:
    """As in scikit-learn, a row's sum tells whether it is missing or infinite."""

    def __init__(self, X: Any) -> None:
        with np.errstate(all="ignore"):
            sums = np.asarray(X.sum(axis=1)).ravel()
        self._count = len(sums)
        self._aside = {
            "infinite": np.flatnonzero(np.isinf(sums)),
            "missing": np.flatnonzero(np.isnan(sums)),
        }
        self.finite = np.flatnonzero(np.isfinite(sums))
        self.kept = (X.tocsr() if is_sparse(X) else X)[self.finite]

    def widened(self, values: Any, field: str, dtype: Any) -> Any:
        """With scikit-learn's "label" or "prob" for the rows that were set aside."""
        result = np.empty(self._count, dtype)
        result[self.finite] = values
        for kind, rows in self._aside.items():
            result[rows] = _OUTLIER_ENCODING[kind][field]
        return result

    def widened_linkage(self, linkage: Any) -> Any:
        """Those rows join last, one at a time, in the order of scikit-learn's set of them."""
        rows = list(set(np.hstack(list(self._aside.values()))))
        nodes = np.r_[self.finite, self._count + np.arange(len(linkage))]
        for side in ("left_node", "right_node"):
            linkage[side] = nodes[linkage[side]]
        last, steps = linkage[-1], np.arange(1, len(rows) + 1)
        tail = np.empty(len(rows), linkage.dtype)
        tail["left_node"], tail["value"] = rows, np.inf
        tail["right_node"] = max(last["left_node"], last["right_node"]) + steps
        tail["cluster_size"] = last["cluster_size"] + steps
        return np.concatenate([linkage, tail])
