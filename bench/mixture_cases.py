"""MiniBatchKMeans, GaussianMixture and TruncatedSVD; shaped like cpu_cases.py."""

import data
import numpy as np
from floors import gram, product, sparse_product
from registry import DROP_INS, Cases

CASES = Cases(*DROP_INS)
case = CASES.titled


def mini_batches(X, clusters):
    from sklearn.cluster import MiniBatchKMeans

    model = MiniBatchKMeans(clusters, random_state=0)
    return lambda: model.fit(X), lambda fitted: fitted.inertia_


@case("MiniBatchKMeans, 400,000 x 75 float32, k=200", product(4e5, 75, 4, 100))
def mini_batch(_):
    return mini_batches(data.patches(400_000, 5), 200)


@case("MiniBatchKMeans, 100,000 x 50,000 CSR, k=20", sparse_product(6.5e6, outputs=20))
def mini_batch_sparse(_):
    return mini_batches(data.counts(100_000, 50_000, 80), 20)


def mixture(X, components, **options):
    from sklearn.mixture import GaussianMixture

    model = GaussianMixture(components, max_iter=15, random_state=0, **options)
    return lambda: model.fit(X), lambda fitted: fitted.lower_bound_


@case("GaussianMixture, 40,000 x 27, 10 full covariances", gram(4e4, 27, 8).times(2 * 10 * 15))
def mixture_full(_):
    return mixture(data.patches(40_000, 3, np.float64), 10)


@case(
    "GaussianMixture, 100,000 x 48 float32, 32 diagonal covariances",
    product(1e5, 48, 4, 4 * 32).times(15),
)
def mixture_diagonal(_):
    return mixture(data.patches(100_000, 4), 32, covariance_type="diag", reg_covar=1e-4)


def truncated_svd(X, components, **options):
    from sklearn.decomposition import TruncatedSVD

    model = TruncatedSVD(components, random_state=0, **options)
    return lambda: model.fit_transform(X), lambda _: model.explained_variance_ratio_.sum()


@case("TruncatedSVD(100), 50,000 x 30,000 CSR", sparse_product(3.2e6, outputs=110).times(13))
def svd_sparse(_):
    return truncated_svd(data.counts(50_000, 30_000, 80), 100)


@case("TruncatedSVD(20), arpack, 50,000 x 30,000 CSR", sparse_product(3.2e6).times(2 * 40))
def svd_arpack(_):
    return truncated_svd(data.counts(50_000, 30_000, 80), 20, algorithm="arpack")


@case("TruncatedSVD(30), 100,000 x 300 float32", gram(1e5, 300, 4).plus(product(1e5, 300, 4, 30)))
def svd_dense(_):
    return truncated_svd(data.patches(100_000, 10), 30)
