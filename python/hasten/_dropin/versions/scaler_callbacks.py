"""What `StandardScaler` tells its callbacks. From 1.10 on, its fits take metadata for them."""

import contextlib
from collections.abc import Iterator
from typing import Any

from sklearn.utils import metadata_routing

from hasten._dropin.versions import VERSION, single_fit_task

ROUTES_METADATA = VERSION >= (1, 10)


@contextlib.contextmanager
def scaling_task(
    scaler: Any, method: str, X: Any, y: Any, weights: Any, params: dict[str, Any]
) -> Iterator[None]:
    if not ROUTES_METADATA:
        with single_fit_task(scaler, X, y, sample_weight=weights):
            yield
        return
    context = scaler._init_callback_context()
    if metadata_routing._routing_enabled():
        routed = metadata_routing.process_routing(scaler, method, sample_weight=weights, **params)
    else:
        manual = {"callback": scaler._get_manual_callback_params(weights)}
        routed = metadata_routing._manual_routing(manual)
    told = {"estimator": scaler, "X": X, "y": y}
    context.call_on_fit_task_begin(**told, metadata=routed.callback.on_fit_task_begin)
    yield
    context.call_on_fit_task_end(
        **told, metadata=routed.callback.on_fit_task_end, reconstruction_attributes={}
    )
