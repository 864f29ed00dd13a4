"""The one place that decides where a call runs."""

import threading
from collections.abc import Callable
from typing import TypeVar

from hasten import _core
from hasten._config import checked, get_config
from hasten._fallback import step_down
from hasten._record import active_call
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
