"""What differs between versions in logistic regression."""

import re
import warnings
from typing import Any, Literal, NamedTuple

import joblib
import numpy as np
import scipy

from hasten._dropin.adapter import Reject
from hasten._dropin.versions import VERSION
from hasten._fallback import outside_level
from hasten._runtime.tables import is_sparse

# Before 1.8, each class may be fitted against the rest, and two classes may have a score each.
# Those are mirrored: one is half of the usual score, and the other minus that.
Scheme = Literal["together", "against_rest", "mirrored"]

HAS_SCHEMES = VERSION < (1, 8)
# 1.10 has `alpha` for `C`, chooses a solver, and hands further parameters of `fit` to callbacks.
HAS_ALPHA = VERSION >= (1, 10)
_SCIPY = tuple(int(part) for part in re.findall(r"\d+", scipy.__version__)[:2])
_PLAIN = {
    "penalty": "l2" if HAS_SCHEMES else "deprecated",
    "l1_ratio": None if HAS_SCHEMES else 0,
    "dual": "deprecated" if HAS_ALPHA else False,
    "n_jobs": None,
} | (dict.fromkeys(["C", "intercept_scaling"], "deprecated") if HAS_ALPHA else {})
LBFGS_ENDINGS = (
    {
        "iteration_limit": (1, "STOP: TOTAL NO. OF ITERATIONS REACHED LIMIT"),
        "evaluation_limit": (1, "STOP: TOTAL NO. OF F,G EVALUATIONS EXCEEDS LIMIT"),
        "stalled": (2, "ABNORMAL: "),
    }
    if _SCIPY >= (1, 15)
    else {
        "iteration_limit": (1, "STOP: TOTAL NO. of ITERATIONS REACHED LIMIT"),
        "evaluation_limit": (1, "STOP: TOTAL NO. of f AND g EVALUATIONS EXCEEDS LIMIT"),
        "stalled": (2, "ABNORMAL_TERMINATION_IN_LNSRCH"),
    }
)


class Solver(NamedTuple):
    name: str
    dual: bool
    intercept_scaling: float | None
    """None unless the intercept is penalised."""


def _given(value: Any, default: Any) -> Any:
    return default if isinstance(value, str) else value


def is_plain(estimator: Any) -> bool:
    """Whether `LogisticRegression.fit` surely has no word to say about the parameters."""
    is_odd = estimator.solver == "liblinear" if HAS_ALPHA else np.inf == estimator.C
    return not is_odd and all(getattr(estimator, name, own) == own for name, own in _PLAIN.items())


def takes_large_sparse(estimator: Any) -> bool:
    return estimator.solver not in ("liblinear", "newton-cd", "sag", "saga")


def settle_solver(estimator: Any, X: Any, classes: int, has_l1: bool) -> Solver:
    name = estimator.solver
    if name == "auto":
        is_tall = X.shape[0] >= X.shape[1]
        name = "lbfgs" if not has_l1 else "newton-cd-gram" if is_tall else "newton-cd"
    if name == "newton-cd" and classes > 2 and is_sparse(X) and _SCIPY < (1, 17):
        raise Reject("newton-cd needs a newer SciPy for this")
    if HAS_ALPHA:
        estimator.solver_ = name
    scaling = _given(estimator.intercept_scaling, 1.0) if name == "liblinear" else None
    return Solver(name, bool(_given(estimator.dual, False)), scaling)


def logistic_penalty(estimator: Any) -> tuple[float, float]:
    """Its strength, and the share of it that is L1. From 1.8 on, `l1_ratio` replaces `penalty`."""
    penalty = getattr(estimator, "penalty", "deprecated")
    strength = float(estimator.alpha) if isinstance(estimator.C, str) else 1 / float(estimator.C)
    if penalty is None or strength == 0:
        return 0, 0
    return strength, float({"l1": 1, "l2": 0}.get(penalty, estimator.l1_ratio or 0))


def logistic_type(solver: str, dtype: Any) -> Any:
    is_wide = solver == "liblinear" or (solver == "lbfgs" and VERSION < (1, 9))
    return np.float64 if is_wide else dtype


def shown_intercepts(estimator: Any, solver: str, found: Any, dtype: Any) -> Any:
    """`dtype` is that of X."""
    if estimator.fit_intercept:
        level = found.mean() if HAS_ALPHA and len(found) > 1 else 0
        return (found - level).astype(logistic_type(solver, dtype))
    if HAS_ALPHA:
        return found.astype(dtype)
    if solver == "liblinear":
        return 0.0
    return found.astype(np.float64 if HAS_SCHEMES else logistic_type(solver, dtype))


def scheme_of(estimator: Any, classes: int) -> Scheme:
    asked = estimator.multi_class if HAS_SCHEMES else "auto"
    if estimator.solver == "liblinear":
        if asked == "multinomial" or (classes > 2 and not HAS_SCHEMES):
            raise Reject("liblinear cannot fit classes together")
        asked = "ovr"
    if classes == 2:
        return "mirrored" if asked == "multinomial" else "together"
    return "against_rest" if asked == "ovr" else "together"


def settle_scheme(estimator: Any, classes: int, name: str) -> Scheme:
    """`scheme_of`, with the warnings of the class of that name."""
    scheme = scheme_of(estimator, classes)
    if HAS_SCHEMES and estimator.multi_class != "deprecated":
        advice = "From then on, it will always use 'multinomial'."
        if scheme == "mirrored":
            advice = (
                "From then on, binary problems will be fit as proper binary  logistic regression "
                "models (as if multi_class='ovr' were set)."
            )
        elif estimator.multi_class == "ovr":
            advice = f"Use OneVsRestClassifier({name}(..)) instead."
        message = (
            "'multi_class' was deprecated in version 1.5 and will be removed in "
            f"1.{VERSION[1] + 1}. {advice} Leave it to its default value to avoid this warning."
        )
        warnings.warn(message, FutureWarning, outside_level())
    if VERSION == (1, 7) and estimator.solver == "liblinear" and classes > 2:
        message = (
            "Using the 'liblinear' solver for multiclass classification is deprecated. An error "
            "will be raised in 1.8. Either use another solver which supports the multinomial loss "
            "or wrap the estimator in a OneVsRestClassifier to keep applying a one-versus-rest "
            "scheme."
        )
        warnings.warn(message, FutureWarning, outside_level())
    return scheme


def warn_of_idle_jobs(estimator: Any) -> None:
    """For liblinear."""
    if HAS_SCHEMES and (jobs := joblib.effective_n_jobs(estimator.n_jobs)) != 1:
        message = (
            "'n_jobs' > 1 does not have any effect when 'solver' is set to 'liblinear'. "
            f"Got 'n_jobs' = {jobs}."
        )
        warnings.warn(message, UserWarning, outside_level())
