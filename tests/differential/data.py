"""Awkward tables, targets and weights."""

from dataclasses import dataclass, replace

import numpy as np
from flattening import size
from forms import ANY_SHAPE, DENSE, FORMS, SPARSE, WRONG


def moved(values, steps):
    """By so many of their last bits."""
    steps = steps * np.spacing(values.astype(float) if values.itemsize > 8 else values)
    moves = np.isfinite(steps) & (values != 0)
    return np.where(moves, values + steps, values).astype(values.dtype)


@dataclass(frozen=True)
class Data:
    """Values, and the form in which each call gets a copy of its own."""

    values: np.ndarray
    form: str = "rows"
    traits: tuple = ()

    @property
    def is_sparse(self):
        return self.form in SPARSE

    def build(self):
        return FORMS[self.form](self.values.copy())

    def holding(self, values):
        return replace(self, values=values)

    def nudged(self, draw):
        """With changes in the last bit, which leave zeros alone."""
        if self.values.dtype.kind not in "fiub":
            return self
        if self.form == "mixed frame" and self.values.dtype.kind == "f" and self.values.ndim == 2:
            return replace(
                self, values=self.build().to_numpy(self.values.dtype), form="frame"
            ).nudged(draw)
        values = self.values if self.values.dtype.kind == "f" else self.values.astype(float)
        return self.holding(moved(values, draw.integers(-1, 2, values.shape)))

    def nudged_alike(self, draw):
        """The same, but types stay, and so do constants, duplicates and all other equalities."""
        if self.values.dtype.kind != "f":
            return self
        distinct, places = np.unique(self.values, return_inverse=True)
        steps = draw.integers(-2, 3, len(distinct))[places].reshape(self.values.shape)
        return self.holding(moved(self.values, steps))

    def __repr__(self):
        return f"<{self.values.shape} {self.values.dtype}, {', '.join((self.form, *self.traits))}>"


def _some_columns(draw, X):
    return draw.random(X.shape[1]) < 0.4


def _spoiled(value, share):
    def spoil(draw, X):
        X[draw.random(X.shape) < share] = value
        X[draw.integers(len(X)), draw.integers(X.shape[1])] = value
        return X

    return spoil


