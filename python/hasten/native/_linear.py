from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from hasten import _core
from hasten._runtime.blocks import data_of
from hasten._runtime.libraries import connect_lapack
from hasten._runtime.tables import Data, Doubles, doubles, member_of
from hasten.native._arguments import NO_QUIRKS
from hasten.native._examples import class_numbers, fit_examples, optional_matrix, seed_list


@dataclass(frozen=True, eq=False)
class LinearFit:
    """A linear model: `ScoringModel(coefficients, intercepts)` predicts with it."""

    coefficients: Doubles
    """A row for each target or score."""
    intercepts: Doubles
    iterations: list[int]
    """Of an iterative solver: for each target, or one for all."""
    stop: str
    """One of "converged", "iteration_limit", "evaluation_limit" and "stalled"."""


@dataclass(frozen=True, eq=False)
class LeastSquaresFit(LinearFit):
    singular_values: Doubles
    """Of the centred, weighted X, if they were asked for."""
    rank: int
    is_singular: bool
    """Cholesky's method failed, and an SVD took its place."""


@dataclass(frozen=True, eq=False)
class ElasticNetFit(LinearFit):
    gaps: Doubles
    """The duality gap for each target, which has converged if that is within the allowed one."""
    allowed_gaps: Doubles


def _fields(found: tuple[Any, ...]) -> tuple[Any, ...]:
    return (*found[:3], found[3].name, *found[4:])


def fit_least_squares(
    X: Any,
    y: Any,
    sample_weight: Any = None,
    *,
    penalties: Any = None,
    fit_intercept: bool = True,
    positive: bool = False,
    solver: str = "direct",
    cutoff: float = 0.0,
    singular_values: bool = False,
    tol: float = 1e-6,
    max_iter: int | None = None,
    device: str | None = None,
) -> LeastSquaresFit:
    """Minimises the weighted squared errors plus `penalty * |w|²`, with a penalty for each target.

    The "direct" solver finds the least such `|w|`, and takes singular values up to `cutoff` times
    the largest for zero. "lsqr" and "conjugate_gradient" take SciPy's steps.
    """
    options = (
        doubles(penalties),
        bool(fit_intercept),
        bool(positive),
        member_of(_core.LeastSquaresSolver, solver, "solver"),
        float(cutoff),
        bool(singular_values),
        float(tol),
        int(max_iter or 0),
    )
    connect_lapack()
    found = fit_examples(
        data_of(X),
        y,
        sample_weight,
        device,
        lambda on, rows: _core.fit_least_squares(on, rows, *options),
    )
    return LeastSquaresFit(*_fields(found))


def fit_elastic_net(
    X: Any,
    y: Any,
    sample_weight: Any = None,
    *,
    l1: float,
    l2: float = 0.0,
    fit_intercept: bool = True,
    positive: bool = False,
    tol: float = 1e-4,
    max_iter: int = 1000,
    screening: bool = True,
    check_start: bool = True,
    seeds: Sequence[int] = (),
    start: Any = None,
    gram: Any = None,
    device: str | None = None,
    _quirks: _core.Quirks = NO_QUIRKS,
) -> ElasticNetFit:
    """Minimises half the mean squared error plus `l1 * |w|₁ + l2 * |w|² / 2`.

    It stops when the duality gap is at most `tol` times the targets' mean square; with
    `check_start`, even before a first sweep. `screening` drops coefficients that the gap proves to
    be zero. With a seed for each target, coordinates come in random order. `gram` is that of the
    centred, weighted X.
    """
    data = data_of(X, keep_columns=True)
    transposed = isinstance(data, Data) and data.transposed
    options = (
        float(l1),
        float(l2),
        bool(fit_intercept),
        bool(positive),
        float(tol),
        int(max_iter),
        seed_list(seeds),
        optional_matrix(start, "start"),
        optional_matrix(gram, "gram"),
        bool(screening),
        bool(check_start),
        _quirks,
    )
    found = fit_examples(
        data,
        y,
        sample_weight,
        device,
        lambda on, rows: _core.fit_elastic_net(on, rows, transposed, *options),
    )
    return ElasticNetFit(*_fields(found))


def fit_logistic(
    X: Any,
    labels: Any,
    n_classes: int,
    sample_weight: Any = None,
    *,
    l1: float = 0.0,
    l2: float = 1.0,
    fit_intercept: bool = True,
    intercept_scaling: float | None = None,
    solver: str = "lbfgs",
    tol: float = 1e-4,
    max_iter: int = 100,
    start: Any = None,
    observer: Callable[[Doubles], None] | None = None,
    device: str | None = None,
) -> LinearFit:
    """Minimises the summed log loss plus `l1 * |w|₁ + l2 * |w|² / 2`. Labels count from zero.

    With `intercept_scaling`, the intercept over that is penalised too. The solver is "lbfgs", or
    Newton's method until the "largest_gradient", "relative_gradient" or "relative_step" is `tol`.
    In `start`, and in the iterates of "lbfgs" that `observer` sees, each row ends in its intercept.
    """
    options = (
        int(n_classes),
        float(l1),
        float(l2),
        bool(fit_intercept),
        float(intercept_scaling or 0),
        member_of(_core.LogisticSolver, solver, "solver"),
        float(tol),
        int(max_iter),
        optional_matrix(start, "start"),
        observer,
    )
    if solver != "lbfgs":
        connect_lapack()
    found = fit_examples(
        data_of(X),
        class_numbers(labels),
        sample_weight,
        device,
        lambda on, rows: _core.fit_logistic(on, rows, *options),
    )
    return LinearFit(*_fields(found))
