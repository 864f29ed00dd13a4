"""The differences that docs/answers.md states for every family."""

import re
from dataclasses import replace

import numpy as np
import scipy.sparse as sp
from flattening import is_real
from recipes import called

_LAYOUT_REFUSED = re.compile(
    "Buffer dtype mismatch, expected '(const )?int|not C-contiguous|is read-only|32-bit integer ind"
    "|np.int64 index|Big-endian buffer|No matching signature"
)


_PLAIN = (
    dict.fromkeys(
        ["columns", "strided", "backwards", "big-endian", "unaligned", "read-only"], "rows"
    )
    | dict.fromkeys(["64-bit csr", "read-only csr"], "csr_matrix")
    | {"64-bit csc": "csc_array"}
)


def edited(case, edit):
    return replace(case, model_edits=(*case.model_edits, edit))


def _is_narrow(values):
    return (is_real(values) or sp.issparse(values)) and values.dtype.char in "ef"


def _widen_model(model):
    vars(model).update({k: v.astype(float) for k, v in vars(model).items() if _is_narrow(v)})


def in_float64(case):
    """With the same values."""

    def widened(data):
        is_narrow = _is_narrow(data.values) and data.form != "strings"
        return data.holding(data.values.astype(float)) if is_narrow else data

    return edited(case.mapped(widened), _widen_model)


def _sum_duplicates(model):
    if sp.issparse(points := getattr(model, "_fit_X", None)):
        model._fit_X = type(points)(points.tocoo())


def _narrow_indices(model):
    for X in filter(sp.issparse, vars(model).values()):
        X.indices, X.indptr = X.indices.astype(np.int32), X.indptr.astype(np.int32)


@called("documented: duplicate entries are summed")
def _summed_duplicates(trial):
    if "duplicated csr" not in (trial.case.X.form, trial.case.queries.form):
        return None
    case = trial.case.mapped(
        lambda data: replace(data, form=data.form.replace("duplicated csr", "csr_matrix"))
    )
    return edited(case, _sum_duplicates)


@called("documented: takes a layout that scikit-learn cannot")
def plain_layout(trial):
    if not _LAYOUT_REFUSED.search(trial.stock.error or ""):
        return None

    def plain(data):
        is_odd = data.values.ndim > 0 and data.form in _PLAIN
        return replace(data, form=_PLAIN[data.form]) if is_odd else data

    # A frame lends its values read-only, and these would write to them.
    copies = {key: True for key in ("copy", "copy_X", "copy_x") if key in trial.case.parameters}
    case = replace(trial.case, fitting_parameters=trial.case.fitting_parameters | copies)
    return edited(case.mapped(plain), _narrow_indices)


@called("documented: of two faults, names the other")
def _without_non_finite(trial):
    """Kernels look for NaN as they compute, and so after all other checks."""
    if not (trial.ours.error and re.search("Input (X )?contains", trial.stock.error or "")):
        return None

    def finite(data):
        if not is_real(data.values):
            return data
        return data.holding(
            np.where(np.abs(data.values) < 3e38, data.values, 1).astype(data.values.dtype)
        )

    return replace(trial.case, X=finite(trial.case.X), queries=finite(trial.case.queries))


AMENDMENTS = (_summed_duplicates, plain_layout, _without_non_finite)
