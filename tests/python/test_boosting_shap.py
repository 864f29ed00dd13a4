import numpy as np
import pytest
import scipy.sparse as sp
import xgboost
from boosting_support import frame, labels_for, pair, queries, signal

from hasten.boosting import BoostingRegressor

X, SCORE = signal(1000, missing=0.1)


def in_xgboost(model, data, **arguments):
    booster = xgboost.Booster(model_file=model.get_booster().save_raw())
    return booster.predict(xgboost.DMatrix(data, enable_categorical=True), **arguments)


@pytest.mark.parametrize(
    "objective", ["reg:gamma", "binary:logistic", "multi:softprob", "rank:ndcg"]
)
@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, sp.csr_matrix])
def test_values_and_interactions_are_xgboosts(objective, form):
    model = pair(objective, n_estimators=4)[0]
    model.fit(X, labels_for(objective, SCORE), **queries(objective, len(X)))
    rows = form(np.where(np.abs(X[:70]) < 0.2, 0, X[:70]))
    for interactions, asked in [(False, "pred_contribs"), (True, "pred_interactions")]:
        found = model.shap_values(rows, interactions=interactions)
        np.testing.assert_allclose(
            found, in_xgboost(model, rows, **{asked: True}), atol=3e-6, strict=True
        )


def test_frames_and_ranges_of_rounds():
    table, y = frame(600)
    table["city"] = table["city"].cat.rename_categories(list("abcdefg"))
    model = BoostingRegressor(n_estimators=6).fit(table, y)
    expected = in_xgboost(model, table, pred_contribs=True, iteration_range=(0, 4))
    np.testing.assert_allclose(
        model.shap_values(table, iteration_range=(0, 4)), expected, atol=3e-6
    )
    model.get_booster().best_iteration = 3
    np.testing.assert_allclose(model.shap_values(table), expected, atol=3e-6)
    with pytest.raises(ValueError, match="feature_names mismatch"):
        model.shap_values(table.iloc[:, ::-1])


def test_the_values_of_a_very_deep_tree_add_up_to_the_score():
    # Each split can only set one row apart.
    data = np.eye(120)
    model = BoostingRegressor(n_estimators=1, max_depth=0, reg_lambda=0).fit(data, SCORE[:120])
    assert len(model.get_booster().get_score()) > 110
    values = model.shap_values(data).astype(np.float64)
    np.testing.assert_allclose(values.sum(axis=1), model.predict(data), atol=1e-6)
    assert model.shap_values(data[:0]).shape == (0, 121)
