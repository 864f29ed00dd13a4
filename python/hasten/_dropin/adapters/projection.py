"""The transforms that `PCA` and `IncrementalPCA` share."""

from typing import Any

import numpy as np

from hasten import native
from hasten._dropin.adapter import Reject
from hasten._dropin.validation import require_fitted, require_shape, validate, validate_width
from hasten._dropin.versions.unsupervised import PCA_CHECKS_COORDINATES
from hasten._runtime.device_arrays import is_on_device


def _require_model(self: Any, columns: int | None = None) -> None:
    require_shape(self.components_, len(self.components_), columns or self.components_.shape[-1])
    require_shape(self.mean_, self.components_.shape[1])
    if self.whiten:
        require_shape(self.explained_variance_, len(self.components_))


def whitening(self: Any) -> Any:
    if not self.whiten:
        return None
    spread = np.sqrt(self.explained_variance_, dtype=np.float64)
    return 1 / np.maximum(spread, np.finfo(self.explained_variance_.dtype).eps)


def transform(self: Any, X: Any) -> Any:
    if not hasattr(self, "components_"):
        raise Reject  # The error differs between versions.
    require_fitted(self, "components_", "mean_")
    X = validate(self, X, reset=False, accept_sparse=("csr", "csc"))
    _require_model(self, X.shape[1])
    return native.project(X, self.components_.T, shift=self.mean_, scale=whitening(self))


def _is_plain(X: Any) -> bool:
    """A frame, for one, would give a frame."""
    return isinstance(X, list) or is_on_device(X) or (type(X) is np.ndarray and X.dtype != object)


def inverse_transform(self: Any, X: Any) -> Any:
    if not (PCA_CHECKS_COORDINATES or (hasattr(self, "components_") and _is_plain(X))):
        raise Reject("before 1.8, scikit-learn multiplies whatever it is given")
    require_fitted(self, "components_", "mean_")
    _require_model(self)
    options = {} if PCA_CHECKS_COORDINATES else {"dtype": "numeric", "keeps_integers": True}
    X = validate_width(X, len(self.components_), input_name="X", **options)
    axes = self.components_
    if self.whiten:
        axes = np.sqrt(self.explained_variance_[:, np.newaxis]) * axes
    return native.project(
        X, axes, offset=self.mean_, dtype=np.result_type(X.dtype, axes, self.mean_)
    )
