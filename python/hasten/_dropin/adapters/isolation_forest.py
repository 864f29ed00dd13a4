import warnings
from numbers import Integral
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.ensemble._iforest import _average_path_length
from sklearn.tree import ExtraTreeRegressor
from sklearn.utils import check_random_state

from hasten import native
from hasten._dropin.adapter import Adapter, Decline, Reject, bypassing
from hasten._dropin.adapters.forest import threads_of
from hasten._dropin.forest import growth
from hasten._dropin.forest.isolation import isolation_scores
from hasten._dropin.validation import checked_weights, validate
from hasten._dropin.versions import fitting
from hasten._dropin.versions.trees import ISOLATION_DRAWS_BY_WEIGHT, Growth, splits_nan_soundly
from hasten._fallback import outside_level
from hasten._runtime.device_arrays import like, on_host
from hasten._runtime.random import restored_if_failing
from hasten._runtime.tables import Data
from hasten.native._isolation import isolate
from hasten.native._statistics import check_finite

adapter = Adapter(
    parameters="n_estimators max_samples contamination max_features bootstrap n_jobs "
    "random_state verbose warm_start",
    bypasses="_score_samples _compute_chunked_score_samples _compute_score_samples",
    composites="fit_predict",
)
_INPUT: dict[str, Any] = {"accept_sparse": ["csr", "csc"], "dtype": [np.float32, np.float64]}


def _set_sizes(self: Any, X: Any, weights: Any) -> None:
    (rows, columns), wanted, features = X.shape, self.max_samples, self.max_features
    if not isinstance(wanted, Integral):
        wanted = 256 if isinstance(wanted, str) else int(wanted * rows)
    if not isinstance(features, Integral | float):
        raise Reject
    features = features if isinstance(features, Integral) else int(features * columns)
    drawn: Any = rows if wanted > rows else wanted
    if features > columns or drawn == 0:
        raise Reject
    if weights is not None and not (weights.min() >= 0 and 0 < weights.sum() < np.inf):
        raise Reject
    if drawn >= 2**31:
        raise Decline("a tree has 2^31 rows or more")
    self.max_samples_ = self._max_samples = drawn
    self._n_samples, self._max_features = rows, max(1, int(features))


def _weights_and_chances(self: Any, weights: Any) -> tuple[Any, Any]:
    if get_config()["enable_metadata_routing"] and (
        self.bootstrap or (weights is not None and not ISOLATION_DRAWS_BY_WEIGHT)
    ):
        raise Decline("with metadata routing, the trees get copies of rows in place of weights")
    if not ISOLATION_DRAWS_BY_WEIGHT:
        growth.require_usable(weights)
        return weights, None
    if weights is not None and not self.bootstrap and np.count_nonzero(weights) < self._max_samples:
        raise Reject
    self._sample_weight = weights
    return None, weights


def _grow(self: Any, data: Data, y: Any, weights: Any, chances: Any, seeds: Any) -> None:
    template, self._seeds = self._make_estimator(append=False), seeds
    targets = growth.Targets(y[:, None], False, y[:, None], [], np.empty(0, np.int64))
    with growth.naming_nan(data.X), growth.declining_weightless(weights):
        if not splits_nan_soundly(template.splitter, template.criterion):
            check_finite(data.X)
        sampling = int(self._max_samples), self._max_features, self.bootstrap, chances, weights
        forest = isolate(data, y, *sampling, Growth(max_depth=template.max_depth), seeds)
    for number in range(1, 1 + (total := len(forest))):
        if self.verbose > 1:
            print(
                f"Building estimator {number} of {total} for this parallel run (total {total})..."
            )
        grown, tree = forest.pop(0), object.__new__(ExtraTreeRegressor)
        vars(tree).update(vars(template), random_state=grown.random_state)
        growth.adopt(tree, grown.tree, self._max_features, targets)
        self.estimators_.append(tree)
        self.estimators_features_.append(grown.features)


@adapter.replaces
@bypassing("_fit _get_estimator _make_estimator _validate_estimator _validate_y")
@fitting
def fit(self: Any, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
    X = validate(self, X, reset=True, **_INPUT)
    weights = None if sample_weight is None else checked_weights(sample_weight, X)
    _set_sizes(self, X, weights)
    weights, chances = _weights_and_chances(self, weights)
    self._validate_estimator(self._get_estimator())
    self.estimator_.max_depth = int(np.ceil(np.log2(max(self.max_samples_, 2))))
    for name in ("estimators_", "estimators_features_"):
        setattr(self, name, list(getattr(self, name, ())) if self.warm_start else [])
    if (kept := len(self.estimators_)) > self.n_estimators:
        raise Reject
    data, messages = Data(X), []
    if isinstance(self.max_samples, Integral) and self.max_samples > data.rows:
        messages.append(
            f"max_samples ({self.max_samples}) is greater than the total number of samples "
            f"({data.rows}). max_samples will be set to n_samples for estimation."
        )
    with threads_of(self), restored_if_failing(generator := check_random_state(self.random_state)):
        noise = generator.random_sample(data.rows)
        if kept < self.n_estimators:
            seeds = check_random_state(self.random_state).randint(
                2**31 - 1, size=int(self.n_estimators)
            )
            _grow(self, data, noise, weights, chances, seeds[kept:])
        else:
            messages.append(
                "Warm-start fitting without increasing n_estimators does not fit new trees."
            )
        trees = [member.tree_ for member in self.estimators_]
        lengths = _average_path_length(np.concatenate([tree.n_node_samples for tree in trees]))
        ends = np.cumsum([tree.node_count for tree in trees])
        self._average_path_length_per_tree = tuple(np.split(lengths, ends[:-1]))
        self._decision_path_lengths = tuple(tree.compute_node_depths() for tree in trees)
        self.offset_ = -0.5
        if self.contamination != "auto":
            share = 100.0 * self.contamination / 100
            self.offset_ = native.quantiles(
                isolation_scores(self, data)[:, None], share, device="cpu"
            )[0]
    for message in messages:
        warnings.warn(message, UserWarning, outside_level())
    return self


@adapter.replaces
def score_samples(self: Any, X: Any) -> Any:
    if "estimators_" not in vars(self):
        raise Reject
    X = validate(self, X, reset=False, **_INPUT)
    return like(X, isolation_scores(self, Data(X)))


@adapter.replaces
def decision_function(self: Any, X: Any) -> Any:
    return like(X, on_host(self.score_samples(X)) - self.offset_)


@adapter.replaces
def predict(self: Any, X: Any) -> Any:
    return like(X, np.where(on_host(self.decision_function(X)) < 0, -1, 1))
