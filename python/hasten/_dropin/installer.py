"""Builds the methods that replace scikit-learn's, for the patch and the subclasses alike."""

import copy
import functools
import importlib
import inspect
from collections.abc import Callable
from typing import Any

from hasten._dropin.adapter import NOT_ACCELERATED, OTHER_ARGUMENTS, Adapter, Decline
from hasten._dropin.catalog import CATALOG, COVERED
from hasten._dropin.dispatch import Function, dispatch

Check = Callable[[Any], None]


_replaced: dict[Function, Function] = {}


def _unconditional(attribute: Any) -> Any:
    """The function behind a method that only some instances have, or else the attribute."""
    return attribute.fn if hasattr(attribute, "fn") and hasattr(attribute, "check") else attribute


def _conditional_like(attribute: Any, function: Function) -> Any:
    if _unconditional(attribute) is attribute:
        return function
    twin = copy.copy(attribute)
    twin.fn = function
    return twin


def _stock(attribute: Any) -> Any:
    """A class may inherit a method that was replaced on its base."""
    return _replaced.get(attribute, attribute) if inspect.isfunction(attribute) else attribute


def data_methods(cls: type) -> dict[str, Function]:
    """The public methods that take data."""
    return {
        name: _stock(function)
        for name in dir(cls)
        if not name.startswith("_")
        and inspect.isfunction(function := _unconditional(inspect.getattr_static(cls, name)))
        and list(inspect.signature(function).parameters)[1:2] in (["X"], ["X_test"])
    }


def load_adapter(name: str) -> Adapter:
    adapter: Adapter = importlib.import_module(
        f"hasten._dropin.adapters.{COVERED[name].adapter}"
    ).adapter
    return adapter


def declining(reason: str) -> Function:
    def decline(*args: Any, **kwargs: Any) -> None:
        raise Decline(reason)

    return decline


@functools.cache
def _members(cls: type) -> dict[str, Any]:
    """As they were when the class was first patched, before a user could replace them."""
    return {name: getattr(cls, name, None) for name in dir(cls)}


def _guard(cls: type, members: dict[str, Any], adapter: Adapter, method: str) -> Check:
    """A check that an instance asks for nothing that the adapter would ignore."""
    bypassed = f"{adapter.bypasses} {getattr(adapter.methods.get(method), 'bypasses', '')}"
    names = [
        name.rstrip("?") for name in bypassed.split() if name[-1] != "?" or hasattr(cls, name[:-1])
    ]
    helpers = {name: _stock(members.get(name) or getattr(cls, name)) for name in names}
    known = adapter.parameters.split()
    unknown = {
        name: p.default
        for name, p in inspect.signature(cls).parameters.items()
        if name not in known
    }

    def check(estimator: Any) -> None:
        for name, helper in helpers.items():
            if name in estimator.__dict__ or _stock(getattr(type(estimator), name)) is not helper:
                raise Decline(f"{name} is overridden")
        for name, default in unknown.items():
            value = getattr(estimator, name, default)
            if value is not default and not (type(value) is type(default) and value == default):
                raise Decline(f"the parameter {name} is unknown to Hasten")

    return check


def _after_trial(name: str, check: Check) -> Check:
    """On an untested scikit-learn, the check also asks whether the adapter can be trusted."""
    if importlib.import_module("hasten._dropin.versions").is_tested():
        return check
    require_trust = importlib.import_module("hasten._dropin.trust").require_trust

    def check_both(estimator: Any) -> None:
        check(estimator)
        require_trust(name)

    return check_both


def at_first_call(
    name: str, prepare: Callable[[Adapter], tuple[Check, Function]]
) -> Callable[[], tuple[Check, Function]]:
    """A name is patched while scikit-learn is still importing what its adapter may need."""

    @functools.cache
    def prepared() -> tuple[Check, Function]:
        try:
            check, native = prepare(load_adapter(name))
            return _after_trial(name, check), native
        except (ImportError, AttributeError) as error:
            if not is_about_sklearn(error):
                raise
            refuse = declining(f"this version of scikit-learn is not supported: {error}")
            return refuse, refuse

    return prepared


def have_one_signature(ours: Function, stock: Function) -> bool:
    return [*inspect.signature(ours).parameters] == [*inspect.signature(stock).parameters]


def _native(adapter: Adapter, method: str, stock: Function) -> Function:
    if method in adapter.composites.split():
        return stock
    ours = adapter.methods.get(method)
    if ours is None:
        return declining(NOT_ACCELERATED)
    if not have_one_signature(ours, stock):
        return declining(OTHER_ARGUMENTS)
    inspect.unwrap(ours).__qualname__ = stock.__qualname__  # For the message on a wrong argument.
    return importlib.import_module("hasten._dropin.versions").wrap_output_like(stock, ours)  # type: ignore[no-any-return]


def call_natively(name: str, method: str, estimator: Any, *args: Any, **kwargs: Any) -> None:
    """With no way back to scikit-learn: `Decline` and `Reject` reach the caller."""
    cls, adapter = replacements(name)[0], load_adapter(name)
    _guard(cls, _members(cls), adapter, method)(estimator)
    _native(adapter, method, data_methods(cls)[method])(estimator, *args, **kwargs)


def _replacement(name: str, cls: Any, method: str, stock: Function) -> Function:
    members = _members(cls)
    prepared = at_first_call(
        name,
        lambda adapter: (_guard(cls, members, adapter, method), _native(adapter, method, stock)),
    )

    # Metadata routing reads the signature, and only from a plain function.
    @functools.wraps(stock)
    def replacement(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        return dispatch(self, name, method, *prepared(), stock, args, kwargs)

    _replaced[replacement] = stock
    return replacement


@functools.cache
def replacements(name: str) -> tuple[type, dict[str, Function]]:
    """scikit-learn's class, and a replacement for each of its methods that takes data."""
    cls = getattr(importlib.import_module(CATALOG[name].module), name)
    return cls, {
        method: _conditional_like(
            inspect.getattr_static(cls, method), _replacement(name, cls, method, stock)
        )
        for method, stock in data_methods(cls).items()
    }


def is_about_sklearn(error: ImportError | AttributeError) -> bool:
    owner: Any = getattr(error, "obj", None)
    module = (
        error.name
        if isinstance(error, ImportError)
        else getattr(owner, "__module__", None) or getattr(owner, "__name__", "")
    )
    return str(module).startswith("sklearn")
