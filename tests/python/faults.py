"""Drives faults.cpp, which must be preloaded."""

import contextlib
import ctypes
import enum
import functools
import os
import subprocess
from pathlib import Path

Fault = enum.IntEnum("Fault", "none one_fails all_fail workers_fail interrupt no_threads", start=0)
NEVER = 2**62


class Plan(ctypes.Structure):
    _fields_ = (
        *[(name, ctypes.c_size_t * 2) for name in ("library", "bindings", "runtime")],
        ("holds_gil", ctypes.c_void_p),
        ("seen", ctypes.c_int64),
        ("chosen", ctypes.c_int64),
        ("fault", ctypes.c_int),
        ("has_struck", ctypes.c_int),
    )


def preloading(folder):
    """Compiles it, and returns the variables that put it into a process."""
    library, source = Path(folder) / "faults.so", Path(__file__).with_suffix(".cpp")
    command = [os.environ.get("CXX", "c++"), "-std=c++20", "-O1", "-shared", "-fPIC"]
    subprocess.run([*command, source, "-o", library, "-ldl"], check=True)
    return {"LD_PRELOAD": f"{library} {os.environ.get('LD_PRELOAD', '')}"}


def _addresses(name):
    lines = [line for line in Path("/proc/self/maps").read_text().splitlines() if name in line]
    code = next(line for line in lines if "r-xp" in line)
    return tuple(int(address, 16) for address in code.split()[0].split("-"))


@functools.cache
def _plan():
    from hasten import _core

    plan = Plan.in_dll(ctypes.CDLL(None), "plan")
    plan.library = _addresses("/libhasten.")
    plan.bindings = _addresses(os.path.realpath(_core.__file__))
    plan.runtime = _addresses("/libstdc++.")
    plan.holds_gil = ctypes.cast(ctypes.pythonapi.PyGILState_Check, ctypes.c_void_p)
    return plan


@contextlib.contextmanager
def striking(fault, number=NEVER):
    """Within the block, the fault strikes at the allocation or the thread of that number."""
    plan = _plan()
    plan.seen, plan.chosen, plan.has_struck, plan.fault = 0, number, 0, fault
    try:
        yield plan
    finally:
        plan.fault = Fault.none
