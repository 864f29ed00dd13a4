"""Runs one step of a case under either library, and notes all that a caller could see."""

import contextlib
import copy
import functools
import inspect
import mmap
import pickle
import re
import signal
import traceback
import warnings
from dataclasses import dataclass, field, replace
from unittest import mock

import numpy as np
from flattening import flatten
from forms import fingerprint
from sklearn.base import is_classifier
from sklearn.exceptions import ConvergenceWarning

import hasten
from hasten import native
from hasten._dropin import dispatch
from hasten._dropin.catalog import COVERED

CPU_SECONDS = 4
"""For one step, in a worker."""
# Shared with the supervisor, which must know whose code was running when a worker died.
in_scikit_learn = mmap.mmap(-1, 1)


@dataclass
class Outcome:
    values: dict = field(default_factory=dict)
    error: str | None = None
    is_accident: bool = False
    """The error is not one that the library raised on purpose."""
    overflowed: bool = False
    model: object = None
    result: object = None
    changed_input: bool = False
    converged: bool = True
    calls: list = field(default_factory=list)

    @property
    def is_native(self):
        return all(call.backend != "sklearn" for call in self.calls)


def fitting(case, outcome, give):
    """The case's fits, or its function's call."""
    parameters = {key: give(copy.deepcopy(value)) for key, value in case.parameters.items()}
    if case.arguments:
        parts = [give(getattr(case, name)) for name in case.arguments]
        outcome.result = case.subject(*parts, **parameters)
        return {"result": outcome.result, "random_state": parameters.get("random_state")}
    outcome.model = model = case.subject(**parameters)
    given = {name: getattr(model, name) for name in case.fitting_parameters}
    vars(model).update(case.fitting_parameters)
    for method in case.fits:
        options = {} if case.weights is None else {"sample_weight": give(case.weights)}
        if method == "partial_fit" and is_classifier(model):
            options["classes"] = np.unique(case.y.values)
        outcome.result = getattr(model, method)(give(case.X), give(case.y), **options)
    return vars(model) | given | {"result": None if outcome.result is model else outcome.result}


def querying(model, method):
    """A method of a model that is already fitted. scikit-learn gets it through a pickle."""
    stored = pickle.dumps(model, protocol=5)  # Earlier ones change the byte order.

    def step(case, outcome, give):
        outcome.model = pickle.loads(stored) if in_scikit_learn[0] else model
        for edit in case.model_edits:
            edit(outcome.model)
        queries, options = case.queries, dict(case.methods[method])
        if method == "inverse_transform" and hasattr(model, "components_"):
            queries = queries.holding(queries.values[:, : max(len(model.components_), 1)])
        if method == "score" and case.y is not None:
            options["y"] = give(case.query_targets)
        result = getattr(outcome.model, method)(give(queries), **options)
        outcome.result = list(result) if inspect.isgenerator(result) else result
        return {"result": outcome.result}

    return step


def _described(error):
    """Without the room for strings, or the tracebacks that a search quotes."""
    kind = ValueError if type(error) is native.InvalidInputError else type(error)
    text = str(error).partition("\nBelow are more details about the failures")[0]
    return f"{kind.__name__}: {re.sub(r'<U[0-9]+', 'str', text)}"


def _run(step, case):
    outcome, given = Outcome(), []

    def give(data):
        built = data.build() if hasattr(data, "form") else data
        if not isinstance(built, np.random.RandomState):
            given.append((built, fingerprint(built)))
        return built

    if signal.getitimer(signal.ITIMER_PROF)[0]:
        signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
    np.random.seed(case.seed)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            seen = step(case, outcome, give)
        except Exception as error:
            outcome.error = _described(error)
            place = traceback.extract_tb(error.__traceback__)[-1]
            outcome.is_accident = not ("sklearn" in place.filename and "raise " in place.line)
        else:
            outcome.values = case.recipe.observe(flatten(seen | {"next draw": np.random.rand()}))
    outcome.converged = not any(each.category is ConvergenceWarning for each in caught)
    outcome.overflowed = any("overflow encountered" in str(each.message) for each in caught)
    outcome.changed_input = any(fingerprint(data) != before for data, before in given)
    return outcome


def under_scikit_learn(step, case):
    if case.X.form == "duplicated csr" and COVERED[case.name].family in ("tree", "ensemble"):
        # Its trees write beyond their buffers for duplicates, and a later case would crash.
        case = replace(case, X=replace(case.X, form="csr_matrix"))
    in_scikit_learn[0] = True
    with contextlib.ExitStack() as stack:
        for patch in case.stock_patches:
            stack.enter_context(mock.patch.object(*patch))
        outcome = _run(step, case)
    in_scikit_learn[0] = False
    return outcome


def _falling_back(*args, run=dispatch._run_stock):
    before, in_scikit_learn[0] = in_scikit_learn[0], True
    try:
        return run(*args)
    finally:
        in_scikit_learn[0] = before


dispatch._run_stock = _falling_back


@functools.cache
def _patched_for(name):
    """What it may call. Patching everything would take as long as the case."""
    shared = {"metrics", "utils", COVERED[name].family}
    return [other for other, entry in COVERED.items() if entry.family in shared]


def under_hasten(step, case):
    hasten.patch(*_patched_for(case.name))
    try:
        with hasten.config_context(threads=case.threads), hasten.record() as calls:
            outcome = _run(step, case)
    finally:
        hasten.unpatch()
    outcome.calls = calls
    return outcome
