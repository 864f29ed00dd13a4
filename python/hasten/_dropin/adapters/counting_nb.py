"""The naive Bayes classifiers that count.

The counts are Hasten's; scikit-learn's own helpers turn them into probabilities.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from hasten import native
from hasten._dropin.adapter import Adapter, Reject
from hasten._dropin.adapters import naive_bayes, scoring
from hasten._dropin.validation import require_fitted, require_shape, validate, validate_weights
from hasten._dropin.versions import fitting
from hasten._runtime.tables import Doubles

# Adds X to the estimator's counts of features, and returns each class's weight.
Count = Callable[[Any, Any, Any, Doubles | None], Doubles]


def counting_adapter(
    parameters: str, count: Count, prepare: naive_bayes.Prepare, sparse: bool = True
) -> Adapter:
    adapter = Adapter(
        f"alpha force_alpha fit_prior class_prior {parameters}",
        "_check_X_y _count",
        sparse=sparse,
        sparse_on_gpu=sparse,
    )
    # Categories, which are never sparse, may be given as strings.
    form: dict[str, Any] = (
        {"accept_sparse": "csr", "dtype": "numeric", "widens": True} if sparse else {}
    )

    def learn(self: Any, X: Any, labels: Any, sample_weight: Any, is_first: bool) -> Any:
        if is_first:
            self._init_counters(len(self.classes_), X.shape[1])
        added = count(self, X, labels, validate_weights(sample_weight, X))
        self.class_count_ = self.class_count_ + added
        self._update_feature_log_prob(self._check_alpha())
        self._update_class_log_prior(class_prior=self.class_prior)
        return self

    @adapter.replaces
    @fitting
    def fit(self: Any, X: Any, y: Any, sample_weight: Any = None) -> Any:
        X = validate(self, X, reset=True, **form)
        return learn(self, X, naive_bayes.fresh_labels(self, X, y), sample_weight, True)

    @adapter.replaces
    @fitting
    def partial_fit(
        self: Any, X: Any, y: Any, classes: Any = None, sample_weight: Any = None
    ) -> Any:
        is_first = not hasattr(self, "classes_")
        X = validate(self, X, reset=is_first, **form)
        return learn(
            self, X, naive_bayes.known_labels(self, X, y, classes), sample_weight, is_first
        )

    naive_bayes.add_predictions(adapter, prepare)
    return adapter


def add_sums(self: Any, X: Any, labels: Any, weights: Doubles | None) -> Doubles:
    """A `Count` for features that must not be negative."""
    found = native.class_counts(X, labels, len(self.classes_), weights)
    if found.has_negative:
        raise Reject("Negative values in data")
    self.feature_count_ = self.feature_count_ + found.counts
    return found.weights


def checked_rows(self: Any, X: Any) -> Any:
    require_fitted(self, "feature_log_prob_", "class_log_prior_")
    X = scoring.rows_to_score(self, X, accept_sparse="csr")
    require_shape(self.feature_log_prob_, len(self.classes_), X.shape[1])
    require_shape(self.class_log_prior_, len(self.classes_))
    return X


def prepared(
    X: Any, matrix: Any, offsets: Any, **options: Any
) -> tuple[Any, native.ScoringModel, int, Any]:
    return X, native.ScoringModel(matrix, offsets, **options), len(matrix), np.float64
