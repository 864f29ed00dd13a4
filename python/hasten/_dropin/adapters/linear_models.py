"""The predictions and fitted attributes that the linear models share."""

from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from hasten import native
from hasten._dropin.adapter import Decline, Reject, bypassing, named
from hasten._dropin.adapters.scoring import predicted_classes, rows_to_score
from hasten._runtime.tables import FLOATS, is_sparse

SPARSE_FORMATS = ("csr", "csc")


def set_solution(self: Any, found: native.LinearFit, X: Any, y: Any, is_flat: bool) -> None:
    self.coef_ = (found.coefficients[0] if is_flat else found.coefficients).astype(X.dtype)
    intercepts = found.intercepts.astype(X.dtype)
    self.intercept_ = (
        0.0 if not self.fit_intercept else intercepts[0] if y.ndim == 1 else intercepts
    )


class Prepared:
    """X, checked, beside the model that the attributes now describe."""

    def __init__(self, estimator: Any, X: Any, classifies: bool) -> None:
        if not hasattr(estimator, "coef_") or hasattr(estimator, "__sklearn_is_fitted__"):
            check_is_fitted(estimator)
        coef, intercept = getattr(estimator, "coef_", None), getattr(estimator, "intercept_", None)
        coef = coef.toarray() if coef is not None and is_sparse(coef) else coef
        if not isinstance(coef, np.ndarray) or intercept is None:
            raise Reject("coef_ is not a NumPy array, or intercept_ is missing")
        if coef.dtype.kind not in "fiu" or np.asarray(intercept).dtype.kind not in "fiu":
            raise Decline("coef_ or intercept_ does not hold real numbers")
        self.X = rows_to_score(estimator, X, accept_sparse="csr")
        self.is_flat, self.scores = coef.ndim == 1, len(coef) if coef.ndim == 2 else 1
        fits = coef.ndim in (1, 2) and coef.size > 0 and coef.shape[-1] == self.X.shape[1]
        if not fits or np.shape(intercept) not in ((), (1,), (self.scores,)):
            raise Reject("X does not have the shape of the fitted attributes")
        weak = type(intercept) in (int, float)
        self.dtype = np.result_type(self.X.dtype, coef, 0.0 if weak else np.asarray(intercept))
        if self.dtype.kind != "f" or self.dtype.itemsize > 8:
            raise Decline(f"the scores would be of type {self.dtype.name}")
        self.classes = max(self.scores, 2)
        self.model = native.ScoringModel(coef, intercept, binary=classifies and self.scores == 1)

    def predict(self, output: str = "scores") -> Any:
        if self.dtype in FLOATS:
            return self.model.predict(self.X, output=output, dtype=self.dtype)
        return self.model.predict(self.X, output=output).astype(self.dtype)


@named("predict")
@bypassing("_decision_function")
def predict_values(self: Any, X: Any) -> Any:
    prepared = Prepared(self, X, classifies=False)
    return prepared.predict()[:, 0] if prepared.is_flat else prepared.predict()


def decision_function(self: Any, X: Any) -> Any:
    prepared = Prepared(self, X, classifies=True)
    return prepared.predict()[:, 0] if prepared.scores == 1 else prepared.predict()


@named("predict")
@bypassing("decision_function")
def predict_classes(self: Any, X: Any) -> Any:
    prepared = Prepared(self, X, classifies=True)
    classes = getattr(self, "classes_", ())
    if np.shape(classes) == (1,):
        raise Decline("the model has one class")
    return predicted_classes(classes, prepared.model, prepared.classes, prepared.X)
