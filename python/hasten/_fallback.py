"""What the `fallback` setting does when a call steps down."""

import sys
import warnings

from hasten._config import get_config


class FallbackError(RuntimeError):
    """A call could not run where it was meant to, and `fallback` is "error"."""


class FallbackWarning(UserWarning):
    """A call stepped down, and `fallback` is "warn"."""


_warned: set[tuple[str, str]] = set()


def step_down(call: str, target: str, reason: str) -> None:
    """Raise, warn or say nothing about `call` moving to `target`."""
    policy = get_config()["fallback"]
    if policy == "error":
        raise FallbackError(f"{call} would fall back to {target}: {reason}")
    # What follows a colon is detail, such as a number of bytes, and makes no new reason.
    key = (target, reason.partition(":")[0])
    if policy == "warn" and key not in _warned:
        warnings.warn(f"{call} fell back to {target}: {reason}", FallbackWarning, outside_level())
        _warned.add(key)


def outside_level() -> int:
    """The `stacklevel` at which a warning from the calling function names the user's line."""
    packages = (__package__, "sklearn", "contextlib")
    frame, level = sys._getframe(1), 1
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] in packages:
        frame, level = frame.f_back, level + 1
    return level
