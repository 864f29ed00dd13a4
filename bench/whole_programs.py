"""Times the scripts in programs/, unchanged and start-up included, and rewrites their table.

PYTHON_<CONTENDER>=path runs that contender with another interpreter.
"""

import os
import subprocess
import time

from run import HERE, NAMES, hardware, interpreter_of, rewrite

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
    lines = [
        f"On {hardware('cpu')}.",
        "",
        "| Program | Library | Seconds | Hasten's speed-up | Last score |",
        "|---|---|--:|--:|--:|",
    ]
    for script in sorted((HERE / "programs").glob("*.py")):
        results = {contender: timed(contender, script) for contender in LAUNCHERS}
        for place, (contender, (seconds, score)) in enumerate(results.items()):
            ratio = f"{seconds / results['hasten'][0]:.1f}" if contender != "hasten" else ""
            title = "" if place else f"`{script.name}`"
            lines.append(
                f"| {title} | {NAMES[contender]} | {seconds:.1f} | {ratio} | {score:.4f} |"
            )
            print(lines[-1], flush=True)
    rewrite("programs", "\n".join(lines), HERE.parent / "docs")


if __name__ == "__main__":
    main()
