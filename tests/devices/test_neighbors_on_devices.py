"""Neighbours, DBSCAN and support vector machines, on arrays in a GPU's memory."""

import pickle

import numpy as np
import pytest
from array_libraries import LIBRARIES, to_device, to_host
from sklearn.base import clone
from sklearn.cluster import DBSCAN
from sklearn.neighbors import KNeighborsClassifier, NearestNeighbors, RadiusNeighborsRegressor
from sklearn.svm import SVC, SVR
from support import BACKEND, DEVICE, assert_close, table

import hasten

X = table(700, 5, dtype=np.float32)
Y = np.digitize(X[:, 0], np.quantile(X[:, 0], [0.3, 0.6]))


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize(
    "model",
    [KNeighborsClassifier(), RadiusNeighborsRegressor(), SVC(tol=1e-6), SVR(tol=1e-6), DBSCAN(1)],
    ids=repr,
)
def test_device_arrays_stay_on_the_device(library, model):
    def predict(X, y):
        fitted = clone(model).fit(X, y)
        return fitted.predict(X) if hasattr(model, "predict") else fitted.fit_predict(X)

    expected, array = predict(X, Y), to_device(library, X)
    hasten.patch()
    with hasten.config_context(fallback="error"), hasten.record() as calls:
        found = predict(array, to_device(library, Y))
    assert {call.backend for call in calls} == {BACKEND}
    assert type(found) is type(array)
    np.testing.assert_allclose(to_host(found), expected, atol=1e-4)


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize("algorithm", ["kd_tree", "brute"])
def test_a_model_fitted_on_the_device_pickles_as_scikit_learns(library, algorithm):
    expected = NearestNeighbors(algorithm=algorithm).fit(X).kneighbors(X[:9])[1]
    hasten.patch()
    model = NearestNeighbors(algorithm=algorithm).fit(to_device(library, X))
    assert_close(model.kneighbors(X[:9])[1], expected)
    stored = pickle.dumps(model)
    hasten.unpatch()
    assert b"hasten" not in stored
    assert_close(pickle.loads(stored).kneighbors(X[:9])[1], expected)


def test_many_equal_points_overflow_no_list():
    hasten.patch()
    with hasten.config_context(device=DEVICE, fallback="error"):
        found = NearestNeighbors().fit(np.ones((3000, 3), np.float32)).kneighbors(X[:3, :3])[1]
    assert (found == np.arange(5)).all()


def clustered(columns, dtype, scale):
    """Enough rows for the device to order them and skip tiles, with repeats and outliers."""
    rows, random = 70_000 if BACKEND == "cuda" else 1500, np.random.default_rng(columns)
    centers = random.normal(1000, 8, (rows // 100, columns))
    X = centers[random.integers(len(centers), size=rows)] + random.normal(size=(rows, columns))
    X[:300] = X[300]
    X[-2:] *= [[1e7], [-1e20]]
    return (X * scale).astype(dtype)


@pytest.mark.parametrize(
    ("columns", "dtype", "scale", "metric"),
    [
        (1, np.float64, 1, "euclidean"),
        (2, np.float32, 1e-9, "euclidean"),
        (3, np.float64, 1e60, "manhattan"),
        (5, np.float32, 1, "chebyshev"),
        (20, np.float32, 1, "euclidean"),
        (33, np.float64, 1, "cosine"),
        (150, np.float32, 1e9, "euclidean"),
    ],
)
def test_large_searches_give_the_cpus_results(columns, dtype, scale, metric):
    X = clustered(columns, dtype, scale)
    hasten.patch()

    def results(device):
        with hasten.config_context(device=device, fallback="error"):
            model = NearestNeighbors(n_neighbors=7, metric=metric).fit(X)
            distances, rows = model.kneighbors(X[::-1])
            radius = float(np.median(distances[:, -1])) * 1.001
            graph = model.radius_neighbors_graph(X[::-1], radius)
            labels = DBSCAN(radius, min_samples=7, metric=metric).fit_predict(X)
        return distances, rows, graph.indptr, graph.indices, labels

    found, expected = results(DEVICE), results("cpu")
    np.testing.assert_allclose(found[0], expected[0], 1e-6, 1e-14 * (metric == "cosine"))
    for ours, theirs in zip(found[1:], expected[1:], strict=True):
        np.testing.assert_array_equal(ours, theirs)
    assert expected[-1].max() > 1
