"""Judges two fits of trees that part at a tie, which the manual allows where sums are inexact."""

import numpy as np
from recipes import called

_PURE = np.finfo(float).eps
_START = "_baseline_prediction"
_SPLIT = ("feature", "threshold", "missing_go_to_left")
_BINNED_SPLIT = ("feature_idx", "num_threshold", "bin_threshold", "missing_go_to_left")


def _pairs(ours, theirs, children, is_same_split):
    """In depth-first order, the nodes that both trees reach alike, and whether they split alike."""
    waiting = [(0, 0)]
    while waiting:
        a, b = waiting.pop()
        below = children(ours, a), children(theirs, b)
        is_same = len(below[0]) == len(below[1]) and (not below[0] or is_same_split(a, b))
        yield a, b, is_same
        waiting += list(zip(*below, strict=True))[::-1] if is_same else []


def _is_dyadic(data):
    values = np.ones(1) if data is None else np.asarray(data.values, float)
    return np.abs(values).max(initial=0) < 2**16 and not (values * 16 % 1).any()


def _has_exact_sums(case):
    balances = isinstance(case.parameters.get("class_weight"), str)
    is_poisson = case.parameters.get("criterion") == "poisson"  # A sum of logarithms.
    has_exact_targets = case.has_labels or (case.y is not None and _is_dyadic(case.y))
    return has_exact_targets and _is_dyadic(case.weights) and not balances and not is_poisson


def _children(tree, node):
    return [tree.children_left[node], tree.children_right[node]][: 2 * (tree.feature[node] >= 0)]


def _loss_below(tree, node):
    nodes = _children(tree, node) or [node]
    return tree.weighted_n_node_samples[nodes] @ tree.impurity[nodes]


def _gains_in_turn(tree):
    """Best-first growth numbers children as it makes them."""
    splits = sorted(np.flatnonzero(tree.feature >= 0), key=tree.children_left.__getitem__)
    own = tree.weighted_n_node_samples * tree.impurity
    return np.array([own[node] - _loss_below(tree, node) for node in splits])


def _compare_trees(ours, theirs, error, is_in_order, has_empty_sides, least_share):
    """ "same", "tie" or None. Impurities are differences of squares, and only as exact as those."""
    states = [tree.__getstate__()["nodes"] for tree in (ours, theirs)]
    scale = 1 + theirs.impurity[0] + np.square(theirs.value).max()
    weight = theirs.weighted_n_node_samples[0]
    noise, verdicts, doubts = error * scale, [], []

    def is_same_split(a, b):
        return all(states[0][name][a] == states[1][name][b] for name in _SPLIT)

    for a, b, is_same in _pairs(ours, theirs, _children, is_same_split):
        if not (
            ours.n_node_samples[a] == theirs.n_node_samples[b]
            and abs(ours.weighted_n_node_samples[a] - theirs.weighted_n_node_samples[b])
            <= error * weight
            and abs(ours.impurity[a] - theirs.impurity[b]) <= noise
            and np.abs(ours.value[a] - theirs.value[b]).max() <= error * np.sqrt(scale)
        ):
            return None
        # Rounding decides whether a node is pure. If it is not, its search takes draws.
        if (ours.impurity[a] <= _PURE) != (theirs.impurity[b] <= _PURE) and is_same:
            doubts.append(True)
        if not is_same:
            gap = _loss_below(ours, a) - _loss_below(theirs, b)
            # Rounding may hide from scikit-learn that a side has no counts. It then gives up.
            gives_up = has_empty_sides and theirs.feature[b] < 0 and gap < 0
            sides = [
                own.weighted_n_node_samples[_children(own, at)]
                for own, at in ((ours, a), (theirs, b))
            ]
            is_at_limit = (np.abs(np.concatenate(sides) / weight - least_share) <= error).any()
            verdicts.append(abs(gap) <= noise * weight or gives_up or is_at_limit)
            if is_in_order:  # The draws of all later nodes follow from this one.
                break
    if not verdicts and np.array_equal(ours.children_left, theirs.children_left):
        return "same"
    if not verdicts:  # The same splits, of which two tie for their turn.
        gaps = _gains_in_turn(ours) - _gains_in_turn(theirs)
        return "tie" if abs(gaps[np.flatnonzero(gaps)[:1]].sum()) <= noise * weight else None
    # Under a limit on leaves, two nodes may tie for the last split.
    leaves = [
        tree.weighted_n_node_samples * tree.impurity * (tree.feature < 0) for tree in (ours, theirs)
    ]
    is_as_good = not is_in_order and abs(leaves[0].sum() - leaves[1].sum()) <= noise * weight
    return "tie" if any(verdicts + doubts) or is_as_good else None


