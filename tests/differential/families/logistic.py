"""Logistic regression."""

import numpy as np
from recipes import BOTH, called, recipe
from scipy.special import logsumexp
from sklearn.model_selection import StratifiedKFold

from families import objectives
from families.linear import draw_class_weight
from hasten._dropin.versions import logistic

_CHOICE = ("C_", "_C_", "alpha_", "scores_", "coefs_paths_", *objectives.SOLUTION)


def _is_as_low(trial, ours, stock, strength, share, part=slice(None)):
    model = trial.ours.model
    X, weights = objectives.rows(trial.case)
    labels, factors = objectives.classes(trial.case, model, weights)
    X, labels, weights = X[part], labels[part], (weights * factors[labels])[part]
    scaling = trial.case.parameters.get("intercept_scaling", 1)

    def objective(w):
        scores = X @ w[:, :-1].T + w[:, -1]
        scores = np.column_stack([np.zeros(len(X)), scores]) if len(w) == 1 else scores
        loss = weights @ (logsumexp(scores, 1) - scores[np.arange(len(X)), labels])
        w = np.append(w[:, :-1], w[:, -1] / scaling if model.solver == "liblinear" else [])
        penalty = share * np.abs(w).sum() + (1 - share) * (w @ w) / 2
        return (loss + strength * penalty) / weights.sum()

    # liblinear's rule is relative to the gradient at zero.
    unit = np.abs(X).max() + scaling if model.solver == "liblinear" else 1
    return is_cut_short(trial) or objectives.is_as_low(
        objective, ours, stock, model.tol * unit, model.coef_.dtype
    )


def is_cut_short(trial):
    """Newton's method is then at another point, and must have warned."""
    return _is_newton(trial) and not trial.ours.converged and trial.ours.model.max_iter == 3


def _is_newton(trial):
    if not objectives.are_fits(trial):
        return False
    return getattr(trial.ours.model, "solver_", trial.ours.model.solver) != "lbfgs"


@called("within tol: the log loss as low")
def _optimum(trial, names):
    if not objectives.are_fits(trial):
        return set()
    ours, stock = (objectives.parameters(outcome.model) for outcome in (trial.ours, trial.stock))
    is_good = _is_as_low(trial, ours, stock, *logistic.logistic_penalty(trial.ours.model))
    return objectives.among(names, *objectives.SOLUTION) if is_good else set()


def _paths(model):
    """For each fold and strength, as `objectives.parameters`. There is one ratio."""
    paths = model.coefs_paths_
    if isinstance(paths, dict):
        paths = np.stack([*paths.values()], axis=-2)
    paths = paths.reshape(model.cv, -1, len(model.coef_), paths.shape[-1]).astype(float)
    return paths if model.fit_intercept else np.pad(paths, [(0, 0)] * 3 + [(0, 1)])


@called("within tol: the log loss as low on every fold")
def _optima(trial, names):
    """The scores and the choice follow from the paths, by code that the cases of L-BFGS test."""
    if not objectives.are_fits(trial):
        return set()
    case, ours, stock = trial.case, _paths(trial.ours.model), _paths(trial.stock.model)
    given = case.parameters
    strengths = given["alphas"] if "alphas" in given else 1 / np.array(given["Cs"])
    share = given["l1_ratios"][0] if given.get("l1_ratios") else given.get("penalty") == "l1"
    labels = np.unique(case.y.values.ravel(), return_inverse=True)[1]
    is_good = all(
        _is_as_low(trial, ours[fold, k], stock[fold, k], strength, share, train)
        for fold, (train, _) in enumerate(StratifiedKFold(given["cv"]).split(labels, labels))
        for k, strength in enumerate(strengths)
    )
    return objectives.among(names, *_CHOICE) if is_good else set()


@called("documented: a logarithm where scikit-learn's probability underflows")
def _logarithms(trial, names):
    if trial.method != "predict_log_proba" or trial.ours.error or trial.stock.error:
        return set()
    ours, stock = trial.ours.result, trial.stock.result
    allowed = 8 * np.finfo(ours.dtype).eps + 1e-9
    return names if np.allclose(np.exp(ours), np.exp(stock), rtol=0, atol=allowed) else set()


@called("no answer: scikit-learn fails within itself")
def _with_digits_for_labels(trial, names):
    is_lost = trial.case.y.form == "strings" and "are not in class_weight" in (
        trial.stock.error or ""
    )
    return names if is_lost and trial.case.parameters["class_weight"] == "balanced" else set()


def _judges(as_low):
    """L-BFGS takes SciPy's steps, so the objective is its last resort."""

    @called("within tol: Newton's method ends as low")
    def for_newton(trial, names):
        return as_low(trial, names) if _is_newton(trial) else set()

    return {
        "judges": (for_newton, _logarithms, _with_digits_for_labels, objectives.breakdown),
        "last_judges": (as_low,),
    }


def _common(draw, case):
    others = ["liblinear", "newton-cg", "newton-cholesky", "sag", "saga"]
    others += ["auto", "newton-cd", "newton-cd-gram"] if logistic.HAS_ALPHA else []
    solver = draw.mostly("lbfgs", *others, otherwise=0.5)
    is_l2 = solver in ("lbfgs", "newton-cg", "newton-cholesky", "sag")
    share = 0.0 if is_l2 else draw.pick(0.0, 1.0) if solver == "liblinear" else draw.pick(0, 0.5, 1)
    options = draw.some(fit_intercept=BOTH, tol=[1e-2, 1e-7], max_iter=[3], intercept_scaling=[5.0])
    if logistic.HAS_SCHEMES:
        options["penalty"] = {0: "l2", 1: "l1"}.get(share, "elasticnet")
    return {"solver": solver} | options | draw_class_weight(draw, case), share


@recipe("LogisticRegression", most_rows=130, most_columns=33, **_judges(_optimum))
def single(draw, case):
    case.parameters, share = _common(draw, case)
    strength = {"alpha": [100, 0.03, 0]} if logistic.HAS_ALPHA else {"C": [0.01, 30.0, np.inf]}
    case.parameters |= {"l1_ratio": share} | draw.some(**strength, warm_start=BOTH)


@recipe("LogisticRegressionCV", most_rows=65, most_columns=9, **_judges(_optima))
def cross_validated(draw, case):
    case.parameters, share = _common(draw, case)
    grid = {"alphas" if logistic.HAS_ALPHA else "Cs": draw.pick([1.0], [0.01, 1.0])}
    case.parameters |= {"l1_ratios": [share], "cv": 2} | grid
    case.parameters |= draw.some(refit=BOTH, scoring=["neg_log_loss"], use_legacy_attributes=BOTH)
