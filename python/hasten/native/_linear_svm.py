from typing import Any

from hasten import _core
from hasten._runtime.libraries import connect_lapack
from hasten._runtime.tables import Data, doubles
from hasten.native._examples import class_numbers, fit_examples, seed_list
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
    `joint` Crammer and Singer's; two classes otherwise have one score, the second's. With
    `n_classes=0` it is a regression's error beyond `epsilon`. The intercept over its scaling is
    penalised too; with None there is none. `tol` is on the dual's conditions if `dual` or not
    `squared`, and otherwise on the gradient's norm, relative to that at zero.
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
        seed_list([seed])[0],
    )
    connect_lapack()
    targets = class_numbers(y) if n_classes else y
    found = fit_examples(
        Data(X),
        targets,
        sample_weight,
        device,
        lambda on, rows: _core.fit_linear_svm(on, rows, *options),
    )
    return LinearFit(*_fields(found))
