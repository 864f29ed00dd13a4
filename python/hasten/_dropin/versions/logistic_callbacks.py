"""Tells `LogisticRegression`'s callbacks, which exist from 1.9 on, of a fit and of its iterates."""

import contextlib
import importlib
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from sklearn.utils import metadata_routing

from hasten import native
from hasten._config import configured_device
from hasten._dropin.versions import has_listeners, single_fit_task
from hasten._dropin.versions.logistic import HAS_ALPHA
from hasten._record import active_call
from hasten._runtime.execution import device_of
from hasten._runtime.tables import Doubles

# It may be given an `observer`.
Solve = Callable[..., native.LinearFit]


class _Stopped(Exception):
    pass


class Listeners:
    """`weights` are those of the rows and of their classes together."""

    def __init__(self, estimator: Any, X: Any, y: Any, weights: Any, params: dict[str, Any]):
        self._estimator, self._data, self._context = estimator, {"X": X, "y": y}, None
        self._metadata: dict[str, Any] = {
            "metadata": None if weights is None else {"sample_weight": weights}
        }
        if HAS_ALPHA and metadata_routing._routing_enabled():
            routed = metadata_routing.process_routing(
                estimator, "fit", sample_weight=weights, **params
            )
            self._metadata = {"callback_params": routed.callback}
        elif HAS_ALPHA and has_listeners(estimator):
            manual = {"callback": estimator._get_manual_callback_params(weights)}
            self._metadata = {"callback_params": metadata_routing._manual_routing(manual).callback}

    @contextlib.contextmanager
    def fit_task(self, sample_weight: Any) -> Iterator[None]:
        estimator, steps = self._estimator, max(self._estimator.max_iter, 1) + 1
        if not (HAS_ALPHA and has_listeners(estimator)):
            with single_fit_task(
                estimator, **self._data, steps=steps, sample_weight=sample_weight
            ) as self._context:
                yield
            return
        context = self._context = estimator._init_callback_context(max_subtasks=steps)
        told, routed = {"estimator": estimator, **self._data}, self._metadata["callback_params"]
        context.call_on_fit_task_begin(**told, metadata=routed.on_fit_task_begin)
        yield
        context.call_on_fit_task_end(
            **told, metadata=routed.on_fit_task_end, reconstruction_attributes={}
        )

    def follow(self, solver: str, start: Doubles, solve: Solve) -> native.LinearFit:
        """From 1.10 on, a callback can end the fit."""
        estimator, seen = self._estimator, [start]
        if solver != "lbfgs" or not hasattr(estimator, "_skl_callbacks"):
            return solve()

        def flat(iterate: Doubles) -> Any:
            return (iterate if estimator.fit_intercept else iterate[:, :-1]).ravel(order="F")

        bridge = importlib.import_module("sklearn.linear_model._logistic")._LbfgsCallbackBridge(
            self._context,
            estimator,
            **self._data,
            **self._metadata,
            w0=flat(start),
            n_classes=len(estimator.classes_),
            is_binary=len(start) == 1,
            fit_intercept=estimator.fit_intercept,
            coefs_order="K",
            xp=np,
            **{"device" if HAS_ALPHA else "device_": None},
        )
        iterations = 0

        def observe(iterate: Doubles) -> None:
            nonlocal iterations
            seen[0], iterations = iterate, iterations + 1
            try:
                bridge(flat(iterate))
            except StopIteration:
                raise _Stopped from None

        try:
            found = solve(observer=observe)
        except _Stopped:
            found = native.LinearFit(seen[0][:, :-1], seen[0][:, -1], [iterations], "converged")
            # A call that ends in an exception does not say where it ran.
            device = device_of(self._data["X"]) or configured_device().replace("auto", "cpu")
            if call := active_call.get():
                call.ran_on(device.partition(":")[0])
        bridge.close()
        return found
