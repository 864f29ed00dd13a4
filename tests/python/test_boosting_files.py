"""Model files and pickles."""

import json
import os
import pickle
import shutil

import numpy as np
import pandas as pd
import pytest
import xgboost
from boosting_support import OBJECTIVES, content, frame, labels_for, pair, queries
from numpy.testing import assert_allclose, assert_array_equal
from stored_answers import FOLDER, unpickled

from hasten.boosting import Booster, BoostingClassifier, BoostingRegressor, Checkpoint

TABLE, SCORE = frame(600)
NEW = frame(300, seed=1)[0]
MODEL = BoostingRegressor(n_estimators=2, max_depth=2).fit(TABLE, SCORE)


@pytest.mark.parametrize("suffix", ["json", "ubj"])
@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("writer", [0, 1], ids=["ours", "theirs"])
def test_each_library_loads_the_others_files(writer, objective, suffix, tmp_path):
    models = pair(objective, n_estimators=4)
    source, target = models[writer], type(models[1 - writer])(enable_categorical=True)
    # XGBoost before 3.4 garbles labels that are not ASCII.
    table, new = (
        t.assign(city=t["city"].cat.rename_categories(list("abcdefg"))) for t in (TABLE, NEW)
    )
    source.fit(table, labels_for(objective, SCORE), **queries(objective, 600)).save_model(
        tmp_path / f"model.{suffix}"
    )
    target.load_model(tmp_path / f"model.{suffix}")
    new["city"] = new["city"].cat.reorder_categories(list("gfedcba"))
    assert_allclose(
        target.predict(new, output_margin=True), source.predict(new, output_margin=True), atol=2e-6
    )
    assert_allclose(target.predict(new), source.predict(new), rtol=2e-6, atol=2e-6)
    assert_array_equal(target.apply(new), source.apply(new), strict=True)
    assert_allclose(target.feature_importances_, source.feature_importances_, atol=1e-6)
    assert_array_equal(target.feature_names_in_, source.feature_names_in_)


@pytest.mark.parametrize(
    "labels",
    [
        ["b", "", "a c"],
        *(np.array([100, 3, 20], t) for t in ("i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8")),
    ],
    ids=lambda labels: str(np.asarray(labels).dtype),
)
@pytest.mark.parametrize("encoding", ["json", "ubj"])
def test_xgboost_reads_our_categories(labels, encoding):
    codes = np.arange(90) % 3
    table = pd.DataFrame({"a": pd.Categorical.from_codes(codes, labels)})
    ours = BoostingRegressor(n_estimators=3).fit(table, codes**2)
    theirs = xgboost.Booster(model_file=ours.get_booster().save_raw(encoding))
    assert_allclose(theirs.inplace_predict(table), ours.predict(table), atol=1e-6)


def test_xgboost_explains_and_continues_our_model():
    table = TABLE.drop(columns="city")
    ours = BoostingRegressor(n_estimators=30, early_stopping_rounds=1, learning_rate=1).fit(
        table[:400], SCORE[:400], eval_set=[(table[400:], SCORE[400:])], verbose=False
    )
    theirs = xgboost.Booster(model_file=ours.get_booster().save_raw())
    assert theirs.best_iteration == ours.best_iteration
    data = xgboost.DMatrix(table, SCORE, enable_categorical=True)
    assert_allclose(
        theirs.predict(data, pred_contribs=True).sum(axis=1),
        ours.get_booster().inplace_predict(table),
        atol=1e-4,
    )
    assert (
        xgboost.train({}, data, 2, xgb_model=theirs).num_boosted_rounds()
        == theirs.num_boosted_rounds() + 2
    )


def test_json_loses_nothing_and_keeps_text_as_text():
    table = TABLE.rename(columns={"x": 'a "b" \\ \n\x00 é'})
    model = BoostingRegressor(n_estimators=3).fit(table, SCORE)
    text = model.get_booster().save_raw("json")
    assert json.loads(text)["learner"]["feature_names"] == list(table.columns)
    edited = b"\xef\xbb\xbf" + json.dumps(json.loads(text), indent=1).replace("\n", "\r\n").encode()
    for source in (text, edited):
        assert Booster(model_file=source).save_raw() == content(model)


