"""A checkpoint is a model file, with one more attribute that holds the state of its fit."""

import json
import operator
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from hasten._runtime.fingerprints import described_parameters
from hasten._runtime.ranks import Ranks, require_same
from hasten.boosting._booster import Booster
from hasten.boosting._callbacks import EvalsLog, TrainingCallback

_STATE = "hasten_checkpoint"
_FORMAT = 1


class Checkpoint(TrainingCallback):
    """Saves the fit to `path` every `interval` rounds. If that exists, the fit resumes from it.

    The result is the model of a fit that was never stopped, on any number of ranks. A file from
    other data or parameters is an error. Under MPI or Dask, rank 0 reads and writes it.
    """

    def __init__(self, path: str | os.PathLike[str], interval: int = 10) -> None:
        if operator.index(interval) < 1:
            raise ValueError(f"interval must be at least 1, not {interval}")
        self.path, self.interval = os.path.abspath(os.path.expanduser(path)), interval


class Checkpoints:
    """Does the work of a fit's `Checkpoint`, if it has one."""

    def __init__(
        self, given: list[Checkpoint], ranks: Ranks, identify: Callable[[], dict[str, Any]]
    ) -> None:
        if len(given) > 1:
            raise ValueError("a fit takes one Checkpoint")
        self._given, self._ranks = given[0] if given else None, ranks
        self._identity = described_parameters(identify()) if given else {}

    def resume(self, first: Booster, rounds: int) -> tuple[Booster, int, EvalsLog]:
        """The model to go on from, the rounds that are done, and their metrics."""
        if self._given is None:
            return first, 0, {}
        path, content = Path(self._given.path), None
        if self._ranks.rank == 0:
            if not path.parent.is_dir():
                raise NotADirectoryError(f"the folder of the checkpoint {path} does not exist")
            content = path.read_bytes() if path.exists() else None
        if (content := self._ranks.of_first(content)) is None:
            return first, 0, {}
        try:
            booster = Booster(model_file=content)
            state = json.loads(booster.attr(_STATE) or "{}")
            if state.get("format") != _FORMAT:
                raise ValueError("it is no checkpoint of this version of Hasten")
            # A parameter that is newer than the file was not set when that was written.
            known = {name: self._identity.get(name) for name in state["identity"]}
            require_same(known, state["identity"], "in the file")
            if state["rounds"] > rounds:
                raise ValueError(f"it has {state['rounds']} rounds, and n_estimators is {rounds}")
        except ValueError as error:
            raise ValueError(
                f"cannot resume from {path}; delete it to start anew: {error}"
            ) from None
        booster.set_attr(**{_STATE: None})
        booster._learning_rate = state["learning_rate"]
        return booster, state["rounds"], state["log"]

    def after_round(self, booster: Booster, rounds: int, log: EvalsLog) -> None:
        if self._given is None or rounds % self._given.interval or self._ranks.rank > 0:
            return
        state = {"format": _FORMAT, "identity": self._identity, "rounds": rounds, "log": log}
        saved = booster.copy()
        saved.set_attr(**{_STATE: json.dumps(state | {"learning_rate": booster._learning_rate})})
        saved.save_model(self._given.path)
