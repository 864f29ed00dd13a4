"""Lends the state of a NumPy `RandomState` to the library, and takes it back advanced."""

import contextlib
import os
import threading
from collections.abc import Iterator
from typing import Any

import numpy as np

from hasten import _core

Seed = int | np.random.RandomState | None

_lent: dict[int, threading.Thread] = {}
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_lent.clear)


def resolve(seed: Any) -> Any:
    """An integer or a `RandomState`; None is NumPy's global one."""
    return np.random.mtrand._rand if seed is None or seed is np.random else seed


def is_reproducible(seed: Any) -> bool:
    generator = getattr(resolve(seed), "_bit_generator", None)
    return generator is None or type(generator) is np.random.MT19937


@contextlib.contextmanager
def restored_if_failing(generator: np.random.RandomState) -> Iterator[None]:
    """If the block fails, the generator is put back, so a fallback takes the same draws."""
    state = generator.get_state(legacy=False)
    try:
        yield
    except BaseException:
        generator.set_state(state)
        raise


@contextlib.contextmanager
def drawn_unless_failing(generator: np.random.RandomState, count: int) -> Iterator[Any]:
    """Seeds for trees."""
    with restored_if_failing(generator):
        yield generator.randint(2**31 - 1, size=count)


class Draws:
    """Within the block, each `start()` gives the same draws, so a call can be tried again.

    The generator advances only if the block succeeds.
    """

    def __init__(self, seed: Seed) -> None:
        self._source = resolve(seed)
        if not is_reproducible(self._source):
            raise ValueError("random_state must be an integer, or a RandomState on MT19937")
        self._state: Any = None

    def __enter__(self) -> "Draws":
        if isinstance(self._source, np.random.RandomState):
            thread = threading.current_thread()
            if _lent.setdefault(id(self._source), thread) is thread:
                self._state = self._source.get_state()
            else:
                # Threads that share a generator have no order, but must not repeat each other.
                self._source = int.from_bytes(os.urandom(4), "big")
        return self

    def start(self) -> _core.Random:
        self._random = _core.Random(0 if self._state else int(self._source))
        if self._state:
            _, key, position, has_spare, spare = self._state
            self._random.set_state(key, position, bool(has_spare), spare)
        return self._random

    def __exit__(self, error_type: object, *_: object) -> None:
        if self._state is None:
            return
        now = self._source.get_state()
        # If another thread drew meanwhile, setting the state would replay its numbers.
        if error_type is None and now[2] == self._state[2] and now[1][0] == self._state[1][0]:
            key, *rest = self._random.get_state()
            self._source.set_state(("MT19937", np.frombuffer(key, np.uint32).tolist(), *rest))
        _lent.pop(id(self._source), None)
