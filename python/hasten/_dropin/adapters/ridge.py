import warnings
from typing import Any

import numpy as np

from hasten import native
from hasten._dropin.adapter import Adapter, Reject
from hasten._dropin.adapters import linear_models, scoring
from hasten._dropin.targets import numeric_targets
from hasten._dropin.validation import draw_seeds, validate, validate_weights, warn_unconverged
from hasten._dropin.versions import fitting
from hasten._dropin.versions.linear import SAG_WARNING, SPARSE_SAG_WARNING
from hasten._fallback import outside_level
from hasten._runtime.tables import Doubles, is_sparse

PARAMETERS = "alpha fit_intercept copy_X max_iter tol solver positive random_state"
adapter = Adapter(PARAMETERS, bypasses="_set_intercept")
adapter.replaces(linear_models.predict_values)
adapter.replaces(scoring.determination)


def _solver(self: Any, X: Any) -> str:
    """The one that scikit-learn would take."""
    solver: str = self.solver
    if self.positive or solver == "lbfgs":
        if not self.positive or solver not in ("auto", "lbfgs"):
            raise Reject("positive=True and the solver lbfgs go only with each other")
        return "lbfgs"
    if not is_sparse(X):
        return "cholesky" if solver == "auto" else solver
    if solver == "svd" or (self.fit_intercept and solver in ("cholesky", "saga")):
        raise Reject(f"the solver {solver} does not take this sparse problem")
    if solver != "sag" or not self.fit_intercept:
        return "sparse_cg" if solver == "auto" else solver
    if self.max_iter is not None or self.tol <= 1e-4:
        return "sparse_cg"
    warnings.warn(SPARSE_SAG_WARNING, UserWarning, outside_level())
    return solver


def _method(self: Any, X: Any, solver: str) -> dict[str, Any]:
    if solver in ("sag", "saga") and (is_sparse(X) or self.max_iter):
        # The residual must be well below `tol` for the coefficients to be as near as theirs.
        return {"solver": "conjugate_gradient", "tol": self.tol / 1000, "max_iter": self.max_iter}
    if solver == "sparse_cg":
        limit = None if X.shape[1] > X.shape[0] else self.max_iter
        return {"solver": "conjugate_gradient", "tol": self.tol, "max_iter": limit}
    method = "lsqr" if solver == "lsqr" else "direct"
    return {"solver": method, "tol": self.tol, "max_iter": self.max_iter}


def fit_targets(self: Any, X: Any, y: Any, weights: Doubles | None) -> None:
    solver, targets = _solver(self, X), y.shape[1] if y.ndim == 2 else 1
    alpha = np.asarray(self.alpha, np.float64).reshape(-1)
    if len(alpha) not in (1, targets) or not 0 <= alpha.min() <= alpha.max() < np.inf:
        raise Reject("alpha is negative, or does not fit the targets")
    found = native.fit_least_squares(
        X,
        y,
        weights,
        penalties=np.full(targets, alpha),
        fit_intercept=self.fit_intercept,
        positive=self.positive,
        **_method(self, X, solver),
    )
    linear_models.set_solution(self, found, X, y, is_flat=targets == 1)
    is_tall = X.shape[0] >= X.shape[1]
    self.solver_ = "svd" if solver == "cholesky" and found.is_singular and is_tall else solver
    self.n_iter_ = None
    if solver in ("lsqr", "sag", "saga"):
        self.n_iter_ = np.array(found.iterations or [1] * targets, np.int32)
    if solver in ("sag", "saga"):
        draw_seeds(self.random_state, targets, low=1, needed=False)
        if found.stop != "converged":
            warn_unconverged(SAG_WARNING)
    elif solver == "lbfgs" and found.stop != "converged":
        warn_unconverged(
            "The lbfgs solver did not converge. Try increasing max_iter or tol. "
            f"Currently: max_iter={self.max_iter} and tol={self.tol}"
        )


@adapter.replaces
@fitting
def fit(self: Any, X: Any, y: Any, sample_weight: Any = None) -> Any:
    X = validate(self, X, reset=True, accept_sparse=linear_models.SPARSE_FORMATS)
    fit_targets(self, X, numeric_targets(y, X), validate_weights(sample_weight, X))
    return self
