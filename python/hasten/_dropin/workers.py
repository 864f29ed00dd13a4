"""Carries the patch and the settings to joblib's workers with each task, and the record back."""

import contextlib
import functools
import importlib
import os
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from hasten._config import config_context, get_config
from hasten._dropin import patching
from hasten._dropin.deferred import Deferred
from hasten._record import Call, reporting_to, sinks


class _Job:
    """One `Parallel` call, in the process that made it."""

    def __init__(self) -> None:
        self.token, self.process = os.urandom(16), os.getpid()
        self.settings, self.sinks, self.names = get_config(), sinks(), patching.patched()
        self.modules = sorted(patching.subclass_modules)
        _jobs[self.token] = self

    def run(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        with config_context(**self.settings), reporting_to(self.sinks):
            return function(*args, **kwargs)

    def __reduce__(self) -> tuple[Any, ...]:
        return _arrive, (self.token, self.settings, self.names, self.modules, bool(self.sinks))


_jobs: weakref.WeakValueDictionary[bytes, _Job] = weakref.WeakValueDictionary()
# Results may come after `Parallel.__call__` has returned, from a generator.
_latest_job: weakref.WeakKeyDictionary[Any, _Job] = weakref.WeakKeyDictionary()


class _Loan:
    """Workers are reused after `unpatch`, so they keep a patch only while they have tasks."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._running = 0
        self._before: set[str] | None = None

    def apply(self, names: set[str], starting: int = 0) -> None:
        with self._lock:
            if self._before is None:
                self._before = patching.patched()
            self._running += starting
            patching.set_patched(names)

    @contextlib.contextmanager
    def during_task(self, names: set[str]) -> Iterator[None]:
        self.apply(names, starting=1)
        try:
            yield
        finally:
            with self._lock:
                self._running -= 1
                if self._running == 0:
                    patching.set_patched(self._before or set())
                    self._before = None


_loan = _Loan()


class _RemoteJob:
    def __init__(
        self, token: bytes, settings: dict[str, Any], names: set[str], records: bool
    ) -> None:
        self.token, self.settings, self.names, self.records = token, settings, names, records

    def run(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        calls: list[Call] = []
        with (
            _loan.during_task(self.names),
            config_context(**self.settings),
            reporting_to((calls.append,) if self.records else ()),
        ):
            result = function(*args, **kwargs)
        return Deferred(_deliver, self.token, calls, result) if calls else result


def _arrive(
    token: bytes, settings: dict[str, Any], names: set[str], modules: list[str], records: bool
) -> _Job | _RemoteJob:
    """Runs before the rest of a task is unpickled, since that may bind methods and find classes."""
    job = _jobs.get(token)
    if job is not None and job.process == os.getpid():
        return job
    for module in modules:
        importlib.import_module(module)
    _loan.apply(names)
    return _RemoteJob(token, settings, names, records)


def _deliver(token: bytes, calls: list[Call], result: Any) -> Any:
    """A reply unpickles as the bare result, and hands over its calls on the way."""
    job = _jobs.get(token)
    for sink in job.sinks if job else ():
        for call in calls:
            sink(call)
    return result


class _Task:
    def __init__(self, job: _Job | _RemoteJob, function: Callable[..., Any]) -> None:
        self.job, self.function = job, function

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self.job.run(self.function, *args, **kwargs)


class _Tasks:
    """Wraps the tasks as joblib asks for them."""

    def __init__(self, job: _Job, tasks: Any) -> None:
        self.job, self.tasks = job, tasks

    def __iter__(self) -> Iterator[Any]:
        return ((_Task(self.job, function), *rest) for function, *rest in self.tasks)


class _SizedTasks(_Tasks):
    def __len__(self) -> int:
        return len(self.tasks)


def carrying_settings(call: Callable[..., Any]) -> Callable[..., Any]:
    """A `Parallel.__call__` whose tasks run as they would in the calling thread."""

    @functools.wraps(call)
    def __call__(self: Any, iterable: Iterable[Any]) -> Any:
        job = _latest_job[self] = _Job()
        return call(self, (_SizedTasks if hasattr(iterable, "__len__") else _Tasks)(job, iterable))

    return __call__
