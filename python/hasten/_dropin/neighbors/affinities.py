"""The affinities that `TSNE` starts from, with scikit-learn's verbose lines.

For a metric that Hasten lacks, scikit-learn measures the distances and the rest stays native.
"""

import time
from typing import Any

from sklearn.metrics.pairwise import pairwise_distances
from sklearn.neighbors import NearestNeighbors

from hasten import native
from hasten._core import Affinities
from hasten._dropin.adapter import Decline, Reject
from hasten._dropin.neighbors import points, queries
from hasten._dropin.neighbors.metrics import Metric, pairwise_metric
from hasten._fallback import step_down
from hasten._record import active_call
from hasten._runtime.device_arrays import on_host
from hasten.native._tsne import neighbor_count
from hasten.native._tsne_steps import affinities_of_neighbors, affinities_of_pairs


def say(model: Any, line: str, level: int = 1) -> None:
    if model.verbose >= level:
        print(f"[t-SNE] {line}")


def _leave_distances(X: Any, decline: Decline) -> None:
    native.check_finite(X)  # Some metrics take NaN, but TSNE does not.
    reason, call = f"{decline}, so scikit-learn measures the distances", active_call.get()
    step_down(str(call), "scikit-learn", reason)
    if call is not None:
        call.ran_on("sklearn", reason)


def _report(model: Any, affinities: Affinities, rows: int) -> None:
    for done in (*range(1000, rows, 1000), rows):
        say(model, f"Computed conditional probabilities for sample {done} / {rows}")
    say(model, f"Mean sigma: {affinities.mean_sigma:f}")


def over_pairs(model: Any, X: Any) -> Affinities:
    name, rows = model.metric, X.shape[0]
    parameters = {} if name in ("euclidean", "precomputed") else model.metric_params or {}
    foreign = None
    try:
        metric = pairwise_metric(name, parameters, X)
    except Decline as decline:
        _leave_distances(X, foreign := decline)
    if name != "precomputed":
        say(model, "Computing pairwise distances...")
    if foreign is not None:
        X = pairwise_distances(on_host(X), metric=name, n_jobs=model.n_jobs, **parameters)
        if X.min() < 0:
            raise Reject
        metric = Metric("precomputed")
    X = on_host(X) if metric.kind == "precomputed" else X
    affinities = affinities_of_pairs(X, model.perplexity, *metric)
    _report(model, affinities, rows)
    return affinities


def over_neighbors(model: Any, X: Any) -> Affinities:
    rows = X.shape[0]
    count = neighbor_count(rows, model.perplexity)
    options = {"metric": model.metric, "metric_params": model.metric_params, "n_jobs": model.n_jobs}
    search, is_native = NearestNeighbors(n_neighbors=count, **options), True
    started = time.time()
    try:
        points.keep_points(search, points.checked_points(search, X))
    except Decline as decline:
        _leave_distances(X, decline)
        search, is_native = search.fit(on_host(X)), False
    say(model, f"Computing {count} nearest neighbors...")
    say(model, f"Indexed {rows} samples in {time.time() - started:.3f}s...")
    started = time.time()
    if is_native:
        query = queries.Query(search, None)
        found = query.nearest()
        neighbors, distances = (
            found.rows.reshape(rows, -1),
            query.distances(found).reshape(rows, -1),
        )
    else:
        distances, neighbors = search.kneighbors()
    say(model, f"Computed neighbors for {rows} samples in {time.time() - started:.3f}s...")
    started = time.time()
    affinities = affinities_of_neighbors(neighbors, distances, model.perplexity)
    _report(model, affinities, rows)
    say(model, f"Computed conditional probabilities in {time.time() - started:.3f}s", 2)
    return affinities
