"""What a tree's parameters and targets come to, and scikit-learn's `Tree` for the result."""

import contextlib
import math
from collections.abc import Iterator
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_classifier
from sklearn.utils.multiclass import check_classification_targets

from hasten import _core, native
from hasten._dropin.adapter import Decline, Reject
from hasten._dropin.targets import checked_targets, counted_classes
from hasten._dropin.validation import validate
from hasten._dropin.versions.trees import (
    WITHOUT_CATEGORIES,
    Growth,
    empty_tree,
    finds_all_nan,
    require_no_categories,
    splits_nan_soundly,
    stock_nodes,
)
from hasten._runtime.device_arrays import on_host
from hasten._runtime.tables import FLOATS, Doubles, is_sparse

PARAMETERS = (
    "criterion max_depth min_samples_split min_samples_leaf min_weight_fraction_leaf max_features "
    "max_leaf_nodes min_impurity_decrease class_weight ccp_alpha monotonic_cst random_state "
    "categorical_features"
)


class Targets(NamedTuple):
    given: NDArray[Any]
    """With a column for each output."""
    is_column: bool
    values: Doubles
    """The targets, or the class numbers."""
    classes: list[NDArray[Any]]
    class_counts: NDArray[np.int64]


def features(estimator: Any, X: Any, *, reset: bool) -> Any:
    """Float64 stays as it is: the library rounds it to float32 as it reads."""
    if reset:
        require_no_categories(estimator, X)
        vars(estimator).update(WITHOUT_CATEGORIES)
    X = validate(estimator, X, reset=reset, accept_sparse=["csr", "csc"], dtype=list(FLOATS[::-1]))
    is_converted = is_sparse(X) and X.format != ("csc" if reset else "csr")
    if is_sparse(X) and not is_converted and not X.indices.dtype == X.indptr.dtype == np.intc:
        raise Reject
    return X


def takes_nan(tree: Any, X: Any) -> bool:
    return bool(tree._support_missing_values(X))


def targets_of(estimator: Any, X: Any, y: Any) -> Targets:
    y = checked_targets(y, X, multi_output=True)
    given, is_column = y.reshape(len(y), -1), y.shape[1:] == (1,)
    if is_classifier(estimator):
        numbered: list[Any] = [counted_classes(given[:, 0])] if given.shape[1] == 1 else [None]
        # With many classes, scikit-learn warns that this may be a regression.
        if numbered[0] is None or 2 * len(numbered[0][0]) > len(given):
            try:
                check_classification_targets(given)
            except ValueError as error:  # A forest checks its weights first.
                raise Reject from error
            numbered = [np.unique(column, return_inverse=True) for column in given.T]
        classes, numbers = map(list, zip(*numbered, strict=True))
        values = np.stack(numbers, axis=1, dtype=np.float64)
        return Targets(given, is_column, values, classes, np.array([len(own) for own in classes]))
    try:
        values = np.ascontiguousarray(given, np.float64)
    except (TypeError, ValueError) as error:
        raise Reject from error
    if estimator.criterion == "poisson" and not (values.min() >= 0 and values.max() > 0):
        raise Reject
    return Targets(given, is_column, values, [], np.empty(0, np.int64))


def require_usable(weights: Doubles | None) -> None:
    if weights is None:
        return
    weights = weights[weights != 0]
    if not (len(weights) and float(weights.min()) >= 1e-50 and float(weights.max()) <= 1e50):
        raise Decline("some weights are negative or extreme, or all are zero")


def drawn_features(tree: Any, columns: int) -> Any:
    wanted = tree.max_features
    if isinstance(wanted, str):
        return max(1, int(np.sqrt(columns) if wanted == "sqrt" else np.log2(columns)))
    if wanted is None or isinstance(wanted, Integral):
        return columns if wanted is None else wanted
    return max(1, int(wanted * columns))


def _constraints(tree: Any, columns: int, targets: Targets) -> list[int]:
    if tree.monotonic_cst is None:
        return []
    given = np.asarray(tree.monotonic_cst)
    is_single = targets.values.shape[1] == 1 and targets.class_counts.sum() <= 2
    if given.shape != (columns,) or not is_single or not np.isin(given, (-1, 0, 1)).all():
        raise Reject
    # A classifier's constraints are on its second class.
    return [-int(sign) if targets.classes else int(sign) for sign in given]


def growth_of(
    tree: Any, X: Any, targets: Targets, *, bins: int | None = None, expects_nan: bool = True
) -> Growth:
    criterion = "entropy" if tree.criterion == "log_loss" else tree.criterion
    if criterion not in _core.Criterion.__members__:
        raise Decline(f"the criterion {criterion} is not accelerated")
    if (tree.max_leaf_nodes or 0) > 2**40:
        raise Reject("max_leaf_nodes is more than any memory holds")
    if X.shape[0] >= 2**31:
        raise Decline("there are 2^31 rows or more")

    def rows(limit: Any) -> int:
        return int(limit) if isinstance(limit, Integral) else math.ceil(limit * X.shape[0])

    if expects_nan and not bins:
        expects_nan = splits_nan_soundly(tree.splitter, criterion) and finds_all_nan(X)
    return Growth(
        criterion=criterion,
        draws_thresholds=tree.splitter == "random",
        max_features=int(drawn_features(tree, X.shape[1])),
        max_depth=tree.max_depth,
        max_leaves=tree.max_leaf_nodes,
        min_split_rows=max(rows(tree.min_samples_split), 2),
        min_leaf_rows=rows(tree.min_samples_leaf),
        min_leaf_share=tree.min_weight_fraction_leaf,
        min_improvement=tree.min_impurity_decrease,
        leaf_cost=tree.ccp_alpha,
        monotone=_constraints(tree, X.shape[1], targets),
        bins=bins,
        refuses_nan=not expects_nan,
    )


@contextlib.contextmanager
def naming_nan(X: Any) -> Iterator[None]:
    """Where refused NaN is no error to scikit-learn, the fallback gets the true reason."""
    try:
        yield
    except native.NonFiniteError:
        if is_sparse(X) or not np.isnan(on_host(X)).any():
            raise
        raise Reject("this version of scikit-learn treats NaN otherwise in such a call") from None


@contextlib.contextmanager
def declining_weightless(weights: Any) -> Iterator[None]:
    """Rows that are drawn evenly may all weigh nothing. scikit-learn then makes a leaf of NaN."""
    try:
        yield
    except native.InvalidInputError as error:
        if weights is None or weights.all() or isinstance(error, native.NonFiniteError):
            raise
        raise Reject(str(error)) from error


def set_classes(estimator: Any, classes: list[Any], counts: Any) -> None:
    if classes:
        is_single = len(classes) == 1
        estimator.classes_ = classes[0] if is_single else classes
        estimator.n_classes_ = counts[0] if is_single else counts


def adopt(tree: Any, grown: native.DecisionTree, columns: int, targets: Targets) -> None:
    """Sets all that a fit does, but for the classes."""
    nodes, outputs = stock_nodes(grown.nodes), targets.values.shape[1]
    vars(tree).update(WITHOUT_CATEGORIES)
    tree.n_features_in_, tree.n_outputs_ = columns, outputs
    tree.max_features_ = drawn_features(tree, columns)
    counts = targets.class_counts if targets.classes else np.ones(outputs, np.intp)
    tree.tree_ = empty_tree(columns, counts)
    tree.tree_.__setstate__(
        {"max_depth": grown.depth, "node_count": len(nodes), "nodes": nodes, "values": grown.values}
    )
