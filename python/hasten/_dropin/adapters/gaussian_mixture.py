from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.mixture import _gaussian_mixture as stock

from hasten._dropin.adapter import Adapter, Decline, Reject, bypassing
from hasten._dropin.validation import (
    in_native_order,
    require_fitted,
    require_reproducible,
    require_shape,
    validate,
    warn_unconverged,
)
from hasten._dropin.versions import fitting
from hasten._dropin.versions.unsupervised import (
    MIXTURES_KEEP_BOUNDS,
    MIXTURES_KEEP_FLOAT32,
    MIXTURES_TAKE_A_NAMESPACE,
    TIED_MIXTURES_EXPAND_SQUARES,
    mixture_score,
)
from hasten._runtime.device_arrays import on_host, taken
from hasten.native import _mixture as native

adapter = Adapter(
    parameters="n_components covariance_type tol reg_covar max_iter n_init init_params "
    "weights_init means_init precisions_init random_state warm_start verbose verbose_interval",
    bypasses="_initialize_parameters _initialize _e_step _m_step _compute_lower_bound "
    "_get_parameters _estimate_log_prob _estimate_log_weights _estimate_weighted_log_prob "
    "_estimate_log_prob_resp",
    composites="aic bic",
    sparse=False,
)
_NAMESPACE = {"xp": np} if MIXTURES_TAKE_A_NAMESPACE else {}
_UNCONVERGED = (
    "Best performing initialization did not converge. Try different init parameters, or increase "
    "max_iter, tol, or check for degenerate data."
)


def _require_stock(*names: str) -> None:
    """Users constrain the covariances by replacing these functions of scikit-learn's module."""
    for name in names:
        if getattr(getattr(stock, name, None), "__module__", None) != stock.__name__:
            raise Decline(f"{name} is replaced")


def _fitted_model(self: Any, columns: int, count: int | None = None) -> native.Mixture:
    require_fitted(self, "weights_", "means_", "precisions_cholesky_")
    kind, count = self.covariance_type, count or max(np.size(self.weights_), 1)
    if kind not in ("full", "tied", "diag", "spherical"):
        raise Reject
    require_shape(self.weights_, count)
    require_shape(self.means_, count, columns)
    require_shape(self.precisions_cholesky_, *native.covariance_shape(kind, count, columns))
    return native.Mixture(kind, self.weights_, self.means_, self.precisions_cholesky_)


def _given_model(self: Any) -> native.Mixture:
    kind, factors = self.covariance_type, self.precisions_init
    if factors is not None:
        if self.max_iter == 0:
            raise Reject("precisions_init and max_iter=0 leave no covariances")
        factors = stock._compute_precision_cholesky_from_precisions(factors, kind, **_NAMESPACE)
    return native.Mixture(kind, self.weights_init, self.means_init, factors)


def _score_type(model: native.Mixture, X: Any) -> Any:
    """What NumPy's promotions make of scikit-learn's log densities."""
    if not MIXTURES_KEEP_FLOAT32:
        return np.float64
    kind = model.covariance_type
    is_square = kind == "full" or (kind == "tied" and not TIED_MIXTURES_EXPAND_SQUARES)
    parts = model.weights, model.precisions_cholesky, None if is_square else model.means
    return np.result_type(X.dtype, *(part.dtype for part in parts if part is not None))


def _observer(self: Any) -> Callable[[str, int, float], None]:
    def observe(event: str, number: int, value: float) -> None:
        if event == "began":
            self._print_verbose_msg_init_beg(number)
        elif event == "iterated":
            self._print_verbose_msg_iter_end(number, value)
        elif event != "clustered":
            self._print_verbose_msg_init_end(value, event == "converged")
        elif number < self.n_components:
            warn_unconverged(
                f"Number of distinct clusters ({number}) found smaller than n_clusters "
                f"({self.n_components}). Possibly due to duplicate points in X."
            )

    return observe


