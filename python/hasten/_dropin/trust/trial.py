"""Runs an adapter's cases under scikit-learn and under Hasten, out of the program's sight."""

import concurrent.futures
import contextlib
import contextvars
import inspect
import threading
import warnings
from collections.abc import Iterator
from typing import Any

import threadpoolctl

from hasten._config import config_context
from hasten._dropin import functions
from hasten._dropin.adapter import NOT_ACCELERATED, OTHER_ARGUMENTS
from hasten._dropin.catalog import CATALOG
from hasten._dropin.installer import replacements
from hasten._dropin.trust import on_trial
from hasten._dropin.trust.cases import Case, cases_for
from hasten._dropin.trust.comparison import Failure, difference
from hasten._record import Call, reporting_to


class _WithinTrial(type):
    def __subclasscheck__(cls, subclass: type) -> bool:
        return on_trial.get() is not None


class _TrialWarning(Warning, metaclass=_WithinTrial):
    """Any warning of a trial is one. `catch_warnings` would hide those of other threads too."""


@contextlib.contextmanager
def _silently() -> Iterator[None]:
    filters: Any = warnings.filters
    filters.insert(0, entry := ("ignore", None, _TrialWarning, None, 0))
    try:
        yield
    finally:
        with contextlib.suppress(ValueError):  # The program may have reset the filters.
            filters.remove(entry)


def _accelerated(name: str) -> Any:
    """It has the replaced code whether or not scikit-learn's own is patched."""
    if name not in CATALOG:
        return functions.accelerated(name)
    stock, methods = replacements(name)
    cls = type(stock)(name, (stock,), {})
    for method, replacement in methods.items():
        setattr(cls, method, replacement)
    return cls


def _outcome(call: Any, *args: Any, **kwargs: Any) -> Any:
    try:
        result = call(*args, **kwargs)
        return list(result) if inspect.isgenerator(result) else result
    except MemoryError:
        raise
    except Exception as error:
        return Failure(f"{type(error).__name__}: {error}")


def _use_estimator(cls: Any, case: Case) -> dict[str, Any]:
    known = inspect.signature(cls).parameters
    parameters = {key: value for key, value in case.parameters.items() if key in known}
    seen: dict[str, Any] = {}

    def fresh() -> Any:
        model = cls(**parameters)
        # Also where it is no parameter: `SVR` would draw from NumPy's global generator.
        if hasattr(model, "random_state"):
            model.random_state = 0
        return model

    def use(model: Any, method: str, X: Any) -> None:
        taken = inspect.signature(getattr(model, method)).parameters
        extras = {key: value for key, value in case.arguments.items() if key in taken}
        result = _outcome(getattr(model, method), X.copy(), **extras)
        seen[method] = vars(model).copy() if result is model else result

    model = fresh()
    use(model, "fit", case.X)
    if isinstance(seen["fit"], Failure):
        return seen
    for method in replacements(cls.__name__)[1]:
        if method == "fit" or not hasattr(model, method):
            continue
        if method == "inverse_transform":
            if not isinstance(transformed := _outcome(model.transform, case.X), Failure):
                use(model, method, transformed)
        else:
            use(fresh() if "fit" in method else model, method, case.X)
    return seen


def _observe(name: str, subject: Any, case: Case) -> dict[str, Any]:
    if name in CATALOG:
        return _use_estimator(subject, case)
    return {"result": _outcome(subject, case.X.copy(), *case.arguments.values(), **case.parameters)}


def _first_fault(name: str) -> str | None:
    subject = _accelerated(name)
    for number, case in enumerate(cases_for(name)):
        on_trial.set("")
        expected = _observe(name, subject, case)
        if number == 0 and isinstance(first := next(iter(expected.values())), Failure):
            return f"scikit-learn refuses the case ({first.text})"
        on_trial.set(name)
        calls: list[Call] = []
        with reporting_to((calls.append,)):
            found = _observe(name, subject, case)
        for call in calls:
            # A method that always falls back needs no trial. Any other must have had one.
            is_settled = call.reason in (None, NOT_ACCELERATED, OTHER_ARGUMENTS)
            if call.estimator == name and not is_settled:
                return f"{call.method} could not be tried ({call.reason})"
        for step in expected:
            if fault := difference(found.get(step), expected[step], step, case):
                return fault
    return None


def _isolated(name: str) -> str | None:
    on_trial.set("")
    settings = {"device": "cpu", "threads": 1, "fallback": "allow", "progress": False}
    # scikit-learn's threads would only wait for each other. OpenMP's limit is this thread's own.
    openmp = threadpoolctl.ThreadpoolController().select(internal_api="openmp")
    with (
        config_context(**settings, forest_bins=None),
        reporting_to(()),
        _silently(),
        openmp.limit(limits=1),
    ):
        fault = _outcome(_first_fault, name)
    return fault.text if isinstance(fault, Failure) else fault


def find_fault(name: str) -> str | None:
    """In a thread of its own, which has none of the settings of scikit-learn, joblib or NumPy."""
    found: concurrent.futures.Future[str | None] = concurrent.futures.Future()

    def run() -> None:
        try:
            found.set_result(contextvars.Context().run(_isolated, name))
        except BaseException as error:
            found.set_exception(error)

    thread = threading.Thread(target=run, name="hasten-trial")
    thread.start()
    thread.join()
    return found.result()
