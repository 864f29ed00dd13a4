"""What every served model does, whatever its source."""

import copy
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
import test_trees_lightgbm
from stored_answers import FOLDER, unpickled
from support import BACKEND, run_python
from trees_support import assert_same, frame, sample

import hasten
from hasten.trees import Model, load

X = sample(1200)[0]


@pytest.fixture(scope="module")
def model():
    return load(test_trees_lightgbm.trained("multiclass"))


def test_it_describes_itself(model):
    assert (model.n_features, model.n_outputs, model.n_rounds, model.n_trees) == (5, 3, 4, 12)
    assert (model.library, model.feature_names, model.classes) == ("lightgbm", None, None)
    assert repr(model) == "<hasten.trees.Model from lightgbm: 12 trees, 5 features, 3 outputs>"
    assert load(model) is model


@pytest.mark.parametrize("rows", [1, 9, 700])
def test_input_as_it_is_really_kept(model, rows, tmp_path):
    clean = np.round(X[:rows] * 4)
    np.save(tmp_path / "X.npy", clean)
    unaligned = np.zeros(clean.nbytes + 1, np.uint8)[1:].view(np.float64).reshape(clean.shape)
    unaligned[:] = clean
    expected = model.predict(clean.tolist())
    for form in (
        clean,
        unaligned,
        clean.astype(">f8"),
        clean.astype(np.float16),
        clean.astype(object),
        clean[::-1, ::-1].copy()[::-1, ::-1],
        np.load(tmp_path / "X.npy", mmap_mode="r"),
        np.ma.masked_array(np.nan_to_num(clean, nan=7), np.isnan(clean)),
        pd.DataFrame(clean),
        pd.DataFrame(clean).astype("Int64"),
        pl.DataFrame(clean).fill_nan(None),
        sp.csc_matrix(clean),
        sp.coo_array(clean),
    ):
        assert_same(model.predict(form), expected, 0)


def test_no_rows(model):
    assert model.predict(X[:0]).shape == (0, 3)
    assert model.predict_leaves(X[:0]).shape == (0, 12)
    assert model.shap_values(X[:0], interactions=True).shape == (0, 3, 6, 6)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (X[:1, :4], "X has 4 features, but the model is expecting 5"),
        (X[0], "two dimensions"),
        (X[:1] * 1j, "Complex"),
        (pd.DataFrame(X[:3]).astype({2: str}), "'2' must hold numbers"),
        (np.zeros((1, 5), "M8[s]"), "must hold numbers"),
    ],
)
def test_bad_input_is_named(model, rows, message):
    for method in (model.predict, model.predict_leaves, model.shap_values):
        with pytest.raises(ValueError, match=message):
            method(rows)


@pytest.mark.parametrize("rounds", [(-1, 2), (3, 2), (0, 5), (0, -1)])
def test_a_range_must_fit(model, rounds):
    with pytest.raises(ValueError, match="does not fit a model of 4 rounds"):
        model.predict(X, iteration_range=rounds)


def test_it_cannot_be_changed(model):
    for change in (lambda: setattr(model, "_end", 1), lambda: delattr(model, "_end")):
        with pytest.raises(AttributeError, match="cannot be changed"):
            change()
    with pytest.raises(TypeError, match="load"):
        Model()
    booster = test_trees_lightgbm.trained("regression")
    before = (served := load(booster)).predict(X)
    booster.set_leaf_output(0, 0, 99)
    assert_same(served.predict(X), before, 0)


def test_threads_share_it_from_its_first_use(model):
    fresh = copy.deepcopy(model)
    parts = [X[: 1 + 77 * k].astype(["f4", "f8"][k % 2]) for k in range(16)]
    with ThreadPoolExecutor(8) as pool:
        for part, found in zip(parts, pool.map(fresh.predict, parts), strict=True):
            assert_same(found, model.predict(part), 0)


def test_calls_are_recorded(model):
    with hasten.record() as calls:
        model.predict(X[:1])
        model.shap_values(X[:1])
    assert [call[:3] for call in calls] == [
        ("trees.Model", "predict", BACKEND),
        ("trees.Model", "shap_values", BACKEND),
    ]


def test_stored_pickles_open():
    """Each comes with its rows, or None for a frame, and the scores that its source gave."""
    stored = unpickled((FOLDER / "tree-models-1.pickle").read_bytes())
    assert len(stored) == 5
    for model, rows, expected in stored:
        assert_same(model.predict(frame(20)[0] if rows is None else rows), np.array(expected), 1e-7)


def test_a_later_format_is_refused(model):
    with pytest.raises(ValueError, match="format 2, from a later Hasten"):
        copy.copy(model).__setstate__(model.__getstate__() | {"format": 2})


def test_memory_follows_the_nodes_and_not_the_depth_or_the_features():
    run_python(
        code="""
        import numpy as np, resource, scipy.sparse as sp, hasten
        n, width = 100_000, 100_000
        join = lambda values: " ".join(map(str, values))
        text = "\\n".join([
            "tree", "version=v4", "num_tree_per_iteration=1", f"max_feature_idx={width - 1}",
            "feature_names=" + join(f"Column_{j}" for j in range(width)),
            "Tree=0", f"num_leaves={n + 1}", "num_cat=0", "split_feature=" + join([7] * n),
            "threshold=" + join(range(n)), "decision_type=" + join([2] * n),
            "left_child=" + join(~leaf for leaf in range(n)),
            "right_child=" + join([*range(1, n), ~n]), "leaf_value=" + join(range(n + 1)),
            "end of trees",
        ])
        values = np.arange(1, 2000.0) ** 1.5 // 1
        X = sp.csr_matrix((values, [7] * len(values), range(len(values) + 1)), (len(values), width))
        before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        with hasten.config_context(device="cpu"):
            assert (hasten.trees.load(text.encode()).predict(X) == values).all()
        assert resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before < 100_000
        """
    )
