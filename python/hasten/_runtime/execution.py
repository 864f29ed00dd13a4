"""The one place that decides where a call runs."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from hasten import _core
from hasten._config import checked, config_context, get_config
from hasten._fallback import step_down
from hasten._record import ActiveCall, active_call
from hasten._runtime.device_arrays import DeviceArray, is_on_device
from hasten._runtime.progress import Progress
from hasten._runtime.tables import Data

T = TypeVar("T")


def run_on(device: str, work: Callable[[_core.Context], T]) -> T:
    config = get_config()
    threads = config["threads"] or 0
    handles_signals = threading.current_thread() is threading.main_thread()
    if not config["progress"]:
        return work(_core.Context(device, threads, handles_signals, None))
    with Progress() as progress:
        return work(_core.Context(device, threads, handles_signals, progress))


@contextlib.contextmanager
def cpu_if_absent(call: ActiveCall) -> Iterator[None]:
    """For a device that a fitted model names, which may have been on another machine."""
    device = get_config()["device"]
    try:
        if device != "auto":
            _core.Context(device, 0, False, None)
    except _core.DeviceError as error:
        step_down(str(call), "the CPU", str(error))
        call.ran_on(device := "cpu", str(error))
    with config_context(device=device):
        yield


def device_of(X: Any) -> str | None:
    """For `execute`, where X may have been brought to the host to be prepared."""
    if not is_on_device(X):
        return None
    own, configured = DeviceArray(X, keeps_integers=True).device, get_config()["device"]
    return own if configured == "auto" or own.startswith(f"{configured}:") else None


def execute(data: Data, device: str | None, work: Callable[[_core.Context, _core.Table], T]) -> T:
    """Run `work` on the given device, or else the configured one, or else where the data is.

    If a GPU cannot take it, it runs again on the CPU, as far as `fallback` allows.
    """
    device = get_config()["device"] if device is None else checked({"device": device})["device"]
    chosen: str = data.device if device == "auto" else device
    # "cuda" alone must not move an array from the GPU that it is on.
    if data.device.startswith(f"{chosen}:"):
        chosen = data.device
    call, reason = active_call.get(), None
    try:
        result = run_on(chosen, lambda context: work(context, data.table(context)))
    except _core.UnsupportedError as error:
        chosen, reason = "cpu", str(error)
    if reason is not None:
        step_down(str(call or "the call"), "the CPU", reason)
        result = run_on(chosen, lambda context: work(context, data.table(context)))
    if call is not None:
        call.ran_on(chosen.partition(":")[0], reason)
    return result
