"""scikit-learn's tests that cannot pass under the patch, by name, each with its reason."""

from hasten._dropin.versions import VERSION

_ALWAYS = {
    "test_inplace_data_preprocessing": "X is not centred in place, even with copy_X=False",
    "test_enet_copy_X_False_check_input_False": "X is not centred in place",
    "test_check_input_false": "X of either order is read correctly, so there is no error to raise",
    "test_newton_cholesky_fallback_to_lbfgs": "a singular Hessian needs no change of solver",
    "test_lbfgs_solver_error": "the fit converges within the one iteration that should be too few",
    "test_liblinear_dual_random_state": "the solver draws nothing, so every seed ends alike",
    "test_discretenb_provide_prior": "it relies on the classes_ that a failed fit leaves behind",
    "test_linear_svm_convergence_warnings": "the fit converges within the iterations allowed",
    "test_sag_classifier_computed_correctly": "it wants sag's own iterate, far from the optimum",
    "test_sag_multiclass_computed_correctly": "it wants sag's own iterate, far from the optimum",
    "test_binary_classifier_class_weight": "it wants sag's own iterate, far from the optimum",
    "test_step_size_alpha_error": "the solver has no step size to divide by",
    "test_iforest_chunks_works1": "it counts the chunks of rows, and scoring needs none",
    "test_iforest_chunks_works2": "it counts the chunks of rows, and scoring needs none",
} | {
    f"test_tsne_with_different_distance_metrics[{method}-cosine-cosine_distances]": (
        "it needs the very bits of scikit-learn's float32 cosines"
    )
    for method in ("barnes_hut", "exact")
}
_ROUNDING = "it compares a value near zero without the absolute tolerance that later versions add"
# By the first version on which they pass, or are gone.
_BEFORE = {
    (1, 7): {"test_unsorted_indices": _ROUNDING},
    (1, 9): {"test_predict_joint_proba": _ROUNDING},
}
# By the first version on which they fail.
_SINCE = {
    (1, 10): {
        "test_hdbscan_precomputed_copy": "precomputed distances are never overwritten",
        "test_kmeans_blas_limited_in_openmp_loop": "it spies on a limit that no kernel needs",
    },
}
_LAST_ITERATE = {"test_logistic_cv": "it wants liblinear's last iterate, further from the optimum"}
_GROUPS = [
    _ALWAYS,
    _LAST_ITERATE if (1, 8) <= VERSION < (1, 10) else {},
    *(tests for end, tests in _BEFORE.items() if end > VERSION),
    *(tests for start, tests in _SINCE.items() if start <= VERSION),
]
EXPECTED_FAILURES = {name: reason for tests in _GROUPS for name, reason in tests.items()}
