"""Models from Treelite 4's, which it lets us read field by field."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hasten.native import ScoringTree, TreeModel
from hasten.trees._model import Model, model_of
from hasten.trees._schema import Schema

Fields = Callable[[str], NDArray[Any]]
_LEAF, _NUMERICAL, _CATEGORICAL = range(3)
_LESS, _AT_MOST, _GREATER, _AT_LEAST = range(2, 6)
_RESPONSES = {
    "identity": "identity",
    "identity_multiclass": "identity",
    "signed_square": "signed_square",
    "hinge": "step",
    "sigmoid": "sigmoid",
    "multiclass_ova": "sigmoid",
    "exponential": "exponential",
    "exponential_standard_ratio": "exponential",
    "logarithm_one_plus_exp": "softplus",
    "softmax": "softmax",
}


def from_treelite(source: Any) -> Model:
    """The outputs are each target's classes in turn, and a round is one tree."""
    if not hasattr(source, "get_header_accessor"):
        raise ValueError("Treelite must be of version 4 or later")
    header = source.get_header_accessor().get_field
    name, class_counts = header("postprocessor"), header("num_class")
    if name not in _RESPONSES:
        raise ValueError(f"Treelite's postprocessor {name!r} is not supported")
    if name == "softmax" and len(set(class_counts.tolist())) > 1:
        raise ValueError("a softmax over targets with unlike counts of classes is not supported")
    classes = int(class_counts.max())
    exists = np.arange(classes) < class_counts[:, None]
    outputs = np.where(exists, exists.cumsum().reshape(exists.shape) - 1, -1)
    averages = bool(header("average_tree_output")[0])
    trees = []
    for number, ids in enumerate(zip(header("target_id"), header("class_id"), strict=True)):
        own = outputs[tuple(slice(None) if place < 0 else place for place in ids)].reshape(-1)
        if averages and np.any(np.diff(own[own >= 0]) != 1):
            raise ValueError("a mean of trees for one class of every target is not supported")
        trees.append(_tree(source.get_tree_accessor(number).get_field, own))
    slope = 1.0
    if name in ("sigmoid", "multiclass_ova"):
        slope = float(header("sigmoid_alpha")[0])
    elif name == "exponential_standard_ratio":
        slope = -math.log(2) / float(header("ratio_c")[0])
    model = TreeModel(
        trees,
        source.num_feature,
        np.zeros(exists.sum()),
        response=_RESPONSES[name],
        slope=slope,
        group=classes if name == "softmax" and len(class_counts) > 1 else 0,
        averages=averages,
        offsets=header("base_scores").reshape(exists.shape)[exists],
        rounds_to_float32=source.input_type == "float32",
    )
    return model_of(model, Schema("treelite", integers_as="float64"))


def _leaf_values(field: Fields, is_leaf: NDArray[np.bool_], outputs: NDArray[Any]) -> NDArray[Any]:
    """A column for each of the model's outputs, from the tree's first to its last."""
    if not len(field("leaf_vector")):
        return field("leaf_value")[:, None].astype(np.float64)
    places = field("leaf_vector_begin")[is_leaf].astype(np.int64)[:, None] + np.flatnonzero(
        outputs >= 0
    )
    columns = outputs[outputs >= 0] - outputs[outputs >= 0].min()
    values = np.zeros((len(is_leaf), columns.max() + 1))
    values[np.ix_(is_leaf, columns)] = field("leaf_vector")[places]
    return values


def _tree(field: Fields, outputs: NDArray[Any]) -> ScoringTree:
    kinds, tests = field("node_type"), field("cmp")
    is_numerical = kinds == _NUMERICAL
    if not np.isin(tests[is_numerical], (_LESS, _AT_MOST, _GREATER, _AT_LEAST)).all():
        raise ValueError("Treelite's splits on equality are not supported")
    thresholds = field("threshold").astype(np.float64)
    is_open = np.isin(tests, (_LESS, _AT_LEAST))
    # Nothing is below minus infinity, and nothing is at most NaN.
    below = np.where(thresholds == -np.inf, np.nan, np.nextafter(thresholds, -np.inf))
    is_swapped = is_numerical & np.isin(tests, (_GREATER, _AT_LEAST))
    if np.isnan(thresholds[is_swapped]).any():
        raise ValueError("a threshold of the Treelite model is NaN")
    is_swapped |= (kinds == _CATEGORICAL) & (field("category_list_right_child") == 0)
    lefts, rights = field("cleft").astype(np.int64), field("cright").astype(np.int64)
    members, firsts, ends = (field(f"category_list{part}") for part in ("", "_begin", "_end"))
    right_sets = {
        int(node): np.minimum(members[firsts[node] : ends[node]], 2**31 - 1).tolist()
        for node in np.flatnonzero(kinds == _CATEGORICAL)
    }
    covers = [
        field(name).astype(np.float64)
        for name in ("sum_hess", "data_count")
        if len(field(name)) and field(f"{name}_present").all()
    ]
    return ScoringTree(
        lefts=np.where(kinds == _LEAF, -1, np.where(is_swapped, rights, lefts)),
        rights=np.where(is_swapped, lefts, rights),
        features=field("split_index"),
        thresholds=np.where(is_open, below, thresholds),
        missing_left=(field("default_left") != 0) ^ is_swapped,
        values=_leaf_values(field, kinds == _LEAF, outputs),
        covers=covers[0] if covers else None,
        right_categories=right_sets,
        output=int(outputs[outputs >= 0].min()),
    )
