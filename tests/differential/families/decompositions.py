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
    if not np.allclose(axes @ axes.T, np.eye(len(axes)), 0, 8 * rounding):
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
    if "result" in names:
        gaps = np.delete(trial.ours.result - trial.stock.result, tied, axis=1)
        excused |= {"result"} if (np.abs(gaps) <= trial.tolerance("result")).all() else set()
    return excused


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


_SPECTRAL = {"observe": _by_component, "judges": (where_arpack_fails, _among_arbitrary_directions)}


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
