"""Each case returns the work to time, and a function of its result that shows it did the same job.

Cases import scikit-learn themselves, after the contender has patched it.
"""

import data
import numpy as np

CONTENDERS = ["sklearn", "sklearnex", "hasten"]
CASES = {}


def case(title):
    def register(function):
        CASES[function.__name__.replace("_", "-")] = title, function
        return function

    return register


def kmeans(X, clusters, **options):
    from sklearn.cluster import KMeans

    model = KMeans(clusters, tol=0, random_state=0, **options)
    return lambda: model.fit(X), lambda fitted: fitted.inertia_


def variance_kept(model, work):
    return work, lambda _: model.explained_variance_ratio_.sum()


@case("KMeans, 60,000 x 768 float32, k=100")
def kmeans_wide(_):
    X = data.patches(60_000, 16)
    return kmeans(X, 100, init=X[:100], max_iter=50)


@case("KMeans, 1,000,000 x 20, k=64")
def kmeans_tall(_):
    return kmeans(data.correlated(1_000_000, 20), 64, max_iter=30)


@case("KMeans, 100,000 x 20,000 CSR, k=20")
def kmeans_sparse(_):
    return kmeans(data.counts(100_000, 20_000, 80), 20, init="random", n_init=1, max_iter=20)


@case("PCA(50), 60,000 x 768 float32")
def pca(_):
    from sklearn.decomposition import PCA

    X, model = data.patches(60_000, 16), PCA(50)
    return variance_kept(model, lambda: model.fit_transform(X))


@case("PCA(50), randomized, 20,000 x 3,072 float32")
def pca_randomized(_):
    from sklearn.decomposition import PCA

    X, model = data.patches(20_000, 32), PCA(50, random_state=0)
    return variance_kept(model, lambda: model.fit(X))


@case("IncrementalPCA(20), 500,000 x 100 float32")
def incremental_pca(_):
    from sklearn.decomposition import IncrementalPCA

    X, model = data.correlated(500_000, 100, np.float32), IncrementalPCA(20, batch_size=10_000)
    return variance_kept(model, lambda: model.fit(X))


@case("EmpiricalCovariance, 1,000,000 x 100")
def covariance(_):
    from sklearn.covariance import EmpiricalCovariance

    X = data.correlated(1_000_000, 100)
    return lambda: EmpiricalCovariance().fit(X), lambda fitted: np.trace(fitted.precision_)


@case("StandardScaler, 2,000,000 x 50 float32")
def scaler(_):
    from sklearn.preprocessing import StandardScaler

    X = data.correlated(2_000_000, 50, np.float32)
    return lambda: StandardScaler().fit_transform(X), lambda scaled: abs(scaled[:1000]).mean()


def iris_pipeline():
    from sklearn.cluster import KMeans
    from sklearn.datasets import load_iris
    from sklearn.decomposition import PCA
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    return make_pipeline(StandardScaler(), PCA(2), KMeans(3, random_state=0)), load_iris().data


@case("Scale, PCA and KMeans on iris, 100 fits")
def iris_fits(_):
    model, X = iris_pipeline()
    return lambda: [model.fit(X) for _ in range(100)], lambda _: model[-1].inertia_


@case("The same pipeline, 150 one-row predictions")
def one_row(_):
    model, X = iris_pipeline()
    model.fit(X)
    return lambda: [model.predict(row) for row in X[:, None]], lambda found: np.bincount(
        np.ravel(found)
    ).max()
