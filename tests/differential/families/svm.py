"""Support vector machines, with and without kernels."""

import numpy as np
from recipes import BOTH, called, recipe

from families import objectives
from families.distances import precompute
from families.linear import draw_class_weight

_MOST_STEPS = 20000
_DUAL = "support_ support_vectors_ _n_support dual_coef_ _dual_coef_ n_iter_ _num_iter"
_INTERCEPTS = "intercept_ _intercept_ offset_ _probA _probB"


def _observe(values):
    """A sparse regressor's `_n_support` is memory that scikit-learn never writes."""
    is_unwritten = "classes_" not in values and "dual_coef_.type" in values
    return {
        name: value for name, value in values.items() if not (is_unwritten and name == "_n_support")
    }


@called("within tol: the same decisions on the training rows")
def _decisions(trial, names):
    if not (objectives.are_fits(trial) and trial.ours.converged and trial.stock.converged):
        return set()
    models, X = (trial.ours.model, trial.stock.model), objectives.rows(trial.case)[0]
    ours, stock = (np.reshape(model._decision_function(X), (len(X), -1)) for model in models)
    gaps, allowed = ours - stock, 10 * models[0].tol * max(1, np.abs(stock).max())
    if trial.case.name == "NuSVC":  # Its solution is scaled up after the tolerance was met.
        allowed *= max(1, abs(models[1].dual_coef_).max())
    # A shift of them all is another of the optimal intercepts.
    if not np.ptp(gaps, axis=0).max() <= allowed:
        return set()
    return objectives.among(names, *f"{_DUAL} {_INTERCEPTS}".split())


@called("documented: long runs part from libsvm's path, and kernels are rounded to float32")
def _long_runs(trial, names):
    if not objectives.are_fits(trial):
        return set()
    if not trial.stock.converged and trial.stock.model.max_iter == _MOST_STEPS:
        return objectives.among(names, "fit_status_", *f"{_DUAL} {_INTERCEPTS}".split())
    sigmoids = objectives.among(names, "_probA", "_probB")
    return {name for name in sigmoids if trial.gap(name, trial.ours, trial.stock) < 1e-5}


@called("within tol: liblinear's objective as low")
def _margins(trial, names):
    if not objectives.are_fits(trial):
        return set()
    model, (X, weights) = trial.ours.model, objectives.rows(trial.case)
    if getattr(model, "multi_class", "") == "crammer_singer":
        return set()
    if trial.case.has_labels:
        labels, factors = objectives.classes(trial.case, model, weights)
        is_own = labels[:, None] == np.arange(len(factors))[-len(model.coef_) :]
        weights = weights[:, None] * np.where(
            is_own | (len(factors) == 2), factors[labels, None], 1
        )
    else:
        y, weights = trial.case.y.values.astype(float).reshape(-1, 1), weights[:, None]

    def objective(w):
        scores = X @ w[:, :-1].T + w[:, -1]
        if trial.case.has_labels:
            losses = np.maximum(1 - np.where(is_own, scores, -scores), 0)
        else:
            losses = np.maximum(np.abs(scores - y) - model.epsilon, 0)
        w = np.append(w[:, :-1], w[:, -1] / model.intercept_scaling)
        penalty = np.abs(w).sum() if getattr(model, "penalty", "") == "l1" else w @ w / 2
        return penalty + model.C * (weights * losses ** (1 + model.loss.startswith("sq"))).sum()

    ours, stock = (objectives.parameters(outcome.model) for outcome in (trial.ours, trial.stock))
    is_cut_short = not trial.ours.converged and (model.max_iter == 5 or not trial.stock.converged)
    allowed = 10 * model.tol * objective(ours * 0)
    is_good = is_cut_short or objective(ours) <= objective(stock) + allowed
    return objectives.among(names, *objectives.SOLUTION) if is_good else set()


@recipe(
    "SVC NuSVC SVR NuSVR OneClassSVM",
    most_rows=130,
    judges=(_decisions, _long_runs),
    observe=_observe,
)
def kernel_machine(draw, case):
    kernel = draw.pick("rbf", "rbf", "rbf", "linear", "poly", "sigmoid", "precomputed")
    if kernel == "precomputed":
        precompute(case, lambda first, second: first @ second.T)
    # Without a limit, libsvm runs for hours on badly scaled data.
    case.parameters = {
        "kernel": kernel,
        "max_iter": draw.mostly(_MOST_STEPS, 5, otherwise=0.1),
    } | draw.some(
        C=[0.05, 20.0],
        nu=[0.1, 0.8],
        epsilon=[0.0, 1.0],
        gamma=["auto", 0.05],
        degree=[1, 2],
        coef0=[1.0, -0.5],
        tol=[1e-6],
        shrinking=BOTH,
        probability=BOTH,
        decision_function_shape=["ovo", "ovr"],
        break_ties=BOTH,
    )
    if case.has_labels:
        case.parameters |= draw_class_weight(draw, case)


@recipe("LinearSVC LinearSVR", most_rows=130, most_columns=33, judges=(_margins,))
def linear_machine(draw, case):
    case.parameters = draw.some(
        C=[0.05, 20.0],
        dual=BOTH,
        tol=[1e-7],
        fit_intercept=BOTH,
        intercept_scaling=[5.0],
        max_iter=[5],
    )
    if case.has_labels:
        case.parameters |= draw.mostly(
            {},
            {"loss": "hinge"},
            {"penalty": "l1"},
            {"multi_class": "crammer_singer"},
            otherwise=0.5,
        )
        case.parameters |= draw_class_weight(draw, case)
    else:
        case.parameters |= draw.some(loss=["squared_epsilon_insensitive"], epsilon=[0.5])
