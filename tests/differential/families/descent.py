"""Coordinate descent: the lasso, the elastic net, their paths and their cross-validation."""

from dataclasses import replace

import numpy as np
from recipes import BOTH, called, recipe

from families import objectives
from hasten._dropin.versions import VERSION


def _alphas(draw, counts_since):
    alphas = draw.pick(3, [0.01, 1.0, 0.1])
    return {"n_alphas" if alphas == 3 and counts_since > VERSION else "alphas": alphas}


def _descent(draw):
    return draw.some(
        precompute=BOTH, max_iter=[3, 50], tol=[1e-2, 1e-7], positive=BOTH, selection=["random"]
    )


def _problem(case):
    """X, y and weights that sum to one, in extended precision."""
    X, given = objectives.rows(case)
    y = np.asarray(case.y.build()).astype(float).reshape(len(X), -1)
    return X.astype("g"), y.astype("g"), (given / given.sum()).astype("g")


def _ends_as_well(problem, penalty, options, ours, stock, gaps):
    """Whether the objective is as low to within `tol`, and whether the gap is then as exact as the
    arithmetic allows. Each has a row of parameters for each target; the L1 penalty is on columns.
    """
    (X, y, weights), (l1, l2) = problem, penalty

    def objective(w):
        errors, lengths = X @ w[:, :-1].T + w[:, -1] - y, np.sqrt(np.square(w[:, :-1]).sum(0))
        total = (weights @ errors**2).sum() / 2 + l1 * lengths.sum() + l2 * lengths @ lengths / 2
        return np.inf if options.get("positive") and (w[:, :-1] < 0).any() else total

    eps = 64 * np.finfo(options["dtype"]).eps
    centred = y - weights @ y * options["fit_intercept"]
    allowed = options.get("tol", 1e-4) * (weights @ centred**2).sum()
    ours, stock = ours.astype("g"), stock.astype("g")
    extents = np.abs(X).max(0)
    reach = np.abs(y).max() + (np.maximum(abs(ours), abs(stock))[:, :-1] @ extents).max()
    rounding = eps * reach * (eps * reach + np.sqrt(objective(ours)))
    if not objective(ours) <= objective(stock) + allowed + rounding:
        return False, False
    if objective(stock) > 4 * objective(ours):  # Its gap is that of another point.
        return True, True
    # The dual point is scaled by l1 over the largest slope. Without l1, the manual has our rule.
    blur = min(eps * (reach + options.get("start", 0)) * extents.max() / l1, 1) if l1 else np.inf
    noise = eps * reach**2 + blur * (weights @ y**2).sum() + (allowed if gaps[1] <= allowed else 0)
    return True, not l1 or gaps[0] <= allowed or abs(gaps[0] - gaps[1]) <= noise


def _fit_ends_as_well(trial, stock, alpha, l1_ratio):
    model, (X, y, weights) = trial.ours.model, _problem(trial.case)
    options = vars(model) | {"dtype": model.coef_.dtype}
    penalty = alpha * l1_ratio, alpha * (1 - l1_ratio)
    ours, theirs = objectives.parameters(model), objectives.parameters(stock)
    gaps = np.reshape([model.dual_gap_, stock.dual_gap_], (2, -1))
    verdicts = [
        _ends_as_well((X, y[:, [k]], weights), penalty, options, ours[[k]], theirs[[k]], gaps[:, k])
        for k in range(len(ours))
    ]
    is_low, has_gap = np.all(verdicts, axis=0)
    return (*objectives.SOLUTION, *["dual_gap_"] * int(has_gap)) if is_low else ()


@called("within tol: the elastic net's objective as low")
def _descent_ends(trial, names):
    if not objectives.are_fits(trial):
        return set()
    model = trial.stock.model
    return objectives.among(names, *_fit_ends_as_well(trial, model, model.alpha, model.l1_ratio))


