from typing import Any

from hasten import _core
from hasten._runtime.blocks import execute_blocks
from hasten._runtime.libraries import connect_lapack
from hasten._runtime.tables import Data, doubles
from hasten.native._linear import LinearFit, _fields


def fit_linear_svm(
    X: Any,
    y: Any,
    n_classes: int,
    sample_weight: Any = None,
    *,
    class_weights: Any = None,
    C: float = 1.0,
    epsilon: float = 0.0,
    squared: bool = True,
    l1: bool = False,
    dual: bool = False,
    joint: bool = False,
    intercept_scaling: float | None = 1.0,
    tol: float = 1e-4,
    max_iter: int = 1000,
    seed: int = 0,
    device: str | None = None,
) -> LinearFit:
    """Minimises `|w|² / 2`, or with `l1` `|w|₁`, plus `C` times the summed loss.

    Labels count from zero, and the loss is the hinge of each class against the rest, or with
    `joint` Crammer and Singer's. With no classes it is the error beyond `epsilon`. The intercept
    over its scaling is penalised too; with None there is none. `dual` picks the stopping rule.
    """
    options = (
        int(n_classes),
        doubles(class_weights),
        float(C),
        float(epsilon),
        bool(squared),
        bool(l1),
        bool(dual),
        bool(joint),
        float(intercept_scaling or 0),
        float(tol),
        int(max_iter),
        int(seed),
    )
    connect_lapack()
    found = execute_blocks(
        Data(X), device, lambda on, rows: _core.fit_linear_svm(on, rows, *options), sample_weight, y
    )
    return LinearFit(*_fields(found))
