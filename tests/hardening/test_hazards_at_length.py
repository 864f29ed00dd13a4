"""The hazards of tests/python/hazards.py, many times over. Needs Linux with glibc."""

import subprocess
import sys

import faults
import hazards
import pytest

TRIALS = {
    "threads": 5,
    "refits": 10,
    "fork": 5,
    "failed_allocation": 30,
    "exhausted_memory": 10,
    "exhausted_workers": 10,
    "no_threads": 3,
    "interrupt_in_library": 5,
    "interrupt_in_python": 30,
    "leaks": 100,
    "exit": 2,
}


@pytest.mark.parametrize("hazard", [*hazards.HAZARDS, "exit"])
def test_every_workload(hazard, tmp_path, monkeypatch):
    monkeypatch.setenv("LD_PRELOAD", faults.preloading(tmp_path)["LD_PRELOAD"])
    subprocess.run(
        [sys.executable, hazards.__file__, hazard, f"--trials={TRIALS[hazard]}"], check=True
    )
