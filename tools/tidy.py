"""Runs clang-tidy on the host code: all that the C++ compiler builds, tests included."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / "build" / "tidy"
TOOLS = Path(sys.executable).parent


def tidy(source):
    done = subprocess.run(
        [TOOLS / "clang-tidy", "--quiet", "-p", BUILD / "chosen", source],
        capture_output=True,
        text=True,
    )
    print(
        done.stdout,
        done.stderr if done.returncode and not done.stdout else "",
        sep="",
        end="",
        flush=True,
    )
    return done.returncode


if __name__ == "__main__":
    options = [
        "-DHASTEN_PYTHON=ON",
        "-DHASTEN_TESTS=ON",
        "-DHASTEN_BY_FOLDER=OFF",
        "-DCMAKE_DISABLE_PRECOMPILE_HEADERS=ON",
        f"-DPython_EXECUTABLE={sys.executable}",
    ]
    subprocess.run(
        [TOOLS / "cmake", "-S", ROOT, "-B", BUILD, "--log-level=WARNING", *options], check=True
    )
    commands = json.loads((BUILD / "compile_commands.json").read_text())
    # Of a file that is compiled once per instruction set, the first form is checked.
    ours = [ROOT / folder for folder in ("src", "bindings", "tests")]
    chosen = {
        c["file"]: c
        for c in reversed(commands)
        if any(Path(c["file"]).is_relative_to(f) for f in ours)
    }
    # These are built by the tests, from the public headers alone.
    flags = ["-std=c++20", f"-I{ROOT / 'include'}", "-isystem", str(TOOLS.parent / "include")]
    for folder in ("examples/cpp", "tests/installed", "tests/python"):
        for source in map(str, (ROOT / folder).glob("*.cpp")):
            arguments = ["c++", *flags, "-c", source]
            chosen[source] = {"directory": str(BUILD), "file": source, "arguments": arguments}
    (BUILD / "chosen").mkdir(exist_ok=True)
    (BUILD / "chosen" / "compile_commands.json").write_text(json.dumps(list(chosen.values())))
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        sys.exit(any(list(pool.map(tidy, sys.argv[1:] or chosen))))
