"""Principal components and the truncated SVD."""

from dataclasses import replace

import numpy as np
from amendments import edited
from recipes import BOTH, called, recipe

from families.plain_search import doubles


def _by_component(values):
    """A direction without variance is arbitrary, and must not excuse the others."""
    return values | {f"components_.{i}": row for i, row in enumerate(values.pop("components_", ()))}


@called("documented: directions without variance, or with equal ones, are arbitrary")
def _among_arbitrary_directions(trial, names):
    if trial.method != "fit" or trial.ours.error or trial.stock.error:
        return set()
    X, axes = doubles(trial.case.X.build()), trial.ours.model.components_
    rounding = max(X.shape) * np.finfo(axes.dtype).eps
    if not np.allclose(axes @ axes.T, np.eye(len(axes)), 0, max(8 * rounding, 1e-9)):
        return set()
    centred = X if trial.case.name == "TruncatedSVD" else X - X.mean(0)
    spectrum = np.r_[np.inf, np.linalg.svd(centred, compute_uv=False), np.zeros(X.shape[1])]
    is_tied = -np.diff(spectrum) <= rounding * np.linalg.norm(X, 2)
    if spectrum[1] <= rounding * np.linalg.norm(
        X, 2
    ):  # All that scikit-learn finds is its own error.
        return {name for name in names if name not in ("mean_", "next draw", "random_state.state")}
    tied = [i for i in range(len(axes)) if is_tied[i] or is_tied[i + 1]]
    excused = {f"components_.{i}" for i in tied}
    if tied and trial.case.name == "TruncatedSVD":  # Its variances are not its singular values.
        ours, stock = (
            np.delete(o.model.explained_variance_, tied) for o in (trial.ours, trial.stock)
        )
        if np.allclose(ours, stock, 0, trial.tolerance("explained_variance_")):
            excused |= {"explained_variance_", "explained_variance_ratio_"}
    if np.abs(X - X.mean(0)).max() <= rounding * np.abs(X).max():
        excused.add("explained_variance_ratio_")
        if not trial.ours.model.explained_variance_.any():  # Constant columns have none.
            excused.add("explained_variance_")
    if "result" in names:
        gaps = np.delete(trial.ours.result - trial.stock.result, tied, axis=1)
        excused |= {"result"} if (np.abs(gaps) <= trial.tolerance("result")).all() else set()
    return excused


@called("rounding: eigenvectors of an ill-conditioned covariance")
def _within_perturbation_bound(trial, names):
    """By Davis and Kahan: the matrix's rounding error, over the gap to the next eigenvalue."""
    if trial.method != "fit" or "error" in names or trial.case.name == "TruncatedSVD":
        return set()
    X = doubles(trial.case.X.build())
    values, size = np.linalg.svd(X - X.mean(0), compute_uv=False), np.linalg.norm(X, 2)
    if getattr(trial.stock.model, "_fit_svd_solver", "") == "covariance_eigh":
        values, size = values**2, len(values) * values[0] ** 2
    gaps = -np.diff(np.r_[np.inf, values, -np.inf])
    bounds = np.finfo(float).eps * size / np.minimum(gaps[:-1], gaps[1:])
    return {
        name
        for i, bound in enumerate(bounds)
        if trial.gap(name := f"components_.{i}", trial.ours, trial.stock) <= bound
    }


@called("rounding: the noise variance, as a part of the spectrum")
def _in_the_spectrum(trial, names):
    """It is as exact as the variances; or where those come from an SVD, as the singular values."""
    if "noise_variance_" not in names:
        return set()
    ours, theirs = (float(o.model.noise_variance_) for o in (trial.ours, trial.stock))
    if getattr(trial.stock.model, "_fit_svd_solver", "full") == "full":
        gap = abs(ours**0.5 - theirs**0.5) * trial.case.shape[0] ** 0.5
        return {"noise_variance_"} if gap <= trial.tolerance("singular_values_") else set()
    is_near = abs(ours - theirs) <= trial.tolerance("explained_variance_")
    return {"noise_variance_"} if is_near else set()


@called("rounding: a density under an ill-conditioned covariance")
def _within_rounding_of_products(trial, names):
    if trial.method not in ("score", "score_samples") or "error" in names:
        return set()
    model = trial.stock.model
    gaps, precision = (
        np.abs(doubles(trial.case.queries.build()) - model.mean_),
        model.get_precision(),
    )
    bounds = (
        (gaps @ np.abs(precision) * gaps).sum(1) * len(precision) * np.finfo(precision.dtype).eps
    )
    bounds = bounds.mean() if trial.method == "score" else bounds
    return names if np.all(np.abs(trial.ours.result - trial.stock.result) <= bounds) else set()


@called("no answer: ARPACK fails in scikit-learn")
def where_arpack_fails(trial, names):
    """It does if its products are all zero."""
    return names if "ArpackError" in (trial.stock.error or "") and not trial.ours.error else set()


@called("documented: takes a layout that scikit-learn cannot")
def _with_batch_size(trial):
    """After `partial_fit`, scikit-learn lacks it for a sparse transform."""
    if "batch_size_" not in (trial.stock.error or ""):
        return None
    return edited(trial.case, lambda model: setattr(model, "batch_size_", 1000))


@called("documented: the randomized solver always normalises")
def _normalising(trial):
    if trial.case.parameters.get("power_iteration_normalizer", "auto") not in ("auto", "none"):
        return None
    return _with(trial.case, power_iteration_normalizer="LU") if trial.method == "fit" else None


@called("documented: IncrementalPCA leaves X alone")
def _copying(trial):
    """Otherwise scikit-learn's `fit_transform` centres X twice."""
    return None if trial.case.parameters.get("copy", True) else _with(trial.case, copy=True)


def _with(case, **parameters):
    """For the fit alone: afterwards the model has the parameters that it was given."""
    return replace(case, fitting_parameters=case.fitting_parameters | parameters)


_SPECTRAL = {
    "observe": _by_component,
    "judges": (
        where_arpack_fails,
        _among_arbitrary_directions,
        _within_perturbation_bound,
        _in_the_spectrum,
        _within_rounding_of_products,
    ),
}


def _count(draw, case):
    most = min(case.shape)
    return draw.mostly(int(draw.integers(1, most + 1)), 1, 2, most, most + 1)


def _randomized(draw):
    return draw.some(n_oversamples=[1, 3], power_iteration_normalizer=["QR", "LU", "none"])


@recipe("PCA", amendments=(_normalising,), **_SPECTRAL)
def pca(draw, case):
    solvers = ["auto", "arpack", "covariance_eigh"] + ["full", "randomized"] * (
        not case.X.is_sparse
    )
    case.parameters = (
        {"n_components": draw.mostly(_count(draw, case), None, None, 0.8, "mle", 0)}
        | draw.each(svd_solver=solvers)
        | draw.some(whiten=BOTH, copy=BOTH, iterated_power=[0, 2, 5])
        | _randomized(draw)
    )


@recipe("IncrementalPCA", most_rows=130, amendments=(_with_batch_size, _copying), **_SPECTRAL)
def incremental(draw, case):
    case.parameters = {"n_components": draw.mostly(_count(draw, case), None)} | draw.some(
        whiten=BOTH, copy=BOTH, batch_size=[5, 10, 40]
    )


@recipe("TruncatedSVD", amendments=(_normalising,), **_SPECTRAL)
def truncated(draw, case):
    case.parameters = (
        {"n_components": _count(draw, case)}
        | draw.some(algorithm=["arpack"], n_iter=[0, 1, 3])
        | _randomized(draw)
    )
