from typing import Any

import numpy as np

from hasten import native
from hasten._dropin.adapter import Adapter, Decline, Reject
from hasten._dropin.adapters import projection
from hasten._dropin.validation import require_fitted, validate, validate_width
from hasten._dropin.versions import fitting, running_count_type
from hasten._dropin.versions.unsupervised import scaled_array_type
from hasten._runtime.tables import is_sparse

adapter = Adapter(
    parameters="n_components whiten copy batch_size",
    bypasses="_transform",
    composites="fit_transform",
)
adapter.replaces(projection.transform)
adapter.replaces(projection.inverse_transform)


def _store(self: Any, found: native.PcaFit, dtype: Any, last_batch: int) -> None:
    """As in scikit-learn, components have the data's type after one batch, and then float64."""
    dtype = np.dtype(dtype if found.rows == last_batch else np.float64)
    count, columns = found.components.shape
    self.n_components_ = self.n_components or count
    self.n_samples_seen_ = running_count_type(weighted=False)(found.rows)
    self.components_ = found.components.astype(dtype)
    self.singular_values_ = found.singular_values.astype(dtype)
    self.mean_, self.var_ = found.mean.copy(), found.column_variance.copy()
    dtype = scaled_array_type(dtype)
    self.explained_variance_ = found.explained_variance.astype(dtype)
    self.explained_variance_ratio_ = found.explained_variance_ratio.astype(dtype)
    has_noise = count not in (last_batch, columns)
    self.noise_variance_ = dtype.type(found.noise_variance) if has_noise else 0.0


@adapter.replaces
@fitting
def fit(self: Any, X: Any, y: Any = None) -> Any:
    if "partial_fit" in vars(self) or not self.partial_fit.__module__.startswith("sklearn."):
        raise Decline("partial_fit is overridden")
    X = validate(self, X, reset=True, accept_sparse=("csr", "csc"))
    rows, columns = X.shape
    size, smallest = self.batch_size or 5 * columns, self.n_components or 0
    whole_batches = max(rows - smallest, 0) // size
    first = size if whole_batches else rows
    if smallest > columns:
        raise Reject
    if smallest > first:
        raise Decline("the first batch has fewer rows than n_components")
    found = native.update_pca(
        X, smallest or min(first, columns), batch_size=first, min_batch_size=smallest
    )
    self.batch_size_ = size
    _store(self, found, X.dtype, rows - whole_batches * size or size)
    return self


@adapter.replaces
@fitting
def partial_fit(self: Any, X: Any, y: Any = None, check_input: bool = True) -> Any:
    if is_sparse(X):
        raise Reject
    X = (
        validate(self, X, reset=not hasattr(self, "components_"))
        if check_input
        else validate_width(X, None)
    )
    if getattr(self, "components_", None) is None:
        earlier, count = None, self.n_components or min(X.shape)
        valid = count <= min(X.shape)
    else:
        require_fitted(self, "components_", "singular_values_", "mean_", "var_")
        unused = np.empty(0)
        earlier = native.PcaFit(
            float(self.n_samples_seen_),
            self.mean_,
            self.components_,
            self.singular_values_,
            unused,
            unused,
            0.0,
            unused,
            self.var_,
        )
        count = self.n_components or len(self.components_)
        valid = self.components_.shape == (count, X.shape[1])
    if not valid:
        raise Reject
    _store(self, native.update_pca(X, count, earlier=earlier), X.dtype, X.shape[0])
    return self
