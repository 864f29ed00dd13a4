"""What differs between versions in logistic regression."""

import contextlib
import importlib
import re
import warnings
from collections.abc import Callable, Iterator
from typing import Any, Literal

import joblib
import numpy as np
import scipy

from hasten._dropin.adapter import Reject
from hasten._dropin.versions import VERSION
from hasten._fallback import outside_level

# Before 1.8, each class may be fitted against the rest, and two classes may have a score each.
# Those are mirrored: one is half of the usual score, and the other minus that.
Scheme = Literal["together", "against_rest", "mirrored"]

HAS_SCHEMES = VERSION < (1, 8)
TELLS_SCORER_OF_CLASSES = VERSION >= (1, 9)
# What `LogisticRegressionCV` reports for a penalty that has no ratio, if it does not refit.
UNUSED_RATIO = 0.0 if VERSION >= (1, 9) else None
PLAIN_PENALTY = ("l2", None) if HAS_SCHEMES else ("deprecated", 0)
LBFGS_ENDINGS = (
    {
        "iteration_limit": (1, "STOP: TOTAL NO. OF ITERATIONS REACHED LIMIT"),
        "evaluation_limit": (1, "STOP: TOTAL NO. OF F,G EVALUATIONS EXCEEDS LIMIT"),
        "stalled": (2, "ABNORMAL: "),
    }
    if [*map(int, re.findall(r"\d+", scipy.__version__)[:2])] >= [1, 15]
    else {
        "iteration_limit": (1, "STOP: TOTAL NO. of ITERATIONS REACHED LIMIT"),
        "evaluation_limit": (1, "STOP: TOTAL NO. of f AND g EVALUATIONS EXCEEDS LIMIT"),
        "stalled": (2, "ABNORMAL_TERMINATION_IN_LNSRCH"),
    }
)


def logistic_penalty(estimator: Any) -> tuple[float, float]:
    """Its strength, and the share of it that is L1. From 1.8 on, `l1_ratio` replaces `penalty`."""
    penalty = getattr(estimator, "penalty", "deprecated")
    share = {"l1": 1, "l2": 0, None: 0}.get(penalty, estimator.l1_ratio or 0)
    return 0 if penalty is None else 1 / float(estimator.C), float(share)


def logistic_type(solver: str, dtype: Any) -> Any:
    is_wide = solver == "liblinear" or (solver == "lbfgs" and VERSION < (1, 9))
    return np.float64 if is_wide else dtype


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


def scored_labels(y: Any, classes: Any, labels: Any, count: int) -> tuple[Any, Any]:
    """The labels and the classes that `LogisticRegressionCV` shows its scorer, for one fit."""
    if not HAS_SCHEMES:
        return y, classes
    if count == 2:
        return 2 * labels.astype(np.float64) - 1, np.array([-1, 1])
    return labels.astype(np.intp), np.arange(count)


def best_candidates(scores: Any) -> tuple[Any, Any]:
    """The best ratio and C of each fold. Among equals the first C wins; or before 1.8, ratio."""
    folds, ratios, strengths = scores.shape
    if VERSION < (1, 8):
        return np.divmod(scores.reshape(folds, -1).argmax(1), strengths)
    return np.divmod(scores.swapaxes(1, 2).reshape(folds, -1).argmax(1), ratios)[::-1]


def warn_of_idle_jobs(estimator: Any) -> None:
    """For liblinear."""
    if HAS_SCHEMES and (jobs := joblib.effective_n_jobs(estimator.n_jobs)) != 1:
        message = (
            "'n_jobs' > 1 does not have any effect when 'solver' is set to 'liblinear'. "
            f"Got 'n_jobs' = {jobs}."
        )
        warnings.warn(message, UserWarning, outside_level())


@contextlib.contextmanager
def lbfgs_tasks(
    context: Any, estimator: Any, X: Any, y: Any, weights: Any, start: Any
) -> Iterator[Callable[[Any], None] | None]:
    """Yields what tells `LogisticRegression`'s callbacks of each iterate, if it has any."""
    if estimator.solver != "lbfgs" or not hasattr(estimator, "_skl_callbacks"):
        yield None
        return

    def flat(iterate: Any) -> Any:
        return (iterate if estimator.fit_intercept else iterate[:, :-1]).ravel(order="F")

    bridge = importlib.import_module("sklearn.linear_model._logistic")._LbfgsCallbackBridge(
        context,
        estimator,
        X,
        y,
        None if weights is None else {"sample_weight": weights},
        flat(start),
        n_classes=len(estimator.classes_),
        is_binary=len(start) == 1,
        fit_intercept=estimator.fit_intercept,
        coefs_order="K",
        xp=np,
        device_=None,
    )
    yield lambda iterate: bridge(flat(iterate))
    bridge.close()
