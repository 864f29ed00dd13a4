"""What happens on a scikit-learn that was never tested. Each test pretends in a new process."""

import os
import textwrap

import numpy as np
from sklearn.preprocessing import StandardScaler
from support import SKLEARN, run_python

import hasten
from hasten._dropin import trust
from hasten._dropin.versions import TESTED, is_tested

UNTESTED = """
from hasten._dropin import versions
versions.TESTED = ()
"""
DATA = """
import numpy as np, pytest, sklearn, hasten
X = np.random.default_rng(0).random((40, 3))
y = np.arange(40) % 2
def backends(action):
    with hasten.record() as calls:
        action()
    return [call.backend for call in calls], calls[-1].reason if calls else None
"""
# As a later version might: the scaler takes the sample's variance, and Ridge keeps one more field.
CHANGED = """
import functools
from sklearn import cluster, linear_model, neighbors, preprocessing
def after(cls, name, change):
    stock = getattr(cls, name)
    @functools.wraps(stock)
    def method(self, *args, **kwargs):
        result = stock(self, *args, **kwargs)
        change(self)
        return result
    setattr(cls, name, method)
def unbiased(scaler):
    scaler.var_ = scaler.var_ * scaler.n_samples_seen_ / (scaler.n_samples_seen_ - 1)
after(preprocessing.StandardScaler, "partial_fit", unbiased)
after(linear_model.Ridge, "fit", lambda model: setattr(model, "_novel", 1))
"""


def run(*parts, **options):
    code = "\n".join(map(textwrap.dedent, parts))
    run_python(code=code, cwd=os.path.dirname(__file__), **options)


def test_a_tested_version_has_no_trials():
    assert is_tested() == (SKLEARN in TESTED)
    before = trust.distrust.cache_info()
    hasten.patch()
    StandardScaler().fit(np.eye(3))
    assert trust.distrust.cache_info() == before or not is_tested()


def test_every_adapter_passes_and_the_program_sees_nothing():
    run(
        UNTESTED,
        DATA,
        """
        import pickle, random, threading, warnings, joblib
        from hasten._dropin.catalog import COVERED
        from hasten._dropin.trust import distrust
        import hasten.cluster, hasten.linear_model
        for name, entry in COVERED.items():
            __import__(entry.module)
        hasten.patch()
        hasten.set_config(fallback="error", forest_bins=4, progress=True)
        sklearn.set_config(transform_output="pandas", enable_metadata_routing=True)
        np.seterr(all="raise")
        def state():
            draws = pickle.dumps((np.random.get_state(), random.getstate()))
            settings = hasten.get_config(), sklearn.get_config(), np.geterr()
            return draws, settings, threading.active_count()
        with (
            warnings.catch_warnings(record=True) as caught,
            joblib.parallel_config("threading", n_jobs=2),
            hasten.record() as calls,
        ):
            warnings.simplefilter("always")
            before = state()
            faults = [*filter(None, map(distrust, COVERED))]
            assert state() == before
            assert not [entry for entry in warnings.filters if "Trial" in entry[2].__name__]
        assert not faults, faults
        assert not calls and not caught, (calls, [str(each.message) for each in caught])
        """,
    )


