import itertools
import json
import pickle
import sys

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.base import clone
from sklearn.cluster import DBSCAN, KMeans
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from spread_cases import cases, check, settings_for
from support import assert_close, assert_same_state, run_python, table

import hasten
from hasten.boosting import BoostingClassifier, BoostingRanker, BoostingRegressor

X = table(600, 5)
y = X[:, 0] - X[:, 2] ** 2


def cut(*arrays, size=200):
    starts = range(0, arrays[0].shape[0], size)
    return lambda: (tuple(array[first : first + size] for array in arrays) for first in starts)


def same_model(a, b):
    return a.get_booster().save_raw() == b.get_booster().save_raw()


@pytest.mark.parametrize("name", cases())
def test_batches_give_the_model_of_all_rows(name):
    case = cases()[name]
    with settings_for(name), hasten.record() as calls:
        found = hasten.fit_batches(clone(case.estimator), lambda: iter(case.parts(7)))
    backend = "cpu" if name == "normalizer" else case.device().partition(":")[0]
    assert [call.backend for call in calls] == [backend]
    check(name, found)
    check(name, pickle.loads(pickle.dumps(found)))


def test_the_result_is_scikit_learns():
    for estimator in (KMeans(4, random_state=0), Ridge(), PCA(2), StandardScaler()):
        found = hasten.fit_batches(clone(estimator), cut(X, y))
        assert_same_state(found, estimator.fit(X, y))


def test_statistics_take_batches():
    weights = np.arange(600.0)
    batches = cut(X, y, weights)
    found = hasten.stats.summarize(lambda: ((a, b, {"sample_weight": w}) for a, b, w in batches()))
    assert_close(found.mean, np.average(X, 0, weights))
    assert_close(found.max, X.max(0))
    assert_close(hasten.stats.covariance(cut(X)).covariance, np.cov(X.T))


def test_batches_may_differ_in_type_and_reuse_a_buffer():
    whole = np.round(X * 8)
    forms = [whole[:200].astype(int).tolist(), np.asfortranarray(whole[200:400], "f4"), whole[400:]]
    found = hasten.fit_batches(PCA(2), lambda: iter(forms))
    assert_same_state(found, PCA(2).fit(whole))

    def refilled():
        buffers = np.empty((200, 5)), np.empty(200)
        for batch in cut(X, y)():
            buffers[0][:], buffers[1][:] = batch
            yield list(buffers)

    assert same_model(
        hasten.fit_batches(BoostingRegressor(), refilled), BoostingRegressor().fit(X, y)
    )
    assert_same_state(hasten.fit_batches(Ridge(), refilled), Ridge().fit(X, y))


def test_polars_frames_may_each_have_their_own_categories():
    import polars as pl

    towns = np.repeat(list("fedcba"), 100)
    frame = pl.DataFrame({"a": X[:, 0], "town": pl.Series(towns, dtype=pl.Categorical)})
    target = y + (towns == "c")
    found = hasten.fit_batches(BoostingRegressor(n_estimators=5), cut(frame, target))
    assert same_model(found, BoostingRegressor(n_estimators=5).fit(frame, target))


@pytest.mark.parametrize("estimator", [KMeans(3), LogisticRegression(), BoostingRegressor()])
@pytest.mark.parametrize("change", ["value", "fewer", "more", "order", "exhausted"])
def test_a_source_that_changes_is_an_error(estimator, change):
    first = list(cut(X, y > 0)())
    edited = first[1][0].copy()
    edited[77, 3] = np.nextafter(edited[77, 3], 9)
    later = {
        "value": [first[0], (edited, first[1][1]), first[2]],
        "fewer": first[:2],
        "more": first + first[:1],
        "order": first[::-1],
        "exhausted": [],
    }[change]
    passes, estimator = itertools.chain([first], itertools.repeat(later)), clone(estimator)
    before = dict(vars(estimator))
    with pytest.raises(ValueError, match="must yield the same data each time"):
        hasten.fit_batches(estimator, lambda: iter(next(passes)))
    assert vars(estimator) == before


