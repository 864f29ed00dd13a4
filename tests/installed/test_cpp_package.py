"""Installs the C++ package, moves it, and builds programs against it outside the tree."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import lightgbm
import numpy as np
import pytest
import xgboost
from numpy.testing import assert_allclose

import hasten

ROOT = Path(__file__).resolve().parents[2]
# As deep as the main build, so that ccache serves its objects.
BUILD = ROOT / "build" / "package"
TOOLS = Path(sys.executable).parent
# MPI then opens no port.
ENVIRONMENT = os.environ | {"FI_PROVIDER": "shm", "UCX_TLS": "self,sm"}


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, env=ENVIRONMENT, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    flags = os.environ.get("HASTEN_CMAKE_FLAGS", "").split()
    run(
        "cmake",
        "-S",
        ROOT,
        "-B",
        BUILD,
        "-G",
        "Ninja",
        f"-DPython_EXECUTABLE={sys.executable}",
        *flags,
    )
    run("cmake", "--build", BUILD)
    folder = tmp_path_factory.mktemp("package")
    run("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


def built(project, prefix):
    copy = shutil.copytree(project, prefix.parent / project.name)
    run(
        "cmake",
        "-S",
        copy,
        "-B",
        copy / "build",
        "-G",
        "Ninja",
        f"-DCMAKE_PREFIX_PATH={prefix}",
        f"-DMPI_CXX_COMPILER={TOOLS / 'mpicxx'}",
        "-DMPI_CXX_SKIP_MPICXX=ON",
    )
    run("cmake", "--build", copy / "build")
    return copy / "build"


@pytest.fixture(scope="module")
def examples(prefix):
    return built(ROOT / "examples" / "cpp", prefix)


def test_the_package_needs_no_python_and_names_no_path_of_the_tree(prefix):
    (library,) = prefix.rglob("libhasten.so")
    needed = run("ldd", library)
    assert "python" not in needed.lower() and ("lapack" in needed or "blas" in needed)
    for path in prefix.rglob("*.cmake"):
        assert str(ROOT) not in path.read_text()


def test_the_umbrella_header_has_all_the_others(prefix):
    headers = {path.name for path in (prefix / "include" / "hasten").iterdir()}
    text = (prefix / "include" / "hasten" / "hasten.hpp").read_text()
    assert {name for name in headers if f'"hasten/{name}"' not in text} == {"hasten.hpp", "mpi.hpp"}


def test_every_algorithm_runs_and_refuses_bad_input(prefix):
    program = built(Path(__file__).parent, prefix) / "every_algorithm"
    assert run(program) == f"passed with hasten {hasten.__version__}\n"


def test_clustering(examples):
    assert run(examples / "clustering").endswith("sizes 10000 10000 10000\n")


@pytest.mark.parametrize("library", ["xgboost", "lightgbm"])
def test_scoring_a_model_file(examples, library, tmp_path):
    X = np.random.default_rng(0).normal(size=(300, 4))
    y = (X[:, 0] > 0) + (X[:, 1] > 0).astype(int)
    X[::7, 1] = np.nan
    path = tmp_path / "model.json"
    if library == "xgboost":
        model = xgboost.XGBClassifier(n_estimators=5).fit(X, y)
        model.save_model(path)
    else:
        model = lightgbm.LGBMClassifier(n_estimators=5, verbose=-1).fit(X, y)
        model.booster_.save_model(path)
    rows = "\n".join(" ".join(map(str, row)) for row in X)
    printed = run(examples / "score_model", path, input=rows)
    assert_allclose(np.loadtxt(printed.splitlines()), model.predict_proba(X), rtol=1e-6)


def test_a_fit_under_mpi(examples):
    # Its usual launcher listens on every interface, and this one on none.
    printed = run(TOOLS / "mpiexec.gforker", "-n", "3", examples / "mpi_fit", timeout=120)
    total, model = printed.splitlines()
    assert total == "rows 30000"
    assert_allclose([float(word) for word in model.split()[1:]], [2, -3, 5], atol=1e-3)


def test_the_manual_shows_a_program_that_runs(prefix, tmp_path):
    page = (ROOT / "docs" / "cpp.md").read_text(encoding="utf-8")
    project = tmp_path / "manual"
    project.mkdir()
    for language, name in ("cmake", "CMakeLists.txt"), ("cpp", "main.cpp"):
        (project / name).write_text(page.split(f"```{language}\n")[1].split("```")[0])
    assert run(built(project, prefix) / "program") == "0.5 10.5\n"
