"""The bins, the rounds and the early stopping of a fit whose input has been checked."""

import math
import time
from typing import Any, NamedTuple

import numpy as np
from sklearn.metrics import check_scoring, get_scorer_names
from sklearn.utils import check_random_state

from hasten import _core
from hasten._dropin.adapter import Decline
from hasten._dropin.hist_boosting.predictors import PredictorMaker, ensemble_of, threshold_table
from hasten._dropin.versions.trees import BINS_ARE_AVERAGED_PERCENTILES
from hasten._runtime.device_arrays import on_host
from hasten._runtime.progress import counted
from hasten._runtime.tables import Data, Doubles, doubles

_REPORTED_PHASES = {
    "computing histograms": "histograms and splits",
    "finding best splits": "",  # They are found while the histograms are still in the cache.
    "applying splits": "partition",
    "predicting": "leaves",
}


class Rows(NamedTuple):
    X: Any
    """A NumPy array, or a `DeviceArray` if no feature is categorical."""
    y: Doubles
    weights: Doubles | None

    def borrowed(self, context: _core.Context) -> _core.LabelledRows:
        labels = np.ascontiguousarray(self.y, np.float64)
        return _core.LabelledRows(
            Data(self.X).table(context), labels, doubles(self.weights), None, np.empty(0, np.int64)
        )


def _averaged_cuts(mapper: Any, context: _core.Context, rows: Rows) -> list[list[float]]:
    chosen, weights = np.empty(0, np.int64), rows.weights
    if len(rows.y) > mapper.subsample:
        chances = None if weights is None else weights / np.sum(weights)
        random, weights = check_random_state(mapper.random_state), None
        chosen = random.choice(len(rows.y), mapper.subsample, p=chances)
    return _core.percentile_cuts(
        context, Data(rows.X).table(context), chosen, doubles(weights), mapper.n_bins - 1
    )


def _midpoint_cuts(mapper: Any, context: _core.Context, rows: Rows) -> list[list[float]]:
    chosen = np.empty(0, np.int64)
    if len(rows.y) > mapper.subsample:
        random = check_random_state(mapper.random_state)
        chosen = random.choice(len(rows.y), mapper.subsample, replace=False)
    cuts = _core.midpoint_cuts(context, Data(rows.X).table(context), chosen, mapper.n_bins - 1)
    if any(np.isnan(own[:-1]).any() for own in cuts):
        raise Decline(
            "next to infinite values, this version of scikit-learn has NaN among its bins"
        )
    return cuts


def _fit_bins(mapper: Any, context: _core.Context, rows: Rows) -> None:
    """`_BinMapper.fit`."""
    cuts = (_averaged_cuts if BINS_ARE_AVERAGED_PERCENTILES else _midpoint_cuts)(
        mapper, context, rows
    )
    known = mapper.known_categories or [None] * len(cuts)
    mapper.is_categorical_ = np.array([categories is not None for categories in known], np.uint8)
    mapper.missing_values_bin_idx_ = mapper.n_bins - 1
    mapper.bin_thresholds_ = [
        np.array(own) if given is None else given for own, given in zip(cuts, known, strict=True)
    ]
    sizes = np.array([len(thresholds) for thresholds in mapper.bin_thresholds_])
    mapper.n_bins_non_missing_ = (sizes + 1 - mapper.is_categorical_).astype(np.uint32)


