"""Times Hasten beside the installed peers, and writes the table and the chart that the docs show.

PYTHON_<CONTENDER>=path runs that contender with another interpreter. It needs Linux's /proc.
"""

import argparse
import fnmatch
import importlib
import json
import os
import re
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
NAMES = {
    "sklearn": "scikit-learn",
    "sklearnex": "scikit-learn-intelex",
    "torch": "PyTorch",
    "xgboost": "XGBoost",
    "lightgbm": "LightGBM",
    "catboost": "CatBoost",
    "daal4py": "daal4py",
    "hasten_cpu": "Hasten on the CPU",
    "hasten": "Hasten",
}


def interpreter_of(contender):
    return os.environ.get(f"PYTHON_{contender.upper()}", sys.executable)


def measure(suite, case, contender):
    python = interpreter_of(contender)
    done = subprocess.run(
        [python, HERE / "measure.py", suite, case, contender], capture_output=True, text=True
    )
    if done.returncode:
        print(f"{contender} failed on {case}:\n{done.stderr}", file=sys.stderr)
        if contender == "hasten":
            sys.exit(1)
        return None
    row = json.loads(done.stdout.splitlines()[-1])
    if row:
        figures = f"{row['seconds']:8.3f} s{row['mb']:6.0f} MB  {row['quality']:.7g}"
        print(f"{case:26}{contender:10}{figures}", flush=True)
    return row


def hardware(device):
    if device == "cuda":
        return subprocess.check_output(
            ["nvidia-smi", "--query-gpu=name", "--format=csv,noheader"], text=True
        ).splitlines()[0]
    from hasten import _core

    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    name = model[1] if model else "a CPU"
    return f"{_core.default_threads()} cores of {name} ({_core.instruction_set()})"


def speed_ups(rows):
    return {
        peer: row["seconds"] / rows["hasten"]["seconds"]
        for peer, row in rows.items()
        if peer != "hasten"
    }


def table(results, device, memory):
    versions = {
        NAMES[name.removesuffix("_cpu")]: row["version"]
        for rows in results.values()
        for name, row in rows.items()
    }
    lines = [
        f"On {hardware(device)}, with {', '.join(map(' '.join, versions.items()))}.",
        "",
        f"| Case | Library | Seconds | Hasten's speed-up |{' Added MB |' * memory} Quality |",
        "|---|---|" + "--:|" * (3 + memory),
    ]
    for title, rows in results.items():
        for place, (name, row) in enumerate(rows.items()):
            ratio = f"{speed_ups(rows)[name]:.1f}" if name != "hasten" else ""
            cells = [
                "" if place else title,
                NAMES[name],
                f"{row['seconds']:.3f}",
                ratio,
                *[f"{row['mb']:.0f}"] * memory,
                f"{row['quality']:.7g}",
            ]
            lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def chart(results, device, path):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8.5, 1.2 + 0.45 * len(results)), layout="constrained")
    axes = figure.subplots()
    peers = list(dict.fromkeys(peer for rows in results.values() for peer in speed_ups(rows)))
    height = 0.8 / max(len(peers), 1)
    for place, peer in enumerate(peers):
        ratios = [speed_ups(rows).get(peer, float("nan")) for rows in results.values()]
        places = [i - 0.4 + height * (place + 0.5) for i in range(len(results))]
        axes.bar_label(
            axes.barh(places, ratios, height, label=f"against {NAMES[peer]}"),
            fmt="%.1f",
            padding=2,
            fontsize=8,
        )
    axes.set(
        xscale="log",
        xlabel="Hasten's speed-up",
        title=hardware(device),
        yticks=range(len(results)),
        yticklabels=list(results),
    )
    axes.set_xlim(0.8, 1.4 * axes.get_xlim()[1])
    axes.axvline(1, color="black", linewidth=0.8)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.tick_params(which="minor", labelbottom=False)
    axes.invert_yaxis()
    figure.legend(loc="outside lower center", ncols=2)
    figure.savefig(path, dpi=100)


def rewrite(section, text, folder):
    marker = f"<!-- {section} -->"
    page = (HERE.parent / "docs" / "benchmarks.md").read_text(encoding="utf-8")
    before, _, after = page.split(marker)
    (folder / "benchmarks.md").write_text(
        marker.join([before, f"\n{text}\n", after]), encoding="utf-8"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", help="cases to run; with any, nothing is written")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--suite", help="the cases in SUITE_cases.py; by default, the device's")
    parser.add_argument("--only", action="append", help="a contender; nothing is written")
    parser.add_argument(
        "--output", type=Path, default=HERE.parent / "docs", help="the folder of benchmarks.md"
    )
    options = parser.parse_args()
    section = options.suite or options.device
    suite, results = importlib.import_module(f"{section}_cases"), {}
    for case, (title, _) in suite.CASES.items():
        if any(fnmatch.fnmatch(case, pattern) for pattern in options.patterns or ["*"]):
            rows = {name: measure(section, case, name) for name in options.only or suite.CONTENDERS}
            results[title] = {name: row for name, row in rows.items() if row}
    if options.patterns or options.only:
        return
    rewrite(section, table(results, options.device, options.device == "cpu"), options.output)
    if not options.suite:
        chart(results, options.device, options.output / f"speed-{options.device}.png")


if __name__ == "__main__":
    main()