def test_a_changed_behaviour_disables_that_adapter_alone():
    run(
        UNTESTED,
        DATA,
        CHANGED,
        """
        from sklearn.metrics import pairwise
        from sklearn.utils import validation
        from hasten._dropin import trust
        expected = preprocessing.StandardScaler().fit(X).var_
        for cls in (neighbors.NearestNeighbors, cluster.DBSCAN):
            after(cls, "fit", lambda model: setattr(model, "_novel", 1))
        stock = pairwise.PAIRWISE_DISTANCE_FUNCTIONS["cosine"]
        pairwise.PAIRWISE_DISTANCE_FUNCTIONS["cosine"] = lambda X, Y: stock(X, Y) / 2
        def _assert_all_finite(X, allow_nan=False, *_, **__):
            if X.size > 30000:
                raise ValueError("too large")
        validation._assert_all_finite = _assert_all_finite

        found, reason = backends(lambda: hasten.linear_model.Ridge().fit(X, y))
        assert found == ["sklearn"] and "fit._novel" in reason, reason
        found, reason = backends(lambda: hasten.metrics.pairwise_distances(X))
        assert found == ["sklearn"] and "result differs" in reason, reason
        hasten.patch()
        scaler = preprocessing.StandardScaler()
        found, reason = backends(lambda: scaler.fit(X))
        assert found == ["sklearn"] and "untested" in reason and "var_ differs" in reason, reason
        assert (scaler.var_ == expected).all()
        assert backends(lambda: scaler.transform(X))[0] == ["sklearn"]
        assert backends(lambda: pairwise.pairwise_distances(X))[0] == ["sklearn"]
        assert backends(lambda: preprocessing.MinMaxScaler().fit(X)) == (["cpu"], None)
        assert backends(lambda: linear_model.lasso_path(X, y)) == (["cpu"], None)
        with hasten.config_context(fallback="error"), pytest.raises(hasten.FallbackError):
            scaler.fit(X)
        assert "too large" in trust.distrust("assert_all_finite")

        with pytest.raises(ValueError, match="batches or ranks: Ridge failed its check"):
            hasten.fit_batches(linear_model.Ridge(), lambda: [(X, y)])
        assert hasten.fit_batches(linear_model.Lasso(), lambda: [(X, y)]).coef_.shape == (3,)
        from spread_cases import on_threads
        from hasten._spread import fitting, neighbors as searches
        from hasten._spread.source import Batch, Source
        def work(ranks):
            rows = lambda: Source(ranks, [Batch(X[ranks.rank :: 2])])
            with pytest.raises(ValueError, match="DBSCAN failed its check"):
                fitting.fit(cluster.DBSCAN(), rows(), {})
            with pytest.raises(ValueError, match="NearestNeighbors failed its check"):
                searches.search("kneighbors", neighbors.NearestNeighbors(), rows(), rows(), 1, True)
            return True
        assert all(rank.result() for rank in on_threads(2, work))
        """,
    )


def test_joblibs_workers_hold_their_own_trials(tmp_path):
    # joblib's helper processes would only spend seconds on the imports.
    is_wanted = "import sys\nif 'resource_tracker' not in str(sys.orig_argv):"
    pretence = textwrap.indent(UNTESTED + CHANGED, "    ")
    (tmp_path / "sitecustomize.py").write_text(is_wanted + pretence)
    run(
        DATA,
        """
        from joblib import Parallel, delayed
        from sklearn import preprocessing
        hasten.patch()
        scalers = preprocessing.StandardScaler(), preprocessing.MinMaxScaler()
        with hasten.record() as calls:
            Parallel(2)(delayed(scaler.fit)(X) for scaler in scalers)
        found = {call.estimator: call.backend for call in calls}
        assert found == {"StandardScaler": "sklearn", "MinMaxScaler": "cpu"}, calls
        assert len(calls) == 2
        """,
        env={"PYTHONPATH": os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")])},
    )


def test_a_later_number_alone_brings_on_the_trials():
    """Unless it is the newest, the code written for that meets a scikit-learn that it never saw."""
    major, minor = TESTED[-1]
    run(
        f"import sklearn; sklearn.__version__ = '{major}.{minor + 1}.0'",
        DATA,
        f"""
        from sklearn import linear_model, naive_bayes
        hasten.patch()
        assert backends(lambda: naive_bayes.MultinomialNB().fit(X, y)) == (["cpu"], None)
        found, reason = backends(lambda: linear_model.LogisticRegressionCV(cv=2).fit(X, y))
        assert found == ["cpu"] if {SKLEARN >= (1, 10)} else "failed its check" in reason, reason
        """,
    )


def test_a_function_that_is_no_longer_wrapped_is_left_alone():
    run(
        DATA,
        """
        from sklearn.metrics import _ranking, pairwise
        bare = _ranking.roc_auc_score = _ranking.roc_auc_score.__wrapped__
        hasten.patch()
        assert _ranking.roc_auc_score is bare
        assert backends(lambda: pairwise.pairwise_distances(X))[0] == ["cpu"]
        found, reason = backends(lambda: hasten.metrics.roc_auc_score(y, X[:, 0]))
        assert found == ["sklearn"] and "in another way" in reason, reason
        assert hasten.metrics.roc_auc_score(y, X[:, 0]) == bare(y, X[:, 0])
        hasten.unpatch()
        """,
    )
