"""What the supervised fits share: their arguments are checked, and given the library's types."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from hasten import _core
from hasten._runtime.blocks import execute_blocks
from hasten._runtime.device_arrays import DeviceArray, is_on_device
from hasten._runtime.spread import Along, Spread
from hasten._runtime.tables import Data, floats, whole_numbers
from hasten.native._statistics import row_weights

T = TypeVar("T")


def fit_examples(
    data: Data | Spread,
    targets: Any,
    sample_weight: Any,
    device: str | None,
    work: Callable[[_core.Context, _core.Blocks], T],
) -> T:
    sample_weight = row_weights(sample_weight, data.rows)
    if not isinstance(targets, Along):
        shape = targets.shape if hasattr(targets, "shape") else np.shape(targets)
        if len(shape) not in (1, 2) or shape[0] != data.rows:
            raise ValueError(f"y has shape {tuple(shape)}, but X has {data.rows} rows")
    return execute_blocks(data, device, work, sample_weight, targets)


def class_numbers(labels: Any) -> Any:
    """The linear classifiers take them as floats, and check only their range."""
    if isinstance(labels, Along | DeviceArray) or is_on_device(labels):
        return labels
    numbers = floats(labels)
    if (numbers != numbers.round()).any():
        raise ValueError("labels must be whole numbers")
    return numbers


def optional_matrix(values: Any, name: str) -> Any:
    if values is None:
        return None
    matrix = np.atleast_2d(floats(values))
    if matrix.ndim != 2:
        raise ValueError(f"{name} must be a matrix, but its shape is {matrix.shape}")
    return matrix


def seed_list(seeds: Any) -> list[int]:
    return [*map(int, whole_numbers(seeds, np.uint32, "seeds"))] if len(seeds) else []
