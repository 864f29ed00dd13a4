"""Checks the layers' includes, the backends' shape, and that instruction sets share no code.

python tools/check_structure.py [build folder]
"""

import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BASE = {"hasten", "core", "collective", "kernels"}
MAY_INCLUDE = {
    "include/hasten": {"hasten"},
    "src/core": {"hasten", "core"},
    "src/collective": {"hasten", "core", "collective"},
    "src/kernels": BASE,
    "src/backends/cpu": BASE | {"backends/cpu"},
    "src/backends/gpu": BASE | {"backends/gpu", "shim.hpp"},
    "src/algorithms": BASE | {"algorithms"},
    "src/formats": {"hasten", "core", "formats"},
    "src/api": BASE | {"backends/cpu", "algorithms", "formats", "api"},
    "bindings": {"hasten", "api/front.hpp", "arrays.hpp", "callbacks.hpp", "gil.hpp"},
}


def misplaced_includes():
    for path in sorted(
        p for top in ("include", "src", "bindings") for p in (ROOT / top).rglob("*.*")
    ):
        name = path.relative_to(ROOT).as_posix()
        allowed = next((v for layer, v in MAY_INCLUDE.items() if name.startswith(layer + "/")), ())
        for header in re.findall(
            r'^#include "(.+)"', path.read_text(encoding="utf-8"), re.MULTILINE
        ):
            if not any(header == layer or header.startswith(layer + "/") for layer in allowed):
                yield f"{name} must not include {header}"


def unlike_families():
    """Every family is a folder of each backend, whose kernels.cpp implements its interface."""
    backends = [ROOT / "src/backends" / name for name in ("cpu", "gpu")]
    folders = {path.name for backend in backends for path in backend.iterdir() if path.is_dir()}
    for family in sorted(folders - {"simd", "cuda", "sycl"}):
        wanted = [backend / family / "kernels.cpp" for backend in backends]
        for path in (ROOT / "src/kernels" / f"{family}.hpp", *wanted):
            if not path.exists():
                yield f"{path.relative_to(ROOT)} is missing"


def shared_symbols(build):
    objects = sorted(build.glob("CMakeFiles/hasten_*.dir/src/backends/cpu/simd/*.o"))
    if not objects:
        yield f"{build} has no objects to check"
    for path in objects:
        namespace = "hasten::cpu::" + re.search(r"hasten_(\w+)\.dir", str(path))[1] + "::"
        listing = subprocess.check_output(["nm", "-gC", "--defined-only", path], text=True)
        for line in listing.splitlines():
            if namespace not in line and line.split()[1] in "TW":
                yield f"{path} defines code outside {namespace} {line}"


if __name__ == "__main__":
    problems = [*misplaced_includes(), *unlike_families()]
    problems += shared_symbols(Path(sys.argv[1])) if sys.argv[1:] else ()
    sys.exit("\n".join(problems) or None)
