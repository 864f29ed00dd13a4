"""What MPI and Dask share, on threads that stand in for ranks."""

import contextlib
import socket
import threading

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.base import clone
from sklearn.cluster import DBSCAN, KMeans
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsClassifier, NearestNeighbors
from sklearn.svm import SVC
from spread_cases import CUTS, ROWS, all_cases, check, on_threads, settings_for
from support import DEVICE, SKLEARN, assert_close, natively, table

import hasten
from hasten import _core
from hasten._spread import fitting, neighbors
from hasten._spread.source import ROW_PARAMETERS, Batch, Source
from hasten._spread.tcp import Endpoint
from hasten.boosting import BoostingRanker, BoostingRegressor, Checkpoint, TrainingCallback

X = table(ROWS, 4)
y = X[:, 0] - X[:, 2] ** 2


def fit(ranks, estimator, X, y=None, **params):
    of_rows = {name: params.pop(name) for name in ROW_PARAMETERS if name in params}
    fitting.fit(estimator, Source(ranks, [Batch(X, y, of_rows)]), params)
    return estimator


def own(ranks, values):
    return values[slice(*CUTS[ranks.size][ranks.rank :][:2])]


def fitted(size, estimator, *arrays, **params):
    def work(ranks):
        of_rank = {name: own(ranks, values) for name, values in params.items()}
        return fit(ranks, clone(estimator), *(own(ranks, one) for one in arrays), **of_rank)

    return [future.result() for future in on_threads(size, work)]


@pytest.mark.parametrize("size", [2, 7])
@pytest.mark.parametrize("name", all_cases())
def test_ranks_give_the_model_of_all_rows(name, size):
    case = all_cases()[name]
    parts = case.parts(size)

    def work(ranks):
        X, y, params = parts[ranks.rank]
        return fit(ranks, clone(case.estimator), X, y, **params)

    with settings_for(name):
        futures = on_threads(size, work)
    for rank, future in enumerate(futures):
        check(name, future.result(), CUTS[size][rank : rank + 2])


@pytest.mark.parametrize("seed", range(12))
def test_dbscan_has_scikit_learns_labels_wherever_its_rows_are(seed):
    random = np.random.default_rng(seed)
    points = random.integers(0, random.integers(8, 40), (ROWS, random.integers(1, 4))).astype("f4")
    points = points[np.argsort(points[:, 0])] if seed % 3 == 0 else points
    estimator = DBSCAN(float(random.integers(1, 4)), min_samples=random.integers(1, 12))
    with hasten.config_context(device=DEVICE):
        found = fitted([2, 3, 7][seed % 3], estimator, points)
    labels = np.concatenate([one.labels_ for one in found])
    np.testing.assert_array_equal(labels, estimator.fit(points).labels_)


@pytest.mark.parametrize("size", [1, 3, 7])
@pytest.mark.parametrize(
    ("metric", "form"), [("euclidean", np.asarray), ("l1", np.float32), ("cosine", sp.csr_matrix)]
)
def test_searches_cover_the_rows_of_all_ranks(size, metric, form):
    points, queries = form(np.round(X)), form(np.round(table(ROWS, 4, 1)))
    estimator = NearestNeighbors(
        n_neighbors=25, radius=0.3 if metric == "cosine" else 2, metric=metric
    )

    def work(ranks):
        tables = [Source(ranks, [Batch(own(ranks, one))]) for one in (points, queries[::-1])]
        methods = ("kneighbors", "radius_neighbors")
        return [neighbors.search(method, estimator, *tables, None, True) for method in methods]

    with natively(points):
        whole = clone(estimator).fit(points)
        wanted = (
            whole.kneighbors(queries[::-1]),
            whole.radius_neighbors(queries[::-1], sort_results=True),
        )
        found = [future.result() for future in on_threads(size, work)]
    for method, part in np.ndindex(2, 2):
        joined = np.concatenate([one[method][part] for one in found])
        assert list(map(len, joined)) == list(map(len, wanted[method][part]))
        assert_close(np.concatenate(joined), np.concatenate(wanted[method][part]), 1e-12)


def same_trees(a, b):
    assert len(a) == len(b)
    for one, other in zip(a, b, strict=True):
        assert one.random_state == other.random_state
        np.testing.assert_array_equal(one.tree_.threshold, other.tree_.threshold)