def test_saving_is_atomic(tmp_path, monkeypatch):
    path, link = tmp_path / "model.json", tmp_path / "link.json"
    path.write_text("earlier")
    path.chmod(0o600)
    link.symlink_to(path)

    def fail(descriptor):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError, match=r"No space.*link\.json"):
        patch.setattr(os, "fsync", fail)
        MODEL.save_model(link)
    assert path.read_text() == "earlier"
    MODEL.save_model(link)
    assert sorted(tmp_path.iterdir()) == [link, path]
    assert (
        link.is_symlink(),
        path.stat().st_mode & 0o777,
        Booster(model_file=path).save_raw(),
    ) == (True, 0o600, content(MODEL))


def edited(path, value):
    document = json.loads(MODEL.get_booster().save_raw("json"))
    *parents, last = (
        int(key) if key.isdigit() else key
        for key in path.replace("tree0", "gradient_booster.model.trees.0").split(".")
    )
    owner = document["learner"]
    for key in parents:
        owner = owner[key]
    owner[last] = value
    return json.dumps(document).encode()


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (b"", "JSON|empty"),
        (b'{"learner": ' + b"[" * 100_000, "nested"),
        (b"{}", "learner"),
        (edited("tree0.left_children.1", 0), "twice"),
        (edited("tree0.left_children.0", 99), "node"),
        (edited("tree0.split_indices.0", 5), "feature"),
        (edited("tree0.tree_param.num_nodes", "4000000000"), "items"),
        (edited("tree0.split_conditions", "x"), "split_conditions"),
        (edited("attributes", {}), "not ASCII"),
        (edited("gradient_booster.name", "dart"), "weight_drop"),
        (edited("objective.name", "reg:other"), "reg:other"),
        (edited("learner_model_param.base_score", "[1,2]"), "base_score"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_file_is_refused_and_changes_nothing(source, message):
    model = pickle.loads(pickle.dumps(MODEL))
    with pytest.raises(ValueError, match=message):
        model.load_model(source)
    assert content(model) == content(MODEL)


@pytest.mark.parametrize("encoding", ["json", "ubj"])
def test_no_damage_to_a_file_crashes(encoding):
    whole, random, refused = (
        bytes(MODEL.get_booster().save_raw(encoding)),
        np.random.default_rng(0),
        0,
    )
    for place in range(0, len(whole), 3):
        with pytest.raises(ValueError):
            Booster(model_file=whole[:place])
        try:
            Booster(
                model_file=whole[:place] + random.bytes(1) + whole[place + 1 :]
            ).inplace_predict(NEW[:3])
        except ValueError:
            refused += 1
    assert refused > len(whole) / 12


def test_a_file_of_another_kind_of_estimator_is_refused():
    with pytest.raises(TypeError, match="holds a regressor"):
        BoostingClassifier().load_model(content(MODEL))


def test_pickles_name_only_public_classes_and_carry_a_format():
    stored = pickle.dumps(MODEL)
    assert b"hasten.boosting._" not in stored and b"hasten._" not in stored
    assert_array_equal(pickle.loads(stored).predict(NEW), MODEL.predict(NEW))
    with pytest.raises(ValueError, match="format 2, from a later Hasten"):
        BoostingRegressor().__setstate__(MODEL.__getstate__() | {"_format": 2})


def test_a_checkpoint_of_format_1_resumes(tmp_path):
    table = (np.arange(120.0) * 7 % 23).reshape(40, 3)
    target, model = table[:, 0] * table[:, 1], BoostingRegressor(n_estimators=4, max_depth=2)
    wanted = model.fit(table, target).predict(table)
    path = shutil.copy(FOLDER / "checkpoint-1.ubj", tmp_path)
    with pytest.raises(ValueError, match="it has 2 rounds"):
        model.set_params(callbacks=[Checkpoint(path)], n_estimators=1).fit(table, target)
    assert_array_equal(model.set_params(n_estimators=4).fit(table, target).predict(table), wanted)


def test_a_pickle_of_format_1_opens():
    model = unpickled((FOLDER / "classifier-1.pickle").read_bytes())
    table = pd.DataFrame({"kind": ["b", "a", "a"], "x": [0.0, 0.0, 1.0]})
    assert model.predict(table).tolist() == ["off", "on", "off"]
    assert (
        model.max_depth,
        model.best_iteration,
        len(model.evals_result()["validation_0"]["logloss"]),
    ) == (2, 2, 3)
