"""The forms that the boosters' input takes, and its faults."""

import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from boosting_support import content, frame, signal
from numpy.testing import assert_array_equal

from hasten.boosting import BoostingClassifier, BoostingRanker, BoostingRegressor

X, Y = signal(400, missing=0.2)
TABLE, SCORE = frame(600)


def fitted(X=X, y=Y, **parameters):
    return BoostingRegressor(n_estimators=4, **parameters).fit(X, y)


def read_only(X):
    X = X.copy()
    X.flags.writeable = False
    return X


def stored(X):
    """Only NaN is absent."""
    rows, columns = np.nonzero(~np.isnan(X))
    return sp.coo_array((X[rows, columns], (rows, columns)), X.shape)


FORMS = {
    "float64": lambda X: X.astype(np.float64),
    "big-endian": lambda X: X.astype(">f4"),
    "fortran": np.asfortranarray,
    "strided": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    "read-only": read_only,
    "list": np.ndarray.tolist,
    "objects": lambda X: np.where(np.isnan(X), None, X),
    "masked": lambda X: np.ma.array(np.nan_to_num(X), mask=np.isnan(X)),
    "coo": stored,
    "csr": lambda X: stored(X).tocsr(),
    "csc": lambda X: stored(X).tocsc(),
    "stored NaN": sp.csr_matrix,
    "pandas": pd.DataFrame,
    "nullable": lambda X: pd.DataFrame(X).astype("Float64"),
    "polars": lambda X: pl.DataFrame(X, nan_to_null=True),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_model(form):
    expected = fitted().predict(X)
    model = fitted(FORMS[form](X), Y.tolist())
    assert_array_equal(model.predict(X), expected)
    assert_array_equal(model.predict(FORMS[form](X)), expected)


def test_integers_and_a_marker_for_missing_values():
    whole = np.round(10 * X)
    marked = np.nan_to_num(whole, nan=-999).astype(np.int16)
    assert_array_equal(fitted(marked, missing=-999).predict(marked), fitted(whole).predict(whole))
    assert (marked == -999).any()


def test_sparse_input_is_never_made_dense():
    rows, columns = 20_000, 2_000_000
    random = np.random.default_rng(0)
    indices = np.column_stack([random.integers(2, size=rows), random.integers(2, columns, rows)])
    wide = sp.csr_matrix(
        (np.ones(2 * rows), indices.ravel(), 2 * np.arange(rows + 1)), (rows, columns)
    )
    tracemalloc.start()
    assert_array_equal(
        BoostingClassifier(n_estimators=1).fit(wide, indices[:, 0]).predict(wide[:50]),
        indices[:50, 0],
    )
    assert tracemalloc.get_traced_memory()[1] < 200e6
    tracemalloc.stop()


def as_polars(table, dtype):
    cities = [None if pd.isna(city) else city for city in table["city"]]
    counts = [None if pd.isna(count) else int(count) for count in table["count"]]
    columns = {
        "x": table["x"].to_numpy(),
        "city": pl.Series(cities, dtype=dtype),
        "count": counts,
        "flag": table["flag"].to_numpy(),
    }
    return pl.DataFrame(columns)


@pytest.mark.parametrize(
    "dtype", [pl.Categorical, pl.Enum(list(TABLE["city"].cat.categories[::-1]))]
)
def test_polars_and_pandas_frames_are_alike(dtype):
    table, other = TABLE.drop(columns="size"), as_polars(TABLE, dtype)
    expected = fitted(table, SCORE).predict(table)
    assert_array_equal(fitted(table, SCORE).predict(other), expected)
    assert_array_equal(fitted(other, SCORE).predict(table), expected)
    assert_array_equal(fitted(other, SCORE).predict(other.cast({"city": pl.String})), expected)


def test_categories_are_matched_by_label():
    model = fitted(TABLE, SCORE)
    expected = model.predict(TABLE)
    plain = TABLE.astype({"city": object, "size": float})
    assert_array_equal(model.predict(plain), expected)
    assert_array_equal(model.predict(plain.to_numpy()), expected)
    for row in range(5):
        assert (
            model.predict(plain[row : row + 1].astype({"city": "category", "size": "category"}))
            == expected[row]
        )
    unseen = model.predict(TABLE.assign(city=pd.Categorical(["Atlantis"] * 600), size=1234))
    assert_array_equal(unseen, model.predict(TABLE.assign(city=None, size=np.nan)))
    assert (unseen != expected).any()


def test_a_declared_category_without_rows_is_missing():
    table = TABLE.assign(city=TABLE["city"].cat.add_categories("Atlantis"))
    model = fitted(table, SCORE)
    assert_array_equal(
        model.predict(table.assign(city="Atlantis")), model.predict(table.assign(city=None))
    )


@pytest.mark.parametrize(
    "labels",
    [
        [0.5, 1.0, 2.5],
        [True, False],
        pd.interval_range(0, 3),
        pd.date_range("2020", periods=3),
        np.array([2**63 + 1, 5], np.uint64),
        [str(i) for i in range(300)],
    ],
    ids=lambda labels: type(labels[0]).__name__,
)
def test_labels_of_any_kind(labels):
    codes = np.arange(600) % len(labels)
    table = pd.DataFrame({"a": pd.Categorical.from_codes(codes, labels)})
    model = BoostingClassifier(n_estimators=30, min_child_weight=0).fit(table, codes % 2)
    assert_array_equal(model.predict(table), codes % 2)
    assert model.predict(pd.DataFrame({"a": pd.Categorical([labels[1]])})) == 1


def test_feature_types_mark_the_codes_in_an_array():
    codes = np.column_stack([TABLE["x"], TABLE["city"].cat.codes.where(TABLE["city"].notna())])
    table = TABLE[["x", "city"]]
    expected = fitted(table, SCORE).predict(table)
    assert_array_equal(fitted(codes, SCORE, feature_types=["q", "c"]).predict(codes), expected)
    assert_array_equal(fitted(table, SCORE).predict(codes), expected)


@pytest.mark.parametrize(
    "classes",
    [
        ["no", "yes"],
        [-1, 1],
        [False, True],
        [3.0, 7.0, 9.0],
        np.array(["b", "a", "c"], object),
        np.array(["2020", "2021"], "M8[D]"),
    ],
    ids=str,
)
def test_class_labels_may_be_any_values(classes, tmp_path):
    y = np.asarray(classes)[np.arange(400) % len(classes)]
    features = np.arange(400)[:, None] % len(classes)
    model = BoostingClassifier(n_estimators=3).fit(
        features, y, eval_set=[(features[:1], y[:1])], verbose=False
    )
    model.save_model(tmp_path / "model.json")
    loaded = BoostingClassifier()
    loaded.load_model(tmp_path / "model.json")
    for candidate in (model, loaded):
        assert_array_equal(candidate.predict(features), y, strict=True)
        assert_array_equal(candidate.classes_[candidate.predict_proba(features).argmax(axis=1)], y)


def changed(values, place, value):
    values = np.array(values, np.float64)
    values[place] = value
    return values


FAULTS = [
    ({}, {"y": changed(Y, 7, np.nan)}, "label of row 7 is nan"),
    ({}, {"y": changed(Y, 7, 1e39)}, "label of row 7"),
    ({}, {"y": Y[1:]}, "y has 399 items"),
    ({}, {"y": np.zeros((400, 2, 2))}, "y should be a 1d array"),
    ({"objective": "reg:logistic"}, {}, "from 0 to 1"),
    ({"objective": "count:poisson"}, {}, "at least 0"),
    ({"objective": "reg:gamma"}, {"y": 0 * Y}, "above 0"),
    ({"objective": "reg:squaredlogerror"}, {}, "above -1"),
    ({}, {"sample_weight": changed(np.ones(400), 3, -1)}, "weight of row 3 is -1"),
    ({}, {"sample_weight": np.zeros(400)}, "weights are zero"),
    ({}, {"X": changed(X, (5, 2), np.inf)}, "column 2.*infinit"),
    ({}, {"X": sp.csr_matrix(changed(X, (5, 2), -1e300))}, "column 2.*infinit"),
    ({}, {"X": X[:0], "y": Y[:0]}, "0 sample"),
    ({}, {"X": pd.DataFrame({"town": ["a"] * 400})}, "column 'town'"),
    ({}, {"X": pd.DataFrame(X, columns=list("abcdefga"))}, "several columns named 'a'"),
    ({}, {"base_margin": changed(Y, 0, np.nan)}, "margin"),
    ({}, {"base_margin": Y[:5]}, "base_margin must have the shape"),
    ({}, {"eval_set": (X, Y)}, "list of .X, y. pairs"),
    ({}, {"eval_set": [(X[:, :3], Y)]}, "X has 3 features"),
    ({}, {"eval_set": [(X, Y)], "sample_weight_eval_set": []}, "sample_weight_eval_set"),
    ({"eval_metric": "mlogloss"}, {"eval_set": [(X, Y)]}, "several classes"),
    ({"eval_metric": "r2"}, {}, "eval_metric='r2'"),
    ({"feature_types": ["c"] * 8}, {}, "categorical feature 0"),
    ({"enable_categorical": False}, {"X": TABLE, "y": SCORE}, "'city'.*enable_categorical"),
    ({"objective": "reg:other"}, {}, "reg:other"),
    ({"objective": "reg:quantileerror"}, {}, "quantile_alpha"),
    ({"objective": lambda y, scores: (y[1:], y)}, {}, "a gradient and a hessian"),
    ({"objective": lambda y, scores: (y * np.nan, y)}, {}, "gradient or hessian is NaN"),
    ({"monotone_constraints": {"age": 1}}, {}, "monotone_constraints names the feature 'age'"),
    ({"monotone_constraints": "(2,)"}, {}, "monotone_constraints"),
    ({"interaction_constraints": [[0, 8]]}, {}, "interaction_constraints names the feature 8"),
    ({"eta": 0.1, "learning_rate": 0.2}, {}, "eta is another name"),
    *(
        ({name: value}, {}, name)
        for name, value in {
            "booster": "gblinear",
            "tree_method": "exact",
            "num_parallel_tree": 0,
            "rate_drop": 1.1,
            "max_dept": 3,
            "multi_strategy": "multi_output_tree",
            "max_bin": 1,
            "subsample": 0,
            "max_depth": 2.5,
            "learning_rate": np.nan,
            "device": "tpu",
            "n_estimators": -1,
            "base_score": [1, 2],
        }.items()
    ),
]


@pytest.mark.parametrize(
    ("parameters", "arguments", "message"), FAULTS, ids=[fault[2] for fault in FAULTS]
)
def test_a_fault_is_named(parameters, arguments, message):
    with pytest.raises(ValueError, match=message):
        BoostingRegressor(**{"n_estimators": 1} | parameters).fit(**{"X": X, "y": Y} | arguments)


def test_a_parameter_without_effect_is_named():
    with pytest.warns(UserWarning, match="scale_pos_weight has no effect with multi:softprob"):
        BoostingClassifier(n_estimators=1, scale_pos_weight=2).fit(X, np.arange(400) % 3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"y": changed(Y > 0, 4, np.nan)}, "row 4 is missing"),
        ({"y": ["a", None] * 200}, "row 1 is missing"),
        ({"y": Y}, "continuous"),
        ({"y": Y.astype(object)}, "continuous"),
        ({"eval_set": [(X, 2 + 0 * Y)]}, "label 2.0"),
    ],
)
def test_a_fault_in_the_classes_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        BoostingClassifier(n_estimators=1).fit(**{"X": X, "y": Y > 0} | arguments)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"qid": None}, "needs qid or group"),
        ({"qid": np.arange(400) % 7}, "qid must be sorted.* row 7"),
        ({"qid": None, "group": [100, 100]}, "add up to the 400 rows"),
        ({"sample_weight": np.ones(400)}, "each of the 40 queries"),
        ({"y": np.full(400, 32)}, "from 0 to 31"),
        ({"eval_set": [(X, Y > 0)]}, "eval_qid"),
    ],
)
def test_a_fault_in_the_queries_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        BoostingRanker(n_estimators=1).fit(
            **{"X": X, "y": Y > 0, "qid": np.arange(400) // 10} | arguments
        )


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (TABLE.rename(columns={"x": "z"}), r"lacks \['x'\] and has the unknown \['z'\]"),
        (TABLE[TABLE.columns[::-1]], "another order"),
        (TABLE.assign(city=TABLE["city"].cat.codes), "'city'.*are texts"),
        (TABLE.assign(size=TABLE["size"].astype(str)), "'size'.*are integers"),
        (TABLE.astype({"count": "category"}), "'count' is categorical"),
        (TABLE.assign(x=np.inf), "column 0.*infinit"),
        (np.zeros((3, 5)), "'size'.*labels or codes"),
        (np.zeros((3, 4)), "X has 4 features"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_mismatched_column_is_named(table, message):
    with pytest.raises(ValueError, match=message):
        fitted(TABLE, SCORE).predict(table)


def test_the_callers_data_stays_as_it_was():
    sparse, table = stored(X).tocsr(), TABLE.copy()
    model = fitted(sparse, missing=float(sparse.data[0]))
    fitted(table, SCORE, missing=1)
    assert_array_equal(sparse.data, stored(X).tocsr().data)
    pd.testing.assert_frame_equal(table, TABLE)
    assert content(model) != content(fitted(sparse))
