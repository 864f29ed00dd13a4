"""The installed libraries whose arrays live on the device under test."""

import importlib
import importlib.util
import os

import numpy as np
from support import BACKEND

CANDIDATES = {"cuda": ["cupy", "torch", "jax"], "sycl": ["dpnp"]}[BACKEND]
LIBRARIES = [name for name in CANDIDATES if importlib.util.find_spec(name)]
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


def to_device(library, values):
    if library == "torch":
        return importlib.import_module("torch").as_tensor(values, device="cuda")
    return importlib.import_module({"jax": "jax.numpy"}.get(library, library)).asarray(values)


def to_host(array):
    for method in ("cpu", "get", "asnumpy"):
        if hasattr(array, method):
            return np.asarray(getattr(array, method)())
    return np.asarray(array)
