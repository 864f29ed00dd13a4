import multiprocessing
import re

import pytest
import sklearn
from support import run_python

import hasten

PROGRAM = """
import sys
import numpy as np
from sklearn.preprocessing import StandardScaler
import sibling
print(__name__, sys.argv[1:])
for dtype in ("float64", "float64", "float16"):
    StandardScaler().fit(np.eye(3, dtype=dtype))
sys.exit(3)
"""

POOL = """
import multiprocessing, sys
import hasten
from sklearn.decomposition import PCA

def work(_):
    with hasten.record() as calls:
        PCA().fit([[1, 2], [3, 5]])
    return calls[0].backend, hasten.get_config()["threads"]

if __name__ == "__main__":
    with multiprocessing.get_context(sys.argv[1]).Pool(2) as pool:
        print(set(pool.map(work, range(4))))
"""


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "program.py").write_text("\ufeff" + PROGRAM, newline="\r\n")
    (tmp_path / "sibling.py").write_text("")
    return tmp_path


@pytest.mark.parametrize("as_module", [False, True])
def test_a_program_runs_with_its_arguments_and_ends_with_a_report(folder, as_module):
    target = ["-m", "program"] if as_module else [folder / "program.py"]
    done = run_python(
        "-m",
        "hasten",
        "--report",
        *target,
        "--device",
        "-m",
        "--",
        "x",
        cwd=folder if as_module else None,
        check=False,
    )
    assert (done.returncode, done.stdout) == (3, "__main__ ['--device', '-m', '--', 'x']\n")
    assert re.search(r"StandardScaler\.fit +cpu +2 +\d\.\d+\n", done.stderr)
    assert re.search(r"StandardScaler\.fit +sklearn +1 +\d\.\d+ +float16 input", done.stderr)


def test_a_traceback_starts_in_the_program(folder):
    done = run_python("-m", "hasten", "--fallback", "error", folder / "program.py", check=False)
    assert done.returncode == 1
    assert "program.py" in done.stderr.splitlines()[1]
    assert "FallbackError" in done.stderr


@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods())
def test_multiprocessing_workers_are_patched(tmp_path, method):
    (tmp_path / "pool.py").write_text(POOL)
    done = run_python("-m", "hasten", "--threads", "3", "--report", tmp_path / "pool.py", method)
    assert done.stdout == "{('cpu', 3)}\n"
    assert re.search(r"PCA\.fit +cpu +4 ", done.stderr)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "give a script"),
        (["nowhere.py"], "cannot open"),
        (["--device", "gpu", __file__], "device must be"),
    ],
)
def test_mistakes_are_named(arguments, message):
    done = run_python("-m", "hasten", *arguments, check=False)
    assert done.returncode == 2
    assert message in done.stderr


def info(*options, **variables):
    printed = run_python("-m", "hasten", "--info", *options, env=variables).stdout
    return {line[:17].strip(): line[17:] for line in printed.splitlines()}


def test_info_tells_what_would_run():
    lines = info("--threads", "3")
    assert lines["hasten"].startswith(f"{hasten.__version__}, built with ")
    assert lines["scikit-learn"] == sklearn.__version__
    assert lines["instruction set"].startswith(hasten.native.instruction_set())
    assert lines["threads"] == "3"
    assert lines["BLAS"].startswith("SciPy's")
    assert lines["devices"] == ", ".join(hasten.devices())
    for kind in ("cuda", "sycl"):
        assert kind in lines["devices"] or re.fullmatch(r"unavailable: .{10,}", lines[kind])


def test_info_survives_a_wrong_instruction_set():
    assert info(HASTEN_ISA="mmx")["instruction set"].startswith("none: HASTEN_ISA is 'mmx'")


def test_info_takes_no_program():
    done = run_python("-m", "hasten", "--info", "script.py", check=False)
    assert done.returncode == 2 and "--info takes no program" in done.stderr
