"""Runs a callback just after a module is first imported."""

import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


class _NotifyingLoader:
    def __init__(self, loader: Any, notify: Callable[[str], None]) -> None:
        self._loader, self._notify = loader, notify

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        self._notify(module.__name__)


class ImportHook:
    def __init__(self, names: set[str], notify: Callable[[str], None]) -> None:
        self._names, self._notify = names, notify

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in self._names:
            return None
        others = (finder for finder in sys.meta_path if finder is not self)
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        if spec is not None:
            spec.loader = _NotifyingLoader(spec.loader, self._notify)  # type: ignore[assignment]
        return spec

    def set_active(self, active: bool) -> None:
        if active and self not in sys.meta_path:
            sys.meta_path.insert(0, self)
        elif not active and self in sys.meta_path:
            sys.meta_path.remove(self)
