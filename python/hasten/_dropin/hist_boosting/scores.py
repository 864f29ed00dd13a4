"""Raw predictions, at once or round by round."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble._hist_gradient_boosting.gradient_boosting import BaseHistGradientBoosting

from hasten import _core
from hasten._dropin.adapter import Decline, Reject
from hasten._dropin.hist_boosting.predictors import ensemble_of
from hasten._dropin.validation import require_fitted, validate
from hasten._runtime.device_arrays import on_host
from hasten._runtime.execution import device_of, execute
from hasten._runtime.tables import Data, Doubles

_STOCK = BaseHistGradientBoosting._raw_predict


def require_stock_scores(self: Any) -> None:
    """A fit with a scorer leaves the class's own method on the instance, which is no override."""
    if getattr(self._raw_predict, "__func__", None) is not _STOCK:
        raise Decline("_raw_predict is overridden")


def _encoded(self: Any, X: Any) -> NDArray[Any]:
    """For X with the training columns, this skips the slow set-up of a `ColumnTransformer`."""
    names, categorical = getattr(self, "feature_names_in_", None), self.is_categorical_
    if names is None:
        is_usual = type(X) is np.ndarray and X.shape[1:] == categorical.shape
    else:
        is_usual = hasattr(X, "iloc") and np.array_equal(getattr(X, "columns", ()), names)
    if not is_usual:
        return np.asarray(self._preprocessor.transform(X))
    steps, table = self._preprocessor.named_transformers_, getattr(X, "iloc", X)
    parts = {"encoder": categorical, "numerical": ~categorical}
    return np.hstack(
        [steps[step].transform(table[:, mask]) for step, mask in parts.items() if mask.any()]
    )


def prepared(self: Any, X: Any) -> Any:
    """`_preprocess_X`, except that float32 is not copied."""
    if self._preprocessor is not None:
        return _encoded(self, on_host(X))
    return validate(self, X, reset=False)


def _model_and_data(self: Any, X: Any) -> tuple[_core.Ensemble, Data]:
    if getattr(self, "_in_fit", False):
        # A scorer passes on the bin numbers that it was given.
        X = np.where(
            np.asarray(X) == self._bin_mapper.missing_values_bin_idx_, np.float32("nan"), X
        )
        return ensemble_of(self, self._predictors, lambda nodes: nodes["bin_threshold"]), Data(X)
    require_stock_scores(self)
    require_fitted(self, "_baseline_prediction")
    if not isinstance(getattr(self, "_predictors", None), list):
        raise Reject
    data = Data(prepared(self, X))
    return ensemble_of(self, self._predictors, lambda nodes: nodes["num_threshold"]), data


def _scores(
    model: _core.Ensemble,
    data: Data,
    device: str | None,
    first: int,
    end: int,
    earlier: Doubles | None,
) -> Doubles:
    out = np.empty((data.rows, model.outputs), order="F")
    margins = None if earlier is None else earlier.ravel()
    execute(
        data,
        device,
        lambda context, table: _core.predict_trees(
            context, model, table, first, end, _core.Link.identity, margins, out
        ),
    )
    return out


def raw_scores(self: Any, X: Any) -> Doubles:
    if (
        getattr(self, "_in_fit", False)
        and getattr(self._raw_predict, "__func__", None) is not _STOCK
    ):
        return np.asarray(self._raw_predict(X))  # The running scores, for a built-in scorer.
    model, data = _model_and_data(self, X)
    return _scores(model, data, device_of(X), 0, len(model), None)


def staged_scores(self: Any, X: Any) -> Iterator[Doubles]:
    """The first round runs at once, so that the call is checked and recorded when it is made."""
    model, data = _model_and_data(self, X)
    width = model.outputs

    def stages(scores: Doubles) -> Iterator[Doubles]:
        for end in range(width, len(model) + 1, width):
            scores = (
                scores
                if end == width
                else _scores(model, data, device_of(X), end - width, end, scores)
            )
            yield scores.copy()

    return stages(_scores(model, data, device_of(X), 0, min(width, len(model)), None))
