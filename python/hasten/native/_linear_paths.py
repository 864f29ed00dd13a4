"""Linear models for many penalties, and the choice among those."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hasten import _core
from hasten._runtime.blocks import execute_blocks
from hasten._runtime.libraries import connect_lapack
from hasten._runtime.tables import Data, Doubles, doubles, floats, member_of, whole_numbers
from hasten.native._linear import ElasticNetFit, LinearFit, _fields, _matrix

Folds = Sequence[tuple[Any, Any]]
"""For each fold, the numbers of its training rows and of its held-out rows."""


@dataclass(frozen=True, eq=False)
class ElasticNetPath(ElasticNetFit):
    """The fits are of each share, then each strength. A row holds one target after another."""

    strengths: Doubles
    """A row for each share."""


@dataclass(frozen=True, eq=False)
class ElasticNetChoice(ElasticNetFit):
    """The best model, fitted to all rows. Gaps and iterations are of each error, and then of it."""

    strengths: Doubles
    errors: Doubles
    """Held-out mean squared errors, with a row for each share, then each fold."""
    best: int
    """Its place in the flattened strengths."""


@dataclass(frozen=True, eq=False)
class RidgeChoice(LinearFit):
    best: list[int]
    """The place of the chosen penalty: one for all targets, or one for each."""
    scores: Doubles


@dataclass(frozen=True, eq=False)
class LogisticPaths:
    """The first axes of each are the folds, the shares and the strengths."""

    parameters: Doubles
    """Then a row for each score: its coefficients and its intercept."""
    iterations: Any
    stops: Any
    scores: Doubles


def _vector(values: Any) -> Doubles:
    return np.ascontiguousarray(floats(values), np.float64).reshape(-1)


def _listed(folds: Folds) -> list[tuple[Any, Any]]:
    return [
        (whole_numbers(train, np.int64, "a fold"), whole_numbers(test, np.int64, "a fold"))
        for train, test in folds
    ]


@dataclass(frozen=True, eq=False)
class PathOptions:
    """A penalty is `strength * (share * |w|₁ + (1 - share) * |w|² / 2)`, for each pair."""

    strengths: Any
    l1_shares: Any = 1.0
    relative: bool = False
    """The strengths are shares of the least one at which all coefficients are zero."""
    fit_intercept: bool = True
    positive: bool = False
    tol: float = 1e-4
    max_iter: int = 1000
    screening: bool = True
    seeds: Sequence[int] = ()
    """With one for each fit, coordinates come in random order."""

    def _packed(self) -> Any:
        return (
            _vector(self.strengths),
            bool(self.relative),
            _vector(self.l1_shares),
            bool(self.fit_intercept),
            bool(self.positive),
            float(self.tol),
            int(self.max_iter),
            bool(self.screening),
            [int(seed) for seed in self.seeds],
        )


def fit_elastic_net_path(
    X: Any,
    y: Any,
    options: PathOptions,
    sample_weight: Any = None,
    *,
    start: Any = None,
    gram: Any = None,
    correlations: Any = None,
    device: str | None = None,
) -> ElasticNetPath:
    """As `fit_elastic_net`, with each fit starting from the one before.

    With several targets, the L1 penalty is on the length of each column's coefficients. `gram` and
    `correlations` are the products of the centred, weighted X with itself and with each target.
    """
    data, hints = Data(X, keep_columns=True), (_matrix(start), _matrix(gram), _matrix(correlations))
    found = execute_blocks(
        data,
        device,
        lambda on, rows: _core.fit_elastic_net_path(
            on, rows, data.transposed, options._packed(), *hints
        ),
        sample_weight,
        y,
    )
    return ElasticNetPath(*_fields(found))


def choose_elastic_net(
    X: Any,
    y: Any,
    folds: Folds,
    options: PathOptions,
    sample_weight: Any = None,
    *,
    device: str | None = None,
) -> ElasticNetChoice:
    """Follows the paths on each fold, and fits the penalty of the least mean error."""
    data, listed = Data(X, keep_columns=True), _listed(folds)
    found = execute_blocks(
        data,
        device,
        lambda on, rows: _core.choose_elastic_net(
            on, rows, data.transposed, options._packed(), listed
        ),
        sample_weight,
        y,
    )
    return ElasticNetChoice(*_fields(found))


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
    """Ridge regression with the penalty that does best when each row is left out in turn.

    `judge` sees each penalty's number and those residuals, times the roots of the weights, with a
    row for each target. It returns the scores, or an empty list for minus the mean square.
    """
    options = (_vector(penalties), bool(fit_intercept), bool(per_target), judge)
    connect_lapack()
    found = execute_blocks(
        Data(X), device, lambda on, rows: _core.choose_ridge(on, rows, *options), sample_weight, y
    )
    return RidgeChoice(*_fields(found))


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
    """Held-out R² for each fold and penalty; or NaN where Gram matrices cannot tell it."""
    options = (_listed(folds), _vector(penalties), bool(fit_intercept))
    connect_lapack()
    return execute_blocks(
        Data(X),
        device,
        lambda on, rows: _core.score_ridge_folds(on, rows, *options),
        sample_weight,
        y,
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
    """As `fit_logistic` on each fold, with penalties as in `PathOptions`.

    `tol` may have one for each fold. The score is "accuracy", "minus_log_loss" or "none".
    """
    strengths, l1_shares = _vector(strengths), _vector(l1_shares)
    options = (
        _listed(folds),
        int(n_classes),
        bool(fit_intercept),
        float(intercept_scaling or 0),
        member_of(_core.LogisticSolver, solver, "solver"),
        int(max_iter),
        strengths,
        l1_shares,
        np.full(len(folds), tol, np.float64),
        member_of(_core.HeldOutScore, score, "score"),
        doubles(score_weight),
    )
    if solver != "lbfgs":
        connect_lapack()
    data = Data(X)
    parameters, iterations, stops, scores = execute_blocks(
        data,
        device,
        lambda on, rows: _core.fit_logistic_paths(on, rows, *options),
        sample_weight,
        labels,
    )
    shape = (len(folds), len(l1_shares), len(strengths))
    return LogisticPaths(
        parameters.reshape(*shape, -1, data.columns + 1),
        np.reshape(iterations, shape),
        np.reshape([stop.name for stop in stops], shape),
        scores.reshape(shape),
    )
