"""What an adapter declares, and how it turns a call down."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

Method = TypeVar("Method", bound=Callable[..., Any])

# The reasons for which a method declines every call.
NOT_ACCELERATED = "this method is not accelerated"
OTHER_ARGUMENTS = "this version of scikit-learn gives it other arguments"


class Decline(Exception):
    """Hasten cannot take this call, for the reason given. It falls back to scikit-learn."""


class Reject(Exception):
    """The call is invalid. scikit-learn's own method gets it, to raise its own error.

    Only if that returns after all does the call count as a fallback.
    """


def named(name: str) -> Callable[[Method], Method]:
    """For a method that cannot have scikit-learn's name in its own module."""

    def rename(function: Method) -> Method:
        function.__name__ = name
        return function

    return rename


def bypassing(helpers: str) -> Callable[[Method], Method]:
    """Like `Adapter.bypasses`, for one method."""

    def mark(function: Method) -> Method:
        vars(function)["bypasses"] = f"{getattr(function, 'bypasses', '')} {helpers}"
        return function

    return mark


@dataclass(eq=False)
class Adapter:
    parameters: str
    """The constructor's parameters that the methods honour, with spaces between."""
    bypasses: str = ""
    """Helpers that the methods do not call, and so must not be replaced by the user. A question
    mark follows one that only some of the adapter's classes have."""
    composites: str = ""
    """Methods that only call other public ones, and keep scikit-learn's code."""
    sparse: bool = True
    sparse_on_gpu: bool = False
    methods: dict[str, Callable[..., Any]] = field(default_factory=dict)

    def replaces(self, function: Method) -> Method:
        """Registers a method, which has the name and signature of scikit-learn's."""
        self.methods[function.__name__] = function
        return function
