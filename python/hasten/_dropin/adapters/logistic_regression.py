from typing import Any

import numpy as np

from hasten import native
from hasten._dropin.adapter import Adapter, Decline, Reject, bypassing
from hasten._dropin.adapters import linear_models, logistic_solvers, scoring
from hasten._dropin.targets import class_factors, several_classes, times_factors
from hasten._dropin.validation import validate, validate_weights
from hasten._dropin.versions import fitting, lbfgs_tasks, logistic_type, single_fit_task
from hasten._runtime.device_arrays import on_host
from hasten._runtime.spread import Along, Spread, per_row
from hasten._runtime.tables import Doubles, is_sparse

adapter = Adapter(
    parameters="penalty C l1_ratio dual tol fit_intercept intercept_scaling class_weight "
    "random_state solver max_iter verbose warm_start n_jobs",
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
    if isinstance(labels, np.ndarray | Along):
        labels = per_row(lambda part: part.astype(np.float32), labels)
    options = logistic_solvers.solver_options(self, labels, len(classes))
    weights = total_weights(self, X, classes, labels, sample_weight)
    start = _start(self, 1 if len(classes) == 2 else len(classes), X.shape[1])
    self.classes_ = classes
    steps = max(self.max_iter, 1) + 1
    with single_fit_task(self, X, y, steps, sample_weight=sample_weight) as task:
        with lbfgs_tasks(task, self, X, y, weights, start) as observer:
            found = native.fit_logistic(
                X,
                labels,
                len(classes),
                weights,
                fit_intercept=self.fit_intercept,
                max_iter=self.max_iter,
                start=start,
                observer=observer,
                **options,
            )
        iterations = logistic_solvers.finish(self, found.iterations[0], found.stop)
        self.n_iter_ = np.array([iterations], np.int32)
        dtype = logistic_type(self.solver, X.dtype)
        self.coef_ = found.coefficients.astype(dtype)
        has_none = is_liblinear and not self.fit_intercept
        self.intercept_ = 0.0 if has_none else found.intercepts.astype(dtype)
    return self


def _probabilities(self: Any, X: Any, output: str) -> Any:
    prepared = linear_models.Prepared(self, X, classifies=True)
    if np.shape(getattr(self, "classes_", ())) != (prepared.classes,) or prepared.scores == 2:
        raise Reject("classes_ does not fit the other attributes")
    if self.solver == "liblinear" and prepared.scores > 1:
        raise Decline("each class was fitted against the rest")
    return prepared.predict(output)


@adapter.replaces
@bypassing("decision_function")
def predict_proba(self: Any, X: Any) -> Any:
    return _probabilities(self, X, "probabilities")


@adapter.replaces
@bypassing("decision_function predict_proba")
def predict_log_proba(self: Any, X: Any) -> Any:
    return _probabilities(self, X, "log_probabilities")
