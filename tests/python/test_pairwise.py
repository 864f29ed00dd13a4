"""`pairwise_distances` and its argmin forms."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.exceptions import DataConversionWarning
from sklearn.metrics import (
    pairwise_distances,
    pairwise_distances_argmin,
    pairwise_distances_argmin_min,
)
from support import assert_close, both, natively, outcome, sparse_table, table, tolerance_for

import hasten

METRICS = [
    *(
        (name, {})
        for name in ("euclidean", "l1", "cosine", "sqeuclidean", "chebyshev", "correlation")
    ),
    *((name, {}) for name in ("canberra", "braycurtis", "hamming", "nan_euclidean", "minkowski")),
    ("euclidean", {"squared": True}),
    *(("minkowski", {"p": p}) for p in (0.5, 1, 2.5, 3, np.inf)),
]
BOOLEAN = ["dice", "jaccard", "rogerstanimoto", "russellrao", "sokalsneath", "yule"]


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize(("metric", "options"), METRICS)
def test_each_metric(metric, options, dtype):
    for rows, others, columns in [
        (203, None, 70),
        (50, None, 3),
        (3, 101, 17),
        (130, 1, 2),
        (70, 401, 5),
        (40, None, 600),
        (21, 100, 530),
    ]:
        X = (table(rows, columns) * 4).round().astype(dtype) / 4
        Y = None if others is None else table(others, columns, 1, dtype)
        found, expected = both(lambda X, Y=Y: pairwise_distances(X, Y, metric, **options), X)
        assert_close(found, expected, tolerance_for(dtype))
        if Y is None:
            np.testing.assert_array_equal(found, found.T)
            assert not found.diagonal().any()


@pytest.mark.parametrize("metric", BOOLEAN)
def test_metrics_for_booleans(metric):
    X = table(60, 20) > 0.5
    X[:2], X[2] = False, True
    for Y in (None, X[::-2].copy()):
        assert_close(*both(lambda X, Y=Y: pairwise_distances(X, Y, metric), X))
    with pytest.warns(DataConversionWarning, match=f"boolean for metric {metric}"), natively():
        found = pairwise_distances(X * -0.5, metric=metric)
    assert_close(found, pairwise_distances(X, metric=metric))


@pytest.mark.parametrize("metric", ["seuclidean", "mahalanobis"])
def test_whitened_metrics(metric):
    X, Y = table(80, 6), table(9, 6, 1)
    given = {"V": X.var(axis=0)} if metric == "seuclidean" else {"VI": np.cov(X.T)}
    assert_close(*both(lambda X: pairwise_distances(X, metric=metric), X))
    assert_close(*both(lambda X: pairwise_distances(X, Y, metric, **given), X))


def test_missing_values_and_degenerate_rows():
    X = table(40, 5)
    X[0], X[1] = 0, 3
    for metric in ("cosine", "correlation", "canberra", "braycurtis"):
        assert_close(*both(lambda X, m=metric: pairwise_distances(X, X[:5].copy(), m), X))
    X[table(40, 5, 2) > 1], X[2] = np.nan, np.nan
    assert_close(*both(lambda X: pairwise_distances(X, metric="nan_euclidean"), X), 1e-7)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_sparse_tables(metric, dtype):
    X, other = sparse_table(90, 30, 0, dtype), sparse_table(7, 30, 1, dtype)
    for Y in (None, other, other.toarray(), other.tocsc()):
        assert_close(
            *both(lambda X, Y=Y: pairwise_distances(X, Y, metric), X), tolerance_for(dtype)
        )
    assert_close(
        *both(lambda Y: pairwise_distances(other.toarray(), Y, metric), X), tolerance_for(dtype)
    )


@pytest.mark.parametrize(
    "form",
    [
        pd.DataFrame,
        np.ndarray.tolist,
        np.asfortranarray,
        lambda X: X.astype(int),
        lambda X: X.astype(">f8"),
        lambda X: X[::-1, ::2],
        lambda X: np.frombuffer(b"0" + X.tobytes(), offset=1).reshape(X.shape),
    ],
)
def test_forms_of_input(form):
    X = form(table(30, 6) * 9)
    found, expected = both(pairwise_distances, X)
    np.fill_diagonal(expected, 0)  # Older versions convert X twice, and miss that it is Y.
    assert_close(found, expected)
    assert_close(*both(lambda X: pairwise_distances(X, X[:4], "manhattan"), X))
    assert_close(*both(lambda X: pairwise_distances_argmin(X, X[:4]), X))
    assert_close(*both(lambda X: pairwise_distances_argmin_min(X, X[:1])[1], X), 1e-7)


def test_parallel_jobs_keep_scikit_learns_type():
    X = table(20, 4, dtype=np.float32)
    assert_close(*both(lambda X: pairwise_distances(X, metric="l1", n_jobs=2), X), 1e-6)


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize(
    ("metric", "options"),
    [
        ("euclidean", None),
        ("euclidean", {"squared": True}),
        ("manhattan", None),
        ("cosine", None),
        ("minkowski", {"p": 3}),
        ("correlation", None),
    ],
)
def test_nearest_rows(metric, options, dtype, axis):
    arguments = {"axis": axis, "metric": metric, "metric_kwargs": options}
    cases = [(table(300, 12, 0, dtype), table(40, 12, 1, dtype))]
    if metric not in ("minkowski", "correlation"):
        cases += [
            (sparse_table(60, 40, 0, dtype), Y)
            for Y in (sparse_table(9, 40, 1, dtype), table(9, 40, 1, dtype))
        ]
    for X, Y in cases:
        found, expected = both(lambda X, Y=Y: pairwise_distances_argmin_min(X, Y, **arguments), X)
        for ours, theirs in zip(found, expected, strict=True):
            assert_close(ours, theirs, tolerance_for(dtype))


@pytest.mark.parametrize("function", [pairwise_distances, pairwise_distances_argmin_min])
@pytest.mark.parametrize(
    ("X", "Y", "metric"),
    [
        ([[np.nan, 1.0]], np.ones((2, 2)), "euclidean"),
        (np.ones((2, 2)), [[np.inf, 1.0]], "cosine"),
        (np.ones((2, 2)), np.ones((2, 3)), "l1"),
        (np.ones(3), np.ones(3), "l2"),
        (np.ones((0, 2)), np.ones((2, 2)), "l2"),
        (np.ones((2, 2)), np.ones((2, 2)), "nearest"),
        ([["a"]], [["b"]], "l2"),
    ],
)
def test_errors_are_scikit_learns(function, X, Y, metric):
    expected = outcome(lambda: function(X, Y, metric=metric))
    hasten.patch()
    assert expected is not None
    assert outcome(lambda: function(X, Y, metric=metric)) == expected


def test_what_is_not_covered_falls_back_with_a_reason():
    X = table(6, 2) / 9
    hasten.patch()
    with hasten.record() as calls:
        pairwise_distances(X, metric="haversine")
        pairwise_distances(X, metric=lambda a, b: 1)
        pairwise_distances(X * 1e200, metric="l1")
        pairwise_distances(sp.eye(3, format="csr"), metric="precomputed")
    assert [(call.backend, call.reason) for call in calls] == [
        ("sklearn", "the metric haversine is not supported"),
        ("sklearn", "the metric is a callable"),
        ("sklearn", "some values are not finite, or too large or too small to square"),
    ]
