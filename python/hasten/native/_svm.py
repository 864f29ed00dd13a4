"""Support vector machines, with libsvm's objectives and layout. Results are on the host."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hasten import _core
from hasten._runtime.execution import execute
from hasten._runtime.tables import (
    Data,
    Doubles,
    doubles,
    floats,
    member_of,
    rows_on_host,
    whole_numbers,
)
from hasten.native._examples import seed_list
from hasten.native._statistics import row_weights


@dataclass(frozen=True, kw_only=True)
class Kernel:
    """The kind is "linear" x·y, "poly" (gamma x·y + coef0)^degree, "rbf" exp(-gamma |x - y|²),
    "sigmoid" tanh(gamma x·y + coef0), or "precomputed": a row of X is then its values against the
    training rows."""

    kind: str = "rbf"
    gamma: float = 1
    coef0: float = 0
    degree: int = 3

    def _bound(self) -> _core.KernelFunction:
        kind = member_of(_core.KernelKind, self.kind, "kernel")
        degree = min(int(self.degree), 2**31 - 1)
        return _core.KernelFunction(kind, float(self.gamma), float(self.coef0), degree)


_RBF = Kernel()


@dataclass(frozen=True, eq=False)
class SvmFit:
    """A classifier has a decision for each pair of classes, (0, 1), (0, 2), ..., (1, 2) and so on,
    which is positive for the first. Any other machine has one."""

    kernel: Kernel
    vectors: Any
    """The rows that `support` names, as float64; none for a precomputed kernel."""
    support: NDArray[np.int64]
    class_sizes: NDArray[np.int64]
    """Within `support`; empty but for a classifier."""
    coefficients: Doubles
    """A column for each support vector, and a row for each class but its own."""
    intercepts: Doubles
    iterations: NDArray[np.int64]
    converged: bool
    slopes: Doubles
    """A pair's first class has the probability `1 / (1 + exp(slope * decision + offset))`."""
    offsets: Doubles


def _vector(values: Any, name: str) -> Doubles:
    given = floats(values)
    if given.ndim != 1:
        raise ValueError(f"{name} must be a vector, but its shape is {given.shape}")
    return np.ascontiguousarray(given, np.float64)


def _parameters(
    kernel: Kernel,
    C: float,
    nu: float | None,
    epsilon: float,
    tol: float,
    max_iter: int | None,
    cache_size: float,
    shrinking: bool,
    probability_seed: int | None = None,
) -> _core.SvmParameters:
    return _core.SvmParameters(
        kernel._bound(),
        float(C),
        None if nu is None else float(nu),
        float(epsilon),
        float(tol),
        None if max_iter is None else min(int(max_iter), 2**62),
        int(min(cache_size * 2**20, 2**62)),
        bool(shrinking),
        None if probability_seed is None else seed_list([probability_seed])[0],
    )


def _fit(
    function: Callable[..., Any],
    X: Any,
    targets: tuple[Any, ...],
    sample_weight: Any,
    kernel: Kernel,
    parameters: _core.SvmParameters,
    device: str | None,
) -> SvmFit:
    data = Data(X)
    weights = row_weights(sample_weight, data.rows)
    found = execute(
        data, device, lambda on, table: function(on, table, *targets, weights, parameters)
    )
    if kernel.kind == "precomputed":
        return SvmFit(kernel, np.empty((0, 0)), *found)
    return SvmFit(kernel, rows_on_host(data.X, found[0]).astype(np.float64, copy=False), *found)


def fit_svc(
    X: Any,
    labels: Any,
    n_classes: int,
    sample_weight: Any = None,
    *,
    class_weights: Any = None,
    kernel: Kernel = _RBF,
    C: float = 1.0,
    nu: float | None = None,
    tol: float = 1e-3,
    max_iter: int | None = None,
    cache_size: float = 200,
    shrinking: bool = True,
    probability_seed: int | None = None,
    device: str | None = None,
) -> SvmFit:
    """A machine for each pair of classes, with `nu` in place of `C` if that is given.

    Labels count from zero. Rows whose weight is not positive are left out, but every class must
    keep one. `cache_size` is in MiB, for all threads together. With `probability_seed`, it also
    fits sigmoids for probabilities, on the folds that libsvm draws from that.
    """
    if not 2 <= n_classes <= 2**14:
        raise ValueError("there must be from two to 2^14 classes")
    factors = (
        np.ones(n_classes) if class_weights is None else _vector(class_weights, "class_weights")
    )
    if len(factors) != n_classes:
        raise ValueError("class_weights must have one for each class")
    parameters = _parameters(
        kernel, C, nu, 0, tol, max_iter, cache_size, shrinking, probability_seed
    )
    targets = whole_numbers(labels, np.int32, "labels"), factors
    return _fit(_core.fit_svc, X, targets, sample_weight, kernel, parameters, device)


def fit_svr(
    X: Any,
    y: Any,
    sample_weight: Any = None,
    *,
    kernel: Kernel = _RBF,
    C: float = 1.0,
    epsilon: float = 0.1,
    nu: float | None = None,
    tol: float = 1e-3,
    max_iter: int | None = None,
    cache_size: float = 200,
    shrinking: bool = True,
    device: str | None = None,
) -> SvmFit:
    """Errors up to `epsilon` are free, or up to what `nu` leads to. The rest is as in `fit_svc`."""
    parameters = _parameters(kernel, C, nu, epsilon, tol, max_iter, cache_size, shrinking)
    return _fit(_core.fit_svr, X, (_vector(y, "y"),), sample_weight, kernel, parameters, device)


def fit_one_class(
    X: Any,
    sample_weight: Any = None,
    *,
    kernel: Kernel = _RBF,
    nu: float = 0.5,
    tol: float = 1e-3,
    max_iter: int | None = None,
    cache_size: float = 200,
    shrinking: bool = True,
    device: str | None = None,
) -> SvmFit:
    """The decision is positive within a bound on all rows but a share of about `nu`."""
    parameters = _parameters(kernel, 1, nu, 0, tol, max_iter, cache_size, shrinking)
    return _fit(_core.fit_one_class, X, (), sample_weight, kernel, parameters, device)


def predict_svm(
    X: Any, fit: SvmFit, *, output: str = "decisions", device: str | None = None
) -> Doubles:
    """The "decisions"; or of a classifier, one column of "winners" by votes, or each class's
    "probabilities" or "standings": its votes, moved by under a third towards its decisions."""
    is_given = fit.kernel.kind == "precomputed"
    vectors = Data(np.empty((0, 1)) if is_given else fit.vectors)
    data = Data(X) if is_given else Data(X).in_form_of(vectors)
    model: Any = (
        whole_numbers(fit.support, np.int64, "support"),
        whole_numbers(fit.class_sizes, np.int64, "class_sizes"),
        floats(fit.coefficients),
        *map(doubles, (fit.intercepts, fit.slopes, fit.offsets)),
        member_of(_core.SvmOutput, output, "output"),
    )
    return execute(
        data,
        device,
        lambda on, table: _core.predict_svm(
            on, table, fit.kernel._bound(), vectors.table(on), *model
        ),
    )
