"""Checks and splits the input as scikit-learn does, and takes its random draws."""

import contextlib
import copy
from typing import Any

import numpy as np
from sklearn.ensemble._hist_gradient_boosting.binning import _BinMapper
from sklearn.model_selection import train_test_split
from sklearn.utils import check_random_state
from sklearn.utils._openmp_helpers import _openmp_effective_n_threads
from sklearn.utils.validation import _check_monotonic_cst, _check_y, check_consistent_length

from hasten import _core
from hasten._dropin import versions
from hasten._dropin.adapter import Decline, Reject, named
from hasten._dropin.hist_boosting.parameters import engine_parameters, native_loss
from hasten._dropin.hist_boosting.rounds import Rounds, Rows
from hasten._dropin.hist_boosting.scores import prepared, require_stock_scores
from hasten._dropin.validation import validate, validate_weights
from hasten._dropin.versions.trees import BOOSTING_TAKES_VALIDATION_ROWS, categorical_columns
from hasten._runtime.device_arrays import is_on_device, on_host
from hasten._runtime.execution import device_of, execute
from hasten._runtime.random import restored_if_failing
from hasten._runtime.tables import Data

PARAMETERS = (
    "loss learning_rate max_iter max_leaf_nodes max_depth min_samples_leaf l2_regularization "
    "max_features max_bins categorical_features monotonic_cst interaction_cst warm_start "
    "early_stopping scoring validation_fraction n_iter_no_change tol verbose random_state"
)
BYPASSES = (
    "_preprocess_X _bin_data _check_early_stopping_loss _predict_iterations _staged_raw_predict"
)


def _training_rows(self: Any, X: Any, y: Any, sample_weight: Any) -> tuple[Rows, Any]:
    """With each feature's known categories."""
    known = None
    # For its columns' types and their number, an array on a device needs only a stand-in.
    shown = np.broadcast_to(0.0, X.shape) if is_on_device(X) else X
    if categorical_columns(self, shown) is None:
        self.is_categorical_ = self._preprocessor = self._is_categorical_remapped = None
        X = validate(self, X, reset=True)
    else:
        X, known = self._preprocess_X(on_host(X), reset=True)
    y = self._encode_y(_check_y(on_host(y), estimator=self))
    check_consistent_length(X, y)
    if max(y.max(), -y.min()) > 1e150:
        raise Decline("y is too large for exact sums")
    if sample_weight is not None:
        self._fitted_with_sw = True
    weights = self._finalize_sample_weight(validate_weights(sample_weight, X), y)
    return Rows(X, y, validate_weights(weights, X)), known


def _validation_rows(self: Any, X: Any, y: Any, sample_weight: Any) -> list[Rows]:
    if X is None and y is None:
        return []
    if X is None or y is None or self.early_stopping is False:
        raise Reject
    X, y = prepared(self, X), self._encode_y_val(_check_y(on_host(y), estimator=self))
    check_consistent_length(X, y)
    return [Rows(X, y, validate_weights(sample_weight, X))]


def _split(self: Any, rows: Rows) -> list[Rows]:
    parts = train_test_split(
        np.arange(len(rows.y)),
        test_size=self.validation_fraction,
        stratify=rows.y if hasattr(self._loss, "predict_proba") else None,
        random_state=self._random_seed,
    )
    X = on_host(rows.X)
    return [
        Rows(
            X.take(part, axis=0),
            rows.y[part],
            None if rows.weights is None else rows.weights[part],
        )
        for part in parts
    ]


def _monotone(self: Any) -> Any:
    """The preprocessor puts the categorical features first."""
    directions, categorical = _check_monotonic_cst(self, self.monotonic_cst), self.is_categorical_
    if categorical is None:
        return directions
    if directions[categorical].any():
        raise Reject
    return np.concatenate([directions[categorical], directions[~categorical]])


def _fit(
    self: Any,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    *,
    X_val: Any = None,
    y_val: Any = None,
    sample_weight_val: Any = None,
) -> Any:
    require_stock_scores(self)
    continues = self.warm_start and self._is_fitted()
    shape = (self._n_features, self.n_trees_per_iteration_) if continues else None
    training, known = _training_rows(self, X, y, sample_weight)
    given = _validation_rows(self, X_val, y_val, sample_weight_val)
    self._validate_parameters()
    self._n_features = training.X.shape[1]
    if continues and self.max_iter < self.n_iter_:
        raise Reject
    if continues and shape != (self._n_features, self.n_trees_per_iteration_):
        raise Decline("a warm start has another number of features or classes")
    self._loss = (
        self._get_loss(sample_weight=training.weights) if isinstance(self.loss, str) else self.loss
    )
    loss, metric = native_loss(self._loss, training.weights is not None)
    parameters = engine_parameters(
        self, loss, _monotone(self), self._check_interaction_cst(self._n_features)
    )

    with restored_if_failing(random := check_random_state(self.random_state)):
        if not continues:
            self._random_seed, seed = (random.randint(2**32 - 1, dtype="u8") for _ in range(2))
            self._feature_subsample_rng = np.random.default_rng(seed)
        sets = _sets(self, training, given)
        _boost(self, sets, known, parameters, metric, continues, device_of(X))
    return self


def _sets(self: Any, training: Rows, given: list[Rows]) -> list[Rows]:
    """Those to train on, and then those that decide when to stop, if there are any."""
    self.do_early_stopping_ = self.early_stopping
    if self.early_stopping == "auto":
        self.do_early_stopping_ = len(training.y) > 10_000 or (
            bool(given) and versions.STOPS_EARLY_ON_GIVEN_ROWS
        )
    self._use_validation_data = self.validation_fraction is not None or bool(given)
    if self.do_early_stopping_ and self._use_validation_data:
        return [training, *given] if given else _split(self, training)
    return [training]


def _boost(
    self: Any,
    sets: list[Rows],
    known: Any,
    parameters: _core.BoostingParameters,
    metric: _core.MetricKind | None,
    continues: bool,
    device: str | None,
) -> None:
    self._bin_mapper = _BinMapper(
        n_bins=self.max_bins + 1,
        is_categorical=self._is_categorical_remapped,
        known_categories=known,
        random_state=self._random_seed,
        **{versions.BIN_MAPPER_THREADS: _openmp_effective_n_threads()},
    )

    def boost(context: _core.Context, _: _core.Table) -> None:
        # A GPU may have got some way before it ran out of memory.
        vars(self).update(before, _feature_subsample_rng=copy.deepcopy(feature_draws))
        with contextlib.closing(Rounds(self, context, sets, parameters, metric)) as rounds:
            rounds.run(continues)

    self._in_fit = True
    before, feature_draws = dict(vars(self)), self._feature_subsample_rng
    try:
        execute(Data(sets[0].X), device, boost)
    except _core.InvalidInputError as error:
        # Where gradients overflow float32, scikit-learn goes on with infinities.
        raise Reject(str(error)) from error
    del self._in_fit


def _fit_without_validation_rows(self: Any, X: Any, y: Any, sample_weight: Any = None) -> Any:
    return _fit(self, X, y, sample_weight)


fit = versions.fitting(
    named("fit")(_fit if BOOSTING_TAKES_VALIDATION_ROWS else _fit_without_validation_rows)
)
