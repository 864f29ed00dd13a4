"""Gaussian mixtures."""

from dataclasses import replace

import numpy as np
from flattening import distance
from judges import nudged, within_spread
from recipes import BOTH, called, recipe
from scipy.spatial.distance import cdist
from sklearn.mixture import _gaussian_mixture as stock

from families.kmeans import some_rows


def _variances(shares, X, sizes, means, regularization, **_):
    """The last term is from the tiny size that scikit-learn adds to each component."""
    squares = np.einsum("nk,nkd->kd", shares, (X[:, None] - means) ** 2)
    spare = 10 * float(np.finfo(shares.dtype).eps) * means**2
    return (squares + spare) / sizes[:, None] + regularization


def _tied_covariance(shares, X, sizes, means, regularization, **_):
    gaps = X[:, None] - means
    products = np.einsum("nk,nkd,nke->de", shares, gaps, gaps)
    spare = 10 * float(np.finfo(shares.dtype).eps) * means.T @ means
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
    return replace(trial.case, stock_patches=patches) if trial.ours.is_native else None


@called("documented: of runs whose bounds tie, another may win")
def _in_another_order(trial, names):
    if (
        trial.method != "fit"
        or "error" in names
        or "lower_bound_" in names
        or trial.ours.model.n_init == 1
    ):
        return set()
    ours, theirs = trial.ours.model, trial.stock.model
    order = cdist(theirs.means_, ours.means_).argmin(1)
    for name in ("means_", "weights_", "covariances_"):
        is_shared = name == "covariances_" and ours.covariance_type == "tied"
        found = getattr(ours, name) if is_shared else getattr(ours, name)[order]
        if distance(found, getattr(theirs, name)) > trial.tolerance(name):
            return set()
    return names - {"next draw", "random_state.state"}


@called("rounding: the inverse of an ill-conditioned covariance")
def _inverting_its_covariances(trial, names):
    """The covariances are judged on their own."""
    model, inverses = trial.ours.model, {"precisions_", "precisions_cholesky_"}
    if not names & inverses or model.covariance_type not in ("full", "tied"):
        return set()
    factors = model.precisions_cholesky_
    products = (
        model.precisions_ @ model.covariances_,
        factors.swapaxes(-1, -2) @ model.covariances_ @ factors,
    )
    slack = 64 * np.finfo(factors.dtype).eps * np.linalg.cond(model.covariances_).max()
    if not (slack < 1e-3 and np.allclose(products, np.eye(factors.shape[-1]), 0, slack)):
        return set()
    return inverses


@called("rounding: a density under an ill-conditioned covariance")
def _in_the_densities(trial, names):
    bounds = {name for name in names if name.startswith("lower_bound")}
    if bounds != names or trial.ours.model.covariance_type not in ("full", "tied"):
        return set()
    # The worst of any iteration, when a component may have held the farthest rows.
    spread, least = (
        np.ptp(trial.case.X.values.astype(float), axis=0).max(),
        trial.ours.model.reg_covar,
    )
    slack = min(np.finfo(float).eps * spread**2 / (least or 1e-300), 1e-6)
    return {name for name in bounds if trial.gap(name, trial.ours, trial.stock) <= slack}


@called("rounding: a covariance that is singular in exact arithmetic")
def _from_single_rows(trial, names):
    """It starts from one row, or ends on too few, and `reg_covar` is lost in the rounding."""
    errors = [own.error for own in (trial.ours, trial.stock) if own.error]
    if trial.method != "fit" or not all("ill-defined" in error for error in errors):
        return set()
    X, options = trial.case.X.values, trial.case.parameters
    eps = 64 * np.finfo(np.float32 if X.dtype == np.float32 else float).eps
    noise = np.square(eps * np.abs(X.astype(float)).max())
    if options.get("reg_covar", 1e-6) > noise:
        return set()
    if options.get("init_params") in ("k-means++", "random_from_data"):
        return names
    model = (trial.stock if trial.ours.error else trial.ours).model
    is_matrix = model.covariance_type in ("full", "tied")
    values = np.linalg.eigvalsh(model.covariances_) if is_matrix else model.covariances_
    return names if values.min() < max(noise, eps * values.max() * is_matrix) else set()


def _blurred(case, draw):
    """A tied covariance is a difference of squares, whose rounding the last bits of X may miss."""

    def tied(shares, X, *others, estimate=stock._estimate_gaussian_covariances_tied, **options):
        errors = draw.uniform(-1, 1) * np.finfo(X.dtype).eps * np.square(X).mean(0)
        return estimate(shares, X, *others, **options) + np.diag(errors).astype(X.dtype)

    patch = stock, "_estimate_gaussian_covariances_tied", tied
    return replace(nudged(case, draw), stock_patches=(patch,) if draw.chance(0.5) else ())


@called("rounding: within scikit-learn's own spread")
def _within_spread_as_it_is(trial, names):
    case = replace(trial.case, stock_patches=())
    return within_spread(replace(trial, case=case, stock=trial.rerun(case)), names, _blurred)


@called("documented: integers are scored as float64")
def _scored_as_floats(trial):
    queries = trial.case.queries
    if queries.form == "mixed frame" and queries.values.shape[1] == 1:
        queries = replace(queries, values=queries.values > 0, form="frame")
    if trial.method == "fit" or queries.values.dtype.kind == "f":
        return None
    return replace(trial.case, queries=queries.holding(queries.values.astype(float)))


@recipe(
    "GaussianMixture",
    most_columns=17,
    amendments=(_scored_as_floats, _about_the_means),
    judges=(
        _from_single_rows,
        _in_another_order,
        _inverting_its_covariances,
        _within_spread_as_it_is,
    ),
    last_judges=(_in_the_densities,),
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
