"""What earlier releases stored must open, and answer as it did. Never write those files anew."""

import pickle
import re
import shutil

import pytest
import stored_cases
from stored_answers import (
    FOLDER,
    answers_of,
    assert_same_answers,
    read_archive,
    table_of,
    unpickled,
)
from support import SKLEARN

import hasten
from hasten import boosting, native

RELEASES = sorted(path for path in FOLDER.glob("*.*") if path.is_dir())
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)


@each_release
def test_hastens_own_pickles_open(release):
    for name, (content, rows, expected) in read_archive(release / "objects.xz").items():
        assert_same_answers(answers_of(unpickled(content), table_of(rows)), expected, name)


@each_release
def test_model_files_open(release):
    for name, (_, rows, expected) in read_archive(release / "files.xz").items():
        X, path = table_of(rows), release / name
        if path.suffix == ".trees":
            assert_same_answers(
                answers_of(native.TreeModel.unpack(path.read_bytes()), X), expected, name
            )
            continue
        (model := getattr(boosting, path.stem)()).load_model(path)
        readers = model, boosting.Booster(model_file=path), hasten.trees.load(path)
        assert_same_answers(answers_of(readers, X), expected, name)


@each_release
def test_checkpoints_resume(release, tmp_path):
    for name, (_, rows, expected) in read_archive(release / "checkpoints.xz").items():
        path = shutil.copy(release / name, tmp_path)
        with pytest.raises(ValueError, match="it has 2 rounds"):
            stored_cases.checkpointed(path, *rows, rounds=1)
        resumed = stored_cases.checkpointed(path, *rows, rounds=5)
        assert_same_answers(answers_of(resumed, rows[0]), expected, name)


@each_release
@pytest.mark.filterwarnings("ignore:Trying to unpickle estimator")  # From another patch release.
@pytest.mark.parametrize("is_patched", [False, True])
def test_estimators_open(release, is_patched):
    path = release / "scikit-learn-{}.{}.xz".format(*SKLEARN)
    if not path.exists():
        pytest.skip("scikit-learn's pickles are bound to its version, and this one came later")
    if is_patched:
        hasten.patch()
    with hasten.config_context(device="cpu", fallback="error"):
        for name, (content, rows, expected) in read_archive(path).items():
            getattr(hasten, name.split(".")[1])  # A subclass comes back if its module is imported.
            model = unpickled(content)
            assert type(model).__module__.split(".")[:2] == name.split(".")[:2]
            assert_same_answers(answers_of(model, rows), expected, name)


def test_pickles_name_only_public_paths():
    own = {name: pickle.dumps(thing) for name, (thing, _) in stored_cases.own_objects().items()}
    estimators = {name: pickle.dumps(m) for name, (m, _) in stored_cases.estimators().items()}
    for name, content in (own | estimators).items():
        assert not re.search(rb"hasten(\.\w+)*\._", content), name
        assert b"hasten" not in content or not name.startswith("sklearn."), name
    for name in native.__all__:
        if hasattr(getattr(native, name), "__dataclass_fields__"):
            assert any(name.encode() in content for content in own.values()), f"no case of {name}"
