"""Random problems for trees, and comparisons of whole trees."""

import numpy as np
import scipy.sparse as sp
from sklearn import ensemble, tree
from sklearn.base import is_classifier
from support import SKLEARN

CLASSIFIERS = [
    tree.DecisionTreeClassifier,
    tree.ExtraTreeClassifier,
    ensemble.RandomForestClassifier,
    ensemble.ExtraTreesClassifier,
]
REGRESSORS = [
    tree.DecisionTreeRegressor,
    tree.ExtraTreeRegressor,
    ensemble.RandomForestRegressor,
    ensemble.ExtraTreesRegressor,
]


def awkward_columns(random, rows, columns):
    makers = [
        lambda: random.normal(size=rows),
        lambda: random.normal(size=rows),
        lambda: random.integers(-2, 3, rows),
        lambda: random.integers(0, 300, rows) / 7,
        lambda: random.random(rows) < 0.1,
        lambda: np.full(rows, 3.5),
        lambda: random.integers(-20, 20, rows) * 4e-8,
        lambda: random.integers(0, 3, rows) + random.integers(0, 4, rows) * 6e-8,
        lambda: random.standard_cauchy(rows) * 1e20,
    ]
    return np.column_stack([makers[k]() for k in random.integers(len(makers), size=columns)]) * 1.0


def takes_nan_natively(model):
    """Elsewhere, older versions of scikit-learn refuse it, or split it by the order of the rows."""
    is_plain = model.criterion != "poisson" and model.monotonic_cst is None
    is_best = not type(model).__name__.startswith("Extra")
    return SKLEARN >= (1, 9) or (SKLEARN == (1, 8) and is_plain and is_best)


def random_problem(seed, sizes=(2, 9, 60, 300, 2500)):
    """An estimator, X, y and weights, whose sums are all exact."""
    random = np.random.default_rng(seed)

    def pick(*choices):
        return choices[random.integers(len(choices))]

    rows, columns, outputs = pick(*sizes), pick(1, 3, 8, 20), pick(1, 1, 1, 3)
    X = awkward_columns(random, rows, columns)
    ranks = X.argsort(axis=0, kind="stable").argsort(axis=0) / rows
    signal = ranks @ random.normal(size=(columns, outputs)) + pick(0, 0.3, 5) * random.normal(
        size=(rows, outputs)
    )
    signal = (signal - signal.min()) / (np.ptp(signal) + 1e-9)
    model = pick(*CLASSIFIERS, *REGRESSORS)(random_state=seed)
    classes = pick(2, 2, 3, 11)
    if is_classifier(model):
        y, criterion = (signal * classes).astype(int), pick("gini", "gini", "entropy")
    else:
        y, criterion = np.floor(signal * pick(4, 1000)) / 4, pick("squared_error", "poisson")
        y += pick(0, -50, 1000) if criterion == "squared_error" else np.eye(rows, 1)
    options = {
        "max_depth": pick(1, 4),
        "min_samples_split": pick(7, 0.2),
        "min_samples_leaf": pick(2, 30, 0.1),
        "min_weight_fraction_leaf": 0.05,
        "max_features": pick(1, 0.5, "log2", None),
        "min_impurity_decrease": 0.002,
    }
    # The Poisson impurity is a sum of logarithms, whose last bits would order these.
    if criterion != "poisson":
        options |= {"max_leaf_nodes": pick(2, 9, 200), "ccp_alpha": pick(1e-4, 0.02)}
    if outputs == 1 and (classes == 2 or not is_classifier(model)):
        options["monotonic_cst"] = random.integers(-1, 2, columns)
    if is_classifier(model) and outputs == 1:
        options["class_weight"] = {label: pick(0.5, 1, 4) for label in np.unique(y)}
    model.set_params(
        criterion=criterion, **{k: v for k, v in options.items() if random.random() < 0.2}
    )
    if hasattr(model, "bootstrap"):
        model.set_params(n_estimators=3, bootstrap=pick(True, False))
        model.set_params(max_samples=pick(None, rows // 2 + 1) if model.bootstrap else None)
    form = pick("dense", "dense", "missing", "sparse")
    if form == "missing" and takes_nan_natively(model):
        X[random.random(X.shape) < random.choice([0, 0.05, 0.6, 1], columns)] = np.nan
        if SKLEARN < (1, 9):  # It would overlook some columns with NaN in so few rows.
            X[np.isnan(X) & (np.isnan(X).sum(axis=0) < columns)] = 1
    if form == "sparse":
        X = pick(sp.csr_matrix, sp.csc_array)(
            X * (random.random(X.shape) < random.random(columns) ** 2)
        )
    weights = pick(None, random.integers(0, 5, rows) / 4 + np.eye(rows, 1).ravel())
    if SKLEARN < (1, 9) and weights is not None and rows < 60:
        weights += 0.25  # A tree could otherwise draw only rows without weight.
    return model, X.astype(pick(np.float32, np.float64)), y[:, 0] if outputs == 1 else y, weights


def trees_of(model):
    return [member.tree_ for member in getattr(model, "estimators_", [model])]


def assert_same_trees(found, expected, impurity_error=0, value_error=0):
    for ours, theirs in zip(trees_of(found), trees_of(expected), strict=True):
        a, b = ours.__getstate__(), theirs.__getstate__()
        assert (a["node_count"], a["max_depth"]) == (b["node_count"], b["max_depth"])
        for field in b["nodes"].dtype.names:
            error = impurity_error if field == "impurity" else 0
            np.testing.assert_allclose(
                a["nodes"][field], b["nodes"][field], error, error, err_msg=field
            )
        np.testing.assert_allclose(a["values"], b["values"], value_error)
