"""The differences that docs/answers.md states for every family."""

import re
from dataclasses import replace

import numpy as np
from flattening import is_real
from recipes import called

_LAYOUT_REFUSED = re.compile(
    "Buffer dtype mismatch, expected '(const )?int|not C-contiguous|is read-only|32-bit integer ind"
    "|np.int64 index|Big-endian buffer|No matching signature"
)


@called("documented: duplicate entries are summed")
def _summed_duplicates(trial):
    if "duplicated csr" not in (trial.case.X.form, trial.case.queries.form):
        return None
    return trial.case.mapped(
        lambda data: replace(data, form=data.form.replace("duplicated csr", "csr_matrix"))
    )


@called("documented: takes a layout that scikit-learn cannot")
def _plain_layout(trial):
    if not _LAYOUT_REFUSED.search(trial.stock.error or ""):
        return None

    def plain(data):
        is_table = data.values.ndim > 0
        form = "csr_matrix" if data.is_sparse else "rows" if is_table else data.form
        return data if "frame" in data.form or data.form == "nullable" else replace(data, form=form)

    return trial.case.mapped(plain)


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


AMENDMENTS = (_summed_duplicates, _plain_layout, _without_non_finite)
