"""Helpers that the test modules share."""

import contextlib
import copy
import os
import signal
import subprocess
import sys
import textwrap

import numpy as np
import pytest
import scipy.sparse as sp

import hasten
from hasten._dropin.placeholder import Placeholder
from hasten._dropin.versions import VERSION as SKLEARN

# Every comparison with scikit-learn runs on this device.
DEVICE = os.environ.get("HASTEN_TEST_DEVICE", "cpu")
BACKEND = DEVICE.partition(":")[0]


def needs_sklearn(*version):
    """A mark for a test of something that scikit-learn lacks before that version."""
    return pytest.mark.skipif(version > SKLEARN, reason=f"new in scikit-learn {version}")


@contextlib.contextmanager
def natively(X=None, sparse_on_device=False, on_host=False):
    """Patches, and fails unless everything inside ran on the device under test or `on_host`."""
    device = "cpu" if sp.issparse(X) and not sparse_on_device else DEVICE
    hasten.patch()
    try:
        with hasten.config_context(device=device, fallback="error"), hasten.record() as calls:
            yield calls
    finally:
        hasten.unpatch()
    assert {call.backend for call in calls} == {"cpu" if on_host else device.partition(":")[0]}


def both(action, X, sparse_on_device=False):
    """action(X) under scikit-learn and under Hasten, which must leave X as it was."""
    expected = action(copy.deepcopy(X))
    before = copy.deepcopy(X)
    with natively(X, sparse_on_device):
        found = action(X)
    if hasattr(X, "iloc"):
        assert X.equals(before)
    else:
        np.testing.assert_array_equal(dense(X), dense(before))
    return found, expected


def dense(X):
    return X.toarray() if sp.issparse(X) else np.asarray(X)


def assert_close(found, expected, tolerance=1e-9, name=""):
    """Within `tolerance` of the largest magnitude, and of the same type and shape.

    The contents of containers and of objects must be equal.
    """
    found, expected = (x.built if type(x) is Placeholder else x for x in (found, expected))
    assert type(found) is type(expected), name
    if type(expected).__module__.startswith(("sklearn", "numpy.random", "_loss")):
        parts = [part.__reduce_ex__(4)[1:3] for part in (found, expected)]
        if isinstance(expected, np.random.Generator):
            parts = [part.bit_generator.state for part in (found, expected)]
        assert_close(*parts, 0, name)
        return
    if isinstance(expected, list | tuple | dict):
        assert len(found) == len(expected), name
        for key in expected if isinstance(expected, dict) else range(len(expected)):
            assert_close(found[key], expected[key], 0, f"{name}[{key}]")
        return
    if not isinstance(expected, np.ndarray | np.number | float) and not sp.issparse(expected):
        assert found == expected, name
        return
    found, expected = dense(found), dense(expected)
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape), name
    if expected.dtype.kind != "f":
        np.testing.assert_array_equal(found, expected, err_msg=name)
    else:
        scale = np.abs(expected[np.isfinite(expected)]).max(initial=0)
        np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance * scale, err_msg=name)


def assert_same_state(found, expected, tolerance=1e-9):
    """The same attributes, the private ones too."""
    assert vars(found).keys() == vars(expected).keys()
    for name in vars(expected).keys() - expected.get_params().keys():
        assert_close(getattr(found, name), getattr(expected, name), tolerance, name)


def tolerance_for(dtype):
    """Against scikit-learn in the same type, whose own float32 error sets the limit."""
    return 1e-9 if dtype == np.float64 else 2e-4


def table(rows, columns, seed=0, dtype=np.float64):
    """Correlated columns with distinct variances."""
    random = np.random.default_rng(seed)
    rotation = np.linalg.qr(random.normal(size=(columns, min(rows, columns))))[0]
    spread = np.geomspace(3, 0.3, rotation.shape[1])
    X = random.normal(size=(rows, rotation.shape[1])) * spread @ rotation.T
    return (X + random.normal(size=columns)).astype(dtype)


def sparse_table(rows, columns, seed=0, dtype=np.float64, density=0.3):
    X = table(rows, columns, seed, dtype) * np.geomspace(2, 0.5, columns).astype(dtype)
    return sp.csr_matrix(X * (np.random.default_rng(seed).random(X.shape) < density))


def outcome(action):
    try:
        action()
    except Exception as error:
        return type(error), str(error)
    return None


def run_python(*arguments, code=None, env=None, cwd=None, check=True):
    # A background job ignores Ctrl-C, and its children would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    command = [sys.executable, *map(str, arguments)]
    command += ["-c", textwrap.dedent(code)] if code else []
    environment = os.environ | (env or {})
    done = subprocess.run(
        command, capture_output=True, text=True, env=environment, cwd=cwd, timeout=300
    )
    assert not check or done.returncode == 0, done.stdout + done.stderr
    return done
