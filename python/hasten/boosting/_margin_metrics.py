"""A named metric of scores that have already been computed."""

import numpy as np

from hasten import _core
from hasten._runtime.execution import execute
from hasten._runtime.tables import Data
from hasten.boosting._objectives import Objective, metric_named
from hasten.boosting._rows import Given, Rows, numeric_targets, rows_of


def scored_rows(given: Given, scores: object, count: int) -> Rows:
    """The scores stand in as the margins of a model without trees."""
    data = Data(np.zeros((count, 1), np.float32))
    return rows_of(given._replace(base_margin=scores), data, numeric_targets)


def metric_of(rows: Rows, objective: Objective, name: str) -> float:
    parameters = _core.BoostingParameters()
    objective.take_targets(rows.labels.shape[1:])
    objective.configure(parameters.objective)

    def measure(context: _core.Context, _: _core.Table) -> float:
        trainer = _core.Trainer(context, [rows.borrowed(context, 1)], parameters)
        trainer.start(_core.Ensemble(_core.Rules.xgboost, 1, [0]))
        return trainer.measure(0, metric_named(name, _core.Link.identity))

    assert isinstance(rows.data, Data)
    return execute(rows.data, "cpu", measure)
