"""How the trees, forests and histogram boosters of scikit-learn's versions differ."""

import importlib
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.tree._tree import NODE_DTYPE, Tree

from hasten._dropin.adapter import Decline
from hasten._dropin.versions import QUIRKS, VERSION
from hasten._runtime.device_arrays import on_host
from hasten.native import NonFiniteError, TreeGrowth, check_finite

# Otherwise rows are drawn evenly, and keep their weights.
FORESTS_DRAW_BY_WEIGHT = VERSION >= (1, 9)
ISOLATION_DRAWS_BY_WEIGHT = VERSION >= (1, 8)
# Otherwise `decision_path` sends NaN to the right, whatever the node says.
PATHS_FOLLOW_NAN = VERSION >= (1, 8)
# The same for all that reads a sparse matrix, where nothing has refused its NaN.
SPARSE_ROWS_FOLLOW_NAN = VERSION >= (1, 10)
# Otherwise they are midpoints that ignore weights, from rows drawn without replacement.
BINS_ARE_AVERAGED_PERCENTILES = VERSION >= (1, 9)
BOOSTING_TAKES_VALIDATION_ROWS = VERSION >= (1, 7)
_TREES_TAKE_CATEGORIES = VERSION >= (1, 10)
WITHOUT_CATEGORIES = dict.fromkeys(
    ("is_categorical_", "_categorical_encoder", "_preprocessor", "_categorical_counts")
    if _TREES_TAKE_CATEGORIES
    else ()
)
"""The attributes that a fit on numbers alone sets."""
_NODE_BYTES = np.dtype((np.uint8, 96 if _TREES_TAKE_CATEGORIES else 64))


@dataclass(frozen=True, eq=False, kw_only=True)
class Growth(TreeGrowth):
    # Before 1.8, the constant is declared in a header where Cython does not initialise it.
    resolution: float = 1e-7 if VERSION >= (1, 8) else 0.0
    _quirks = QUIRKS


def splits_nan_soundly(splitter: str, criterion: str) -> bool:
    """Otherwise the tree hangs on the order in which earlier sorts happened to leave the rows.

    Before 1.8, dividing a node can send a row to the wrong child. Before 1.9, a drawn threshold's
    range can lack the highest value, and a Poisson impurity counts missing rows on the wrong side.
    """
    return VERSION >= (1, 9) or (
        VERSION == (1, 8) and splitter == "best" and criterion != "poisson"
    )


def finds_all_nan(X: Any) -> bool:
    """Up to 1.8, its search for the columns with NaN takes at most one from each row."""
    if VERSION >= (1, 9):
        return True
    try:
        check_finite(X)
    except NonFiniteError:
        with np.errstate(over="ignore"):
            values = on_host(X).astype(np.float32, copy=False)
        found = importlib.import_module("sklearn.tree._utils")._any_isnan_axis0(values)
        return np.array_equal(found, np.isnan(values).any(axis=0))
    return True


def class_factors(forest: Any, y: Any, weights: Any) -> Any:
    """What `class_weight` multiplies each row's weight by, or None."""
    arguments = (y, weights) if FORESTS_DRAW_BY_WEIGHT else (y,)
    return forest._validate_y_class_weight(*arguments)[1]


def bootstrap_draws(rows: int, max_samples: Any, weights: Any) -> Any:
    count = importlib.import_module("sklearn.ensemble._forest")._get_n_samples_bootstrap
    return count(rows, max_samples, weights) if FORESTS_DRAW_BY_WEIGHT else count(rows, max_samples)


def categorical_columns(booster: Any, X: Any) -> Any:
    """A mask, or None if there are none."""
    if VERSION < (1, 9):
        return booster._check_categorical_features(X)
    validation = importlib.import_module("sklearn.utils.validation")
    return validation._check_categorical_features(X, booster.categorical_features)


def drawn_booster_features(random: np.random.Generator, allowed: NDArray[Any], count: int) -> Any:
    if VERSION >= (1, 10):
        return np.sort(random.choice(allowed, count, replace=False))
    random.shuffle(mask := np.arange(len(allowed)) < count)
    return allowed[mask]


def require_no_categories(estimator: Any, X: Any) -> None:
    """For a fit of a tree or a forest."""
    given = getattr(estimator, "categorical_features", None)
    if given is not None and not (
        isinstance(given, str) and categorical_columns(estimator, X) is None
    ):
        raise Decline("trees that split on categories are not accelerated")


def require_numerical_splits(estimators: list[Any]) -> None:
    if _TREES_TAKE_CATEGORIES and any(
        getattr(own, "is_categorical_", None) is not None for own in estimators
    ):
        raise Decline("trees that split on categories are not accelerated")


def empty_tree(columns: int, class_counts: NDArray[Any]) -> Any:
    more = [np.full(columns, -1, np.intp)] if _TREES_TAKE_CATEGORIES else []
    return Tree(columns, class_counts, len(class_counts), *more)


def stock_nodes(nodes: NDArray[Any]) -> Any:
    """From the library's. With categories, a set of them follows the threshold."""
    if not _TREES_TAKE_CATEGORIES:
        return nodes.view(np.uint8).view(NODE_DTYPE)
    halves = nodes.view("V32").reshape(-1, 2)
    thirds = np.zeros((len(nodes), 3), halves.dtype)
    thirds[:, ::2] = halves
    stock = thirds.reshape(-1).view(NODE_DTYPE)
    stock["split_kind"] = -((nodes["left"] < 0) & ~nodes["is_cut_off"]).view(np.int8)
    return stock


def bytes_of_nodes(nodes: NDArray[Any]) -> NDArray[np.uint8]:
    """scikit-learn's, as the library reads them in place."""
    if nodes.itemsize != _NODE_BYTES.itemsize:
        raise Decline("this version of scikit-learn lays out its nodes otherwise")
    return nodes.view(_NODE_BYTES)
