"""Gaussian mixtures."""

from dataclasses import replace

import numpy as np
from recipes import BOTH, called, recipe
from sklearn.mixture import _gaussian_mixture as stock
from trials import within_spread

from families.kmeans import some_rows


def _variances(shares, X, sizes, means, regularization, **_):
    """The last term is from the tiny size that scikit-learn adds to each component."""
    squares = np.einsum("nk,nkd->kd", shares, (X[:, None] - means) ** 2)
    spare = 10 * np.finfo(shares.dtype).eps * means**2
    return (squares + spare) / sizes[:, None] + regularization


def _tied_covariance(shares, X, sizes, means, regularization, **_):
    gaps = X[:, None] - means
    products = np.einsum("nk,nkd,nke->de", shares, gaps, gaps)
    spare = 10 * np.finfo(shares.dtype).eps * means.T @ means
    unshared = (X.T * (1 - shares.sum(1)).round(5)) @ X
    return (products + spare + unshared) / sizes.sum() + regularization * np.eye(
        X.shape[1], dtype=X.dtype
    )


def _log_densities(X, means, factors, kind, expanding=stock._estimate_log_gaussian_prob, **options):
    """Each component sees the rows about its own mean."""
    own = [factors if kind == "tied" else factors[[k]] for k in range(len(means))]
    columns = [
        expanding(X - mean, 0 * mean[None], part, kind, **options)
        for mean, part in zip(means, own, strict=True)
    ]
    return np.hstack(columns).astype(expanding(X, means, factors, kind, **options).dtype)


@called("documented: a mixture's sums are about its means")
def _about_the_means(trial):
    patches = (
        (stock, "_estimate_gaussian_covariances_diag", _variances),
        (stock, "_estimate_gaussian_covariances_tied", _tied_covariance),
        (stock, "_estimate_log_gaussian_prob", _log_densities),
    )
    is_wide = trial.case.X.values.dtype != np.float32
    return replace(trial.case, stock_patches=patches) if is_wide and trial.ours.is_native else None


@called("rounding: within scikit-learn's own spread")
def _within_spread_as_it_is(trial, names):
    case = replace(trial.case, stock_patches=())
    return within_spread(replace(trial, case=case, stock=trial.rerun(case)), names)


@called("documented: integers are scored as float64")
def _scored_as_floats(trial):
    queries = trial.case.queries
    if trial.method == "fit" or queries.values.dtype.kind == "f":
        return None
    return replace(trial.case, queries=queries.holding(queries.values.astype(float)))


@recipe(
    "GaussianMixture",
    most_columns=17,
    amendments=(_scored_as_floats, _about_the_means),
    judges=(_within_spread_as_it_is,),
)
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
            means_init=[some_rows(draw, case, count)],
        )
    )
