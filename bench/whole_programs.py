"""Times the scripts in programs/, unchanged and start-up included, and rewrites their table.

PYTHON_<CONTENDER>=path runs that contender with another interpreter.
"""

import os
import subprocess
import time

import page
from registry import DROP_INS
from run import HERE, interpreter_of, versions

LAUNCHERS = {
    "sklearn": [],
    "sklearnex": ["-m", "sklearnex"],
    "hasten": ["-m", "hasten", "--fallback", "error"],
}


def timed(contender, script):
    """The seconds, and the last score that the script prints."""
    python = interpreter_of(contender)
    start = time.perf_counter()
    printed = subprocess.check_output(
        [python, *LAUNCHERS[contender], script],
        text=True,
        env=os.environ | {"SKLEARNEX_PREVIEW": "1"},
    )
    return time.perf_counter() - start, float(printed.split()[-1])


def main():
    lines = []
    for script in sorted((HERE / "programs").glob("*.py")):
        (seconds, score), *peers = (timed(name, script) for name in ("hasten", *DROP_INS))
        ratios = (f"{theirs / seconds:.1f}" for theirs, _ in peers)
        scores = f"{score:.4f} / {min(peers)[1]:.4f}"
        lines.append([f"`{script.name}`", f"{seconds:.1f}", *ratios, scores])
    header = ["Program", "Seconds", *map(page.NAMES.get, DROP_INS), "Last score"]
    print(text := f"{page.setting('cpu', versions(DROP_INS))}\n\n{page.table(header, lines)}")
    page.rewrite("programs", text)


if __name__ == "__main__":
    main()
