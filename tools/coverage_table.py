"""Prints docs/coverage.md, from the adapters."""

from hasten._dropin.catalog import CATALOG, FUNCTIONS
from hasten._dropin.installer import load_adapter, replacements

HEAD = """\
# What is accelerated

<!-- Written by `make docs`. -->

Each listed method runs in Hasten's own code. It takes sparse input wherever scikit-learn does.

| Estimator or function | Methods | Dense | Sparse | Left to scikit-learn |
|---|---|---|---|---|"""

TAIL = """\
| `hasten.stats` | `covariance`, `quantiles`, `summarize` | CPU, CUDA, SYCL | CPU | |
| `assert_all_finite` | | CPU | CPU | |

A call falls back to scikit-learn, and is recorded with the reason, if:

- the data is float16 (the scalers and `EmpiricalCovariance`) or long double (`Normalizer` and
  `EmpiricalCovariance`), which scikit-learn would keep; either type also in `TruncatedSVD`, in
  `GaussianMixture`'s predictions, and in any model's fitted arrays;
- sample weights are negative (but for `DBSCAN` and support vector machines), or
  a `RandomState` is not based on MT19937;
- values are too large to square in float64, or all too small (PCA, `TruncatedSVD`, k-means), or NaN
  gets past `assume_finite=True`;
- the largest sample weight of k-means or `StandardScaler` is beyond 1e±100, or 1e±30 for float32;
- a sparse matrix has 2^31 rows or columns, or more;
- array API dispatch is on, and X is a host array of a library other than NumPy;
- `IncrementalPCA.fit` has a first batch with fewer rows than `n_components`;
- `HistGradientBoosting` has a loss object that refits its leaves in its own way, such as
  `HuberLoss`;
- `LogisticRegression` is `verbose` with a solver other than `lbfgs`, or balances a class that has
  no weight; `GaussianNB` has a class that weighs 1e-8 or less; a linear classifier has one class;
- a neighbours model, `DBSCAN`, `HDBSCAN` or `TSNE` has a metric other than Minkowski's, the cosine
  or a precomputed one, or is fitted on a tree or another model;
- a support vector machine has a class without weight, or a precomputed kernel and rows without
  weight;
- a tree or forest has the criterion `absolute_error`, weights beyond 1e±50 or targets beyond 1e80,
  or is among [a release's exceptions](forests.md#versions-of-scikit-learn); a forest runs under a
  chosen joblib backend, or holds trees of another kind;
- a subclass or an instance replaces a helper that Hasten would bypass, or a fitted attribute is no
  longer a NumPy array of its shape;
- the installed scikit-learn has a parameter, method or signature that Hasten does not know, or is
  [untested](install.md#versions) and gives another answer in the trial.

Trees and forests predict on any device. Only [binned forests](forests.md#binned-forests) are fitted
on a GPU.

[Linear models](linear.md), [mixtures](clustering.md) and [functions](functions.md) list a few more
reasons."""
ON_CPU = ("DummyRegressor", "roc_auc_score", "train_test_split")


def row(name):
    adapter = load_adapter(name)
    methods = set(replacements(name)[1] if name in CATALOG else ())
    native = methods & {*adapter.methods, *adapter.composites.split()}
    cells = [
        ", ".join(f"`{method}`" for method in sorted(group)) for group in (native, methods - native)
    ]
    sparse = "CPU, CUDA, SYCL" if adapter.sparse_on_gpu else "CPU" if adapter.sparse else ""
    dense = "CPU" if name in ON_CPU else "CPU, CUDA, SYCL"
    return f"| `{name}` | {cells[0]} | {dense} | {sparse} | {cells[1]} |"


if __name__ == "__main__":
    print(HEAD, *map(row, CATALOG | FUNCTIONS), TAIL, sep="\n")
