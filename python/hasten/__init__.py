"""Hasten makes an unchanged scikit-learn program fast, and keeps its answers.

Call `patch()`, or run `python -m hasten script.py`. Importing this package loads neither
scikit-learn nor a GPU driver.
"""

import importlib as _importlib
import typing as _typing

from hasten._batches import fit_batches
from hasten._config import config_context, get_config, set_config
from hasten._dropin.patching import patch, unpatch
from hasten._fallback import FallbackError, FallbackWarning
from hasten._public import publish as _publish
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
    from hasten._runtime import libraries

    return libraries.devices()


def load_ipython_extension(ipython: object) -> None:
    """Serves `%load_ext hasten`."""
    patch()


def unload_ipython_extension(ipython: object) -> None:
    """Serves `%unload_ext hasten`."""
    unpatch()


if _typing.TYPE_CHECKING:
    from hasten import boosting as boosting
    from hasten import cluster as cluster
    from hasten import covariance as covariance
    from hasten import dask as dask
    from hasten import decomposition as decomposition
    from hasten import dummy as dummy
    from hasten import ensemble as ensemble
    from hasten import linear_model as linear_model
    from hasten import manifold as manifold
    from hasten import metrics as metrics
    from hasten import mixture as mixture
    from hasten import model_selection as model_selection
    from hasten import naive_bayes as naive_bayes
    from hasten import native as native
    from hasten import neighbors as neighbors
    from hasten import preprocessing as preprocessing
    from hasten import spmd as spmd
    from hasten import stats as stats
    from hasten import svm as svm
    from hasten import tree as tree
    from hasten import trees as trees
else:

    def __getattr__(name):
        if name in _SUBMODULES:
            return _importlib.import_module(f"hasten.{name}")
        raise AttributeError(f"module 'hasten' has no attribute {name!r}")


_publish(globals())
