"""What differs between versions in the lasso, the elastic net and their paths."""

import warnings
from typing import Any, Literal

import numpy as np

from hasten._dropin.versions import VERSION
from hasten._fallback import outside_level

# Which of scikit-learn's four routines would run: they warn in different words.
Routine = Literal["dense", "sparse", "gram", "several"]

SCREENS = CHECKS_START = VERSION >= (1, 8)
# Further parameters of the paths, with their defaults.
SWITCHES = {
    name: True
    for name, since in (("do_screening", 8), ("early_stopping", 10))
    if (1, since) <= VERSION
}
GRID_KNOWS_POSITIVE = VERSION >= (1, 9)
TAKES_SPARSE_WITH_SEVERAL_TARGETS = VERSION >= (1, 9)
MAKES_GRAM_WITHOUT_CHECKS = VERSION >= (1, 9)
_UNPENALISED = {
    "dense": "Coordinate descent with no regularization may lead to unexpected results and is "
    "discouraged.",
    "gram": "Coordinate descent without L1 regularization may lead to unexpected results and is "
    "discouraged. Set l1_ratio > 0 to add L1 regularization.",
    "several": "Coordinate descent with l1_reg=0 may lead to unexpected results and is "
    "discouraged.",
}


def penalty_warning(routine: Routine, l1: float, l2: float) -> str | None:
    is_due = VERSION < (1, 9) and l1 == 0 and (l2 == 0 or routine != "dense")
    return _UNPENALISED.get(routine) if is_due else None


def is_unmet(gaps: Any, allowed: Any) -> Any:
    """Before 1.8 a gap must be below the allowed one, which is zero for a constant y."""
    return (gaps > allowed) | ((allowed == 0) & (VERSION < (1, 8)))


def sweeps(found: Any, limit: int) -> Any:
    return np.where(is_unmet(found.gaps, found.allowed_gaps), limit, found.iterations).tolist()


def gap_warning(routine: Routine, gap: float, tolerance: float, l1: float) -> str:
    """The numbers are of sums over the rows, not of means."""
    opening = "Objective did not converge. You might want to increase the number of iterations"
    if VERSION < (1, 7) and routine != "dense":
        return f"{opening}. Duality gap: {gap}, tolerance: {tolerance}"
    message = (
        f"{opening}, check the scale of the features or consider increasing regularisation. "
        f"Duality gap: {gap:.{6 if VERSION >= (1, 9) else 3}e}, tolerance: {tolerance:.3e}"
    )
    if l1 >= np.finfo(np.float64).eps or (VERSION < (1, 9) and routine in ("gram", "several")):
        return message
    cause = (
        "\nLinear regression models with a zero l1 penalization strength"
        if VERSION >= (1, 7)
        else " Linear regression models with null weight for the l1 regularization term"
    )
    return (
        f"{message}{cause} are more efficiently fitted using one of the solvers implemented in "
        "sklearn.linear_model.Ridge/RidgeCV instead."
    )


def _is_given(value: Any) -> bool:
    return not isinstance(value, str)


def wanted_alphas(n_alphas: Any, alphas: Any) -> Any:
    """A count or a list, from the two parameters of which the first is on its way out."""
    if alphas is not None and _is_given(alphas):
        return alphas
    return n_alphas if _is_given(n_alphas) else 100


def _warn_of_counts(n_alphas: Any, alphas: Any, since: str, until: str) -> None:
    if _is_given(n_alphas):
        message = (
            f"'n_alphas' was deprecated in {since} and will be removed in {until}. 'alphas' now "
            "accepts an integer value which removes the need to pass 'n_alphas'. The default value "
            f"of 'alphas' will change from None to 100 in {until}. Pass an explicit value to "
            "'alphas' and leave 'n_alphas' to its default value to silence this warning."
        )
        warnings.warn(message, FutureWarning, outside_level())
    if alphas is None:
        message = (
            f"'alphas=None' is deprecated and will be removed in {until}, at which point the "
            "default value will be set to 100. Set 'alphas=100' to silence this warning."
        )
        warnings.warn(message, FutureWarning, outside_level())


def warn_of_path_counts(n_alphas: Any, alphas: Any) -> None:
    if VERSION >= (1, 9):
        _warn_of_counts(n_alphas, alphas, "1.9", "1.11")


def settle_alphas(estimator: Any) -> Any:
    """The count or the list that `LassoCV` or `ElasticNetCV` asks for."""
    wanted = wanted_alphas(getattr(estimator, "n_alphas", "absent"), estimator.alphas)
    if (1, 7) <= VERSION < (1, 9):
        _warn_of_counts(estimator.n_alphas, estimator.alphas, "1.7", "1.9")
        estimator._alphas = wanted
    return wanted
