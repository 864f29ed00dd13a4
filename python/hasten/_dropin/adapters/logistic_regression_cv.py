import inspect
from numbers import Integral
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
from hasten._dropin.targets import checked_targets, several_classes
from hasten._dropin.validation import validate, validate_weights
from hasten._dropin.versions import fitting, logistic
from hasten._runtime.device_arrays import on_host
from hasten._runtime.tables import Doubles, rows_on_host

adapter = Adapter(
    parameters="Cs l1_ratios fit_intercept cv dual penalty scoring solver tol max_iter "
    "class_weight n_jobs verbose refit intercept_scaling random_state use_legacy_attributes "
    "multi_class",
    composites="score",
    sparse_on_gpu=True,
)
adapter.replaces(linear_models.decision_function)
adapter.replaces(linear_models.predict_classes)
adapter.replaces(logistic_regression.predict_proba)
adapter.replaces(logistic_regression.predict_log_proba)


class _Grid:
    """The candidates. `ratios` are as the attributes show them, and `shares` as they apply."""

    def __init__(self, estimator: Any) -> None:
        given, count = estimator.l1_ratios, estimator.Cs
        self.has_ratios = not (given is None or isinstance(given, str))
        is_ignored = logistic.HAS_SCHEMES and estimator.penalty != "elasticnet"
        self.ratios = np.asarray(given if self.has_ratios and not is_ignored else [None])
        self.Cs = np.logspace(-4, 4, count) if isinstance(count, Integral) else np.asarray(count)
        if self.Cs.ndim != 1 or self.Cs.dtype.kind not in "fiu" or self.Cs.size == 0:
            raise Reject("Cs is not a list of numbers")
        if self.ratios.ndim != 1 or self.ratios.size == 0 or not self.Cs.min() > 0:
            raise Reject("l1_ratios is not a list, or a C is not positive")
        self.penalty = estimator.penalty
        if self.penalty == "deprecated":
            is_l2 = not self.has_ratios or (self.ratios == 0).all()
            self.penalty = "l2" if is_l2 else "l1" if (self.ratios == 1).all() else "elasticnet"
        fixed = np.full(len(self.ratios), float(self.penalty == "l1"))
        self.shares = self.ratios if self.penalty == "elasticnet" else fixed


class _Folds(NamedTuple):
    splits: list[tuple[Any, Any]]
    weights: Doubles | None
    score: str
    """The library's name for it, which is "none" if the user's scorer must be called."""
    score_weights: Doubles | None
    score_params: dict[str, Any]


class _Choice(NamedTuple):
    paths: native.LogisticPaths
    parameters: Doubles
    C: Any
    ratio: Any


def _native_score(scoring: Any) -> str:
    if scoring is None:
        return "accuracy"
    names = {"accuracy": "accuracy", "neg_log_loss": "minus_log_loss"}
    return (
        names.get(scoring, "none")
        if isinstance(scoring, str) and not _routing_enabled()
        else "none"
    )


def _folds(self: Any, X: Any, y: Any, labels: Any, sample_weight: Any, params: Any) -> _Folds:
    if isinstance(self.class_weight, dict) and not set(self.class_weight) <= set(self.classes_):
        raise Reject("class_weight names a class that y does not have")
    weights = logistic_regression.total_weights(self, X, self.classes_, labels, sample_weight)
    own_weights = validate_weights(sample_weight, X)
    split_params, score_params = folds.routed(self, sample_weight, params, "splitter scorer")
    splits = folds.split(check_cv(self.cv, y, classifier=True), X, y, split_params)

    def lack_a_class(side: int) -> bool:
        return not all(
            np.bincount(labels[fold[side]], None, len(self.classes_)).all() for fold in splits
        )

    if logistic.HAS_SCHEMES and lack_a_class(0):
        raise Decline("a fold lacks a class, which this version of scikit-learn then leaves out")
    score = _native_score(None if self.scoring == "warn" else self.scoring)
    if score == "minus_log_loss" and not logistic.TELLS_SCORER_OF_CLASSES and lack_a_class(1):
        score = "none"  # For its error.
    score_weights = None if score == "none" else own_weights
    folds.require_weight(splits, weights, score_weights)
    return _Folds(splits, weights, score, score_weights, score_params)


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


def _score_fold(
    self: Any, X: Any, y: Any, classes: Any, test: Any, paths: Doubles, params: Any
) -> Doubles:
    """With the user's scorer, for each share and each C."""
    scorer = get_scorer(self.scoring)
    if logistic.TELLS_SCORER_OF_CLASSES:
        scorer = _told_of_classes(scorer, classes)
    held_out = rows_on_host(X, test).astype(np.float64, copy=False), y[test]
    params = _check_method_params(X, params, test)
    model = LogisticRegression(solver=self.solver)
    model.classes_, scores = classes, np.empty(paths.shape[:2])
    for place in np.ndindex(scores.shape):
        is_flat = len(classes) == 2 and not logistic.HAS_SCHEMES
        w = paths[place][0] if is_flat else paths[place]
        model.C, model.coef_ = self.Cs_[place[1]], w[..., :-1]
        model.intercept_ = w[..., -1] if self.fit_intercept else 0.0
        scores[place] = scorer(model, *held_out, **params)
    return scores


def _refit(
    self: Any, X: Any, labels: Any, count: int, weights: Any, C: Any, share: Any, start: Any
) -> Any:
    """scikit-learn leaves `dual` and `intercept_scaling` at their defaults here."""
    is_liblinear = self.solver == "liblinear"
    found = native.fit_logistic(
        X,
        labels,
        count,
        weights,
        l1=share / C,
        l2=(1 - share) / C,
        fit_intercept=self.fit_intercept,
        intercept_scaling=1.0 if is_liblinear else None,
        solver=logistic_solvers.RULES[self.solver],
        tol=logistic_solvers.tolerance(self, labels, dual=False),
        max_iter=self.max_iter,
        start=None if is_liblinear else start,
    )
    logistic_solvers.finish(self, found.iterations[0], found.stop)
    return np.column_stack([found.coefficients, found.intercepts])


