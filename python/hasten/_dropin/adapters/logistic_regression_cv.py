import inspect
from typing import Any, NamedTuple

import numpy as np
from sklearn.linear_model._logistic import LogisticRegression, LogisticRegressionCV
from sklearn.metrics import get_scorer, make_scorer
from sklearn.model_selection import check_cv
from sklearn.utils.metadata_routing import _routing_enabled
from sklearn.utils.validation import _check_method_params

from hasten import native
from hasten._dropin import folds
from hasten._dropin.adapter import Adapter, Decline, Reject
from hasten._dropin.adapters import linear_models, logistic_regression, logistic_solvers
from hasten._dropin.draws import drawing
from hasten._dropin.targets import checked_targets, several_classes
from hasten._dropin.validation import validate, validate_weights
from hasten._dropin.versions import fitting, logistic, logistic_cv
from hasten._dropin.versions.logistic_cv import Choice, Grid
from hasten._runtime.device_arrays import on_host
from hasten._runtime.tables import Doubles, rows_on_host

adapter = Adapter(
    parameters="alphas Cs l1_ratios fit_intercept cv dual penalty scoring solver tol max_iter "
    "class_weight n_jobs verbose refit intercept_scaling random_state use_legacy_attributes "
    "multi_class",
    composites="score",
    sparse_on_gpu=True,
)
adapter.replaces(linear_models.decision_function)
adapter.replaces(linear_models.predict_classes)
adapter.replaces(logistic_regression.predict_proba)
adapter.replaces(logistic_regression.predict_log_proba)


class _Search(NamedTuple):
    """What the fits share, of which there may be one for each class."""

    X: Any
    y: Any
    grid: Grid
    solver: logistic.Solver
    splits: list[tuple[Any, Any]]
    weights: Doubles | None
    score: str
    """The library's name for it, which is "none" if the user's scorer must be called."""
    score_weights: Doubles | None
    score_params: dict[str, Any]


def _native_score(scoring: Any) -> str:
    if scoring is None:
        return "accuracy"
    names = {"accuracy": "accuracy", "neg_log_loss": "minus_log_loss"}
    return (
        names.get(scoring, "none")
        if isinstance(scoring, str) and not _routing_enabled()
        else "none"
    )


def _prepare(self: Any, X: Any, y: Any, labels: Any, sample_weight: Any, params: Any) -> _Search:
    grid, classes = Grid(self, X.dtype), len(self.classes_)
    solver = logistic.settle_solver(self, X, classes, bool(grid.shares.any()))
    is_strict = isinstance(self.class_weight, dict) and not logistic.HAS_ALPHA
    if is_strict and not set(self.class_weight) <= set(self.classes_):
        raise Reject("class_weight names a class that y does not have")
    weights = logistic_regression.total_weights(self, X, self.classes_, labels, sample_weight)
    if logistic.HAS_ALPHA:  # The classes' weights then count in the scores too.
        sample_weight = weights
    split_params, score_params = folds.routed(self, sample_weight, params, "splitter scorer")
    shown = logistic_cv.split_labels(y, labels, X.dtype)
    splits = folds.split(check_cv(self.cv, y, classifier=True), X, shown, split_params)

    def lack_a_class(side: int) -> bool:
        return not all(np.bincount(labels[fold[side]], None, classes).all() for fold in splits)

    if logistic.HAS_SCHEMES and lack_a_class(0):
        raise Decline("a fold lacks a class, which this version of scikit-learn then leaves out")
    score = _native_score(None if self.scoring == "warn" else self.scoring)
    if score == "minus_log_loss" and not logistic_cv.TELLS_SCORER_OF_CLASSES and lack_a_class(1):
        score = "none"  # For its error.
    score_weights = None if score == "none" else validate_weights(sample_weight, X)
    folds.require_weight(splits, weights, score_weights)
    return _Search(X, y, grid, solver, splits, weights, score, score_weights, score_params)


def _told_of_classes(scorer: Any, classes: Any) -> Any:
    """A fold may lack a class."""
    metric = getattr(scorer, "_score_func", None)
    if metric is None or "labels" not in (known := inspect.signature(metric).parameters):
        return scorer
    positive = {"pos_label": classes[-1]} if len(classes) == 2 and "pos_label" in known else {}
    return make_scorer(
        metric,
        greater_is_better=scorer._sign == 1,
        response_method=scorer._response_method,
        labels=classes,
        **positive,
        **getattr(scorer, "_kwargs", {}),
    )


