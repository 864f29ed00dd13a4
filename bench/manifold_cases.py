"""Clusters by density, embeddings, and the estimators on a graph of neighbours."""

import data
import floors
import numpy as np
from floors import Work
from registry import DROP_INS, Cases

CASES = Cases(*DROP_INS)
case = CASES.titled


def clusters(X):
    from sklearn.cluster import HDBSCAN

    model = HDBSCAN(min_cluster_size=15, copy=True, n_jobs=-1)
    return lambda: model.fit(X), lambda fitted: fitted.probabilities_.mean()


@case("HDBSCAN, 20,000 x 12 float32", floors.neighbors(2e4, 2e4, 12, 4, 15))
def hdbscan(_):
    return clusters(data.patches(20_000, 2))


@case("HDBSCAN, 5,000 x 192 float32", floors.neighbors(5000, 5000, 192, 4, 15))
def hdbscan_wide(_):
    return clusters(data.patches(5_000, 8))


@case("TSNE, 2,000 x 192 float32", Work(scattered=1000 * 2000 * 91))
def tsne(_):
    from sklearn.manifold import TSNE

    X, model = data.patches(2_000, 8), TSNE(random_state=0, n_jobs=-1)
    return lambda: model.fit(X), lambda fitted: fitted.kl_divergence_


@case("LocalOutlierFactor, 30,000 x 48 float32", floors.neighbors(3e4, 3e4, 48, 4, 20))
def local_outlier_factor(_):
    from sklearn.neighbors import LocalOutlierFactor

    X, model = data.patches(30_000, 4), LocalOutlierFactor(n_jobs=-1)
    return lambda: model.fit(X), lambda fitted: -np.median(fitted.negative_outlier_factor_)


@case("KNeighborsTransformer(15), 20,000 x 192 float32", floors.neighbors(2e4, 2e4, 192, 4, 16))
def k_neighbors_transformer(_):
    from sklearn.neighbors import KNeighborsTransformer

    X, model = data.patches(20_000, 8), KNeighborsTransformer(n_neighbors=15, n_jobs=-1)
    return lambda: model.fit_transform(X), lambda graph: graph.data.mean()
