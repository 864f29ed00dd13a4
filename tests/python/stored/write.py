"""Stores what this release makes, in a folder with its number, for `test_stored.py` to open.

Run it at a release: once as it is, and with --estimators under each supported scikit-learn.
"""

import lzma
import pickle
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

import stored_cases
from stored_answers import FOLDER, answers_of, table_of

import hasten
from hasten import boosting, native
from hasten._dropin.versions import VERSION

RELEASE = FOLDER / hasten.__version__.rpartition(".")[0]


def write_archive(name, records):
    with (RELEASE / f"{name}.xz").open("xb") as file:
        file.write(lzma.compress(pickle.dumps(records, 4)))


def write_pickles(name, cases):
    records = {
        key: (pickle.dumps(thing, 4), rows, answers_of(thing, table_of(rows)))
        for key, (thing, rows) in cases.items()
    }
    write_archive(name, records)


def write_model_files(cases):
    records = {}
    for name, (thing, rows) in cases.items():
        X = table_of(rows)
        if isinstance(thing, native.TreeModel):
            (RELEASE / f"{name}.trees").write_bytes(thing.pack())
            records[f"{name}.trees"] = None, rows, answers_of(thing, X)
        for suffix in ("json", "ubj") if name in boosting.__all__ and hasattr(thing, "fit") else ():
            thing.save_model(path := RELEASE / f"{name}.{suffix}")
            own = answers_of(thing, X)
            own.pop("evals_result_", None)  # A model file does not hold it.
            others = thing.get_booster(), hasten.trees.load(path)
            records[path.name] = None, rows, answers_of([own, *others], X)
    write_archive("files", records)


def write_checkpoints():
    rows, records = (stored_cases.X, stored_cases.LABELS), {}
    for name in ("checkpoint.json", "checkpoint.ubj"):
        stored_cases.checkpointed(RELEASE / name, *rows, rounds=2)
        unbroken = stored_cases.checkpointed(None, *rows, rounds=5)
        records[name] = None, rows, answers_of(unbroken, rows[0])
    write_archive("checkpoints", records)


if __name__ == "__main__":
    RELEASE.mkdir(exist_ok=True)
    write_pickles("scikit-learn-{}.{}".format(*VERSION), stored_cases.estimators())
    if "--estimators" not in sys.argv:
        write_pickles("objects", objects := stored_cases.own_objects())
        write_model_files(objects)
        write_checkpoints()
