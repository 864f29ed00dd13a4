"""Gives public classes and functions the names under which they are promised."""

from typing import Any


def publish(namespace: dict[str, Any]) -> None:
    """Pickles and tracebacks name a thing by its module, and only a public one is sure to stay."""
    for name in namespace.keys() & namespace["__all__"]:
        namespace[name].__module__ = namespace["__name__"]
