"""What differs between versions of scikit-learn, and the private names that all adapters need."""

import contextlib
import importlib
import re
import warnings
from collections.abc import Callable, Iterator
from typing import Any, cast

import numpy as np
import scipy.sparse
import sklearn
from sklearn.base import _fit_context
from sklearn.utils._set_output import _wrap_method_output

from hasten._dropin.adapter import Method
from hasten._fallback import outside_level

VERSION = tuple(int(part) for part in re.findall(r"\d+", sklearn.__version__)[:2])
BIN_MAPPER_THREADS = "max_n_threads" if VERSION >= (1, 10) else "n_threads"
STOPS_EARLY_ON_GIVEN_ROWS = VERSION >= (1, 10)
GROWS_TREES_AS_HASTEN = VERSION >= (1, 9)
DRAWS_BATCHES_AS_HASTEN = VERSION >= (1, 9)
GCV_BY_SVD_NEEDS_DENSE = VERSION >= (1, 9)
MIXTURES_TAKE_A_NAMESPACE = VERSION >= (1, 8)
FITS_CLASS_PATHS_TOGETHER = VERSION >= (1, 8)
COLUMN_WARNING = (
    "A column-vector y was passed when a 1d array was expected. Please change the shape of y to "
    "(n_samples,), for example using ravel()."
)
UNSCORED_WARNING = (
    "Some inputs do not have OOB scores. This probably means too few trees were used to compute "
    "any reliable OOB estimates."
)
SAG_WARNING = "The max_iter was reached which means the coef_ did not converge"
SPARSE_SAG_WARNING = (
    '"sag" solver requires many iterations to fit an intercept with sparse inputs. Either set the '
    'solver to "auto" or "sparse_cg", or set a low "tol" and a high "max_iter" (especially if '
    "inputs are not standardized)."
)
_OUTPUT_WRAPPER = _wrap_method_output(len, "transform").__code__


def fitting(method: Method) -> Method:
    """Validates the parameters first, as scikit-learn's fitting methods do."""
    return cast(Method, _fit_context(prefer_skip_nested_validation=True)(method))


def wrap_output_like(stock: Callable[..., Any], ours: Callable[..., Any]) -> Any:
    """Keeps `set_output` working."""
    return _wrap_method_output(ours, "transform") if stock.__code__ is _OUTPUT_WRAPPER else ours


def running_count_type(weighted: bool) -> Any:
    """The type of the row counts that come with a running mean of dense data."""
    return np.float64 if weighted or VERSION >= (1, 8) else np.int64


def least_squares_cutoff(estimator: Any, X: Any) -> float:
    """The share of the largest singular value up to which `LinearRegression` sees a zero."""
    return float(estimator.tol if VERSION >= (1, 9) else max(X.shape) * np.finfo(X.dtype).eps)


def descent_warning(gap: float, tolerance: float, l1: float) -> str:
    message = (
        "Objective did not converge. You might want to increase the number of iterations, check "
        "the scale of the features or consider increasing regularisation. "
        f"Duality gap: {gap:.6e}, tolerance: {tolerance:.3e}"
    )
    advice = (
        "\nLinear regression models with a zero l1 penalization strength are more efficiently "
        "fitted using one of the solvers implemented in sklearn.linear_model.Ridge/RidgeCV instead."
    )
    return message + advice if l1 < np.finfo(np.float64).eps else message


def logistic_penalty(estimator: Any) -> tuple[float, float]:
    """Its strength, and the share of it that is L1. From 1.8 on, `l1_ratio` replaces `penalty`."""
    penalty = getattr(estimator, "penalty", "deprecated")
    share = {"l1": 1, "l2": 0, None: 0}.get(penalty, estimator.l1_ratio or 0)
    return 0 if penalty is None else 1 / float(estimator.C), float(share)


def logistic_type(solver: str, dtype: Any) -> Any:
    is_wide = solver == "liblinear" or (solver == "lbfgs" and VERSION < (1, 9))
    return np.float64 if is_wide else dtype


def gaussian_type(dtype: Any) -> Any:
    return dtype if VERSION >= (1, 8) else np.float64


def sparse_result(parts: Any, shape: tuple[int, int]) -> Any:
    """CSR, as a matrix or, if that is configured, an array."""
    wants_array = sklearn.get_config().get("sparse_interface") == "sparray"
    return (scipy.sparse.csr_array if wants_array else scipy.sparse.csr_matrix)(parts, shape=shape)


def settle_probability(svm: Any) -> bool:
    """Whether it fits probabilities. From 1.9 on, the parameter is deprecated."""
    is_given = getattr(svm, "probability", "deprecated") != "deprecated"
    wanted = svm.probability if is_given else False
    if VERSION >= (1, 9):
        svm._effective_probability = wanted
    if VERSION >= (1, 9) and is_given and svm._impl.endswith("svc"):
        message = (
            "The `probability` parameter was deprecated in 1.9 and will be removed in version 1.11."
            " Use `CalibratedClassifierCV(SVC(), ensemble=False)` instead of "
            "`SVC(probability=True)`"
        )
        warnings.warn(message, FutureWarning, outside_level())
    return bool(wanted)


@contextlib.contextmanager
def single_fit_task(
    estimator: Any, X: Any, y: Any, steps: int = 0, **metadata: Any
) -> Iterator[Any]:
    """Tells the estimator's callbacks, which exist from 1.9 on, of a fit; yields their context."""
    if not hasattr(estimator, "_skl_callbacks") and not hasattr(estimator, "_parent_callback_ctx"):
        yield None
        return
    context = estimator._init_callback_context(max_subtasks=steps)
    is_bare = steps and all(value is None for value in metadata.values())
    told = {"estimator": estimator, "X": X, "y": y, "metadata": None if is_bare else metadata}
    context.call_on_fit_task_begin(**told)
    yield context
    context.call_on_fit_task_end(**told, reconstruction_attributes={})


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
