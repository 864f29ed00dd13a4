"""Replaces scikit-learn's functions from within, so that names imported earlier follow.

Each public function is a wrapper that checks the parameters and calls the real one, which it keeps
in a closure's cell. Only that cell is changed. A function without one is left as it is.
"""

import functools
import importlib
import inspect
from types import CellType, FunctionType
from typing import Any

from hasten._dropin import patching
from hasten._dropin.adapter import OTHER_ARGUMENTS, Adapter
from hasten._dropin.catalog import COVERED, FUNCTIONS
from hasten._dropin.dispatch import Function, dispatch
from hasten._dropin.installer import at_first_call, declining, have_one_signature
from hasten._record import Call, Sink, active_call, reporting_to, sinks


def _public(name: str) -> Any:
    return getattr(importlib.import_module(COVERED[name].module), name)


@functools.cache
def _cell(name: str) -> tuple[CellType | None, Function]:
    public = _public(name)
    if inspect.isfunction(public) and "func" in (names := public.__code__.co_freevars):
        cell = (public.__closure__ or ())[names.index("func")]
        stock: Function = cell.cell_contents
        if stock is vars(public).get("__wrapped__"):
            return cell, stock
    return None, public


def stock_function(name: str) -> Function:
    """scikit-learn's own code, which does not check its parameters."""
    return _cell(name)[1]


def _native(adapter: Adapter, name: str) -> Function:
    (cell, stock), ours = _cell(name), adapter.methods[name]
    if cell is None:
        return declining("this version of scikit-learn defines the function in another way")
    if not have_one_signature(ours, stock):
        return declining(OTHER_ARGUMENTS)
    return lambda _, /, *args, **kwargs: ours(*args, **kwargs)


def _report_fallback(targets: tuple[Sink, ...], call: Call) -> None:
    for sink in targets if call.backend == "sklearn" else ():
        sink(call)


@functools.cache
def replacement(name: str) -> tuple[CellType | None, Function]:
    """The cell that holds scikit-learn's function, and what is to take its place."""
    cell, stock = _cell(name)
    prepared = at_first_call(name, lambda adapter: (lambda _: None, _native(adapter, name)))

    def recorded(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        # A new object stands in for the estimator, so each call is recorded as its own.
        return dispatch(
            object(),
            name,
            "__call__",
            *prepared(),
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


def accelerated(name: str) -> Any:
    """scikit-learn's function with its checks of the parameters, accelerated without a patch."""
    public = _public(name)
    if name not in FUNCTIONS:
        return public
    cell, replaced = replacement(name)
    if cell is None:
        return replaced
    cells = tuple(CellType(replaced) if c is cell else c for c in public.__closure__)
    return FunctionType(public.__code__, public.__globals__, closure=cells)


def twin(name: str) -> Any:
    """The function of `hasten.metrics` or a sibling."""
    module = f"hasten.{FUNCTIONS[name].family}"
    importlib.import_module(f"sklearn.{FUNCTIONS[name].family}")
    function, public = accelerated(name), _public(name)
    functools.update_wrapper(function, public).__module__ = module
    patching.follow_into_workers(module)
    return function
