"""What libsvm's support vector machines share."""

from numbers import Real
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils.extmath import row_norms
from sklearn.utils.validation import check_consistent_length

from hasten import native
from hasten._dropin.adapter import Decline, Reject
from hasten._dropin.draws import drawing
from hasten._dropin.targets import checked_targets
from hasten._dropin.validation import draw_seeds, require_fitted, validate
from hasten._dropin.versions import fitting, sparse_result
from hasten._dropin.versions.svm import settle_probability
from hasten._runtime.device_arrays import on_host
from hasten._runtime.tables import Data, is_sparse

PARAMETERS = "kernel degree gamma coef0 tol shrinking cache_size verbose max_iter"
BYPASSED = "_dense_fit _sparse_fit _validate_for_predict _dense_predict _sparse_predict"
# gamma times a squared length: beyond it, a kernel value could be off by over 1e-5.
_REACH = 1e11
# A prediction promises nine digits. For dense rows, the library itself mends the far ones.
_PREDICTED_REACH = 1e5
_INPUT: dict[str, Any] = {"accept_sparse": "csr", "accept_large_sparse": False}


def _kernel(self: Any) -> native.Kernel:
    kind = "precomputed" if callable(self.kernel) else self.kernel
    return native.Kernel(kind=kind, gamma=self._gamma, coef0=self.coef0, degree=self.degree)


def _variance(X: Any) -> Any:
    """Of all values together."""
    if not is_sparse(X):
        columns = native.summarize(X)
        return columns.variance.mean() + (columns.mean - columns.mean[0]).var()
    X = Data(X).checked()
    if X.nnz == 0:
        return 0
    stored, share = native.summarize(X.data[: X.nnz, None]), X.nnz / (X.shape[0] * X.shape[1])
    return share * (stored.variance[0] + (1 - share) * stored.mean[0] ** 2)


def _gamma(self: Any, X: Any) -> Any:
    if callable(self.kernel) or self.kernel == "precomputed":
        return 0.0
    if isinstance(self.gamma, Real):
        return self.gamma
    if self.gamma == "auto":
        return 1.0 / X.shape[1]
    variance = _variance(X)
    if not (variance == 0 or np.finfo(float).tiny < variance < np.inf):
        raise Reject
    return 1.0 / (X.shape[1] * variance) if variance != 0 else 1.0


def _require_resolvable(self: Any, X: Any, sparse_reach: float = _REACH) -> None:
    """Squared distances come from products, whose rounding errors gamma must not make large."""
    if self.kernel != "rbf" or X.shape[0] == 0 or (self.gamma == "scale" and not is_sparse(X)):
        return
    with np.errstate(all="ignore"):
        if is_sparse(X):
            is_near = self._gamma * row_norms(Data(X).checked(), True).max() <= sparse_reach
        elif isinstance(X, np.ndarray) and 4 * self._gamma * np.linalg.norm(X) ** 2 < _REACH:
            return
        else:
            found = native.summarize(X)
            is_near = self._gamma * np.square(found.max - found.min).sum() <= _REACH
    if not is_near:
        raise Decline("gamma is too large for the spread of X")


def _weights(self: Any, sample_weight: Any, y: Any) -> Any:
    """None if there are none. Declines what libsvm makes no sense of."""
    weights = np.asarray([] if sample_weight is None else on_host(sample_weight), np.float64)
    if weights.shape not in ((0,), y.shape):
        raise Reject
    if not np.isfinite(weights).all() or (is_classifier(self) and not self.class_weight_.min() > 0):
        raise Decline("a weight is not finite, or a class weight is not positive")
    totals = np.bincount(
        y.astype(np.intp) if is_classifier(self) else np.zeros(len(y), np.intp),
        weights.clip(0) if weights.size else None,
    )
    if totals.min() == 0:
        raise Reject("a class has no row of positive weight")
    if self._impl == "nu_svc" and self.nu * (totals.min() + totals.max()) / 2 > totals.min():
        raise Reject
    if (weights <= 0).any() and _kernel(self).kind == "precomputed":
        raise Decline("libsvm misnumbers the rows of a precomputed kernel if some have no weight")
    return weights if weights.size else None


