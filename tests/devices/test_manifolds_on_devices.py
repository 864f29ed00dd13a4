"""HDBSCAN, t-SNE and the estimators on a graph of neighbours, on arrays in a GPU's memory."""

import pickle

import numpy as np
import pytest
from array_libraries import LIBRARIES, to_device, to_host
from sklearn.cluster import HDBSCAN
from sklearn.manifold import TSNE, trustworthiness
from sklearn.neighbors import KNeighborsTransformer, LocalOutlierFactor
from support import assert_close, natively, table

X = table(400, 5, dtype=np.float32)


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize(
    "run",
    [
        lambda X: HDBSCAN(4, copy=True).fit_predict(X),
        lambda X: LocalOutlierFactor(contamination=0.2).fit_predict(X),
        lambda X: LocalOutlierFactor(novelty=True).fit(X).decision_function(X),
        lambda X: LocalOutlierFactor(novelty=True).fit(X).predict(X),
    ],
)
def test_results_are_on_the_device(library, run):
    expected, array = run(X), to_device(library, X)
    with natively():
        found = run(array)
    assert type(found) is type(array)
    np.testing.assert_allclose(to_host(found), expected, atol=1e-4)


@pytest.mark.parametrize("library", LIBRARIES)
def test_fitted_state_is_on_the_host(library):
    def run(X):
        model = pickle.loads(pickle.dumps(HDBSCAN(4, copy=True, store_centers="both").fit(X)))
        graph = KNeighborsTransformer().fit_transform(X)
        return model._raw_data, model.centroids_, model.medoids_, graph

    expected = run(X)
    with natively():
        found = run(to_device(library, X))
    for pair in zip(found, expected, strict=True):
        assert_close(*pair)


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize("method", ["barnes_hut", "exact"])
def test_embeddings(library, method):
    array, model = to_device(library, X[:150]), TSNE(method=method, max_iter=300, random_state=0)
    with natively():
        found = model.fit_transform(array)
    assert type(found) is type(array)
    assert_close(to_host(found), model.embedding_, 0)
    assert trustworthiness(X[:150], model.embedding_) > 0.9