class Rounds:
    """`sets` are the training rows, and then those for validation if there are any."""

    def __init__(
        self,
        estimator: Any,
        context: _core.Context,
        sets: list[Rows],
        parameters: _core.BoostingParameters,
        metric: _core.MetricKind | None,
    ) -> None:
        self._estimator, self._context, self._sets, self._metric = estimator, context, sets, metric
        self._start_time = time.time()
        mapper = estimator._bin_mapper
        _fit_bins(mapper, context, sets[0])
        parameters.binning.cuts = [cuts.tolist() for cuts in mapper.bin_thresholds_]
        parameters.binning.categories = [
            0 if categorical else -1 for categorical in mapper.is_categorical_
        ]
        self._trainer = _core.Trainer(
            context, [[rows.borrowed(context)] for rows in sets], parameters
        )
        if estimator.verbose:
            # Validation rows are scored from their values, and need no bins.
            for rows, kind, seconds in zip(
                sets, ("training", "validation"), (time.time() - self._start_time, 0), strict=False
            ):
                gigabytes = 8 * math.prod(rows.X.shape) / 1e9
                print(f"Binning {gigabytes:.3f} GB of {kind} data: {seconds:.3f} s")
            print("Fitting gradient boosted rounds:")

    def close(self) -> None:
        self._trainer.close()

    def run(self, continues: bool) -> None:
        estimator = self._estimator
        cuts = threshold_table(estimator._bin_mapper)
        self._start(continues, cuts)
        make_predictor = PredictorMaker(estimator._bin_mapper, cuts, self._sets[0].X)
        for number in counted("rounds", range(len(estimator._predictors), estimator.max_iter)):
            start_time = time.time()
            if estimator.verbose >= 2:
                print(f"[{number + 1}/{estimator.max_iter}] ", end="", flush=True)
            trees = self._trainer.boost(estimator.learning_rate, *self._own_gradients())
            estimator._predictors.append([make_predictor(tree) for tree in trees])
            stops = estimator.do_early_stopping_ and self._score()
            if estimator.verbose >= 2:
                estimator._print_iteration_stats(start_time)
            if stops:
                break
        if estimator.verbose:
            self._report()
        estimator.train_score_ = np.asarray(estimator.train_score_)
        estimator.validation_score_ = np.asarray(estimator.validation_score_)

    def _start(self, continues: bool, cuts: Doubles) -> None:
        estimator, training = self._estimator, self._sets[0]
        uses_scorer = estimator.do_early_stopping_ and estimator.scoring != "loss"
        if not continues:
            estimator._predictors, estimator.train_score_, estimator.validation_score_ = [], [], []
            estimator._scorer = check_scoring(estimator, estimator.scoring) if uses_scorer else None
            intercepts = (
                self._trainer.estimate_intercepts()
                if self._metric is not None
                else estimator._loss.fit_intercept_only(training.y, training.weights)
            )
            estimator._baseline_prediction = np.reshape(intercepts, (1, -1))
        estimator._predictors = list(estimator._predictors)
        estimator.train_score_, estimator.validation_score_ = (
            list(estimator.train_score_),
            list(estimator.validation_score_),
        )
        # scikit-learn applies the earlier trees to the new bins.
        self._trainer.start(
            ensemble_of(
                estimator,
                estimator._predictors,
                lambda nodes: cuts[nodes["feature_idx"], nodes["bin_threshold"]],
            )
        )
        if uses_scorer:
            self._choose_scored_rows()
        if estimator.do_early_stopping_ and not continues:
            self._score()

    def _choose_scored_rows(self) -> None:
        estimator, mapper = self._estimator, self._estimator._bin_mapper
        X, y, weights, self._chosen = estimator._get_small_trainset(
            on_host(self._sets[0].X), *self._sets[0][1:], estimator._random_seed
        )
        self._scored = [mapper.transform(X), y, weights, None, None, None]
        for X, y, weights in self._sets[1:]:
            self._scored[3:] = np.ascontiguousarray(mapper.transform(on_host(X))), y, weights
        self._gives_scores = estimator.scoring in get_scorer_names()

    def _raw(self, number: int) -> Doubles:
        shape = len(self._sets[number].y), self._estimator.n_trees_per_iteration_
        self._trainer.predict(number, _core.Link.identity, scores := np.empty(shape, order="F"))
        return scores

    def _own_gradients(self) -> list[Any]:
        if self._metric is not None:
            return []
        loss, (_, y, weights) = self._estimator._loss, self._sets[0]
        gradients, hessians = loss.init_gradient_and_hessian(len(y), dtype=np.float32, order="F")
        rows = {
            "y_true": y,
            "raw_prediction": self._raw(0),
            "sample_weight": weights,
            "gradient_out": gradients,
        }
        if loss.constant_hessian:
            loss.gradient(**rows)
        else:
            loss.gradient_hessian(**rows, hessian_out=hessians)
        return [gradients, np.broadcast_to(hessians, gradients.shape)]

    def _loss(self, number: int) -> float:
        if self._metric is None:
            return float(
                self._estimator._loss(
                    self._sets[number].y, self._raw(number), self._sets[number].weights
                )
            )
        return self._trainer.measure(number, _core.Metric(self._metric, _core.Link.identity))

    def _score(self) -> bool:
        """Records this round's scores, and says whether to stop."""
        estimator, numbers = self._estimator, range(len(self._sets))
        if estimator.scoring != "loss":
            raw = [self._raw(number) for number in numbers if self._gives_scores]
            raw[:1] = [scores[self._chosen] for scores in raw[:1]]
            return bool(estimator._check_early_stopping_scorer(*self._scored, *raw))
        logs = estimator.train_score_, estimator.validation_score_
        for number in numbers:
            logs[number].append(-self._loss(number))
        return bool(estimator._should_stop(logs[numbers[-1]]))

    def _report(self) -> None:
        trees = [tree for trees in self._estimator._predictors for tree in trees]
        leaves = sum(tree.get_n_leaf_nodes() for tree in trees)
        seconds = time.time() - self._start_time
        print(f"Fit {len(trees)} trees in {seconds:.3f} s, ({leaves} total leaves)")
        for activity, phase in _REPORTED_PHASES.items():
            print(f"{f'Time spent {activity}:':<32} {self._context.timings.get(phase, 0):.3f}s")
