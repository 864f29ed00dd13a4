"""A set of a booster's rows, in batches. All but X is read in the first pass, and kept."""

import copy
import functools
import inspect
import itertools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from hasten._runtime.device_arrays import DeviceArray, is_on_device
from hasten._runtime.features import as_table
from hasten._runtime.ranks import require_same
from hasten._runtime.spread import Part, Spread
from hasten._runtime.tables import Data, floats, is_sparse
from hasten._spread import categories
from hasten._spread.source import ROW_PARAMETERS, Batch, Source
from hasten._spread.survey import converted, empty_table, shared_device, united
from hasten.boosting._classifier import classes_in
from hasten.boosting._features import Features
from hasten.boosting._rows import (
    Encode,
    Given,
    Rows,
    described_rows,
    eval_sets,
    numeric_targets,
    targets,
    vector,
)
from hasten.boosting._settings import settings_of

_EVAL_PARTS = ("sample_weight_eval_set", "base_margin_eval_set", "eval_group", "eval_qid")


def take_eval_sets(options: dict[str, Any]) -> list[Batch]:
    """Removes `eval_set` from the options, and what describes its rows."""
    pairs, parts = options.pop("eval_set", None), {n: options.pop(n, None) for n in _EVAL_PARTS}
    return [
        Batch(given.X, given.y, dict(zip(ROW_PARAMETERS, given[2:], strict=True)))
        for given in eval_sets(pairs, **parts)
    ]


