"""`ElasticNetCV` and `LassoCV`."""

from numbers import Integral, Number
from typing import Any

import numpy as np
from sklearn.linear_model._coordinate_descent import ElasticNet
from sklearn.model_selection import check_cv

from hasten._dropin import folds
from hasten._dropin.adapter import Adapter, Decline, Reject
from hasten._dropin.adapters import elastic_net, linear_models, paths, scoring
from hasten._dropin.targets import real_targets
from hasten._dropin.validation import validate, validate_weights
from hasten._dropin.versions import fitting
from hasten.native._linear_paths import PathOptions, choose_elastic_net

adapter = Adapter(
    parameters="l1_ratio eps alphas fit_intercept precompute max_iter tol cv copy_X verbose n_jobs "
    "positive random_state selection",
    bypasses="path _get_estimator _is_multitask",
)
adapter.replaces(linear_models.predict_values)
adapter.replaces(scoring.determination)


def _l1_ratios(self: Any, needs_l1: bool) -> Any:
    ratios = np.atleast_1d(getattr(self, "l1_ratio", 1))
    if ratios.ndim != 1 or ratios.dtype.kind not in "fiu" or ratios.size == 0:
        raise Reject("l1_ratio is not a list of numbers")
    if not 0 <= ratios.min() <= ratios.max() <= 1 or (needs_l1 and not ratios.all()):
        raise Reject("l1_ratio is out of range")
    return ratios


@adapter.replaces
@fitting
def fit(self: Any, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> Any:
    if self.verbose:
        raise Decline("verbose reports joblib's tasks, which Hasten does not run")
    if not isinstance(self.precompute, bool | str):
        raise Decline("precompute is a matrix")
    if type(self._get_estimator()).__module__ != ElasticNet.__module__:
        raise Decline("the estimator of the last fit is replaced")
    X = validate(self, X, reset=True, accept_sparse=("csc", "csr"), accept_large_sparse=False)
    y = real_targets(y, X)
    sample_weight = None if isinstance(sample_weight, Number) else sample_weight
    weights = validate_weights(sample_weight, X)
    relative = isinstance(self.alphas, Integral)
    ratios = _l1_ratios(self, relative)
    alphas = np.geomspace(1, self.eps, self.alphas) if relative else paths.falling(self.alphas)
    splits = folds.split(check_cv(self.cv), X, y, *folds.routed(self, weights, params, "splitter"))
    folds.require_weight(splits, weights, weights)
    shape = (len(ratios), len(splits), len(alphas))
    lengths = [len(alphas)] * (len(ratios) * len(splits)) + [1]
    seeds = paths.draw_path_seeds(self.random_state, lengths, self.selection == "random")
    options = PathOptions(
        alphas,
        ratios,
        relative,
        self.fit_intercept,
        self.positive,
        self.tol,
        self.max_iter,
        seeds=seeds,
    )
    found = choose_elastic_net(X, y, splits, options, weights)

    best_ratio, best_alpha = divmod(found.best, len(alphas))
    self.alpha_ = (found.strengths[best_ratio] if relative else alphas)[best_alpha]
    if hasattr(self, "l1_ratio"):
        self.l1_ratio_ = ratios[best_ratio]
    grids = found.strengths if len(ratios) > 1 else found.strengths[0]
    self.alphas_ = grids if relative else alphas.copy()
    errors = found.errors.astype(np.result_type(X.dtype, y.dtype)).reshape(shape)
    self.mse_path_ = np.squeeze(np.moveaxis(errors, 2, 1))
    rows = np.broadcast_to([[len(train)] for train, _ in splits], shape)
    l1 = found.strengths * ratios[:, np.newaxis]
    paths.warn_of_gaps(found, rows.ravel(), np.broadcast_to(l1[:, np.newaxis], shape).ravel())
    elastic_net.warn_if_unpenalised(self.alpha_)
    paths.warn_of_gaps(found, [X.shape[0]], [l1.flat[found.best]], first=rows.size)
    linear_models.set_solution(self, found, X, y, is_flat=True)
    self.dual_gap_, self.n_iter_ = X.dtype.type(found.gaps[-1]), found.iterations[-1]
    return self
