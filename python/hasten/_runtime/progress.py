"""A bar for each long phase of a call."""

import contextlib
import importlib.util
import sys
import time
from collections.abc import Iterator
from typing import Any

from hasten._config import get_config
from hasten._record import active_call

_QUIET_SECONDS = 0.25


class _PlainBar:
    """Stands in for tqdm, which is optional."""

    def __init__(self, desc: str, total: int, initial: int) -> None:
        self.description, self.total, self.n = desc, total, initial

    def update(self, steps: int) -> None:
        self.n += steps
        share = self.n / self.total
        bar = f"{share:4.0%}|{'#' * round(30 * share):30}| {self.n}/{self.total}"
        print(f"\r{self.description}: {bar}", end="", file=sys.stderr, flush=True)

    def close(self) -> None:
        print(file=sys.stderr)


class Progress(contextlib.AbstractContextManager["Progress"]):
    def __init__(self) -> None:
        self._title, self._phase = str(active_call.get() or "hasten"), ""
        self._bar: Any = None
        self._start = time.monotonic()

    def __call__(self, phase: str, done: int, total: int) -> None:
        if time.monotonic() - self._start < _QUIET_SECONDS:
            return
        if phase != self._phase or done < self._bar.n:
            self.__exit__()
            has_tqdm = importlib.util.find_spec("tqdm") is not None
            bar = importlib.import_module("tqdm.auto").tqdm if has_tqdm else _PlainBar
            self._bar, self._phase = (
                bar(desc=f"{self._title}: {phase}", total=total, initial=done),
                phase,
            )
        self._bar.update(done - self._bar.n)

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()


def counted(phase: str, steps: range) -> Iterator[int]:
    """For a loop that runs in Python: shows a bar if the setting asks for one."""
    if not get_config()["progress"]:
        yield from steps
        return
    with Progress() as progress:
        for step in steps:
            yield step
            progress(phase, step + 1, steps.stop)
