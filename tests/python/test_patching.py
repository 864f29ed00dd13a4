import copy
import inspect
import pickle
import threading
import warnings

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.base import clone
from sklearn.cluster import KMeans, MiniBatchKMeans
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import assert_close, assert_same_state, both, natively, run_python, table

import hasten
from hasten._dropin.catalog import CATALOG

X = np.abs(table(80, 4))
Y = X[:, 0] > X[:, 0].mean()


def usable(cls):
    given = {"TSNE": {"perplexity": 3, "max_iter": 250}, "TruncatedSVD": {"n_components": 4}}
    return cls(**given.get(cls.__name__, {}))


def stock_class(name):
    return getattr(__import__(CATALOG[name].module, fromlist=[name]), name)


def backends(action):
    with hasten.record() as calls:
        action()
    return [call.backend for call in calls]


def test_importing_hasten_imports_nothing_heavy():
    run_python(
        code="""
        import sys, hasten
        hasten.patch()
        assert not {"numpy", "sklearn", "scipy", "joblib", "hasten._core"} & set(sys.modules)
    """
    )


@pytest.mark.parametrize(
    "steps", ["patch import", "import patch", "patch ours import", "ours import patch"]
)
def test_any_import_order(steps):
    lines = {
        "patch": "hasten.patch()",
        "import": "from sklearn.cluster import KMeans",
        "ours": "import hasten.cluster",
    }
    run_python(
        code="\n".join(
            [
                "import hasten",
                *map(lines.get, steps.split()),
                "with hasten.record() as calls:",
                "    KMeans(1).fit([[1.0], [2.0]])",
                "assert [call.backend for call in calls] == ['cpu'], calls",
            ]
        )
    )


def test_unpatch_undoes_exactly():
    run_python(
        code="""
        import sys, joblib, hasten
        from sklearn import cluster, covariance, decomposition, preprocessing
        modules = (cluster, covariance, decomposition, preprocessing, joblib)
        classes = [c for m in modules for c in vars(m).values() if isinstance(c, type)]
        state = lambda: ([dict(vars(c)) for c in classes], list(sys.meta_path))
        hasten.patch(); hasten.unpatch()  # The first time imports libraries that add finders.
        before = state()
        hasten.patch("PCA"); hasten.patch(); hasten.patch()
        assert state() != before
        hasten.unpatch()
        assert state() == before
        assert "predict" not in vars(cluster.KMeans)
        assert "__wrapped__" not in vars(joblib.Parallel.__call__)
    """
    )


def test_estimators_can_be_chosen():
    hasten.patch("KMeans", "PCA")
    hasten.unpatch("PCA")
    with hasten.record() as calls:
        make_pipeline(StandardScaler(), PCA(2), KMeans(2), "passthrough").fit(X)
        MiniBatchKMeans(2).fit(X).predict(X)
    assert {call.estimator for call in calls} == {"KMeans"}
    assert len(calls) == 1
    with pytest.raises(ValueError, match="no estimator or function 'KMean'; it has KMeans"):
        hasten.patch("KMean")


@pytest.mark.filterwarnings("ignore:The `probability` parameter")
@pytest.mark.parametrize("name", CATALOG)
def test_every_method_that_takes_data_is_recorded_once_and_keeps_its_face(name):
    cls = stock_class(name)
    methods = {
        m: f
        for m, f in inspect.getmembers(cls, inspect.isfunction)
        if not m.startswith(("_", "set_fit_request"))
        and "self" in inspect.signature(f).parameters  # `Lasso.path` is the function `enet_path`.
        and any(p.startswith("X") for p in inspect.signature(f).parameters)
    }
    assert "fit" in methods
    if name == "DummyRegressor":  # Its predictions read no data.
        del methods["predict"], methods["score"]
    for method, stock in methods.items():
        model = usable(cls)
        if not hasattr(model, method):
            model.set_params(**{"novelty" if name == "LocalOutlierFactor" else "probability": True})
        model.fit(X, Y)
        with natively() as calls:
            assert inspect.signature(getattr(cls, method)) == inspect.signature(stock)
            assert getattr(cls, method).__doc__ == stock.__doc__
            getattr(model, method)(*(X, Y)[: 1 + ("y" in inspect.signature(stock).parameters)])
        ((estimator, recorded, _, reason, seconds),) = calls
        assert (estimator, recorded, reason) == (name, method, None)
        assert seconds > 0


