"""What the judges of linear models share: a case's rows in float64, and an optimum as good."""

import re

import numpy as np
import scipy.sparse as sp
from judges import is_finite
from recipes import called
from sklearn.utils.class_weight import compute_class_weight

from hasten._dropin.versions.classes import BALANCES_BY_WEIGHT

SOLUTION = ("coef_", "intercept_", "n_iter_")


def among(names, *attributes):
    return {name for name in names if name.partition(".")[0] in attributes}


def are_fits(trial):
    return trial.method == "fit" and not (trial.ours.error or trial.stock.error)


def rows(case):
    """X, and the weights."""
    X = case.X.build()
    X = np.asarray(X.toarray() if sp.issparse(X) else X).astype(float)
    return X, np.full(len(X), 1.0 if case.weights is None else case.weights.values, float)


def classes(case, model, weights):
    """Each row's number of class, and the weight of each class."""
    y = np.ravel(case.y.build()).astype(model.classes_.dtype)
    labels = np.searchsorted(model.classes_, y)
    if model.class_weight != "balanced":
        return labels, compute_class_weight(model.class_weight, classes=model.classes_, y=y)
    totals = np.bincount(labels, weights if BALANCES_BY_WEIGHT else None)
    return labels, totals.sum() / len(totals) / totals


def parameters(model):
    """A row for each score, which ends in its intercept."""
    w = np.atleast_2d(model.coef_).astype(float)
    return np.column_stack([w, np.broadcast_to(model.intercept_, len(w))])


def is_as_low(objective, ours, stock, slope, dtype=float):
    """A convex function whose slope is at most `slope` falls by no more than that allows.

    Rounding the parameters to `dtype` may cost as much as moving each by its last bit.
    """
    eps = np.finfo(dtype).eps
    signs = np.random.default_rng(0).choice([-1, 1], (8, *ours.shape))
    rounding = max(abs(objective(ours * (1 + eps * sign)) - objective(ours)) for sign in signs)
    allowed = slope * np.abs(ours - stock).sum() + 4 * rounding + 1e-12 * objective(ours * 0)
    return objective(ours) <= objective(stock) * (1 + 1e-9) + allowed


_BREAKS_DOWN = re.compile(
    r"step_size \* alpha_scaled == 1|under-/overflow occurred at epoch|intercepts are not finite"
    "|SVD solver does not support sparse"
)


@called("documented: an answer where scikit-learn's solver breaks down")
def breakdown(trial, names):
    """It says so, or returns values that are not finite."""
    if trial.method != "fit" or trial.ours.error or not is_finite(trial.ours):
        # A scorer meets the same division by zero in both, whose numerator is rounding.
        errors = [own.error or "" for own in (trial.ours, trial.stock)]
        is_scored = trial.case.parameters.get("scoring") and trial.method == "fit"
        return names if is_scored and all("Input contains" in own for own in errors) else set()
    return (
        names
        if _BREAKS_DOWN.search(trial.stock.error or "") or not is_finite(trial.stock)
        else set()
    )
