import time
import warnings
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.decomposition import PCA
from sklearn.utils.validation import check_random_state

from hasten._core import Affinities, DescentEnd
from hasten._dropin.adapter import Adapter, Reject
from hasten._dropin.adapters import pca
from hasten._dropin.neighbors.affinities import over_neighbors, over_pairs, say
from hasten._dropin.validation import require_reproducible, validate
from hasten._dropin.versions import fitting
from hasten._dropin.versions.unsupervised import (
    TSNE_AVOIDS_A_CONSTANT_START,
    TSNE_PCA_SOLVER,
    TSNE_STARTS_FROM_SPARSE_PCA,
    settle_iterations,
)
from hasten._fallback import outside_level
from hasten._runtime.device_arrays import like, on_host
from hasten._runtime.execution import device_of
from hasten._runtime.tables import is_sparse
from hasten.native._tsne import narrowed, random_places
from hasten.native._tsne_steps import Descended, Schedule, descend

adapter = Adapter(
    parameters="n_components perplexity early_exaggeration learning_rate max_iter "
    "n_iter_without_progress min_grad_norm metric metric_params init verbose random_state method "
    "angle n_jobs n_iter",
    bypasses="_fit _tsne _check_params_vs_input",
    composites="fit",
)
_CONSTANT_WARNING = (
    "Input data is (near) constant. PCA initialization is not meaningful. Falling back to random "
    "initialization."
)


def _checked(self: Any, X: Any) -> Any:
    is_exact, init = self.method == "exact", self.init
    if not hasattr(X, "shape"):
        raise Reject
    formats = ["csr", "csc", "coo"] if is_exact else ["csr"]
    X = validate(self, X, reset=True, accept_sparse=formats)
    rows, is_pca = X.shape[0], isinstance(init, str) and init == "pca"
    if rows < 2 or self.perplexity >= rows or (self.n_components > 3 and not is_exact):
        raise Reject
    if not isinstance(init, str) and (
        init.dtype.kind != "f" or init.size != rows * self.n_components
    ):
        raise Reject
    if is_pca and is_sparse(X) and not TSNE_STARTS_FROM_SPARSE_PCA:
        raise Reject
    if is_pca:
        require_reproducible(self.random_state)
    if self.metric == "precomputed":
        if is_pca or X.shape[1] != rows or (is_exact and is_sparse(X)):
            raise Reject
        if not (X.data if is_sparse(X) else on_host(X)).min(initial=0) >= 0:
            raise Reject
    return X


def _start(self: Any, X: Any) -> Any:
    shape, random = (X.shape[0], self.n_components), check_random_state(self.random_state)
    if not isinstance(self.init, str):
        return self.init.reshape(shape)
    if self.init == "random":
        return random_places(shape, random)
    model = PCA(self.n_components, svd_solver=TSNE_PCA_SOLVER, random_state=random)
    places = on_host(pca.fit_transform(model, X)).astype(np.float32, copy=False)
    if TSNE_AVOIDS_A_CONSTANT_START and np.std(places[:, 0]) < 1e-12:
        warnings.warn(_CONSTANT_WARNING, RuntimeWarning, outside_level())
        return random_places(shape, random)
    return narrowed(places)


def _descend(
    self: Any, affinities: Affinities, start: Any, schedule: Schedule, device: str | None
) -> Descended:
    times = [time.time()]

    def tell(iteration: int, error: float, norm: float) -> None:
        times.append(time.time())
        pace = f"({schedule.check_every} iterations in {times[-1] - times[-2]:0.3f}s)"
        say(
            self,
            f"Iteration {iteration + 1}: error = {error:.7f}, gradient norm = {norm:.7f} {pace}",
        )

    found = descend(affinities, start, schedule, tell if self.verbose >= 2 else None, device=device)
    reasons = {
        DescentEnd.no_progress: "did not make any progress during the last "
        f"{schedule.patience} episodes",
        DescentEnd.small_gradient: f"gradient norm {found.gradient_norm:f}",
    }
    if found.end in reasons:
        say(self, f"Iteration {found.iteration + 1}: {reasons[found.end]}. Finished.", 2)
    return found


@adapter.replaces
@fitting
def fit_transform(self: Any, X: Any, y: Any = None) -> Any:
    device, X = device_of(X), _checked(self, X)
    iterations = settle_iterations(self)
    is_exact, early = self.method == "exact", self._EXPLORATION_MAX_ITER
    self.learning_rate_ = self.learning_rate
    if self.learning_rate == "auto":
        self.learning_rate_ = np.maximum(X.shape[0] / self.early_exaggeration / 4, 50)
    affinities = (over_pairs if is_exact else over_neighbors)(self, X)
    start = _start(self, X)
    late = Schedule(
        end=min(iterations, 2**62),
        learning_rate=float(self.learning_rate_),
        angle=float(self.angle),
        check_every=self._N_ITER_CHECK,
        patience=min(self.n_iter_without_progress, 2**62),
        least_norm=float(self.min_grad_norm),
    )
    schedule = late.exaggerated(float(self.early_exaggeration), early)
    found = _descend(self, affinities, start, schedule, device)
    heading = f"KL divergence after {found.iteration + 1} iterations"
    say(self, f"{heading} with early exaggeration: {found.divergence:f}")
    schedule = replace(late, first=found.iteration + 1)
    found = _descend(self, affinities, found.places, schedule, device)
    say(self, f"KL divergence after {found.iteration + 1} iterations: {found.divergence:f}")
    self.n_iter_ = found.iteration
    is_numpy = is_exact or schedule.first >= schedule.end
    self.kl_divergence_ = np.float64(found.divergence) if is_numpy else found.divergence
    self.embedding_ = found.places.astype(start.dtype)
    return like(X, self.embedding_)
