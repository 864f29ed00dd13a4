"""What is asked of a stored object, and how the archives of such objects are read."""

import dataclasses
import importlib.util
import io
import lzma
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse as sp

from hasten import native

FOLDER = Path(__file__).parent / "stored"
_METHODS = (
    "predict predict_proba decision_function transform score_samples kneighbors mahalanobis apply "
    "inplace_predict predict_leaves shap_values"
)
_ATTRIBUTES = (
    "labels_ embedding_ negative_outlier_factor_ classes_ classes feature_names best_iteration "
    "evals_result_ library std correlation rounds period interval learning_rates args"
)
_USES = {
    "DecisionTree": lambda tree, X: native.average_leaves(X, [tree]),
    "IsolationFit": lambda fit, X: native.isolation_scores(X, fit),
    "Mixture": lambda model, X: native.mixture_probabilities(X, model),
    "SvmFit": lambda fit, X: native.predict_svm(X, fit),
}


class _Unpickler(pickle.Unpickler):
    def find_class(self, module, name):
        # NumPy 1.26.0, the oldest that Hasten takes, cannot read the arrays of NumPy 2.
        if module.startswith("numpy._core") and not importlib.util.find_spec("numpy._core"):
            module = module.replace("_core", "core")
        return super().find_class(module, name)


def unpickled(content):
    return _Unpickler(io.BytesIO(content)).load()


def read_archive(path):
    """By name: the bytes that a user would have stored, the rows to ask about, and the answers."""
    return unpickled(lzma.decompress(path.read_bytes()))


def table_of(rows):
    """pandas' own pickles are bound to its version, so a frame is stored as its columns."""
    if not isinstance(rows, dict):
        return rows
    frame = pd.DataFrame(rows)
    return frame.astype({name: "category" for name in rows if isinstance(rows[name][0], str)})


def answers_of(thing, X):
    """As nested dictionaries of plain values."""
    if isinstance(thing, list | tuple):
        thing = dict(enumerate(thing))
    if isinstance(thing, dict):
        return {key: answers_of(part, X) for key, part in thing.items()}
    if sp.issparse(thing):
        return thing.toarray()
    if not type(thing).__module__.startswith(("hasten", "sklearn")):
        return thing
    fields = dataclasses.fields(thing) if dataclasses.is_dataclass(thing) else ()
    names = [*(own.name for own in fields), *_ATTRIBUTES.split()]
    found = {name: getattr(thing, name) for name in names if hasattr(thing, name)}
    found |= {name: getattr(thing, name)(X) for name in _METHODS.split() if hasattr(thing, name)}
    if type(thing).__module__ == "hasten.native" and (use := _USES.get(type(thing).__name__)):
        found["use"] = use(thing, X)
    return answers_of(found, X)


def assert_same_answers(found, expected, name=""):
    """A later release may have more of them. Last bits differ between instruction sets."""
    if isinstance(expected, dict):
        for key, part in expected.items():
            assert_same_answers(found[key], part, f"{name}.{key}")
    elif np.asarray(expected).dtype.kind == "f":
        error = 1e-9 if np.asarray(expected).itemsize == 8 else 1e-6
        assert np.shape(found) == np.shape(expected), name
        np.testing.assert_allclose(found, expected, error, error, err_msg=name)
    else:
        np.testing.assert_array_equal(found, expected, err_msg=name, strict=True)
