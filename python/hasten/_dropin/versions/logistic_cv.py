"""How each version of `LogisticRegressionCV` reads its candidates, ranks them and shows them."""

from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from hasten import native
from hasten._dropin.adapter import Reject
from hasten._dropin.versions import VERSION
from hasten._dropin.versions.logistic import HAS_ALPHA, HAS_SCHEMES
from hasten._runtime.tables import Doubles

TELLS_SCORER_OF_CLASSES = VERSION >= (1, 9)


class Grid:
    """`values` and `ratios` are as the attributes show them; `strengths` and `shares` apply."""

    def __init__(self, estimator: Any, dtype: Any) -> None:
        self.dtype = dtype if HAS_ALPHA else np.float64
        self.of_alphas = isinstance(estimator.Cs, str)
        self._read_values(estimator.alphas if self.of_alphas else estimator.Cs)
        self._read_ratios(estimator.l1_ratios, getattr(estimator, "penalty", "elasticnet"))

    def _read_values(self, given: Any) -> None:
        ends = (4, -4) if self.of_alphas else (-4, 4)
        values = (
            np.logspace(*ends, int(given)) if isinstance(given, Integral) else np.asarray(given)
        )
        if values.ndim != 1 or values.dtype.kind not in "fiu" or values.size == 0:
            raise Reject("the candidates are not a list of numbers")
        with np.errstate(divide="ignore"):
            self.strengths = values.astype(np.float64) if self.of_alphas else 1 / values
        if not 0 <= self.strengths.min() <= self.strengths.max() < np.inf:
            raise Reject("a candidate is out of range")
        self.values = values.astype(self.dtype) if HAS_ALPHA else values

    def _read_ratios(self, given: Any, penalty: str) -> None:
        self.has_ratios = not (given is None or isinstance(given, str))
        is_ignored = HAS_SCHEMES and penalty != "elasticnet"
        self.ratios = np.asarray(given if self.has_ratios and not is_ignored else [None])
        if self.ratios.ndim != 1 or self.ratios.size == 0:
            raise Reject("l1_ratios is not a list")
        if penalty == "deprecated":
            is_l2 = not self.has_ratios or (self.ratios == 0).all()
            penalty = "l2" if is_l2 else "l1" if (self.ratios == 1).all() else "elasticnet"
        self.is_mixed = penalty == "elasticnet"
        fixed = np.full(len(self.ratios), float(penalty == "l1"))
        self.shares = self.ratios.astype(np.float64) if self.is_mixed else fixed

    def best(self, scores: Doubles) -> tuple[Any, Any]:
        """The places of each fold's ratio and value. Among equals the first value wins; or before
        1.8, the first ratio."""
        folds, ratios, values = scores.shape
        if VERSION < (1, 8):
            return np.divmod(scores.reshape(folds, -1).argmax(1), values)
        return np.divmod(scores.swapaxes(1, 2).reshape(folds, -1).argmax(1), ratios)[::-1]

    def mean_ratio(self, places: Any) -> Any:
        """What is shown without a refit."""
        return self.ratios[places].mean() if self.is_mixed else 0.0 if VERSION >= (1, 9) else None


class Choice(NamedTuple):
    paths: native.LogisticPaths
    parameters: Doubles
    value: Any
    ratio: Any


def split_labels(y: Any, labels: Any, dtype: Any) -> Any:
    """What the splitter is shown."""
    return labels if HAS_SCHEMES else labels.astype(dtype) if HAS_ALPHA else y


def scored_labels(y: Any, classes: Any, labels: Any, count: int, dtype: Any) -> tuple[Any, Any]:
    """The labels and the classes that the scorer is shown, for one fit."""
    if HAS_ALPHA:
        return labels.astype(dtype), np.arange(count, dtype=dtype)
    if not HAS_SCHEMES:
        return y, classes
    if count == 2:
        return 2 * labels.astype(np.float64) - 1, np.array([-1, 1])
    return labels.astype(np.intp), np.arange(count)


def _set_values(estimator: Any, grid: Grid, chosen: Any, is_legacy: bool) -> None:
    def shown(values: Any) -> Any:
        return values if is_legacy else float(values[0])

    if not HAS_ALPHA:
        estimator.Cs_, estimator.C_ = grid.values, shown(chosen)
        return
    with np.errstate(divide="ignore"):
        own, inverse = (grid.values, shown(chosen)), (1 / grid.values, shown(1 / chosen))
    (estimator.alphas_, estimator.alpha_), (estimator._Cs_, estimator._C_) = (
        (own, inverse) if grid.of_alphas else (inverse, own)
    )


def set_attributes(estimator: Any, grid: Grid, choices: list[Choice]) -> None:
    """There is one choice for all classes, or one for each."""
    dtype = np.float64 if estimator.solver == "liblinear" else grid.dtype
    w = np.concatenate([choice.parameters for choice in choices])
    estimator.coef_, estimator.intercept_ = w[:, :-1].astype(dtype), w[:, -1].astype(grid.dtype)
    paths = np.concatenate([choice.paths.parameters for choice in choices], axis=3, dtype=dtype)
    paths = paths if estimator.fit_intercept else paths[..., :-1]
    iterations = [
        np.minimum(c.paths.iterations, estimator.max_iter).astype(np.int32) for c in choices
    ]
    classes = estimator.classes_[1:] if len(estimator.classes_) == 2 else estimator.classes_
    own = dict(zip(classes, choices * (len(classes) // len(choices)), strict=True))
    asked = getattr(estimator, "use_legacy_attributes", True)
    is_legacy = not HAS_ALPHA if isinstance(asked, str) else asked
    _set_values(estimator, grid, np.array([choice.value for choice in own.values()]), is_legacy)
    estimator.l1_ratios_ = grid.ratios.astype(grid.dtype) if HAS_ALPHA else grid.ratios
    if not is_legacy:
        found, ratio = choices[0].paths, choices[0].ratio
        if grid.has_ratios and ratio is None:
            raise Reject("without a refit, there is no ratio to report")
        estimator.l1_ratio_ = float(ratio if grid.has_ratios else estimator.penalty == "l1")
        estimator.coefs_paths_, estimator.n_iter_ = paths, iterations[0]
        estimator.scores_ = found.scores.astype(grid.dtype)
        return

    def by_value(values: Any) -> Any:
        return values.swapaxes(1, 2) if grid.has_ratios else values[:, 0]

    ratios = [choice.ratio for choice in own.values()]
    estimator.l1_ratio_ = np.array(ratios, np.float64 if HAS_ALPHA else None)
    estimator.coefs_paths_ = {name: by_value(paths[:, :, :, k]) for k, name in enumerate(classes)}
    estimator.scores_ = {
        name: by_value(choice.paths.scores).astype(grid.dtype) for name, choice in own.items()
    }
    estimator.n_iter_ = np.stack([*map(by_value, iterations)])