@pytest.mark.parametrize("name", CATALOG)
def test_hastens_subclasses_need_no_patch(name):
    cls = getattr(getattr(hasten, CATALOG[name].family), name)
    model = clone(usable(cls))
    assert type(model) is cls
    assert isinstance(model, stock_class(name))
    assert backends(lambda: model.fit(X, Y)) == ["cpu"]
    assert backends(lambda: usable(stock_class(name)).fit(X, Y)) == []
    for twin in (copy.copy(model), copy.deepcopy(model), pickle.loads(pickle.dumps(model))):
        assert type(twin) is cls
        assert_same_state(twin, model, tolerance=0)


def test_every_adapter_works_if_the_patch_comes_before_the_import():
    run_python(
        env={"HASTEN_FALLBACK": "error"},
        code="""
        import importlib
        import numpy as np
        import hasten
        from hasten._dropin.catalog import CATALOG
        hasten.patch()
        X, y = np.random.default_rng(0).random((40, 3)), np.arange(40) % 2
        for name, entry in CATALOG.items():
            with hasten.record() as calls:
                getattr(importlib.import_module(f"sklearn.{entry.family}"), name)().fit(X, y)
            assert calls[-1][:3] == (name, "fit", "cpu"), calls
        """,
    )


def test_pickles_load_where_hasten_is_absent(tmp_path):
    with natively():
        models = [usable(stock_class(name)).fit(X, Y) for name in CATALOG] + [
            hasten.cluster.KMeans(3).fit(X)
        ]
        results = [model.transform(X) for model in models if hasattr(model, "transform")]
    (tmp_path / "models").write_bytes(pickle.dumps((models, X, results)))
    run_python(
        "-W",
        "error",
        cwd=tmp_path,
        code="""
        import pathlib, pickle, sys
        import numpy as np
        sys.modules["hasten"] = None
        models, X, results = pickle.loads(pathlib.Path("models").read_bytes())
        assert all(type(model).__module__.startswith("sklearn.") for model in models)
        for model, result in zip([m for m in models if hasattr(m, "transform")], results):
            assert abs(model.transform(X) - result).max() < 1e-6
    """,
    )


def test_a_stock_pickle_is_served_and_edits_are_seen():
    model = pickle.loads(pickle.dumps(KMeans(3, random_state=0).fit(X)))
    assert_close(*both(lambda X: model.predict(X), X))
    model.cluster_centers_[0] = X[5]
    assert_close(*both(lambda X: model.predict(X), X))


class Counting(KMeans):
    def __init__(self, n_clusters=3, *, label="mine", random_state=0):
        super().__init__(n_clusters, random_state=random_state)
        self.label = label

    def fit(self, X, y=None, sample_weight=None):
        self.fits_ = getattr(self, "fits_", 0) + 1
        return super().fit(X, y, sample_weight)


class OwnSeeds(KMeans):
    def _init_centroids(self, X, **_):
        return X[: self.n_clusters].copy()


def test_a_users_subclass_is_accelerated():
    found, expected = both(lambda X: (model := Counting(label="x"), model.fit_transform(X)), X)
    assert_same_state(found[0], expected[0])
    assert_close(found[1], expected[1])


def test_a_replaced_helper_is_respected():
    expected = OwnSeeds(3).fit(X)
    instance = KMeans(3)
    instance._transform = lambda X: "mine"
    hasten.patch()
    with hasten.record() as calls:
        assert_same_state(OwnSeeds(3).fit(X), expected, tolerance=0)
        assert instance.fit_transform(X) == "mine"
    assert [(call.backend, call.reason) for call in calls] == [
        ("sklearn", "_init_centroids is overridden"),
        ("sklearn", "_transform is overridden"),
    ]