def _call_scorer(
    self: Any, search: _Search, labels: Any, count: int, found: native.LogisticPaths
) -> None:
    """Fills in the scores."""
    X, grid, scorer = on_host(search.X), search.grid, get_scorer(self.scoring)
    y, classes = logistic_cv.scored_labels(search.y, self.classes_, labels, count, grid.dtype)
    if logistic_cv.TELLS_SCORER_OF_CLASSES:
        scorer = _told_of_classes(scorer, classes)
    model = LogisticRegression(solver=search.solver.name)
    model.classes_, is_flat = classes, count == 2 and not logistic.HAS_SCHEMES
    for (_, test), paths, scores in zip(search.splits, found.parameters, found.scores, strict=True):
        held_out = rows_on_host(X, test).astype(grid.dtype, copy=False), y[test]
        params = _check_method_params(X, search.score_params, test)
        for place in np.ndindex(scores.shape):
            w = (paths[place][0] if is_flat else paths[place]).astype(grid.dtype)
            setattr(model, "alpha" if grid.of_alphas else "C", grid.values[place[1]])
            model.coef_, model.intercept_ = w[..., :-1], w[..., -1] if self.fit_intercept else 0.0
            scores[place] = scorer(model, *held_out, **params)


def _follow_paths(self: Any, search: _Search, labels: Any, count: int) -> native.LogisticPaths:
    grid, solver = search.grid, search.solver
    tol = [logistic_solvers.tolerance(self, solver, labels[train]) for train, _ in search.splits]
    if solver.name == "liblinear" and (
        (self.tol > 0 and min(tol) == 0) or not grid.strengths.all()
    ):
        raise Reject("liblinear needs a penalty, and two classes in each fold")
    found = native.fit_logistic_paths(
        search.X,
        labels,
        count,
        search.splits,
        grid.strengths,
        search.weights,
        l1_shares=grid.shares,
        score=search.score,
        score_weight=search.score_weights,
        **logistic_solvers.options(self, solver, tol),
    )
    for iterations, stop in zip(found.iterations.flat, found.stops.flat, strict=True):
        logistic_solvers.finish(self, solver, iterations, stop)
    if search.score == "none":
        _call_scorer(self, search, labels, count, found)
    return found


def _refit(
    self: Any,
    search: _Search,
    labels: Any,
    count: int,
    strength: float,
    share: float,
    start: Doubles,
) -> Doubles:
    solver = search.solver
    if solver.name == "liblinear":  # scikit-learn leaves these at their defaults here.
        solver = solver._replace(dual=False, intercept_scaling=1.0)
    found = native.fit_logistic(
        search.X,
        labels,
        count,
        search.weights,
        l1=strength * share,
        l2=strength * (1 - share),
        start=None if solver.name == "liblinear" else start,
        **logistic_solvers.options(self, solver, logistic_solvers.tolerance(self, solver, labels)),
    )
    logistic_solvers.finish(self, solver, found.iterations[0], found.stop)
    return np.column_stack([found.coefficients, found.intercepts])


def _choose(self: Any, search: _Search, labels: Any, count: int) -> Choice:
    grid, found = search.grid, _follow_paths(self, search, labels, count)
    scores = found.scores.astype(grid.dtype)
    at_ratio, at_value = grid.best(scores.sum(axis=0, keepdims=True) if self.refit else scores)
    w = found.parameters[np.arange(len(scores)), at_ratio, at_value].mean(axis=0)
    if not self.refit:
        return Choice(found, w, grid.values[at_value].mean(), grid.mean_ratio(at_ratio))
    ratio, value = at_ratio[0], at_value[0]
    w = _refit(self, search, labels, count, grid.strengths[value], grid.shares[ratio], w)
    return Choice(found, w, grid.values[value], grid.ratios[ratio])


@adapter.replaces
@fitting
@drawing
def fit(self: Any, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> Any:
    if self.verbose:
        raise Decline("verbose reports joblib's tasks, which Hasten does not run")
    logistic_solvers.run_until_data(LogisticRegressionCV.fit, self, **params)
    takes_large = logistic.takes_large_sparse(self)
    X = validate(self, X, reset=True, accept_sparse="csr", accept_large_sparse=takes_large)
    y = checked_targets(y, X)
    self.classes_, labels = several_classes(y, X)
    classes = len(self.classes_)
    if logistic.scheme_of(self, classes) == "mirrored":
        raise Decline('multi_class is "multinomial", and there are two classes')
    scheme = logistic.settle_scheme(self, classes, "LogisticRegressionCV")
    search = _prepare(self, X, y, labels, sample_weight, params)
    problems = logistic_solvers.problems(scheme, labels, classes)
    logistic_cv.set_attributes(self, search.grid, [_choose(self, search, *one) for one in problems])
    return self
