"""Trees, forests and histogram boosting."""

from dataclasses import replace

import numpy as np
from data import Data
from judges import within_spread
from recipes import BOTH, called, recipe

from families.linear import draw_class_weight
from families.tree_ties import boosted_trees_tie, trees_tie


def _growth(draw, case):
    criteria = (
        ["entropy", "log_loss"] if case.has_labels else ["poisson", "friedman_mse", "squared_error"]
    )
    options = draw.some(
        criterion=criteria,
        max_depth=[1, 4],
        min_samples_split=[7, 0.2],
        min_samples_leaf=[2, 0.1],
        min_weight_fraction_leaf=[0.05],
        max_features=[1, 0.5, "log2", None],
        min_impurity_decrease=[0.002],
        max_leaf_nodes=[2, 9],
        ccp_alpha=[0.0, 0.02],
        monotonic_cst=[None, None, draw.integers(-1, 2, case.shape[1])],
    )
    if case.has_labels and len(np.unique(case.y.values)) == 1:
        options.pop("monotonic_cst", None)  # scikit-learn would write past the end of its values.
    return options | (draw_class_weight(draw, case) if case.has_labels else {})


@called("documented: takes a layout that scikit-learn cannot")
def _takes_a_read_only_frame(trial, names):
    if "is read-only" not in (trial.stock.error or "") or trial.ours.error:
        return set()
    plain = trial.case.mapped(lambda data: replace(data, form="rows") if data.values.ndim else data)
    other = replace(trial, case=plain, stock=trial.rerun(plain))
    left = {name for name in other.differences() if "feature_names_in_" not in name}
    return set() if left - trees_tie(other, left) else names


_JUDGES = (trees_tie, _takes_a_read_only_frame)


@recipe(
    "DecisionTreeClassifier DecisionTreeRegressor ExtraTreeClassifier ExtraTreeRegressor",
    outputs=(1, 1, 1, 2),
    is_exact=True,
    judges=_JUDGES,
)
def tree(draw, case):
    case.parameters = _growth(draw, case) | draw.some(splitter=["best", "random"])


@recipe(
    "RandomForestClassifier RandomForestRegressor ExtraTreesClassifier ExtraTreesRegressor",
    outputs=(1, 1, 1, 2),
    is_exact=True,
    judges=_JUDGES,
)
def forest(draw, case):
    case.parameters = _growth(draw, case) | draw.each(n_estimators=[1, 3], bootstrap=BOTH)
    if case.parameters["bootstrap"] or draw.chance(0.05):
        case.parameters |= draw.some(max_samples=[0.5, 4], oob_score=BOTH)


@recipe("IsolationForest", is_exact=True, judges=_JUDGES)
def isolation(draw, case):
    case.parameters = draw.each(n_estimators=[1, 3]) | draw.some(
        max_samples=[1, 5, 0.5], contamination=[0.1], max_features=[1, 0.5], bootstrap=BOTH
    )


@called("documented: a weighted percentile falls between two values")
def _where_percentiles_tie(trial, names):
    """Their sums have more rounding errors than one, and the weights of classes no last bits."""
    given = trial.case.weights or Data(np.ones(trial.case.shape[0]))
    is_weighted = trial.case.weights or trial.case.parameters.get("class_weight")
    if not (is_weighted and any("bin_thresholds_" in name for name in names)):
        return set()

    def blurred(case, draw):
        factors = 1 + 1e-13 * draw.normal(size=case.shape[0])
        return replace(case, weights=Data(given.values * factors))

    return within_spread(trial, names, blurred)


@recipe(
    "HistGradientBoostingClassifier HistGradientBoostingRegressor",
    most_columns=9,
    judges=(boosted_trees_tie, _where_percentiles_tie),
)
def boosting(draw, case):
    case.parameters = draw.each(max_iter=[1, 3], min_samples_leaf=[1, 3, 8], max_leaf_nodes=[2, 5])
    case.parameters |= draw.some(
        learning_rate=[1.0],
        max_depth=[1, 2],
        l2_regularization=[1.0],
        max_features=[0.5],
        max_bins=[2, 7],
        categorical_features=[None, None, [0]],
        monotonic_cst=[None, draw.integers(-1, 2, case.shape[1])],
        interaction_cst=["pairwise", "no_interactions"],
        early_stopping=BOTH,
        validation_fraction=[None, 0.3],
        n_iter_no_change=[1],
    )
    if case.parameters.get("categorical_features"):
        for data in (case.X, case.queries):
            data.values[:, 0] = np.arange(len(data.values)) * 7 % 5
    if case.has_labels:
        case.parameters |= draw_class_weight(draw, case)
    else:
        case.parameters |= draw.some(loss=["absolute_error", "quantile", "poisson", "gamma"])
        case.parameters["quantile"] = 0.3
        if case.parameters.get("loss") in ("poisson", "gamma"):
            case.y = case.y.holding(np.abs(case.y.values))
