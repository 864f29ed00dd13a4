"""Least squares and ridge regression."""

import numpy as np
from judges import FLOAT32_TOLERANCE
from recipes import BOTH, called, recipe
from sklearn.utils.class_weight import compute_sample_weight

from families import exact, objectives


def draw_class_weight(draw, case):
    classes = np.unique(case.y.values).tolist()
    return draw.some(class_weight=["balanced", {label: draw.pick(0.5, 1, 4) for label in classes}])


def _problem(trial):
    model, (X, weights) = trial.ours.model, objectives.rows(trial.case)
    y = np.asarray(trial.case.y.build())
    if trial.case.has_labels:
        if model.class_weight:
            weights = weights * compute_sample_weight(model.class_weight, y)
        y = model._label_binarizer.transform(y.astype(model.classes_.dtype))
    return X, y.astype(float).astype(model.coef_.dtype).astype(float).reshape(len(X), -1), weights


def _is_as_exact(ours, stock, right, floor):
    own_error = np.nan_to_num(np.abs(stock - right), nan=np.inf).max()
    return np.abs(ours - right).max() <= max(own_error, floor)


@called("rounding: as near the exact ridge solution")
def _nearer_the_ridge(trial, names):
    model = trial.ours.model
    if not objectives.are_fits(trial) or getattr(model, "positive", False):
        return set()
    (X, y, weights), alphas = _problem(trial), getattr(model, "alphas", None) or [model.alpha]
    if min(alphas) <= 0:
        return set()
    share = 1e-9 if model.coef_.dtype == float else FLOAT32_TOLERANCE
    solutions, errors = map(
        np.array,
        zip(*(exact.ridge(X, y, weights, a, model.fit_intercept) for a in alphas), strict=True),
    )
    targets, passed = np.arange(y.shape[1]), []
    chosen = [list(alphas).index(a) for a in np.ravel(getattr(model, "alpha_", alphas))]
    if trial.case.name == "RidgeCV" and model.cv is None and model.scoring is None:
        if model.store_cv_results:
            found = [own.model.cv_results_.ravel() for own in (trial.ours, trial.stock)]
            right = np.moveaxis(errors, 0, -1).ravel()
            passed += ["cv_results_"] * int(_is_as_exact(*found, right, share * right.max()))
        errors = errors.mean(1)
        errors = errors if len(chosen) > 1 else errors.mean(1, keepdims=True)
        own = errors[chosen, np.arange(len(chosen))]
        scores = model.best_score_, trial.stock.model.best_score_
        passed += ["best_score_"] * int(_is_as_exact(*scores, -own, share * own.max()))
        # The choice can be no more exact than the scores.
        blur = np.maximum(np.abs(own + model.best_score_), share * own)
        passed += ["alpha_"] * int((own <= errors.min(0) + 2 * blur).all())
    right = solutions[chosen, targets]
    ours, stock = (objectives.parameters(outcome.model) for outcome in (trial.ours, trial.stock))
    level = np.abs(y).max() + np.abs(right[:, :-1] @ np.abs(X).mean(0)).max()
    floors = np.abs(right[:, :-1]).max() * share, level * share
    for name, part, floor in zip(("coef_", "intercept_"), (slice(-1), -1), floors, strict=True):
        passed += [name] * int(_is_as_exact(ours[:, part], stock[:, part], right[:, part], floor))
    return objectives.among(names, *passed)


@called("within tol: squared errors as low, where the steps are ours or many solutions are best")
def _least_squares(trial, names):
    model = trial.ours.model
    if not objectives.are_fits(trial):
        return set()
    alpha = getattr(model, "alpha", 0)
    # For constant columns, scikit-learn takes steps on the rounding of their means.
    has_other_steps = getattr(model, "solver", "") in ("sag", "saga") or not model.coef_.any()
    is_free = trial.case.name != "LinearRegression" and alpha == 0
    if not (model.positive or has_other_steps or is_free):
        return set()
    X, y, weights = _problem(trial)

    def objective(w):
        errors = X @ w[:, :-1].T + w[:, -1] - y
        return (weights @ errors**2).sum() + alpha * (w[:, :-1] ** 2).sum()

    ours, stock = (objectives.parameters(outcome.model) for outcome in (trial.ours, trial.stock))
    if not objectives.is_as_low(objective, ours, stock, 0, model.coef_.dtype):
        return set()
    return objectives.among(names, *objectives.SOLUTION, "solver_" if is_free else "")


@recipe("LinearRegression", outputs=(1, 1, 2), judges=(_least_squares, objectives.breakdown))
def least_squares(draw, case):
    case.parameters = draw.some(fit_intercept=BOTH, copy_X=BOTH, positive=BOTH)


@recipe(
    "Ridge RidgeClassifier",
    outputs=(1, 1, 1, 2),
    judges=(_least_squares, objectives.breakdown),
    last_judges=(_nearer_the_ridge,),
)
def ridge(draw, case):
    case.parameters = draw.some(
        alpha=[0, 1e-3, 30.0],
        fit_intercept=BOTH,
        copy_X=BOTH,
        solver=["svd", "cholesky", "lsqr", "sparse_cg", "sag", "saga"],
        tol=[1e-8],
        positive=[False, False, True],
    )
    case.parameters |= draw_class_weight(draw, case)


@recipe(
    "RidgeCV",
    outputs=(1, 1, 2),
    most_rows=130,
    judges=(objectives.breakdown,),
    last_judges=(_nearer_the_ridge,),
)
def ridge_cv(draw, case):
    case.parameters = draw.some(
        alphas=[[0.5], [1e-3, 1, 100]],
        fit_intercept=BOTH,
        scoring=[None, "neg_mean_absolute_error"],
        cv=[None, 2],
        gcv_mode=["svd", "eigen"],
        store_cv_results=BOTH,
        alpha_per_target=BOTH,
    )
