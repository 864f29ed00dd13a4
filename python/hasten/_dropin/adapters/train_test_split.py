"""Draws the rows, and copies those of NumPy arrays. Other containers index themselves."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import get_config
from sklearn.model_selection._split import _validate_shuffle_split
from sklearn.utils import _safe_indexing, check_array, check_random_state, indexable
from sklearn.utils.extmath import _approximate_mode
from sklearn.utils.validation import _num_samples

from hasten import _core
from hasten._dropin.adapter import Adapter, Decline, Reject
from hasten._dropin.targets import counted_classes
from hasten._dropin.validation import require_reproducible
from hasten._runtime.execution import execute_on_host
from hasten._runtime.random import Draws

adapter = Adapter(parameters="")
Rows = NDArray[np.int64]


def _shuffle(random: _core.Random, *lists: Rows) -> None:
    def work(context: _core.Context) -> None:
        for rows in lists:
            _core.shuffle(context, random, rows)

    execute_on_host(work)


def _classes(stratify: Any, count: int) -> Any:
    try:
        y = check_array(stratify, input_name="y", ensure_2d=False, dtype=None)
        if y.ndim == 2:
            y = np.array([" ".join(row.astype(str)) for row in y])
        numbers = (counted_classes(y) or np.unique(y, return_inverse=True))[1]
    except (TypeError, ValueError) as error:
        raise Reject from error
    if len(y) != count:
        raise Reject
    return numbers


def _stratified(numbers: Any, n_train: int, n_test: int, random_state: Any) -> list[Rows]:
    sizes = np.bincount(numbers)
    if sizes.min() < 2 or min(n_train, n_test) < len(sizes):
        raise Reject
    generator = check_random_state(random_state)
    for_train = _approximate_mode(sizes, n_train, generator)
    for_test = _approximate_mode(sizes - for_train, n_test, generator)
    # NumPy sorts short integers by radix.
    by_class = np.argsort(numbers.astype(np.min_scalar_type(len(sizes))), kind="stable")
    members = np.split(by_class, np.cumsum(sizes)[:-1])
    with Draws(generator) as draws:
        _shuffle(random := draws.start(), *members)
        shares = list(zip(members, for_train, for_train + for_test, strict=True))
        train = np.concatenate([rows[:cut] for rows, cut, _ in shares])
        test = np.concatenate([rows[cut:end] for rows, cut, end in shares])
        _shuffle(random, train, test)
    return [train, test]


def _bytes_of(array: Any) -> Any:
    return array.reshape(len(array), -1, 1).view(np.uint8)


def _take(array: Any, parts: list[Rows]) -> list[Any]:
    is_plain = type(array) is np.ndarray and not array.dtype.hasobject and array.size > 0
    if not (is_plain and array.itemsize and (array.ndim == 2 or array[:1].flags.c_contiguous)):
        return [_safe_indexing(array, rows) for rows in parts]
    taken = [np.empty((len(rows), *array.shape[1:]), array.dtype) for rows in parts]
    targets = list(zip(parts, map(_bytes_of, taken), strict=True))
    execute_on_host(lambda context: _core.take_rows(context, _bytes_of(array), targets))
    return taken


@adapter.replaces
def train_test_split(
    *arrays: Any,
    test_size: Any = None,
    train_size: Any = None,
    random_state: Any = None,
    shuffle: bool = True,
    stratify: Any = None,
) -> list[Any]:
    if not arrays or (shuffle is False and stratify is not None):
        raise Reject
    given = (*arrays, stratify) if get_config()["array_api_dispatch"] else ()
    if any(hasattr(own, "__dlpack__") and not isinstance(own, np.ndarray) for own in given):
        raise Decline("array API dispatch is on, and an array is not NumPy's")
    require_reproducible(random_state)
    arrays = indexable(*arrays)
    count = _num_samples(arrays[0])
    n_train, n_test = _validate_shuffle_split(count, test_size, train_size, default_test_size=0.25)
    if stratify is not None:
        parts = _stratified(_classes(stratify, count), n_train, n_test, random_state)
    elif shuffle is False:
        parts = np.split(np.arange(n_train + n_test), [n_train])
    else:
        with Draws(random_state) as draws:
            _shuffle(draws.start(), rows := np.arange(count))
        parts = [rows[n_test : n_test + n_train], rows[:n_test]]
    return [part for array in arrays for part in _take(array, parts)]
