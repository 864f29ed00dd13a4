"""`patch` and `unpatch`.

A class is patched when its module is imported, so a program pays only for the estimators that it
uses, and what it does before importing NumPy, such as setting OMP_NUM_THREADS, still has effect.
"""

import importlib
import sys
from types import CellType
from typing import Any

from hasten._dropin.catalog import COVERED, FINITENESS, FUNCTIONS
from hasten._dropin.import_hook import ImportHook

_WORKERS = "joblib.parallel"
_ABSENT = object()

_wanted: set[str] = set()
# For each that is patched, and joblib: the class, cell or module, and what it held by each name.
_undo: dict[str, tuple[Any, dict[str, Any]]] = {}
subclass_modules: set[str] = set()


def _replace(key: str, owner: object, methods: dict[str, Any]) -> None:
    held = {"cell_contents": owner.cell_contents} if isinstance(owner, CellType) else vars(owner)
    originals = {name: held.get(name, _ABSENT) for name in methods}
    if _undo.setdefault(key, (owner, originals))[1] is originals:
        for name, method in methods.items():
            setattr(owner, name, method)


def _restore(key: str) -> None:
    owner, originals = _undo.pop(key, (None, {}))
    for name, original in originals.items():
        if original is _ABSENT:
            delattr(owner, name)
        else:
            setattr(owner, name, original)


def _on_import(module: str) -> None:
    if module == _WORKERS:
        if _WORKERS not in _undo and (parallel := getattr(sys.modules[module], "Parallel", None)):
            carry = importlib.import_module("hasten._dropin.workers").carrying_settings
            _replace(_WORKERS, parallel, {"__call__": carry(parallel.__call__)})
        return
    for name in sorted(_wanted - _undo.keys()):
        if COVERED[name].module != module or not hasattr(sys.modules[module], name):
            continue
        if name == FINITENESS:
            finiteness = importlib.import_module("hasten._dropin.finiteness")
            if stock := getattr(sys.modules[module], finiteness.HELPER, None):
                _replace(
                    name, sys.modules[module], {finiteness.HELPER: finiteness.checking_first(stock)}
                )
        elif name in FUNCTIONS:
            cell, function = importlib.import_module("hasten._dropin.functions").replacement(name)
            if cell is not None:
                _replace(name, cell, {"cell_contents": function})
        else:
            _replace(name, *importlib.import_module("hasten._dropin.installer").replacements(name))


_hook = ImportHook({_WORKERS, *(entry.module for entry in COVERED.values())}, _on_import)


def set_patched(names: set[str]) -> None:
    _wanted.intersection_update(names)
    _wanted.update(names)
    active = bool(names or subclass_modules)
    kept = names | {_WORKERS} if active else set()
    for key in _undo.keys() - kept:
        _restore(key)
    _hook.set_active(active)
    for module in [_WORKERS, *(COVERED[name].module for name in names)] if active else []:
        if module in sys.modules:
            _on_import(module)


def patched() -> set[str]:
    return set(_wanted)


def follow_into_workers(module: str) -> None:
    """Hasten's subclasses need the settings and the record carried to joblib's workers too."""
    subclass_modules.add(module)
    set_patched(patched())


def _chosen(names: tuple[str, ...]) -> set[str]:
    for name in names:
        if not isinstance(name, str) or name not in COVERED:
            raise ValueError(
                f"Hasten has no estimator or function {name!r}; it has {', '.join(COVERED)}"
            )
    return set(names or COVERED)


def patch(*names: str) -> None:
    """Accelerate the named estimators or functions, such as "KMeans", or all that Hasten covers.

    It makes no difference whether scikit-learn was imported before or is imported after.
    """
    set_patched(patched() | _chosen(names))


def unpatch(*names: str) -> None:
    """Give the named estimators or functions, or all of them, their own code back."""
    set_patched(patched() - _chosen(names))
