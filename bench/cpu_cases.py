"""The headline cases on the CPU."""

import data
import floors
import numpy as np
from floors import Work, gram, product, sparse_product
from registry import DROP_INS, Cases

CASES = Cases(*DROP_INS)
case = CASES.titled


def kmeans(X, clusters, **options):
    from sklearn.cluster import KMeans

    model = KMeans(clusters, tol=0, random_state=0, **options)
    return lambda: model.fit(X), lambda fitted: fitted.inertia_


def variance_kept(model, work):
    return work, lambda _: model.explained_variance_ratio_.sum()


@case("KMeans, 60,000 x 768 float32, k=100", product(60e3, 768, 4, 100))
def kmeans_wide(_):
    X = data.patches(60_000, 16)
    return kmeans(X, 100, init=X[:100], max_iter=50)


@case("KMeans, 1,000,000 x 20, k=64", product(1e6, 20, 8, 64))
def kmeans_tall(_):
    return kmeans(data.correlated(1_000_000, 20), 64, max_iter=30)


@case("KMeans, 100,000 x 20,000 CSR, k=20", sparse_product(6.5e6, outputs=20).times(20))
def kmeans_sparse(_):
    return kmeans(data.counts(100_000, 20_000, 80), 20, init="random", n_init=1, max_iter=20)


@case("PCA(50), 60,000 x 768 float32", gram(60e3, 768, 4).plus(product(60e3, 768, 4, 50)))
def pca(_):
    from sklearn.decomposition import PCA

    X, model = data.patches(60_000, 16), PCA(50)
    return variance_kept(model, lambda: model.fit_transform(X))


@case("PCA(50), randomized, 20,000 x 3,072 float32", product(20e3, 3072, 4, 60).times(16))
def pca_randomized(_):
    from sklearn.decomposition import PCA

    X, model = data.patches(20_000, 32), PCA(50, random_state=0)
    return variance_kept(model, lambda: model.fit(X))


@case("IncrementalPCA(20), 500,000 x 100 float32", gram(5e5, 100, 4))
def incremental_pca(_):
    from sklearn.decomposition import IncrementalPCA

    X, model = data.correlated(500_000, 100, np.float32), IncrementalPCA(20, batch_size=10_000)
    return variance_kept(model, lambda: model.fit(X))


@case("EmpiricalCovariance, 1,000,000 x 100", gram(1e6, 100, 8))
def covariance(_):
    from sklearn.covariance import EmpiricalCovariance

    X = data.correlated(1_000_000, 100)
    return lambda: EmpiricalCovariance().fit(X), lambda fitted: np.trace(fitted.precision_)


@case("StandardScaler, 2,000,000 x 50 float32", Work(read=2 * 4e8, written=4e8))
def scaler(_):
    from sklearn.preprocessing import StandardScaler

    X = data.correlated(2_000_000, 50, np.float32)
    return lambda: StandardScaler().fit_transform(X), lambda scaled: abs(scaled[:1000]).mean()


def fit_and_score(model, X, y):
    return lambda: model.fit(X, y), lambda fitted: fitted.score(X[:20_000], y[:20_000])


@case("LinearRegression, 1,000,000 x 100, weighted", gram(1e6, 100, 8))
def linear(_):
    from sklearn.linear_model import LinearRegression

    X = data.correlated(1_000_000, 100)
    y, weights = data.responses(X), np.abs(X[:, 0])
    return lambda: LinearRegression().fit(X, y, weights), lambda fitted: fitted.score(X, y)


@case("Ridge, 200,000 x 500 float32", gram(2e5, 500, 4))
def ridge(_):
    from sklearn.linear_model import Ridge

    X = data.correlated(200_000, 500, np.float32)
    return fit_and_score(Ridge(), X, data.responses(X))


@case("Lasso, 200,000 x 300", gram(2e5, 300, 8))
def lasso_tall(_):
    from sklearn.linear_model import Lasso

    X = data.correlated(200_000, 300)
    return fit_and_score(Lasso(0.005), X, data.responses(X))


@case("ElasticNet, 768 x 10,000", product(768, 1e4, 8).times(2))
def elasticnet_wide(_):
    from sklearn.linear_model import ElasticNet

    atoms = data.patches(10_002, 16, np.float64)
    return fit_and_score(ElasticNet(5e-4, l1_ratio=0.8, max_iter=10_000), atoms[2:].T, atoms[0])


@case("Lasso, 100,000 x 20,000 CSR", sparse_product(6.5e6).times(2))
def lasso_sparse(_):
    from sklearn.linear_model import Lasso

    X = data.counts(100_000, 20_000, 80)
    return fit_and_score(Lasso(2e-4), X, data.responses(X))


@case(
    "LogisticRegression, 60,000 x 768 float32, 10 classes, 100 steps",
    product(60e3, 768, 4, 20).times(100),
)
def logistic(_):
    from sklearn.linear_model import LogisticRegression

    X = data.patches(60_000, 16)
    return fit_and_score(LogisticRegression(), X, data.classes(X, 10))


@case(
    "LogisticRegression, 200,000 x 50,000 CSR",
    sparse_product(16e6).plus(Work(scattered=16e6)).times(100),
)
def logistic_sparse(_):
    from sklearn.linear_model import LogisticRegression

    X = data.counts(200_000, 50_000, 100)
    return fit_and_score(LogisticRegression(C=0.1), X, data.classes(X, 2))


