"""How functions are patched; `roc_auc_score`, `train_test_split` and the finiteness check."""

import inspect
import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import sklearn
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split
from sklearn.utils import assert_all_finite, check_array, validation
from sklearn.utils.parallel import Parallel, delayed
from support import assert_close, natively, outcome, run_python, table

import hasten
from hasten._dropin.catalog import FUNCTIONS

RANDOM = np.random.default_rng(0)
LABELS = RANDOM.integers(0, 2, 3000)
SCORES = RANDOM.normal(size=3000) + LABELS
WEIGHTS = RANDOM.integers(0, 4, 3000) / 3


def on_host(action):
    expected = action()
    with natively(on_host=True):
        return action(), expected


def test_a_name_imported_before_the_patch_follows_it_and_the_unpatch():
    with hasten.record() as calls:
        hasten.patch("roc_auc_score")
        roc_auc_score(LABELS, SCORES)
        train_test_split(LABELS)
        hasten.unpatch()
        roc_auc_score(LABELS, SCORES)
    assert [call[:4] for call in calls] == [("roc_auc_score", "__call__", "cpu", None)]


@pytest.mark.parametrize("name", FUNCTIONS)
def test_functions_keep_their_face_and_have_twins(name):
    stock = getattr(__import__(FUNCTIONS[name].module, fromlist=[name]), name)
    signature = inspect.signature(stock)
    hasten.patch()
    twin = getattr(getattr(hasten, FUNCTIONS[name].family), name)
    for function in (stock, twin):
        assert inspect.signature(function) == signature
        assert pickle.loads(pickle.dumps(function)) is function


def test_a_twin_needs_no_patch_and_checks_its_parameters():
    with hasten.record() as calls:
        assert hasten.metrics.roc_auc_score(LABELS, SCORES) == pytest.approx(
            roc_auc_score(LABELS, SCORES)
        )
    assert [call.backend for call in calls] == ["cpu"]
    with pytest.raises(ValueError, match="'max_fpr' parameter of roc_auc_score"):
        hasten.metrics.roc_auc_score(LABELS, SCORES, max_fpr=2)


def test_a_function_that_an_estimator_calls_is_a_part_of_its_call():
    model = HistGradientBoostingClassifier(max_iter=2, early_stopping=True, scoring="roc_auc")
    with natively() as calls:
        model.fit(SCORES[:, None], LABELS)
    assert {call.estimator for call in calls} == {"HistGradientBoostingClassifier"}


def test_workers_patch_functions_too():
    with natively(on_host=True) as calls:
        Parallel(2)(delayed(roc_auc_score)(LABELS, SCORES) for _ in range(2))
    assert len(calls) == 2


def test_a_patch_before_the_import_reaches_functions():
    code = """
        import hasten
        hasten.patch()
        from sklearn.metrics import pairwise_distances
        from sklearn.utils import validation
        with hasten.record() as calls:
            pairwise_distances([[1.0], [2.0]])
        print(calls[0].backend, hasattr(validation._assert_all_finite, "__wrapped__"))
        """
    assert run_python(code=code).stdout.split() == ["cpu", "True"]


@pytest.mark.parametrize("max_fpr", [None, 0.013, 0.5, 1])
@pytest.mark.parametrize("weights", [None, WEIGHTS])
@pytest.mark.parametrize(
    "scores",
    [SCORES, SCORES.round(), SCORES.astype(np.float32), SCORES > 0, np.zeros(3000), SCORES[::-1]],
)
def test_binary_areas(scores, weights, max_fpr):
    found, expected = on_host(
        lambda: roc_auc_score(LABELS, scores, sample_weight=weights, max_fpr=max_fpr)
    )
    assert_close(found, expected, 1e-12)


@pytest.mark.parametrize(
    "labels",
    [
        LABELS > 0,
        LABELS * 2.0 - 1,
        LABELS + 5,
        LABELS.tolist(),
        pd.Series(LABELS),
        np.array(["a", "b"])[LABELS],
        LABELS[:, None],
    ],
)
def test_forms_of_labels(labels):
    assert_close(*on_host(lambda: roc_auc_score(labels, SCORES)), 1e-12)


@pytest.mark.parametrize("average", ["macro", "weighted", "micro", None])
def test_several_classes_and_labels(average):
    y, shares = np.arange(300) % 3, np.random.default_rng(1).dirichlet(np.ones(3), 300)
    cases = [
        (y, "ovr"),
        (np.eye(3)[y], "raise"),
        *[(y, "ovo")] * (average in ("macro", "weighted")),
    ]
    for labels, way in cases:
        assert_close(
            *on_host(
                lambda y=labels, way=way: roc_auc_score(y, shares, average=average, multi_class=way)
            ),
            1e-12,
        )


