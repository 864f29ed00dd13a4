"""Decides whether two outcomes agree as docs/answers.md promises.

A difference passes only for a reason, which the summary counts: the manual states it, a family's
judge shows that the answer is as good, or scikit-learn's own answer moves as far when the last bits
of its input do.
"""

from dataclasses import dataclass, replace

import numpy as np
from amendments import AMENDMENTS, in_plain_form
from flattening import distance, is_real, size
from judges import ERROR, FLOAT32_TOLERANCE, NO_ANSWER, ROUNDING
from outcomes import Outcome, fitting, querying, under_hasten, under_scikit_learn

# A share of an array's largest magnitude.
_TOLERANCE = 1e-9


def _type_of(value):
    """Byte order and the room for a string change no value."""
    if not isinstance(value, np.ndarray):
        return "object"
    return "str" if value.dtype.kind == "U" else value.dtype.str[1:]


@dataclass
class Trial:
    case: object
    method: str
    step: object
    ours: Outcome
    stock: Outcome

    def rerun(self, case):
        return under_scikit_learn(self.step, case)

    def redone(self, case):
        """Under both libraries."""
        return replace(self, case=case, ours=under_hasten(self.step, case), stock=self.rerun(case))

    def tolerance(self, name):
        value = self.stock.values.get(name)
        is_narrow = any(
            is_real(v) and v.dtype.itemsize < 8 for v in (value, self.ours.values.get(name))
        )
        return size(value) * (FLOAT32_TOLERANCE if is_narrow else _TOLERANCE)

    def gap(self, name, first, second):
        if name == ERROR:
            return 0 if first.error == second.error else np.inf
        return distance(first.values.get(name), second.values.get(name))

    def differences(self):
        if self.ours.error or self.stock.error:
            return set() if self.ours.error == self.stock.error else {ERROR}
        names = self.ours.values.keys() | self.stock.values.keys()
        gaps = {name: self.gap(name, self.ours, self.stock) for name in names}
        return {name for name, gap in gaps.items() if gap and gap > self.tolerance(name)}

    def other_types(self):
        types = [
            {name: _type_of(value) for name, value in outcome.values.items()}
            for outcome in (self.ours, self.stock)
        ]
        pairs = {name: {own[name] for own in types} for name in types[0].keys() & types[1].keys()}
        # An array in place of something else counts among the differences.
        return {name for name, found in pairs.items() if len(found - {"object"}) > 1}


def _describe(trial, name):
    if name == ERROR:
        ours, stock = (
            " ".join((o.error or "no error").split())[:130] for o in (trial.ours, trial.stock)
        )
        return f"{ours.partition(':')[0]} for {stock.partition(':')[0]}", f"{ours} | {stock}"
    ours, stock = (outcome.values.get(name, "missing") for outcome in (trial.ours, trial.stock))
    if is_real(ours) and is_real(stock) and ours.shape == stock.shape:
        return name, f"off by {distance(ours, stock):.2g} of {size(stock):.2g}"
    return name, " | ".join(" ".join(str(value).split())[:60] for value in (ours, stock))


class Disagreement(Exception):
    def __init__(self, trial, kind, detail):
        super().__init__(f"{trial.case.name}.{trial.method}: {kind}", detail)
        self.trial = trial


def _settle(trial):
    """The reasons for which its differences pass."""
    case, reasons = trial.case, []
    may_overwrite = any(not case.parameters.get(key, True) for key in ("copy", "copy_X", "copy_x"))
    if trial.ours.changed_input and not (
        trial.stock.changed_input
        and (may_overwrite or trial.ours.error or not trial.ours.is_native)
    ):
        raise Disagreement(trial, "changes its input", "")
    names, types = trial.differences(), trial.other_types()
    for amend in (*AMENDMENTS, *case.recipe.amendments, in_plain_form):
        if (names or types) and (amended := amend(trial)):
            trial = replace(trial, case=amended, stock=trial.rerun(amended))
            names, types = trial.differences(), trial.other_types()
            reasons.append(amend.label)
    for name in sorted(types):
        found = (_type_of(outcome.values[name]) for outcome in (trial.ours, trial.stock))
        raise Disagreement(trial, f"type of {name}", " | ".join(found))
    rounding = () if case.recipe.is_exact else ROUNDING
    for judge in (*case.recipe.judges, *NO_ANSWER, *rounding, *case.recipe.last_judges):
        if names and (excused := names & judge(trial, names)):
            names -= excused
            reasons.append(judge.label)
    if names:
        kind, detail = _describe(trial, min(names))
        raise Disagreement(trial, kind, f"{detail} ({', '.join(sorted(names)[1:5])})")
    return reasons


def _try(case, method, step):
    return Trial(case, method, step, under_hasten(step, case), under_scikit_learn(step, case))


def check(case):
    """Its verdict, and the reasons for any fallback. Raises `Disagreement`."""
    trials = [fit := _try(case, "fit", fitting)]
    reasons = _settle(fit)
    if not fit.ours.error and not fit.stock.error:
        # Both libraries query one model, so that a difference between the fits is judged only once.
        model = (fit.ours if case.is_fitted_by_hasten else fit.stock).model
        for method in case.methods:
            trials.append(_try(case, method, querying(model, method)))
            reasons += _settle(trials[-1])
    fallbacks = [c.reason for t in trials for c in t.ours.calls if c.backend == "sklearn"]
    verdict = reasons[-1] if reasons else "the same error" if fit.ours.error else "the same answers"
    return verdict, None if fit.ours.error else fallbacks
