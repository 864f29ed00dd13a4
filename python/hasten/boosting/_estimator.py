"""What the three estimators share: XGBoost's parameters, the fit, and the fitted attributes."""

import contextlib
import functools
import inspect
import json
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

import hasten._runtime.libraries  # noqa: F401 (it registers with threadpoolctl)
from hasten._record import ActiveCall
from hasten._runtime.device_arrays import like
from hasten._runtime.execution import cpu_if_absent
from hasten.boosting._booster import (
    PICKLE_FORMAT,
    Booster,
    Source,
    booster_of,
    require_known_format,
)
from hasten.boosting._callbacks import EvalsLog
from hasten.boosting._inputs import Inputs
from hasten.boosting._objectives import Objective
from hasten.boosting._rows import Given, numeric_targets
from hasten.boosting._settings import RULES, checked, placed
from hasten.boosting._training import Training, settings_after

if TYPE_CHECKING:
    from typing import Self

IterationRange = tuple[int, int] | None


class Task(NamedTuple):
    """What an estimator makes of the targets."""

    objective: str
    encode: Callable[[Any], NDArray[Any]]
    fitted: Mapping[str, Any] = {}
    attributes: Mapping[str, str | None] = {}
    """For the model file."""


class BoostingModel(BaseEstimator):  # type: ignore[misc]
    """The parameters are those of XGBoost's estimators, and None means XGBoost's default.

    Others of XGBoost's, such as `quantile_alpha`, may be given by keyword. A parameter or a value
    that Hasten does not support makes `fit` raise a ValueError that names it.
    """

    _kind: str
    _default_objective: str

    def __init__(
        self,
        *,
        objective: str | Callable[..., Any] | None = None,
        n_estimators: int | None = None,
        learning_rate: float | None = None,
        max_depth: int | None = None,
        max_leaves: int | None = None,
        max_bin: int | None = None,
        grow_policy: str | None = None,
        gamma: float | None = None,
        min_child_weight: float | None = None,
        max_delta_step: float | None = None,
        reg_alpha: float | None = None,
        reg_lambda: float | None = None,
        subsample: float | None = None,
        sampling_method: str | None = None,
        colsample_bytree: float | None = None,
        colsample_bylevel: float | None = None,
        colsample_bynode: float | None = None,
        feature_weights: Any = None,
        random_state: int | np.random.RandomState | np.random.Generator | None = None,
        monotone_constraints: Mapping[str, int] | Sequence[int] | str | None = None,
        interaction_constraints: Sequence[Sequence[str | int]] | str | None = None,
        missing: float = np.nan,
        enable_categorical: bool = True,
        feature_types: Sequence[str] | None = None,
        max_cat_to_onehot: int | None = None,
        max_cat_threshold: int | None = None,
        base_score: float | Sequence[float] | None = None,
        scale_pos_weight: float | None = None,
        eval_metric: str | Callable[..., float] | Sequence[Any] | None = None,
        early_stopping_rounds: int | None = None,
        callbacks: Sequence[Any] | None = None,
        importance_type: str | None = None,
        device: str | None = None,
        n_jobs: int | None = None,
        verbosity: int | None = None,
        validate_parameters: bool | None = None,
        booster: str | None = None,
        tree_method: str | None = None,
        num_parallel_tree: int | None = None,
        multi_strategy: str | None = None,
        **kwargs: Any,
    ) -> None:
        self.__dict__.update({name: value for name, value in locals().items() if name in RULES})
        if kwargs:
            self.kwargs = kwargs

    @classmethod
    def _get_param_names(cls) -> list[str]:
        """A subclass's constructor may pass the parameters that it does not name on to ours."""
        names: set[str] = set()
        for base in cls.__mro__[: cls.__mro__.index(BoostingModel) + 1]:
            if "__init__" in vars(base):
                parameters = list(inspect.signature(base.__init__).parameters.values())[1:]  # type: ignore[misc]
                names.update(
                    p.name for p in parameters if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)
                )
                if not any(p.kind == p.VAR_KEYWORD for p in parameters):
                    break
        return sorted(names)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return dict(super().get_params(deep)) | getattr(self, "kwargs", {})

    def set_params(self, **params: Any) -> "Self":
        own = self._get_param_names()
        others = {
            name: params.pop(name) for name in list(params) if name.partition("__")[0] not in own
        }
        if others:
            self.kwargs = getattr(self, "kwargs", {}) | others
        super().set_params(**params)
        return self

    def _parameters(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name in RULES} | getattr(
            self, "kwargs", {}
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        tags.target_tags.required = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_booster")

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_format": PICKLE_FORMAT}

    def __setstate__(self, state: dict[str, Any]) -> None:
        require_known_format(state["_format"])
        BoostingModel.__init__(self)  # For the parameters that are newer than the pickle.
        self.__dict__.update({name: value for name, value in state.items() if name != "_format"})

    @contextlib.contextmanager
    def _call(self, method: str) -> Iterator[None]:
        given = self._parameters()
        n_jobs = given.get("nthread") if given["n_jobs"] is None else given["n_jobs"]
        with (
            ActiveCall(self, f"Boosting{self._kind.title()}", method) as call,
            placed(given["device"], n_jobs),
            contextlib.nullcontext()
            if method == "fit" or not given["device"]
            else cpu_if_absent(call),
        ):
            yield

    def _settings_after(self, earlier: Booster | None) -> dict[str, Any]:
        return settings_after(earlier, self._parameters())

    def _task(self, y: Any, settings: dict[str, Any], earlier: Booster | None) -> Task:
        objective = settings["objective"]
        return Task(
            objective if isinstance(objective, str) else self._default_objective,
            numeric_targets,
        )

    def _completed(self, given: Given, is_watched: bool) -> Given:
        """With what X itself says of its rows."""
        return given

    def _fit(
        self, inputs: Inputs, verbose: bool | int | None, xgb_model: Any, feature_weights: Any
    ) -> "Self":
        if inputs.y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None"
            )
        with self._call("fit"):
            earlier = booster_of(xgb_model)
            settings = self._settings_after(earlier)
            if feature_weights is not None:
                if settings["feature_weights"] is not None:
                    raise ValueError("feature_weights is given both to the constructor and to fit")
                settings["feature_weights"] = feature_weights
            task = self._task(inputs.y, settings, earlier)
            objective = Objective(task.objective, settings)
            fit = Training(settings, objective, inputs, earlier, verbose)
            booster = fit.run(task.encode, type(self).__name__)
        booster.set_attr(
            **task.attributes, scikit_learn=json.dumps({"_estimator_type": self._kind})
        )
        self._replace_fitted(
            _booster=booster, **task.fitted, **({"evals_result_": fit.log} if fit.log else {})
        )
        return self

    def _replace_fitted(self, **fitted: Any) -> None:
        """In one step, which an interrupt cannot part."""
        self.__dict__ = {
            name: value for name, value in vars(self).items() if name != "evals_result_"
        } | fitted

    def get_booster(self) -> Booster:
        check_is_fitted(self)
        booster: Booster = self._booster
        return booster

    def save_model(self, fname: str | os.PathLike[str]) -> None:
        """Writes XGBoost's JSON if the name ends in ".json", and otherwise its UBJSON."""
        self.get_booster().save_model(fname)

    def load_model(self, fname: Source) -> None:
        """Reads a model that XGBoost or Hasten saved, from a path or from bytes."""
        booster = Booster(model_file=fname)
        with contextlib.suppress(json.JSONDecodeError, AttributeError, RecursionError):
            kind = json.loads(booster.attr("scikit_learn") or "{}").get(
                "_estimator_type", self._kind
            )
            if kind != self._kind:
                raise TypeError(
                    f"the file holds a {kind}, which cannot be loaded into a {self._kind}"
                )
        self._replace_fitted(
            _booster=booster, objective=booster._model.objective, **self._loaded(booster)
        )

    def _loaded(self, booster: Booster) -> dict[str, Any]:
        return {}

    def _rounds(self, iteration_range: IterationRange) -> tuple[int, int]:
        first, end = (0, 0) if iteration_range is None else iteration_range
        return first, end or getattr(self.get_booster(), "best_iteration", -1) + 1

    def _reading(self, checks_names: bool) -> dict[str, Any]:
        return {
            "missing": checked("missing", self.missing),
            "owner": type(self).__name__,
            "checks_names": checks_names,
        }

    def _scores(
        self,
        X: Any,
        method: str,
        raw: bool,
        checks_names: bool,
        base_margin: Any,
        iteration_range: IterationRange,
    ) -> NDArray[np.float32]:
        with self._call(method):
            return self.get_booster()._scores(
                X, raw, self._rounds(iteration_range), base_margin, **self._reading(checks_names)
            )

    def predict(
        self,
        X: Any,
        *,
        output_margin: bool = False,
        validate_features: bool = True,
        base_margin: Any = None,
        iteration_range: IterationRange = None,
    ) -> Any:
        """By default, the rounds after `best_iteration` are left out."""
        scores = self._scores(
            X, "predict", output_margin, validate_features, base_margin, iteration_range
        )
        return like(X, self.get_booster()._shaped(scores, output_margin))

    def apply(self, X: Any, iteration_range: IterationRange = None) -> Any:
        """The number of the leaf that each row reaches in each tree."""
        with self._call("apply"):
            return self.get_booster()._leaves(
                X, self._rounds(iteration_range), **self._reading(True)
            )

    def shap_values(
        self, X: Any, *, interactions: bool = False, iteration_range: IterationRange = None
    ) -> Any:
        """Each feature's part in each raw score, and last the expected score.

        The shapes are those of XGBoost's `pred_contribs`, or of its `pred_interactions`.
        """
        with self._call("shap_values"):
            return self.get_booster()._shap_values(
                X, bool(interactions), self._rounds(iteration_range), **self._reading(True)
            )

    def evals_result(self) -> EvalsLog:
        """For each set of `eval_set` and each metric, the value after every round."""
        check_is_fitted(self)
        if not hasattr(self, "evals_result_"):
            raise ValueError("there are no results, because the fit had no eval_set")
        log: EvalsLog = self.evals_result_
        return log

    def get_num_boosting_rounds(self) -> int:
        return int(checked("n_estimators", self.n_estimators))

    @property
    def best_iteration(self) -> int:
        return self.get_booster().best_iteration

    @property
    def best_score(self) -> float:
        return self.get_booster().best_score

    @property
    def feature_importances_(self) -> NDArray[np.float32]:
        """By `importance_type`, as shares of their sum."""
        values = self.get_booster()._importances(self.importance_type)
        return np.asarray(values / (values.sum() or 1), np.float32)

    @property
    def intercept_(self) -> NDArray[np.float32]:
        """The base scores."""
        return np.array(self.get_booster()._model.base_scores, np.float32)

    @property
    def n_features_in_(self) -> int:
        return self.get_booster().num_features()

    @property
    def feature_names_in_(self) -> NDArray[Any]:
        if (names := self.get_booster().feature_names) is None:
            raise AttributeError("feature_names_in_ is defined only after a fit on a frame")
        return np.array(names, object)


Model = TypeVar("Model", bound=type[BoostingModel])


def with_default_objective(name: str, **others: Any) -> Callable[[Model], Model]:
    """For a public estimator. scikit-learn reads the defaults from the constructor's signature."""

    def decorate(cls: Model) -> Model:
        cls.__init__ = functools.partialmethod(BoostingModel.__init__, objective=name, **others)  # type: ignore[method-assign,assignment]
        cls.__doc__ = f"{cls.__doc__}\n\n    {BoostingModel.__doc__}"
        cls._default_objective, cls.__module__ = name, "hasten.boosting"
        return cls

    return decorate
