import importlib
import warnings
from numbers import Real
from typing import Any

import numpy as np
from sklearn.linear_model._ridge import Ridge, _IdentityRegressor
from sklearn.model_selection import GridSearchCV, check_cv
from sklearn.utils.metadata_routing import _raise_for_params, _routing_enabled

from hasten import native
from hasten._dropin import folds
from hasten._dropin.adapter import Adapter, Decline, Reject
from hasten._dropin.adapters import linear_models, ridge, scoring
from hasten._dropin.targets import numeric_targets, real_targets
from hasten._dropin.validation import validate, validate_weights
from hasten._dropin.versions import fitting
from hasten._dropin.versions.linear import (
    GCV_BY_SVD_NEEDS_DENSE,
    SEARCH_WEIGHS_SCORES,
    chosen_alpha,
    leave_one_out_type,
    settle_storage,
)
from hasten._fallback import outside_level
from hasten._runtime.device_arrays import on_host
from hasten._runtime.tables import Doubles, is_sparse

adapter = Adapter(
    "alphas fit_intercept scoring cv gcv_mode store_cv_results store_cv_values alpha_per_target"
)
adapter.replaces(linear_models.predict_values)
adapter.replaces(scoring.determination)
_SVD_WARNING = (
    "The 'svd' mode is not supported for sparse X, we fallback to `gcv_mode='eigen'`. Passing "
    "`gcv_mode='svd'` on sparse X will raise an error in 1.11, use the default or pass "
    "`gcv_mode='eigen'` to suppress this warning."
)


def _alphas(self: Any) -> Any:
    is_single = self.cv is None and isinstance(self.alphas, Real)
    alphas = np.asarray([self.alphas] if is_single else self.alphas)
    if alphas.ndim != 1 or alphas.dtype.kind not in "fiu" or alphas.size == 0:
        raise Reject("alphas is not a list of numbers")
    if not 0 <= alphas.min() <= alphas.max() < np.inf or (self.cv is None and not alphas.all()):
        raise Reject("an alpha is out of range")
    return alphas


class _Judge:
    """Scores the left-out rows with the user's scorer, and keeps what `cv_results_` shows."""

    def __init__(self, estimator: Any, y: Any, weights: Doubles | None, count: int, params: Any):
        self.y, self.params, self.per_target = y, params, estimator.alpha_per_target
        self.roots = 1 if weights is None else np.sqrt(weights)
        self.scorer = None if estimator.scoring is None else estimator._get_scorer()
        self.results = np.empty((*y.shape, count)) if settle_storage(estimator) else None
        self.scores: list[Any] = []

    def __call__(self, number: int, residuals: Doubles) -> list[float]:
        if self.scorer is None:
            shown = np.square(residuals).T.reshape(self.y.shape)
        else:
            shown = self.y - (residuals / self.roots).T.reshape(self.y.shape)
        if self.results is not None:
            self.results[..., number] = shown
        if self.scorer is None:
            return []
        pairs = zip(shown.T, self.y.T, strict=True) if self.per_target else [(shown, self.y)]
        self.scores.append([self.scorer(_IdentityRegressor(), *p, **self.params) for p in pairs])
        return [float(score) for score in self.scores[-1]]


def _leave_one_out(self: Any, X: Any, y: Any, weights: Any, dtype: Any, params: Any) -> None:
    alphas, y = _alphas(self), real_targets(y, X, multi_output=True)
    if X.shape[0] == 1:
        raise Decline("one row cannot be left out")
    if self.alpha_per_target and self.scoring is not None and y.ndim == 1:
        raise Reject("a scorer for each target needs a matrix of them")
    if self.gcv_mode == "svd" and is_sparse(X) and GCV_BY_SVD_NEEDS_DENSE:
        warnings.warn(_SVD_WARNING, FutureWarning, outside_level())
    if not is_sparse(X) and X.shape[0] <= X.shape[1] and X.dtype != np.float64:
        X = X.astype(np.float64)  # The rows' products would be of centred values that were rounded.
    judge = _Judge(self, y, weights, len(alphas), params)
    found = native.choose_ridge(
        X,
        y,
        alphas,
        weights,
        fit_intercept=self.fit_intercept,
        per_target=self.alpha_per_target,
        judge=judge if self.scoring is not None or judge.results is not None else None,
    )
    self.alpha_ = chosen_alpha(alphas, found.best)
    if self.alpha_per_target and y.ndim == 2:
        self.best_score_ = found.scores
    else:
        self.best_score_ = judge.scores[found.best[0]][0] if judge.scores else found.scores[0]
    if judge.results is not None:
        self.cv_results_ = judge.results.astype(dtype, copy=False)
    is_flat = len(found.fit.coefficients) == 1
    linear_models.set_solution(self, found.fit, np.empty(0, dtype), y, is_flat)


def _shared_scores(self: Any, X: Any, y: Any, weights: Any, splits: Any) -> Doubles | None:
    """The mean over the folds for each alpha, if their Gram matrices can tell."""
    is_tall = all(len(train) >= X.shape[1] and len(test) > 1 for train, test in splits)
    if not is_tall or not folds.have_weight(splits, weights, weights):
        return None
    scores = native.score_ridge_folds(
        X, y, splits, _alphas(self), weights, fit_intercept=self.fit_intercept
    )
    return np.asarray(scores.mean(axis=0)) if np.isfinite(scores).all() else None


def _search(self: Any, given: tuple[Any, Any], X: Any, weights: Any, params: Any) -> None:
    if settle_storage(self) or self.alpha_per_target:
        raise Reject("these options are only for leaving one out")
    alphas, y, cv, scores = _alphas(self), numeric_targets(given[1], X), self.cv, None
    options = {
        "fit_intercept": self.fit_intercept,
        "solver": "sparse_cg" if is_sparse(X) else "auto",
    }
    is_plain = not _routing_enabled() and not isinstance(params.get("sample_weight"), Real)
    is_plain = is_plain and (weights is None or SEARCH_WEIGHS_SCORES)
    if is_plain and self.scoring in (None, "r2") and not is_sparse(X):
        cv = folds.split(check_cv(cv), X, given[1], {})
        scores = _shared_scores(self, X, y, weights, cv)
    if scores is None:
        candidate = importlib.import_module("hasten.linear_model").Ridge(**options)
        if _routing_enabled():
            candidate.set_fit_request(sample_weight=True)
        search = GridSearchCV(
            candidate, {"alpha": alphas}, cv=cv, scoring=self._get_scorer(), refit=False
        )
        search.fit(*map(on_host, given), **params)
        best, self.best_score_ = search.best_index_, search.best_score_
    else:
        best, self.best_score_ = scores.argmax(), scores.max()
    model = Ridge(alphas[best], **options)
    ridge.fit_targets(model, X, y, weights)
    self.alpha_, self.coef_, self.intercept_ = model.alpha, model.coef_, model.intercept_


@adapter.replaces
@fitting
def fit(self: Any, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> Any:
    _raise_for_params(params, self, "fit")
    table = validate(self, X, reset=True, accept_sparse=linear_models.SPARSE_FORMATS)
    weights = validate_weights(sample_weight, table)
    if self.cv is not None:
        given = {} if sample_weight is None else {"sample_weight": on_host(sample_weight)}
        _search(self, (X, y), table, weights, params | given)
        return self
    dtype = leave_one_out_type(X, table)
    _leave_one_out(
        self, table, y, weights, dtype, *folds.routed(self, sample_weight, params, "scorer")
    )
    return self
