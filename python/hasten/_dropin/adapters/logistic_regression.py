import functools
from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.linear_model._logistic import LogisticRegression

from hasten import native
from hasten._dropin.adapter import Adapter, Decline, Reject, bypassing, named
from hasten._dropin.adapters import linear_models, logistic_solvers, scoring
from hasten._dropin.targets import class_factors, several_classes, times_factors
from hasten._dropin.validation import validate, validate_weights
from hasten._dropin.versions import fitting, logistic
from hasten._dropin.versions.logistic_callbacks import Listeners
from hasten._runtime.device_arrays import like, on_host
from hasten._runtime.spread import Spread
from hasten._runtime.tables import Doubles, is_sparse

adapter = Adapter(
    parameters="penalty alpha C l1_ratio dual tol fit_intercept intercept_scaling class_weight "
    "random_state solver max_iter verbose warm_start n_jobs multi_class",
    sparse_on_gpu=True,
)
adapter.replaces(linear_models.decision_function)
adapter.replaces(linear_models.predict_classes)
adapter.replaces(scoring.accuracy)


def total_weights(self: Any, X: Any, classes: Any, labels: Any, sample_weight: Any) -> Any:
    weights = validate_weights(sample_weight, X)
    if self.class_weight is None:
        return weights
    labels = on_host(labels)
    factors = class_factors(self.class_weight, classes, labels, weights)
    if not np.isfinite(factors).all():
        raise Decline("a class has no weight to balance")
    return validate_weights(times_factors(factors, labels, weights), X)


def _weights_against_rest(self: Any, X: Any, labels: Any, k: int, own: Any, given: Any) -> Any:
    """Of the fit of class k, whose labels are `own`."""
    if self.solver == "liblinear" and self.class_weight is not None:
        weights = validate_weights(given, X)
        factor = class_factors(self.class_weight, self.classes_, on_host(labels), weights)[k]
        if not np.isfinite(factor):
            raise Decline("a class has no weight to balance")
        return validate_weights(times_factors(np.array([1, factor]), own, weights), X)
    if self.class_weight == "balanced":
        return total_weights(self, X, np.arange(2), own, given)
    return total_weights(self, X, self.classes_, labels, given)


def _largest(X: Any) -> Any:
    is_matrix = is_sparse(X) and not isinstance(X, Spread)
    return np.max(X.data if is_matrix else native.summarize(X).max, initial=0)


def _start(self: Any, scores: int, columns: int) -> Doubles:
    start = np.zeros((scores, columns + 1))
    if self.warm_start and self.solver != "liblinear" and getattr(self, "coef_", None) is not None:
        if not isinstance(self.coef_, np.ndarray) or self.coef_.shape != (scores, columns):
            raise Reject("coef_ does not fit the data")
        start[:, :-1], start[:, -1] = self.coef_, self.intercept_ if self.fit_intercept else 0
    return start


def _set_model(
    self: Any, solver: logistic.Solver, fits: list[native.LinearFit], scale: int, dtype: Any
) -> None:
    # liblinear draws and warns once for all classes.
    worst = max(fits, key=lambda found: found.stop != "converged")
    for found in [worst] if solver.name == "liblinear" else fits:
        logistic_solvers.finish(self, solver, found.iterations[0], found.stop)
    self.n_iter_ = np.array([min(found.iterations[0], self.max_iter) for found in fits], np.int32)
    coefficients = np.concatenate([found.coefficients for found in fits]) / scale
    intercepts = np.concatenate([found.intercepts for found in fits]) / scale
    self.coef_ = coefficients.astype(logistic.logistic_type(solver.name, dtype))
    self.intercept_ = logistic.shown_intercepts(self, solver.name, intercepts, dtype)


def _fit(self: Any, X: Any, y: Any, sample_weight: Any, params: dict[str, Any]) -> Any:
    strength, l1_share = logistic.logistic_penalty(self)
    if self.verbose and (self.solver not in ("lbfgs", "auto") or l1_share):
        raise Decline("verbose reports steps of this solver, which Hasten does not take")
    if params or not logistic.is_plain(self):
        logistic_solvers.run_until_data(LogisticRegression.fit, self, **params)
    takes_large = logistic.takes_large_sparse(self)
    X = validate(self, X, reset=True, accept_sparse="csr", accept_large_sparse=takes_large)
    self.classes_, labels = several_classes(y, X, stays_on_device=True)
    classes = len(self.classes_)
    solver = logistic.settle_solver(self, X, classes, l1_share > 0)
    if solver.name == "liblinear" and (strength == 0 or _largest(X) > 1e30):
        raise Reject("liblinear needs a penalty, and takes no values above 1e30")
    start = _start(self, 1 if classes == 2 else classes, X.shape[1])
    weights = total_weights(self, X, self.classes_, labels, sample_weight)
    scheme = logistic.settle_scheme(self, classes, "LogisticRegression")
    if solver.name == "liblinear":
        logistic.warn_of_idle_jobs(self)
    # Two mirrored scores have the magnitude of the usual one, and half its square.
    scale = 2 if scheme == "mirrored" else 1
    penalties: dict[str, Any] = {"l1": strength * l1_share, "l2": strength * (1 - l1_share) / scale}
    listeners, fits = Listeners(self, X, y, weights, params), []
    with listeners.fit_task(sample_weight):
        for k, (own, count) in enumerate(logistic_solvers.problems(scheme, labels, classes)):
            first = start * scale
            if scheme == "against_rest":
                first, weights = (
                    start[k],
                    _weights_against_rest(self, X, labels, k, own, sample_weight),
                )
            options = logistic_solvers.options(
                self, solver, logistic_solvers.tolerance(self, solver, own)
            )
            solve = functools.partial(
                native.fit_logistic, X, own, count, weights, start=first, **penalties, **options
            )
            fits.append(listeners.follow(solver.name, first, solve))
        _set_model(self, solver, fits, scale, X.dtype)
    return self


def fit(self: Any, X: Any, y: Any, sample_weight: Any = None) -> Any:
    return _fit(self, X, y, sample_weight, {})


@named("fit")
def _fit_with_routing(self: Any, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> Any:
    return _fit(self, X, y, sample_weight, params)


adapter.replaces(fitting(_fit_with_routing if logistic.HAS_ALPHA else fit))


def _probabilities(self: Any, X: Any, output: str) -> Any:
    prepared = linear_models.Prepared(self, X, classifies=True)
    if np.shape(getattr(self, "classes_", ())) != (prepared.classes,) or prepared.scores == 2:
        raise Reject("classes_ does not fit the other attributes")
    scheme = logistic.scheme_of(self, prepared.classes)
    if scheme == "together":
        return prepared.predict(output)
    scores = on_host(prepared.predict())
    odds = expit(scores * np.array([-2, 2], scores.dtype) if scheme == "mirrored" else scores)
    odds /= odds.sum(axis=1, keepdims=True)
    return like(X, odds if output == "probabilities" else np.log(odds))


@adapter.replaces
@bypassing("decision_function")
def predict_proba(self: Any, X: Any) -> Any:
    return _probabilities(self, X, "probabilities")


@adapter.replaces
@bypassing("decision_function predict_proba")
def predict_log_proba(self: Any, X: Any) -> Any:
    return _probabilities(self, X, "log_probabilities")
