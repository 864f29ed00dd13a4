"""A rank's batches as the caller gives them, and the passes over them."""

import contextlib
import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from hasten._dropin.adapter import Decline, Reject
from hasten._runtime.fingerprints import checksum
from hasten._runtime.ranks import Ranks

ROW_PARAMETERS = ("sample_weight", "base_margin", "group", "qid")


class Batch(NamedTuple):
    X: Any
    y: Any = None
    params: Mapping[str, Any] = {}

    def has_rows(self) -> bool:
        return _length(self.X) != 0 or bool(_length(self.y))

    def values(self) -> tuple[Any, ...]:
        """All that goes by rows, with None for what is not given."""
        return self.X, self.y, *map(self.params.get, ROW_PARAMETERS)

    def checksum(self) -> int:
        return checksum(*self.values())


def _length(values: Any) -> int | None:
    """None for what has no rows to count, which the checks of its batch refuse."""
    shape = getattr(values, "shape", None)
    if shape is not None:
        return shape[0] if len(shape) else None
    return 0 if values is None else len(values) if isinstance(values, Sequence) else None


def _batch_of(item: Any) -> Batch:
    # PyTorch's loaders yield lists. One whose first item is a table cannot itself be X.
    if isinstance(item, list) and item and getattr(item[0], "ndim", None) == 2:
        item = tuple(item)
    if not isinstance(item, tuple):
        return Batch(item)
    if not 1 <= len(item) <= 3 or not isinstance(dict(enumerate(item)).get(2) or {}, Mapping):
        raise TypeError("a batch must be X, (X, y) or (X, y, fit_params), the last being a dict")
    return Batch(*item[:2], dict(item[2] or {})) if len(item) == 3 else Batch(*item)


@contextlib.contextmanager
def without_fallback() -> Iterator[None]:
    """scikit-learn cannot take over, since it would see only some of the rows."""
    try:
        yield
    except Decline as decline:
        raise ValueError(f"this cannot run on batches or ranks: {decline}") from None
    except Reject as reject:
        if isinstance(reject.__cause__, Exception):
            raise reject.__cause__ from None
        raise ValueError(str(reject) or "the input does not suit the estimator") from None


class Source:
    """Batches without rows are passed over, and the others are numbered from 0."""

    def __init__(
        self, ranks: Ranks, batches: Iterable[Batch], first_rows: Sequence[int] | None = None
    ) -> None:
        """For batches in memory. By default their rows count in rank order."""
        self.ranks, self._held, self._first_rows = ranks, list(batches), first_rows
        self._start: Callable[[], Iterable[Any]] | None = None
        self._checksums: list[int] = []
        self._pass: Iterator[tuple[int, Batch]] = iter(())
        self._places: list[int] = []
        self._next = 0
        self.spill: tuple[int, str] | None = None

    @staticmethod
    def streamed(batches: Any) -> "Source":
        if not callable(batches):
            raise TypeError(
                "batches must be a function that returns a fresh iterator each time, since a fit "
                f"makes several passes; but it is a {type(batches).__name__}"
            )
        source = Source(Ranks(), [])
        source._start = batches
        return source

    @property
    def is_streamed(self) -> bool:
        return self._start is not None

    def is_same(self, other: "Source") -> bool:
        """Whether the two were given the very same objects."""

        def given(source: Source) -> list[int]:
            held = map(Batch.values, source._held)
            return [id(source._start), *map(id, itertools.chain(*held))]

        return given(self) == given(other)

    def _fresh_pass(self) -> Iterator[tuple[int, Batch]]:
        batches = map(_batch_of, self._start()) if self._start else self._held
        # Unlike `enumerate` and `filter`, this holds no batch while the next is made.
        places = itertools.count()
        return map(lambda batch: (next(places), batch), batches)  # noqa: C417

    def survey(self, inspect: Callable[[Batch], None]) -> None:
        """The first pass. An error names its batch, if there may be several."""
        for place, batch in self._fresh_pass():
            if batch.has_rows():
                try:
                    with without_fallback():
                        inspect(batch)
                except (TypeError, ValueError) as error:
                    if not self.is_streamed and len(self._held) == 1:
                        raise
                    kind = TypeError if not isinstance(error, ValueError) else ValueError
                    raise kind(f"{self._name_of(place)}: {error}") from error
                self._places.append(place)
                if self.is_streamed:
                    self._checksums.append(batch.checksum())
            del batch
        self._next = len(self._places)

    def _name_of(self, place: int) -> str:
        if self._first_rows is None:
            return f"batch {place}"
        return f"the partition from row {self._first_rows[place]}"

    def placed(self, sizes: Sequence[int]) -> tuple[int, list[int]]:
        """The rows of all ranks, and the number of each batch's first."""
        totals = self.ranks.gather(sum(sizes))
        if sum(totals) == 0:
            raise ValueError("there are no rows, while a minimum of 1 is required")
        if self._first_rows is not None:
            return sum(totals), [self._first_rows[place] for place in self._places]
        starts = itertools.accumulate(sizes, initial=sum(totals[: self.ranks.rank]))
        return sum(totals), list(starts)[:-1]

    def read(self, number: int) -> Batch:
        """After the survey. Going back starts a new pass."""
        if not self.is_streamed:
            return self._held[self._places[number]]
        if number < self._next:
            self.finish_pass()
            self._pass, self._next = self._fresh_pass(), 0
        while self._next < number:
            self._advance()
        place, batch = self._advance()
        if batch.checksum() != self._checksums[number]:
            raise self._changed(f"batch {place} holds other data than it did in the first")
        return batch

    def finish_pass(self) -> None:
        """If the last batch was reached, makes sure that no more follow."""
        rest, self._pass = self._pass, iter(())
        if self._next == len(self._places) and any(batch.has_rows() for _, batch in rest):
            raise self._changed(f"it had more than {self._next} batches with rows")

    def _advance(self) -> tuple[int, Batch]:
        for found in self._pass:
            if found[1].has_rows():
                self._next += 1
                return found
        raise self._changed(f"it had {self._next} batches with rows, and not {len(self._places)}")

    @staticmethod
    def _changed(how: str) -> ValueError:
        return ValueError(
            f"batches() must yield the same data each time, but in a later pass {how}"
        )
