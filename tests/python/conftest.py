import pytest
from hypothesis import settings

import hasten

settings.register_profile("quick", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def _restore_hasten():
    before = hasten.get_config()
    yield
    hasten.unpatch()
    hasten.set_config(**before)
