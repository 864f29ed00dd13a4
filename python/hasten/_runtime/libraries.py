"""Connects the compiled library to SciPy's LAPACK, threadpoolctl and the hasten-cuda wheel."""

import functools
import importlib.util
import os

import threadpoolctl

from hasten import _core


@functools.cache
def connect_lapack() -> None:
    from scipy.linalg import cython_blas, cython_lapack

    _core.use_lapack(cython_blas.__pyx_capi__ | cython_lapack.__pyx_capi__)


def cuda_wheel_folder() -> str | None:
    """Where hasten-cuda has a module for this very build, if it has one; None if not installed."""
    spec = importlib.util.find_spec("hasten_cuda")
    places = spec.submodule_search_locations if spec else None
    return os.path.join(next(iter(places)), _core.INTERFACE) if places else None


def devices() -> list[str]:
    return _core.devices()


class _ThreadController(threadpoolctl.LibController):  # type: ignore[misc]
    # Our pool does the work of scikit-learn's OpenMP loops, so the limits meant for those bind it.
    user_api = "openmp"
    internal_api = "hasten"
    filename_prefixes = ("libhasten.",)

    def get_num_threads(self) -> int:
        return _core.default_threads()

    def set_num_threads(self, num_threads: int) -> None:
        _core.limit_threads(num_threads)

    def get_version(self) -> None:
        return None


threadpoolctl.register(_ThreadController)
if _folder := cuda_wheel_folder():
    _core.add_library_folder(_folder)
