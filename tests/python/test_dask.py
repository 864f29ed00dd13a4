import itertools
import os
import signal

import dask
import dask.array as da
import dask.dataframe as dd
import distributed
import numpy as np
import pandas as pd
import psutil
import pytest
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import NearestNeighbors
from sklearn.svm import SVC
from spread_cases import CUTS, ROWS, all_cases, check, rows, settings_for
from support import assert_close, run_python, table

import hasten
import hasten.dask
from hasten.boosting import BoostingRanker, BoostingRegressor, Checkpoint, TrainingCallback

X = table(ROWS, 4)
y = X[:, 0] - X[:, 2] ** 2
LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}


@pytest.fixture(scope="module")
def client():
    """The workers find this folder's modules on the path that they inherit."""
    with (
        distributed.LocalCluster(
            n_workers=7, threads_per_worker=1, memory_limit=0, **LOOPBACK
        ) as own,
        distributed.Client(own) as client,
    ):
        yield client


def workers_of(client):
    return sorted(client.scheduler_info(n_workers=-1)["workers"])


def dealt(client, values, size, cuts=(0, 10, 10, 140, 150, 300, 420, 600, ROWS)):
    """Uneven partitions, which `size` workers take in turn, so that no order of ranks is theirs."""
    scale, workers = values.shape[0] / ROWS, workers_of(client)[:size]
    parts = [rows(values, int(a * scale), int(b * scale)) for a, b in itertools.pairwise(cuts)]
    futures = [
        client.scatter([part], workers=[worker], hash=False)[0]
        for part, worker in zip(parts, itertools.cycle(workers))
    ]
    if hasattr(values, "iloc"):
        whole = dd.from_delayed(futures, meta=values.iloc[:0], verify_meta=False)
    else:
        pairs = zip(futures, parts, strict=True)
        whole = da.concatenate(
            [da.from_delayed(f, part.shape, meta=values[:0]) for f, part in pairs]
        )
    return whole


SOME = ("kmeans", "logistic", "boosting", "boosting-categories", "dbscan")


@pytest.mark.parametrize(
    ("name", "size"), [*((name, 3) for name in all_cases()), *itertools.product(SOME, [1, 2, 7])]
)
def test_partitions_give_the_model_of_all_rows(client, name, size):
    case = all_cases()[name]
    X, y, params = case.part(0, ROWS)
    # y and the weights are cut elsewhere than X, or are local.
    y = da.from_array(y, 300) if y is not None and size != 2 else y
    if case.watched:
        ((other, labels),) = params["eval_set"]
        params["eval_set"] = [(dealt(client, other, 4, CUTS[7]), labels)]
    with settings_for(name), hasten.record() as calls:
        found = hasten.dask.fit(clone(case.estimator), dealt(client, X, size), y, **params)
    assert [call.method for call in calls] == ["fit"]
    check(name, found)


def test_partitions_stay_on_their_workers_and_nothing_is_left(client):
    def listening():
        return [tuple(c.laddr) for c in psutil.Process().net_connections() if c.status == "LISTEN"]

    frame = dd.from_pandas(pd.DataFrame(X, columns=list("abcd")), npartitions=9).persist()
    array = da.from_array(X, (80, 4)).persist()
    for collection in (frame, array):
        distributed.wait(collection)
        futures = distributed.futures_of(collection)
        before = {key: set(held) for key, held in client.who_has(futures).items()}
        moved = client.run(lambda dask_worker: dask_worker.state.transfer_incoming_count_total)
        ports = client.run(listening)
        assert {address[0] for own in ports.values() for address in own} == {"127.0.0.1"}
        hasten.dask.fit(PCA(2), collection)
        assert {key: set(held) for key, held in client.who_has(futures).items()} == before
        assert (
            client.run(lambda dask_worker: dask_worker.state.transfer_incoming_count_total) == moved
        )
        assert client.run(listening) == ports


def test_lazy_frames_and_arrays_of_unknown_sizes(client):
    frame = pd.DataFrame(X, columns=list("abcd")).assign(target=y, place=range(ROWS))
    lazy = dd.from_pandas(frame, npartitions=5)
    lazy, frame = lazy[lazy["place"] >= 200], frame[200:]
    wanted = Ridge().fit(frame[list("abcd")], frame["target"], frame["a"] ** 2)
    found = hasten.dask.fit(
        Ridge(), lazy[list("abcd")], lazy["target"], sample_weight=lazy["a"] ** 2
    )
    assert_close(found.coef_, wanted.coef_)
    assert_close(found.feature_names_in_, wanted.feature_names_in_)
    assert_close(
        hasten.dask.predict(found, lazy[list("abcd")]).compute(),
        wanted.predict(frame[list("abcd")]),
    )
    array = da.from_array(X, (100, 2))
    assert_close(
        hasten.dask.covariance(array[array[:, 0] > 0]).covariance, np.cov(X[X[:, 0] > 0].T)
    )
    assert_close(hasten.dask.summarize(array, y**2).mean, np.average(X, 0, y**2))


def test_predictions_are_lazy_arrays(client):
    labels, parts = np.where(y > 0, "up", "down"), dealt(client, X, 3)
    for model, method in [
        (LogisticRegression().fit(X, labels), "predict"),
        (LogisticRegression().fit(X, labels), "predict_proba"),
        (PCA(2).fit(X), "transform"),
        (BoostingRegressor(n_estimators=3).fit(X, y), "predict"),
    ]:
        found = hasten.dask.predict(model, parts, method=method)
        assert found.shape[0] == ROWS
        assert_close(found.compute(), getattr(model, method)(X))


