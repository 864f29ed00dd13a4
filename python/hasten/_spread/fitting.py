"""One rank's part in a fit, whatever the estimator."""

import copy
import inspect
from collections.abc import Mapping
from typing import Any

import numpy as np

from hasten._dropin.catalog import CATALOG
from hasten._dropin.installer import call_natively, data_methods, replacements
from hasten._dropin.trust import require_trust
from hasten._record import ActiveCall
from hasten._runtime.random import resolve
from hasten._runtime.ranks import Ranks
from hasten._spread import boosting, forests, neighbors
from hasten._spread.source import ROW_PARAMETERS, Source, without_fallback
from hasten._spread.survey import Rules, survey
from hasten.boosting import BoostingClassifier, BoostingRanker, BoostingRegressor

_BOOSTERS = (BoostingClassifier, BoostingRegressor, BoostingRanker)
_RUNNING = ("StandardScaler", "MinMaxScaler", "MaxAbsScaler")
_ANYWHERE = (
    *_RUNNING,
    "Normalizer",
    "EmpiricalCovariance",
    "PCA",
    "KMeans",
    "LinearRegression",
    "Ridge",
    "RidgeClassifier",
    "Lasso",
    "ElasticNet",
    "LogisticRegression",
    "GaussianNB",
    "MultinomialNB",
    "ComplementNB",
    "BernoulliNB",
    "CategoricalNB",
    *(booster.__name__ for booster in _BOOSTERS),
)
_ON_RANKS = ("DBSCAN", *(name for name, entry in CATALOG.items() if entry.adapter == "forest"))


def covered_class(estimator: Any) -> str | None:
    """The name of the class that Hasten knows the estimator as, unless its `fit` is another."""
    for base in type(estimator).__mro__:
        if base in _BOOSTERS:
            stock: Any = base.fit
        elif base.__name__ in CATALOG and base.__module__ == CATALOG[base.__name__].module:
            stock = data_methods(base)["fit"]
        else:
            continue
        return base.__name__ if data_methods(type(estimator)).get("fit") is stock else None
    return None


def require_covered(estimator: Any, is_streamed: bool) -> str:
    name, covered = covered_class(estimator), _ANYWHERE if is_streamed else _ANYWHERE + _ON_RANKS
    if name is None or name not in covered:
        where = "batches" if is_streamed else "ranks"
        hint = "" if is_streamed else " For neighbours, call kneighbors or radius_neighbors."
        raise TypeError(
            f"{type(estimator).__name__} cannot be fitted on {where}. These can, and subclasses "
            f"that keep their fit: {', '.join(covered)}.{hint}"
        )
    return name


def fit(estimator: Any, source: Source, options: Mapping[str, Any]) -> None:
    """`options` are the arguments of `fit` that do not describe the source's rows."""
    ranks = source.ranks
    with ranks.together():
        name = require_covered(estimator, source.is_streamed)
        allowed = set(inspect.signature(estimator.fit).parameters) - {"X", "y", "check_input"}
        for option in (option for option, value in options.items() if value is not None):
            if option not in allowed:
                raise TypeError(f"{name}.fit() takes no {option}")
            if option in ROW_PARAMETERS:
                raise TypeError(
                    f"{option} is given with each batch, as (X, y, {{{option!r}: ...}})"
                )
        start = getattr(estimator, "coef_", None) if vars(estimator).get("warm_start") else None
        ranks.require_same_parameters(estimator, coef_=start)
        twin = copy.copy(estimator)
        seed = _use_first_ranks_draws(ranks, twin)
        with without_fallback():
            if name.startswith("Boosting"):
                boosting.fit(twin, source, options)
            else:
                _fit_covered(name, twin, source, "sample_weight" in allowed)
        source.finish_pass()
    vars(twin).update(seed)
    estimator.__dict__ = vars(twin)


def _use_first_ranks_draws(ranks: Ranks, estimator: Any) -> dict[str, Any]:
    """Returns what to put back afterwards."""
    own = getattr(estimator, "random_state", 0)
    is_global = own is None and not isinstance(estimator, _BOOSTERS)
    if ranks.size == 1 or not (
        is_global or isinstance(own, np.random.RandomState | np.random.Generator)
    ):
        return {}
    first = ranks.of_first(resolve(own))
    if ranks.rank > 0:
        estimator.random_state = first
    return {"random_state": own}


def _fit_covered(name: str, estimator: Any, source: Source, takes_weights: bool) -> None:
    require_trust(name)
    if CATALOG[name].adapter == "forest":
        forests.fit(replacements(name)[1]["fit"], estimator, source)
        return
    with ActiveCall(estimator, name, "fit") as call:
        estimator._validate_params()
        if name == "DBSCAN":
            neighbors.fit_dbscan(estimator, source)
            return
        X, y, weights = survey(source, Rules.of(estimator, takes_weights=takes_weights))
        if name in _RUNNING:
            estimator._reset()
        more = {} if weights is None else {"sample_weight": weights}
        call_natively(name, "partial_fit" if name in _RUNNING else "fit", estimator, X, y, **more)
        call.ran_on("cpu")  # If it took no more than the survey.
