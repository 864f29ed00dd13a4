"""scikit-learn's tests that cannot pass under the patch, by name, each with its reason."""

EXPECTED_FAILURES = {}
