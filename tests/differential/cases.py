"""A case, drawn from its seed alone."""

import importlib
import inspect
import pkgutil
from dataclasses import dataclass, field, replace

import families
import numpy as np
from data import (
    Data,
    cast,
    draw_classes,
    draw_form,
    draw_numbers,
    draw_type,
    draw_values,
    draw_weights,
)
from draws import Draw
from forms import SPARSE
from recipes import RECIPES
from sklearn.base import is_classifier, is_regressor
from sklearn.utils import get_tags

from hasten._dropin.catalog import CATALOG, FUNCTIONS

ENTRIES = CATALOG | FUNCTIONS
NAMES = sorted(ENTRIES)
for _family in pkgutil.iter_modules(families.__path__):
    importlib.import_module(f"families.{_family.name}")

_METHODS = [
    "aic",
    "apply",
    "bic",
    "decision_function",
    "decision_path",
    "inverse_transform",
    "kneighbors",
    "kneighbors_graph",
    "mahalanobis",
    "predict",
    "predict_joint_log_proba",
    "predict_log_proba",
    "predict_proba",
    "radius_neighbors",
    "radius_neighbors_graph",
    "score",
    "score_samples",
    "staged_decision_function",
    "staged_predict",
    "staged_predict_proba",
    "transform",
]
# One would start processes, and scikit-learn writes beyond the end of the other if it is short.
_NEVER_INVALID = ("n_jobs", "coef_init")
_INVALID = (-1, 0, 1.5, "wrong", np.nan, None, [], True)


@dataclass
class Case:
    seed: int
    name: str
    X: Data
    queries: Data
    y: Data | None = None
    query_targets: Data | None = None
    weights: Data | None = None
    parameters: dict = field(default_factory=dict)
    arguments: tuple = ()
    """Of a function: the names of the fields that it takes."""
    fits: tuple = ("fit",)
    methods: dict = field(default_factory=dict)
    """Those called on the queries, and their options."""
    is_fitted_by_hasten: bool = True
    """Whose model the methods are called on."""
    has_labels: bool = False
    threads: int = 1
    fitting_parameters: dict = field(default_factory=dict)
    """Those that scikit-learn's model has in place of the case's own, until it is fitted."""
    model_edits: tuple = ()
    """Functions that change scikit-learn's copy of a fitted model before it is queried."""
    stock_patches: tuple = ()
    """Triples of an owner, a name and what stands there while scikit-learn runs."""

    @property
    def recipe(self):
        return RECIPES[self.name]

    @property
    def subject(self):
        return getattr(importlib.import_module(ENTRIES[self.name].module), self.name)

    @property
    def shape(self):
        return self.X.values.shape

    def __str__(self):
        shown = ["X", "y", "weights", "parameters", "fits", "queries", "methods"]
        parts = (f"{name}={getattr(self, name)}" for name in shown if getattr(self, name))
        return " ".join(f"{self.seed}: {self.name}, {', '.join(parts)}".split())

    @property
    def parts(self):
        return {name: part for name, part in vars(self).items() if isinstance(part, Data)}

    def mapped(self, change):
        """With each table and vector changed."""
        return replace(self, **{name: change(part) for name, part in self.parts.items()})

    def with_parameters(self, **others):
        return replace(self, parameters=self.parameters | others)


def name_of(seed):
    return NAMES[seed % len(NAMES)]


def _draw_data(draw, seed, name, model):
    recipe = RECIPES[name]
    rows = draw.mostly(draw.pick(8, 13, 21, 32, 47, 65), 1, 2, 3, 5, 130, 300, otherwise=0.2)
    columns = draw.mostly(draw.pick(2, 3, 4, 5, 8, 9), 1, 1, 17, 33, 70)
    rows, columns = min(rows, recipe.most_rows), min(columns, recipe.most_columns)
    sparse_share = 0.25 if model is None or get_tags(model).input_tags.sparse else 0.03
    form, dtype = draw_form(draw, sparse_share), draw_type(draw)
    values, traits, signal = draw_values(
        draw, rows + draw.pick(1, 4, 11, 35), columns, form in SPARSE, recipe.prepare
    )
    first = draw.mostly(rows, 0)
    queries = Data(
        cast(values[first:], draw.mostly(dtype, draw_type(draw))),
        draw.mostly(form, draw_form(draw, sparse_share), otherwise=0.4),
    )
    if queries.values.dtype.kind == "f" and draw.chance(0.03):
        queries.values[-1, -1] = draw.pick(np.nan, np.inf, np.finfo(queries.values.dtype).max / 4)
    case = Case(seed, name, Data(cast(values[:rows], dtype), form, traits), queries)
    if model is None or is_classifier(model) or is_regressor(model):
        make = draw_classes if model is not None and is_classifier(model) else draw_numbers
        case.has_labels = make is draw_classes
        y = make(draw, signal, draw.pick(*recipe.outputs))
        case.y, case.query_targets = y.holding(y.values[:rows]), Data(y.values[first:])
    return case


def _draw_calls(draw, case, model):
    if "sample_weight" in inspect.signature(model.fit).parameters and draw.chance(0.35):
        case.weights = draw_weights(draw, case.shape[0])
    fits = [(name,) for name in ("fit_transform", "fit_predict") if hasattr(type(model), name)]
    if hasattr(model, "partial_fit"):
        fits += [("partial_fit",), ("partial_fit",) * 2, ("fit", "partial_fit")]
    case.fits = draw.mostly(("fit",), ("fit", "fit"), *fits, *fits, otherwise=0.4 if fits else 0.1)
    methods = [name for name in _METHODS if hasattr(type(model), name)]
    case.methods = {str(name): {} for name in draw.permutation(methods)[:2]}
    case.is_fitted_by_hasten = draw.chance(0.7)


def draw_case(seed):
    draw, name = Draw(seed), name_of(seed)
    subject = getattr(importlib.import_module(ENTRIES[name].module), name)
    model = subject() if name in CATALOG else None
    case = _draw_data(draw, seed, name, model)
    if model is not None:
        _draw_calls(draw, case, model)
    case.threads = draw.mostly(1, 3, otherwise=0.1)
    case.recipe.complete(draw, case)

    known = inspect.signature(subject).parameters
    if "random_state" in known:
        state = np.random.RandomState(seed) if draw.chance(0.15) else draw.mostly(seed, None)
        case.parameters["random_state"] = state
    if model is not None:  # Versions differ in their parameters.
        case.parameters = {key: value for key, value in case.parameters.items() if key in known}
    options = [
        key for key, each in known.items() if each.kind == each.KEYWORD_ONLY or model is not None
    ]
    if (options := [key for key in options if key not in _NEVER_INVALID]) and draw.chance(0.04):
        case.parameters[draw.pick(*options)] = draw.pick(*_INVALID)
    return case