class BoosterRows:
    """One set of rows. Making it surveys the source."""

    def __init__(self, estimator: Any, source: Source, is_watched: bool) -> None:
        self._estimator, self._source, self._is_watched = estimator, source, is_watched
        self._settings = settings_of(estimator._parameters())
        self._arguments = inspect.signature(estimator.fit).parameters.keys() - {"X", "y"}
        self._form: dict[str, Any] | None = None
        self._described: list[tuple[Any, ...]] = []
        self._query_ends: list[Any] = []
        self._devices: list[str] = []
        self._sketch: categories.Sketch | None = None
        self._classes: list[Any] = []
        self._pieces: dict[tuple[int, ...], list[Batch]] = {}
        self._piece_keys: list[tuple[int, ...]] = []
        self.options: dict[str, Any] = {}
        """What else the batches came with."""
        with source.ranks.together():
            source.survey(self._inspect)
        self._sizes = [len(labels) for labels, *_ in self._described]
        self._rows, self._first_rows = source.placed(self._sizes)
        self._form = dict(source.ranks.require_same(self._form) or {})

    def _given(self, batch: Batch) -> Given:
        given = Given(*batch.values())
        completed: Given = self._estimator._completed(given, self._is_watched)
        return completed._replace(X=as_table(completed.X))

    def _labels(self, y: Any) -> Any:
        if y is None:
            raise ValueError("the estimator requires y to be passed, but the target y is None")
        if not is_classifier(self._estimator):
            return numeric_targets(y)
        labels = targets(y)
        self._classes = [united([*self._classes, classes_in(labels)])] if len(labels) else []
        return labels

    def _inspect(self, batch: Batch) -> None:
        others = {name: value for name, value in batch.params.items() if value is not None}
        for name in others.keys() - self._arguments:
            raise TypeError(f"this fit takes no {name}")
        given, settings = self._given(batch), self._settings
        features = Features.of_data(
            given.X, settings["feature_types"], settings["enable_categorical"]
        )
        rows = given.X.shape[0]
        labels, weights, margins, queries = described_rows(given, rows, self._labels)
        form = {
            "the number of columns of X": features.count,
            "the list of X's column names": features.names,
            "the format of X": "sparse" if is_sparse(given.X) else "dense",
            "whether there is a base_margin": given.base_margin is not None,
            "the list of categorical columns": [
                j for j, k in enumerate(features.types) if k == "c"
            ],
            "the number of columns of y": math.prod(labels.shape[1:]),
        }
        self._form = self._form or form
        require_same(form, self._form, "in the first batch")
        sketch = categories.sketch_of(features)
        self._sketch = categories.merged(self._sketch or sketch, sketch)
        if margins is not None and (margins := floats(margins)).size % rows:
            raise ValueError(f"base_margin has the shape {margins.shape}, but X has {rows} rows")
        kept = labels, weights, None if margins is None else margins.reshape(rows, -1), queries
        # A source may fill the same buffer again.
        keep: Callable[[Any], Any] = copy.deepcopy if self._source.is_streamed else lambda own: own
        self._described.append(keep(kept))
        self._query_ends.append(
            None if given.qid is None else vector(given.qid, "qid")[[0, -1]].tolist()
        )
        self._devices = self._devices or [
            DeviceArray(given.X).device if is_on_device(given.X) else "cpu"
        ]
        self._keep_options({name: others[name] for name in others if name not in ROW_PARAMETERS})

    def _keep_options(self, options: dict[str, Any]) -> None:
        """A piece of an eval set that comes again is not copied again."""
        if options:
            pieces = take_eval_sets(options)
            key = tuple(piece.checksum() for piece in pieces)
            if key not in self._pieces:
                self._pieces[key] = copy.deepcopy(pieces)
            self._piece_keys += [key] if pieces else []
            self.options = self.options or options

    def eval_pieces(self) -> list[list[Batch]]:
        """Those of each set that came with the batches. One that came with all counts once."""
        keys = self._piece_keys[: 1 if len(set(self._piece_keys)) == 1 else None]
        sets = itertools.zip_longest(*(self._pieces[key] for key in keys))
        return [[piece for piece in pieces if piece is not None] for pieces in sets]

    def classes(self) -> Any:
        found = [own for classes in self._source.ranks.gather(self._classes) for own in classes]
        classes, shape = united(found) if found else np.empty(0), self._label_shape()
        return np.repeat(classes[:, None], shape, axis=1) if shape else classes

    def _label_shape(self) -> tuple[int, ...]:
        """Of a row of y."""
        columns = dict(self._form or {})["the number of columns of y"]
        return (columns,) if columns > 1 else ()

    def features(self) -> Features:
        sketches = [own for own in self._source.ranks.gather(self._sketch) if own is not None]
        count, names, *_ = dict(self._form or {}).values()
        return categories.features_of(count, names, functools.reduce(categories.merged, sketches))

    def _query_sizes(self) -> Any:
        """A query may go on in the next batch of a stream, but not in another's rows."""
        ends = self._source.ranks.gather(list(zip(self._first_rows, self._query_ends, strict=True)))
        ordered = sorted(
            (first, rank, qids) for rank, own in enumerate(ends) for first, qids in own
        )
        sizes = [queries for *_, queries in self._described]
        for number, (before, after) in reversed(list(enumerate(itertools.pairwise(ordered)))):
            if before[2] and after[2] and before[2][1] == after[2][0]:
                if not self._source.is_streamed:
                    raise ValueError(
                        f"the query {after[2][0]!r} spans two partitions, of rank {before[1]} and "
                        f"rank {after[1]}, at row {after[0]}: each query must lie in one"
                    )
                sizes[number][-1] += sizes[number + 1][0]
                sizes[number + 1] = sizes[number + 1][1:]
        return np.concatenate([np.empty(0, np.int64), *sizes])

    def rows(self, table_of: Callable[[Any], Data], encode: Encode) -> Rows:
        source, ranks, sizes = self._source, self._source.ranks, self._sizes
        queries = self._query_sizes()
        labels, weights, margins, _ = zip(*self._described, strict=True) if sizes else [()] * 4
        self._described = []
        count, _, layout, has_margins, *_ = dict(self._form or {}).values()
        dtype = np.float32 if source.is_streamed else None
        tables = []
        with ranks.together():
            encoded = np.empty((sum(sizes), *self._label_shape()))
            places = itertools.accumulate(sizes, initial=0)
            for own, first in zip(labels, places, strict=False):
                encoded[first : first + len(own)] = encode(own)
            if not source.is_streamed:
                tables = [table_of(self._given(source.read(n)).X) for n in range(len(sizes))]
                dtype = np.float32 if len({t.dtype for t in tables}) > 1 else None

        def read(number: int) -> Part:
            table = tables[number] if tables else table_of(self._given(source.read(number)).X)
            with np.errstate(over="ignore"):  # What overflows is refused as infinite.
                return Part(converted(table, dtype or table.dtype))

        all_weights = None
        if ranks.sum(any(own is not None for own in weights)):
            filled = [
                np.ones(n) if own is None else own for own, n in zip(weights, sizes, strict=True)
            ]
            all_weights = np.concatenate([np.empty(0), *filled])
        empty = Part(empty_table(count, np.float32, layout == "sparse"))
        device = shared_device(self._devices, ranks.gather(self._devices))
        X = Spread(
            ranks,
            (self._rows, count),
            sizes,
            self._first_rows,
            read,
            source.is_streamed,
            empty,
            device,
        )
        return Rows(
            X,
            encoded,
            all_weights,
            np.concatenate(margins) if has_margins and sizes else None,
            queries,
        )
