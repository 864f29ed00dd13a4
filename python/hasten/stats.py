"""Column statistics of arrays, frames, sparse matrices and GPU arrays, summed in float64."""

from typing import Any

from hasten import native
from hasten._record import ActiveCall
from hasten.native import Covariance, Summary

__all__ = ["Covariance", "Summary", "covariance", "summarize"]


def summarize(X: Any, sample_weight: Any = None) -> Summary:
    """Each column's `count`, `min`, `max`, `sum`, `mean`, `variance` and `std`, in one pass.

    NaN counts as missing, and infinity is an error. The variance divides by `count`, the total
    weight of the values present, as NumPy's and `StandardScaler`'s do.
    """
    with ActiveCall(None, "stats", "summarize"):
        return native.summarize(X, sample_weight)


def covariance(X: Any, *, ddof: float = 1) -> Covariance:
    """The columns' `mean`, `covariance` and `correlation`.

    The covariance divides by the number of rows less `ddof`; the default is that of `numpy.cov`.
    NaN and infinity are errors.
    """
    with ActiveCall(None, "stats", "covariance"):
        return native.covariance(X, ddof=ddof)
