"""Support vector machines, with libsvm's objectives and layout. Results are on the host."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hasten import _core
from hasten._runtime.execution import execute
from hasten._runtime.tables import Data, Doubles, doubles, floats, member_of, whole_numbers
from hasten.native._statistics import row_weights


@dataclass(frozen=True)
class Kernel:
    kind: str = "rbf"
    """"linear", "poly", "rbf", "sigmoid" or "precomputed"."""
    gamma: float = 1
    coef0: float = 0
    degree: int = 3

    def _bound(self) -> _core.KernelFunction:
        kind = member_of(_core.KernelKind, self.kind, "kernel")
        degree = min(int(self.degree), 2**31 - 1)
        return _core.KernelFunction(kind, float(self.gamma), float(self.coef0), degree)


@dataclass(frozen=True)
class SvmSettings:
    C: float = 1
    nu: float | None = None
    epsilon: float = 0.1
    tol: float = 1e-3
    max_iter: int | None = None
    cache_size: float = 200
    """In MiB, for all threads together."""
    shrinking: bool = True
    probability_seed: int | None = None
    """Has a classifier fit sigmoids for probabilities, on the folds that libsvm draws from it."""

    def _bound(self, kernel: Kernel) -> _core.SvmParameters:
        return _core.SvmParameters(
            kernel._bound(),
            float(self.C),
            None if self.nu is None else float(self.nu),
            float(self.epsilon),
            float(self.tol),
            None if self.max_iter is None else min(int(self.max_iter), 2**62),
            int(min(self.cache_size * 2**20, 2**62)),
            bool(self.shrinking),
            self.probability_seed,
        )


@dataclass(frozen=True, eq=False)
class SvmFit:
    """A classifier has a decision for each pair of classes, which is positive for the first."""

    support: NDArray[np.int64]
    class_sizes: NDArray[np.int64]
    """Within `support`; empty for a regressor."""
    coefficients: Doubles
    intercepts: Doubles
    iterations: NDArray[np.int64]
    converged: bool
    slopes: Doubles
    offsets: Doubles


def fit_svc(
    X: Any,
    labels: Any,
    class_weight: Any,
    kernel: Kernel,
    settings: SvmSettings,
    sample_weight: Any = None,
    *,
    device: str | None = None,
) -> SvmFit:
    """Labels count from zero, and each class has a positive weight."""
    data = Data(X)
    classes = whole_numbers(labels, np.int32, "labels"), np.array(class_weight, np.float64)
    rest = row_weights(sample_weight, data.rows), settings._bound(kernel)
    return SvmFit(
        *execute(
            data, device, lambda context, table: _core.fit_svc(context, table, *classes, *rest)
        )
    )


def fit_svr(
    X: Any,
    y: Any,
    kernel: Kernel,
    settings: SvmSettings,
    sample_weight: Any = None,
    *,
    device: str | None = None,
) -> SvmFit:
    data, targets = Data(X), np.ascontiguousarray(floats(y), np.float64)
    rest = row_weights(sample_weight, data.rows), settings._bound(kernel)
    return SvmFit(
        *execute(data, device, lambda context, table: _core.fit_svr(context, table, targets, *rest))
    )


def fit_one_class(
    X: Any,
    kernel: Kernel,
    settings: SvmSettings,
    sample_weight: Any = None,
    *,
    device: str | None = None,
) -> SvmFit:
    """The settings need `nu`. The decision is positive for a row that is like those of X."""
    data = Data(X)
    rest = row_weights(sample_weight, data.rows), settings._bound(kernel)
    return SvmFit(*execute(data, device, lambda on, table: _core.fit_one_class(on, table, *rest)))


def predict_svm(
    X: Any,
    fit: SvmFit,
    vectors: Any,
    kernel: Kernel,
    output: str = "decisions",
    *,
    device: str | None = None,
) -> Doubles:
    """`vectors` are the rows that `fit.support` names; a precomputed kernel needs none.

    The output may also be one column of "winners", or the classes' "standings" or "probabilities".
    """
    is_given = kernel.kind == "precomputed"
    support_vectors = Data(np.empty((0, 1)) if is_given else vectors)
    data = Data(X) if is_given else Data(X).in_form_of(support_vectors)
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
        lambda context, table: _core.predict_svm(
            context, table, kernel._bound(), support_vectors.table(context), *model
        ),
    )
