"""Labels count from zero, and each matrix has a row for each class."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from hasten import _core
from hasten._runtime.blocks import data_of, execute_blocks
from hasten._runtime.spread import per_row
from hasten._runtime.tables import Doubles, floats, whole_numbers
from hasten.native._statistics import row_weights


@dataclass(frozen=True, eq=False)
class ClassMoments:
    """The total weight of each class, and a row of means and of variances for it."""

    weights: Doubles
    means: Doubles
    variances: Doubles

    def _arrays(self) -> tuple[Doubles, Doubles, Doubles]:
        return np.array(self.weights, np.float64), floats(self.means), floats(self.variances)

    def merged(self, later: "ClassMoments") -> "ClassMoments":
        """Those of the rows behind both."""
        return ClassMoments(*_core.merge_class_moments(self._arrays(), later._arrays()))

    def pooled_variances(self) -> Doubles:
        """The variance of each column over all classes."""
        return _core.pooled_variances(self._arrays())


@dataclass(frozen=True, eq=False)
class ClassCounts:
    """The total weight of each class and a row of counts for it; and whether X is ever negative."""

    weights: Doubles
    counts: Doubles
    has_negative: bool


def _sum_by_class(
    function: Any, X: Any, labels: Any, count: int, weights: Any, device: str | None, *more: Any
) -> Any:
    numbers = per_row(lambda part: whole_numbers(part, np.int32, "labels"), labels)
    data = data_of(X)
    return execute_blocks(
        data,
        device,
        lambda on, blocks: function(on, blocks, int(count), *more),
        row_weights(weights, data.rows),
        labels=numbers,
    )


def class_moments(
    X: Any, labels: Any, n_classes: int, sample_weight: Any = None, *, device: str | None = None
) -> ClassMoments:
    """The means and variances of a dense X within each class; zeros for a class of no weight."""
    return ClassMoments(
        *_sum_by_class(_core.class_moments, X, labels, n_classes, sample_weight, device)
    )


def class_counts(
    X: Any,
    labels: Any,
    n_classes: int,
    sample_weight: Any = None,
    *,
    threshold: float | None = None,
    device: str | None = None,
) -> ClassCounts:
    """The weighted sums of each column; or with a threshold, of whether it is above that."""
    limit = None if threshold is None else float(threshold)
    return ClassCounts(
        *_sum_by_class(_core.class_counts, X, labels, n_classes, sample_weight, device, limit)
    )


def category_counts(
    X: Any,
    labels: Any,
    n_classes: int,
    sample_weight: Any = None,
    *,
    sizes: Any,
    device: str | None = None,
) -> ClassCounts:
    """For a dense X of category numbers: `sizes[j]` columns of counts for feature j, in turn."""
    sizes = whole_numbers(sizes, np.int64, "sizes")
    return ClassCounts(
        *_sum_by_class(_core.category_counts, X, labels, n_classes, sample_weight, device, sizes)
    )
