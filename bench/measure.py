"""Measures one contender on one case, in this process: measure.py SUITE CASE CONTENDER."""

import importlib
import importlib.metadata
import importlib.util
import json
import os
import re
import sys
import time
import warnings
from pathlib import Path

from registry import module_of_suite

SECONDS_PER_CASE = 2
MOST_RUNS = 7
SINGLE_RUN_SECONDS = 20


def resident_mb(field):
    return int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def module_of(contender):
    return contender.removesuffix("_cpu")


def version_of(contender):
    if contender in ("sklearnex", "daal4py"):
        return importlib.metadata.version("scikit-learn-intelex")
    return importlib.import_module(module_of(contender)).__version__


def prepare(contender):
    if contender == "sklearnex":
        os.environ["SKLEARNEX_PREVIEW"] = "1"
    module = importlib.import_module(module_of(contender))
    if contender == "sklearnex":
        module.patch_sklearn(verbose=False)
    if module_of(contender) == "hasten":
        module.patch()
        module.set_config(fallback="error")


def measure(suite, case, contender):
    warnings.simplefilter("ignore")
    prepare(contender)
    cases = module_of_suite(suite)
    work, quality = cases.CASES[case].build(contender)
    floor = cases.CASES[case].floor if contender == "hasten" else None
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
        "version": version_of(contender),
        "floor": floor() if callable(floor) else floor,
    }


if __name__ == "__main__":
    installed = importlib.util.find_spec(module_of(sys.argv[3])) is not None
    print(json.dumps(measure(*sys.argv[1:]) if installed else None))
