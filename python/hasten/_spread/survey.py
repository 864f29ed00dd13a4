"""The first pass of a fit: it checks each batch, and finds what all have in common."""

import copy
import functools
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse
from sklearn.base import is_classifier
from sklearn.utils import assert_all_finite, get_tags

from hasten import _core
from hasten._dropin.targets import checked_targets, class_labels
from hasten._dropin.validation import validate
from hasten._runtime.device_arrays import on_host
from hasten._runtime.execution import run_on
from hasten._runtime.ranks import require_same
from hasten._runtime.spread import Along, Part, Spread
from hasten._runtime.tables import Data
from hasten._spread.source import Batch, Source
from hasten.native._statistics import row_weights


class Rules(NamedTuple):
    """What an estimator asks of its rows."""

    estimator: Any
    allows_nan: bool = False
    takes_weights: bool = True
    takes_negative_weights: bool = False
    takes_negative_values: bool = True
    needs_y: bool = False

    @staticmethod
    def of(estimator: Any, **others: bool) -> "Rules":
        tags = get_tags(estimator)
        return Rules(
            estimator,
            tags.input_tags.allow_nan,
            takes_negative_values=not tags.input_tags.positive_only,
            needs_y=tags.target_tags.required,
        )._replace(**others)


class Examples(NamedTuple):
    X: Spread
    y: Along | None
    weights: Along | None


def empty_table(columns: int, dtype: Any, sparse: bool) -> Data:
    values = np.empty((0, columns), dtype)
    return Data(scipy.sparse.csr_matrix(values) if sparse else values)


def converted(data: Data, dtype: Any) -> Data:
    return data if data.dtype == dtype else Data(data.X.astype(dtype))


def shared_device(own: list[str], others: list[list[str]]) -> str:
    """Where this rank's rows are; if it has none, the kind of device that another's are on."""
    return own[0] if own else next(found[0] for found in others if found).partition(":")[0]


def united(parts: list[Any]) -> Any:
    """The sorted classes of all parts."""
    if (
        len({part.dtype.kind in "fiub" or not isinstance(part[0], str | bytes) for part in parts})
        > 1
    ):
        raise ValueError("the labels in y are numbers in some rows and texts in others")
    return np.unique(np.concatenate(parts))


class _Survey:
    def __init__(self, rules: Rules) -> None:
        self._rules, self._probe = rules, copy.copy(rules.estimator)
        self.form: dict[str, Any] | None = None
        self.sizes: list[int] = []
        self.types: set[tuple[Any, Any]] = set()
        self.devices: list[str] = []
        self.classes: list[Any] = []
        self.has_weights, self.weight = False, 0.0

    def prepared(self, batch: Batch) -> Part:
        rules, given = self._rules, dict(batch.params)
        weights = given.pop("sample_weight", None) if rules.takes_weights else None
        for name in (name for name, value in given.items() if value is not None):
            raise TypeError(f"this fit takes no {name}")
        X = validate(self._probe, batch.X, reset=True, accept_sparse="csr")
        y = None
        if rules.needs_y:
            if batch.y is None:
                raise ValueError("the estimator requires y to be passed, but the target y is None")
            y = checked_targets(
                batch.y, X, multi_output=True, y_numeric=not is_classifier(rules.estimator)
            )
        return Part(Data(X), y, row_weights(weights, X.shape[0]))

    def inspect(self, batch: Batch) -> Part:
        part = self.prepared(batch)
        data, names = part.data, getattr(self._probe, "feature_names_in_", None)
        form = {
            "the number of columns of X": data.columns,
            "the list of X's column names": None if names is None else list(names),
            "the format of X": "sparse" if data.sparse else "dense",
            "the shape of a row of y": None if part.y is None else part.y.shape[1:],
        }
        self.form = self.form or form
        require_same(form, self.form, "in the first batch")
        self._check_values(data)
        if part.y is not None:
            self._check_targets(part.y, data)
        self._check_weights(part.weights, data.rows)
        self.sizes.append(data.rows)
        self.types.add((data.dtype, None if part.y is None else part.y.dtype))
        self.devices = self.devices or [data.device]
        return part

    def _check_values(self, data: Data) -> None:
        allows_nan = self._rules.allows_nan
        try:
            run_on(data.device, lambda on: _core.check_finite(on, data.table(on), allows_nan))
        except _core.NonFiniteError:
            assert_all_finite(on_host(data.X), allow_nan=allows_nan, input_name="X")
            raise
        if not self._rules.takes_negative_values and on_host(data.X).min() < 0:
            raise ValueError(f"Negative values in data passed to {type(self._probe).__name__}")

    def _check_targets(self, y: Any, data: Data) -> None:
        if y.dtype.kind == "f" and not np.isfinite(y).all():
            raise ValueError("Input y contains NaN or infinity.")
        if is_classifier(self._rules.estimator):
            found = [class_labels(column, data.X)[0] for column in y.reshape(len(y), -1).T]
            pairs = zip(found, self.classes or found, strict=True)
            self.classes = [united(list(pair)) for pair in pairs]

    def _check_weights(self, weights: Any, rows: int) -> None:
        self.has_weights |= weights is not None
        self.weight += rows if weights is None else float(np.abs(weights).sum())
        if not np.isfinite(self.weight):
            raise ValueError("Input sample_weight contains NaN or infinity.")
        if weights is not None and not self._rules.takes_negative_weights and weights.min() < 0:
            raise ValueError("sample_weight must not be negative")


def survey(source: Source, rules: Rules) -> Examples:
    ranks, own = source.ranks, _Survey(rules)
    kept: list[Part] = []

    def inspect(batch: Batch) -> None:
        part = own.inspect(batch)
        if not source.is_streamed:
            kept.append(part)

    with ranks.together():
        source.survey(inspect)
    rows, first_rows = source.placed(own.sizes)
    columns, names, layout, y_shape = dict(ranks.require_same(own.form) or {}).values()
    types, devices, classes, weighted, weights = zip(
        *ranks.gather((own.types, own.devices, own.classes, own.has_weights, own.weight)),
        strict=True,
    )
    if sum(weights) == 0:
        raise ValueError("Sample weights must contain at least one non-zero number.")
    x_types, y_types = zip(*set().union(*types), strict=True)
    dtype = np.result_type(*x_types)
    classes = tuple(united(list(column)) for column in zip(*filter(None, classes), strict=True))
    y_type = None if y_shape is None else functools.reduce(np.promote_types, y_types)

    def read(number: int) -> Part:
        part = own.prepared(source.read(number)) if source.is_streamed else kept[number]
        part.data = converted(part.data, dtype)
        return part

    empty = Part(
        empty_table(columns, dtype, layout == "sparse"),
        None if y_shape is None else np.empty((0, *y_shape), y_type),
    )
    device = shared_device(own.devices, list(devices))
    X = Spread(
        ranks,
        (rows, columns),
        own.sizes,
        first_rows,
        read,
        source.is_streamed,
        empty,
        device,
        names,
    )
    return Examples(
        X,
        None if y_shape is None else Along(X, lambda part: np.asarray(part.y, y_type), classes),
        Along(X, _weights_of) if any(weighted) else None,
    )


def _weights_of(part: Part) -> Any:
    return np.ones(part.data.rows) if part.weights is None else part.weights


def joined(X: Spread) -> Data:
    """This rank's rows in one table."""
    parts = [part.data for part in X.parts()]
    if len(parts) == 1:
        return parts[0]
    if X.sparse:
        return Data(scipy.sparse.vstack([part.checked() for part in parts], "csr"))
    return Data(np.concatenate([on_host(part.X) for part in parts]))
