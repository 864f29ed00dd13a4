"""Models from scikit-learn's trees, forests and boosters."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import dummy, ensemble, tree
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted

from hasten._runtime.columns import is_null
from hasten.native import ScoringTree, TreeModel
from hasten.trees._model import Model, model_of
from hasten.trees._schema import Schema

_TREES = (tree.DecisionTreeClassifier, tree.DecisionTreeRegressor)
_FORESTS = (
    ensemble.RandomForestClassifier,
    ensemble.RandomForestRegressor,
    ensemble.ExtraTreesClassifier,
    ensemble.ExtraTreesRegressor,
)
_BOOSTERS = (ensemble.GradientBoostingClassifier, ensemble.GradientBoostingRegressor)
_HISTOGRAM_BOOSTERS = (
    ensemble.HistGradientBoostingClassifier,
    ensemble.HistGradientBoostingRegressor,
)
_SCORING_METHODS = {"predict", "predict_proba", "decision_function", "_raw_predict"}
_BY_HASH = 2
_RESPONSES = {
    "IdentityLink": ("identity", 1),
    "LogLink": ("exponential", 1),
    "LogitLink": ("sigmoid", 1),
    "HalfLogitLink": ("sigmoid", 2),
    "MultinomialLogit": ("softmax", 1),
}


def from_estimator(estimator: Any) -> Model:
    kind = type(estimator).__name__
    if not isinstance(estimator, _TREES + _FORESTS + _BOOSTERS + _HISTOGRAM_BOOSTERS):
        raise TypeError(f"{kind} is not one of scikit-learn's trees, forests or gradient boosters")
    for owner in (estimator, *type(estimator).__mro__):
        package = owner.__module__.partition(".")[0] if isinstance(owner, type) else None
        if package not in ("sklearn", "hasten") and (own := _SCORING_METHODS & set(vars(owner))):
            raise ValueError(f"this {kind} has its own {min(own)}, which its trees do not show")
    check_is_fitted(estimator)
    names = list(map(str, getattr(estimator, "feature_names_in_", [])))
    if isinstance(estimator, _HISTOGRAM_BOOSTERS):
        trees, labels = _histogram_booster(estimator)
        schema = Schema(
            "sklearn", names, list(labels), labels, takes_sparse=False, integers_as="float64"
        )
    else:
        trees = _booster(estimator) if isinstance(estimator, _BOOSTERS) else _forest(estimator)
        labels = _labels_of(estimator, getattr(estimator, "_categorical_encoder", None))
        schema = Schema("sklearn", names, list(labels), labels)
    has_classes = is_classifier(estimator) and getattr(estimator, "n_outputs_", 1) == 1
    return model_of(trees, schema, classes=estimator.classes_ if has_classes else None)


def _labels_of(estimator: Any, encoder: Any) -> dict[int, list[Any]]:
    """For each categorical feature. The trees read a label's place among them."""
    if encoder is None:
        return {}
    features = np.flatnonzero(estimator.is_categorical_).tolist()
    return {
        feature: [label for label in values.tolist() if not is_null(label)]
        for feature, values in zip(features, encoder.categories_, strict=True)
    }


def _right_of_bitset(words: NDArray[Any], count: int) -> list[int]:
    goes_left = np.unpackbits(words.astype("<u4").view(np.uint8), bitorder="little")
    return list(np.flatnonzero(goes_left[:count] == 0))


def _right_of_hash(seed: int, count: int) -> list[int]:
    """An extremely randomised tree sends a category by the last bit of Wellons's lowbias32."""
    mixed = np.arange(count, dtype=np.uint32) ^ np.uint32(seed)
    for shift, factor in ((16, 0x7FEB352D), (15, 0x846CA68B), (16, 1)):
        mixed = (mixed ^ (mixed >> np.uint32(shift))) * np.uint32(factor)
    return list(np.flatnonzero(mixed % 2 == 0))


def _right_categories(source: Any) -> dict[int, list[int]]:
    """Trees split on categories from scikit-learn 1.10 on."""
    if not hasattr(source, "split_kind"):
        return {}
    kinds, sets = source.split_kind, source._left_cat_bitset
    features, counts = source.feature, source._n_categories
    if kinds.max() > _BY_HASH:
        raise ValueError("a tree has a kind of split that Hasten does not know")
    return {
        node: _right_of_hash(sets[node, 0], counts[features[node]])
        if kinds[node] == _BY_HASH
        else _right_of_bitset(sets[node], counts[features[node]])
        for node in np.flatnonzero((kinds > 0) & (source.children_left >= 0)).tolist()
    }


