"""Least squares and coordinate descent."""

import numpy as np
from recipes import BOTH, called, recipe
from sklearn.utils.class_weight import compute_sample_weight

from families import objectives
from hasten._dropin.versions import VERSION


def draw_class_weight(draw, case):
    classes = np.unique(case.y.values).tolist()
    return draw.some(class_weight=["balanced", {label: draw.pick(0.5, 1, 4) for label in classes}])


@called("within tol: squared errors as low, where the steps are ours or many solutions are best")
def _least_squares(trial, names):
    model = trial.ours.model
    if not objectives.are_fits(trial):
        return set()
    alpha, is_stochastic = (
        getattr(model, "alpha", 0),
        getattr(model, "solver", "") in ("sag", "saga"),
    )
    is_free = trial.case.name != "LinearRegression" and alpha == 0
    if not (model.positive or is_stochastic or is_free):
        return set()
    X, weights = objectives.rows(trial.case)
    y = trial.case.y.values
    if trial.case.has_labels:
        if model.class_weight:
            weights = weights * compute_sample_weight(model.class_weight, y)
        y = model._label_binarizer.transform(y)
    y = y.astype(model.coef_.dtype).astype(float).reshape(len(X), -1)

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
    "Ridge RidgeClassifier", outputs=(1, 1, 1, 2), judges=(_least_squares, objectives.breakdown)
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


@recipe("RidgeCV", outputs=(1, 1, 2), most_rows=130)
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


def _alphas(draw, counts_since):
    alphas = draw.pick(3, [0.01, 1.0, 0.1])
    return {"n_alphas" if alphas == 3 and counts_since > VERSION else "alphas": alphas}


def _descent(draw):
    return draw.some(
        precompute=BOTH, max_iter=[3, 50], tol=[1e-2, 1e-7], positive=BOTH, selection=["random"]
    )


@called("within tol: a gap within tol, or without L1 an objective as low")
def _descent_ends(trial, names):
    model = trial.ours.model
    if not (objectives.are_fits(trial) and trial.ours.converged):
        return set()
    if model.alpha * model.l1_ratio > 0 or not (model.positive or VERSION < (1, 9)):
        return objectives.among(names, "dual_gap_") if trial.stock.converged else set()
    # scikit-learn's gap then does not close at the optimum, and it goes on to max_iter.
    X, weights = objectives.rows(trial.case)
    y = trial.case.y.values.astype(float).reshape(len(X), -1)

    def objective(w):
        errors = X @ w[:, :-1].T + w[:, -1] - y
        return np.average(errors**2, 0, weights).sum() + model.alpha * (w[:, :-1] ** 2).sum()

    ours, stock = (objectives.parameters(outcome.model) for outcome in (trial.ours, trial.stock))
    is_good = objective(ours) <= objective(stock) + 2 * model.tol * objective(ours * 0)
    return objectives.among(names, *objectives.SOLUTION, "dual_gap_") if is_good else set()


@recipe("Lasso ElasticNet", outputs=(1, 1, 1, 2), judges=(_descent_ends, objectives.breakdown))
def elastic_net(draw, case):
    case.parameters = (
        draw.each(alpha=[1.0, 0.1, 0.1, 1e-3, 0.0])
        | draw.some(l1_ratio=[0.0, 0.2, 1.0], fit_intercept=BOTH, copy_X=BOTH, warm_start=BOTH)
        | _descent(draw)
    )


@recipe("LassoCV ElasticNetCV", most_rows=130, most_columns=33)
def elastic_net_cv(draw, case):
    case.parameters = (
        _alphas(draw, (1, 7))
        | draw.each(cv=[2, 3])
        | draw.some(l1_ratio=[0.2, [0.3, 1.0]], eps=[0.1], fit_intercept=BOTH, copy_X=BOTH)
        | _descent(draw)
    )


@recipe(
    "lasso_path enet_path", outputs=(1, 1, 1, 2), most_columns=33, judges=(objectives.breakdown,)
)
def path(draw, case):
    case.arguments = ("X", "y")
    case.parameters = (
        _alphas(draw, (1, 9))
        | draw.some(eps=[0.1], return_n_iter=BOTH, coef_init=[draw.normal(size=case.shape[1])])
        | draw.some(precompute=BOTH, max_iter=[3, 50], tol=[1e-2, 1e-7], positive=BOTH)
        | (draw.some(l1_ratio=[0.2, 1.0]) if case.name == "enet_path" else {})
    )
