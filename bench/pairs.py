"""Times searches and machines on a GPU and on the CPU, and rewrites that table. Needs PyTorch."""

import argparse
import timeit
from pathlib import Path

import torch
from cuda_pairs_cases import CASES, CONTENDERS, FLOORS
from run import HERE, hardware, measure, rewrite, table

import hasten


def best_seconds(work):
    return min(timeit.repeat(lambda: (work(), torch.cuda.synchronize()), number=1, repeat=5))


def floor_seconds(size, multiplications, dtype):
    """At the rates of an upload from pinned memory and of one large product."""
    pinned = torch.empty(size, dtype=torch.uint8, pin_memory=True)
    square = torch.randn(8192, 8192, device="cuda", dtype=getattr(torch, dtype))
    product = best_seconds(lambda: square @ square)
    return best_seconds(pinned.cuda) + product * multiplications / len(square) ** 3


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help="with any, nothing is written")
    parser.add_argument("--contenders", nargs="+", default=CONTENDERS)
    parser.add_argument(
        "--output", type=Path, default=HERE.parent / "docs", help="the folder of benchmarks.md"
    )
    options = parser.parse_args()
    chosen, results = options.cases or list(CASES), {}
    for case in chosen:
        rows = {name: measure("cuda_pairs", case, name) for name in options.contenders}
        results[CASES[case][0]] = {name: row for name, row in rows.items() if row}
    hasten.patch()
    floors = [
        f"{floor_seconds(*FLOORS[case]()):.3f} s for `{case}`" for case in chosen if case in FLOORS
    ]
    lines = f"The CPU is {hardware('cpu')}.\nThe card's floors are {', '.join(floors)}."
    print(lines)
    if not options.cases:
        rewrite("cuda-pairs", f"{table(results, 'cuda', False)}\n\n{lines}", options.output)


if __name__ == "__main__":
    main()
