"""`enet_path` and `lasso_path`, which scikit-learn's own estimators also call."""

import sys
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.linear_model._base import _check_precomputed_gram_matrix
from sklearn.linear_model._coordinate_descent import _alpha_grid
from sklearn.utils.validation import check_random_state

from hasten import native
from hasten._dropin.adapter import Adapter, Decline, Reject
from hasten._dropin.adapters.elastic_net import refuse_short_start, routine_for, warn_of_fits
from hasten._dropin.draws import given_back_on_fallback
from hasten._dropin.targets import numeric_targets
from hasten._dropin.validation import validate_weights, validate_width
from hasten._dropin.versions import QUIRKS, descent
from hasten._runtime.device_arrays import on_host
from hasten._runtime.tables import is_sparse

adapter = Adapter(parameters="")
_EXTRAS: dict[str, Any] = {
    "X_offset": None,
    "X_scale": None,
    "sample_weight": None,
    "tol": 1e-4,
    "max_iter": 1000,
    "random_state": None,
    "selection": "cyclic",
} | descent.SWITCHES


def draw_path_seeds(random_state: Any, lengths: list[int], needed: bool) -> list[int]:
    """One for each fit. Each path opens the generator anew, and a shared one advances anyway."""
    if not needed and isinstance(random_state, Integral):
        return []
    seeds = [check_random_state(random_state).randint(0, 2**31 - 1, size) for size in lengths]
    return [*np.concatenate(seeds)] if needed else []


def falling(alphas: Any) -> Any:
    given = np.asarray(alphas)
    if given.ndim != 1 or given.dtype.kind not in "fiu" or given.size == 0:
        raise Reject("alphas is not a list of numbers")
    if not 0 <= given.min() <= given.max() < np.inf:
        raise Reject("an alpha is negative, or not finite")
    return np.sort(given)[::-1]


def grid(X: Any, y: Any, weights: Any, eps: float, count: Any, options: dict[str, Any]) -> Any:
    """Strengths that are relative to the least at which a fit with these options is all zeros."""
    if eps > 1:
        raise Decline("with eps above 1, the grid of alphas rises")
    strengths = np.geomspace(1, eps, count)
    if descent.GRID_KNOWS_POSITIVE or not options["positive"]:
        return strengths
    # scikit-learn's grid starts where it would if coefficients could be negative.
    free, held = (
        native.fit_elastic_net_path(
            X,
            y,
            1,
            weights,
            relative=True,
            fit_intercept=options["fit_intercept"],
            positive=positive,
            max_iter=1,
        ).strengths.item()
        for positive in (False, True)
    )
    if held <= np.finfo(np.float64).resolution < free:
        raise Decline("no coefficient can be positive, and scikit-learn's grid ignores that")
    return strengths * (free / held)


def _is_centred(X: Any, y: Any, weights: Any, extras: dict[str, Any]) -> bool:
    """Whether a sparse X comes with its means, beside a centred y."""
    if not is_sparse(X) or extras["X_offset"] is None:
        return False
    if extras["X_scale"] is None or np.shape(extras["X_offset"]) != X.shape[1:]:
        raise Reject("X_offset has another shape than a row, or X_scale is missing")
    offsets = np.asarray(extras["X_offset"]) / extras["X_scale"]
    if not offsets.any():
        return False
    rounding = np.sqrt(np.finfo(X.dtype).eps)
    for values, means in ((X, offsets), (y.reshape(len(y), -1), 0)):
        found = native.summarize(values, weights, device="cpu")
        if not (abs(found.mean - means) <= rounding * (found.std + abs(found.mean))).all():
            raise Decline("X_offset is not the mean of X, or y is not centred")
    return True


def _products(X: Any, y: Any, precompute: Any, Xy: Any, checks: bool) -> tuple[Any, Any, bool]:
    """The given Gram matrix and Xy as far as scikit-learn keeps them, and whether it has one."""
    if type(precompute) not in (bool, str, np.ndarray):
        raise Reject("precompute is neither a flag nor a NumPy array")
    is_read = checks or descent.MAKES_GRAM_WITHOUT_CHECKS or is_sparse(X) or y.ndim == 2
    if not is_read and (precompute is True or isinstance(precompute, str)):
        raise Reject("without checks, precompute must be False or a matrix")
    columns = X.shape[1]
    gram = precompute if isinstance(precompute, np.ndarray) and not is_sparse(X) else None
    has_gram = gram is not None or (
        not is_sparse(X) and (X.shape[0] > columns if isinstance(precompute, str) else precompute)
    )
    if Xy is not None:
        Xy = np.asarray(Xy)
        if Xy.shape != (columns, *y.shape[1:]) or Xy.dtype.kind not in "fiu":
            raise Reject("Xy does not fit X and y")
        Xy = Xy.astype(X.dtype) if has_gram or (precompute is False and not checks) else None
    if gram is not None and (gram.shape != (columns, columns) or gram.dtype.kind not in "fiu"):
        raise Reject("the Gram matrix does not fit X")
    if gram is not None and checks:
        try:
            _check_precomputed_gram_matrix(on_host(X), gram, [0] * columns, [1] * columns)
        except ValueError as error:
            raise Reject from error
    return gram, Xy, bool(has_gram)


def _report(verbose: int, count: int) -> None:
    if verbose > 1:
        print(*(f"Path: {i:03} out of {count:03}" for i in range(count)), sep="\n")
    elif verbose:
        sys.stderr.write("." * count)


