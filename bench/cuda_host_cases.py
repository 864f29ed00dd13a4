"""Searches, machines and forests on an NVIDIA GPU, beside all CPU cores, from host memory."""

import gzip
import itertools
from pathlib import Path

import data
import numpy as np
from floors import Work
from registry import Cases
from sklearn.cluster import DBSCAN
from sklearn.ensemble import RandomForestClassifier
from sklearn.neighbors import NearestNeighbors
from sklearn.svm import SVC

import hasten

FASHION_MNIST = Path("/usr/share/datasets/fashion-mnist")  # Debian's dataset-fashion-mnist
CASES = Cases("sklearn", "hasten_cpu")
case = CASES.titled


def fashion(part):
    def read(name, header):
        packed = (FASHION_MNIST / f"{part}-{name}-ubyte.gz").read_bytes()
        return np.frombuffer(gzip.decompress(packed), np.uint8, offset=header)

    images = read("images-idx3", 16).reshape(-1, 784)
    return images.astype(np.float32) / 255, read("labels-idx1", 8)


def clusters(rows, columns, count=200):
    """Normal clusters of unequal sizes and spreads, and the cluster of each row."""
    random = np.random.default_rng(0)
    members = random.choice(count, rows, p=random.dirichlet(np.ones(count)))
    X = random.standard_normal((rows, columns), np.float32)
    X *= random.uniform(0.5, 1.5, (count, 1)).astype(np.float32)[members]
    X += random.uniform(-10, 10, (count, columns)).astype(np.float32)[members]
    return X, members


def choose_device(contender):
    hasten.set_config(device="cuda" if contender == "hasten" else "cpu")


def svc_floor():
    """Each pair of classes needs the kernel between its support vectors and its rows."""
    model = svc("hasten")[0]()
    X, y = fashion("train")
    vectors = np.split(model.dual_coef_ != 0, model.n_support_.cumsum()[:-1], axis=1)
    sizes = np.bincount(y)
    values = sum(
        (vectors[a][b - 1].sum() + vectors[b][a].sum()) * (sizes[a] + sizes[b])
        for a, b in itertools.combinations(range(len(sizes)), 2)
    )
    return Work(uploaded=X.nbytes, single=2 * int(values) * X.shape[1])


@case("SVC(C=10), Fashion-MNIST, 60,000 x 784 float32", svc_floor)
def svc(contender):
    choose_device(contender)
    X, y = fashion("train")
    held_out = [part[:1000] for part in fashion("t10k")]
    return lambda: SVC(C=10).fit(X, y), lambda model: model.score(*held_out)


def dbscan_floor():
    """No box separates the rows of one cluster."""
    X, members = clusters(1_000_000, 32)
    return Work(uploaded=X.nbytes, half=int((np.bincount(members) ** 2).sum()) * X.shape[1])


@case("DBSCAN, 1,000,000 x 32 float32", dbscan_floor)
def dbscan(contender):
    choose_device(contender)
    X, _ = clusters(1_000_000, 32)
    # Smaller than the clusters' own spread, or scikit-learn's lists would not fit in memory.
    model = DBSCAN(3.2, min_samples=10, n_jobs=-1)
    return lambda: model.fit_predict(X), lambda labels: (labels >= 0).mean()


def search(contender, rows, columns, queries):
    choose_device(contender)
    X = np.random.default_rng(0).standard_normal((rows + queries, columns), np.float32)
    model = NearestNeighbors(n_neighbors=10, n_jobs=-1)
    return lambda: model.fit(X[:rows]).kneighbors(X[rows:])[0], np.mean


@case(
    "10 neighbours of 50,000 rows among 1,000,000 x 128 float32",
    Work(uploaded=4 * 128 * 1.05e6, half=2 * 128 * 1e6 * 5e4),
)
def knn_wide(contender):
    return search(contender, 1_000_000, 128, 50_000)


@case(
    "10 neighbours of 2,000,000 rows among 2,000,000 x 3 float32",
    Work(uploaded=(4 * 3 * 2 + 16 * 10) * 2e6),
)
def knn_low(contender):
    return search(contender, 2_000_000, 3, 2_000_000)


@case(
    "100 trees of depth 16, 5,000,000 x 28 float32; Hasten's on 256 bins",
    Work(uploaded=4 * 28 * 5e6, scattered=100 * 3.2e6 * 16 * 5),
)
def forest(contender):
    choose_device(contender)
    hasten.set_config(forest_bins=256)
    X = data.correlated(5_100_000, 28, np.float32)
    y = data.classes(X, 2)
    model = RandomForestClassifier(100, max_depth=16, n_jobs=-1, random_state=0)
    train, test = (X[:-100_000], y[:-100_000]), (X[-100_000:], y[-100_000:])
    return lambda: model.fit(*train), lambda fitted: fitted.score(*test)
