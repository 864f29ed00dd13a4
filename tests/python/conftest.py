import numpy as np
import pytest
from hypothesis import settings
from support import DEVICE

import hasten

settings.register_profile("quick", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def _seed_the_global_generator():
    """Estimators without a `random_state` draw from it."""
    np.random.seed(0)


@pytest.fixture(autouse=True)
def _restore_hasten():
    before = hasten.get_config()
    yield
    hasten.unpatch()
    hasten.set_config(**before)


@pytest.fixture(autouse=True)
def _run_trees_on_the_device_under_test(request, _restore_hasten):
    if request.path.name.startswith(("test_boosting_", "test_trees_")) and DEVICE != "cpu":
        hasten.set_config(device=DEVICE, fallback="error")
