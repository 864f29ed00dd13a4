"""Times a suite of cases beside the installed peers, and rewrites its table in docs/benchmarks.md.

PYTHON_<CONTENDER>=path runs that contender with another interpreter. It needs Linux's /proc.
"""

import argparse
import fnmatch
import json
import os
import subprocess
import sys
from pathlib import Path

import floors
import page
from registry import module_of_suite

HERE = Path(__file__).resolve().parent
SUITES = [path.stem[:-6].replace("_", "-") for path in sorted(HERE.glob("*_cases.py"))]


def interpreter_of(contender):
    return os.environ.get(f"PYTHON_{contender.upper()}", sys.executable)


def versions(contenders):
    script = "import measure, sys; print(measure.version_of(sys.argv[1]))"
    return {
        name: subprocess.check_output(
            [interpreter_of(name), "-c", script, name], cwd=HERE, text=True
        ).strip()
        for name in contenders
    }


def measure(suite, case, contender):
    """None if a peer is absent or fails."""
    command = [interpreter_of(contender), HERE / "measure.py", suite, case, contender]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        print(f"{contender} failed on {case}:\n{done.stderr}", file=sys.stderr)
        if contender == "hasten":
            sys.exit(1)
        return None
    row = json.loads(done.stdout.splitlines()[-1])
    if row:
        figures = f"{row['seconds']:8.3f} s{row['mb']:6.0f} MB  {row['quality']:.7g}"
        print(f"{case:26}{contender:11}{figures}", flush=True)
    return row


def speed_ups(rows):
    ours = rows["hasten"]["seconds"]
    return {peer: row["seconds"] / ours for peer, row in rows.items() if peer != "hasten"}


def cells(title, rows, peers, ceilings):
    ours, ratios = rows["hasten"], speed_ups(rows)
    others = [row for name, row in rows.items() if not name.startswith("hasten")]
    pair = [ours, *sorted(others, key=lambda row: row["seconds"])[:1]]
    floor = ours["floor"] and floors.Work(*ours["floor"]).seconds(ceilings) / ours["seconds"]
    return [
        title,
        f"{ours['seconds']:.3f}",
        "" if floor is None else f"{floor:.0%}" if floor >= 0.01 else "<1%",
        *(f"{ratios[peer]:.1f}" if peer in ratios else "" for peer in peers),
        " / ".join(f"{row['mb']:.0f}" for row in pair),
        " / ".join(f"{row['quality']:.6g}" for row in pair),
    ]


def report(results, device):
    ceilings = floors.cuda_ceilings() if device == "cuda" else floors.cpu_ceilings()
    found = {name: row["version"] for rows in results.values() for name, row in rows.items()}
    peers = [name for name in found if name != "hasten"]
    header = ["Case", "Seconds", "Floor", *map(page.NAMES.get, peers), "Added MB", "Quality"]
    lines = [cells(title, rows, peers, ceilings) for title, rows in results.items()]
    return f"{page.setting(device, found)}\n{page.rates(ceilings)}\n\n{page.table(header, lines)}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", choices=SUITES)
    parser.add_argument("patterns", nargs="*", help="cases to run; with any, nothing is written")
    parser.add_argument("--alone", action="store_true", help="without peers; nothing is written")
    options = parser.parse_intermixed_args()
    suite, results = options.suite, {}
    for name, case in module_of_suite(suite).CASES.items():
        if any(fnmatch.fnmatch(name, pattern) for pattern in options.patterns or ["*"]):
            contenders = ["hasten"] if options.alone else [*case.peers, "hasten"]
            rows = {contender: measure(suite, name, contender) for contender in contenders}
            results[case.title] = {contender: row for contender, row in rows.items() if row}
    device = "cuda" if suite.startswith("cuda") else "cpu"
    print(text := report(results, device))
    if options.patterns or options.alone:
        return
    page.rewrite(suite, text)
    if suite == device:
        ratios = {title: speed_ups(rows) for title, rows in results.items()}
        page.chart(ratios, device, page.DOCS / f"speed-{device}.png")


if __name__ == "__main__":
    main()
