"""Each rank grows a share of the trees on its own rows, in proportion to their weight."""

import copy
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import check_random_state

from hasten._dropin.adapter import Decline
from hasten._dropin.forest import growth
from hasten._dropin.targets import class_factors, times_factors
from hasten._dropin.validation import validate
from hasten._dropin.versions.trees import FORESTS_DRAW_BY_WEIGHT, empty_tree
from hasten._runtime.spread import Along, per_row
from hasten._spread.source import Source
from hasten._spread.survey import Rules, joined, survey

_OUT_OF_BAG = ("oob_decision_function_", "oob_prediction_")


def _column(y: Along, output: int) -> Any:
    """The numbers of one output's classes."""
    classes, outputs = y.classes[output], len(y.classes)
    return per_row(lambda part: classes.searchsorted(part.reshape(-1, outputs)[:, output]), y)


def _with_class_weights(local: Any, y: Along, weights: Along | None) -> Along | None:
    """Balance is over the rows of all ranks, unless it is within each tree's sample."""
    given = getattr(local, "class_weight", None)
    if given is None or (given == "balanced_subsample" and local.bootstrap):
        return weights
    local.class_weight, combined = None, weights
    choices = given if isinstance(given, list) else [given] * len(y.classes)
    for output, (classes, choice) in enumerate(zip(y.classes, choices, strict=True)):
        labels, choice = _column(y, output), "balanced" if isinstance(choice, str) else choice
        factors = class_factors(
            choice, classes, labels, weights if FORESTS_DRAW_BY_WEIGHT else None
        )
        combined = times_factors(factors, labels, combined)
    return combined


def _widened(values: Any, own: list[Any], classes: list[Any]) -> Any:
    """From (rows, outputs, the rank's classes) to all classes, with zeros for the others."""
    wide = np.zeros((len(values), len(classes), max(map(len, classes))))
    for output, (seen, known) in enumerate(zip(own, classes, strict=True)):
        wide[:, output, known.searchsorted(seen)] = values[:, output, : len(seen)]
    return wide


def _adopt_classes(local: Any, classes: list[Any]) -> None:
    own = local.classes_ if len(classes) > 1 else [local.classes_]
    counts = np.array([len(known) for known in classes])
    for tree in local.estimators_ if list(map(len, own)) != counts.tolist() else ():
        state = tree.tree_.__getstate__()
        tree.tree_ = empty_tree(tree.n_features_in_, counts)
        tree.tree_.__setstate__(state | {"values": _widened(state["values"], own, classes)})
        growth.set_classes(tree, [np.arange(float(count)) for count in counts], counts.copy())
    if local.oob_score:
        shares = np.atleast_3d(local.oob_decision_function_).transpose(0, 2, 1)
        shares = _widened(shares, own, classes).transpose(0, 2, 1)
        local.oob_decision_function_ = shares[:, :, 0] if len(classes) == 1 else shares
    growth.set_classes(local, classes, counts.tolist())


def _score_out_of_bag(forest: Any, y: Along, found: Any, shape: tuple[int, ...]) -> None:
    """A row is judged by its own rank's trees. If that grew none, the row does not count."""
    classifies, outputs = is_classifier(forest), forest.n_outputs_
    scored = None
    if found is not None and classifies:
        numbers = np.stack([_column(y, k).local() for k in range(outputs)], axis=1, dtype=float)
        scored = numbers, found.argmax(axis=1)
    elif found is not None:
        scored = y.local().reshape(-1, outputs).astype(float), found
    truth, predicted = map(
        np.concatenate, zip(*filter(None, y.rows.ranks.gather(scored)), strict=True)
    )
    default = accuracy_score if classifies else r2_score
    forest.oob_score_ = (forest.oob_score if callable(forest.oob_score) else default)(
        truth, predicted
    )
    unscored = np.zeros((y.rows.rows, *shape))
    setattr(forest, _OUT_OF_BAG[not classifies], unscored if found is None else found)


def fit(fit_locally: Callable[..., Any], forest: Any, source: Source) -> None:
    ranks = source.ranks
    forest._validate_params()
    if forest.warm_start and hasattr(forest, "estimators_"):
        raise Decline("a warm start would add trees to a fitted forest")
    if getattr(forest, "categorical_features", None) is not None:
        raise Decline("trees that split on categories are not accelerated")
    X, y, weights = survey(source, Rules.of(forest))
    assert y is not None
    local = copy.copy(forest)
    weights = _with_class_weights(local, y, weights)
    own_weights = None if weights is None else weights.local()
    totals = np.cumsum([0, *ranks.gather(X.rows if own_weights is None else own_weights.sum())])
    first, end = np.rint(totals / totals[-1] * forest.n_estimators)[ranks.rank :][:2].astype(int)

    # Each tree gets the seed that it would in one process.
    generator = check_random_state(forest.random_state)
    local.n_estimators, local.random_state = int(end - first), copy.deepcopy(generator)
    local.random_state.randint(2**31 - 1, size=first)
    fitted: Any = None
    found: Any = None
    with ranks.together():
        if end > first:
            fit_locally(local, getattr(data := joined(X).X, "source", data), y.local(), own_weights)
            if y.classes:
                _adopt_classes(local, list(y.classes))
            found = getattr(local, _OUT_OF_BAG[not y.classes]) if forest.oob_score else None
            dropped = {*forest.get_params(deep=False), *_OUT_OF_BAG, "_sample_weight"}
            fitted = {name: value for name, value in vars(local).items() if name not in dropped}
    generator.randint(2**31 - 1, size=forest.n_estimators)
    shares = list(filter(None, ranks.gather(fitted and (fitted, np.shape(found)[1:]))))
    vars(forest).update(fitted or shares[0][0])
    if FORESTS_DRAW_BY_WEIGHT:
        forest._sample_weight = vars(local).get("_sample_weight")
    forest.estimators_ = [tree for share, _ in shares for tree in share["estimators_"]]
    validate(forest, X, reset=True, accept_sparse="csr")
    if forest.oob_score:
        _score_out_of_bag(forest, y, found, shares[0][1])
