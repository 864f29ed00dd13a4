from typing import Any

from hasten._dropin.adapter import Adapter
from hasten._dropin.neighbors import points, queries
from hasten._dropin.versions import fitting

adapter = Adapter(
    parameters=f"mode n_neighbors {points.PARAMETERS}",
    bypasses=points.BYPASSED,
    composites="transform fit_transform",
)
adapter.replaces(queries.kneighbors)
adapter.replaces(queries.kneighbors_graph)


@adapter.replaces
@fitting
def fit(self: Any, X: Any, y: Any = None) -> Any:
    points.keep_points(self, points.checked_points(self, X))
    self._n_features_out = self.n_samples_fit_
    return self