@called("documented: trees with inexact sums part at a tie")
def trees_tie(trial, names):
    case = trial.case
    if trial.method != "fit" or trial.ours.error or trial.stock.error or _has_exact_sums(case):
        return set()
    if case.parameters.get("ccp_alpha"):  # Pruning may hide the node at which they part.
        whole = trial.redone(case.with_parameters(ccp_alpha=0.0))
        parted = {name for name in whole.differences() if name.endswith("threshold")}
        if parted and parted <= trees_tie(whole, parted):
            return {name for name in names if "tree_." in name or "oob_" in name}
    members = [getattr(own.model, "estimators_", [own.model]) for own in (trial.ours, trial.stock)]
    is_in_order = not (case.parameters.get("max_leaf_nodes") or case.parameters.get("ccp_alpha"))
    # scikit-learn multiplies float32 weights by the draws in float32.
    is_narrow = case.weights is not None and case.weights.values.dtype.itemsize < 8
    has_empty_sides = case.parameters.get("criterion") == "poisson" and not case.y.values.all()
    least_share = case.parameters.get("min_weight_fraction_leaf") or np.nan
    options = 3e-7 if is_narrow else 1e-13, is_in_order, has_empty_sides, least_share
    verdicts = [
        _compare_trees(ours.tree_, theirs.tree_, *options)
        for ours, theirs in zip(*members, strict=True)
    ]
    if None in verdicts:
        return set()
    grown = ("tree_.", "oob_", "_path_length") if "tie" in verdicts or is_narrow else ("impurity",)
    # Where the splits are the same, only a leaf can differ in it: by the split that was cut off.
    grown += ("missing_go_to_left",) if case.parameters.get("max_leaf_nodes") else ()
    return {name for name in names if any(part in name for part in grown)}


def _binned_children(tree, node):
    return [
        int(tree.nodes[side][node]) for side in ("left", "right") if not tree.nodes["is_leaf"][node]
    ]


def _compare_predictors(ours, theirs, gain_noise, value_noise):
    def is_same_split(a, b):
        own, other = ours.nodes[a], theirs.nodes[b]
        if (
            own["is_categorical"]
            and other["is_categorical"]
            and not np.array_equal(
                ours.binned_left_cat_bitsets[own["bitset_idx"]],
                theirs.binned_left_cat_bitsets[other["bitset_idx"]],
            )
        ):
            return False
        return all(np.array_equal(own[name], other[name], equal_nan=True) for name in _BINNED_SPLIT)

    gains = []
    for a, b, is_same in _pairs(ours, theirs, _binned_children, is_same_split):
        own, other = ours.nodes[a], theirs.nodes[b]
        if own["count"] != other["count"]:
            return None
        if is_same and own["is_leaf"] and not abs(own["value"] - other["value"]) <= value_noise:
            return None
        if not is_same:
            gains.append([0 if node["is_leaf"] else node["gain"] for node in (own, other)])
    if not gains:
        return "same"
    # The sum is for two nodes that tie for the last split.
    gaps = np.diff(gains)
    return "tie" if min(np.abs(gaps).min(), abs(gaps.sum())) <= gain_noise else None


@called("documented: boosted trees part at a tie")
def boosted_trees_tie(trial, names):
    """Gradients are float32, which sets the noise."""
    if trial.method != "fit" or trial.ours.error or trial.stock.error:
        return set()
    case, model = trial.case, trial.stock.model
    rounds = [np.ravel(own.model._predictors) for own in (trial.ours, trial.stock)]
    is_linear = case.parameters.get("loss", "squared_error") == "squared_error"
    gradient = np.ptp(case.y.values.astype(float)) if is_linear and not case.has_labels else 1
    weight = case.shape[0] * (1 if case.weights is None else np.max(case.weights.values))
    verdict = "same"
    for ours, theirs in zip(*rounds, strict=False):
        gain = max(theirs.nodes["gain"].max(), 1e-6 * weight * gradient**2)
        value = max(np.abs(theirs.nodes["value"]).max(), gradient * model.learning_rate)
        if (verdict := _compare_predictors(ours, theirs, 1e-6 * gain, 1e-6 * value)) != "same":
            break
    # An intercept near zero is only as exact as the targets that cancel in it.
    is_start_close = trial.gap(_START, trial.ours, trial.stock) <= 1e-14 * gradient
    start = {_START} if is_start_close else set()
    if verdict == "tie":
        grown = ("_predictors", "train_score_", "validation_score_")
        return start | {name for name in names if name.startswith(grown)}
    is_close = start | {
        name
        for name in names
        if name.endswith("score_")
        and trial.gap(name, trial.ours, trial.stock) <= 1e3 * trial.tolerance(name)
    }
    return is_close | {n for n in names if n.endswith((".gain", ".value"))} if verdict else set()
