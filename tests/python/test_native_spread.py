"""`hasten.native`'s fits over ranks give those of the whole table."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose

from hasten import native

RANDOM = np.random.default_rng(0)
X = RANDOM.integers(0, 5, (300, 6)).astype(float)
Y = X @ RANDOM.normal(size=6) + RANDOM.normal(size=300)
LABELS = (Y > 0) * 1
WEIGHTS = RANDOM.uniform(0.5, 2, 300)
PARTS = [slice(0, 100), slice(100, 100), slice(100, 300)]


def boosted(rows, part):
    watched = [native.LabelledRows(rows, -Y[part])]
    fit = native.fit_booster(rows, Y[part], WEIGHTS[part], watched=watched, n_estimators=3)
    return np.append(fit.model.predict(X), fit.metrics[0]["rmse"])


FITS = {
    "summary": lambda rows, part: native.summarize(rows, WEIGHTS[part]).variance,
    "covariance": lambda rows, part: native.covariance(rows).covariance,
    "pca": lambda rows, part: native.fit_pca(rows, 2, solver="arpack").components,
    "kmeans": lambda rows, part: native.fit_kmeans(rows, 3, WEIGHTS[part], random_state=1).centers,
    "ridge": lambda rows, part: native.fit_least_squares(rows, Y[part], penalties=[1]).coefficients,
    "lasso": lambda rows, part: native.fit_elastic_net(rows, Y[part], l1=0.1).coefficients,
    "logistic": lambda rows, part: (
        native.fit_logistic(rows, list(LABELS[part]), 2, WEIGHTS[part], max_iter=5).coefficients
    ),
    "counts": lambda rows, part: native.class_counts(rows, LABELS[part], 2, WEIGHTS[part]).counts,
    "booster": boosted,
}


@pytest.mark.parametrize("form", [np.asarray, sp.csr_matrix])
@pytest.mark.parametrize("name", FITS)
def test_a_fit_covers_all_ranks(name, form):
    def work(ranks):
        return FITS[name](ranks.spread(form(X[PARTS[ranks.rank]])), PARTS[ranks.rank])

    first, *others = native.over_threads(3, work)
    assert_allclose(first, FITS[name](form(X), slice(None)), rtol=1e-9, atol=1e-12)
    assert all(np.array_equal(first, other) for other in others)


def test_all_take_the_first_ranks_draws():
    def work(ranks):
        rows = ranks.spread(X[PARTS[ranks.rank]])
        return native.fit_kmeans(rows, 4, random_state=np.random.RandomState(ranks.rank)).labels

    labels = np.concatenate(native.over_threads(3, work))
    assert np.array_equal(labels, native.fit_kmeans(X, 4, random_state=0).labels)


@pytest.mark.parametrize(
    ("work", "error", "message"),
    [
        (lambda r: r.spread(X[:, r.rank :]), ValueError, "the number of columns"),
        (lambda r: r.spread(X.astype(["f4", "f8"][r.rank])), ValueError, "X's type"),
        (lambda r: native.summarize(r.spread(X), [None, 1][r.rank]), ValueError, "weights"),
        (lambda r: native.fit_least_squares(r.spread(X), X[:, r.rank :]), ValueError, "y's shape"),
        (lambda r: native.fit_least_squares(r.spread(X), Y[r.rank :]), ValueError, "rank 1: y has"),
        (
            lambda r: native.fit_booster(r.spread(X), Y, [None, WEIGHTS][r.rank]),
            ValueError,
            "parts",
        ),
        (lambda r: native.dbscan(r.spread(X), 1, 1), TypeError, "spread over ranks"),
    ],
)
def test_a_mistake_is_named_on_all_ranks(work, error, message):
    with pytest.raises(error, match=message):
        native.over_threads(2, work)
