import warnings
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.ensemble._iforest import _average_path_length
from sklearn.tree import ExtraTreeRegressor
from sklearn.utils import check_random_state

from hasten import _core, native
from hasten._dropin.adapter import Adapter, Decline, Reject, bypassing
from hasten._dropin.adapters.forest import threads_of
from hasten._dropin.forest import growth
from hasten._dropin.forest.isolation import isolation_scores
from hasten._dropin.validation import checked_weights, validate
from hasten._dropin.versions import GROWS_TREES_AS_HASTEN, fitting
from hasten._fallback import outside_level
from hasten._runtime.device_arrays import like, on_host
from hasten._runtime.execution import execute_on_host
from hasten._runtime.random import restored_if_failing
from hasten._runtime.tables import Data, doubles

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
    if weights is not None and not self.bootstrap and np.count_nonzero(weights) < drawn:
        raise Reject
    if drawn >= 2**31 or not GROWS_TREES_AS_HASTEN:
        raise Decline("a tree has 2^31 rows or more, or scikit-learn is older than 1.9")
    self.max_samples_ = self._max_samples = drawn
    self._n_samples, self._max_features, self._sample_weight = rows, max(1, int(features)), weights


def _grow(self: Any, data: Data, y: Any, seeds: Any) -> None:
    template, weights = self._make_estimator(append=False), self._sample_weight
    targets = growth.Targets(y[:, None], False, y[:, None], [], np.empty(0, np.int64))

    def receive(features: Any, random_state: int, grown: growth.GrownTree) -> None:
        if self.verbose > 1:
            number, total = len(self.estimators_) + len(seeds) - self.n_estimators + 1, len(seeds)
            print(
                f"Building estimator {number} of {total} for this parallel run (total {total})..."
            )
        tree = object.__new__(ExtraTreeRegressor)
        vars(tree).update(vars(template), random_state=random_state)
        growth.adopt(tree, grown, self._max_features, targets)
        self.estimators_.append(tree)
        self.estimators_features_.append(features)

    chances = None if weights is None else doubles(weights / weights.sum())
    sampling = int(self._max_samples), self._max_features, bool(self.bootstrap), chances
    rest = template.max_depth, seeds.astype(np.uint32), receive
    self._seeds = seeds
    execute_on_host(lambda on: _core.grow_isolation_forest(on, data.table(on), y, *sampling, *rest))


@adapter.replaces
@bypassing("_fit _get_estimator _make_estimator _validate_estimator _validate_y")
@fitting
def fit(self: Any, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
    X = validate(self, X, reset=True, **_INPUT)
    _set_sizes(self, X, None if sample_weight is None else checked_weights(sample_weight, X))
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
            seeds = check_random_state(self.random_state).randint(2**31 - 1, size=self.n_estimators)
            _grow(self, data, noise, seeds[kept:])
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
