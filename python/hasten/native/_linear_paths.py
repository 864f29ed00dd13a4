"""Linear models for many penalties, and the choice among those."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hasten import _core
from hasten._runtime.libraries import connect_lapack
from hasten._runtime.tables import Data, Doubles, flat_doubles, member_of, whole_numbers
from hasten.native._arguments import NO_QUIRKS
from hasten.native._examples import class_numbers, fit_examples, optional_matrix, seed_list
from hasten.native._linear import ElasticNetFit, LinearFit, _fields
from hasten.native._statistics import row_weights

Folds = Iterable[tuple[Any, Any]]


@dataclass(frozen=True, eq=False)
class ElasticNetPath:
    """The first two axes of each are the shares and the strengths."""

    strengths: Doubles
    coefficients: Doubles
    """Then the targets and the columns."""
    intercepts: Doubles
    iterations: NDArray[np.int64]
    gaps: Doubles
    allowed_gaps: Doubles


@dataclass(frozen=True, eq=False)
class ElasticNetChoice:
    fit: ElasticNetFit
    """Of all rows, with the best penalty."""
    strengths: Doubles
    """A row for each share."""
    best: tuple[int, int]
    """The place in `strengths` of the first least mean error."""
    errors: Doubles
    """Held-out mean squared errors. Its axes, and those of the rest: shares, folds, strengths."""
    iterations: NDArray[np.int64]
    gaps: Doubles
    allowed_gaps: Doubles


@dataclass(frozen=True, eq=False)
class RidgeChoice:
    fit: LinearFit
    """Of all rows, with the best penalty."""
    best: list[int]
    """The place of the first penalty of the highest score: one for all targets, or one for each."""
    scores: Doubles
    """Of those."""


@dataclass(frozen=True, eq=False)
class LogisticPaths:
    """The first three axes of each are the folds, the shares and the strengths."""

    parameters: Doubles
    """Then a row for each score: its coefficients and its intercept."""
    iterations: NDArray[np.int64]
    stops: NDArray[np.str_]
    """As in `LinearFit`."""
    scores: Doubles
    """Of the held-out rows."""


def _row_numbers(rows: Any) -> NDArray[np.int64]:
    if np.asarray(rows).dtype == bool:
        raise ValueError("a fold must list the numbers of its rows, and not be a mask")
    return whole_numbers(rows, np.int64, "a fold")


def _listed(folds: Folds) -> list[tuple[Any, Any]]:
    return [(_row_numbers(train), _row_numbers(test)) for train, test in folds]


def fit_elastic_net_path(
    X: Any,
    y: Any,
    strengths: Any,
    sample_weight: Any = None,
    *,
    l1_shares: Any = 1.0,
    relative: bool = False,
    fit_intercept: bool = True,
    positive: bool = False,
    tol: float = 1e-4,
    max_iter: int = 1000,
    screening: bool = True,
    check_start: bool = True,
    seeds: Sequence[int] = (),
    start: Any = None,
    gram: Any = None,
    correlations: Any = None,
    device: str | None = None,
    _quirks: _core.Quirks = NO_QUIRKS,
) -> ElasticNetPath:
    """`fit_elastic_net` with `l1 = strength * share` and `l2 = strength * (1 - share)`.

    Each share has a path, on which each fit starts from the one before. If `relative`, strengths
    are multiples of the least one at which all coefficients are zero. With several targets, the L1
    penalty is on the length of each column's coefficients. `seeds` has one for each fit, or none.
    `gram` and `correlations` are the centred, weighted X times itself, and times each target.
    """
    data = Data(X, keep_columns=True)
    options = (
        (
            flat_doubles(strengths),
            bool(relative),
            flat_doubles(l1_shares),
            bool(fit_intercept),
            bool(positive),
            float(tol),
            int(max_iter),
            bool(screening),
            seed_list(seeds),
            bool(check_start),
            _quirks,
        ),
        optional_matrix(start, "start"),
        optional_matrix(gram, "gram"),
        optional_matrix(correlations, "correlations"),
    )
    coefficients, intercepts, iterations, _, gaps, allowed, grid = fit_examples(
        data,
        y,
        sample_weight,
        device,
        lambda on, rows: _core.fit_elastic_net_path(on, rows, data.transposed, *options),
    )
    return ElasticNetPath(
        grid,
        coefficients.reshape(*grid.shape, -1, data.columns),
        intercepts.reshape(*grid.shape, -1),
        *(np.reshape(values, grid.shape) for values in (iterations, gaps, allowed)),
    )


def choose_elastic_net(
    X: Any,
    y: Any,
    folds: Folds,
    strengths: Any,
    sample_weight: Any = None,
    *,
    l1_shares: Any = 1.0,
    relative: bool = False,
    fit_intercept: bool = True,
    positive: bool = False,
    tol: float = 1e-4,
    max_iter: int = 1000,
    screening: bool = True,
    check_start: bool = True,
    seeds: Sequence[int] = (),
    device: str | None = None,
    _quirks: _core.Quirks = NO_QUIRKS,
) -> ElasticNetChoice:
    """Follows the paths of `fit_elastic_net_path` on each fold, for one target, and fits the best.

    A fold is a pair: the numbers of its training rows, and of its held-out rows. `seeds` has one
    for each of the errors and one for the last fit, or none.
    """
    data, listed = Data(X, keep_columns=True), _listed(folds)
    options = (
        flat_doubles(strengths),
        bool(relative),
        flat_doubles(l1_shares),
        bool(fit_intercept),
        bool(positive),
        float(tol),
        int(max_iter),
        bool(screening),
        seed_list(seeds),
        bool(check_start),
        _quirks,
    )
    coefficients, intercepts, iterations, _, gaps, allowed, grid, errors, best = fit_examples(
        data,
        y,
        sample_weight,
        device,
        lambda on, rows: _core.choose_elastic_net(on, rows, data.transposed, options, listed),
    )
    stop = "iteration_limit" if gaps[-1] > allowed[-1] else "converged"
    shape = (len(grid), len(listed), -1)
    return ElasticNetChoice(
        ElasticNetFit(coefficients, intercepts, iterations[-1:], stop, gaps[-1:], allowed[-1:]),
        grid,
        divmod(best, grid.shape[1]),
        errors.reshape(shape),
        *(np.reshape(values[:-1], shape) for values in (iterations, gaps, allowed)),
    )


def choose_ridge(
    X: Any,
    y: Any,
    penalties: Any,
    sample_weight: Any = None,
    *,
    fit_intercept: bool = True,
    per_target: bool = False,
    judge: Callable[[int, Doubles], Sequence[float]] | None = None,
    device: str | None = None,
) -> RidgeChoice:
    """`fit_least_squares` with the positive penalty that does best on each row left out in turn.

    `judge` sees each penalty's number and those residuals, times the roots of the weights, with a
    row for each target. It returns the scores, or an empty list for minus the mean square.
    """
    options = (flat_doubles(penalties), bool(fit_intercept), bool(per_target), judge)
    connect_lapack()
    *fit, best, scores = _fields(
        fit_examples(
            Data(X),
            y,
            sample_weight,
            device,
            lambda on, rows: _core.choose_ridge(on, rows, *options),
        )
    )
    return RidgeChoice(LinearFit(*fit), best, scores)


def score_ridge_folds(
    X: Any,
    y: Any,
    folds: Folds,
    penalties: Any,
    sample_weight: Any = None,
    *,
    fit_intercept: bool = True,
    device: str | None = None,
) -> Doubles:
    """Held-out R², as a mean over the targets, with a row for each fold and a column per penalty.

    Folds are as in `choose_elastic_net`. A score is NaN where the Gram matrices are too
    ill-conditioned to tell it, or a target is constant.
    """
    options = (_listed(folds), flat_doubles(penalties), bool(fit_intercept))
    connect_lapack()
    return fit_examples(
        Data(X),
        y,
        sample_weight,
        device,
        lambda on, rows: _core.score_ridge_folds(on, rows, *options),
    )


def fit_logistic_paths(
    X: Any,
    labels: Any,
    n_classes: int,
    folds: Folds,
    strengths: Any,
    sample_weight: Any = None,
    *,
    l1_shares: Any = 0.0,
    fit_intercept: bool = True,
    intercept_scaling: float | None = None,
    solver: str = "lbfgs",
    tol: Any = 1e-4,
    max_iter: int = 100,
    score: str = "accuracy",
    score_weight: Any = None,
    device: str | None = None,
) -> LogisticPaths:
    """`fit_logistic` on each fold, with folds and penalties as in `choose_elastic_net`.

    `tol` may have one for each fold. The score is "accuracy", "minus_log_loss" or "none", and
    `score_weight` weighs the rows where they are held out.
    """
    data, listed = Data(X), _listed(folds)
    strengths, l1_shares = flat_doubles(strengths), flat_doubles(l1_shares)
    options = (
        listed,
        int(n_classes),
        bool(fit_intercept),
        float(intercept_scaling or 0),
        member_of(_core.LogisticSolver, solver, "solver"),
        int(max_iter),
        strengths,
        l1_shares,
        flat_doubles(tol if np.ndim(tol) else [tol] * len(listed)),
        member_of(_core.HeldOutScore, score, "score"),
        row_weights(score_weight, data.rows),
    )
    if solver != "lbfgs":
        connect_lapack()
    parameters, iterations, stops, scores = fit_examples(
        data,
        class_numbers(labels),
        sample_weight,
        device,
        lambda on, rows: _core.fit_logistic_paths(on, rows, *options),
    )
    shape = (len(listed), len(l1_shares), len(strengths))
    return LogisticPaths(
        parameters.reshape(*shape, -1, data.columns + 1),
        np.reshape(iterations, shape),
        np.reshape([stop.name for stop in stops], shape),
        scores.reshape(shape),
    )
