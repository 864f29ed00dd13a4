"""Naive Bayes."""

import numpy as np
from recipes import BOTH, recipe


def _priors(draw, case):
    return [draw.dirichlet(np.ones(len(np.unique(case.y.values)))), [0.5, 0.5]]


def _counts(draw, X):
    return draw.mostly(np.abs(X).round(), np.abs(X), np.abs(X), np.abs(X), X)


@recipe("GaussianNB")
def gaussian(draw, case):
    case.parameters = draw.some(priors=_priors(draw, case), var_smoothing=[0, 1e-2])


@recipe("MultinomialNB ComplementNB BernoulliNB CategoricalNB", prepare=_counts)
def counting(draw, case):
    case.parameters = draw.some(
        alpha=[0, 1e-12, 0.3, draw.uniform(0.1, 2, case.shape[1])],
        force_alpha=BOTH,
        fit_prior=BOTH,
        class_prior=_priors(draw, case),
        norm=BOTH,
        binarize=[None, 1.0],
        min_categories=[3, 20, draw.integers(1, 20, case.shape[1])],
    )
    if case.name == "CategoricalNB":  # Its tables are as wide as the largest value.
        values = case.X.values
        case.X = case.X.holding(
            np.where(np.isfinite(values) & (values > 2000), values.dtype.type(1), values)
        )
