import contextlib
from collections.abc import Iterator
from typing import Any

import joblib
from sklearn.utils.validation import check_is_fitted

from hasten._config import config_context, get_config
from hasten._dropin.adapter import Adapter, Decline, bypassing
from hasten._dropin.adapters import scoring
from hasten._dropin.forest import growth
from hasten._dropin.forest.fit import fit_forest
from hasten._dropin.forest.serving import Query
from hasten._dropin.versions import fitting

adapter = Adapter(
    parameters=f"{growth.PARAMETERS} n_estimators bootstrap oob_score n_jobs verbose warm_start "
    "max_samples",
    bypasses="_validate_X_predict",
)
adapter.replaces(scoring.by_kind)
_SCORING = ("predict", "predict_proba", "apply", "decision_path")


@contextlib.contextmanager
def threads_of(forest: Any) -> Iterator[None]:
    backend, configured = joblib.parallel.get_active_backend(prefer="threads")
    # The workers of an outer loop get a threading or sequential backend, which nobody chose.
    if type(backend).__name__ not in ("ThreadingBackend", "SequentialBackend"):
        raise Decline("a joblib backend has been chosen")
    jobs = forest.n_jobs if forest.n_jobs is not None else configured if configured != 1 else None
    with config_context(
        threads=get_config()["threads"] if jobs is None else backend.effective_n_jobs(jobs)
    ):
        yield


@adapter.replaces
@bypassing(
    "_make_estimator _validate_y_class_weight _set_oob_score_and_attributes "
    "_compute_oob_predictions _get_oob_predictions"
)
@fitting
def fit(self: Any, X: Any, y: Any, sample_weight: Any = None) -> Any:
    with threads_of(self):
        fit_forest(self, X, y, sample_weight)
    return self


@contextlib.contextmanager
def _query(self: Any, X: Any) -> Iterator[Query]:
    check_is_fitted(self)
    members = list(self.estimators_)
    kind = type(self.estimator)
    if not (members and kind.__module__.startswith("sklearn.tree.")) or any(
        type(member) is not kind
        or not vars(member).keys().isdisjoint(_SCORING)
        or "tree_" not in vars(member)
        for member in members
    ):
        raise Decline(
            "some of estimators_ are not scikit-learn's fitted trees of the forest's kind"
        )
    with threads_of(self):
        yield Query(self, members, X)


@adapter.replaces
@bypassing("predict_proba?")
def predict(self: Any, X: Any) -> Any:
    with _query(self, X) as query:
        return query.predictions()


@adapter.replaces
def predict_proba(self: Any, X: Any) -> Any:
    with _query(self, X) as query:
        return query.probabilities()


@adapter.replaces
@bypassing("predict_proba")
def predict_log_proba(self: Any, X: Any) -> Any:
    with _query(self, X) as query:
        return query.probabilities(logarithms=True)


@adapter.replaces
def apply(self: Any, X: Any) -> Any:
    with _query(self, X) as query:
        return query.leaves(is_single=False)


@adapter.replaces
def decision_path(self: Any, X: Any) -> Any:
    with _query(self, X) as query:
        return query.paths()
