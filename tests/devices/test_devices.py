"""What is particular to GPUs. HASTEN_TEST_DEVICE names the one under test."""

import importlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from array_libraries import LIBRARIES, to_device, to_host
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.covariance import EmpiricalCovariance
from sklearn.decomposition import PCA, IncrementalPCA
from sklearn.preprocessing import MinMaxScaler, Normalizer, StandardScaler
from support import (
    BACKEND,
    DEVICE,
    assert_close,
    assert_same_state,
    natively,
    run_python,
    sparse_table,
    table,
)

import hasten
from hasten import _core

MODELS = [
    KMeans(20, random_state=0),
    PCA(3),
    PCA(3, svd_solver="randomized", random_state=0),
    IncrementalPCA(3, batch_size=500),
    EmpiricalCovariance(),
    StandardScaler(),
    MinMaxScaler(),
    Normalizer(),
]
X = table(2000, 12, dtype=np.float32)


def apply(model, X):
    return model.transform(X) if hasattr(model, "transform") else model.mahalanobis(X)


def on_cpu(model, X):
    hasten.patch()
    with hasten.config_context(device="cpu"):
        return clone(model).fit(X)


def test_the_device_is_listed():
    assert any(name.startswith(BACKEND) for name in hasten.devices()[1:])


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize("model", MODELS, ids=repr)
@pytest.mark.parametrize("layout", ["rows", "columns", "strided"])
def test_device_arrays_stay_on_the_device(library, model, layout):
    array = {
        "rows": lambda: to_device(library, X),
        "columns": lambda: to_device(library, X.T.copy()).T,
        "strided": lambda: to_device(library, X.repeat(2, 1))[:, ::2],
    }[layout]()
    expected = on_cpu(model, X)
    with hasten.config_context(fallback="error"), hasten.record() as calls:
        fitted = clone(model).fit(array)
        result = apply(fitted, array)
    assert [call.backend for call in calls] == [BACKEND] * 2
    assert type(result) is type(array)
    assert_same_state(fitted, expected, 1e-5)
    assert_close(to_host(result), apply(expected, X).astype(to_host(result).dtype), 1e-5)
    np.testing.assert_array_equal(to_host(array), X)