def test_neighbours_and_forests(client):
    model, asked = NearestNeighbors(n_neighbors=12, radius=1).fit(X), table(ROWS, 4, 1)
    for queries in (asked, dealt(client, asked, 5)):
        distances, found = hasten.dask.kneighbors(model, dealt(client, X, 3), queries)
        assert_close(distances, model.kneighbors(asked)[0])
        assert_close(found, model.kneighbors(asked)[1])
    found = hasten.dask.radius_neighbors(model, dealt(client, X, 3), queries, return_distance=False)
    assert list(map(list, found)) == list(map(sorted, model.radius_neighbors(asked)[1]))
    forest = hasten.dask.fit(RandomForestRegressor(90, oob_score=True), dealt(client, X, 2), y)
    assert len(forest.estimators_) == 90 and forest.random_state is None
    assert forest.oob_score_ == pytest.approx(
        1 - np.mean((forest.oob_prediction_ - y) ** 2) / y.var()
    )


def test_the_clients_generator_and_warnings(client):
    np.random.seed(5)
    wanted, after = KMeans(5).fit(X), np.random.random()
    np.random.seed(5)
    assert_close(hasten.dask.fit(KMeans(5), dealt(client, X, 3)).labels_, wanted.labels_)
    assert np.random.random() == after
    with pytest.warns(ConvergenceWarning):
        hasten.dask.fit(LogisticRegression(max_iter=1), dealt(client, X, 3), y > 0)


def test_bad_input_names_its_rank_and_worker(client):
    gappy = X.copy()
    gappy[145] = np.nan
    with pytest.raises(ValueError, match=r"rank \d: the partition from row 140: .*NaN") as caught:
        hasten.dask.fit(KMeans(), dealt(client, gappy, 2))
    assert workers_of(client)[1] in caught.value.__notes__[0]
    with pytest.raises(ValueError, match="spans two partitions"):
        hasten.dask.fit(BoostingRanker(), dealt(client, X, 2), y > 0, qid=np.arange(ROWS) // 7)
    with pytest.raises(ValueError, match="700 rows, but y has 699"):
        hasten.dask.fit(Ridge(), dealt(client, X, 2), y[1:])
    with pytest.raises(TypeError, match="These can"):
        hasten.dask.fit(SVC(), dealt(client, X, 2), y)
    with pytest.raises(TypeError, match="must be a Dask array"):
        hasten.dask.fit(Ridge(), X, y)
    with pytest.raises(ZeroDivisionError):
        hasten.dask.fit(PCA(), da.from_delayed(dask.delayed(divmod)(1, 0), (5, 2), float))


def test_workers_may_be_threads_and_fits_may_overlap():
    code = """
        import concurrent.futures
        import dask.array as da, distributed, numpy as np
        from sklearn.cluster import KMeans
        import hasten.dask

        X = np.random.default_rng(0).normal(size=(900, 3))
        options = {"n_workers": 3, "threads_per_worker": 1, "dashboard_address": "127.0.0.1:0"}
        options["worker_dashboard_address"] = "127.0.0.1:0"
        with distributed.Client(processes=False, **options) as client:
            parts = da.from_array(X, (100, 3))
            fit = lambda seed: hasten.dask.fit(KMeans(5, random_state=seed), parts, client=client)
            pool = concurrent.futures.ThreadPoolExecutor(3)
            for seed, found in enumerate(pool.map(fit, range(3))):
                assert (found.labels_ == KMeans(5, random_state=seed).fit(X).labels_).all()
    """
    run_python(code=code)


class Signal(TrainingCallback):
    def __init__(self, process, number):
        self.process, self.number = process, number

    def after_iteration(self, model, epoch, evals_log):
        if epoch == 5 and os.getpid() == self.process:
            os.kill(self.process, self.number)


@pytest.mark.parametrize(
    ("number", "size", "message"),
    [
        (signal.SIGSTOP, 3, "timed out"),
        (signal.SIGSTOP, 1, "stopped answering"),
        (signal.SIGKILL, 3, "is gone|lost its connection"),
        (signal.SIGKILL, 1, "is gone"),
    ],
)
def test_a_lost_worker_ends_the_fit_and_the_client_can_resume(
    client, number, size, message, tmp_path
):
    client.wait_for_workers(7)
    parts = dealt(client, X, size)
    hasten.dask.fit(Ridge(), parts, y)  # A new worker is slow to import.
    process = client.run(os.getpid)[workers_of(client)[size - 1]]
    saving = Checkpoint(tmp_path / "fit.ubj", interval=2)
    model = BoostingRegressor(n_estimators=9, subsample=0.7)
    wanted = clone(model).fit(X, y).get_booster().save_raw()
    try:
        with hasten.config_context(timeout=4), pytest.raises(RuntimeError, match=message):
            hasten.dask.fit(model.set_params(callbacks=[saving, Signal(process, number)]), parts, y)
    finally:
        if number == signal.SIGSTOP:
            os.kill(process, signal.SIGCONT)
    assert os.path.exists(saving.path)
    hasten.dask.fit(model.set_params(callbacks=[saving]), da.from_array(X, (400, 4)), y)
    assert model.get_booster().save_raw() == wanted
