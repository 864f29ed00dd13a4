"""Column statistics of arrays, frames, sparse matrices and GPU arrays, summed in float64.

Except for quantiles, X may also be a function that yields batches, as for `hasten.fit_batches`.
"""

from typing import Any

from hasten import native
from hasten._record import ActiveCall
from hasten._runtime.tables import Doubles
from hasten.native import Covariance, Summary

__all__ = ["Covariance", "Summary", "covariance", "quantiles", "summarize"]


def summarize(X: Any, sample_weight: Any = None) -> Summary:
    """Each column's `count`, `min`, `max`, `sum`, `mean`, `variance` and `std`, in one pass.

    NaN counts as missing, and infinity is an error. The variance divides by `count`, the total
    weight of the values present, as NumPy's and `StandardScaler`'s do.
    """
    if callable(X):
        if sample_weight is not None:
            raise TypeError("with batches, sample_weight is given in each one's fit_params")
        from hasten._spread import source, statistics

        return statistics.summarize(source.Source.streamed(X))
    with ActiveCall(None, "stats", "summarize"):
        return native.summarize(X, sample_weight)


def covariance(X: Any, *, ddof: float = 1) -> Covariance:
    """The columns' `mean`, `covariance` and `correlation`.

    The covariance divides by the number of rows less `ddof`; the default is that of `numpy.cov`.
    NaN and infinity are errors.
    """
    if callable(X):
        from hasten._spread import source, statistics

        return statistics.covariance(source.Source.streamed(X), ddof)
    with ActiveCall(None, "stats", "covariance"):
        return native.covariance(X, ddof=ddof)


def quantiles(X: Any, q: Any) -> Doubles:
    """Each column's exact quantiles, as `numpy.nanquantile(X, q, axis=0)` gives them.

    `q` is a number from 0 to 1, or several. NaN counts as missing, and infinity is an error. The
    zeros of a sparse matrix count.
    """
    if callable(X):
        raise TypeError("quantiles need all rows at once, so X cannot be batches")
    with ActiveCall(None, "stats", "quantiles"):
        return native.quantiles(X, q)
