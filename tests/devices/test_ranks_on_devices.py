"""Batches and ranks whose rows are in a GPU's memory, and a step down that all ranks take."""

import numpy as np
import pytest
from array_libraries import LIBRARIES, to_device
from sklearn.base import clone
from spread_cases import CUTS, all_cases, check, on_threads
from support import BACKEND, DEVICE, assert_close

import hasten
from hasten._spread import fitting
from hasten._spread.source import Batch, Source

NAMES = ["kmeans", "pca", "linear-positive", "boosting-median"]


@pytest.mark.parametrize("library", LIBRARIES[:2])
@pytest.mark.parametrize("name", NAMES)
def test_rows_on_a_device_are_fitted_there(name, library):
    case = all_cases()[name]
    parts = [(to_device(library, X), y) for X, y, _ in case.parts(3)]

    def work(ranks):
        estimator = clone(case.estimator)
        fitting.fit(estimator, Source(ranks, [Batch(*parts[ranks.rank])]), {})
        return estimator

    with hasten.config_context(fallback="error"), hasten.record() as calls:
        streamed, futures = (
            hasten.fit_batches(clone(case.estimator), lambda: parts),
            on_threads(3, work),
        )
    check(name, streamed)
    check(name, futures[2].result(), CUTS[3][2:])
    assert [call.backend for call in calls] == [BACKEND] * 4


def test_ranks_step_down_together(monkeypatch):
    monkeypatch.setenv("HASTEN_DEVICE_MEMORY_LIMIT", "20000000")
    parts = [np.ones((10, 50)), np.random.default_rng(0).normal(size=(100_000, 50))]

    def work(ranks):
        scaler = clone(all_cases()["standard"].estimator)
        fitting.fit(scaler, Source(ranks, [Batch(parts[ranks.rank])]), {})
        return scaler.mean_

    with hasten.config_context(device=DEVICE), hasten.record() as calls:
        futures = on_threads(2, work)
    assert_close(futures[0].result(), np.vstack(parts).mean(axis=0))
    assert [(call.backend, call.reason[:25]) for call in calls] == [
        ("cpu", "rank 1: out of GPU memory")
    ] * 2
