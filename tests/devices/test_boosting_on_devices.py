"""What is particular to boosting on GPUs. The boosters' own tests run on the device too."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.sparse as sp
from array_libraries import LIBRARIES, to_device, to_host
from boosting_support import OBJECTIVES, content, frame, labels_for, pair, queries, signal
from sklearn.base import clone
from support import BACKEND, DEVICE, assert_same_state, run_python

import hasten
from hasten import _core
from hasten.boosting import BoostingClassifier, BoostingRegressor, TrainingCallback
from hasten.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

X, SCORE = signal(missing=0.05)
POOL_BYTES = 64 << 20


def fitted_on(device, model, *data, **arguments):
    with hasten.config_context(device=device, fallback="error"), hasten.record() as calls:
        model = clone(model).fit(*data, **arguments)
    assert {call.backend for call in calls} == {"cpu" if device == "cpu" else BACKEND}
    return model


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_the_model_is_the_cpus(objective):
    model, y = pair(objective, n_estimators=4, subsample=0.8)[0], labels_for(objective, SCORE)
    found, expected = (
        fitted_on(device, model, X, y, **queries(objective, len(y))) for device in (DEVICE, "cpu")
    )
    if objective.startswith("rank"):
        np.testing.assert_allclose(found.predict(X), expected.predict(X), atol=1e-5)
    else:
        assert content(found) == content(expected)


@pytest.mark.parametrize("strategy", ["local", "global"])
@pytest.mark.parametrize("sparse", [False, True])
def test_host_data_in_many_pieces(strategy, sparse, monkeypatch):
    """With a watched set that is too large to keep, and so is sent again for each round."""
    random = np.random.default_rng(0)
    data = random.integers(12, size=(4400, 1000)).astype(np.float32)
    y = data[:, 999] - data[:, 0] + random.normal(size=len(data))
    data = sp.csr_matrix(data * (data > 5)) if sparse else data
    model = BoostingRegressor(n_estimators=2, max_depth=2)
    watched = {"eval_set": [(data[::-1], y[::-1])], "verbose": False}
    expected = fitted_on("cpu", model, data, y, **watched)
    monkeypatch.setenv("HASTEN_GPU_HISTOGRAMS", strategy)
    monkeypatch.setenv("HASTEN_DEVICE_MEMORY_LIMIT", str(44_000_000 if sparse else 30_000_000))
    found = fitted_on(DEVICE, model, data, y, **watched)
    assert (content(found), found.evals_result()) == (content(expected), expected.evals_result())


def test_only_the_bins_have_to_fit(monkeypatch):
    data = np.broadcast_to(np.arange(100_000.0)[:, None] % 97, (100_000, 200))
    monkeypatch.setenv("HASTEN_DEVICE_MEMORY_LIMIT", str(data.nbytes // 3))
    model = BoostingRegressor(n_estimators=1, max_depth=1)
    assert content(fitted_on(DEVICE, model, data, data[:, 0])) == content(
        fitted_on("cpu", model, data, data[:, 0])
    )


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize("layout", ["rows", "columns", "float64"])
def test_device_arrays_are_read_in_place(library, layout):
    array = {
        "rows": lambda: to_device(library, X),
        "columns": lambda: to_device(library, X.T.copy()).T,
        "float64": lambda: to_device(library, X.astype(np.float64)),
    }[layout]()
    y, weights = 3 * (SCORE > 0).astype(np.int16), np.arange(len(X), dtype=np.float32) % 3
    for model in (
        BoostingClassifier(n_estimators=3, missing=X[0, 0]),
        HistGradientBoostingClassifier(max_iter=3, random_state=0),
        HistGradientBoostingClassifier(max_iter=3, random_state=0, early_stopping=True),
    ):
        expected = fitted_on("cpu", model, X, y, sample_weight=weights)
        found = fitted_on(
            "auto", model, array, to_device(library, y), sample_weight=to_device(library, weights)
        )
        assert found.classes_.dtype == np.int16
        shares = found.predict_proba(array)
        assert type(shares) is (
            type(array) if isinstance(model, BoostingClassifier) else np.ndarray
        )
        np.testing.assert_array_equal(to_host(shares), expected.predict_proba(X))
    model = BoostingRegressor(n_estimators=2).fit(X, y)
    values = model.shap_values(array)
    assert type(values) is type(array)
    np.testing.assert_allclose(to_host(values), model.shap_values(X), atol=1e-6)
    assert model.score(array, to_device(library, y)) == model.score(X, y)
    with pytest.raises(ValueError, match="column 3 of X contains infinity"):
        BoostingRegressor().fit(to_device(library, np.where(np.arange(8) == 3, np.inf, X)), SCORE)


@pytest.mark.parametrize("library", ["numpy", *LIBRARIES])
def test_a_callable_objective_gets_arrays_like_x(library):
    array, seen = X if library == "numpy" else to_device(library, X), set()

    def squared(labels, scores, sample_weight):
        seen.update(map(type, (labels, scores, sample_weight)))
        labels -= scores
        return -labels * sample_weight, sample_weight

    model, weights = BoostingRegressor(n_estimators=4, base_score=0), np.arange(len(X)) % 4
    expected = fitted_on("cpu", model, X, SCORE, sample_weight=weights)
    model.set_params(objective=squared)
    found = fitted_on(DEVICE, model, array, SCORE, sample_weight=weights)
    assert seen == {type(array)}
    np.testing.assert_array_equal(found.predict(X), expected.predict(X))


def test_a_model_moves_between_devices(tmp_path):
    data, y = frame()
    model = BoostingRegressor(n_estimators=5, device=DEVICE).fit(data, y)
    expected = model.predict(data)
    np.testing.assert_array_equal(
        clone(model).set_params(device="cpu").fit(data, y).predict(data), expected
    )
    # As on a machine that lacks the device.
    model.set_params(device=f"{BACKEND}:99").save_model(tmp_path / "model.json")
    with hasten.record() as calls:
        np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict(data), expected)
    assert (calls[0].backend, "not available" in calls[0].reason) == ("cpu", True)
    with pytest.raises(_core.DeviceError, match="not available"):
        model.fit(data, y)
    loaded = BoostingRegressor(device=DEVICE)
    loaded.load_model(tmp_path / "model.json")
    np.testing.assert_array_equal(loaded.predict(data), expected)


@pytest.mark.parametrize(
    "model",
    [
        BoostingRegressor(objective="reg:absoluteerror", n_estimators=2, max_depth=2),
        HistGradientBoostingRegressor(
            loss="absolute_error", max_iter=2, max_leaf_nodes=3, max_features=0.5, random_state=0
        ),
    ],
    ids=lambda model: type(model).__name__,
)
def test_running_out_of_memory_at_any_point_gives_the_cpus_model(model, monkeypatch):
    is_booster = isinstance(model, BoostingRegressor)
    watched = {"eval_set": [(X, SCORE + 1)], "verbose": False} if is_booster else {}
    expected, backends = fitted_on("cpu", model, X, SCORE, **watched), set()
    for limit in [0, *range(200_000, 900_000, 35_000), 10**9]:
        monkeypatch.setenv("HASTEN_DEVICE_MEMORY_LIMIT", str(limit))
        with hasten.config_context(device=DEVICE), hasten.record() as calls:
            found = clone(model).fit(X, SCORE, **watched)
        backends.add((calls[0].backend, (calls[0].reason or "").partition(":")[0]))
        if is_booster:
            assert (content(found), found.evals_result()) == (
                content(expected),
                expected.evals_result(),
            )
        else:
            assert_same_state(found, expected, 0)
    assert backends == {("cpu", "out of GPU memory"), (BACKEND, "")}


def test_the_error_says_what_training_needs(monkeypatch):
    monkeypatch.setenv("HASTEN_DEVICE_MEMORY_LIMIT", "3000000")
    with pytest.raises(hasten.FallbackError, match="68 MB more are needed, and 3 MB are free"):
        fitted_on(DEVICE, BoostingRegressor(max_depth=11), X, SCORE)


def test_an_error_returns_the_memory_even_while_it_is_held():
    class Failing(TrainingCallback):
        def after_iteration(self, model, epoch, evals_log):
            assert _core.device_memory_held(DEVICE) > POOL_BYTES
            raise KeyError

    model = BoostingRegressor(max_depth=12, max_bin=512, min_child_weight=900, n_estimators=2)
    with pytest.raises(KeyError) as held:
        fitted_on(DEVICE, clone(model).set_params(callbacks=[Failing()]), X, SCORE)
    assert held.tb is not None and _core.device_memory_held(DEVICE) <= POOL_BYTES
    assert content(fitted_on(DEVICE, model, X, SCORE)) == content(fitted_on("cpu", model, X, SCORE))


def test_ctrl_c_returns_the_memory():
    run_python(
        env={"HASTEN_DEVICE": DEVICE, "HASTEN_FALLBACK": "error"},
        code="""
        import os, signal, threading, numpy as np, pytest, hasten
        from hasten.boosting import BoostingRegressor
        X = np.random.default_rng(0).normal(size=(20_000, 20))
        model = BoostingRegressor(max_depth=11, gamma=50)
        fit = lambda rounds: model.set_params(n_estimators=rounds).fit(X, X[:, 0])
        expected = fit(1).get_booster().save_raw()
        threading.Timer(1, signal.raise_signal, [signal.SIGINT]).start()
        with pytest.raises(KeyboardInterrupt) as held:
            fit(10**7)
        assert hasten._core.device_memory_held(os.environ["HASTEN_DEVICE"]) <= 64 << 20
        assert fit(1).get_booster().save_raw() == expected
    """,
    )


def test_threads_train_at_once():
    models = [BoostingRegressor(n_estimators=8, subsample=0.7, random_state=k) for k in range(4)]
    with ThreadPoolExecutor(2) as pool:
        found = list(pool.map(lambda model: content(fitted_on(DEVICE, model, X, SCORE)), models))
    assert found == [content(fitted_on("cpu", model, X, SCORE)) for model in models]


def test_a_device_without_float64_grows_the_same_trees(monkeypatch):
    data, y = X.astype(np.float64) + 1e-12, SCORE > 0
    models = BoostingClassifier(n_estimators=2), HistGradientBoostingClassifier(max_iter=2)
    expected = [fitted_on("cpu", model, data, y).predict_proba(data) for model in models]
    monkeypatch.setenv("HASTEN_FLOAT_PAIRS", "1")
    for model, shares in zip(models, expected, strict=True):
        with hasten.config_context(device=DEVICE, fallback="error"):
            np.testing.assert_array_equal(model.fit(data, y).predict_proba(data), shares)
