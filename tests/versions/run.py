"""Tests Hasten, as built in place, with each supported release of scikit-learn.

    python tests/versions/run.py [--only upstream|estimators] [1.6 1.7 ...]

Each release gets an environment with libraries of its own time, and the first has the oldest that
pyproject.toml allows. There it runs scikit-learn's own suite, and our tests of the estimators.
"""

import argparse
import os
import subprocess
import sys
import venv
from pathlib import Path

from hasten._dropin.versions import TESTED

ROOT = Path(__file__).resolve().parents[2]
RELEASES = {
    "1.6": "scikit-learn==1.6.1 numpy==1.26.0 scipy==1.11.1 threadpoolctl==3.2.0 "
    "pandas==2.2.* polars==1.20.* pytest<9",
    "1.7": "scikit-learn==1.7.2 numpy==2.3.* scipy==1.16.* pandas==2.3.* polars==1.33.* pytest<9",
    "1.8": "scikit-learn==1.8.0 numpy==2.3.* scipy==1.16.* pandas==2.3.* polars==1.36.* pytest<9",
    "1.9": "scikit-learn==1.9.1 pandas polars pytest",
    "1.10": "scikit-learn==1.10.0 pandas polars pytest",
}
OLDEST_PYTHON = {"1.6": (3, 9), "1.7": (3, 10), "1.8": (3, 11), "1.9": (3, 11), "1.10": (3, 12)}
TOOLS = ["hypothesis", "ipython", "lightgbm", "matplotlib", "tqdm"]
# These are not about scikit-learn's estimators, and need other libraries.
OTHER_TESTS = ["boosting_*", "trees_*", "command_line", "dask", "docs", "mpi"]
SUITES = {
    "upstream": ["tests/upstream/run.py"],
    "estimators": [
        *("-m", "pytest", "-q", "--disable-warnings", "--tb=short"),
        *(f"--ignore-glob=*/test_{name}.py" for name in OTHER_TESTS),
    ],
}


def environment(folder, release):
    """Its Python: this one, or else the newest from conda-forge, with an extension of its own."""
    python = folder / "bin" / "python"
    if not python.exists() and sys.version_info >= OLDEST_PYTHON[release]:
        venv.create(folder, symlinks=True)
    elif not python.exists():
        create = ["micromamba", "create", "-q", "-y", "-p", folder, "-c", "conda-forge"]
        subprocess.run([*create, "python", "pip"], check=True)
    install = [sys.executable, "-m", "pip", "--python", python, "install", "-q", "--no-compile"]
    subprocess.run([*install, *RELEASES[release].split(), *TOOLS], check=True)
    version = subprocess.check_output([python, "-c", "import sys; print(sys.version_info[:2])"])
    if version.decode().strip() != str(sys.version_info[:2]):
        build = ["make", "build", f"VENV={folder}", f"BUILD={folder / 'build'}"]
        subprocess.run(build, cwd=ROOT, check=True)
    return python


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("releases", nargs="*", default=[*RELEASES], help=", ".join(RELEASES))
    parser.add_argument("--only", choices=SUITES)
    parser.add_argument("--folder", type=Path, default=ROOT / "build" / "versions")
    options = parser.parse_args()
    if unknown := set(options.releases) - set(RELEASES):
        parser.error(f"there is no environment for {', '.join(sorted(unknown))}")
    if [*RELEASES] != [f"{major}.{minor}" for major, minor in TESTED]:
        parser.error("these releases are not those that Hasten takes to be tested")

    variables = {"PYTHONPATH": str(ROOT / "python"), "OPENBLAS_NUM_THREADS": "1"}
    results = {}
    for release in options.releases:
        python = environment(options.folder.resolve() / f"sk{release.replace('.', '')}", release)
        for suite in [options.only] if options.only else SUITES:
            print(f"== scikit-learn {release}: {suite}", flush=True)
            done = subprocess.run([python, *SUITES[suite]], cwd=ROOT, env=os.environ | variables)
            results[release, suite] = done.returncode
    for (release, suite), status in results.items():
        print(f"{release} {suite:12}{'FAILED' if status else 'passed'}")
    return any(results.values())


if __name__ == "__main__":
    sys.exit(main())
