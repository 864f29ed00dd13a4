"""A case returns the work to time, and a function of its result that shows it did the same job.

Cases import scikit-learn themselves, after the contender has patched it.
"""

import importlib
from collections.abc import Callable
from typing import NamedTuple

from floors import Work

DROP_INS = ("sklearn", "sklearnex")


class Case(NamedTuple):
    title: str
    build: Callable
    floor: Work | Callable[[], Work] | None
    peers: tuple[str, ...]


class Cases(dict):
    def __init__(self, *peers):
        super().__init__()
        self.peers = peers

    def titled(self, title, floor=None, peers=None):
        def register(build):
            self[build.__name__.replace("_", "-")] = Case(title, build, floor, peers or self.peers)
            return build

        return register


def module_of_suite(suite):
    return importlib.import_module(f"{suite.replace('-', '_')}_cases")
