from typing import Any

from hasten import native
from hasten._dropin.adapter import Adapter
from hasten._dropin.adapters import linear_models, scoring
from hasten._dropin.targets import numeric_targets
from hasten._dropin.validation import validate, validate_weights
from hasten._dropin.versions import fitting
from hasten._dropin.versions.linear import least_squares_cutoff, reported_rank
from hasten._runtime.tables import is_sparse

adapter = Adapter(parameters="fit_intercept copy_X tol n_jobs positive", bypasses="_set_intercept")
adapter.replaces(linear_models.predict_values)
adapter.replaces(scoring.determination)


@adapter.replaces
@fitting
def fit(self: Any, X: Any, y: Any, sample_weight: Any = None) -> Any:
    formats = False if self.positive else linear_models.SPARSE_FORMATS
    X = validate(self, X, reset=True, accept_sparse=formats, dtype="numeric")
    y = numeric_targets(y, X)
    has_spectrum = not (self.positive or is_sparse(X))
    found = native.fit_least_squares(
        X,
        y,
        validate_weights(sample_weight, X),
        fit_intercept=self.fit_intercept,
        positive=self.positive,
        solver="lsqr" if is_sparse(X) else "direct",
        cutoff=least_squares_cutoff(self, X),
        singular_values=has_spectrum,
        tol=getattr(self, "tol", 1e-6),
    )
    if has_spectrum:
        self.rank_ = reported_rank(found.rank)
        self.singular_ = found.singular_values.astype(X.dtype)
    linear_models.set_solution(self, found, X, y, is_flat=y.ndim == 1)
    if not (has_spectrum or self.fit_intercept):  # Only with an intercept is SciPy's type undone.
        self.coef_ = found.coefficients.reshape(self.coef_.shape)
    return self