def _follow_paths(
    self: Any, X: Any, y: Any, labels: Any, count: int, grid: _Grid, cv: _Folds
) -> native.LogisticPaths:
    is_liblinear, tol = self.solver == "liblinear", self.tol
    if is_liblinear:
        tol = [logistic_solvers.tolerance(self, labels[train], self.dual) for train, _ in cv.splits]
        if (self.tol > 0 and min(tol) == 0) or grid.Cs.max() == np.inf:
            raise Reject("liblinear needs a penalty, and two classes in each fold")
    found = native.fit_logistic_paths(
        X,
        labels,
        count,
        cv.splits,
        1 / grid.Cs,
        cv.weights,
        l1_shares=grid.shares,
        fit_intercept=self.fit_intercept,
        intercept_scaling=self.intercept_scaling if is_liblinear else None,
        solver=logistic_solvers.RULES[self.solver],
        tol=tol,
        max_iter=self.max_iter,
        score=cv.score,
        score_weight=cv.score_weights,
    )
    for iterations, stop in zip(found.iterations.flat, found.stops.flat, strict=True):
        logistic_solvers.finish(self, iterations, stop)
    if cv.score == "none":
        given = on_host(X), *logistic.scored_labels(y, self.classes_, labels, count)
        for k, (_, test) in enumerate(cv.splits):
            found.scores[k] = _score_fold(self, *given, test, found.parameters[k], cv.score_params)
    return found


def _choose(self: Any, X: Any, y: Any, labels: Any, count: int, grid: _Grid, cv: _Folds) -> _Choice:
    found = _follow_paths(self, X, y, labels, count, grid, cv)
    ranked = found.scores.sum(axis=0, keepdims=True) if self.refit else found.scores
    at_ratio, at_C = logistic.best_candidates(ranked)
    w = found.parameters[np.arange(len(cv.splits)), at_ratio, at_C].mean(axis=0)
    if not self.refit:
        ratio = (
            grid.ratios[at_ratio].mean() if grid.penalty == "elasticnet" else logistic.UNUSED_RATIO
        )
        return _Choice(found, w, grid.Cs[at_C].mean(), ratio)
    C, share = grid.Cs[at_C[0]], grid.shares[at_ratio[0]]
    w = _refit(self, X, labels, count, cv.weights, C, share, w)
    return _Choice(found, w, C, grid.ratios[at_ratio[0]])


def _set_paths(self: Any, grid: _Grid, choices: list[_Choice]) -> None:
    """There is one choice for all classes, or one for each."""
    paths = np.concatenate([choice.paths.parameters for choice in choices], axis=3)
    paths = paths if self.fit_intercept else paths[..., :-1]
    iterations = [np.minimum(c.paths.iterations, self.max_iter).astype(np.int32) for c in choices]
    self.l1_ratios_ = grid.ratios
    if not getattr(self, "use_legacy_attributes", True):
        found, _, C, ratio = choices[0]
        if grid.has_ratios and ratio is None:
            raise Reject("without a refit, there is no ratio to report")
        self.C_ = float(C)
        self.l1_ratio_ = float(ratio if grid.has_ratios else self.penalty == "l1")
        self.coefs_paths_, self.scores_, self.n_iter_ = paths, found.scores, iterations[0]
        return
    classes = self.classes_[1:] if len(self.classes_) == 2 else self.classes_
    own = dict(zip(classes, choices * (len(classes) // len(choices)), strict=True))

    def by_C(values: Any) -> Any:
        return values.swapaxes(1, 2) if grid.has_ratios else values[:, 0]

    self.C_ = np.array([choice.C for choice in own.values()])
    self.l1_ratio_ = np.array([choice.ratio for choice in own.values()])
    self.coefs_paths_ = {name: by_C(paths[:, :, :, k]) for k, name in enumerate(classes)}
    self.scores_ = {name: by_C(choice.paths.scores).copy() for name, choice in own.items()}
    self.n_iter_ = np.stack([*map(by_C, iterations)])


@adapter.replaces
@fitting
def fit(self: Any, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> Any:
    if self.verbose:
        raise Decline("verbose reports joblib's tasks, which Hasten does not run")
    logistic_solvers.run_until_data(LogisticRegressionCV.fit, self, **params)
    takes_large = self.solver not in ("liblinear", "sag", "saga")
    X = validate(self, X, reset=True, accept_sparse="csr", accept_large_sparse=takes_large)
    grid, y = _Grid(self), checked_targets(y, X)
    self.classes_, labels = several_classes(y, X)
    self.Cs_, classes = grid.Cs, len(self.classes_)
    if logistic.scheme_of(self, classes) == "mirrored":
        raise Decline('multi_class is "multinomial", and there are two classes')
    scheme = logistic.settle_scheme(self, classes, "LogisticRegressionCV")
    cv = _folds(self, X, labels if logistic.HAS_SCHEMES else y, labels, sample_weight, params)
    choices = [
        _choose(self, X, y, own, count, grid, cv)
        for own, count in logistic_solvers.problems(scheme, labels, classes)
    ]
    w = np.concatenate([choice.parameters for choice in choices])
    self.coef_, self.intercept_ = w[:, :-1].copy(), w[:, -1].copy()
    _set_paths(self, grid, choices)
    return self