@pytest.mark.parametrize(
    ("labels", "scores", "weights"),
    [
        ([0, 1], [0, np.nan], None),
        ([0, np.nan], [0, 1], None),
        ([0.5, 1.5], [0, 1], None),
        ([0, 1, 2], [0, 1, 2], None),
        ([0, 1], [0, 1, 2], None),
        ([0, 1], [0, 1], [1]),
        ([], [], None),
    ],
)
def test_errors_of_areas(labels, scores, weights):
    expected = outcome(lambda: roc_auc_score(labels, scores, sample_weight=weights))
    hasten.patch()
    assert expected is not None
    with hasten.config_context(fallback="error"):
        assert outcome(lambda: roc_auc_score(labels, scores, sample_weight=weights)) == expected


def test_one_class_has_no_area():
    hasten.patch()
    with pytest.warns(UndefinedMetricWarning):
        assert np.isnan(roc_auc_score([1, 1], [0.1, 0.2]))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"test_size": 7, "train_size": 0.5},
        {"shuffle": False},
        {"stratify": np.arange(1001) % 7},
        {
            "stratify": np.array(["a", "b", "b"])[np.arange(1001) % 3],
            "train_size": 100,
            "test_size": 0.1,
        },
        {"stratify": np.stack([np.arange(1001) % 2, np.arange(1001) % 3], axis=1)},
    ],
)
@pytest.mark.parametrize("seed", [int, np.random.RandomState])
def test_splits_are_scikit_learns(options, seed):
    X = table(1001, 6)
    arrays = [
        X,
        X[::-1],
        X[:, 1],
        np.asfortranarray(X),
        np.asfortranarray(X, np.float32)[::-1],
        X[:, ::-2],
        X.astype("U3").T.copy().T,
        X.reshape(-1, 2, 3),
        X[:, :0],
        X.astype(">f4"),
        X[:, 0] > 0,
    ]
    arrays += [
        X[:, 0].astype(str),
        X.astype(object),
        np.arange(1001).astype("M8[s]"),
        sp.csr_matrix(X),
        X[:, 0].tolist(),
    ]

    def split():
        state = seed(3)
        return train_test_split(pd.DataFrame(X), *arrays, random_state=state, **options), state

    (found, our_state), (expected, their_state) = on_host(split)
    assert found[0].equals(expected[0])
    assert found[1].equals(expected[1])
    assert_close(found[2:], expected[2:])
    assert_close(our_state, their_state)


@pytest.mark.parametrize(
    "options",
    [
        {"test_size": 20},
        {"stratify": np.arange(10)},
        {"stratify": [0, 1]},
        {"stratify": np.arange(10) % 5},
        {"shuffle": False, "stratify": np.ones(10)},
    ],
)
def test_errors_of_splits(options):
    expected = outcome(lambda: train_test_split(np.arange(10), **options))
    hasten.patch()
    assert expected is not None
    assert outcome(lambda: train_test_split(np.arange(10), **options)) == expected


@pytest.mark.parametrize("flaw", [1, np.nan, np.inf])
@pytest.mark.parametrize("allow_nan", [False, True])
@pytest.mark.parametrize(
    "form", [np.ravel, np.transpose, np.float32, lambda X: X[::-2], sp.csr_matrix]
)
def test_the_finiteness_check(flaw, allow_nan, form):
    X = np.ones((1000, 100))
    X[-1, -1] = flaw
    expected = outcome(lambda: assert_all_finite(form(X), allow_nan=allow_nan, input_name="X"))
    hasten.patch()
    assert (
        outcome(lambda: assert_all_finite(form(X), allow_nan=allow_nan, input_name="X")) == expected
    )
    with sklearn.config_context(assume_finite=True):
        assert_all_finite(form(X))


def test_a_large_finite_array_never_reaches_scikit_learns_search(monkeypatch):
    searched = []
    monkeypatch.setattr(
        validation, "_assert_all_finite", lambda X, *_, **__: searched.append(X.size)
    )
    hasten.patch("assert_all_finite")
    check_array(np.ones((1000, 100)))
    check_array(np.ones((2, 2)))
    hasten.unpatch()
    assert searched == [4]