@called("within tol: the elastic net's objective as low")
def _path_ends(trial, names):
    if not objectives.are_fits(trial):
        return set()
    given, problem = trial.case.parameters, _problem(trial.case)
    (alphas, ours, gaps, *_), (_, theirs, their_gaps, *_) = trial.ours.result, trial.stock.result
    share = given.get("l1_ratio", 0.5 if trial.case.name == "enet_path" else 1)
    start = np.abs(given.get("coef_init", np.zeros(1))).sum() * np.abs(problem[0]).max()
    options = given | {"dtype": ours.dtype, "fit_intercept": False, "start": start}

    def at(path, a):
        return np.pad(np.atleast_2d(path[..., a]), [(0, 0), (0, 1)])

    verdicts = [
        _ends_as_well(
            problem,
            (alpha * share, alpha * (1 - share)),
            options,
            at(ours, a),
            at(theirs, a),
            (gaps[a], their_gaps[a]),
        )
        for a, alpha in enumerate(sorted(alphas, reverse=True))
    ]
    is_low, has_gap = np.all(verdicts, axis=0)
    passed = ("result.1", "result.3", *["result.2"] * int(has_gap)) if is_low else ()
    return {name for name in names if name.startswith(passed)}


@called("within tol: the choice follows from the errors, and its fit is as low")
def _choice_ends(trial, names):
    if not objectives.are_fits(trial) or names & {"mse_path_", "alphas_"}:
        return set()
    model = trial.ours.model
    ratios = np.atleast_1d(getattr(model, "l1_ratio", 1))
    errors = model.mse_path_.reshape(len(ratios), -1, model.cv).mean(-1)
    alphas, ratio = np.broadcast_to(model.alphas_, errors.shape), getattr(model, "l1_ratio_", 1)
    chosen = errors[(ratios[:, None] == ratio) & (alphas == model.alpha_)].min()
    if chosen > errors.min() * (1 + 8 * np.finfo(errors.dtype).eps):
        return set()
    kept = ("fit_intercept", "max_iter", "tol", "positive", "selection")
    single = {name: getattr(model, name) for name in kept}
    single |= {"alpha": model.alpha_, "l1_ratio": ratio, "random_state": 0}
    refit = trial.rerun(replace(trial.case, name="ElasticNet", parameters=single))
    is_same = model.alpha_ == trial.stock.model.alpha_ or refit.error
    passed = _fit_ends_as_well(
        trial, trial.stock.model if is_same else refit.model, model.alpha_, ratio
    )
    return objectives.among(names, "alpha_", "l1_ratio_", *passed)


@recipe("Lasso ElasticNet", outputs=(1, 1, 1, 2), judges=(_descent_ends, objectives.breakdown))
def elastic_net(draw, case):
    case.parameters = (
        draw.each(alpha=[1.0, 0.1, 0.1, 1e-3, 0.0])
        | draw.some(l1_ratio=[0.0, 0.2, 1.0], fit_intercept=BOTH, copy_X=BOTH, warm_start=BOTH)
        | _descent(draw)
    )


@recipe(
    "LassoCV ElasticNetCV",
    most_rows=130,
    most_columns=33,
    judges=(objectives.breakdown,),
    last_judges=(_choice_ends,),
)
def elastic_net_cv(draw, case):
    case.parameters = (
        _alphas(draw, (1, 7))
        | draw.each(cv=[2, 3])
        | draw.some(l1_ratio=[0.2, [0.3, 1.0]], eps=[0.1], fit_intercept=BOTH, copy_X=BOTH)
        | _descent(draw)
    )


@recipe(
    "lasso_path enet_path",
    outputs=(1, 1, 1, 2),
    most_columns=33,
    judges=(_path_ends, objectives.breakdown),
)
def path(draw, case):
    case.arguments = ("X", "y")
    if {case.X.form, case.y.form} & {"a row less", "cube"}:
        # scikit-learn would write beyond its buffers, and a later case would crash.
        case.X, case.y = replace(case.X, form="rows"), replace(case.y, form="rows")
    case.parameters = (
        _alphas(draw, (1, 9))
        | draw.some(eps=[0.1], return_n_iter=BOTH, coef_init=[draw.normal(size=case.shape[1])])
        | draw.some(precompute=BOTH, max_iter=[3, 50], tol=[1e-2, 1e-7], positive=BOTH)
        | (draw.some(l1_ratio=[0.2, 1.0]) if case.name == "enet_path" else {})
    )