TRAITS = {
    "constant": lambda draw, X: np.full_like(X, draw.pick(0, 1, 0.1)),
    "constant columns": lambda draw, X: np.where(_some_columns(draw, X), draw.pick(0, 3.3), X),
    "duplicate rows": lambda draw, X: X[draw.integers(len(X) // 3 + 1, size=len(X))],
    "duplicate columns": lambda draw, X: X[:, draw.integers(X.shape[1], size=X.shape[1])],
    "whole": lambda draw, X: X.round(),
    "binary": lambda draw, X: (X > 0) * 1.0,
    "zero rows": lambda draw, X: X * (draw.random((len(X), 1)) < 0.7),
    "far": lambda draw, X: X + draw.pick(1e3, 1e7),
    "uneven": lambda draw, X: X * 10.0 ** draw.integers(-4, 5, X.shape[1]),
    "outlier": _spoiled(1e6, 0),
    "huge": lambda draw, X: X * draw.pick(1e10, 1e18, 1e30, 1e80, 1e150, 1e170, 1e300),
    "tiny": lambda draw, X: X * draw.pick(1e-10, 1e-20, 1e-30, 1e-80, 1e-150, 1e-170, 1e-310),
    "nan": _spoiled(np.nan, 0.1),
    "inf": _spoiled(np.inf, 0),
}
_OTHER_TYPES = ("i8", "i4", "u1", "?", "f2", "g")


def cast(values, dtype):
    """To `dtype`, unless that is a float type too narrow for their magnitude."""
    if np.dtype(dtype).kind == "f" and size(values) > np.finfo(dtype).max:
        dtype = "f4" if size(values) < 1e38 else "f8"
    if np.dtype(dtype).kind != "f":
        values = np.nan_to_num(values).clip(0 if dtype == "u1" else -(2**31), 2**31 - 1)
        values = values > 0 if dtype == "?" else values.round().astype(np.int64)
    return np.ascontiguousarray(values.astype(dtype))


def draw_type(draw):
    return draw.mostly(draw.pick("f8", "f8", "f4"), *_OTHER_TYPES, otherwise=0.15)


def draw_form(draw, sparse_share):
    if draw.chance(0.02):
        return draw.pick(*WRONG)
    return (
        draw.pick(*SPARSE)
        if draw.chance(sparse_share)
        else draw.mostly("rows", *DENSE, otherwise=0.6)
    )


def draw_values(draw, rows, columns, is_sparse, prepare):
    """Three blobs with a few traits, their names, and a signal that the blobs' rows explain."""
    X = draw.normal(size=(rows, columns)) + 2 * draw.normal(size=(3, columns))[np.arange(rows) % 3]
    X = prepare(draw, X)
    if is_sparse:
        X = np.where(draw.random(X.shape) < draw.pick(0.1, 0.5, 0.9), X, 0)
    signal = X @ draw.normal(size=(columns, 3)) / columns**0.5 + draw.normal(size=(rows, 3))
    traits = tuple(draw.pick(*TRAITS) for _ in range(draw.pick(0, 0, 1, 1, 1, 2)))
    for trait in traits:
        X = TRAITS[trait](draw, X)
    return X, traits, signal


def _vector_form(draw):
    odd = draw.mostly("rows", *ANY_SHAPE, "one column")
    return draw.mostly(odd, "a row less", "none", "cube", otherwise=0.01)


def draw_classes(draw, signal, outputs):
    count = draw.mostly(draw.pick(2, 2, 3, 4), 1, 9, otherwise=0.06)
    numbers = signal.argsort(0).argsort(0) * count // len(signal)
    names = draw.mostly(
        np.arange(9),
        np.arange(9) * 2.0 - 1,
        np.arange(9, dtype=np.uint8)[::-1],
        np.arange(9) * 10**10,
        np.array(list("cabdefghi")),
        np.arange(9) % 2 == 0,
        np.arange(9, dtype=np.float32),
    )
    names = draw.mostly(names, np.arange(9) / 2, np.r_[np.nan, 1:9], otherwise=0.01)
    return Data(names[numbers[:, :outputs] if outputs > 1 else numbers[:, 0]], _vector_form(draw))


def draw_numbers(draw, signal, outputs):
    trait = draw.mostly("", "constant", "whole", "whole", "far", "huge", "tiny", "outlier")
    trait = draw.mostly(trait, "nan", "inf", otherwise=0.01)
    y = cast(TRAITS[trait](draw, signal) if trait else signal, draw_type(draw))
    return Data(y[:, :outputs] if outputs > 1 else y[:, 0], _vector_form(draw), (trait,))


def draw_weights(draw, rows):
    trait = draw.pick("real", "real", "whole", "dyadic", "with zeros")
    trait = draw.mostly(
        trait, "ones", "zero", "negative", "nan", "huge", "tiny", "scalar", otherwise=0.15
    )
    real = draw.uniform(0.1, 3, rows)
    values = {
        "real": real.astype(draw.mostly("f8", "f4")),
        "whole": draw.integers(1, 4, rows),
        "dyadic": draw.integers(1, 9, rows) / 4,
        "with zeros": draw.integers(0, 3, rows) * 1.0,
        "ones": np.ones(rows),
        "zero": np.zeros(rows),
        "negative": real - 0.5,
        "nan": np.r_[real[1:], np.nan],
        "huge": real * draw.pick(1e10, 1e160),
        "tiny": real * draw.pick(1e-10, 1e-170),
        "scalar": np.array(2.0),
    }[trait]
    return Data(values, "list" if trait == "scalar" else _vector_form(draw), (trait,))