@adapter.replaces
def enet_path(
    X: Any,
    y: Any,
    *,
    l1_ratio: float = 0.5,
    eps: float = 1e-3,
    n_alphas: Any = "deprecated",
    alphas: Any = "warn",
    precompute: Any = "auto",
    Xy: Any = None,
    copy_X: bool = True,
    coef_init: Any = None,
    verbose: int = False,
    return_n_iter: bool = False,
    positive: bool = False,
    check_input: bool = True,
    **params: Any,
) -> Any:
    extras = _EXTRAS | params
    if len(extras) > len(_EXTRAS) or extras["selection"] not in ("cyclic", "random"):
        raise Reject("a parameter is unknown")
    tol, limit = extras["tol"], extras["max_iter"]
    if not (
        isinstance(tol, Real) and float(tol) >= 0 and isinstance(limit, Integral) and int(limit) > 0
    ):
        raise Reject("tol or max_iter is out of range")
    if verbose > 2:
        raise Decline("verbose prints the solver's own results")
    X = validate_width(X, None, accept_sparse=("csc", "csr"), accept_large_sparse=False)
    given = y.shape if hasattr(y, "shape") else np.array(y, object).shape
    if len(given) > 2 or (given and given[0] != X.shape[0]):
        # scikit-learn must not get the call: its solver would write beyond the end.
        raise ValueError(f"y has shape {tuple(given)}, but X has {X.shape[0]} rows")
    y = numeric_targets(y, X)
    shape = (*y.shape[1:], X.shape[1])
    refuse_short_start(coef_init, shape, "coef_init")
    if (y.ndim == 2 and positive) or not (coef_init is None or np.shape(coef_init) == shape):
        raise Reject("positive or coef_init does not fit y")
    if y.ndim == 2 and is_sparse(X) and not descent.TAKES_SPARSE_WITH_SEVERAL_TARGETS:
        raise Reject("several targets need a dense X")
    # A dense X comes centred and weighted, and only a sparse one cannot.
    weights = validate_weights(extras["sample_weight"], X) if is_sparse(X) else None
    centres = _is_centred(X, on_host(y) if is_sparse(X) else y, weights, extras)
    gram, Xy, has_gram = _products(X, y, precompute, Xy, check_input)
    asked, alphas = alphas, descent.wanted_alphas(n_alphas, alphas)
    if isinstance(alphas, Integral) and (l1_ratio == 0 or centres or weights is not None):
        raise Reject("a grid of alphas needs L1, and takes no weights or offsets")
    if isinstance(alphas, Integral) and Xy is not None:
        signs = {"positive": positive} if descent.GRID_KNOWS_POSITIVE else {}
        alphas = _alpha_grid(X, y, Xy, l1_ratio, False, eps, alphas, **signs)
    relative = isinstance(alphas, Integral)
    options: dict[str, Any] = {"fit_intercept": centres, "positive": positive}
    strengths = grid(X, y, weights, eps, alphas, options) if relative else falling(alphas)
    descent.warn_of_path_counts(n_alphas, asked)
    count, weight = len(strengths), X.shape[0] if weights is None else weights.sum()
    with given_back_on_fallback(extras["random_state"]):
        found = native.fit_elastic_net_path(
            X,
            y,
            strengths * (X.shape[0] / weight),
            weights,
            l1_shares=l1_ratio,
            relative=relative,
            tol=float(tol),
            max_iter=int(limit),
            screening=extras.get("do_screening", descent.SCREENS),
            check_start=extras.get("early_stopping", descent.CHECKS_START),
            _quirks=QUIRKS,
            seeds=draw_path_seeds(extras["random_state"], [count], extras["selection"] == "random"),
            start=coef_init,
            **options,
            **({"gram": gram, "correlations": Xy} if has_gram and y.ndim == 1 else {}),
        )
    routine = "several" if y.ndim == 2 else routine_for(X, has_gram)
    warn_of_fits(routine, found, weight, found.strengths[0], l1_ratio, part=0)
    _report(verbose, count)
    coefficients = found.coefficients.astype(X.dtype, copy=False).reshape(count, *shape)
    alphas = found.strengths[0] if relative else strengths if count > 1 else alphas
    result = alphas, np.moveaxis(coefficients, 0, -1), found.gaps[0] * (weight / X.shape[0])
    return (*result, descent.sweeps(found, int(limit))[0]) if return_n_iter else result


@adapter.replaces
def lasso_path(
    X: Any,
    y: Any,
    *,
    eps: float = 1e-3,
    n_alphas: Any = "deprecated",
    alphas: Any = "warn",
    precompute: Any = "auto",
    Xy: Any = None,
    copy_X: bool = True,
    coef_init: Any = None,
    verbose: int = False,
    return_n_iter: bool = False,
    positive: bool = False,
    **params: Any,
) -> Any:
    if "l1_ratio" in params:
        raise Reject("the lasso has no l1_ratio")
    return enet_path(
        X,
        y,
        l1_ratio=1.0,
        eps=eps,
        n_alphas=n_alphas,
        alphas=alphas,
        precompute=precompute,
        Xy=Xy,
        coef_init=coef_init,
        verbose=verbose,
        return_n_iter=return_n_iter,
        positive=positive,
        **params,
    )
