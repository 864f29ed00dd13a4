"""`ElasticNetCV` and `LassoCV`."""

from numbers import Integral, Number
from typing import Any

import numpy as np
from sklearn.linear_model._coordinate_descent import ElasticNet
from sklearn.model_selection import check_cv

from hasten import native
from hasten._dropin import folds
from hasten._dropin.adapter import Adapter, Decline, Reject
from hasten._dropin.adapters import elastic_net, linear_models, paths, scoring
from hasten._dropin.draws import drawing
from hasten._dropin.targets import real_targets
from hasten._dropin.validation import validate, validate_weights
from hasten._dropin.versions import QUIRKS, descent, fitting

adapter = Adapter(
    parameters="l1_ratio eps n_alphas alphas fit_intercept precompute max_iter tol cv copy_X "
    "verbose n_jobs positive random_state selection",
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


def _warn(self: Any, X: Any, found: native.ElasticNetChoice, ratios: Any, splits: Any) -> None:
    for share, fold in np.ndindex(found.errors.shape[:2]):
        rows = len(splits[fold][0])
        has_gram = rows > X.shape[1] if self.precompute == "auto" else self.precompute
        routine, penalties = (
            elastic_net.routine_for(X, has_gram),
            (found.strengths[share], ratios[share]),
        )
        elastic_net.warn_of_fits(routine, found, rows, *penalties, part=(share, fold))
    elastic_net.warn_if_unpenalised(self.alpha_)
    routine = elastic_net.routine_for(X, self.precompute is True)
    elastic_net.warn_of_fits(routine, found.fit, X.shape[0], self.alpha_, ratios[found.best[0]])


@adapter.replaces
@fitting
@drawing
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
    wanted = descent.settle_alphas(self)
    relative = isinstance(wanted, Integral)
    ratios = _l1_ratios(self, relative)
    options = {"fit_intercept": self.fit_intercept, "positive": self.positive}
    alphas = (
        paths.grid(X, y, weights, self.eps, wanted, options) if relative else paths.falling(wanted)
    )
    splits = folds.split(check_cv(self.cv), X, y, *folds.routed(self, weights, params, "splitter"))
    folds.require_weight(splits, weights, weights)
    lengths = [len(alphas)] * (len(ratios) * len(splits)) + [1]
    found = native.choose_elastic_net(
        X,
        y,
        splits,
        alphas,
        weights,
        l1_shares=ratios,
        relative=relative,
        tol=self.tol,
        max_iter=self.max_iter,
        screening=descent.SCREENS,
        check_start=descent.CHECKS_START,
        _quirks=QUIRKS,
        seeds=paths.draw_path_seeds(self.random_state, lengths, self.selection == "random"),
        **options,
    )

    best_ratio, best_alpha = found.best
    self.alpha_ = (found.strengths[best_ratio] if relative else alphas)[best_alpha]
    if hasattr(self, "l1_ratio"):
        self.l1_ratio_ = ratios[best_ratio]
    grids = found.strengths if len(ratios) > 1 else found.strengths[0]
    self.alphas_ = grids if relative else alphas.copy()
    errors = found.errors.astype(np.result_type(X.dtype, y.dtype))
    self.mse_path_ = np.squeeze(np.moveaxis(errors, 2, 1))
    _warn(self, X, found, ratios, splits)
    linear_models.set_solution(self, found.fit, X, y, is_flat=True)
    self.dual_gap_ = X.dtype.type(found.fit.gaps[0])
    self.n_iter_ = descent.sweeps(found.fit, self.max_iter)[0]
    return self
