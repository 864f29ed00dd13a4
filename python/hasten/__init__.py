"""Hasten makes an unchanged scikit-learn program fast, and keeps its answers.

Call `patch()`, or run `python -m hasten script.py`. Importing this package loads neither
scikit-learn nor a GPU driver.
"""

import importlib
from types import ModuleType

from hasten._batches import fit_batches
from hasten._config import config_context, get_config, set_config
from hasten._dropin.patching import patch, unpatch
from hasten._fallback import FallbackError, FallbackWarning
from hasten._record import Call, record

__version__ = "0.1.0"
__all__ = [
    "Call",
    "FallbackError",
    "FallbackWarning",
    "config_context",
    "devices",
    "fit_batches",
    "get_config",
    "patch",
    "record",
    "set_config",
    "unpatch",
]

_SUBMODULES = (
    "boosting",
    "cluster",
    "covariance",
    "dask",
    "decomposition",
    "dummy",
    "ensemble",
    "linear_model",
    "naive_bayes",
    "manifold",
    "metrics",
    "mixture",
    "model_selection",
    "native",
    "neighbors",
    "preprocessing",
    "spmd",
    "stats",
    "svm",
    "tree",
    "trees",
)


def devices() -> list[str]:
    """The values of the `device` setting that are usable here, "cpu" first."""
    from hasten import _core

    return _core.devices()


def load_ipython_extension(ipython: object) -> None:
    """Serves `%load_ext hasten`."""
    patch()


def unload_ipython_extension(ipython: object) -> None:
    """Serves `%unload_ext hasten`."""
    unpatch()


def __getattr__(name: str) -> ModuleType:
    if name in _SUBMODULES:
        return importlib.import_module(f"hasten.{name}")
    raise AttributeError(f"module 'hasten' has no attribute {name!r}")