def _store(self: Any, X: Any, start: native.Mixture, found: native.MixtureFit) -> None:
    model, own = found.model, X.dtype if MIXTURES_KEEP_FLOAT32 else np.float64
    dtype = _score_type(start, X) if self.max_iter else own
    square = own if self.covariance_type == "full" else dtype
    parts = [
        values.astype(wanted, copy=False)
        for values, wanted in [
            (model.weights, dtype),
            (model.means, dtype),
            (found.covariances, square),
            (model.precisions_cholesky, square),
        ]
    ]
    if self.max_iter == 0:
        for place, given in enumerate([start.weights, start.means]):
            parts[place] = parts[place] if given is None else given
    self._set_parameters(tuple(parts))
    bounds = list(found.lower_bounds.astype(dtype))
    self.converged_, self.n_iter_ = found.converged, len(bounds)
    self.lower_bound_ = bounds[-1] if bounds else -np.inf
    if MIXTURES_KEEP_BOUNDS:
        self.lower_bounds_ = bounds


def _fit(self: Any, X: Any) -> Any:
    _require_stock(
        "_estimate_gaussian_parameters",
        f"_estimate_gaussian_covariances_{self.covariance_type}",
        "_estimate_log_gaussian_prob",
        "_compute_precision_cholesky",
    )
    X = validate(self, X, reset=True)
    require_reproducible(self.random_state)
    if X.shape[0] < max(2, self.n_components):
        raise Reject("there are too few rows")
    try:
        self._check_parameters(X, **_NAMESPACE)
    except ValueError as error:
        raise Reject(str(error)) from error  # An error in X would have come first.
    is_warm = self.warm_start and hasattr(self, "converged_")
    if is_warm and (self.max_iter == 0 or not hasattr(self, "lower_bound_")):
        raise Decline("the warm start has nothing to do, or no lower bound to start from")
    start = _fitted_model(self, X.shape[1], self.n_components) if is_warm else _given_model(self)
    try:
        found = native.fit_mixture(
            X,
            self.n_components,
            **vars(start),
            init=self.init_params,
            n_init=1 if is_warm else self.n_init,
            max_iter=self.max_iter,
            tol=self.tol,
            reg_covar=self.reg_covar,
            earlier_bound=self.lower_bound_ if is_warm else -np.inf,
            random_state=self.random_state,
            observer=_observer(self),
        )
    except np.linalg.LinAlgError:
        stock._compute_precision_cholesky(np.zeros(1, X.dtype), "spherical")  # Raises its message.
        raise
    if not found.converged and self.max_iter > 0:
        warn_unconverged(_UNCONVERGED)
    _store(self, X, start, found)
    return X


def _labels(model: native.Mixture, X: Any) -> Any:
    return taken(np.arange(len(model.means)), native.mixture_labels(X, model))


@adapter.replaces
@bypassing("fit_predict")
@fitting
def fit(self: Any, X: Any, y: Any = None) -> Any:
    _fit(self, X)
    return self


@adapter.replaces
@fitting
def fit_predict(self: Any, X: Any, y: Any = None) -> Any:
    X = _fit(self, X)
    return _labels(_fitted_model(self, X.shape[1]), X)


def _model_and_rows(self: Any, X: Any) -> tuple[native.Mixture, Any]:
    _require_stock("_estimate_log_gaussian_prob")
    require_fitted(self, "weights_")
    X = validate(self, in_native_order(X), reset=False, dtype="numeric")
    return _fitted_model(self, X.shape[1]), X


@adapter.replaces
def predict(self: Any, X: Any) -> Any:
    return _labels(*_model_and_rows(self, X))


@adapter.replaces
def predict_proba(self: Any, X: Any) -> Any:
    model, X = _model_and_rows(self, X)
    return native.mixture_probabilities(X, model, dtype=_score_type(model, X))


@adapter.replaces
def score_samples(self: Any, X: Any) -> Any:
    model, X = _model_and_rows(self, X)
    return native.mixture_log_densities(X, model, dtype=_score_type(model, X))


@adapter.replaces
def score(self: Any, X: Any, y: Any = None) -> Any:
    return mixture_score(np.mean(on_host(self.score_samples(X))))
