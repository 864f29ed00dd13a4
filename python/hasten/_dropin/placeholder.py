import copy
from collections.abc import Callable
from typing import Any

from hasten._runtime.attributes import computed_once


class Placeholder:
    """Private state that Hasten does not need. It is built on first use, and pickles as itself."""

    def __init__(self, kind: type, build: Callable[[Any], Any], source: Any) -> None:
        self._kind, self._build, self.source = kind, build, source

    @computed_once
    def built(self) -> Any:
        return self._build(self.source)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return self._kind

    def __getattr__(self, name: str) -> Any:
        if not hasattr(self._kind, name):
            raise AttributeError(name)
        return getattr(self.built, name)

    def __getitem__(self, key: Any) -> Any:
        return self.built[key]

    def __reduce_ex__(self, protocol: Any) -> Any:
        return self.built.__reduce_ex__(protocol)

    def __deepcopy__(self, memo: dict[int, Any]) -> "Placeholder":
        return Placeholder(self._kind, self._build, copy.deepcopy(self.source, memo))
