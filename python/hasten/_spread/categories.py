"""The features of a booster whose batches may each know only some of the categories."""

from hasten import _core
from hasten._runtime.categories import NO_LABELS
from hasten.boosting._features import Features

# A feature's texts, its integers, and their size and sign. Unlike the library's, these pickle.
Labels = tuple[list[bytes], list[int], int, bool]
Sketch = list[tuple[str, Labels]]


def sketch_of(features: Features) -> Sketch:
    labels = features.labels or [NO_LABELS] * len(features.types)
    return [
        (kind, (own.texts, own.integers, own.integer_bytes, own.is_signed))
        for kind, own in zip(features.types, labels, strict=True)
    ]


def _united(a: Labels, b: Labels) -> Labels:
    """Categories that are declared alike keep their order. Others are sorted."""
    if a == b or b[0] == [b""]:  # A column of nulls alone has that one label.
        return a
    if a[0] == [b""]:
        return b
    if bool(a[0]) != bool(b[0]):
        raise ValueError("a column's categories are texts in some rows and integers in others")
    size, is_signed = a[2:] if a[2:] == b[2:] else (8, True)
    return sorted({*a[0], *b[0]}), sorted({*a[1], *b[1]}), size, is_signed


def merged(a: Sketch, b: Sketch) -> Sketch:
    """A column of integers becomes one of floats wherever a value is missing."""
    return [
        (kind if kind == other else "float", _united(labels, more))
        for (kind, labels), (other, more) in zip(a, b, strict=True)
    ]


def features_of(count: int, names: list[str], sketch: Sketch) -> Features:
    labels = [_core.CategoryLabels(*own) for _, own in sketch]
    return Features(count, names, [kind for kind, _ in sketch], labels if any(labels) else [])
