"""Settings: the environment, under process-wide values, under those of the current context."""

import contextlib
import functools
import operator
import os
import re
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import Any


def _device(value: Any) -> str:
    if isinstance(value, str) and re.fullmatch(
        r"auto|cpu|cuda(:\d+)?|sycl(:gpu|:cpu|:\d+)?", value
    ):
        return value
    raise ValueError('"auto", "cpu", "cuda[:n]" or "sycl[:gpu|:cpu|:n]"')


def _threads(value: Any) -> int | None:
    if value is None:
        return None
    if hasattr(value, "__index__") and not isinstance(value, bool) and 0 < value < 2**31:
        return operator.index(value)
    raise ValueError("a positive integer or None")


def _fallback(value: Any) -> str:
    if isinstance(value, str) and value in ("allow", "warn", "error"):
        return value
    raise ValueError('"allow", "warn" or "error"')


def _progress(value: Any) -> bool:
    if value in (True, False):
        return bool(value)
    raise ValueError("true or false")


def _forest_bins(value: Any) -> int | None:
    if value is None or value is False:
        return None
    if hasattr(value, "__index__") and 2 <= value <= 65535:
        return operator.index(value)
    raise ValueError("an integer from 2 to 65535, or None")


def _timeout(value: Any) -> float:
    with contextlib.suppress(TypeError, ValueError):
        if not isinstance(value, bool) and float(value) > 0:
            return float(value)
    raise ValueError("a positive number of seconds")


_SETTINGS: dict[str, tuple[Any, Callable[[Any], Any]]] = {
    "device": ("auto", _device),
    "threads": (None, _threads),
    "fallback": ("allow", _fallback),
    "progress": (False, _progress),
    "forest_bins": (None, _forest_bins),
    "timeout": (1800.0, _timeout),
}
_WORDS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}

_scoped: ContextVar[dict[str, Any] | None] = ContextVar("hasten_config", default=None)


def _check(name: str, value: Any, shown_as: str) -> Any:
    if name not in _SETTINGS:
        raise TypeError(f"unknown setting {name!r}; the settings are {', '.join(_SETTINGS)}")
    try:
        return _SETTINGS[name][1](value)
    except ValueError as expected:
        raise ValueError(f"{shown_as} must be {expected}, not {value!r}") from None


def checked(settings: dict[str, Any]) -> dict[str, Any]:
    return {name: _check(name, value, name) for name, value in settings.items()}


@functools.cache
def _process_wide() -> dict[str, Any]:
    settings = {}
    for name, (default, _) in _SETTINGS.items():
        variable = f"HASTEN_{name.upper()}"
        text = os.environ.get(variable, "").strip().lower()
        value = int(text) if text.isdecimal() else _WORDS.get(text, text)
        settings[name] = _check(name, value, variable) if text else default
    return settings


def get_config() -> dict[str, Any]:
    """The settings in force here, which `set_config` describes."""
    return _process_wide() | (_scoped.get() or {})


def configured_device() -> str:
    """As `get_config` would give it, for calls that take microseconds."""
    scoped = _scoped.get()
    device: str = (scoped if scoped and "device" in scoped else _process_wide())["device"]
    return device


def set_config(**settings: Any) -> None:
    """Change settings for every thread or, inside `config_context`, until that block ends.

    device: "auto" (where the data is), "cpu", "cuda[:n]" or "sycl[:gpu|:cpu|:n]".
    threads: how many to use. None follows threadpoolctl, OMP_NUM_THREADS, then the usable cores.
    fallback: what happens when a call must step down from a GPU to the CPU, or from there to
        scikit-learn: "allow" it, "warn" once per reason, or raise an "error".
    progress: whether long fits show a bar.
    forest_bins: if set, forests split only between so many bins of each column. Their trees are
        then no longer scikit-learn's, and can grow on a GPU.
    timeout: under MPI and Dask, the seconds that a rank waits for another before the fit fails.

    Each default comes from a variable such as HASTEN_DEVICE or HASTEN_FOREST_BINS.
    """
    scoped = _scoped.get()
    if scoped is None:
        _process_wide().update(checked(settings))
    else:
        _scoped.set(scoped | checked(settings))


@contextlib.contextmanager
def config_context(**settings: Any) -> Iterator[None]:
    """Change settings within a block, for this thread or task and for its joblib workers."""
    token = _scoped.set((_scoped.get() or {}) | checked(settings))
    try:
        yield
    finally:
        _scoped.reset(token)
