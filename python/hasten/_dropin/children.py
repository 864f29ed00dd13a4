"""Under `python -m hasten`, patches the processes that `multiprocessing` starts afresh."""

import functools
import multiprocessing.spawn
from typing import Any

from hasten._config import get_config, set_config
from hasten._dropin import patching
from hasten._dropin.deferred import Deferred
from hasten._record import Sink, listen


def _start_child(names: set[str], settings: dict[str, Any], report: Sink | None) -> None:
    set_config(**settings)
    patching.set_patched(names)
    if report is not None:
        listen(report)
    patch_spawned(report)


def patch_spawned(report: Sink | None) -> None:
    """A "spawn" or "forkserver" child first unpickles this data; a forked one needs nothing."""
    prepare = multiprocessing.spawn.get_preparation_data

    @functools.wraps(prepare)
    def get_preparation_data(name: str) -> dict[str, Any]:
        return prepare(name) | {
            "hasten": Deferred(_start_child, patching.patched(), get_config(), report)
        }

    multiprocessing.spawn.get_preparation_data = get_preparation_data
