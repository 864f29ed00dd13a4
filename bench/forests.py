"""Times a forest on a GPU and on the CPU, and rewrites that table."""

import argparse
from pathlib import Path

from cuda_forest_cases import CASES
from run import HERE, hardware, measure, rewrite, table


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--output", type=Path, default=HERE.parent / "docs", help="the folder of benchmarks.md"
    )
    options = parser.parse_args()
    results = {
        title: {
            name: measure("cuda_forest", case, name) for name in ("sklearn", "hasten_cpu", "hasten")
        }
        for case, (title, _) in CASES.items()
    }
    text = f"{table(results, 'cuda', False)}\n\nThe CPU is {hardware('cpu')}."
    rewrite("cuda-forest", text, options.output)


if __name__ == "__main__":
    main()
