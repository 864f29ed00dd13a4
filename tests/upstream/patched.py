"""A pytest plugin that runs scikit-learn's tests under the patch, in xdist's workers too."""

import pytest
from expected_failures import EXPECTED_FAILURES

import hasten

hasten.patch()
# The names in EXPECTED_FAILURES that were collected, until a test fails under one.
unmet_expectations = set()


def pytest_collection_modifyitems(items):
    for item in items:
        for name in (item.name, item.originalname):
            if name in EXPECTED_FAILURES:
                unmet_expectations.add(name)
                item.add_marker(pytest.mark.xfail(reason=EXPECTED_FAILURES[name], strict=False))


def pytest_runtest_logreport(report):
    if report.skipped and hasattr(report, "wasxfail"):
        name = report.nodeid.rpartition("::")[2]
        unmet_expectations.difference_update((name, name.partition("[")[0]))
