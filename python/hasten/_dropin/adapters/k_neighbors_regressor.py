from typing import Any

import numpy as np

from hasten._dropin.adapter import Adapter, bypassing
from hasten._dropin.adapters import scoring
from hasten._dropin.neighbors import points, queries
from hasten._dropin.neighbors.supervised import Ballots, fit_regressor
from hasten._dropin.versions.unsupervised import WEIGHTED_NEIGHBORS_KEEP_FLOAT32

adapter = Adapter(parameters=f"n_neighbors weights {points.PARAMETERS}", bypasses=points.BYPASSED)
adapter.replaces(fit_regressor)
adapter.replaces(queries.kneighbors)
adapter.replaces(queries.kneighbors_graph)
adapter.replaces(scoring.determination)


@adapter.replaces
@bypassing("kneighbors")
def predict(self: Any, X: Any) -> Any:
    query = queries.Query(self, X)
    found = query.nearest()
    means = Ballots(found, self.weights, is_ragged=False).means(self._y)
    if WEIGHTED_NEIGHBORS_KEEP_FLOAT32 and self.weights == "distance":
        means = means.astype(
            np.result_type(self._y, query.distances(found), np.float32), copy=False
        )
    return query.result(means)
