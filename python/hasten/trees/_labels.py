"""A column of categories as the numbers that each library's trees read."""

from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hasten import _core
from hasten._runtime.categories import codes_of
from hasten._runtime.columns import Column


def stored(labels: list[Any]) -> _core.CategoryLabels:
    """From the labels as `read_model` lists them."""
    if isinstance(labels[0], bytes):
        return _core.CategoryLabels(labels, [], 8, True)
    words = [label - 2**64 if label >= 2**63 else label for label in labels]
    return _core.CategoryLabels([], words, 8, words == labels)


def recoded(
    column: Column, known: _core.CategoryLabels, name: str, is_strict: bool
) -> NDArray[np.float32]:
    """A label that the model has not seen is missing, or for XGBoost an error."""
    if is_strict and column.kind not in ("c", "") and not np.isnan(column.numbers()).all():
        raise ValueError(
            f"the column {name!r} could hold either labels or codes: give it a categorical dtype"
        )
    found = codes_of(column, known, name)
    if is_strict and np.isnan(found).any():
        codes, labels = column.coded()
        if len(unseen := codes[np.isnan(found) & (codes >= 0)]):
            raise ValueError(
                f"the column {name!r} has the category {labels[unseen[0]]!r}, which was not in the "
                "training data"
            )
    return found


def looked_up(column: Column, known: dict[Any, int], name: str) -> NDArray[np.float64]:
    """A label that the model has not seen is missing."""
    codes, labels = column.coded()
    kinds = {isinstance(label, str) for label in labels}
    if kinds and known and kinds.isdisjoint(isinstance(label, str) for label in known):
        raise ValueError(
            f"the column {name!r} holds labels such as {labels[0]!r}, but the model's categories "
            f"for it are such as {next(iter(known))!r}"
        )
    return np.array([*(known.get(label, np.nan) for label in labels), np.nan])[codes]


def own_codes(column: Column, name: str, is_allowed: bool) -> NDArray[np.float64]:
    if not is_allowed:
        raise ValueError(f"the column {name!r} is categorical, but the model takes numbers for it")
    if not column.has_own_codes():
        raise ValueError(
            f"the model has no labels for the column {name!r}, whose type fixes no codes either"
        )
    codes = column.coded()[0]
    return np.where(codes < 0, np.nan, codes)


def hashes(column: Column, name: str) -> NDArray[np.float64]:
    """CatBoost hashes texts, and integers as their digits."""
    codes, labels = column.coded()
    if (codes < 0).any():
        raise ValueError(f"the column {name!r} has missing values, which CatBoost refuses")
    return np.array([_core.category_hash(_text(label, name)) for label in labels], np.float64)[
        codes
    ]


def _text(label: Any, name: str) -> bytes:
    if isinstance(label, bytes):
        return label
    if isinstance(label, str):
        return label.encode()
    if isinstance(label, Integral | np.bool_):
        return b"%d" % int(label)
    kind = "real numbers" if isinstance(label, Real) else f"values such as {label!r}"
    raise ValueError(
        f"the column {name!r} holds {kind}, but CatBoost's categories are texts or integers"
    )
