"""The reasons for which a difference may pass in any family."""

from dataclasses import replace

import numpy as np
import scipy.sparse as sp
from amendments import edited, in_float64
from data import moved
from draws import Draw
from flattening import is_real, size
from forms import WRONG
from recipes import called

ERROR = "error"
FLOAT32_TOLERANCE = 8 * np.finfo(np.float32).eps
_NUDGES = 60
# A nudge is one rounding error in each value, where a computation makes several.
_ERRORS_PER_NUDGE = 8


def is_finite(outcome):
    return all(np.isfinite(value).all() for value in outcome.values.values() if is_real(value))


@called("no answer: scikit-learn fails within itself")
def _where_it_stumbles(trial, names):
    """The error is not one of its own."""
    case = trial.case
    # Without queries, a search takes its own points.
    forms = {
        part.form for name, part in case.parts.items() if (name, part.form) != ("queries", "none")
    }
    is_valid = not forms & WRONG.keys()
    is_right = (
        trial.ours.error.startswith(("ValueError", "TypeError")) if trial.ours.error else is_valid
    )
    return names if trial.stock.is_accident and is_right else set()


@called("no answer: scikit-learn overflows")
def _where_it_overflows(trial, names):
    is_lost = trial.stock.overflowed and not (is_finite(trial.stock) and not trial.stock.error)
    return names if is_lost and not trial.ours.error else set()


@called("float32: as near the float64 answer")
def _nearer_in_float32(trial, names):
    if not any(
        is_real(value) and value.dtype.itemsize < 8
        for value in [trial.case.X.values, trial.case.queries.values, *trial.stock.values.values()]
    ):
        return set()
    wide = trial.rerun(in_float64(trial.case))
    if wide.error or trial.ours.error:
        return names if wide.error == trial.ours.error else set()

    for name, value in trial.ours.values.items():
        exact = wide.values.get(name)
        if is_real(value) and is_real(exact):
            wide.values[name] = exact.astype(value.dtype)  # It may overflow, or underflow.

    def allowed(name):
        own = trial.gap(name, trial.stock, wide)
        return max(size(wide.values.get(name)) * FLOAT32_TOLERANCE, own if own < np.inf else 0)

    if trial.stock.error:
        return names if not replace(trial, stock=wide).differences() else set()
    return {
        name
        for name in names
        if trial.gap(name, trial.ours, wide) <= allowed(name)
        or trial.gap(name, trial.ours, trial.stock)
        <= size(wide.values.get(name)) * FLOAT32_TOLERANCE
    }


def _changed(case, change):
    labels = {key: getattr(case, key) for key in ("y", "query_targets") if case.has_labels}
    return replace(case.mapped(change), **labels)


def _nudged_alike(case, draw):
    return _changed(case, lambda data: data.nudged_alike(draw))


def nudged(case, draw):
    """The input of a query includes the model."""

    def nudge_model(model):
        for name, value in vars(model).items():
            holder, key = (vars(value), "data") if sp.issparse(value) else (vars(model), name)
            if is_real(holder[key]) and name != "classes_":
                holder[key] = moved(holder[key], draw.integers(-1, 2, holder[key].shape))

    if draw.chance(0.3):
        return _nudged_alike(case, draw)
    case = _changed(case, lambda data: data.nudged(draw))
    return edited(case, nudge_model) if draw.chance(0.5) else case


@called("rounding: within scikit-learn's own spread")
def within_spread(trial, names, vary=nudged):
    left = set(names)
    for nudge in range(_NUDGES):
        other = trial.rerun(vary(trial.case, Draw(trial.case.seed, nudge)))
        if other.error and ERROR not in names:
            continue
        left = {
            name
            for name in left
            if trial.gap(name, trial.ours, other) > trial.tolerance(name)
            and trial.gap(name, trial.ours, trial.stock)
            > _ERRORS_PER_NUDGE * trial.gap(name, other, trial.stock)
        }
        if not left:
            break
    return names - left


@called("rounding: with other last bits, the two agree")
def _agreeing_nearby(trial, names):
    """A tie that Hasten's rounding decides. A fault would not go with the last bits."""
    for nudge in range(8 if trial.method == "fit" else 0):
        other = trial.redone(_nudged_alike(trial.case, Draw(trial.case.seed, nudge)))
        if other.ours.is_native and not other.stock.error and not other.differences():
            return names
    return set()


@called("documented: a constant column has no spread")
def _with_short_constants(trial, names):
    """scikit-learn's means are exact only for values with few bits. Hasten's answer must stay."""
    values = trial.case.X.values
    if trial.method != "fit" or values.dtype.kind != "f" or trial.ours.error:
        return set()
    fractions, exponents = np.frexp(values)
    short = np.where(
        (values == values[0]).all(0), np.ldexp((8 * fractions).round(), exponents - 3), values
    )
    other = trial.redone(replace(trial.case, X=trial.case.X.holding(short)))
    if other.ours.error or other.stock.error or trial.stock.error:
        return set()
    return {
        name
        for name in names - replace(trial, stock=other.ours).differences()
        if 1000 * other.gap(name, other.ours, other.stock)
        < trial.gap(name, trial.ours, trial.stock)
    }


NO_ANSWER = (_where_it_stumbles, _where_it_overflows)
ROUNDING = (_nearer_in_float32, within_spread, _agreeing_nearby, _with_short_constants)
