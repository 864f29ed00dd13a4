"""For solvers whose seeds are drawn before their kernels have seen the data."""

import contextlib
import functools
from collections.abc import Iterator
from numbers import Integral
from typing import Any, cast

from sklearn.utils.validation import check_random_state

from hasten._dropin.adapter import Decline, Method, Reject
from hasten.native import NonFiniteError


@contextlib.contextmanager
def given_back_on_fallback(random_state: Any) -> Iterator[None]:
    """scikit-learn then finds a shared generator as the call did."""
    if isinstance(random_state, Integral):
        yield
        return
    generator = check_random_state(random_state)
    state = generator.get_state(legacy=False)
    try:
        yield
    except (Decline, Reject, NonFiniteError):
        generator.set_state(state)
        raise


def drawing(fit: Method) -> Method:
    """The same for a whole method, and its estimator's `random_state`."""

    @functools.wraps(fit)
    def method(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        with given_back_on_fallback(self.random_state):
            return fit(self, *args, **kwargs)

    return cast(Method, method)
