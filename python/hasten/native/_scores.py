from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from hasten import _core
from hasten._runtime.device_arrays import export
from hasten._runtime.execution import execute
from hasten._runtime.tables import Data, floats, member_of, whole_numbers


class ScoringModel:
    """Gives each row a score for each row of `matrix`, plus that score's offset.

    The score is `x @ coefficients`, with x made `x > threshold` if one is given. With `variances`
    the matrix holds means, and the score is the log density of independent normal features. With
    `sizes` it holds a term for each category, laid out as by `category_counts`, and the score is
    their sum. If `binary`, the one score is the log odds of the second of two classes.
    """

    def __init__(
        self,
        matrix: Any,
        offsets: Any,
        *,
        binary: bool = False,
        threshold: float | None = None,
        variances: Any = None,
        sizes: Any = None,
    ) -> None:
        matrix = np.atleast_2d(floats(matrix))
        self._scores, self._binary = len(matrix), bool(binary)
        self._model = _core.ScoringModel(
            matrix,
            np.full(len(matrix), offsets, np.float64),
            self._binary,
            None if threshold is None else float(threshold),
            None if variances is None else floats(variances),
            None if sizes is None else whole_numbers(sizes, np.int64, "sizes"),
        )

    def predict(
        self,
        X: Any,
        *,
        output: str = "scores",
        dtype: DTypeLike = np.float64,
        device: str | None = None,
    ) -> Any:
        """The "scores", or each class's "probabilities" or "log_probabilities"."""
        data, kind = Data(X), member_of(_core.Prediction, output, "output")
        width = 2 if self._binary and output != "scores" else self._scores
        out = data.empty((data.rows, width), dtype)
        execute(
            data,
            device,
            lambda context, table: self._model.predict(context, table, kind, export(out)),
        )
        return out

    def classify(self, X: Any, *, device: str | None = None) -> Any:
        """The number of the first class of the highest probability."""
        data = Data(X)
        out = data.empty((data.rows,), np.int32)
        execute(
            data, device, lambda context, table: self._model.classify(context, table, export(out))
        )
        return out
