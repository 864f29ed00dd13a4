"""Support vector machines, with and without kernels."""

from dataclasses import replace

import numpy as np
import scipy.sparse as sp
from judges import within_spread
from recipes import BOTH, called, recipe
from sklearn.metrics.pairwise import pairwise_kernels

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


def _has_one_intercept(trial):
    """If no coefficient is strictly within its bounds, a range of them is optimal."""
    model, weights = trial.stock.model, objectives.rows(trial.case)[1]
    values = sp.csr_array(model.dual_coef_).toarray()
    if len(values) > 1 or not (trial.ours.converged and trial.stock.converged):
        return False
    bounds = weights[weights > 0][model.support_]
    if trial.case.has_labels and trial.case.name == "SVC":
        bounds = bounds * model.class_weight_.repeat(model.n_support_)
    shares = np.abs(values[0]) / bounds
    is_free = (shares > 1e-6 * shares.max(initial=0)) & (shares < 0.999 * shares.max(initial=0))
    return len(set(np.sign(values[0, is_free]))) > trial.case.name.startswith("Nu")


@called("within tol: the same decisions on the training rows")
def _decisions(trial, names):
    if not objectives.are_fits(trial):
        return set()
    models, X = (trial.ours.model, trial.stock.model), objectives.rows(trial.case)[0]
    ours, stock = (np.reshape(model._decision_function(X), (len(X), -1)) for model in models)
    gaps, allowed = ours - stock, 10 * models[0].tol * max(1, np.abs(stock).max())
    if trial.case.name == "NuSVC":  # Its solution is scaled up after the tolerance was met.
        allowed *= max(1, abs(models[1].dual_coef_).max())
    if not (np.abs(gaps) if _has_one_intercept(trial) else np.ptp(gaps, axis=0)).max() <= allowed:
        return set()
    passed = objectives.among(names, *f"{_DUAL} {_INTERCEPTS}".split())
    if trial.ours.model.max_iter != _MOST_STEPS:  # A last step may be one of rounding.
        passed |= {"fit_status_"}
    if "result" in names:  # Of fit_predict, which may differ on the boundary.
        moved = trial.ours.result != trial.stock.result
        passed |= (
            {"result"} if (np.abs(stock[moved]) <= allowed + np.abs(gaps).max()).all() else set()
        )
    return passed


@called("documented: long runs part from libsvm's path")
def _long_runs(trial, names):
    """They are judged where they end, if libsvm's does."""
    if not objectives.are_fits(trial) or trial.stock.model.max_iter != _MOST_STEPS:
        return set()
    if trial.ours.converged and trial.stock.converged:
        return set()
    whole = trial.redone(trial.case.with_parameters(max_iter=20 * _MOST_STEPS))
    left = whole.differences() if whole.stock.converged and not whole.stock.error else set()
    for judge in (_decisions, _in_float32):
        left -= judge(whole, left) if left else set()
    return (
        set()
        if left
        else objectives.among(names, "fit_status_", "result", *f"{_DUAL} {_INTERCEPTS}".split())
    )


@called("no answer: scikit-learn loses the targets in the kernel's rounding")
def _with_lost_targets(trial, names):
    """It starts from coefficients that cancel, and adds their rows to the targets one by one."""
    if trial.case.name != "NuSVR" or not objectives.are_fits(trial):
        return set()
    model, X = trial.stock.model, objectives.rows(trial.case)[0]
    options = {"gamma": model._gamma, "degree": model.degree, "coef0": model.coef0}
    K = (
        X
        if model.kernel == "precomputed"
        else pairwise_kernels(X, X, model.kernel, filter_params=True, **options)
    )
    rounding = np.finfo(float).eps * np.abs(K).max() * model.C * len(X)
    return names if rounding > np.ptp(trial.case.y.values.astype(float)) else set()


def _rounded_otherwise(case, draw):
    factor = 1 + draw.uniform(-1, 1) * 2**-22
    if case.parameters["kernel"] in ("linear", "precomputed"):
        return replace(case, X=case.X.holding(case.X.values * np.float64(factor)))
    gamma = case.parameters["gamma"] * factor
    return replace(case, fitting_parameters=case.fitting_parameters | {"gamma": gamma})


@called("rounding: kernels are rounded to float32")
def _in_float32(trial, names):
    if not objectives.are_fits(trial):
        return set()
    names = objectives.among(names, "fit_status_", "result", *f"{_DUAL} {_INTERCEPTS}".split())
    case = trial.case.with_parameters(gamma=float(trial.stock.model._gamma))
    return within_spread(replace(trial, case=case), names, _rounded_otherwise) if names else names


@called("within tol: liblinear's objective as low")
def _margins(trial, names):
    if not objectives.are_fits(trial):
        return set()
    model, (X, weights) = trial.ours.model, objectives.rows(trial.case)
    is_joint = getattr(model, "multi_class", "") == "crammer_singer"
    if trial.case.has_labels:
        labels, factors = objectives.classes(trial.case, model, weights)
        is_own = labels[:, None] == np.arange(len(factors))[-len(model.coef_) :]
        weights = weights[:, None] * np.where(
            is_own | (len(factors) == 2 or is_joint), factors[labels, None], 1
        )
    else:
        y, weights = trial.case.y.values.astype(float).reshape(-1, 1), weights[:, None]

    def objective(w):
        scores = X @ w[:, :-1].T + w[:, -1]
        if is_joint:
            w = np.vstack([-w / 2, w / 2]) if len(w) == 1 else w
            scores, own = X @ w[:, :-1].T + w[:, -1], labels[:, None] == np.arange(len(w))
            losses = (scores + ~own).max(1) - scores[own]
            w = np.append(w[:, :-1], w[:, -1] / model.intercept_scaling)
            return w @ w / 2 + model.C * weights[:, 0] @ losses
        if trial.case.has_labels:
            losses = np.maximum(1 - np.where(is_own, scores, -scores), 0)
        else:
            losses = np.maximum(np.abs(scores - y) - model.epsilon, 0)
        w = np.append(w[:, :-1], w[:, -1] / model.intercept_scaling)
        penalty = np.abs(w).sum() if getattr(model, "penalty", "") == "l1" else w @ w / 2
        return penalty + model.C * (weights * losses ** (1 + model.loss.startswith("sq"))).sum()

    ours, stock = (objectives.parameters(outcome.model) for outcome in (trial.ours, trial.stock))
    is_cut_short = not trial.ours.converged and (model.max_iter == 5 or not trial.stock.converged)
    # The primal rule is relative to the gradient at zero.
    slope = model.tol * model.C * weights.sum() * (np.abs(X).max() + model.intercept_scaling)
    allowed = max(10 * model.tol * objective(ours * 0), slope * np.abs(ours - stock).sum())
    is_good = is_cut_short or objective(ours) <= objective(stock) + allowed
    return objectives.among(names, *objectives.SOLUTION) if is_good else set()


@recipe(
    "SVC NuSVC SVR NuSVR OneClassSVM",
    most_rows=130,
    judges=(_decisions, _with_lost_targets, _long_runs, objectives.breakdown),
    last_judges=(_in_float32,),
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
