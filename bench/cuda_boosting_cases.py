"""Boosting on an NVIDIA GPU. The data is there already, unless a case says otherwise."""

import threading

import data
import floors
import numpy as np
from boosting_cases import classifier, score_of
from floors import Work
from registry import Cases

CASES = Cases("xgboost")
case = CASES.titled


def added_mb(work):
    """The peak of the device's memory, which a thread watches during a run of its own."""
    import cupy

    cupy.get_default_memory_pool().free_all_blocks()
    free, done = [cupy.cuda.runtime.memGetInfo()[0]], threading.Event()

    def watch():
        while not done.wait(0.0002):
            free.append(cupy.cuda.runtime.memGetInfo()[0])

    (watcher := threading.Thread(target=watch)).start()
    work()
    done.set()
    watcher.join()
    return (free[0] - min(free)) / 2**20


def held_out(model, X, y, on_host=False):
    import cupy

    rows, place = len(y) * 10 // 11, (lambda part: part) if on_host else cupy.asarray
    train, model = (place(X[:rows]), place(y[:rows])), model.set_params(device="cuda")
    return lambda: model.fit(*train), lambda fitted: np.mean(fitted.predict(X[rows:]) == y[rows:])


def two_classes(rows, columns):
    X = data.correlated(rows, columns, np.float32)
    return X, (score_of(X) > 0).astype(np.int32)


@case("10,000,000 x 28 float32, 100 trees of depth 8", floors.boosting(1e7, 28, 100, 8))
def tall(name):
    return held_out(classifier(name, 100, depth=8), *two_classes(11_000_000, 28))


@case("The same, in host memory", floors.boosting(1e7, 28, 100, 8).plus(Work(uploaded=4 * 28e7)))
def from_host(name):
    return held_out(classifier(name, 100, depth=8), *two_classes(11_000_000, 28), on_host=True)


@case("1,000,000 x 28 float32, 100 trees of 255 leaves", floors.boosting(1e6, 28, 100, 8))
def leaf_wise(name):
    return held_out(classifier(name, 100, leaves=255), *two_classes(1_100_000, 28))


@case("200,000 x 1,000 float32, 100 trees of depth 6", floors.boosting(2e5, 1000, 100, 6))
def wide(name):
    return held_out(classifier(name, 100, depth=6), *two_classes(220_000, 1000))


@case(
    "1,000,000 x 54 float64, 7 classes, 30 rounds of depth 6, sampled",
    floors.boosting(7e5, 54, 210, 6),
)
def sampled(name):
    X = data.correlated(1_100_000, 54)
    model = classifier(name, 30, depth=6).set_params(subsample=0.7, colsample_bynode=0.5)
    return held_out(model, X, np.digitize(score_of(X), np.linspace(-1.5, 1.5, 6)))


@case(
    "1,000,000 x 12 frame, half categorical, 100 trees of depth 8, in host memory",
    floors.boosting(1e6, 12, 100, 8),
)
def categories(name):
    import pandas as pd

    X, y = two_classes(1_100_000, 12)
    frame = pd.DataFrame(X).add_prefix("x")
    for column, count in zip(frame.columns[6:], (3, 7, 12, 50, 100, 1000), strict=True):
        frame[column] = pd.Categorical(pd.qcut(frame[column], count, labels=False))
    return held_out(classifier(name, 100, depth=8), frame, y, on_host=True)


@case(
    "500,000 x 20,000 CSR, 50 trees of depth 6, in host memory",
    floors.boosting(5e5, 65, 50, 6).plus(Work(uploaded=8 * 65 * 5e5)),
)
def sparse(name):
    X = data.counts(550_000, 20_000, 80)
    score = X @ np.random.default_rng(1).normal(size=20_000)
    return held_out(classifier(name, 50, depth=6), X, score > np.median(score), on_host=True)


@case("2,000 x 20 float32, 100 trees of depth 6", floors.boosting(2000, 20, 100, 6))
def small(name):
    return held_out(classifier(name, 100, depth=6), *two_classes(2200, 20))
