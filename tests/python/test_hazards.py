"""The hazards of hazards.py, once each. tests/hardening has them at length, for every workload."""

import platform

import faults
import hazards
import pytest
from support import run_python
from workloads import BY_NAME

from hasten._dropin.catalog import CATALOG, FUNCTIONS

with_glibc = pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="needs glibc")
# One for each driver in the library, or for a few that are alike.
QUICK = """KMeans MiniBatchKMeans DBSCAN HDBSCAN-wide GaussianMixture TSNE PCA StandardScaler-sparse
    RobustScaler Ridge LassoCV LogisticRegression LinearSVC GaussianNB KNeighborsClassifier SVC
    RandomForestRegressor IsolationForest HistGradientBoostingClassifier BoostingRanker
    served-xgboost Ridge-batches summarize pairwise_distances roc_auc_score"""


def test_all_that_is_covered_has_a_workload():
    assert {name.split("-")[0] for name in BY_NAME} >= {*CATALOG, *FUNCTIONS}
    assert set(QUICK.split()) <= BY_NAME.keys()


@with_glibc
def test_hazards(tmp_path):
    names = sorted({*hazards.HAZARDS, "exit"} - {"refits", "exhausted_memory"})
    run_python(hazards.__file__, *names, "--only", *QUICK.split(), env=faults.preloading(tmp_path))


@with_glibc
def test_one_openmp_thread_means_no_threads_at_all():
    run_python(
        env={"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
        cwd=hazards.__file__.removesuffix("hazards.py"),
        code="""
        import os, workloads
        workloads.quietly()
        for workload in workloads.WORKLOADS:
            if not workload.name.startswith(("served-lightgbm", "served-catboost")):
                before = set(os.listdir("/proc/self/task"))
                workload.use(workload.fit())
                assert set(os.listdir("/proc/self/task")) <= before, workload
        """,
    )


@with_glibc
def test_a_limit_on_memory():
    run_python(
        code="""
        import resource, numpy as np, pytest, hasten.boosting, hasten.cluster, hasten.ensemble
        hasten.set_config(threads=4, fallback="error")
        X = np.random.default_rng(0).normal(size=(20_000, 20))
        models = [
            hasten.cluster.KMeans(3, random_state=0),
            hasten.ensemble.ExtraTreesRegressor(2, max_depth=3, random_state=0),
            hasten.boosting.BoostingRegressor(n_estimators=2),
        ]
        expected = [model.fit(X, X[:, 0]).predict(X) for model in models]
        mapped = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (mapped + 2**26, resource.RLIM_INFINITY))
        large = np.broadcast_to(X[:, :1].astype(np.float32), (len(X), 5000))
        for model, results in zip(models, expected):
            with pytest.raises(MemoryError):
                model.fit(large, X[:, 0])
            assert (model.predict(X) == results).all()
        """
    )


# Its factorisation is long enough for a thread of its own.
LONG_FACTORISATION = """
        import os, signal, sys, threading, time, numpy as np, scipy.sparse as sp, hasten
        hasten.set_config(threads=1, fallback="error")
        X, y = sp.eye(ROWS, ROWS + 1, format="csr"), np.ones(ROWS)
        model = hasten.linear_model.Ridge(solver="cholesky", fit_intercept=False)
"""


@with_glibc
def test_a_factorisation_needs_no_thread(tmp_path):
    run_python(
        env=faults.preloading(tmp_path),
        cwd=hazards.__file__.removesuffix("hazards.py"),
        code=LONG_FACTORISATION.replace("ROWS", "1500")
        + """
        from faults import Fault, striking
        with striking(Fault.no_threads, 0) as plan:
            assert np.allclose(model.fit(X, y).predict(X), 0.5)
        assert plan.has_struck
        """,
    )


@with_glibc
def test_exit_waits_for_a_factorisation_that_ctrl_c_left_behind():
    run_python(
        code=LONG_FACTORISATION.replace("ROWS", "3500")
        + """
        def interrupt(before):
            while len(os.listdir("/proc/self/task")) < before + 2:
                time.sleep(0.001)
            os.kill(os.getpid(), signal.SIGINT)
        model.fit(X[:9], y[:9])
        import gc; gc.freeze()  # The interpreter is then gone sooner than the factorisation.
        try:
            threading.Thread(target=interrupt, args=[len(os.listdir("/proc/self/task"))]).start()
            while True:
                model.fit(X, y)
        except KeyboardInterrupt:
            pass
        """
    )
