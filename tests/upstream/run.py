"""Runs scikit-learn's own tests of the covered estimators, and `check_estimator`, under the patch.

    python tests/upstream/run.py [pytest options]

Fails if any test does, or if under 90% of the recorded calls ran natively.
"""

import os
import sys
from collections import Counter
from pathlib import Path

import patched
import pytest

import hasten

MODULES = [
    "cluster.tests.test_dbscan",
    "cluster.tests.test_hdbscan",
    "cluster.tests.test_k_means",
    "covariance.tests.test_covariance",
    "decomposition.tests.test_incremental_pca",
    "decomposition.tests.test_pca",
    "decomposition.tests.test_truncated_svd",
    "ensemble._hist_gradient_boosting.tests.test_gradient_boosting",
    "ensemble._hist_gradient_boosting.tests.test_monotonic_constraints",
    "ensemble._hist_gradient_boosting.tests.test_warm_start",
    "ensemble.tests.test_forest",
    "ensemble.tests.test_iforest",
    "linear_model.tests.test_base",
    "linear_model.tests.test_common",
    "linear_model.tests.test_coordinate_descent",
    "linear_model.tests.test_logistic",
    "linear_model.tests.test_ridge",
    "linear_model.tests.test_sparse_coordinate_descent",
    "manifold.tests.test_t_sne",
    "metrics.tests.test_pairwise",
    "metrics.tests.test_ranking",
    "mixture.tests.test_gaussian_mixture",
    "mixture.tests.test_mixture",
    "model_selection.tests.test_split",
    "neighbors.tests.test_graph",
    "neighbors.tests.test_lof",
    "neighbors.tests.test_neighbors",
    "neighbors.tests.test_neighbors_pipeline",
    "preprocessing.tests.test_common",
    "preprocessing.tests.test_data",
    "svm.tests.test_bounds",
    "svm.tests.test_sparse",
    "svm.tests.test_svm",
    "tests.test_dummy",
    "tests.test_naive_bayes",
    "tree.tests.test_export",
    "tree.tests.test_monotonic_tree",
    "tree.tests.test_tree",
]
LEAST_NATIVE_SHARE = 0.9


def subject(call):
    """The neighbours estimators share one search, whose many metrics are tested through one."""
    return "neighbours" if "Neighbors" in call.estimator else call.estimator


def main():
    os.environ["SKLEARN_RUN_FLOAT32_TESTS"] = "1"
    import sklearn

    root, here = Path(sklearn.__file__).parent, Path(__file__).parent
    paths = [root.joinpath(*module.split(".")).with_suffix(".py") for module in MODULES]
    options = [
        "-q",
        "-p",
        "no:cacheprovider",
        "-c",
        "/dev/null",
        "--rootdir",
        root,
        "--disable-warnings",
    ]
    with hasten.record() as calls:
        status = pytest.main(
            list(map(str, [*options, *paths, here / "estimator_checks.py", *sys.argv[1:]])),
            [patched],
        )

    if needless := sorted(patched.unmet_expectations):
        print("Expected to fail, but did not:", *needless, sep="\n  ")
    enough = bool(calls)
    for name, total in sorted(Counter(map(subject, calls)).items()):
        reasons = Counter(c.reason for c in calls if subject(c) == name and c.backend == "sklearn")
        share = 1 - reasons.total() / total
        enough &= share >= LEAST_NATIVE_SHARE
        print(
            f"{name:20}{total:6} calls, {share:6.1%} native",
            *(f"  {n} {reason}" for reason, n in reasons.items()),
            sep="\n",
        )
    return status or not enough


if __name__ == "__main__":
    sys.exit(main())
