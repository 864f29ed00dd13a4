"""`ElasticNet`, and `Lasso`, which is one with a fixed `l1_ratio`."""

import operator
import warnings
from numbers import Number
from typing import Any

import numpy as np
from sklearn.linear_model._base import _check_precomputed_gram_matrix

from hasten import native
from hasten._dropin.adapter import Adapter, Decline, Reject
from hasten._dropin.adapters import linear_models, scoring
from hasten._dropin.draws import drawing
from hasten._dropin.targets import numeric_targets
from hasten._dropin.validation import (
    draw_seeds,
    validate,
    validate_weights,
    validate_width,
    warn_unconverged,
)
from hasten._dropin.versions import QUIRKS, descent, fitting
from hasten._fallback import outside_level
from hasten._runtime.device_arrays import on_host
from hasten._runtime.spread import Spread, per_row, summed
from hasten._runtime.tables import Doubles, is_sparse

adapter = Adapter(
    parameters="alpha l1_ratio fit_intercept precompute max_iter copy_X tol warm_start positive "
    "random_state selection",
    bypasses="path _set_intercept",
)
adapter.replaces(linear_models.predict_values)
adapter.replaces(scoring.determination)


def warn_if_unpenalised(alpha: float) -> None:
    if alpha == 0:
        warnings.warn(
            "With alpha=0, this algorithm does not converge well. "
            "You are advised to use the LinearRegression estimator",
            stacklevel=outside_level(),
        )


def routine_for(X: Any, has_gram: Any) -> descent.Routine:
    return "sparse" if is_sparse(X) else "gram" if has_gram else "dense"


def warn_of_fits(
    routine: descent.Routine,
    found: Any,
    weight: Any,
    strengths: Any,
    l1_ratio: Any,
    part: Any = ...,
) -> None:
    """Of each fit whose gap is in that part of those found. `weight` is the total of the rows'."""
    gaps, allowed, strengths = np.broadcast_arrays(
        found.gaps[part], found.allowed_gaps[part], strengths
    )
    l1, is_unmet = strengths * l1_ratio, descent.is_unmet(gaps, allowed)
    for k in np.flatnonzero(is_unmet | (l1 == 0)):
        if message := descent.penalty_warning(routine, l1[k], strengths[k] - l1[k]):
            warnings.warn(message, UserWarning, outside_level())
        if is_unmet[k]:
            sums = (values[k] * weight for values in (gaps, allowed, l1))
            warn_unconverged(descent.gap_warning(routine, *sums))


def refuse_short_start(start: Any, shape: tuple[int, ...], name: str) -> None:
    """scikit-learn must not get the call: its solver would write beyond the end."""
    given = np.shape(start)
    if len(given) == len(shape) and any(map(operator.lt, given, shape)):
        raise ValueError(f"{name} has shape {given}, but X and y need {shape}")


def _given_gram(self: Any, X: Any, weights: Doubles | None, checks: bool) -> Any:
    """The user's Gram matrix, if scikit-learn would take it."""
    gram, columns = self.precompute, X.shape[1]
    if isinstance(gram, bool | np.bool_ | str) or is_sparse(X):
        return None
    if not isinstance(gram, np.ndarray):
        raise Reject("precompute is neither a flag nor a NumPy array")
    if isinstance(X, Spread):
        raise Decline("precompute is a matrix")
    if self.fit_intercept and not np.allclose(native.summarize(X, weights).mean, 0):
        warnings.warn(
            "Gram matrix was provided but X was centered to fit intercept: "
            "recomputing Gram matrix.",
            UserWarning,
            outside_level(),
        )
        return None
    if gram.shape != (columns, columns):
        raise Reject
    if checks:
        # Of three columns, scikit-learn's check multiplies the last two.
        chosen = [0, columns // 2, min(columns // 2 + 1, columns - 1)]
        part = on_host(X)[:, chosen]
        part = part if weights is None else part * np.sqrt(weights, dtype=X.dtype)[:, np.newaxis]
        try:
            _check_precomputed_gram_matrix(part, gram[np.ix_(chosen, chosen)], [0] * 3, [1] * 3)
        except ValueError as error:
            raise Reject from error
    return gram


@adapter.replaces
@fitting
@drawing
def fit(self: Any, X: Any, y: Any, sample_weight: Any = None, check_input: bool = True) -> Any:
    options: dict[str, Any] = {"accept_sparse": ("csc", "csr"), "accept_large_sparse": False}
    X = (
        validate(self, X, reset=True, **options)
        if check_input
        else validate_width(X, None, **options)
    )
    y = numeric_targets(y, X)
    targets = y.shape[1] if y.ndim == 2 else 1
    weights = None if isinstance(sample_weight, Number) else validate_weights(sample_weight, X)
    if weights is not None:
        factor = X.shape[0] / summed(np.sum, weights)
        weights = per_row(lambda part: part * factor, weights)
    start = np.atleast_2d(self.coef_) if self.warm_start and hasattr(self, "coef_") else None
    refuse_short_start(start, (targets, X.shape[1]), "coef_")
    if self.max_iter is None or (start is not None and start.shape != (targets, X.shape[1])):
        raise Reject("max_iter is None, or coef_ does not fit the data")
    if not np.isfinite(self.alpha):  # From a grid that overflowed, whose fits are not checked.
        raise Reject("alpha is not finite")
    warn_if_unpenalised(self.alpha)
    gram = _given_gram(self, X, weights, check_input)
    found = native.fit_elastic_net(
        X,
        y,
        weights,
        l1=self.alpha * self.l1_ratio,
        l2=self.alpha * (1 - self.l1_ratio),
        fit_intercept=self.fit_intercept,
        positive=self.positive,
        tol=self.tol,
        max_iter=self.max_iter,
        screening=descent.SCREENS,
        check_start=descent.CHECKS_START,
        _quirks=QUIRKS,
        seeds=draw_seeds(self.random_state, targets, needed=self.selection == "random"),
        start=start,
        gram=gram,
    )
    routine = routine_for(X, gram is not None or self.precompute is True)
    warn_of_fits(routine, found, X.shape[0], self.alpha, self.l1_ratio)
    linear_models.set_solution(self, found, X, y, is_flat=targets == 1)
    gaps, sweeps = found.gaps.astype(X.dtype), descent.sweeps(found, self.max_iter)
    self.n_iter_, self.dual_gap_ = (sweeps[0], gaps[0]) if targets == 1 else (sweeps, gaps)
    return self