def _set_model(self: Any, X: Any, found: native.SvmFit, weights: Any) -> None:
    count = len(found.support)
    # libsvm numbers only the rows that have weight.
    numbers = found.support if weights is None else np.cumsum(weights > 0)[found.support] - 1
    self.support_ = numbers.astype(np.int32)
    self._n_support = np.array(found.class_sizes if is_classifier(self) else [count] * 2, np.int32)
    self.support_vectors_, self._dual_coef_ = found.vectors, found.coefficients
    if self._sparse:
        self.support_vectors_ = sparse_result(self.support_vectors_, (count, X.shape[1]))
        self.support_vectors_.sum_duplicates()
        rows = len(found.coefficients)
        layout = np.tile(np.arange(count), rows), np.arange(rows + 1) * count
        self._dual_coef_ = sparse_result((found.coefficients.ravel(), *layout), (rows, count))
    self._intercept_, self._probA, self._probB = found.intercepts, found.slopes, found.offsets
    is_binary = len(found.class_sizes) == 2
    self.intercept_ = -found.intercepts if is_binary else found.intercepts.copy()
    self.dual_coef_ = -self._dual_coef_ if is_binary else self._dual_coef_
    self._num_iter = found.iterations.clip(max=2**31 - 1).astype(np.intc)
    self.n_iter_ = self._num_iter if is_classifier(self) else self._num_iter.item()
    self.fit_status_ = int(not found.converged)


@fitting
@drawing
def fit(self: Any, X: Any, y: Any, sample_weight: Any = None) -> Any:
    if callable(self.kernel):
        check_consistent_length(X, y)
        self._BaseLibSVM__Xfit = X
        shape, X = getattr(X, "shape", None), self._compute_kernel(X)
    else:
        X = validate(self, X, reset=True, **_INPUT)
        if self.kernel == "precomputed" and is_sparse(X):
            raise Reject
        shape = X.shape
    y = self._validate_targets(checked_targets(y, X))
    self._sparse, self._gamma = is_sparse(X), _gamma(self, X)
    kernel = _kernel(self)
    if kernel.kind == "precomputed" and (self._sparse or X.shape != (len(y), len(y))):
        raise Reject
    weights = _weights(self, sample_weight, y)
    _require_resolvable(self, X)
    wants_probabilities = settle_probability(self)
    seeds = draw_seeds(self.random_state, 1, needed=wants_probabilities)
    options = {
        "kernel": kernel,
        "nu": self.nu if self._impl.startswith(("nu", "one")) else None,
        "tol": self.tol,
        "max_iter": None if self.max_iter == -1 else self.max_iter,
        "cache_size": self.cache_size,
        "shrinking": self.shrinking,
    }
    if is_classifier(self):
        found = native.fit_svc(
            X,
            y,
            len(self.classes_),
            weights,
            class_weights=self.class_weight_,
            C=1 if self._impl == "nu_svc" else self.C,
            probability_seed=seeds[0] if seeds else None,
            **options,
        )
    elif self._impl == "one_class":
        found = native.fit_one_class(X, weights, **options)
    else:
        found = native.fit_svr(X, y, weights, C=self.C, epsilon=self.epsilon, **options)
    if not (np.isfinite(found.intercepts).all() and np.isfinite(found.coefficients).all()):
        raise Reject("the coefficients are not finite")
    _set_model(self, X, found, weights)
    self.shape_fit_ = shape or (len(y),)
    if self.verbose:
        lines = (f"optimization finished, #iter = {count}" for count in found.iterations)
        print("[LibSVM]", *lines, f"Total nSV = {len(found.support)}", sep="\n")
    self._warn_from_fit_status()
    return self


def predicted(self: Any, X: Any, output: str) -> Any:
    """One of `native.predict_svm`'s outputs."""
    require_fitted(self, "_intercept_", "support_", "_n_support", "_probA", "_probB")
    if callable(self.kernel):
        X = self._compute_kernel(X)
    else:
        X = validate(self, X, reset=False, **_INPUT)
    kernel, coefficients = _kernel(self), self._dual_coef_
    if not 0 <= kernel.gamma < np.inf:
        raise Decline("gamma is not finite")
    if is_sparse(X) and not self._sparse:
        raise Reject
    if kernel.kind == "precomputed" and X.shape[1:] != self.shape_fit_[:1]:
        raise Reject
    _require_resolvable(self, self.support_vectors_, _PREDICTED_REACH)
    if self._sparse:
        coefficients = coefficients.toarray()
    sizes = self._n_support if is_classifier(self) else self._n_support[:0]
    model = self.support_, sizes, coefficients, self._intercept_, self.support_, True
    fitted = native.SvmFit(kernel, self.support_vectors_, *model, self._probA, self._probB)
    lacks_class = is_classifier(self) and len(sizes) != len(self.classes_)
    if lacks_class or (not self._sparse and self.n_support_.sum() != len(self.support_)):
        raise Reject("the fitted attributes do not fit each other")
    return native.predict_svm(X, fitted, output=output)
