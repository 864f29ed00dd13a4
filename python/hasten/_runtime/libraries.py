"""Connects the compiled library to SciPy's LAPACK and to threadpoolctl."""

import functools

import threadpoolctl

from hasten import _core


@functools.cache
def connect_lapack() -> None:
    from scipy.linalg import cython_blas, cython_lapack

    _core.use_lapack(cython_blas.__pyx_capi__ | cython_lapack.__pyx_capi__)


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
