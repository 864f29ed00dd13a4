from typing import Any

import numpy as np

from hasten import native
from hasten._dropin.adapter import Reject
from hasten._dropin.adapters.counting_nb import counting_adapter, prepared
from hasten._dropin.validation import require_fitted, require_shape, validate
from hasten._runtime.tables import Doubles


def _count(self: Any, X: Any, labels: Any, weights: Doubles | None) -> Doubles:
    extent = native.summarize(X)
    if not (extent.min.min() > -1 and extent.max.max() < 2**53):
        raise Reject("a category is negative or huge")
    highest = extent.max.astype(np.int64)[np.newaxis]
    self.n_categories_ = self._validate_n_categories(highest, self.min_categories)
    sizes = np.maximum(self.n_categories_, [counts.shape[1] for counts in self.category_count_])
    found = native.category_counts(X, labels, len(self.classes_), weights, sizes=sizes)
    totals = [part.copy() for part in np.split(found.counts, np.cumsum(sizes)[:-1], axis=1)]
    for total, earlier in zip(totals, self.category_count_, strict=True):
        total[:, : earlier.shape[1]] += earlier
    self.category_count_ = totals
    return found.weights


def _prepare(self: Any, X: Any) -> Any:
    require_fitted(self, "class_log_prior_")
    X = validate(self, X, reset=False)
    terms = np.concatenate(self.feature_log_prob_, axis=1)
    require_shape(self.class_log_prior_, len(terms))
    sizes = [part.shape[1] for part in self.feature_log_prob_]
    return prepared(X, terms, self.class_log_prior_, sizes=sizes)


adapter = counting_adapter("min_categories", _count, _prepare, sparse=False)
