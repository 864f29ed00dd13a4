"""What happens on each call of a replaced method."""

from collections.abc import Callable
from typing import Any

import numpy as np
import sklearn

from hasten._dropin.adapter import Decline, Reject
from hasten._dropin.placeholder import Placeholder
from hasten._fallback import step_down
from hasten._record import ActiveCall, active_call
from hasten._runtime.device_arrays import is_on_device, like, on_host
from hasten._runtime.tables import without_repeats
from hasten.native import NonFiniteError

Function = Callable[..., Any]


def dispatch(
    estimator: Any,
    name: str,
    method: str,
    check: Callable[[Any], None],
    native: Function,
    stock: Function,
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
) -> Any:
    outer = active_call.get()
    if outer is None or outer.owner is not estimator:
        with ActiveCall(estimator, name, method):
            return dispatch(estimator, name, method, check, native, stock, args, kwargs)
    if outer.backend == "sklearn":
        return stock(estimator, *args, **kwargs)

    # Adapters rebind attributes and never change their contents, so a shallow copy can undo a fit.
    state = estimator.__dict__.copy() if "fit" in method else None
    try:
        try:
            check(estimator)
            return native(estimator, *args, **kwargs)
        except Decline as decline:
            reason, expects_error = str(decline), False
        except Reject as reject:
            reason, expects_error = str(reject) or "Hasten takes the call to be invalid", True
        except NonFiniteError:
            reason, expects_error = (
                "some values are not finite, or too large or too small to square",
                True,
            )
        _restore(estimator, state)
        if not expects_error:
            step_down(str(outer), "scikit-learn", reason)
        outer.ran_on("sklearn", reason)
        result = _run_stock(estimator, stock, args, kwargs)
        if expects_error:
            step_down(str(outer), "scikit-learn", reason)
        return result
    except BaseException:
        _restore(estimator, state)
        raise


def _restore(estimator: Any, state: dict[str, Any] | None) -> None:
    if state is not None:
        estimator.__dict__.clear()
        estimator.__dict__.update(state)


def _run_stock(
    estimator: Any, stock: Function, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    if type(points := getattr(estimator, "__dict__", {}).get("_fit_X")) is Placeholder:
        estimator._fit_X = points.built  # Compiled code takes nothing but an array.
    # Some of scikit-learn's routines misread repeated entries, and its trees write beyond buffers.
    args = tuple(map(without_repeats, args))
    kwargs = {key: without_repeats(value) for key, value in kwargs.items()}
    on_device = next(filter(is_on_device, (*args, *kwargs.values())), None)
    if on_device is None or sklearn.get_config()["array_api_dispatch"]:
        return stock(estimator, *args, **kwargs)
    result = stock(
        estimator, *map(on_host, args), **{key: on_host(value) for key, value in kwargs.items()}
    )
    return like(on_device, result) if isinstance(result, np.ndarray) else result
