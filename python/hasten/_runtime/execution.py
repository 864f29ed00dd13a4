"""The one place that decides where a call runs."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import hasten._runtime.libraries  # noqa: F401 (it tells the library where the GPU modules are)
from hasten import _core
from hasten._config import checked, config_context, get_config
from hasten._fallback import step_down
from hasten._record import ActiveCall, active_call
from hasten._runtime.device_arrays import DeviceArray, is_on_device
from hasten._runtime.progress import Progress
from hasten._runtime.spread import Spread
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
    return _stepping_down(
        _chosen(data.device, device),
        lambda chosen: run_on(chosen, lambda context: work(context, data.table(context))),
    )


def execute_on_host(work: Callable[[_core.Context], T]) -> T:
    """For a call that no GPU has a part in, whatever the configured device."""
    return _stepping_down("cpu", lambda chosen: run_on(chosen, work))


def execute_spread(rows: Spread, device: str | None, work: Callable[[_core.Context], T]) -> T:
    """The same on every rank. If one steps down, all do."""
    ranks = rows.ranks
    chosen = ranks.own_device(_chosen(rows.device, device))
    ranks.require_same({"the kind of device": chosen.partition(":")[0]})

    def joined(context: _core.Context) -> T:
        context.join(ranks.communicator)
        return work(context)

    def attempt(chosen: str) -> T:
        with ranks.together():
            return run_on(chosen, joined)

    return _stepping_down(chosen, attempt)


def _chosen(holder: str, device: str | None) -> str:
    device = get_config()["device"] if device is None else checked({"device": device})["device"]
    # "cuda" alone must not move an array from the GPU that it is on.
    return holder if device == "auto" or holder.startswith(f"{device}:") else str(device)


def _stepping_down(chosen: str, attempt: Callable[[str], T]) -> T:
    call, reason = active_call.get(), None
    try:
        result = attempt(chosen)
    except _core.UnsupportedError as error:
        chosen, reason = "cpu", str(error)
    if reason is not None:
        step_down(str(call or "the call"), "the CPU", reason)
        result = attempt(chosen)
    if call is not None:
        call.ran_on(chosen.partition(":")[0], reason)
    return result
