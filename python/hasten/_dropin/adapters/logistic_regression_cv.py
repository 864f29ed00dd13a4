import inspect
from numbers import Integral
from typing import Any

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
from hasten._dropin.versions import FITS_CLASS_PATHS_TOGETHER, fitting
from hasten._runtime.device_arrays import on_host
from hasten._runtime.tables import Doubles, rows_on_host
from hasten.native._linear_paths import LogisticPaths, fit_logistic_paths

adapter = Adapter(
    parameters="Cs l1_ratios fit_intercept cv dual penalty scoring solver tol max_iter "
    "class_weight n_jobs verbose refit intercept_scaling random_state use_legacy_attributes",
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
        self.ratios = np.asarray(given if self.has_ratios else [None])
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


def _native_score(scoring: Any) -> str:
    if scoring is None:
        return "accuracy"
    names = {"accuracy": "accuracy", "neg_log_loss": "minus_log_loss"}
    return (
        names.get(scoring, "none")
        if isinstance(scoring, str) and not _routing_enabled()
        else "none"
    )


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


def _score_fold(self: Any, X: Any, y: Any, test: Any, paths: Doubles, params: Any) -> Doubles:
    """With the user's scorer, for each share and each C."""
    scorer = _told_of_classes(get_scorer(self.scoring), self.classes_)
    held_out = rows_on_host(X, test).astype(np.float64, copy=False), y[test]
    params = _check_method_params(X, params, test)
    model = LogisticRegression(solver=self.solver)
    model.classes_, scores = self.classes_, np.empty(paths.shape[:2])
    for place in np.ndindex(scores.shape):
        w = paths[place][0] if len(self.classes_) == 2 else paths[place]
        model.C, model.coef_ = self.Cs_[place[1]], w[..., :-1]
        model.intercept_ = w[..., -1] if self.fit_intercept else 0.0
        scores[place] = scorer(model, *held_out, **params)
    return scores


def _refit(self: Any, X: Any, labels: Any, weights: Any, C: Any, share: Any, start: Any) -> Any:
    """scikit-learn leaves `dual` and `intercept_scaling` at their defaults here."""
    is_liblinear = self.solver == "liblinear"
    found = native.fit_logistic(
        X,
        labels,
        len(self.classes_),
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


def _set_paths(self: Any, grid: _Grid, found: LogisticPaths, C: Any, ratio: Any) -> None:
    paths = found.parameters if self.fit_intercept else found.parameters[..., :-1]
    iterations = np.minimum(found.iterations, self.max_iter).astype(np.int32)
    self.l1_ratios_ = grid.ratios
    if not self.use_legacy_attributes:
        self.C_ = float(C)
        self.l1_ratio_ = float(ratio if grid.has_ratios else self.penalty == "l1")
        self.coefs_paths_, self.scores_, self.n_iter_ = paths, found.scores, iterations
        return
    classes = self.classes_[1:] if len(self.classes_) == 2 else self.classes_
    self.C_, self.l1_ratio_ = np.tile([C], len(classes)), np.tile([ratio], len(classes))

    def by_C(values: Any) -> Any:
        return values.swapaxes(1, 2) if grid.has_ratios else values[:, 0]

    self.coefs_paths_ = {name: by_C(paths[:, :, :, k]) for k, name in enumerate(classes)}
    self.scores_ = {name: by_C(found.scores).copy() for name in classes}
    self.n_iter_ = by_C(iterations)[np.newaxis]


@adapter.replaces
@fitting
def fit(self: Any, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> Any:
    if self.verbose:
        raise Decline("verbose reports joblib's tasks, which Hasten does not run")
    if not FITS_CLASS_PATHS_TOGETHER:
        raise Decline("this version of scikit-learn fits each class's paths apart")
    logistic_solvers.run_until_data(LogisticRegressionCV.fit, self, **params)
    is_liblinear = self.solver == "liblinear"
    takes_large = self.solver not in ("liblinear", "sag", "saga")
    X = validate(self, X, reset=True, accept_sparse="csr", accept_large_sparse=takes_large)
    grid = _Grid(self)
    y = checked_targets(y, X)
    self.classes_, numbers = several_classes(y, X)
    labels, classes = numbers.astype(np.float32), len(self.classes_)
    if isinstance(self.class_weight, dict) and not set(self.class_weight) <= set(self.classes_):
        raise Reject("class_weight names a class that y does not have")
    weights = logistic_regression.total_weights(self, X, self.classes_, labels, sample_weight)
    own_weights = validate_weights(sample_weight, X)
    split_params, score_params = folds.routed(self, sample_weight, params, "splitter scorer")
    splits = folds.split(check_cv(self.cv, y, classifier=True), X, y, split_params)
    score = _native_score(None if self.scoring == "warn" else self.scoring)
    score_weights = None if score == "none" else own_weights
    folds.require_weight(splits, weights, score_weights)
    tol: Any = self.tol
    if is_liblinear:
        tol = [logistic_solvers.tolerance(self, labels[train], self.dual) for train, _ in splits]
        if classes != 2 or (self.tol > 0 and min(tol) == 0) or grid.Cs.max() == np.inf:
            raise Reject("liblinear needs a penalty, and two classes in each fold")
    found = fit_logistic_paths(
        X,
        labels,
        classes,
        splits,
        1 / grid.Cs,
        weights,
        l1_shares=grid.shares,
        fit_intercept=self.fit_intercept,
        intercept_scaling=self.intercept_scaling if is_liblinear else None,
        solver=logistic_solvers.RULES[self.solver],
        tol=tol,
        max_iter=self.max_iter,
        score=score,
        score_weight=score_weights,
    )
    for iterations, stop in zip(found.iterations.flat, found.stops.flat, strict=True):
        logistic_solvers.finish(self, iterations, stop)
    self.Cs_, scores = grid.Cs, found.scores
    if score == "none":
        table = on_host(X)
        for k, (_, test) in enumerate(splits):
            scores[k] = _score_fold(self, table, y, test, found.parameters[k], score_params)

    # Among equals, the first C wins, and then the first ratio.
    ranked = scores.sum(axis=0, keepdims=True) if self.refit else scores
    at_C, at_ratio = divmod(
        ranked.swapaxes(1, 2).reshape(len(ranked), -1).argmax(1), len(grid.ratios)
    )
    w = found.parameters[np.arange(len(splits)), at_ratio, at_C].mean(axis=0)
    if self.refit:
        C, ratio = grid.Cs[at_C[0]], grid.ratios[at_ratio[0]]
        w = _refit(self, X, labels, weights, C, grid.shares[at_ratio[0]], w)
    else:
        C = grid.Cs[at_C].mean()
        ratio = grid.ratios[at_ratio].mean() if grid.penalty == "elasticnet" else 0.0
    self.coef_, self.intercept_ = w[:, :-1].copy(), w[:, -1].copy()
    _set_paths(self, grid, found, C, ratio)
    return self
