import os

import joblib
import pytest
from sklearn.cluster import KMeans
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import table
from workloads import WORKLOADS

import hasten

X = table(90, 3)


@pytest.mark.parametrize("backend", ["loky", "threading", "multiprocessing"])
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_workers_are_patched_and_recorded(backend):
    pipeline = make_pipeline(StandardScaler(), KMeans(2, random_state=0))
    expected = cross_val_score(pipeline, X, cv=3)
    hasten.patch("KMeans")
    with joblib.parallel_config(backend), hasten.record() as calls:
        assert cross_val_score(pipeline, X, cv=3, n_jobs=2) == pytest.approx(expected, rel=1e-9)
    assert (
        sorted(call[:3] for call in calls)
        == [("KMeans", "fit", "cpu")] * 3 + [("KMeans", "score", "cpu")] * 3
    )


def test_settings_travel_and_a_reused_worker_forgets_them():
    def probe():
        with hasten.record() as calls:
            KMeans(2).fit(X)
        return os.getpid(), len(calls), hasten.get_config()["threads"]

    def run():
        return joblib.Parallel(2)(joblib.delayed(probe)() for _ in range(4))

    hasten.patch()
    with hasten.config_context(threads=7):
        first = run()
    hasten.unpatch()
    assert os.getpid() not in {result[0] for result in first}
    assert {result[1:] for result in first} == {(1, 7)}
    assert {result[1:] for result in run()} == {(0, None)}


def test_results_from_a_generator_are_recorded():
    hasten.patch()
    with hasten.record() as calls:
        results = joblib.Parallel(2, return_as="generator")([joblib.delayed(KMeans(2).fit)(X)] * 9)
        assert [type(model) for model in results] == [KMeans] * 9
    assert len(calls) == 9


def test_a_worker_obeys_the_fallback_policy_for_a_subclass():
    model = hasten.preprocessing.StandardScaler()
    assert type(joblib.Parallel(2)([joblib.delayed(model.fit)(X)])[0]) is type(model)
    with hasten.config_context(fallback="error"), pytest.raises(hasten.FallbackError):
        joblib.Parallel(2)(joblib.delayed(model.fit)(X.astype("float16")) for _ in range(2))


@pytest.mark.filterwarnings("ignore")
def test_every_family_under_nested_joblib():
    def answer(name):
        from workloads import BY_NAME, quietly

        quietly()
        return BY_NAME[name].at(600).answer()

    def in_threads(names):
        return joblib.Parallel(2)(map(joblib.delayed(answer), names))

    names = [workload.name for workload in WORKLOADS if "catboost" not in workload.name]
    hasten.patch()
    with hasten.config_context(threads=2):
        halves = joblib.Parallel(2)(map(joblib.delayed(in_threads), (names[::2], names[1::2])))
    assert halves == [list(map(answer, names[::2])), list(map(answer, names[1::2]))]
