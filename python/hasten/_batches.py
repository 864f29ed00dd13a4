"""Fits on data that is larger than memory."""

import operator
import os
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

Estimator = TypeVar("Estimator")


def fit_batches(
    estimator: Estimator,
    batches: Callable[[], Iterable[Any]],
    *,
    memory_limit: int = 2**30,
    spill_folder: str | os.PathLike[str] | None = None,
    **fit_params: Any,
) -> Estimator:
    """Fit the estimator as on all the batches joined, while holding about one at a time.

    Each call of `batches` starts a pass, and must yield the same X, (X, y) or (X, y, fit_params).
    A batch's `fit_params` describe its rows, such as `sample_weight`. Those that do not, such as a
    booster's `eval_set`, are given here.

    A booster keeps the rows as bins. Past `memory_limit` bytes, these go to a temporary file in
    `spill_folder`, which is by default the system's.
    """
    import tempfile

    from hasten._spread.fitting import fit
    from hasten._spread.source import Source

    if operator.index(memory_limit) < 1:
        raise ValueError(f"memory_limit must be a positive number of bytes, not {memory_limit}")
    folder = os.path.expanduser(tempfile.gettempdir() if spill_folder is None else spill_folder)
    if not os.path.isdir(folder):
        raise NotADirectoryError(f"spill_folder is not a folder: {folder}")
    source = Source.streamed(batches)
    source.spill = min(memory_limit, 2**62), folder
    fit(estimator, source, fit_params)
    return estimator
