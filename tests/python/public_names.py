"""Prints all that Hasten's Python interface promises, a name on each line.

After adding a name or an optional argument, write its output to `public_names.txt` beside it.
"""

import dataclasses
import importlib
import importlib.util
import inspect
import pkgutil

import hasten
from hasten._dropin.catalog import COVERED

NEEDS = {"hasten.dask": "distributed", "hasten.spmd": "mpi4py"}
_PROTOCOLS = ("__getitem__", "__len__", "__iter__", "__enter__", "__call__")


def absent_modules():
    return tuple(name for name, needed in NEEDS.items() if not importlib.util.find_spec(needed))


def public_modules():
    names = sorted(found.name for found in pkgutil.iter_modules(hasten.__path__, "hasten."))
    public = [name for name in names if "._" not in name and ".libhasten" not in name]
    return [hasten, *(importlib.import_module(n) for n in public if n not in absent_modules())]


def _signature(function):
    parameters = [
        own.replace(annotation=own.empty)
        for own in inspect.signature(function).parameters.values()
        if own.name != "self" and own.name[0] != "_"
    ]
    return str(inspect.Signature(parameters))


def _is_ours(thing):
    return thing.__module__.partition(".")[0] == "hasten"


def _members(cls):
    """Those that Hasten defines. scikit-learn adds its `set_..._request` to every subclass."""
    names = {name for base in cls.__mro__ if _is_ours(base) for name in vars(base)}
    if dataclasses.is_dataclass(cls):  # Its signature lists them.
        names -= {own.name for own in dataclasses.fields(cls)}
    for name in sorted(names):
        if (name[0] != "_" or name in _PROTOCOLS) and not name.endswith("_request"):
            found = inspect.getattr_static(cls, name, None)
            is_method = inspect.isfunction(found) or isinstance(found, classmethod | staticmethod)
            yield name + (_signature(getattr(cls, name)) if is_method else "")


def _described(module, name):
    thing, path = getattr(module, name), f"{module.__name__}.{name}"
    if name in COVERED and module.__name__ != "hasten.native":
        stock = getattr(importlib.import_module(module.__name__.replace("hasten", "sklearn")), name)
        yield f"{path} as in scikit-learn"
        yield from (f"{path}.{own}" for own in set(dir(thing)) - set(dir(stock)) if own[0] != "_")
    elif thing.__module__ != module.__name__:
        yield f"{path} is {thing.__module__}.{thing.__name__}"
    elif not inspect.isclass(thing):
        yield path + _signature(thing)
    elif issubclass(thing, Exception):
        yield f"{path} extends {thing.__base__.__name__}"
    else:
        yield path + _signature(thing)
        yield from (f"{path}.{member}" for member in _members(thing))


def _attributes():
    """Those of instances, which their classes do not show. Parameters are listed already."""
    boosting, rows = hasten.boosting, ([[0], [1]], [0, 1])

    def fit(kind, **more):
        return kind(n_estimators=1).fit(*rows, verbose=False, **more)

    for own in (
        fit(boosting.BoostingClassifier, eval_set=[rows]),
        fit(boosting.BoostingRegressor, eval_set=[rows]),
        fit(boosting.BoostingRanker, group=[2], eval_set=[rows], eval_group=[[2]]),
        fit(boosting.BoostingRegressor).get_booster(),
        boosting.Checkpoint("path"),
        boosting.EarlyStopping(rounds=1),
        boosting.EvaluationMonitor(),
        boosting.LearningRateScheduler([]),
        hasten.native.NeighborSearch(rows[0]),
        hasten.native.ScoringModel(rows[0], 0),
    ):
        names = vars(own).keys() - inspect.signature(type(own)).parameters.keys()
        path = f"{own.__module__}.{type(own).__name__}"
        yield from (f"{path}.{name}" for name in names if name[0] != "_")


def public_names():
    modules = public_modules()
    lines = [line for own in modules for name in own.__all__ for line in _described(own, name)]
    settings = [f"hasten.set_config({name}=)" for name in hasten.get_config()]
    return sorted({*lines, *_attributes(), *settings})


if __name__ == "__main__":
    print(*public_names(), sep="\n")
