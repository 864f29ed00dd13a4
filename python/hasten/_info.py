"""What `python -m hasten --info` prints."""

import importlib
import importlib.metadata
import os
import platform
from collections.abc import Iterator

import threadpoolctl

import hasten
from hasten import _core
from hasten._runtime.libraries import connect_lapack, cuda_wheel_folder

Line = tuple[str, str]
_OPTIONAL = ("hasten-cuda", "mpi4py", "dask", "tqdm", "matplotlib")


def _versions() -> Iterator[Line]:
    yield "hasten", f"{hasten.__version__}, built with {_core.COMPILER.strip()}"
    yield "python", f"{platform.python_version()} on {platform.platform()}"
    is_tested = importlib.import_module("hasten._dropin.versions").is_tested()
    note = "" if is_tested else " (untested: each estimator is checked against it at first use)"
    yield "scikit-learn", importlib.import_module("sklearn").__version__ + note
    for name in ("numpy", "scipy", *_OPTIONAL):
        try:
            yield name, importlib.metadata.version(name)
        except importlib.metadata.PackageNotFoundError:
            yield name, "not installed"


def _processor() -> Iterator[Line]:
    try:
        chosen = f"{_core.instruction_set()} (this CPU runs {', '.join(_core.instruction_sets())})"
    except _core.DeviceError as error:
        chosen = f"none: {error}"
    yield "instruction set", chosen
    yield "threads", str(hasten.get_config()["threads"] or _core.default_threads())
    connect_lapack()
    found = [own for own in threadpoolctl.threadpool_info() if own["user_api"] == "blas"]
    # NumPy's wheel brings another, which Hasten does not call.
    others = [
        own for own in found if "numpy" not in os.path.basename(os.path.dirname(own["filepath"]))
    ]
    names = [f"{own['internal_api']} {own['version']} ({own['filepath']})" for own in others]
    yield "BLAS", "SciPy's" + "".join(f", {name}" for name in names)


def _why_unavailable(kind: str) -> str:
    reason, folder = _core.why_unavailable(kind), cuda_wheel_folder()
    places = [os.path.dirname(_core.__file__), *filter(None, [folder])]
    if kind != "cuda" or any(os.path.exists(f"{own}/libhasten_cuda.so") for own in places):
        return reason
    if folder is None:
        return f"{reason}, and hasten-cuda is not installed"
    return "hasten-cuda was built from other sources than this hasten; install both of one release"


def _devices() -> Iterator[Line]:
    models = _core.device_models()
    yield "devices", ", ".join(_core.devices())
    for kind in ("cuda", "sycl"):
        if reason := _why_unavailable(kind):
            yield kind, f"unavailable: {reason}"
        yield from ((name, model) for name, model in models.items() if name.startswith(kind))


def describe() -> str:
    settings = ", ".join(f"{name}={value!r}" for name, value in hasten.get_config().items())
    lines = [*_versions(), *_processor(), *_devices(), ("settings", settings)]
    return "\n".join(f"{name:17}{text}" for name, text in lines)