@pytest.mark.parametrize("library", LIBRARIES)
def test_labels_weights_integers_and_errors_on_the_device(library):
    whole, weights = (X * 100).astype(np.int32), np.arange(2000, dtype=np.float32) % 3
    hasten.patch()
    expected = KMeans(4, random_state=0).fit(whole, sample_weight=weights)
    model, array = KMeans(4, random_state=0), to_device(library, whole)
    for labels in (
        model.fit_predict(array, sample_weight=to_device(library, weights)),
        model.predict(array),
    ):
        assert type(labels) is type(array)
        np.testing.assert_array_equal(to_host(labels), expected.labels_)
    for bad, message in [
        (np.where(X > 4, np.nan, X), "contains NaN"),
        (X[0], "2D array"),
        (X[:, :3], "3 features"),
        (X[None], "dim 3"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.predict(to_device(library, bad))


@pytest.mark.parametrize("library", LIBRARIES)
def test_device_arrays_can_step_down(library, monkeypatch):
    array, expected = to_device(library, X), on_cpu(PCA(3), X).transform(X)
    with hasten.config_context(device="cpu"):
        results = [PCA(3).fit(array).transform(array)]
    monkeypatch.setenv("HASTEN_DEVICE_MEMORY_LIMIT", "0")
    with hasten.record() as calls:
        results.append(PCA(3).fit(array).transform(array))
    assert [call.backend for call in calls] == ["cpu", "cpu"]
    for result in results:
        assert type(result) is type(array)
        assert_close(to_host(result), expected, 0)


@pytest.mark.parametrize("library", [name for name in LIBRARIES if name in ("cupy", "torch")])
def test_work_follows_the_callers_stream(library):
    module = importlib.import_module(library)
    stream = (
        module.cuda.stream(module.cuda.Stream())
        if library == "torch"
        else module.cuda.Stream(non_blocking=True)
    )
    array = to_device(library, np.zeros((4_000_000, 16), np.float32))
    hasten.stats.summarize(array)
    with stream:
        for _ in range(300):
            array += 1
        summary = hasten.stats.summarize(array)
    assert (summary.min == 300).all()


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_running_out_of_memory_at_any_point_gives_the_cpus_answer(model, monkeypatch):
    expected, backends = apply(on_cpu(model, X), X), set()
    for limit in [0, *range(X.nbytes, 3 * X.nbytes, X.nbytes // 8), 10**9]:
        monkeypatch.setenv("HASTEN_DEVICE_MEMORY_LIMIT", str(limit))
        with hasten.config_context(device=DEVICE), hasten.record() as calls:
            assert_close(apply(clone(model).fit(X), X), expected, 1e-5)
        backends |= {(call.backend, (call.reason or "").partition(":")[0]) for call in calls}
    assert backends == {("cpu", "out of GPU memory"), (BACKEND, "")}


def test_running_out_of_memory_can_be_an_error(monkeypatch):
    model, state = KMeans(3), np.random.RandomState(0)
    hasten.patch()
    monkeypatch.setenv("HASTEN_DEVICE_MEMORY_LIMIT", str(X.nbytes + 20_000))
    with (
        hasten.config_context(device=DEVICE, fallback="error"),
        pytest.raises(hasten.FallbackError, match=r"MB more are needed, and \d+ MB are free"),
    ):
        model.set_params(random_state=state).fit(X)
    assert not hasattr(model, "n_features_in_")
    assert state.random_sample() == np.random.RandomState(0).random_sample()


def test_large_transfers_and_memory_is_given_back():
    large = np.random.default_rng(0).random((2_500_001, 8), np.float32)
    with natively():
        scaled = StandardScaler().fit_transform(large)
    assert_close(scaled, on_cpu(StandardScaler(), large).transform(large), 1e-6)
    assert 0 < _core.device_memory_held(DEVICE) <= 64 << 20


def test_sparse_input_steps_down_to_our_cpu_code():
    hasten.patch()
    with hasten.config_context(device=DEVICE), hasten.record() as calls:
        KMeans(2).fit(sparse_table(50, 4))
    assert (calls[0].backend, calls[0].reason) == ("cpu", "sparse input runs on the CPU")


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_a_device_without_float64(model, monkeypatch):
    far = X + np.float32(1e4)
    expected = on_cpu(model, far)
    monkeypatch.setenv("HASTEN_FLOAT_PAIRS", "1")
    with hasten.config_context(device=DEVICE), hasten.record() as calls:
        assert_same_state(clone(model).fit(far), expected, 1e-5)
        clone(model).fit(X.astype(np.float64))
    assert [call.backend for call in calls] == [BACKEND, "cpu"]


def test_concurrent_calls_give_the_same_bits():
    def fit(_):
        with hasten.config_context(device=DEVICE, fallback="error"):
            return hasten.cluster.KMeans(20, random_state=0).fit(X)

    with ThreadPoolExecutor(4) as pool:
        first, *others = pool.map(fit, range(8))
    for model in others:
        assert_same_state(model, first, tolerance=0)


def test_a_forked_child_steps_down_and_ctrl_c_returns_the_memory():
    run_python(
        "-W",
        "ignore",
        env={"HASTEN_DEVICE": DEVICE},
        code="""
        import os, signal, threading, numpy as np, pytest, hasten
        from hasten.cluster import KMeans
        X = np.random.default_rng(0).normal(size=(3000, 5))
        fit = lambda: KMeans(3, random_state=0).fit(X).labels_
        expected = fit()
        if (child := os.fork()) == 0:
            with hasten.record() as calls:
                assert (fit() == expected).all() and "forked" in calls[0].reason
            with hasten.config_context(fallback="error"), pytest.raises(hasten.FallbackError):
                fit()
            os._exit(0)
        assert os.waitpid(child, 0)[1] == 0

        threading.Timer(1, signal.raise_signal, [signal.SIGINT]).start()
        with pytest.raises(KeyboardInterrupt):
            KMeans(3, n_init=10**7).fit(X.repeat(700, 0))
        assert hasten._core.device_memory_held(os.environ["HASTEN_DEVICE"]) <= 64 << 20
        assert (fit() == expected).all()
    """,
    )


@pytest.mark.parametrize("library", [name for name in LIBRARIES if name == "cupy"])
def test_a_fork_after_another_library_and_data_larger_than_the_gpu(library):
    run_python(
        env={"HASTEN_DEVICE": DEVICE},
        code="""
        import os, cupy, numpy as np, hasten
        cupy.zeros(1)
        if (child := os.fork()) == 0:
            with hasten.record() as calls:
                hasten.stats.summarize([[1.0]])
            os._exit(calls[0].backend != "cpu" or hasten.devices() != ["cpu"])
        assert os.waitpid(child, 0)[1] == 0

        total = cupy.cuda.runtime.memGetInfo()[1]
        with hasten.record() as calls:
            ones = np.broadcast_to(1.0, (total // 8000 + 1, 1000))
            assert (hasten.stats.summarize(ones).mean == 1).all()
        assert calls[0].reason.startswith("out of GPU memory")
    """,
    )
