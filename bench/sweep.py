"""Times every family on many shapes, to find where a peer is faster.

PYTHON_<CONTENDER>=path runs that contender with another interpreter. With no patterns, it rewrites
the table in docs/benchmarks.md.
"""

import argparse
import fnmatch
import json
import statistics
import subprocess
import time
import warnings

from measure import prepare
from page import NAMES, rewrite, setting
from run import interpreter_of, versions
from sweep_shapes import SHAPES

PEERS = ("sklearn", "sklearnex")
SECONDS_PER_CALL = 0.06
MOST_RUNS = 30


def best_seconds(work):
    times = []
    while len(times) < MOST_RUNS and sum(times) < SECONDS_PER_CALL * (1 if times[1:] else 4):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def time_here(contender, names):
    warnings.simplefilter("ignore")
    prepare(contender)
    for name in names:
        for method, work in SHAPES[name].calls().items():
            print(json.dumps([f"{name}; {method}", best_seconds(work)]), flush=True)


def time_apart(contender, names):
    """Seconds by call. A peer that fails on a shape goes on with the next."""
    python, seconds = interpreter_of(contender), {}
    while names:
        command = [python, __file__, "--here", contender, *names]
        done = subprocess.run(
            command, stdout=subprocess.PIPE, text=True, check=contender == "hasten"
        )
        seconds |= dict(map(json.loads, done.stdout.splitlines()))
        begun = {call.partition("; ")[0] for call in seconds}
        left = [name for name in names if name not in begun]
        names = left[1:]
    return seconds


def speed_ups(names):
    """Over the faster peer, by call."""
    ours, *theirs = (time_apart(contender, names) for contender in ("hasten", *PEERS))
    ratios = {}
    for call, seconds in ours.items():
        best, peer = min(
            (own[call], peer) for peer, own in zip(PEERS, theirs, strict=True) if call in own
        )
        ratios[call] = best / seconds
        print(f"{call:68}{1e3 * seconds:9.2f} ms{ratios[call]:7.2f} x {NAMES[peer]}", flush=True)
    return ratios


def table(families):
    ratios = [ratio for own in families.values() for ratio in own.values()]
    mean, losses = statistics.geometric_mean(ratios), sum(ratio < 1 for ratio in ratios)
    lines = [
        setting("cpu", versions(PEERS)),
        f"The geometric mean of {len(ratios)} calls is {mean:.1f}; a peer is faster in {losses}.",
        "",
        "| Family | Calls | Geometric mean | Lowest | The losses, or else the lowest |",
        "|---|--:|--:|--:|---|",
    ]
    for family, own in families.items():
        ranked = sorted(own, key=own.get)
        worst = [call.partition(": ")[2] for call in ranked if own[call] < 1 or call == ranked[0]]
        places = "; ".join("{2}, {0}".format(*call.partition("; ")) for call in worst)
        mean = statistics.geometric_mean(own.values())
        lines.append(f"| {family} | {len(own)} | {mean:.1f} | {own[ranked[0]]:.2f} | {places} |")
    return "\n".join(lines)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", help="such as 'KMeans: *' or '*: sparse'")
    parser.add_argument("--here", metavar="CONTENDER", help="time it alone, in this process")
    options = parser.parse_args()
    patterns = options.patterns or ["*"]
    chosen = [name for name in SHAPES if any(fnmatch.fnmatchcase(name, p) for p in patterns)]
    if options.here:
        time_here(options.here, chosen)
        return
    by_family = {}
    for name in chosen:
        by_family.setdefault(name.partition(":")[0], []).append(name)
    text = table({family: speed_ups(names) for family, names in by_family.items()})
    print(text)
    if not options.patterns:
        rewrite("sweep", text)


if __name__ == "__main__":
    main()
