"""Threads, forks, signals, progress and random draws."""

import os
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import threadpoolctl
from support import assert_same_state, run_python, table

import hasten
from hasten import _core, native
from hasten._runtime import progress


@pytest.mark.parametrize("seed", [0, 1, 2**32 - 1])
def test_draws_are_numpys(seed):
    ours, theirs = _core.Random(seed), np.random.RandomState(seed)
    for bound in [1, 2, 7, 1000, 2**32, 2**32 + 1, 2**61 + 5] * 100:
        assert ours.uniform() == theirs.random_sample()
        assert ours.normal() == theirs.standard_normal()
        assert ours.below(bound) == theirs.randint(bound, dtype=np.int64)


def test_threads_follow_their_limits_in_order():
    run_python(
        env={"OMP_NUM_THREADS": "5,2"},
        code="""
        import os, numpy as np, threadpoolctl, hasten
        from hasten import _core, native
        assert _core.default_threads() == 5
        with threadpoolctl.threadpool_limits(3, user_api="openmp"):
            assert _core.default_threads() == 3
        del os.environ["OMP_NUM_THREADS"]
        if hasattr(os, "sched_setaffinity"):
            os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:1])
            assert _core.default_threads() == 1
            count = lambda: len(os.listdir("/proc/self/task"))
            before, X = count(), np.ones((10**6, 8))
            native.summarize(X)
            assert count() == before
            threadpoolctl.threadpool_limits(1, user_api="openmp")
            with hasten.config_context(threads=4):
                native.summarize(X)
            assert count() == before + 3
    """,
    )


def test_blas_gets_its_threads_back():
    native.fit_pca(table(50, 5), 2)
    with threadpoolctl.threadpool_limits(2, user_api="blas"):
        before = threadpoolctl.threadpool_info()
        native.fit_pca(table(50, 5), 2)
        assert threadpoolctl.threadpool_info() == before


def test_many_python_threads_at_once():
    X = table(20_000, 12)

    def fit(seed):
        return hasten.cluster.KMeans(8, max_iter=10, random_state=seed % 2).fit(
            X
        ), hasten.decomposition.PCA(3).fit(X)

    expected = [fit(0), fit(1)]
    with ThreadPoolExecutor(8) as pool:
        for seed, models in enumerate(pool.map(fit, range(24))):
            for found, wanted in zip(models, expected[seed % 2], strict=True):
                assert_same_state(found, wanted, tolerance=0)


def test_threads_that_share_a_generator_do_not_repeat_each_other():
    X = table(30_000, 4)
    with ThreadPoolExecutor(4) as pool:
        inertias = set(pool.map(lambda _: native.fit_kmeans(X, 20, max_iter=3).inertia, range(12)))
    assert len(inertias) == 12


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_fork_in_the_middle_of_other_threads_work():
    run_python(
        "-W",
        "ignore",
        code="""
        import os, threading, numpy as np, hasten
        from hasten import native
        hasten.set_config(threads=3)
        X = np.random.default_rng(0).normal(size=(40_000, 16))
        def fit():
            clusters = native.fit_kmeans(X, 5, max_iter=3, random_state=0)
            return clusters.inertia, native.fit_pca(X, 2).noise_variance
        expected, stop = fit(), threading.Event()
        def churn():
            while not stop.is_set():
                native.fit_kmeans(X, 5, max_iter=3)
        thread = threading.Thread(target=churn)
        thread.start()
        for _ in range(10):
            child = os.fork()
            if child == 0:
                os._exit(fit() != expected)
            assert os.waitpid(child, 0)[1] == 0
        stop.set()
    """,
    )


@pytest.mark.parametrize(
    "fit",
    [
        "hasten.cluster.KMeans(50, n_init=10**6).fit(X)",
        "hasten.decomposition.PCA(5, svd_solver='randomized', iterated_power=10**8).fit(X)",
        "hasten.covariance.EmpiricalCovariance().fit(np.broadcast_to(X[0], (10**11, 30)))",
        "hasten.stats.summarize(np.broadcast_to(X[0], (10**12, 30)))",
        "hasten.svm.SVC(C=1e9, kernel='linear').fit(X, np.arange(len(X)) % 3)",
        "hasten.svm.SVR(C=1e9, kernel='linear').fit(X[:200, 1:], X[:200, 0])",
        "hasten.neighbors.NearestNeighbors(p=1.5).fit(np.tile(X, (9, 9))).kneighbors()",
        "hasten.cluster.DBSCAN(9, metric='minkowski', p=1.5).fit(X.repeat(9, 1).repeat(3, 0))",
        "hasten.tree.DecisionTreeClassifier().fit(np.ogrid[:10**6][:, None], np.arange(10**6) % 2)",
        "hasten.ensemble.RandomForestRegressor(10**4).fit(X, X[:, 0])",
    ],
)
def test_ctrl_c_ends_a_call_that_has_released_the_gil(fit):
    # None of these would end by itself, and the timer's thread needs the GIL.
    run_python(
        code=f"""
        import signal, threading, numpy as np
        import hasten.cluster, hasten.covariance, hasten.decomposition, hasten.stats
        X = np.random.default_rng(0).normal(size=(20_000, 30))
        model = hasten.cluster.KMeans(3, random_state=0)
        expected = model.fit(X).inertia_
        threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
        try:
            {fit}
        except KeyboardInterrupt:
            assert model.fit(X).inertia_ == expected
        else:
            raise SystemExit("not interrupted")
    """
    )


def test_phases_are_timed():
    context = _core.Context("cpu", 0, False, None)
    (blocks := _core.Blocks()).add(_core.Table(table(100, 3)))
    _core.covariance(context, blocks, None, 0)
    assert context.timings["scatter"] >= context.timings["products"] > 0


@pytest.mark.parametrize("with_tqdm", [True, False])
def test_progress_shows_on_long_fits_only(capsys, monkeypatch, with_tqdm):
    if not with_tqdm:
        monkeypatch.setattr(progress.importlib.util, "find_spec", lambda name: None)
    X = table(300, 3)
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 1000)
    with hasten.config_context(progress=True):
        hasten.cluster.KMeans(2).fit(X)
        assert capsys.readouterr().err == ""
        monkeypatch.setattr(progress, "_QUIET_SECONDS", 0)
        native.fit_kmeans(X, 2, max_iter=7, observer=lambda *_: time.sleep(0.06))
    assert "/7" in (shown := capsys.readouterr().err)
    assert "k-means: " in shown


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_fork_while_a_thread_builds_private_state():
    run_python(
        "-W",
        "ignore",
        code="""
        import os, signal, threading
        from hasten._dropin.placeholder import Placeholder
        turn = threading.Barrier(2)
        slow = Placeholder(list, lambda _: [turn.wait(), turn.wait()], None)
        threading.Thread(target=lambda: slow.built).start()
        turn.wait()
        if os.fork() == 0:
            signal.alarm(60)
            os._exit(Placeholder(list, list, "a").built != ["a"])
        turn.wait()
        assert os.wait()[1] == 0
    """,
    )
