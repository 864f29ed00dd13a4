"""What each of `LogisticRegression`'s solvers minimises, when it stops, and how it warns."""

import contextlib
import inspect
from types import SimpleNamespace
from typing import Any

import numpy as np
from sklearn.linear_model import _logistic
from sklearn.utils.optimize import _check_optimize_result

from hasten import native
from hasten._dropin.adapter import Reject
from hasten._dropin.validation import draw_seeds, warn_unconverged
from hasten._dropin.versions import SAG_WARNING, logistic_penalty
from hasten._runtime.device_arrays import on_host
from hasten._runtime.spread import summed

_RULES = {
    "lbfgs": "lbfgs",
    "liblinear": "relative_gradient",
    "newton-cg": "largest_gradient",
    "newton-cholesky": "largest_gradient",
    "sag": "relative_step",
    "saga": "relative_step",
}
_LBFGS_ENDINGS = {
    "iteration_limit": (1, "STOP: TOTAL NO. OF ITERATIONS REACHED LIMIT"),
    "evaluation_limit": (1, "STOP: TOTAL NO. OF F,G EVALUATIONS EXCEEDS LIMIT"),
    "stalled": (2, "ABNORMAL: "),
}
_WARNINGS = {
    "liblinear": "Liblinear failed to converge, increase the number of iterations.",
    "newton-cg": "newton-cg failed to converge. Increase the number of iterations.",
    "newton-cholesky": "Newton solver did not converge after {} iterations.",
    "sag": SAG_WARNING,
    "saga": SAG_WARNING,
}


class _DataReached(Exception):
    pass


class _Tripwire:
    def __array__(self, *args: Any, **kwargs: Any) -> Any:
        raise _DataReached


def check_parameters(self: Any) -> None:
    """Runs scikit-learn's `fit` as far as its first look at X.

    What it warns of and refuses there changes with every version, and is in no helper.
    """
    penalty = inspect.getattr_static(_logistic.LogisticRegression, "__init__").__defaults__[0]
    is_plain = getattr(self, "penalty", penalty) == penalty and self.l1_ratio == 0
    if not is_plain or self.dual or np.inf == self.C or getattr(self, "n_jobs", None) is not None:
        with contextlib.suppress(_DataReached):
            inspect.unwrap(_logistic.LogisticRegression.fit)(self, _Tripwire(), ())


def solver_options(self: Any, labels: Any, classes: int) -> dict[str, Any]:
    strength, l1_share = logistic_penalty(self)
    options = {
        "l1": strength * l1_share,
        "l2": strength * (1 - l1_share),
        "solver": _RULES[self.solver],
        "tol": self.tol,
    }
    if self.solver == "liblinear":
        if classes != 2 or strength == 0:
            raise Reject("liblinear needs two classes and a penalty")
        # Its tolerance is in proportion to the smaller class. In the dual, it asks for far more.
        share = summed(np.count_nonzero, on_host(labels)) / labels.shape[0]
        options["tol"] *= min(share, 1 - share) / (1000 if self.dual else 1)
        options["intercept_scaling"] = self.intercept_scaling
    return options


def finish(self: Any, found: native.LinearFit) -> int:
    """Warns and draws as the solver would have, and returns its iterations."""
    iterations = min(found.iterations[0], int(self.max_iter))
    if self.solver in ("liblinear", "sag", "saga"):
        draw_seeds(self.random_state, 1, low=int(self.solver != "liblinear"), needed=False)
    if found.stop == "converged":
        return iterations
    if self.solver != "lbfgs":
        warn_unconverged(_WARNINGS[self.solver].format(iterations))
        return iterations
    status, message = _LBFGS_ENDINGS[found.stop]
    result = SimpleNamespace(status=status, message=message, nit=iterations)
    advice = _logistic._LOGISTIC_SOLVER_CONVERGENCE_MSG
    _check_optimize_result("lbfgs", result, self.max_iter, extra_warning_msg=advice)
    return iterations
