from typing import Any

import numpy as np
from sklearn.preprocessing._data import _handle_zeros_in_scale, _is_constant_feature
from sklearn.utils.metadata_routing import _raise_for_params

from hasten import _core, native
from hasten._dropin.adapter import Adapter, Reject, named
from hasten._dropin.validation import (
    WITH_HALF,
    require_fitted,
    require_shape,
    validate,
    validate_weights,
    validate_width,
)
from hasten._dropin.versions import fitting, running_count_type
from hasten._dropin.versions.scaler_callbacks import ROUTES_METADATA, scaling_task
from hasten._runtime.tables import is_sparse

adapter = Adapter(
    parameters="copy with_mean with_std",
    bypasses="_partial_fit?",
    composites="fit_transform" if ROUTES_METADATA else "fit fit_transform",
)


def _update(
    self: Any, method: str, X: Any, y: Any, sample_weight: Any, params: dict[str, Any]
) -> Any:
    first = not hasattr(self, "n_samples_seen_")
    X = validate(self, X, reset=first, accept_sparse=("csr", "csc"), dtype=WITH_HALF)
    sparse, weighted = is_sparse(X), sample_weight is not None
    has_mean = self.with_std or self.with_mean
    if sparse and self.with_mean:
        raise Reject("Cannot center sparse matrices: pass `with_mean=False` instead.")
    weights = validate_weights(sample_weight, X)
    found = native.summarize(X, weights if has_mean or sparse else None)
    count, mean, variance = found.count, found.mean, found.variance
    if self.with_std and not np.isfinite(variance[count > 0]).all():
        raise native.NonFiniteError
    if not first:
        seen = np.broadcast_to(self.n_samples_seen_, count.shape)
        earlier = [self.mean_ if has_mean else mean, self.var_ if self.with_std else variance]
        for values in earlier:
            require_shape(values, len(count))
        count, mean, variance = _core.merge_moments(count, mean, variance, seen, *earlier)

    if has_mean:
        count_type = X.dtype if sparse else running_count_type(weighted)
    else:
        count_type = X.dtype if weighted else np.int64
    with scaling_task(self, method, X, y, sample_weight, params):
        # Columns without gaps have one total weight, whatever order it was summed in.
        if count.max() - count.min() <= 1e-13 * count.max():
            count = count[0]
        self.n_samples_seen_ = count.astype(count_type)
        self.mean_ = mean if has_mean else None
        self.var_ = self.scale_ = None
        if self.with_std:
            self.var_ = variance
            constant = _is_constant_feature(variance, mean, count)
            self.scale_ = _handle_zeros_in_scale(
                np.sqrt(variance), copy=False, constant_mask=constant
            )
    return self


@fitting
def fit(self: Any, X: Any, y: Any = None, sample_weight: Any = None, **params: Any) -> Any:
    _raise_for_params(params, self, "fit")
    self._reset()
    return _update(self, "fit", X, y, sample_weight, params)


@fitting
def partial_fit(self: Any, X: Any, y: Any = None, sample_weight: Any = None, **params: Any) -> Any:
    _raise_for_params(params, self, "partial_fit")
    return _update(self, "partial_fit", X, y, sample_weight, params)


@named("partial_fit")
@fitting
def _partial_fit_without_metadata(
    self: Any, X: Any, y: Any = None, sample_weight: Any = None
) -> Any:
    return _update(self, "partial_fit", X, y, sample_weight, {})


for _method in (fit, partial_fit) if ROUTES_METADATA else (_partial_fit_without_metadata,):
    adapter.replaces(_method)


def _statistics(self: Any, X: Any) -> tuple[Any, Any]:
    if is_sparse(X) and self.with_mean:
        raise Reject
    has_scale = self.scale_ is not None if is_sparse(X) else self.with_std
    used = [(self.with_mean, "mean_"), (has_scale, "scale_")]
    for name in (name for wanted, name in used if wanted):
        require_fitted(self, name)
        require_shape(getattr(self, name), X.shape[1])
    return self.mean_ if self.with_mean else None, self.scale_ if has_scale else None


@adapter.replaces
def transform(self: Any, X: Any, copy: bool | None = None) -> Any:
    require_fitted(self, "scale_")
    in_place = not (self.copy if copy is None else copy)
    X = validate(
        self, X, reset=False, accept_sparse="csr", dtype=WITH_HALF, force_writeable=in_place
    )
    mean, scale = _statistics(self, X)
    return native.scale(X, subtract=mean, factor=scale, divide=True, in_place=in_place)


@adapter.replaces
def inverse_transform(self: Any, X: Any, copy: bool | None = None) -> Any:
    require_fitted(self, "scale_")
    in_place = not (self.copy if copy is None else copy)
    X = validate_width(X, None, accept_sparse="csr", dtype=WITH_HALF, force_writeable=in_place)
    mean, scale = _statistics(self, X)
    return native.scale(X, factor=scale, add=mean, in_place=in_place)