def test_set_output():
    frame = pd.DataFrame(X, columns=list("abcd"), index=np.arange(80) + 5)
    pipeline = make_pipeline(StandardScaler(), PCA(3), KMeans(2, random_state=0))
    found, expected = both(
        lambda X: clone(pipeline).set_output(transform="pandas").fit(X).transform(X), frame
    )
    pd.testing.assert_frame_equal(found, expected)
    with sklearn.config_context(transform_output="pandas"):
        assert list(hasten.decomposition.PCA(2).fit_transform(frame).columns) == ["pca0", "pca1"]


def test_metadata_routing():
    def fit(X):
        with sklearn.config_context(enable_metadata_routing=True):
            steps = [
                step.set_fit_request(sample_weight=True)
                for step in (StandardScaler(), KMeans(3, random_state=0))
            ]
            return make_pipeline(*steps).fit(X, sample_weight=np.arange(80.0)).transform(X)

    assert_close(*both(fit, X))


def test_the_three_fallback_policies():
    half, state = X.astype(np.float16), np.random.RandomState(np.random.PCG64(0))
    hasten.patch()
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert backends(lambda: StandardScaler().fit_transform(half)) == ["sklearn"]
    with hasten.config_context(fallback="warn"), pytest.warns(hasten.FallbackWarning) as caught:
        for _ in range(2):
            StandardScaler().fit(half)
            KMeans(2, random_state=state).fit(X)
    assert [("float16" in str(w.message), w.filename) for w in caught] == [
        (True, __file__),
        (False, __file__),
    ]
    model, draws = KMeans(2, random_state=state), copy.deepcopy(state)
    with (
        hasten.config_context(fallback="error"),
        pytest.raises(hasten.FallbackError, match=r"KMeans\.fit .* MT19937"),
    ):
        model.fit(X)
    assert not hasattr(model, "n_features_in_")
    assert state.random_sample() == draws.random_sample()


def test_unchecked_nan_falls_back():
    gaps = np.where(X > 3, np.nan, X)
    model = PCA(2).fit(X)
    hasten.patch()
    with sklearn.config_context(assume_finite=True):
        assert backends(lambda: model.transform(gaps)) == ["sklearn"]
        with hasten.config_context(fallback="error"), pytest.raises(hasten.FallbackError):
            model.transform(gaps)


def test_an_internal_error_is_no_fallback(monkeypatch):
    monkeypatch.setattr(hasten.native, "fit_pca", lambda *_, **__: 1 / 0)
    hasten.patch()
    with pytest.raises(ZeroDivisionError):
        PCA().fit(X)


def test_a_new_parameter_or_a_moved_name_affects_one_estimator():
    run_python(
        code="""
        import hasten, sklearn.decomposition as d, sklearn.cluster as c, sklearn.preprocessing as p
        stock = d.PCA.__init__
        def __init__(self, n_components=None, *, novelty=1):
            stock(self, n_components); self.novelty = novelty
        d.PCA.__init__ = __init__
        helper = c._kmeans._BaseKMeans._check_test_data
        del c._kmeans._BaseKMeans._check_test_data
        hasten.patch()
        X = [[1.0, 2], [3, 5], [4, 4]]
        with hasten.record() as calls:
            d.PCA().fit(X), d.PCA(novelty=2).fit(X), c.KMeans(2).fit(X), p.Normalizer().fit(X)
        assert [call.backend for call in calls] == ["cpu", "sklearn", "sklearn", "cpu"], calls
        assert "novelty" in calls[1].reason and "_check_test_data" in calls[2].reason
    """
    )


def test_records_nest_and_follow_threads():
    hasten.patch()
    with hasten.record() as outer:
        with hasten.record() as inner:
            PCA().fit(X)
        thread = threading.Thread(target=hasten.stats.summarize, args=(X,))
        thread.start()
        thread.join()
    PCA().fit(X)
    assert [call.method for call in outer] == ["fit", "summarize"]
    assert inner == outer[:1]


def test_the_notebook_extension():
    run_python(
        code="""
        from IPython.core.interactiveshell import InteractiveShell
        shell = InteractiveShell.instance()
        cell = "with hasten.record() as calls: PCA().fit([[1, 2], [3, 5]])"
        for line in ["import hasten", "from sklearn.decomposition import PCA",
                     "%load_ext hasten", cell, "assert len(calls) == 1",
                     "%unload_ext hasten", cell, "assert not calls"]:
            shell.run_cell(line).raise_error()
    """
    )
