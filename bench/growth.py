"""Runs the benchmarks' cases on ten times their rows, with Hasten alone, and prints how they grow.

It reports the CPU time of one thread, so that a busy machine matters little; the memory that the
call adds at its peak; and the longest wait that Ctrl-C could have had. An exponent of 1 is tenfold
growth. The cases marked * would take minutes, and go from a tenth of their rows to all of them.
It needs Linux with glibc, and 12 GB.
"""

import argparse
import ctypes
import fnmatch
import functools
import importlib
import math
import multiprocessing
import signal
import time
import warnings
from pathlib import Path

import data
import numpy as np
from measure import prepare, resident_mb
from registry import module_of_suite

SUITES = ["cpu", "linear", "mixture", "manifold", "function", "boosting", "variant"]
# Their sizes are not those of one table.
LEFT_OUT = "iris-fits one-row one-hot distances-manhattan"
SMALLER = """distances-euclidean distances-cosine distances-correlation distances-sparse svc svr
    one-class-svm hdbscan-wide local-outlier-factor k-neighbors-transformer lasso-path"""
# The algorithm's own growth of time, where that is not n.
ORDERS = {
    "n log n": """neighbors-low tsne roc-auc split-stratified cox""",
    "n, times the depth": "forest-classifier forest-binned extra-trees forest-sparse",
    "n log n to n²": "dbscan hdbscan local-outlier-factor",
    "n²": """distances-euclidean distances-cosine distances-correlation distances-sparse
        hdbscan-wide k-neighbors-transformer""",
    "n² to n³": "svc svr one-class-svm",
    "n, times the sweeps": """lasso-sparse elasticnet-wide lasso-path logistic-sparse logistic-l1
        linear-svr""",
}
MOST_PATCHES = 500_000  # The photographs hold no more.


def served(method, rows, _):
    import hasten
    from hasten.boosting import BoostingRegressor

    X = data.correlated(rows, 28, np.float32)
    train = np.random.default_rng(1).normal(size=(30_000, 28))
    booster = BoostingRegressor(max_depth=8).fit(train, data.responses(train))
    return functools.partial(getattr(hasten.trees.load(booster), method), X), None


def all_cases():
    cases = {
        name: case.build
        for suite in SUITES
        for name, case in module_of_suite(suite).CASES.items()
        if name not in LEFT_OUT.split()
    }
    # The serving benchmarks have other libraries train their models.
    return cases | {
        "served": functools.partial(served, "predict", 300_000),
        "served-shap": functools.partial(served, "shap_values", 500),
    }


def scale_the_data(scale):
    def scaled(make):
        return lambda rows, *others: make(round(rows * scale / 2) * 2, *others)

    def patches(rows, *others, cut=data.patches):
        X = cut(min(rows, MOST_PATCHES), *others)
        return X if rows <= MOST_PATCHES else X[np.arange(rows) % MOST_PATCHES]

    data.correlated, data.counts, data.patches = map(
        scaled, (data.correlated, data.counts, patches)
    )


def measure(case, scale):
    """In a process of its own. Returns the seconds, the megabytes and the longest wait."""
    scale_the_data(scale)
    work, _ = all_cases()[case]("hasten")
    ctypes.CDLL(None).malloc_trim(0)  # Freed memory would hide some of what the call takes.
    Path("/proc/self/clear_refs").write_text("5")  # Forgets the peak of making the data.
    before, heard = resident_mb("VmRSS"), [time.process_time()]
    signal.signal(signal.SIGALRM, lambda *_: heard.append(time.process_time()))
    signal.setitimer(signal.ITIMER_REAL, 0.02, 0.02)
    work()
    signal.setitimer(signal.ITIMER_REAL, 0)
    heard.append(time.process_time())
    return heard[-1] - heard[0], resident_mb("VmHWM") - before, np.diff(heard).max()


def row_of(case, is_smaller):
    with multiprocessing.get_context("fork").Pool(1, maxtasksperchild=1) as pool:
        scales = (0.1, 1) if is_smaller else (1, 10)
        seconds, mb, waits = zip(*[pool.apply(measure, (case, s)) for s in scales], strict=True)
    cells = [
        case + " *" * is_smaller,
        next((order for order, names in ORDERS.items() if case in names.split()), "n"),
        *(f"{value:.2f}" for value in (*seconds, math.log10(seconds[1] / seconds[0]))),
        *(f"{value:.0f}" for value in mb),
        f"{math.log10(max(mb[1], 1) / max(mb[0], 1)):.2f}",
        f"{waits[1]:.2f}",
    ]
    return f"| {' | '.join(cells)} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*"], help="cases to run")
    parser.add_argument("--smaller", action="store_true", help="mark all cases with *")
    options = parser.parse_args()
    prepare("hasten")
    warnings.simplefilter("ignore")
    import hasten
    from hasten._dropin.catalog import COVERED

    hasten.set_config(threads=1)
    for module, adapter in COVERED.values():  # So that no measurement includes an import.
        importlib.import_module(module)
        importlib.import_module(f"hasten._dropin.adapters.{adapter}".rstrip("."))
    importlib.import_module("hasten.boosting")
    print("| Case | Must grow as | Seconds | x 10 | Exponent | MB | x 10 | Exponent | Wait |")
    print("|---|---|" + "--:|" * 7)
    for pattern in options.patterns:
        for case in fnmatch.filter(all_cases(), pattern):
            print(row_of(case, options.smaller or case in SMALLER.split()), flush=True)


if __name__ == "__main__":
    main()
