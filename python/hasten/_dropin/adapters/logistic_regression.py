from typing import Any

import numpy as np
from scipy.special import expit

from hasten import native
from hasten._dropin.adapter import Adapter, Decline, Reject, bypassing
from hasten._dropin.adapters import linear_models, logistic_solvers, scoring
from hasten._dropin.targets import class_factors, several_classes, times_factors
from hasten._dropin.validation import validate, validate_weights
from hasten._dropin.versions import fitting, logistic, single_fit_task
from hasten._runtime.device_arrays import like, on_host
from hasten._runtime.spread import Spread
from hasten._runtime.tables import Doubles, is_sparse

adapter = Adapter(
    parameters="penalty C l1_ratio dual tol fit_intercept intercept_scaling class_weight "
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


def _set_model(self: Any, fits: list[native.LinearFit], scale: int, dtype: Any) -> None:
    iterations = [min(found.iterations[0], self.max_iter) for found in fits]
    # liblinear draws and warns once for all classes.
    worst = max(fits, key=lambda found: found.stop != "converged")
    for found in [worst] if self.solver == "liblinear" else fits:
        logistic_solvers.finish(self, found.iterations[0], found.stop)
    self.n_iter_ = np.array(iterations, np.int32)
    self.coef_ = (np.concatenate([found.coefficients for found in fits]) / scale).astype(dtype)
    intercepts = np.concatenate([found.intercepts for found in fits]) / scale
    if self.fit_intercept:
        self.intercept_ = intercepts.astype(dtype)
    elif self.solver == "liblinear":
        self.intercept_ = 0.0
    else:
        self.intercept_ = intercepts.astype(np.float64 if logistic.HAS_SCHEMES else dtype)


@adapter.replaces
@fitting
def fit(self: Any, X: Any, y: Any, sample_weight: Any = None) -> Any:
    if self.verbose and self.solver != "lbfgs":
        raise Decline("verbose reports steps of this solver, which Hasten does not take")
    logistic_solvers.check_parameters(self)
    is_liblinear = self.solver == "liblinear"
    takes_large = self.solver not in ("liblinear", "sag", "saga")
    X = validate(self, X, reset=True, accept_sparse="csr", accept_large_sparse=takes_large)
    classes, labels = several_classes(y, X, stays_on_device=True)
    if is_liblinear and _largest(X) > 1e30:
        raise Reject("liblinear takes no values above 1e30")
    self.classes_ = classes
    start = _start(self, 1 if len(classes) == 2 else len(classes), X.shape[1])
    scheme = logistic.settle_scheme(self, len(classes), "LogisticRegression")
    scale, fits = 2 if scheme == "mirrored" else 1, []
    if is_liblinear:
        logistic.warn_of_idle_jobs(self)
    with single_fit_task(
        self, X, y, max(self.max_iter, 1) + 1, sample_weight=sample_weight
    ) as task:
        for k, (own, count) in enumerate(logistic_solvers.problems(scheme, labels, len(classes))):
            if scheme == "against_rest":
                weights = _weights_against_rest(self, X, labels, k, own, sample_weight)
            else:
                weights = total_weights(self, X, classes, own, sample_weight)
            options = logistic_solvers.solver_options(self, own, scheme)
            options["start"] = start[k] if scheme == "against_rest" else start * scale
            with logistic.lbfgs_tasks(task, self, X, y, weights, start) as observer:
                fits.append(
                    native.fit_logistic(X, own, count, weights, observer=observer, **options)
                )
        _set_model(self, fits, scale, logistic.logistic_type(self.solver, X.dtype))
    return self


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
