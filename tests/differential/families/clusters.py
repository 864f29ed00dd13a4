"""k-means, density clusters, mixtures and t-SNE."""

import numpy as np
from recipes import BOTH, recipe

from families.distances import draw_metric
from families.neighbors import ALGORITHMS, draw_radius


def _some_rows(draw, case, count):
    rows = np.nan_to_num(case.X.values[draw.integers(case.shape[0], size=count)].astype(float))
    return rows * draw.normal(1, 0.1, rows.shape)


@recipe("KMeans MiniBatchKMeans")
def kmeans(draw, case):
    count = draw.pick(1, 2, 3, 3, 5, 8)
    case.parameters = {"n_clusters": count, "max_iter": draw.pick(1, 3, 20)} | draw.some(
        init=["random", _some_rows(draw, case, count)],
        n_init=[1, 2],
        tol=[0, 1e-2],
        algorithm=["elkan"],
        copy_x=BOTH,
        batch_size=[7, 32],
        compute_labels=BOTH,
        max_no_improvement=[None, 1],
        init_size=[4, 20],
        reassignment_ratio=[0, 0.3],
    )


@recipe("DBSCAN", most_rows=130)
def dbscan(draw, case):
    case.parameters = (
        {"eps": draw_radius(draw, case), "min_samples": draw.pick(1, 2, 3, 5)}
        | draw_metric(draw, case)
        | draw.some(algorithm=ALGORITHMS, leaf_size=[1, 5])
    )


@recipe("HDBSCAN", most_rows=130)
def hdbscan(draw, case):
    case.parameters = (
        {"min_cluster_size": draw.pick(2, 3, 5), "copy": True}
        | draw_metric(draw, case, takes_power=False)
        | draw.some(
            min_samples=[1, 2, 7],
            cluster_selection_epsilon=[0.0, 1.5],
            max_cluster_size=[6, 20],
            alpha=[0.5, 1.3],
            algorithm=ALGORITHMS,
            cluster_selection_method=["leaf"],
            allow_single_cluster=BOTH,
            store_centers=["centroid", "medoid", "both"],
        )
    )


@recipe("GaussianMixture", most_columns=17)
def mixture(draw, case):
    count = draw.pick(1, 2, 3)
    case.parameters = (
        {"n_components": count}
        | draw.each(covariance_type=["full", "tied", "diag", "spherical"], max_iter=[1, 3, 10])
        | draw.some(
            init_params=["k-means++", "random", "random_from_data"],
            reg_covar=[0, 1e-2],
            tol=[0, 0.1],
            n_init=[1, 2],
            warm_start=BOTH,
            weights_init=[draw.dirichlet(np.ones(count))],
            means_init=[_some_rows(draw, case, count)],
        )
    )


@recipe("TSNE", most_rows=21)
def tsne(draw, case):
    count = draw.pick(1, 2, 2, 3)
    case.parameters = (
        {"n_components": count, "max_iter": draw.pick(250, 260)}
        | draw.each(perplexity=[1.5, 4, 7], learning_rate=["auto", 1e-2, 1e-3, 1e-3])
        | draw.each(init=["pca", "random", draw.normal(size=(case.shape[0], count))])
        | draw_metric(draw, case, takes_power=False)
        | draw.some(
            method=["exact"], angle=[0, 0.8], early_exaggeration=[1, 4], min_grad_norm=[0.1]
        )
    )
