"""Scalers and the covariance."""

import numpy as np
from recipes import BOTH, called, recipe


@recipe("StandardScaler")
def standard(draw, case):
    case.parameters = draw.some(with_std=BOTH, copy=BOTH)
    case.parameters["with_mean"] = draw.chance(0.1 if case.X.is_sparse else 0.8)


@recipe("MinMaxScaler MaxAbsScaler")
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


@recipe("EmpiricalCovariance", amendments=(_as_floats,), judges=(_of_huge_constants,))
def covariance(draw, case):
    case.parameters = draw.some(store_precision=BOTH, assume_centered=BOTH)
