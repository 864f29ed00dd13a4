"""scikit-learn's checks of its API, on the patched classes and on Hasten's subclasses."""

import importlib

import pytest
from sklearn.utils.estimator_checks import check_estimator

from hasten._dropin.catalog import CATALOG
from hasten._dropin.versions import VERSION

# scikit-learn expects these failures of its own estimators.
EXPECTED = {
    "KMeans": dict.fromkeys(
        [
            "check_sample_weight_equivalence_on_dense_data",
            "check_sample_weight_equivalence_on_sparse_data",
        ],
        "random seeding",
    ),
    "Ridge": {"check_non_transformer_estimators_n_iter": "n_iter_ is None for a direct solver"},
}
EXPECTED["RidgeClassifier"] = EXPECTED["Ridge"]
for name in ("SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM", "LinearSVC", "LinearSVR"):
    EXPECTED[name] = dict.fromkeys(EXPECTED["KMeans"], "the solver stops within its tolerance")
EXPECTED["NuSVC"]["check_classifiers_one_label_sample_weights"] = "nu is infeasible"
EXPECTED["NuSVC"]["check_class_weight_classifiers"] = "libsvm ignores class weights with nu"
for name in (
    "RandomForestClassifier",
    "RandomForestRegressor",
    "IsolationForest",
    "MiniBatchKMeans",
):
    EXPECTED[name] = dict.fromkeys(EXPECTED["KMeans"], "rows are drawn at random")
EXPECTED["LogisticRegressionCV"] = dict.fromkeys(
    ["check_sparsify_coefficients", "check_non_transformer_estimators_n_iter"],
    "it fails without the patch too",
)
if VERSION < (1, 7):
    EXPECTED["StandardScaler"] = {
        "check_sample_weight_equivalence_on_sparse_data": "only the exact class is not centred"
    }
PARAMETERS = {"TSNE": {"perplexity": 2}}


@pytest.mark.parametrize("package", ["sklearn", "hasten"])
@pytest.mark.parametrize("name", CATALOG)
def test_check_estimator(package, name):
    cls = getattr(importlib.import_module(f"{package}.{CATALOG[name].family}"), name)
    results = check_estimator(
        cls(**PARAMETERS.get(name, {})), expected_failed_checks=EXPECTED.get(name)
    )
    assert any(result["status"] == "passed" for result in results)