def _exact_model(
    estimator: Any, trees: Iterable[ScoringTree], intercepts: Any, takes_nan: bool, **output: Any
) -> TreeModel:
    return TreeModel(
        trees,
        estimator.n_features_in_,
        intercepts,
        rounds_to_float32=True,
        absent_is_zero=True,
        refuses_infinity=True,
        refuses_nan=not takes_nan,
        **output,
    )


def _exact_tree(source: Any, values: NDArray[Any], output: int = 0) -> ScoringTree:
    return ScoringTree(
        lefts=source.children_left,
        rights=source.children_right,
        features=source.feature,
        thresholds=source.threshold,
        missing_left=source.missing_go_to_left,
        values=values,
        covers=source.weighted_n_node_samples,
        right_categories=_right_categories(source),
        output=output,
    )


def _leaf_values(estimator: Any, source: Any) -> NDArray[np.float64]:
    """Of two classes, the second's share; of several outputs, one's classes after another's."""
    values: NDArray[np.float64] = source.value
    if not is_classifier(estimator):
        return values[:, :, 0]
    counts = np.atleast_1d(estimator.n_classes_)
    if counts.tolist() == [2]:
        return values[:, 0, 1:]
    return np.hstack([values[:, k, :count] for k, count in enumerate(counts)])


def _forest(estimator: Any) -> TreeModel:
    members = getattr(estimator, "estimators_", [estimator])
    takes_nan = members[0]._support_missing_values(np.zeros((1, 1)))
    width = _leaf_values(estimator, members[0].tree_).shape[1]
    trees = (_exact_tree(own.tree_, _leaf_values(estimator, own.tree_)) for own in members)
    return _exact_model(estimator, trees, [0] * width, takes_nan, averages=True)


def _linked(estimator: Any, outputs: int) -> dict[str, Any]:
    if (link := type(estimator._loss.link).__name__) not in _RESPONSES:
        raise ValueError(f"the link {link} is not supported")
    response, slope = _RESPONSES[link]
    return {"trees_per_round": outputs, "response": response, "slope": slope}


def _booster(estimator: Any) -> TreeModel:
    start = estimator.init_
    is_constant = isinstance(start, str) or type(start) is dummy.DummyRegressor
    if not is_constant and not (
        type(start) is dummy.DummyClassifier and start.strategy != "stratified"
    ):
        raise ValueError(f"init={start!r} is not a constant, so the trees alone are not the model")
    row = np.zeros((1, estimator.n_features_in_), np.float32)
    intercepts = estimator._raw_predict_init(row).ravel()
    takes_nan = estimator.__sklearn_tags__().input_tags.allow_nan
    trees = (
        _exact_tree(member.tree_, estimator.learning_rate * member.tree_.value[:, 0], output)
        for members in estimator.estimators_
        for output, member in enumerate(members)
    )
    return _exact_model(
        estimator, trees, intercepts, takes_nan, **_linked(estimator, len(intercepts))
    )


def _histogram_tree(
    predictor: Any, order: NDArray[Any], labels: dict[int, list[Any]], output: int
) -> ScoringTree:
    nodes, right_sets = predictor.nodes, {}
    is_split = nodes["is_leaf"] == 0
    for place in np.flatnonzero(is_split & (nodes["is_categorical"] != 0)):
        words = predictor.raw_left_cat_bitsets[nodes["bitset_idx"][place]]
        count = len(labels[order[nodes["feature_idx"][place]]])
        right_sets[int(place)] = _right_of_bitset(words, count)
    return ScoringTree(
        lefts=np.where(is_split, nodes["left"].astype(np.int64), -1),
        rights=nodes["right"],
        features=order[nodes["feature_idx"]],
        thresholds=nodes["num_threshold"],
        missing_left=nodes["missing_go_to_left"],
        values=nodes["value"].copy(),
        covers=nodes["count"],
        right_categories=right_sets,
        output=output,
    )


def _histogram_booster(estimator: Any) -> tuple[TreeModel, dict[int, list[Any]]]:
    """Its trees read the categorical features first, as their places among their labels."""
    order = np.arange(estimator.n_features_in_)
    labels = {}
    if estimator._preprocessor is not None:
        order = np.argsort(~estimator.is_categorical_, kind="stable")
        labels = _labels_of(estimator, estimator._preprocessor.named_transformers_["encoder"])
    trees = (
        _histogram_tree(predictor, order, labels, output)
        for predictors in estimator._predictors
        for output, predictor in enumerate(predictors)
    )
    intercepts = estimator._baseline_prediction.ravel()
    return TreeModel(trees, len(order), intercepts, **_linked(estimator, len(intercepts))), labels
