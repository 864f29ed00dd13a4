"""`IsolationForest` and `OneClassSVM`."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.ensemble import IsolationForest
from sklearn.svm import OneClassSVM
from support import (
    assert_close,
    assert_same_state,
    both,
    natively,
    needs_sklearn,
    outcome,
    sparse_table,
    table,
)

import hasten

X = table(600, 7)
GAPPED = np.where(table(600, 7, 1) > 2, np.nan, X)


def assert_same_forest(found, expected):
    assert vars(found).keys() == vars(expected).keys()
    for name in vars(expected).keys() - {"estimators_", "offset_"}:
        assert_close(getattr(found, name), getattr(expected, name), 0, name)
    assert found.offset_ == expected.offset_
    for ours, theirs in zip(found.estimators_, expected.estimators_, strict=True):
        assert {**vars(ours), "tree_": None} == {**vars(theirs), "tree_": None}
        for name in (
            "children_left",
            "feature",
            "threshold",
            "weighted_n_node_samples",
            "missing_go_to_left",
        ):
            assert_close(getattr(ours.tree_, name), getattr(theirs.tree_, name), 0, name)
        assert_close(ours.tree_.value, theirs.tree_.value)


@pytest.mark.parametrize(
    "data",
    [
        X,
        pytest.param(GAPPED, marks=needs_sklearn(1, 9)),
        X.round().astype(int),
        pd.DataFrame(X).add_prefix("x"),
        sparse_table(600, 7),
    ],
)
@pytest.mark.parametrize(
    ("options", "weights"),
    [
        ({}, None),
        ({"max_samples": 5, "contamination": 0.1}, None),
        ({"max_samples": 597, "max_features": 3}, None),
        ({"max_samples": 1}, None),
        ({"max_samples": 1.0, "bootstrap": True, "max_features": 0.5}, None),
        ({"max_samples": 300}, np.arange(600) % 4),
        pytest.param({"bootstrap": True}, np.arange(600) % 4 / 3, marks=needs_sklearn(1, 8)),
        ({"bootstrap": True}, np.arange(600) % 4 / 4),
    ],
)
def test_isolation_forests_are_scikit_learns(options, weights, data):
    def fitted():
        return IsolationForest(n_estimators=6, random_state=0, **options).fit(
            data, sample_weight=weights
        )

    expected = fitted()
    with natively(data, on_host=True):
        found = fitted()
    assert_same_forest(found, expected)
    for method in (found.score_samples, found.decision_function, found.predict):
        assert_close(*both(lambda X, name=method.__name__: getattr(found, name)(X), data), 0)


def test_sparse_indices_of_64_bits():
    narrow = sparse_table(50, 7)
    wide = narrow.copy()
    wide.indices, wide.indptr = wide.indices.astype(np.int64), wide.indptr.astype(np.int64)
    model = IsolationForest(n_estimators=3, random_state=0)
    with natively(wide):
        found = model.fit(wide).score_samples(wide)
    assert_close(found, model.fit(narrow).score_samples(narrow), 0)


def test_many_rows_are_scored_alike():
    model = IsolationForest(n_estimators=20, max_features=4, random_state=0).fit(GAPPED)
    assert_close(*both(model.score_samples, np.tile(GAPPED, (12, 1))), 0)


def test_a_warm_start_and_a_shared_generator():
    def grown():
        model = IsolationForest(
            n_estimators=3, warm_start=True, random_state=np.random.RandomState(1)
        )
        model.fit(X).set_params(n_estimators=5).fit(X[:300])
        with pytest.warns(UserWarning, match="without increasing"):
            return model.fit(X[:300])

    expected = grown()
    with natively(on_host=True):
        assert_same_forest(grown(), expected)


@pytest.mark.parametrize(
    ("model", "weights"),
    [
        (IsolationForest(max_features=8), None),
        pytest.param(IsolationForest(), np.arange(600) < 9, marks=needs_sklearn(1, 8)),
        pytest.param(IsolationForest(), np.zeros(600), marks=needs_sklearn(1, 8)),
        (OneClassSVM(nu=1), None),
        (OneClassSVM(), np.zeros(600)),
        (OneClassSVM(kernel="precomputed"), None),
    ],
)
def test_errors_are_scikit_learns(model, weights):
    expected = outcome(lambda: model.fit(X, sample_weight=weights))
    hasten.patch()
    assert expected is not None
    assert outcome(lambda: model.fit(X, sample_weight=weights)) == expected


@pytest.mark.parametrize("data", [X, X.astype(np.float32), sparse_table(600, 7, density=0.9)])
@pytest.mark.parametrize(
    ("options", "weights"),
    [
        ({}, None),
        ({"nu": 0.05, "gamma": 0.3}, None),
        ({"nu": 0.2, "shrinking": False}, np.arange(600) % 4 / 2),
    ],
)
def test_one_class_machines_reach_the_same_optimum(options, weights, data):
    found, expected = both(
        lambda X: OneClassSVM(tol=1e-9, **options).fit(X, sample_weight=weights), data
    )
    found.n_iter_, found._num_iter = expected.n_iter_, expected._num_iter
    if sp.issparse(data):  # libsvm leaves one or both unwritten.
        expected._n_support[:] = len(expected.support_)
    assert_same_state(found, expected, 1e-3)
    assert_close(found.score_samples(data), expected.score_samples(data), 1e-6)
    unseen = data[:100] * 1.1
    for method in ("decision_function", "score_samples", "predict"):
        assert_close(*both(lambda X, name=method: getattr(found, name)(X), unseen))


@pytest.mark.parametrize("kernel", ["linear", "poly", "precomputed"])
def test_one_class_machines_with_other_kernels(kernel):
    data = (X + 9) @ (X + 9).T if kernel == "precomputed" else X + 9
    found, expected = both(lambda X: OneClassSVM(kernel=kernel, tol=1e-7).fit(X), data)
    assert_close(found.score_samples(data), expected.score_samples(data), 1e-6)
