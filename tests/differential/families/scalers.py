"""Scalers and the covariance."""

import numpy as np
from amendments import edited
from judges import is_finite
from recipes import BOTH, called, recipe


@recipe("StandardScaler")
def standard(draw, case):
    case.parameters = draw.some(with_std=BOTH, copy=BOTH)
    case.parameters["with_mean"] = draw.chance(0.1 if case.X.is_sparse else 0.8)


@called("float32: as near the float64 answer")
def _with_unrounded_scales(trial):
    def refit(model):
        model.fit(np.array([model.data_min_, model.data_max_], float))
        vars(model).update(names)

    model = trial.ours.model
    if trial.method == "fit" or getattr(model, "min_", np.empty(0)).dtype != np.float32:
        return None
    names = {key: value for key, value in vars(model).items() if key == "feature_names_in_"}
    return (
        edited(trial.case, refit)
        if trial.ours.values.get("result", np.float32()).dtype == float
        else None
    )


@recipe("MinMaxScaler MaxAbsScaler", amendments=(_with_unrounded_scales,))
def extremes(draw, case):
    case.parameters = draw.some(feature_range=[(-1, 1), (2, 2.5), (1, 0)], clip=BOTH, copy=BOTH)


@recipe("RobustScaler")
def robust(draw, case):
    case.parameters = draw.some(
        with_scaling=BOTH,
        quantile_range=[(0, 100), (10, 60.5), (50, 50), (70, 30)],
        unit_variance=BOTH,
        copy=BOTH,
    )
    case.parameters["with_centering"] = draw.chance(0.1 if case.X.is_sparse else 0.8)


@recipe("Normalizer")
def normalizer(draw, case):
    case.parameters = draw.each(norm=["l1", "l2", "max"]) | draw.some(copy=BOTH)


@called("documented: integers are multiplied as float64")
def _as_floats(trial):
    def converted(data):
        return data if data.values.dtype.kind == "f" else data.holding(data.values.astype(float))

    return trial.case.mapped(converted) if trial.case.X.values.dtype.kind != "f" else None


@called("no answer: scikit-learn's rounding errors overflow")
def _of_huge_constants(trial, names):
    X = trial.case.X.values
    overflows = "infinity" in (trial.stock.error or "") and np.isfinite(X).all()
    is_right = not trial.ours.error and (X[0] == X).all() and not trial.ours.model.covariance_.any()
    return names if overflows and is_right else set()


@called("rounding: nearer the exact inverse")
def _nearer_the_inverse(trial, names):
    """That of the correlations is accurate whatever the columns' scales."""
    if "precision_" not in names:
        return set()
    scales = np.sqrt(np.diag(trial.stock.model.covariance_))
    scales = np.outer(scales, scales)
    if not scales.all() or not np.isfinite(scales).all():
        return set()
    exact = np.linalg.pinv(trial.stock.model.covariance_ / scales) / scales
    ours, theirs = (np.abs(o.model.precision_ - exact).max() for o in (trial.ours, trial.stock))
    return {"precision_"} if ours < theirs / 2 else set()


@called("rounding: the inverse of an ill-conditioned covariance")
def _within_perturbation_bound(trial, names):
    """An eigenvalue is as exact as the largest, and below that size it counts as zero."""
    if "precision_" not in names or not is_finite(trial.stock):
        return set()
    values = np.linalg.eigvalsh(trial.stock.model.covariance_)
    noise = len(values) * np.finfo(values.dtype).eps * values[-1]
    least = values[values > noise / 2].min(initial=np.inf)
    bound = np.inf if least < 2 * noise else noise / least**2
    return {"precision_"} if trial.gap("precision_", trial.ours, trial.stock) <= bound else set()


@recipe(
    "EmpiricalCovariance",
    amendments=(_as_floats,),
    judges=(_of_huge_constants, _nearer_the_inverse),
    last_judges=(_within_perturbation_bound,),
)
def covariance(draw, case):
    case.parameters = draw.some(store_precision=BOTH, assume_centered=BOTH)
