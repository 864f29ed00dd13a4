from typing import Any

from sklearn.svm._base import _get_liblinear_solver_type
from sklearn.svm._classes import _validate_dual_parameter

from hasten import native
from hasten._dropin.adapter import Adapter, Decline, Reject
from hasten._dropin.adapters import linear_models, scoring
from hasten._dropin.draws import drawing
from hasten._dropin.targets import real_targets
from hasten._dropin.validation import draw_seeds, validate, validate_weights, warn_unconverged
from hasten._dropin.versions import fitting

PARAMETERS = "tol C loss fit_intercept intercept_scaling dual verbose random_state max_iter"
adapter = Adapter(f"{PARAMETERS} epsilon")
adapter.replaces(linear_models.predict_values)
adapter.replaces(scoring.determination)


def prepare(self: Any, X: Any, penalty: str, multi_class: str) -> tuple[Any, bool]:
    """X, and whether liblinear would solve the dual."""
    if self.verbose:
        raise Decline("verbose reports steps of liblinear, which Hasten does not always take")
    X = validate(self, X, reset=True, accept_sparse="csr", accept_large_sparse=False)
    dual = _validate_dual_parameter(self.dual, self.loss, penalty, multi_class, X)
    try:
        _get_liblinear_solver_type(multi_class, penalty, self.loss, dual)
    except ValueError as error:
        raise Reject from error
    return X, dual


def solve(self: Any, X: Any, y: Any, classes: int, weights: Any, **own: Any) -> native.LinearFit:
    options = {
        "C": self.C,
        "squared": self.loss.startswith("squared"),
        "intercept_scaling": self.intercept_scaling if self.fit_intercept else None,
        "tol": self.tol,
        "max_iter": self.max_iter,
        "seed": draw_seeds(self.random_state, 1, needed=True)[0],
    }
    found = native.fit_linear_svm(X, y, classes, weights, **(options | own))
    self.coef_, self.n_iter_ = found.coefficients, max(found.iterations)
    self.intercept_ = found.intercepts if self.fit_intercept else 0.0
    if self.n_iter_ >= self.max_iter:
        warn_unconverged("Liblinear failed to converge, increase the number of iterations.")
    return found


@adapter.replaces
@fitting
@drawing
def fit(self: Any, X: Any, y: Any, sample_weight: Any = None) -> Any:
    X, dual = prepare(self, X, "l2", "ovr")
    if not 0 <= self.epsilon < float("inf"):
        raise Reject("epsilon is negative, or not finite")
    y, weights = real_targets(y, X), validate_weights(sample_weight, X)
    self.coef_ = solve(self, X, y, 0, weights, epsilon=self.epsilon, dual=dual).coefficients[0]
    return self
