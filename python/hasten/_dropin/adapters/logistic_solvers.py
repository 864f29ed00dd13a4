"""What each of `LogisticRegression`'s solvers minimises, when it stops, and how it warns."""

import contextlib
import inspect
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

import numpy as np
from sklearn.linear_model import _logistic
from sklearn.utils.optimize import _check_optimize_result

from hasten._dropin.adapter import Reject
from hasten._dropin.validation import draw_seeds, warn_unconverged
from hasten._dropin.versions.linear import SAG_WARNING
from hasten._dropin.versions.logistic import LBFGS_ENDINGS, PLAIN_PENALTY, Scheme, logistic_penalty
from hasten._runtime.device_arrays import on_host
from hasten._runtime.spread import Along, per_row, summed

RULES = {
    "lbfgs": "lbfgs",
    "liblinear": "relative_gradient",
    "newton-cg": "largest_gradient",
    "newton-cholesky": "largest_gradient",
    "sag": "relative_step",
    "saga": "relative_step",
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


def run_until_data(fit: Any, self: Any, **params: Any) -> None:
    """Runs scikit-learn's `fit` as far as its first look at X.

    What it warns of and refuses there changes with every version, and is in no helper.
    """
    with contextlib.suppress(_DataReached):
        inspect.unwrap(fit)(self, _Tripwire(), (), **params)


def check_parameters(self: Any) -> None:
    is_plain = (getattr(self, "penalty", "deprecated"), self.l1_ratio) == PLAIN_PENALTY
    if not is_plain or self.dual or np.inf == self.C or getattr(self, "n_jobs", None) is not None:
        run_until_data(_logistic.LogisticRegression.fit, self)


def tolerance(self: Any, labels: Any, dual: bool) -> float:
    """liblinear's is in proportion to the smaller class. In the dual, it asks for far more."""
    if self.solver != "liblinear":
        return float(self.tol)
    share = summed(np.count_nonzero, on_host(labels)) / labels.shape[0]
    return float(self.tol * min(share, 1 - share) / (1000 if dual else 1))


def problems(scheme: Scheme, labels: Any, classes: int) -> Iterator[tuple[Any, int]]:
    """The labels of each fit, as floats unless they are on a device, and its number of classes."""
    if scheme == "against_rest":
        for k in range(classes):
            yield per_row(lambda part, k=k: (part == k).astype(np.float32), on_host(labels)), 2
    elif isinstance(labels, np.ndarray | Along):
        yield per_row(lambda part: part.astype(np.float32), labels), classes
    else:
        yield labels, classes


def penalties(strength: Any, l1_share: Any, scheme: Scheme) -> tuple[Any, Any]:
    """L1 and L2, on the usual scores. Two mirrored ones have its magnitude, and half its square."""
    return strength * l1_share, strength * (1 - l1_share) / (2 if scheme == "mirrored" else 1)


def solver_options(self: Any, labels: Any, scheme: Scheme) -> dict[str, Any]:
    strength, l1_share = logistic_penalty(self)
    if self.solver == "liblinear" and strength == 0:
        raise Reject("liblinear needs a penalty")
    l1, l2 = penalties(strength, l1_share, scheme)
    return {
        "l1": l1,
        "l2": l2,
        "fit_intercept": self.fit_intercept,
        "solver": RULES[self.solver],
        "tol": tolerance(self, labels, self.dual),
        "max_iter": self.max_iter,
        "intercept_scaling": self.intercept_scaling if self.solver == "liblinear" else None,
    }


def finish(self: Any, iterations: Any, stop: str) -> int:
    """Warns and draws as the solver would have, and returns its iterations."""
    iterations = min(int(iterations), int(self.max_iter))
    if self.solver in ("liblinear", "sag", "saga"):
        draw_seeds(self.random_state, 1, low=int(self.solver != "liblinear"), needed=False)
    if stop == "converged":
        return iterations
    if self.solver != "lbfgs":
        warn_unconverged(_WARNINGS[self.solver].format(iterations))
        return iterations
    status, message = LBFGS_ENDINGS[stop]
    result = SimpleNamespace(status=status, message=message, nit=iterations)
    advice = _logistic._LOGISTIC_SOLVER_CONVERGENCE_MSG
    _check_optimize_result("lbfgs", result, self.max_iter, extra_warning_msg=advice)
    return iterations
