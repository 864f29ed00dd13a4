"""Replaces scikit-learn's functions from within, so that names imported earlier follow.

Each public function is a wrapper that checks the parameters and calls the real one, which it keeps
in a closure's cell. Only that cell is changed.
"""

import functools
import importlib
import inspect
from collections.abc import Callable
from types import CellType, FunctionType
from typing import Any

from hasten._dropin import patching
from hasten._dropin.catalog import FUNCTIONS
from hasten._dropin.dispatch import dispatch
from hasten._dropin.installer import declining, is_about_sklearn, load_adapter
from hasten._record import Call, Sink, active_call, reporting_to, sinks

Function = Callable[..., Any]


def _public(name: str) -> Any:
    return getattr(importlib.import_module(FUNCTIONS[name].module), name)


@functools.cache
def _cell(name: str) -> tuple[CellType, Function]:
    public = _public(name)
    cell = public.__closure__[public.__code__.co_freevars.index("func")]
    return cell, cell.cell_contents


def stock_function(name: str) -> Function:
    """scikit-learn's own code, which does not check its parameters."""
    return _cell(name)[1]


@functools.cache
def _native(name: str) -> Function:
    """Loaded at the first call, when scikit-learn has finished importing itself."""
    try:
        ours = load_adapter(name).methods[name]
    except (ImportError, AttributeError) as error:
        if not is_about_sklearn(error):
            raise
        return declining(f"this version of scikit-learn is not supported: {error}")
    if [*inspect.signature(ours).parameters] != [
        *inspect.signature(stock_function(name)).parameters
    ]:
        return declining("this version of scikit-learn gives the function other arguments")
    return ours


def _report_fallback(targets: tuple[Sink, ...], call: Call) -> None:
    for sink in targets if call.backend == "sklearn" else ():
        sink(call)


@functools.cache
def replacement(name: str) -> tuple[CellType, Function]:
    """The cell that holds scikit-learn's function, and what is to take its place."""
    cell, stock = _cell(name)

    def recorded(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        # A new object stands in for the estimator, so each call is recorded as its own.
        return dispatch(
            object(),
            name,
            "__call__",
            lambda _: None,
            lambda _, /, *args, **kwargs: _native(name)(*args, **kwargs),
            lambda _, /, *args, **kwargs: stock(*args, **kwargs),
            args,
            kwargs,
        )

    @functools.wraps(stock)
    def replaced(*args: Any, **kwargs: Any) -> Any:
        if (outer := active_call.get()) is None:
            return recorded(args, kwargs)
        if outer.backend == "sklearn":
            return stock(*args, **kwargs)
        # It is a part of an estimator's call, and is worth a record only if it falls back.
        with reporting_to((functools.partial(_report_fallback, sinks()),)):
            return recorded(args, kwargs)

    return cell, replaced


def twin(name: str) -> Any:
    """scikit-learn's function with its checks of the parameters, accelerated without a patch."""
    module = f"hasten.{FUNCTIONS[name].family}"
    importlib.import_module(f"sklearn.{FUNCTIONS[name].family}")
    public, (cell, replaced) = _public(name), replacement(name)
    cells = tuple(CellType(replaced) if c is cell else c for c in public.__closure__)
    function = FunctionType(public.__code__, public.__globals__, closure=cells)
    functools.update_wrapper(function, public).__module__ = module
    patching.follow_into_workers(module)
    return function
