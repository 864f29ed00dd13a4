"""Times the boosters on two threads and one case on 1 to 16, or on a GPU. Rewrites those tables."""

import argparse
import os
from pathlib import Path

import cuda_boosting_cases as on_cuda
from boosting_cases import BOOSTERS, CASES, CONTENDERS
from run import HERE, NAMES, measure, rewrite, table

SCALED = "tall"


def measured(case, threads):
    os.environ["OMP_NUM_THREADS"] = str(threads)
    rows = {name: measure("boosting", case, name) for name in CONTENDERS[case]}
    return {name: row for name, row in rows.items() if row}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--output", type=Path, default=HERE.parent / "docs", help="the folder of benchmarks.md"
    )
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    options = parser.parse_args()
    (on_cpu if options.device == "cpu" else on_gpu)(options.output)


def on_gpu(output):
    results = {
        title: {
            name: row
            for name in on_cuda.CONTENDERS
            if (row := measure("cuda_boosting", case, name))
        }
        for case, (title, _) in on_cuda.CASES.items()
    }
    rewrite("cuda-boosting", table(results, "cuda", True), output)


def on_cpu(output):
    results = {case: measured(case, 2) for case in CASES}
    shapes = table({CASES[case][0]: rows for case, rows in results.items()}, "cpu", True)
    names = [name for name in BOOSTERS if name in results[SCALED]]
    lines = [
        f"| Threads | {' | '.join(NAMES[name] for name in names)} |",
        "|--:|" + "--:|" * len(names),
    ]
    for threads in (n for n in (1, 2, 4, 8, 16) if n <= len(os.sched_getaffinity(0))):
        rows = results[SCALED] if threads == 2 else measured(SCALED, threads)
        seconds = " | ".join(f"{rows[name]['seconds']:.2f}" for name in names)
        lines.append(f"| {threads} | {seconds} |")
    rewrite("boosting", "\n".join([shapes, "", "Seconds for the first case:", "", *lines]), output)


if __name__ == "__main__":
    main()
