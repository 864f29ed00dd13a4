from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.utils import check_array, check_random_state
from sklearn.utils._openmp_helpers import _openmp_effective_n_threads

from hasten import native
from hasten._dropin.adapter import Adapter, Reject
from hasten._dropin.adapters import kmeans
from hasten._dropin.validation import (
    require_fitted,
    require_reproducible,
    require_shape,
    validate,
    validate_weights,
)
from hasten._dropin.versions import QUIRKS, fitting
from hasten._dropin.versions.unsupervised import scaled_scalar
from hasten._runtime.device_arrays import on_host
from hasten._runtime.tables import is_sparse, rows_on_host
from hasten.native._mini_batch_kmeans import Stopping, take_steps

adapter = Adapter(
    parameters="n_clusters init max_iter batch_size verbose compute_labels random_state tol "
    "max_no_improvement init_size n_init reassignment_ratio",
    bypasses=f"{kmeans.adapter.bypasses} _mini_batch_convergence _random_reassign",
)
for _name in ("predict", "transform", "score", "fit_predict", "fit_transform"):
    adapter.replaces(kmeans.adapter.methods[_name])

_LINES = {
    "began": "Init {number}/{runs} with method {init}",
    "seeded": "Inertia for init {number}/{runs}: {value}",
    "reassigned": "[MiniBatchKMeans] Reassigning {number} cluster centers.",
    "stepped": "Minibatch step {number}/{steps}: mean batch inertia: {value}{average}",
    "centers_settled": "Converged (small centers change) at step {number}/{steps}",
    "stalled": "Converged (lack of improvement in inertia) at step {number}/{steps}",
}


def _printer(self: Any, init: Any = None, steps: int = 0) -> Callable[..., None] | None:
    def tell(event: str, number: int, value: float = 0, average: float | None = None) -> None:
        more = "" if average is None else f", ewa inertia: {average}"
        fixed = {"runs": self._n_init, "init": init, "steps": steps}
        print(_LINES[event].format(number=number, value=value, average=more, **fixed))

    return tell if self.verbose else None


def _checked_init(self: Any, X: Any) -> Any:
    """Also sets the sizes. Of the data, that needs only the rows' number; `_tol` is set later."""
    if self.reassignment_ratio > 1:
        raise Reject("a reassignment_ratio above 1 would reassign every centre")
    self._check_params_vs_input(np.broadcast_to(0.0, (X.shape[0], 1)))
    self._n_threads = _openmp_effective_n_threads()
    if isinstance(self.init, str) or callable(self.init):
        return self.init
    centers = check_array(on_host(self.init), dtype=X.dtype)
    self._validate_center_shape(X, centers)
    return centers


def _called_seeds(self: Any, X: Any, state: Any) -> Any:
    native.check_finite(X)
    rows = X.shape[0]
    shown = (
        rows_on_host(X, state.randint(0, rows, self._init_size)) if self._init_size < rows else X
    )
    shown = shown if is_sparse(X) else np.ascontiguousarray(on_host(shown))
    centers = check_array(self.init(shown, self.n_clusters, random_state=state), dtype=X.dtype)
    self._validate_center_shape(X, centers)
    return centers


def _best_called_seeds(self: Any, X: Any, weights: Any, state: Any) -> Any:
    """The callable draws from the generator between the library's own draws, so it runs here."""
    native.check_finite(X)
    tell = _printer(self, self.init) or (lambda *event: None)
    rows = state.randint(0, X.shape[0], self._init_size)
    judges, runs = rows_on_host(X, rows), []
    for number in range(1, self._n_init + 1):
        tell("began", number)
        centers = _called_seeds(self, X, state)
        inertia = native.inertia(judges, centers, None if weights is None else weights[rows])
        tell("seeded", number, inertia)
        runs.append((inertia, centers))
    return min(runs, key=lambda run: run[0])[1]


def _run(self: Any, X: Any, weights: Any, is_first: bool, **options: Any) -> tuple[int, Stopping]:
    found, stopping = take_steps(
        X,
        self.n_clusters,
        weights,
        init_size=self._init_size,
        batch_size=self._batch_size,
        reassignment_ratio=self.reassignment_ratio,
        tol=self.tol if is_first else 0,
        compute_labels=bool(self.compute_labels),
        **options,
    )
    if is_first:
        self._tol = scaled_scalar(stopping.tolerance, X.dtype) if self.tol else 0
    self.cluster_centers_ = found.centers.astype(X.dtype, copy=False)
    self._counts = found.counts.astype(X.dtype, copy=False)
    self._n_since_last_reassign = found.rows_since_reassignment
    self._n_features_out = len(found.centers)
    if self.compute_labels:
        self.labels_, self.inertia_ = found.labels, found.inertia
    return found.steps, stopping


@adapter.replaces
@fitting
def fit(self: Any, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
    X = validate(self, X, reset=True, **kmeans.INPUT)
    if X.shape[0] < self.n_clusters:
        raise Reject("there are fewer rows than clusters")
    require_reproducible(self.random_state)
    weights = validate_weights(sample_weight, X)
    if not self.compute_labels and self.max_iter == 1 and X.shape[0] < 2 * self.batch_size:
        raise Reject("one step leaves no running mean to estimate the inertia from")
    init, runs, state = _checked_init(self, X), self._n_init, self.random_state
    if callable(init):
        state = check_random_state(state)
        init, runs = _best_called_seeds(self, X, weights, state), 0
    steps = int(self.max_iter) * X.shape[0] // int(self._batch_size)
    self.n_steps_, stopping = _run(
        self,
        X,
        weights,
        True,
        max_steps=steps,
        init=init,
        n_init=runs,
        max_no_improvement=self.max_no_improvement,
        quirks=QUIRKS,
        random_state=state,
        observer=_printer(self, init, steps),
    )
    self._ewa_inertia, self._ewa_inertia_min = stopping.average, stopping.lowest_average
    self._no_improvement = stopping.stalled_steps
    self.n_iter_ = -(-self.n_steps_ * int(self._batch_size) // X.shape[0])
    if not self.compute_labels and QUIRKS.draws_batches_evenly:
        self.inertia_ = self._ewa_inertia * X.shape[0]
    elif not self.compute_labels:
        total = X.shape[0] if weights is None else weights.sum()
        self.inertia_ = self._ewa_inertia * X.dtype.type(total)
    return self


@adapter.replaces
@fitting
def partial_fit(self: Any, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
    is_first = not hasattr(self, "cluster_centers_")
    X = validate(self, X, reset=is_first, **kmeans.INPUT)
    if not hasattr(self, "_random_state"):
        self._random_state = check_random_state(self.random_state)
    require_reproducible(self._random_state)
    weights = validate_weights(sample_weight, X)
    if is_first:
        start = {"init": _checked_init(self, X)}
        if callable(self.init):
            start = {"init": _called_seeds(self, X, self._random_state), "n_init": 0}
    else:
        require_fitted(self, "cluster_centers_", "_counts")
        require_shape(self.cluster_centers_, self.n_clusters, X.shape[1])
        require_shape(self._counts, self.n_clusters)
        if self.cluster_centers_.dtype != X.dtype:
            raise Reject("X does not have the type of the centres")
        start = {"init": self.cluster_centers_, "n_init": 0, "counts": self._counts}
        start["rows_since_reassignment"] = self._n_since_last_reassign
    start |= {"max_steps": None, "random_state": self._random_state, "observer": _printer(self)}
    _run(self, X, weights, is_first, **start)
    self.n_steps_ = getattr(self, "n_steps_", 0) + 1
    return self
