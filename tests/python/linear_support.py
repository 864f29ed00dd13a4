"""Problems for the linear models, and their answers in higher precision."""

import re
import warnings

import numpy as np
import scipy.sparse as sp
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
from support import SKLEARN, both, dense, sparse_table, table

LAYOUTS = {
    "rows": np.ascontiguousarray,
    "columns": np.asfortranarray,
    "csr": sp.csr_matrix,
    "csc": sp.csc_array,
}


def _penalty(ratios):
    return "l2" if not np.any(ratios) else "l1" if np.all(np.equal(ratios, 1)) else "elasticnet"


def logistic(C=1.0, l1_ratio=0, **options):
    """A `LogisticRegression`, in the words of the installed version."""
    if SKLEARN >= (1, 10):
        return LogisticRegression(alpha=1 / C, l1_ratio=l1_ratio, **options)
    if SKLEARN >= (1, 8):
        return LogisticRegression(C=C, l1_ratio=l1_ratio, **options)
    if np.inf == C:
        return LogisticRegression(penalty=None, **options)
    ratio = l1_ratio if 0 < l1_ratio < 1 else None
    return LogisticRegression(penalty=_penalty(l1_ratio), C=C, l1_ratio=ratio, **options)


def logistic_terms(model):
    """Its C, its share of L1 and the scaling of its intercept."""
    penalty = getattr(model, "penalty", "deprecated")
    with np.errstate(divide="ignore"):
        C = 1 / np.float64(model.alpha) if isinstance(model.C, str) else model.C
    scaling = 1 if isinstance(model.intercept_scaling, str) else model.intercept_scaling
    share = {"l1": 1, "l2": 0}.get(penalty, model.l1_ratio or 0)
    return np.inf if penalty is None else C, share, scaling


def logistic_cv(Cs=10, **options):
    """Likewise. Before 1.8, the attributes have only their legacy form."""
    if SKLEARN >= (1, 10):
        return LogisticRegressionCV(alphas=1 / np.array(Cs) if np.ndim(Cs) else Cs, **options)
    if SKLEARN < (1, 8):
        options.pop("use_legacy_attributes", None)
        options.setdefault("penalty", _penalty(options.get("l1_ratios", 0)))
        if options["penalty"] != "elasticnet":
            options.pop("l1_ratios", None)
    return LogisticRegressionCV(Cs=Cs, **options)


def features(rows, columns, layout="rows", dtype=np.float64):
    make = sparse_table if layout in ("csr", "csc") else table
    return LAYOUTS[layout](make(rows, columns, dtype=dtype))


def responses(X, targets=None, seed=1):
    """A noisy function of a third of the columns."""
    random = np.random.default_rng(seed)
    shape = (X.shape[1], targets or 1)
    y = dense(X) @ (random.normal(size=shape) * (np.arange(shape[0]) % 3 == 0)[:, None])
    y += 2 + random.normal(size=y.shape) * y.std() / 3
    return (y if targets else y[:, 0]).astype(X.dtype)


def classes_of(X, count):
    y = responses(X, count)
    return (y - y.mean(0)).argmax(1)


def weights_for(X):
    """Some are zero."""
    return np.random.default_rng(2).integers(0, 9, X.shape[0]) / 3


def fit_both(model, X, y, sparse_on_device=False, **options):
    """Hasten's model and scikit-learn's."""
    return both(lambda X: clone(model).fit(X, y, **options), X, sparse_on_device)


# Old releases print duality gaps to their last bit.
_LONG_NUMBER = re.compile(r"\d+\.\d{11,}")


def _shortened(number):
    return number[0] if SKLEARN >= (1, 9) else f"{float(number[0]):.9g}"


def warnings_of(action):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = action()
    return result, [(w.category, _LONG_NUMBER.sub(_shortened, str(w.message))) for w in caught]


def exact_ridge(X, y, alpha):
    """By a QR factorisation of the centred columns, each scaled to one length, in float64."""
    X, y = X.astype(np.longdouble), y.astype(np.longdouble)
    X, y = (X - X.mean(0)).astype(np.float64), (y - y.mean()).astype(np.float64)
    stacked = np.vstack([X, np.sqrt(alpha) * np.eye(X.shape[1])])
    lengths = np.linalg.norm(stacked, axis=0)
    Q, R = np.linalg.qr(stacked / lengths)
    return np.linalg.solve(R, Q[: len(X)].T @ y) / lengths


def ill_conditioned(rows, columns, condition):
    random = np.random.default_rng(3)
    left = np.linalg.qr(random.normal(size=(rows, columns)))[0]
    right = np.linalg.qr(random.normal(size=(columns, columns)))[0]
    return left * np.geomspace(1, 1 / condition, columns) @ right * np.sqrt(rows)


def relative_error(found, expected):
    return np.abs(found - expected).max() / np.abs(expected).max()