@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_a_forest_on_one_rank_is_scikit_learns(class_weight):
    forest = RandomForestClassifier(25, oob_score=True, class_weight=class_weight, random_state=0)
    (found,) = fitted(1, forest, X, y > 0)
    # Before 1.9 the trees sum the classes' weights, and rounding settles their ties.
    with natively() if class_weight and SKLEARN < (1, 9) else contextlib.nullcontext():
        forest.fit(X, y > 0)
    same_trees(found.estimators_, forest.estimators_)
    assert (vars(found).keys(), found.oob_score_) == (vars(forest).keys(), forest.oob_score_)


def test_each_rank_grows_its_share_of_a_forest():
    forest = RandomForestRegressor(70, max_depth=5, oob_score=True, random_state=0)
    with pytest.warns(UserWarning, match="OOB"):
        found = fitted(7, forest, X, np.round(y * 8))
    for rank, (first, end) in enumerate(zip(CUTS[7], CUTS[7][1:], strict=False)):
        same_trees(found[rank].estimators_, found[0].estimators_)
        assert found[rank].oob_prediction_.shape == (end - first,)
        assert found[rank].oob_score_ == found[0].oob_score_ > 0.7
        if end > first:
            alone = clone(forest).set_params(oob_score=False)
            trees = alone.fit(X[first:end], np.round(y * 8)[first:end]).estimators_
            share = slice(first // 10, end // 10)
            same_trees(found[0].estimators_[share], trees[share])


@pytest.mark.parametrize("outputs", [1, 2])
def test_a_forest_has_the_classes_that_some_ranks_never_see(outputs):
    order = np.argsort(y)
    labels = np.array(["a", "b", "c"])[np.digitize(y[order], [-3, 1])]
    labels = labels if outputs == 1 else np.column_stack([labels, labels[::-1]])
    forest = ExtraTreesClassifier(70, random_state=0)
    for found in fitted(3, forest, X[order], labels):
        assert np.ravel(found.classes_).tolist() == ["a", "b", "c"] * outputs
        shares = np.reshape(found.predict_proba(X[order]), (outputs, ROWS, 3))
        np.testing.assert_allclose(shares.sum(axis=2), 1)
        # The first 43 trees fit the first 430 rows exactly, and saw nothing of the last class.
        assert (
            shares[0, np.arange(430), (labels.reshape(ROWS, -1)[:430, 0] == "b") * 1] > 0.6
        ).all()
        assert shares[0, :, 2].max() <= 27 / 70 + 1e-12


FRAME = pd.DataFrame(X, columns=list("abcd"))
QID = np.arange(ROWS) // 10


@pytest.mark.parametrize(
    ("usual", "odd", "kind", "message"),
    [
        ((KMeans(3), X), (KMeans(3), X * np.nan), ValueError, "X contains NaN"),
        ((KMeans(3), X), (KMeans(3), X[:, :3]), ValueError, "number of columns.* 3 here and 4"),
        ((KMeans(3), X), (KMeans(3), "text"), ValueError, ""),
        ((KMeans(3), X), (KMeans(4), X), ValueError, "n_clusters.* 4 here and 3 on rank 0"),
        ((KMeans(3), X), (Ridge(), X, y), ValueError, "the estimator"),
        ((KMeans(3), X), (SVC(), X), TypeError, "These can.*DBSCAN"),
        ((KMeans(3), X), (KNeighborsClassifier(), X), TypeError, "call kneighbors"),
        ((Ridge(), FRAME, y), (Ridge(), FRAME[list("abdc")], y), ValueError, "column names"),
        ((Ridge(), X, y), (Ridge(), X, y[1:]), ValueError, "y has 699"),
        ((Ridge(), X, y), (Ridge(), X), ValueError, "requires y"),
        ((DBSCAN(), X), (DBSCAN(), X * np.inf), ValueError, "infinity"),
        (
            (RandomForestRegressor(6), X, y),
            (RandomForestRegressor(6), X * 1e60, y),
            ValueError,
            "inf",
        ),
        ((BoostingRegressor(), X, y), (BoostingRegressor(), X * np.inf, y), ValueError, "inf"),
        ((BoostingRegressor(), X, y), (BoostingRegressor(), X, y * np.nan), ValueError, "label"),
        ((BoostingRegressor(), X, y), (BoostingRegressor(eta=0.1), X, y), ValueError, "eta"),
    ],
)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_one_ranks_fault_is_raised_on_all_and_they_can_go_on(usual, odd, kind, message):
    def work(ranks):
        estimator, *arrays = odd if ranks.rank == 1 else usual
        estimator = clone(estimator)
        before = dict(vars(estimator))
        with pytest.raises(kind, match=f"(?s)^rank 1: .*{message}"):
            fit(ranks, estimator, *arrays)
        assert vars(estimator) == before
        return fit(ranks, Ridge(), X, y).coef_

    found = [future.result() for future in on_threads(3, work)]
    np.testing.assert_array_equal(found[0], found[2])


def test_a_query_may_not_span_ranks():
    with pytest.raises(ValueError, match=r"the query 0 spans .* rank 0 and rank 1, at row 10"):
        fitted(2, BoostingRanker(), X, y > 0, qid=np.arange(ROWS) // 20)


def test_all_ranks_take_the_first_ones_draws():
    def work(ranks):
        generator = np.random.RandomState(ranks.rank)
        return fit(ranks, KMeans(6, random_state=generator), own(ranks, X)), generator

    wanted = KMeans(6, random_state=np.random.RandomState(0)).fit(X)
    for found, generator in (future.result() for future in on_threads(3, work)):
        assert_close(found.cluster_centers_, wanted.cluster_centers_)
        assert found.random_state is generator


class Stop(TrainingCallback):
    def __init__(self, epoch, error=None):
        self.epoch, self.error = epoch, error

    def after_iteration(self, model, epoch, evals_log):
        if epoch == self.epoch and self.error:
            raise self.error
        return epoch == self.epoch


def test_one_ranks_callback_stops_all():
    def work(ranks):
        estimator = BoostingRegressor(callbacks=[Stop(2 + 5 * ranks.rank)])
        return fit(ranks, estimator, X, y).get_booster().num_boosted_rounds()

    assert [future.result() for future in on_threads(3, work)] == [3, 3, 3]


@pytest.mark.parametrize("sizes", [(1, 1), (3, 2)])
@pytest.mark.parametrize("objective", ["reg:squarederror", "reg:absoluteerror"])
def test_a_resumed_fit_gives_the_same_model(sizes, objective, tmp_path):
    rates = hasten.boosting.LearningRateScheduler(lambda epoch: 0.9**epoch)
    estimator = BoostingRegressor(objective=objective, subsample=0.7, early_stopping_rounds=6)
    other = table(ROWS, 4, 1)
    rounds = []

    class Counter(TrainingCallback):
        def before_iteration(self, model, epoch, evals_log):
            rounds.append(epoch)

    def run(size, *callbacks, X=X, **changes):
        def work(ranks):
            given = clone(estimator).set_params(callbacks=[rates, *callbacks], **changes)
            watched = [(own(ranks, other), own(ranks, other[:, 0]))]
            return fit(ranks, given, own(ranks, X), own(ranks, y), eval_set=watched, verbose=False)

        return on_threads(size, work)[-1].result()

    wanted, saving = run(1), Checkpoint(tmp_path / "fit.ubj", interval=2)
    assert wanted.get_booster().num_boosted_rounds() > 6
    with pytest.raises(RuntimeError, match="KeyError"):
        run(sizes[0], saving, Stop(4, KeyError()))
    with pytest.raises(ValueError, match=r"cannot resume.*max_depth"):
        run(1, saving, max_depth=2)
    with pytest.raises(ValueError, match=r"cannot resume.*fingerprint of the data"):
        run(1, saving, X=X + 1)
    found = run(sizes[1], saving, Counter())
    assert min(rounds) == 4
    assert found.get_booster().save_raw() == wanted.get_booster().save_raw()
    assert found.evals_result() == wanted.evals_result()


def test_a_listener_drops_strangers_and_ends_with_the_handshake():
    endpoints, token = [Endpoint("127.0.0.1"), Endpoint("127.0.0.1")], bytes(range(32))
    addresses, gathered = [endpoint.address for endpoint in endpoints], []
    assert addresses[0][0] == "127.0.0.1"

    def join(rank):
        with endpoints[rank].connected(rank, addresses, token, 60) as communicator:
            gathered.append(communicator.allgather(bytes([rank])))

    first = threading.Thread(target=join, args=[0])
    first.start()
    with contextlib.ExitStack() as stack:
        silent, wrong = (
            stack.enter_context(socket.create_connection(addresses[0], 60)) for _ in "ab"
        )
        wrong.sendall(bytes(32) + (1).to_bytes(4))
        assert wrong.recv(1) == b""
        join(1)
        first.join()
        assert silent.recv(1) == b""
    assert gathered == [b"\0\1"] * 2
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(addresses[0], 60)


def test_a_peer_that_never_connects_is_an_error():
    endpoint = Endpoint("127.0.0.1")
    with (
        pytest.raises(_core.ClusterError, match=r"timed out .* waiting for rank 1"),
        endpoint.connected(0, [endpoint.address] * 2, bytes(32), 0.2),
    ):
        pass
