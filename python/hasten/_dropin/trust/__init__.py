"""On a scikit-learn that was never tested, an adapter is used only if it passes a tiny trial."""

import functools
import importlib
from contextvars import ContextVar

from hasten._dropin.adapter import Decline
from hasten._dropin.versions import is_tested

# Within a trial: the name whose adapter may run, or "" while scikit-learn gives its own answers.
on_trial: ContextVar[str | None] = ContextVar("hasten_trial", default=None)


@functools.cache
def distrust(name: str) -> str | None:
    """Why the adapter of this estimator or function must not be used, if it must not."""
    fault = importlib.import_module("hasten._dropin.trust.trial").find_fault(name)
    return fault and f"{name} failed its check on this untested version of scikit-learn: {fault}"


def _objection(name: str) -> str | None:
    if is_tested():
        return None
    subject = on_trial.get()
    return distrust(name) if subject is None else None if subject == name else "it is not on trial"


def is_trusted(name: str) -> bool:
    return _objection(name) is None


def require_trust(name: str) -> None:
    if reason := _objection(name):
        raise Decline(reason)