@case("LogisticRegression, L1 by liblinear, 100,000 x 20,000 CSR", sparse_product(6.5e6).times(2))
def logistic_l1(_):
    from sklearn.linear_model import LogisticRegression

    X = data.counts(100_000, 20_000, 80)
    model = LogisticRegression(C=0.1, l1_ratio=1, solver="liblinear")
    return fit_and_score(model, X, data.classes(X, 2))


def fit_and_predict(model, X, y):
    return lambda: model.fit(X, y).predict(X), lambda predicted: np.mean(predicted == y)


@case(
    "GaussianNB, 60,000 x 768 float32, fit and predict",
    product(60e3, 768, 4).plus(product(60e3, 768, 4, 20)),
)
def gaussian_nb(_):
    from sklearn.naive_bayes import GaussianNB

    X = data.patches(60_000, 16)
    return fit_and_predict(GaussianNB(), X, data.classes(X, 10))


@case(
    "MultinomialNB, 200,000 x 50,000 CSR, fit and predict", sparse_product(16e6, outputs=5).times(2)
)
def multinomial_nb(_):
    from sklearn.naive_bayes import MultinomialNB

    X = data.counts(200_000, 50_000, 100)
    return fit_and_predict(MultinomialNB(), X, data.classes(X, 10))


@case(
    "NearestNeighbors, 40,000 x 768 float32, 4,000 queries",
    floors.neighbors(40e3, 4000, 768, 4, 10),
)
def neighbors_wide(_):
    from sklearn.neighbors import NearestNeighbors

    X, model = data.patches(44_000, 16), NearestNeighbors(n_neighbors=10)
    return lambda: model.fit(X[4000:]).kneighbors(X[:4000]), lambda found: found[0].mean()


@case("NearestNeighbors, 100,000 x 64 of full rank, 5,000 queries", Work(single=1e5 * 5000 * 64))
def neighbors_full(_):
    from sklearn.neighbors import NearestNeighbors

    X, model = data.correlated(105_000, 64), NearestNeighbors(n_neighbors=10)
    return lambda: model.fit(X[5000:]).kneighbors(X[:5000]), lambda found: found[0].mean()


@case(
    "KNeighborsClassifier, 300,000 x 4, fit and predict",
    floors.neighbors(3e5, 3e5, 4, 8, 5).plus(Work(scattered=3e5 * 2 * 18)),
)
def neighbors_low(_):
    from sklearn.neighbors import KNeighborsClassifier

    X = data.correlated(300_000, 5)
    return fit_and_predict(KNeighborsClassifier(n_jobs=-1), X[:, 1:].copy(), data.classes(X, 3))


@case("DBSCAN, 100,000 x 3", Work(scattered=1e5 * 17))
def dbscan(_):
    from sklearn.cluster import DBSCAN

    X = data.correlated(100_000, 3)
    return lambda: DBSCAN(0.15, n_jobs=-1).fit(X), lambda fitted: fitted.labels_.max() + 1


@case("SVC, 6,000 x 192 float32, 5 classes, fit and predict", product(6000, 192, 4, 2 * 3000))
def svc(_):
    from sklearn.svm import SVC

    X = data.patches(6000, 8)
    return fit_and_predict(SVC(), X, data.classes(X, 5))


@case("SVR, 10,000 x 20", product(1e4, 20, 8, 8000 / 2))
def svr(_):
    from sklearn.svm import SVR

    X = data.correlated(10_000, 20)
    y = data.responses(X)
    return lambda: SVR().fit(X, y), lambda fitted: fitted.score(X[:1000], y[:1000])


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


def forest(kind, X, y, contender, bins=None, **options):
    from sklearn import ensemble

    if contender == "hasten":
        import hasten

        hasten.set_config(forest_bins=bins)
    model = getattr(ensemble, kind)(n_jobs=floors.threads(), random_state=0, **options)
    train, test = (X[5000:], y[5000:]), (X[:5000], y[:5000])
    return lambda: model.fit(*train), lambda fitted: fitted.score(*test)


@case("RandomForestClassifier(40), 60,000 x 40 float32, 5 classes", floors.forest(38e3, 6, 40))
def forest_classifier(contender, bins=None):
    X = data.correlated(65_000, 40, np.float32)
    return forest("RandomForestClassifier", X, data.classes(X, 5), contender, bins, n_estimators=40)


@case("The same, with forest_bins=256", floors.forest(38e3, 6, 40))
def forest_binned(contender):
    return forest_classifier(contender, 256)


@case("ExtraTreesRegressor(20), 40,000 x 20", floors.forest(40e3, 20, 20))
def extra_trees(contender):
    X = data.correlated(45_000, 20)
    return forest("ExtraTreesRegressor", X, data.responses(X), contender, n_estimators=20)


@case("RandomForestClassifier(10), 20,000 x 20,000 CSR", floors.forest(13e3, 1, 10))
def forest_sparse(contender):
    X = data.counts(25_000, 20_000, 50)
    return forest("RandomForestClassifier", X, data.classes(X, 2), contender, n_estimators=10)


@case("RandomForestRegressor(50).predict, 100,000 x 20", Work(scattered=1e5 * 50 * 13))
def forest_predict(contender):
    X = data.correlated(100_000, 20)
    y = data.responses(X)
    model = forest("RandomForestRegressor", X[:15_000], y[:15_000], contender, n_estimators=50)[0]()
    return lambda: model.predict(X), lambda found: np.mean((found - y) ** 2)
