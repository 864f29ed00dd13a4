"""Least squares, coordinate descent and logistic regression."""

import numpy as np
from recipes import BOTH, recipe


def draw_class_weight(draw, case):
    classes = np.unique(case.y.values).tolist()
    return draw.some(class_weight=["balanced", {label: draw.pick(0.5, 1, 4) for label in classes}])


@recipe("LinearRegression", outputs=(1, 1, 2))
def least_squares(draw, case):
    case.parameters = draw.some(fit_intercept=BOTH, copy_X=BOTH, positive=BOTH)


@recipe("Ridge RidgeClassifier", outputs=(1, 1, 1, 2))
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


def _descent(draw):
    return draw.some(
        precompute=BOTH, max_iter=[3, 50], tol=[1e-2, 1e-7], positive=BOTH, selection=["random"]
    )


@recipe("Lasso ElasticNet", outputs=(1, 1, 1, 2))
def elastic_net(draw, case):
    case.parameters = (
        draw.each(alpha=[1.0, 0.1, 0.1, 1e-3, 0.0])
        | draw.some(l1_ratio=[0.0, 0.2, 1.0], fit_intercept=BOTH, copy_X=BOTH, warm_start=BOTH)
        | _descent(draw)
    )


@recipe("LassoCV ElasticNetCV", most_rows=130, most_columns=33)
def elastic_net_cv(draw, case):
    case.parameters = (
        draw.each(alphas=[3, [0.01, 1.0, 0.1]], cv=[2, 3])
        | draw.some(l1_ratio=[0.2, [0.3, 1.0]], eps=[0.1], fit_intercept=BOTH, copy_X=BOTH)
        | _descent(draw)
    )


@recipe("lasso_path enet_path", outputs=(1, 1, 1, 2), most_columns=33)
def path(draw, case):
    case.arguments = ("X", "y")
    case.parameters = (
        draw.each(alphas=[3, [0.01, 1.0, 0.1]])
        | draw.some(eps=[0.1], return_n_iter=BOTH, coef_init=[draw.normal(size=case.shape[1])])
        | draw.some(precompute=BOTH, max_iter=[3, 50], tol=[1e-2, 1e-7], positive=BOTH)
        | (draw.some(l1_ratio=[0.2, 1.0]) if case.name == "enet_path" else {})
    )


def _logistic(draw, case):
    solver = draw.mostly(
        "lbfgs", "liblinear", "newton-cg", "newton-cholesky", "sag", "saga", otherwise=0.5
    )
    shares = {"liblinear": [0.0, 1.0], "saga": [0.0, 0.5, 1.0]}.get(solver, [0.0])
    options = draw.some(fit_intercept=BOTH, tol=[1e-2, 1e-7], max_iter=[3], intercept_scaling=[5.0])
    return {"solver": solver} | options | draw_class_weight(draw, case), draw.pick(*shares)


@recipe("LogisticRegression", most_rows=130, most_columns=33)
def logistic(draw, case):
    case.parameters, share = _logistic(draw, case)
    case.parameters |= {"l1_ratio": share} | draw.some(C=[0.01, 30.0, np.inf], warm_start=BOTH)


@recipe("LogisticRegressionCV", most_rows=65, most_columns=9)
def logistic_cv(draw, case):
    case.parameters, share = _logistic(draw, case)
    case.parameters |= {"l1_ratios": [share], "cv": 2, "Cs": draw.pick([1.0], [0.01, 1.0])}
    case.parameters |= draw.some(refit=BOTH, scoring=["neg_log_loss"], use_legacy_attributes=BOTH)
