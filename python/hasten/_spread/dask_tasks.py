"""What Dask's workers do, and how the client puts their results together."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import scipy.sparse

from hasten._config import config_context, get_config
from hasten._dropin.catalog import CATALOG
from hasten._dropin.installer import data_methods, replacements
from hasten._runtime.random import resolve
from hasten._runtime.ranks import Ranks
from hasten._spread import fitting
from hasten._spread.booster_rows import take_eval_sets
from hasten._spread.dask_shards import row_range, source_of
from hasten._spread.source import Source
from hasten.boosting._booster import booster_of
from hasten.boosting._estimator import BoostingModel

_PER_ROW = ("labels_", "oob_decision_function_", "oob_prediction_")
_PER_CORE = ("core_sample_indices_", "components_")


def with_sources(work: Callable[..., Any], ranks: Ranks, inputs: list[Any]) -> Any:
    return work(*(source_of(ranks, own) for own in inputs))


def watched_rows(estimator: Any, options: dict[str, Any]) -> Iterator[tuple[Any, dict[str, Any]]]:
    """Each X and what describes its rows. Leaves options that mean the same on any worker."""
    if isinstance(estimator, BoostingModel):
        options["xgb_model"] = booster_of(options.get("xgb_model"))
        for batch in take_eval_sets(options):
            yield batch.X, {"y": batch.y, **batch.params}


def lend_generator(twin: Any) -> Any:
    """The client's generator is the one that a fit draws from, and so travels with it."""
    if hasattr(twin, "random_state") and not isinstance(twin, BoostingModel):
        twin.random_state = resolve(twin.random_state)
    return getattr(twin, "random_state", None)


def fit(estimator: Any, options: dict[str, Any], watched: list[int], *sources: Source) -> Any:
    if watched:
        options = options | {"eval_set": [sources[number] for number in watched]}
    fitting.fit(estimator, sources[0], options)
    state = vars(estimator)
    names = _PER_ROW + (_PER_CORE if _PER_CORE[0] in state else ())
    return estimator if sources[0].ranks.rank == 0 else {n: state[n] for n in names if n in state}


def in_order(parts: Sequence[Any], numbers: Sequence[Any]) -> Any:
    """The ranks' rows, by their numbers."""
    is_sparse = scipy.sparse.issparse(parts[0])
    joined = scipy.sparse.vstack(parts, "csr") if is_sparse else np.concatenate(parts)
    return joined[np.argsort(np.concatenate(numbers), kind="stable")]


def adopt(estimator: Any, generator: Any, results: list[Any], numbers: list[Any]) -> None:
    state = vars(results[0])
    states = [dict(state), *results[1:]]
    for name in state.keys() & _PER_ROW:
        state[name] = in_order([own[name] for own in states], numbers)
    if _PER_CORE[0] in state:
        cores = [rows[own[_PER_CORE[0]]] for own, rows in zip(states, numbers, strict=True)]
        state["core_sample_indices_"] = np.sort(np.concatenate(cores))
        state["components_"] = in_order([own["components_"] for own in states], cores)
    if isinstance(generator, np.random.RandomState):
        generator.set_state(state["random_state"].get_state(legacy=False))
    elif isinstance(generator, np.random.Generator):
        generator.bit_generator.state = state["random_state"].bit_generator.state
    given = {name: vars(estimator)[name] for name in estimator.get_params(False).keys() & state}
    estimator.__dict__ = state | given


class Predictor:
    """A method of a model, with the client's settings. It runs natively with no patch."""

    def __init__(self, model: Any, method: str, params: dict[str, Any]) -> None:
        getattr(model, method)
        self._model, self._method, self._params = model, method, params
        self._config = get_config() | {"progress": False}

    def run(self, X: Any) -> Any:
        call, name = getattr(self._model, self._method), fitting.covered_class(self._model)
        if name in CATALOG:
            stock, methods = replacements(name)
            own = data_methods(type(self._model)).get(self._method)
            if own is not None and own is data_methods(stock).get(self._method):
                call = methods[self._method].__get__(self._model, type(self._model))
        with config_context(**self._config):
            found = call(X, **self._params)
        if isinstance(found, list | tuple):
            raise TypeError(
                f"{self._method} gives several arrays, which one Dask array cannot hold"
            )
        return found.to_numpy() if hasattr(found, "columns") else found


def sample(predictor: Predictor, X: Any) -> Any:
    """A result with no rows, or None if X has none to try."""
    return predictor.run(row_range(X, 0, 1))[:0] if X.shape[0] else None


def predict(predictor: Predictor, X: Any, form: Any) -> Any:
    return predictor.run(X) if X.shape[0] else form
