"""What each of `LogisticRegression`'s solvers minimises, when it stops, and how it warns."""

import contextlib
import inspect
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

import numpy as np
import sklearn
from sklearn.linear_model import _logistic
from sklearn.utils.optimize import _check_optimize_result

from hasten._dropin.validation import draw_seeds, warn_unconverged
from hasten._dropin.versions.linear import SAG_WARNING
from hasten._dropin.versions.logistic import LBFGS_ENDINGS, Scheme, Solver
from hasten._runtime.device_arrays import on_host
from hasten._runtime.spread import Along, per_row, summed

RULES = {
    "lbfgs": "lbfgs",
    "liblinear": "relative_gradient",
    "newton-cd": "largest_gradient",
    "newton-cd-gram": "largest_gradient",
    "newton-cg": "largest_gradient",
    "newton-cholesky": "largest_gradient",
    "sag": "relative_step",
    "saga": "relative_step",
}
_WARNINGS = {
    "liblinear": "Liblinear failed to converge, increase the number of iterations.",
    "newton-cg": "newton-cg failed to converge. Increase the number of iterations.",
    "sag": SAG_WARNING,
    "saga": SAG_WARNING,
}
_NEWTON_WARNING = "Newton solver did not converge after {} iterations."


class _DataReached(Exception):
    pass


class _Tripwire:
    shape = (1, 1)

    def __len__(self) -> int:
        return 1

    def __array__(self, *args: Any, **kwargs: Any) -> Any:
        raise _DataReached


def run_until_data(fit: Any, self: Any, **params: Any) -> None:
    """Runs scikit-learn's `fit` as far as its first look at X.

    What it warns of and refuses there changes with every version, and is in no helper.
    """
    with contextlib.suppress(_DataReached), sklearn.config_context(array_api_dispatch=False):
        inspect.unwrap(fit)(self, _Tripwire(), (), **params)


def tolerance(self: Any, solver: Solver, labels: Any) -> float:
    """liblinear's is in proportion to the smaller class. In the dual, it asks for far more."""
    if solver.name != "liblinear":
        return float(self.tol)
    share = summed(np.count_nonzero, on_host(labels)) / labels.shape[0]
    return float(self.tol * min(share, 1 - share) / (1000 if solver.dual else 1))


def problems(scheme: Scheme, labels: Any, classes: int) -> Iterator[tuple[Any, int]]:
    """The labels of each fit, as floats unless they are on a device, and its number of classes."""
    if scheme == "against_rest":
        for k in range(classes):
            yield per_row(lambda part, k=k: (part == k).astype(np.float32), on_host(labels)), 2
    elif isinstance(labels, np.ndarray | Along):
        yield per_row(lambda part: part.astype(np.float32), labels), classes
    else:
        yield labels, classes


def options(self: Any, solver: Solver, tol: Any) -> dict[str, Any]:
    """Those that a fit and a path share."""
    return {
        "fit_intercept": self.fit_intercept,
        "intercept_scaling": solver.intercept_scaling,
        "solver": RULES[solver.name],
        "tol": tol,
        "max_iter": self.max_iter,
    }


def finish(self: Any, solver: Solver, iterations: Any, stop: str) -> None:
    """Warns and draws as the solver would have."""
    iterations = min(int(iterations), int(self.max_iter))
    if solver.name in ("liblinear", "sag", "saga"):
        draw_seeds(self.random_state, 1, low=int(solver.name != "liblinear"), needed=False)
    if stop == "converged":
        return
    if solver.name != "lbfgs":
        warn_unconverged(_WARNINGS.get(solver.name, _NEWTON_WARNING.format(iterations)))
        return
    status, message = LBFGS_ENDINGS[stop]
    result = SimpleNamespace(status=status, message=message, nit=iterations)
    advice = _logistic._LOGISTIC_SOLVER_CONVERGENCE_MSG
    _check_optimize_result("lbfgs", result, self.max_iter, extra_warning_msg=advice)
