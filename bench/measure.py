"""Measures one contender on one case, in this process: measure.py SUITE CASE CONTENDER."""

import importlib
import importlib.util
import json
import os
import re
import sys
import time
import warnings
from pathlib import Path

SECONDS_PER_CASE = 2
MOST_RUNS = 7
SINGLE_RUN_SECONDS = 20


def resident_mb(field):
    return int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def module_of(contender):
    return contender.removesuffix("_cpu")


def prepare(contender):
    """Returns the contender's version."""
    if contender == "sklearnex":
        os.environ["SKLEARNEX_PREVIEW"] = "1"
        importlib.import_module("sklearnex").patch_sklearn(verbose=False)
        return importlib.import_module("importlib.metadata").version("scikit-learn-intelex")
    module = importlib.import_module(module_of(contender))
    if contender == "daal4py":
        return importlib.import_module("importlib.metadata").version("scikit-learn-intelex")
    if module_of(contender) == "hasten":
        module.patch()
        module.set_config(fallback="error")
    return module.__version__


def measure(suite, case, contender):
    warnings.simplefilter("ignore")
    version = prepare(contender)
    cases = importlib.import_module(f"{suite}_cases")
    work, quality = cases.CASES[case][1](contender)
    Path("/proc/self/clear_refs").write_text("5")  # Forgets the peak of making the data.
    before, times, added = resident_mb("VmRSS"), [], 0
    if hasattr(cases, "added_mb"):
        added = cases.added_mb(work)
    while len(times) < MOST_RUNS and sum(times) < (
        SINGLE_RUN_SECONDS if len(times) < 2 else SECONDS_PER_CASE
    ):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
        added = added or resident_mb("VmHWM") - before
    return {
        "seconds": min(times),
        "mb": added,
        "quality": float(quality(result)),
        "version": version,
    }


if __name__ == "__main__":
    installed = importlib.util.find_spec(module_of(sys.argv[3])) is not None
    print(json.dumps(measure(*sys.argv[1:]) if installed else None))