NAMED = pd.DataFrame(X, columns=list("abcde"))
GAPPY = np.where(X > 2, np.nan, X)


@pytest.mark.parametrize(
    ("estimator", "batches", "message"),
    [
        (PCA(), [X, X[:, :4]], "batch 1: the number of columns"),
        (PCA(), [NAMED, NAMED[list("abced")]], "batch 1: the list of X's column names"),
        (PCA(), [X, sp.csr_matrix(X)], "batch 1: the format of X"),
        (PCA(), [X, X[:0], GAPPY], "batch 2: Input X contains NaN"),
        (PCA(), [X, X[0]], "batch 1: Expected 2D array"),
        (PCA(), [X[:0]], "no rows"),
        (PCA(), [], "no rows"),
        (PCA(9), [X], "n_components=9"),
        (PCA(-1), [X], "n_components"),
        (PCA(), [(X, None, {"sample_weight": y})], "takes no sample_weight"),
        (PCA(), [(X, y, 3)], "a batch must be"),
        (KMeans(9), [X[:4], X[:4]], "n_samples=8 should be >= n_clusters=9"),
        (KMeans(init=lambda *_, **__: 0), [X], "init is a callable"),
        (Ridge(), [(X, y), X], "batch 1: .* requires y"),
        (Ridge(), [(X, y[1:])], "600 rows, but y has 599"),
        (Ridge(), [(X, y), (X, GAPPY[:, 0] * np.inf)], "batch 1: Input y contains infinity"),
        (Ridge(), [(X, y, {"sample_weight": y})], "must not be negative"),
        (Ridge(), [(X, y, {"sample_weight": 0})], "non-zero"),
        (LogisticRegression(), [(X, y)], "continuous"),
        (LogisticRegression(), [(X, y > 99)] * 2, "at least 2 classes"),
        (LogisticRegression(), [(X, y > 0), (X, ["a", "b"] * 300)], "numbers in some"),
        (GaussianNB(), [(sp.csr_matrix(X), y > 0)], "dense data is required"),
        (MultinomialNB(), [(X * X, y > 0), (X, y > 0)], "batch 1: Negative values"),
        (BoostingRegressor(), [(X, y), (X[:, :2], y)], "batch 1: the number of columns"),
        (BoostingRegressor(), [(X, y), (X * np.inf, y)], "inf"),
        (BoostingRegressor(), [(X, y, {"base_margin": y}), (X, y)], "base_margin"),
        (BoostingRegressor(), [(X, y, {"qid": y})], "takes no qid"),
        (BoostingRanker(), [(X, y > 0)], "ranking needs qid"),
    ],
)
def test_bad_input_names_its_cause(estimator, batches, message):
    with pytest.raises((TypeError, ValueError), match=message):
        hasten.fit_batches(estimator, lambda: iter(batches))


def test_other_estimators_and_sources_are_refused():
    class Logging(Ridge):
        def fit(self, X, y):
            return super().fit(X, y)

    for estimator in (SVC(), DBSCAN(), RandomForestClassifier(), make_pipeline(PCA()), Logging()):
        with pytest.raises(TypeError, match=r"These can.*KMeans.*BoostingRanker"):
            hasten.fit_batches(estimator, cut(X, y))
    with pytest.raises(TypeError, match="returns a fresh iterator"):
        hasten.fit_batches(PCA(), cut(X)())
    with pytest.raises(TypeError, match="with each batch"):
        hasten.fit_batches(Ridge(), cut(X, y), sample_weight=y)


def test_patched_classes_and_our_own_are_taken():
    hasten.patch()
    for estimator in (Ridge(), hasten.linear_model.Ridge()):
        assert_close(hasten.fit_batches(estimator, cut(X, y)).coef_, Ridge().fit(X, y).coef_)


