"""The cross-validated linear models, paths of penalties, and linear support vector machines."""

import data
import numpy as np
from cpu_cases import fit_and_score
from floors import gram, product
from registry import DROP_INS, Cases

CASES = Cases(*DROP_INS)
case = CASES.titled


def least_error(model, X, y):
    return lambda: model.fit(X, y), lambda fitted: fitted.mse_path_.mean(axis=-1).min()


@case("LassoCV, 100,000 x 200", gram(1e5, 200, 8))
def lasso_cv(_):
    from sklearn.linear_model import LassoCV

    X = data.correlated(100_000, 200)
    return least_error(LassoCV(), X, data.responses(X))


@case("ElasticNetCV, 3 ratios, shuffled folds, 50,000 x 192", gram(5e4, 192, 8))
def elastic_net_cv(_):
    from sklearn.linear_model import ElasticNetCV
    from sklearn.model_selection import KFold

    X = data.correlated(50_000, 192)
    model = ElasticNetCV(l1_ratio=[0.2, 0.5, 0.9], cv=KFold(shuffle=True, random_state=0))
    return least_error(model, X, data.responses(X))


def last_size(path, X, y, **options):
    return lambda: path(X, y, **options), lambda found: np.abs(found[1][:, -1]).sum()


@case("lasso_path, 400 x 10,000", product(400, 1e4, 8).times(100))
def lasso_path(_):
    from sklearn.linear_model import lasso_path

    X = data.correlated(400, 10_000)
    return last_size(lasso_path, X, data.responses(X[:, :200]))


@case("enet_path, 200,000 x 200", gram(2e5, 200, 8))
def enet_path(_):
    from sklearn.linear_model import enet_path

    X = data.correlated(200_000, 200)
    return last_size(enet_path, X, data.responses(X))


@case("RidgeCV, 13 alphas, 100,000 x 200", gram(1e5, 200, 8).times(3))
def ridge_cv(_):
    from sklearn.linear_model import RidgeCV

    X = data.correlated(100_000, 200)
    y, model = data.responses(X), RidgeCV(np.logspace(-3, 3, 13))
    return lambda: model.fit(X, y), lambda fitted: fitted.best_score_


@case("LogisticRegressionCV, 50,000 x 100, 3 classes", product(4e4, 100, 8, 6).times(50))
def logistic_cv(_):
    from sklearn.linear_model import LogisticRegressionCV

    X = data.correlated(50_000, 100)
    return fit_and_score(LogisticRegressionCV(scoring="neg_log_loss"), X, data.classes(X, 3))


@case("LinearSVC, 100,000 x 100, 3 classes", product(1e5, 100, 8, 6).times(2))
def linear_svc(_):
    from sklearn.svm import LinearSVC

    X = data.correlated(100_000, 100)
    return fit_and_score(LinearSVC(), X, data.classes(X, 3))


@case("LinearSVR, 20,000 x 50", product(2e4, 50, 8, 2).times(2))
def linear_svr(_):
    from sklearn.svm import LinearSVR

    X = data.correlated(20_000, 50)
    return fit_and_score(LinearSVR(random_state=0), X, data.responses(X))
