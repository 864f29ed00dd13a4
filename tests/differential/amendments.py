"""The differences that docs/answers.md states for every family."""

import re
from dataclasses import replace

import numpy as np
import scipy.sparse as sp
from data import Data
from flattening import is_real
from forms import ANY_SHAPE, WRONG
from recipes import called

_LAYOUTS = ("columns", "strided", "backwards", "big-endian", "unaligned", "read-only")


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
    vars(model).update({k: type(v)(v.tocoo()) for k, v in vars(model).items() if sp.issparse(v)})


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


def _plain(case, name, reads_strings):
    data = getattr(case, name)
    if data.form in WRONG or (name in ("y", "query_targets") and case.has_labels):
        return replace(data, form="rows") if data.form in _LAYOUTS else data
    if data.is_sparse:
        return replace(data, form="csc_array" if "csc" in data.form else "csr_matrix")
    if data.values.ndim == 0:
        return Data(np.full(case.shape[0], data.values))
    if data.form == "strings" and data.values.dtype != bool and reads_strings:
        return Data(data.build().astype(float))
    is_plain = data.form in _LAYOUTS or (name == "weights" and data.form in ANY_SHAPE)
    return replace(data, form="rows") if is_plain else data


@called("documented: scikit-learn's answer for the plain form of the input")
def in_plain_form(trial):
    case, error = trial.case, trial.stock.error
    # A frame lends its values read-only, and these would write to them.
    copies = {key: True for key in ("copy", "copy_X", "copy_x") if key in case.parameters}
    parts = {name: _plain(case, name, not error or trial.stock.is_accident) for name in case.parts}
    case = replace(case, fitting_parameters=case.fitting_parameters | copies, **parts)
    plain = replace(trial, stock=trial.rerun(case := edited(case, _narrow_indices)))
    before, after = trial.differences(), plain.differences()
    has_shrunk = any(
        8 * plain.gap(name, plain.ours, plain.stock) < trial.gap(name, trial.ours, trial.stock)
        for name in before
    )
    is_nearer = (after < before or (after == before and has_shrunk)) and not plain.other_types()
    return case if is_nearer or (error and not plain.stock.error) else None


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


AMENDMENTS = (_summed_duplicates, in_plain_form, _without_non_finite)
