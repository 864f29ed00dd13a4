"""Ridge regression in as many digits as it needs."""

import decimal

import numpy as np

_exactly = np.frompyfunc(decimal.Decimal, 1, 1)


def _solve(matrix, sides):
    both = np.hstack([matrix, sides])
    for j in range(len(both)):
        pivot = both[j] / both[j, j]
        both -= np.outer(both[:, j], pivot)
        both[j] = pivot
    return both[:, len(both) :]


def ridge(X, y, weights, alpha, fits_intercept):
    """A row for each target, which ends in its intercept; and each row's held-out error."""
    largest = max(np.abs(X).max(), 1)
    digits = 60 + int(2 * np.log10(largest) + np.log10(max(weights.max(), 1)))
    with decimal.localcontext(decimal.Context(digits, traps=[])):
        A = _exactly(np.column_stack([X, np.full(len(X), float(fits_intercept))]))
        y, weights = _exactly(y), _exactly(weights[:, None])
        penalties = _exactly(np.diag([*[float(alpha)] * X.shape[1], float(not fits_intercept)]))
        solving = _solve(A.T @ (weights * A) + penalties, (weights * A).T)
        parameters, leverages = solving @ y, (A * solving.T).sum(1, keepdims=True)
        errors = weights * ((y - A @ parameters) / (1 - leverages)) ** 2
        return parameters.T.astype(float), errors.astype(float)
