import contextlib
import os
import pickle
import subprocess
import sys
from pathlib import Path
from signal import SIGKILL

import pytest
from spread_cases import CUTS, ROWS, all_cases, check
from support import table

from hasten.boosting import BoostingRegressor

# From the mpich package. Its usual launcher listens on every interface, and this one on none.
MPIEXEC = Path(sys.executable).with_name("mpiexec.gforker")
SHARED_MEMORY = {"FI_PROVIDER": "shm", "UCX_TLS": "self,sm"}


def run(size, scenario, folder):
    script = Path(__file__).with_name("mpi_rank.py")
    # With mpi4py's runner, a failed assertion on one rank ends them all.
    runner = ["-m", "mpi4py"] if scenario == "fits" else []
    return subprocess.run(
        [MPIEXEC, "-n", str(size), sys.executable, *runner, script, scenario, folder],
        env=os.environ | SHARED_MEMORY,
        capture_output=True,
        text=True,
        timeout=300,
    )


@pytest.mark.parametrize("size", CUTS)
def test_fits_queries_and_faults(size, tmp_path):
    done = run(size, "fits", tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    for rank in range(size):
        fitted = pickle.loads((tmp_path / f"{rank}.pickle").read_bytes())
        for name in all_cases():
            check(name, fitted[name], CUTS[size][rank : rank + 2])


@pytest.mark.parametrize("signal", ["SIGKILL", "SIGSTOP"])
def test_a_lost_rank_ends_the_job_and_a_checkpoint_resumes_it(signal, tmp_path):
    done = run(2, signal, tmp_path)
    if signal == "SIGSTOP":
        # The launcher does not end a process that is stopped.
        with contextlib.suppress(ProcessLookupError):
            os.kill(int((tmp_path / "1.pid").read_text()), SIGKILL)
    assert done.returncode != 0 and not (tmp_path / "model.ubj").exists()
    assert signal == "SIGKILL" or "timed out after 3 s of waiting for rank 1" in done.stderr
    saved = BoostingRegressor()
    saved.load_model(tmp_path / "fit.ubj")
    assert saved.get_booster().num_boosted_rounds() >= 4
    assert run(3, "resume", tmp_path).returncode == 0
    X = table(ROWS, 4)
    wanted = BoostingRegressor(n_estimators=9, subsample=0.7).fit(X, X[:, 0] - X[:, 2] ** 2)
    assert (tmp_path / "model.ubj").read_bytes() == wanted.get_booster().save_raw()
