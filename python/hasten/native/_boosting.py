from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from hasten._runtime.attributes import computed_once
from hasten._runtime.device_arrays import on_host
from hasten._runtime.spread import SpreadRows
from hasten._runtime.tables import is_sparse
from hasten.native._tree_model import TreeModel, read_model

if TYPE_CHECKING:
    from hasten.boosting import Booster


@dataclass(frozen=True, eq=False)
class LabelledRows:
    """Rows whose metrics `fit_booster` records. The fields are as its arguments."""

    X: Any
    y: Any
    sample_weight: Any = None
    _: KW_ONLY
    base_margin: Any = None
    group: Any = None

    def _parts(self) -> tuple[Any, ...]:
        y, weights, group = map(_without_column, (self.y, self.sample_weight, self.group))
        return self.X, y, weights, self.base_margin, group


def _without_column(values: Any) -> Any:
    values = values.toarray() if is_sparse(values) else on_host(values)
    return np.ravel(values) if np.shape(values)[1:] == (1,) else values


@dataclass(frozen=True, eq=False)
class BoosterFit:
    booster: "Booster"
    """It writes XGBoost's files, and can be continued."""
    metrics: list[dict[str, list[float]]]
    """For each watched set and metric, the value after every round."""

    @computed_once
    def model(self) -> TreeModel:
        """The booster's trees, as they were when this was first read."""
        return read_model(bytes(self.booster.save_raw())).model


def fit_booster(
    X: Any,
    y: Any,
    sample_weight: Any = None,
    *,
    base_margin: Any = None,
    group: Any = None,
    watched: Sequence[LabelledRows] = (),
    start: "Booster | None" = None,
    device: str | None = None,
    **parameters: Any,
) -> BoosterFit:
    """Boosted trees, with the parameters of `hasten.boosting`'s estimators.

    The default `objective` is "reg:squarederror". y holds numbers: for classes from 0 on, and
    "multi:softprob" needs their `num_class`. `group` has the size of each query, and then a weight
    is that of a query. The rounds are added to a copy of `start`, if that is given. If X is
    spread over ranks, the watched sets must be too.
    """
    # Every patched program imports this module, and few of them boost.
    from hasten.boosting._booster import booster_of
    from hasten.boosting._inputs import SpreadInputs, WholeInputs
    from hasten.boosting._objectives import Objective
    from hasten.boosting._rows import Given, numeric_targets
    from hasten.boosting._settings import placed
    from hasten.boosting._training import Training, settings_after

    if y is None or any(rows.y is None for rows in watched):
        raise ValueError("y must not be None")
    earlier = booster_of(start)
    settings = settings_after(earlier, parameters)
    name = settings["objective"] if isinstance(settings["objective"], str) else "reg:squarederror"
    training = LabelledRows(X, y, sample_weight, base_margin=base_margin, group=group)
    sets = Given(*training._parts()), [Given(*rows._parts()) for rows in watched]
    inputs = SpreadInputs(*sets) if isinstance(X, SpreadRows) else WholeInputs(*sets)
    with placed(device, settings["n_jobs"]):
        fit = Training(settings, Objective(name, settings), inputs, earlier, verbose=False)
        booster = fit.run(numeric_targets, "the model")
    return BoosterFit(booster, [fit.log.get(f"validation_{k}", {}) for k in range(len(watched))])
