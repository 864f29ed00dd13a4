"""Builds the packages from the last commit, and installs each into a clean environment.

HASTEN_TEST_PYTHONS lists further interpreters, with spaces between. The wheels are left in dist.
"""

import os
import re
import shutil
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
DIST = ROOT / "dist"
CLEAN = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
OTHER_PYTHONS = os.environ.get("HASTEN_TEST_PYTHONS", "").split()


def run(*command, cwd, **variables):
    done = subprocess.run(command, capture_output=True, text=True, cwd=cwd, env=CLEAN | variables)
    assert done.returncode == 0, done.stdout[-5000:] + done.stderr[-5000:]
    return done.stdout + done.stderr


class Environment:
    def __init__(self, folder, python=sys.executable):
        self.folder = folder
        run(python, "-m", "venv", "environment", cwd=folder)

    def python(self, *arguments, **variables):
        return run(
            self.folder / "environment" / "bin" / "python", *arguments, cwd=self.folder, **variables
        )

    def install(self, *requirements, **variables):
        self.python("-m", "pip", "install", "--quiet", "--no-compile", *requirements, **variables)

    def check_demo(self):
        """The demo's script and the README's example, with nothing of the checkout at hand."""
        script = shutil.copy(ROOT / "examples" / "patches.py", self.folder)
        printed = self.python("-m", "hasten", "--fallback", "error", "--report", script)
        assert "531,720 patches" in printed and re.search(r"KMeans\.fit_predict +cpu", printed)
        readme = (ROOT / "README.md").read_text(encoding="utf-8")
        example = readme.split("```python\n")[1].split("```")[0]
        where = self.python("-c", f"{example}\nprint(hasten.__file__)", HASTEN_FALLBACK="error")
        assert where.startswith(str(self.folder))


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    folder = tmp_path_factory.mktemp("checkout")
    run("git", "clone", "--quiet", ROOT, folder, cwd=ROOT)
    shutil.rmtree(DIST, ignore_errors=True)
    return folder


@pytest.fixture(scope="module")
def sdist(checkout):
    run(sys.executable, "-m", "build", "--sdist", "--outdir", DIST, cwd=checkout)
    return next(DIST.glob("*.tar.gz"))


def repaired_wheel(environment, sdist):
    built, repaired = environment.folder / "built", environment.folder / "repaired"
    environment.python(
        "-m", "pip", "wheel", "--quiet", "--no-deps", "--no-cache-dir", "-w", built, sdist
    )
    run("auditwheel", "repair", "-w", repaired, *built.iterdir(), cwd=built)
    return Path(shutil.copy(next(repaired.iterdir()), DIST))


@pytest.fixture(scope="module")
def wheel(sdist, tmp_path_factory):
    return repaired_wheel(Environment(tmp_path_factory.mktemp("builder")), sdist)


def test_the_sdist(sdist, tmp_path):
    with tarfile.open(sdist) as archive:
        assert not [name for name in archive.getnames() if name.endswith((".so", ".pyc"))]
    environment = Environment(tmp_path)
    environment.install("--no-cache-dir", f"{sdist}[plots]")
    environment.check_demo()


def test_the_wheel(wheel, tmp_path):
    assert "manylinux" in wheel.name and wheel.stat().st_size < 30e6
    names = set(zipfile.ZipFile(wheel).namelist())
    assert {"hasten/py.typed", "hasten/_core.pyi", "hasten/libhasten.so"} <= names
    assert {name.split("/")[0].split("-")[0] for name in names} == {"hasten"}
    environment = Environment(tmp_path)
    environment.install(wheel)
    assert "hasten-cuda is not installed" in environment.python("-m", "hasten", "--info")
    environment.install(f"{wheel}[plots,progress,mpi,dask]", "mpich")
    # MPI then opens no port.
    local = {"FI_PROVIDER": "shm", "UCX_TLS": "self,sm"}
    environment.python("-c", "import hasten.dask, hasten.spmd, matplotlib, tqdm", **local)
    environment.check_demo()


@pytest.mark.parametrize("python", OTHER_PYTHONS)
def test_the_wheel_for_another_python(python, sdist, tmp_path):
    environment = Environment(tmp_path, python)
    environment.install(repaired_wheel(environment, sdist), "pillow")
    environment.check_demo()


def test_installing_from_git_with_clang(checkout, tmp_path):
    environment = Environment(tmp_path)
    environment.install(
        "--no-cache-dir", f"git+file://{checkout}", "pillow", CXX=os.environ.get("CLANG", "clang++")
    )
    assert "built with Clang" in environment.python("-m", "hasten", "--info")
    environment.check_demo()


def test_the_cuda_wheel(checkout, wheel, tmp_path):
    """With a GPU it is used, and without one it does no harm."""
    run(checkout / "tools" / "cuda_wheel.sh", DIST, cwd=tmp_path)
    environment = Environment(tmp_path)
    environment.install("--find-links", DIST, f"{wheel}[cuda]", "pillow")
    environment.check_demo()
    probe = "import hasten; print(*hasten.devices()); print(open('/proc/self/maps').read())"
    devices, maps = environment.python("-c", probe).split("\n", 1)
    for library in ("hasten_cuda/[0-9a-f]+/libhasten_cuda.so", "nvidia/cu13/lib/libcudart.so"):
        assert re.search(f"site-packages/{library}", maps)
    info = environment.python("-m", "hasten", "--info")
    if "cuda:0" in devices:
        printed = environment.python(
            "-m", "hasten", "--device", "cuda", "--fallback", "error", "--report", "patches.py"
        )
        assert re.search(r"KMeans\.fit_predict +cuda", printed)
    else:
        assert re.search(r"cuda +unavailable: .*(driver|device)", info)

    # One from other sources is never loaded.
    (module,) = tmp_path.glob("environment/lib/*/site-packages/hasten_cuda/*/libhasten_cuda.so")
    module.parent.rename(module.parent.with_name("0" * 16))
    assert "built from other sources" in environment.python("-m", "hasten", "--info")