def test_the_sources_own_error_reaches_the_caller():
    passes = itertools.count()

    def failing():
        yield X, y
        if next(passes) > 0:
            raise KeyError("gone")
        yield X, y

    with pytest.raises(KeyError, match="gone"):
        hasten.fit_batches(LinearRegression(), failing)


def test_a_query_may_go_on_in_the_next_batch():
    qid, relevance = np.repeat(np.arange(4), [30, 250, 7, 313]), np.digitize(y, [-3, 0])
    batches = cut(X, relevance, qid, size=64)
    found = hasten.fit_batches(
        BoostingRanker(n_estimators=4), lambda: ((a, b, {"qid": q}) for a, b, q in batches())
    )
    assert same_model(found, BoostingRanker(n_estimators=4).fit(X, relevance, qid=qid))


def test_an_eval_set_is_a_pair_or_batches():
    sets, batches = [(X, y), (X[:250], y[:250]), (X[250:], y[250:])], cut(X, y)
    wanted = BoostingRegressor(n_estimators=4).fit(X, y, eval_set=sets, verbose=False)
    given = [batches, sets[1], cut(*sets[2])]
    found = hasten.fit_batches(clone(wanted), batches, eval_set=given, verbose=False)
    assert found.evals_result() == wanted.evals_result()
    same_each_time = {"eval_set": sets, "verbose": False}
    found = hasten.fit_batches(clone(wanted), lambda: ((*b, same_each_time) for b in batches()))
    assert found.evals_result() == wanted.evals_result()


@pytest.mark.parametrize("form", [np.asarray, lambda X: sp.csr_matrix(X * (X > 0))])
@pytest.mark.parametrize("options", [{}, {"subsample": 0.6, "colsample_bytree": 0.5}])
def test_spilled_pages_give_the_same_model(form, options, tmp_path):
    values = table(90_000, 12, dtype=np.float32)
    values[:, :5] = np.round(values[:, :5])
    labels, values = values[:, 6] + values[:, 1] > 0, form(values)
    estimator = BoostingClassifier(n_estimators=3, **options)
    found = hasten.fit_batches(
        clone(estimator), cut(values, labels, size=7000), memory_limit=2**18, spill_folder=tmp_path
    )
    assert same_model(found, estimator.fit(values, labels))
    assert not list(tmp_path.iterdir())
    with pytest.raises(NotADirectoryError):
        hasten.fit_batches(estimator, cut(X, y), spill_folder=tmp_path / "absent")


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")
def test_data_of_ten_times_a_cap_is_fitted_under_it():
    code = """
        import json, re
        import numpy as np
        from sklearn.cluster import KMeans
        from sklearn.decomposition import PCA
        from sklearn.linear_model import LogisticRegression, Ridge
        from sklearn.naive_bayes import GaussianNB
        import hasten
        from hasten.boosting import BoostingClassifier

        CAP = 48 * 2**20
        base = np.random.default_rng(0).normal(size=(4096, 96))

        def batches(count=10 * CAP // base.nbytes):
            for number in range(count):
                X = base + number / 100
                yield X, X[:, 0] > X[:, 1]

        def memory(name):
            with open("/proc/self/status") as file:
                return 1024 * int(re.search(name + r":\\s+(\\d+)", file.read())[1])

        peaks = {}
        for estimator in (
            PCA(2, svd_solver="randomized", iterated_power=0),
            Ridge(),
            GaussianNB(),
            LogisticRegression(max_iter=1),
            KMeans(2, max_iter=1),
            BoostingClassifier(n_estimators=2, max_depth=4),
        ):
            hasten.fit_batches(estimator, lambda: batches(1))
            with open("/proc/self/clear_refs", "w") as file:
                file.write("5")
            before = memory("VmRSS")
            hasten.fit_batches(estimator, batches, memory_limit=CAP // 6)
            peaks[type(estimator).__name__] = (memory("VmHWM") - before) / CAP
        print(json.dumps(peaks))
    """
    peaks = json.loads(run_python(code=code, env={"HASTEN_THREADS": "2"}).stdout)
    assert max(peaks.values()) < 1, peaks
