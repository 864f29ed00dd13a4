"""The classes of `hasten.cluster` and its siblings."""

import copy
import copyreg
import importlib
from typing import Any

import sklearn

from hasten._dropin import patching
from hasten._dropin.catalog import CATALOG
from hasten._dropin.deferred import Deferred
from hasten._dropin.installer import replacements


def subclass(name: str) -> Any:
    """A subclass of scikit-learn's estimator with the replaced methods, under the same name."""
    family = CATALOG[name].family
    importlib.import_module(f"sklearn.{family}")
    stock, methods = replacements(name)
    cls: Any = type(stock)(
        name, (stock,), {"__module__": f"hasten.{family}", "__doc__": stock.__doc__}
    )

    def __reduce_ex__(self: Any, protocol: int) -> Any:
        if type(self) is not cls:
            return super(cls, self).__reduce_ex__(protocol)
        # Needs only the standard library: our class if its module is imported, else the stock one.
        modules = Deferred(getattr, Deferred(importlib.import_module, "sys"), "modules")
        found = Deferred(getattr, Deferred(dict.get, modules, cls.__module__), name, stock)
        state = self.__getstate__() | {"_sklearn_version": sklearn.__version__}
        return copyreg._reconstructor, (found, object, None), state  # type: ignore[attr-defined]

    def __setstate__(self: Any, state: dict[str, Any]) -> None:
        if "_sklearn_version" in state:
            # scikit-learn compares versions only for its own classes.
            twin: Any = object.__new__(stock)
            twin.__setstate__(dict(state))
            state = vars(twin)
        super(cls, self).__setstate__(state)

    def __copy__(self: Any) -> Any:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def __deepcopy__(self: Any, memo: dict[int, Any]) -> Any:
        twin = memo[id(self)] = object.__new__(type(self))
        twin.__setstate__(copy.deepcopy(self.__getstate__(), memo))
        return twin

    copying = {f.__name__: f for f in (__reduce_ex__, __setstate__, __copy__, __deepcopy__)}
    # Set afterwards, or scikit-learn would wrap `transform` for `set_output` a second time.
    for attribute, value in (methods | copying).items():
        setattr(cls, attribute, value)
    patching.follow_into_workers(cls.__module__)
    return cls
