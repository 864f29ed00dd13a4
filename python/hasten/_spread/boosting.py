"""A booster's fit on batches or ranks: its options, and the sets that it watches."""

import inspect
import zlib
from collections.abc import Callable, Mapping
from typing import Any

from hasten._runtime.fingerprints import described
from hasten._runtime.tables import Data
from hasten._spread.booster_rows import BoosterRows, take_eval_sets
from hasten._spread.source import Batch, Source
from hasten.boosting._booster import booster_of
from hasten.boosting._features import Features
from hasten.boosting._rows import Encode, Rows


class _Inputs:
    def __init__(
        self, estimator: Any, source: Source, training: BoosterRows, watched: list[Source]
    ) -> None:
        self.ranks, self.spill, self.y = source.ranks, source.spill, training.classes()
        self._training = training
        self._watched = [
            None if own is source else BoosterRows(estimator, own, True) for own in watched
        ]

    def features(self, settings: Mapping[str, Any]) -> Features:
        return self._training.features()

    def rows(self, table_of: Callable[[Any], Data], encode: Encode) -> tuple[Rows, list[Rows]]:
        training = self._training.rows(table_of, encode)
        return training, [own.rows(table_of, encode) if own else training for own in self._watched]


def _watched(
    source: Source, options: dict[str, Any], with_batches: list[list[Batch]]
) -> list[Source]:
    """An item of `eval_set` is a pair, a function that yields batches, or a source."""
    items = list(options.get("eval_set") or ())
    is_pair = [not (callable(item) or isinstance(item, Source)) for item in items]
    options["eval_set"] = [
        item if pair else (None, None) for item, pair in zip(items, is_pair, strict=True)
    ]
    sources = [
        Source(source.ranks, [batch]) if pair else Source.streamed(item) if callable(item) else item
        for item, pair, batch in zip(items, is_pair, take_eval_sets(options), strict=True)
    ]
    sources += [Source(source.ranks, pieces) for pieces in with_batches]
    source.ranks.require_same({"the number of sets in eval_set": len(sources)})
    # The training rows' scores are at hand, with no walk through the trees.
    return [own if source.ranks.sum(not own.is_same(source)) else source for own in sources]


def fit(estimator: Any, source: Source, given: Mapping[str, Any]) -> None:
    training = BoosterRows(estimator, source, is_watched=False)
    options = training.options | dict(given)
    watched = _watched(source, options, training.eval_pieces())
    earlier, feature_weights = booster_of(options.get("xgb_model")), options.get("feature_weights")
    source.ranks.require_same(
        {
            "the checksum of xgb_model": earlier and zlib.crc32(earlier.save_raw()),
            "feature_weights": described(feature_weights),
        }
    )
    verbose = options.get("verbose", inspect.signature(estimator.fit).parameters["verbose"].default)
    estimator._fit(_Inputs(estimator, source, training, watched), verbose, earlier, feature_weights)
    for own in watched:
        own.finish_pass()
