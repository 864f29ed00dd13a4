"""Forests, on arrays in a GPU's memory."""

import numpy as np
import pytest
from array_libraries import LIBRARIES, to_device, to_host
from sklearn.base import clone
from sklearn.ensemble import ExtraTreesRegressor, RandomForestClassifier
from support import BACKEND, table

import hasten

X = table(400, 5, dtype=np.float32)
Y = np.digitize(X[:, 0], np.quantile(X[:, 0], [0.3, 0.6]))


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize("bins", [None, 64])
@pytest.mark.parametrize("kind", [RandomForestClassifier, ExtraTreesRegressor])
def test_results_are_where_the_rows_are(library, bins, kind):
    model = kind(20, max_depth=3, bootstrap=True, oob_score=True, random_state=0)
    array = to_device(library, X)
    hasten.patch()
    with hasten.config_context(forest_bins=bins):
        expected = clone(model).fit(X, Y)
        with hasten.record() as calls:
            found = model.fit(array, to_device(library, Y)).predict(array), model.apply(array)
    assert [call.backend for call in calls] == [BACKEND if bins else "cpu", BACKEND, BACKEND]
    assert all(type(result) is type(array) for result in found)
    np.testing.assert_allclose(to_host(found[0]), expected.predict(X), 1e-6)
    np.testing.assert_array_equal(to_host(found[1]), expected.apply(X))
    assert model.oob_score_ == expected.oob_score_
