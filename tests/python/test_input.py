"""Input as users keep it gives the clean result; bad input gives scikit-learn's error."""

import copy

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from input_forms import BAD, FORMS, WHOLE, disordered
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.covariance import EmpiricalCovariance
from sklearn.decomposition import PCA, IncrementalPCA
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, Normalizer, StandardScaler
from support import (
    DEVICE,
    assert_close,
    assert_same_state,
    dense,
    natively,
    outcome,
    sparse_table,
    table,
)

import hasten
from hasten import native

MODELS = [
    KMeans(3, random_state=0),
    PCA(2),
    PCA(2, svd_solver="randomized", random_state=0),
    IncrementalPCA(2),
    EmpiricalCovariance(),
    StandardScaler(),
    MinMaxScaler(),
    MaxAbsScaler(),
    Normalizer(),
]
SPARSE_MODELS = [
    KMeans(3, random_state=0),
    PCA(2),
    IncrementalPCA(2),
    StandardScaler(with_mean=False),
    MaxAbsScaler(),
    Normalizer(),
]


def apply(model, X):
    return model.transform(X) if hasattr(model, "transform") else model.mahalanobis(X)


@pytest.mark.parametrize("model", MODELS, ids=repr)
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_clean_result(model, form, tmp_path):
    X = FORMS[form](WHOLE, tmp_path)
    with natively():
        found = apply(clone(model).fit(X), X)
    assert_close(found, apply(clone(model).fit(WHOLE), WHOLE))


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", [f"{kind}{size}" for kind in "iu" for size in (1, 2, 4, 8)])
def test_large_tables_of_integers_become_the_nearest_floats(dtype, order):
    limits, random = np.iinfo(dtype), np.random.default_rng(0)
    X = np.asarray(random.integers(limits.min, limits.max, (40_001, 7), dtype, True), order=order)
    X.flags.writeable = False
    with natively():
        found = StandardScaler(with_mean=False, with_std=False).fit_transform(X)
    np.testing.assert_array_equal(found, X.astype(np.float64), strict=True)
    assert found.flags[order]


@pytest.mark.parametrize("model", SPARSE_MODELS, ids=repr)
def test_untidy_sparse_input_gives_the_clean_result(model):
    clean = sparse_table(80, 7, density=0.6)
    X = disordered(clean)
    before = X.data.copy()
    with natively(X):
        found = clone(model).fit(X).transform(X)
    assert_close(found, clone(model).fit(clean).transform(clean))
    np.testing.assert_array_equal(X.data, before)


@pytest.mark.parametrize("model", SPARSE_MODELS[1:], ids=repr)
def test_64_bit_indices(model):
    X = sp.csr_array(sparse_table(80, 7, density=0.6))
    expected = clone(model).fit(X).transform(X)
    X.indices, X.indptr = X.indices.astype(np.int64), X.indptr.astype(np.int64)
    with natively(X):
        assert_close(clone(model).fit(X).transform(X), expected)


@pytest.mark.parametrize("model", SPARSE_MODELS, ids=repr)
@pytest.mark.parametrize("form", ["csr", "csc"])
@pytest.mark.parametrize(
    ("part", "value"), [("indices", 10**6), ("indices", -1), ("indptr", 10**6)]
)
def test_a_corrupt_sparse_matrix_is_refused(model, form, part, value):
    X = sparse_table(80, 7).asformat(form)
    getattr(X, part)[3] = value
    hasten.patch()
    with pytest.raises(ValueError, match="corrupt"):
        clone(model).fit_transform(X)
    if not (isinstance(model, Normalizer) and form == "csr"):  # That fit reads no index.
        with pytest.raises(ValueError, match="corrupt"):
            clone(model).fit(X)


@pytest.mark.parametrize(
    "model", [StandardScaler(with_mean=False), MaxAbsScaler(), Normalizer()], ids=repr
)
def test_a_sparse_matrix_without_entries_is_scaled(model):
    X = sp.csr_array((3, 4))
    with natively(X):
        assert_close(clone(model).fit_transform(X).toarray(), np.zeros((3, 4)))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("model", MODELS, ids=repr)
@pytest.mark.parametrize("bad", BAD)
def test_bad_input_gets_the_same_error_and_spoils_nothing(model, bad):
    fitted = clone(model).fit(WHOLE)
    methods = [
        "fit",
        "partial_fit",
        "transform",
        "inverse_transform",
        "predict",
        "score",
        "mahalanobis",
    ]
    for method in filter(fitted.__dir__().__contains__, methods):
        expected = outcome(lambda name=method: getattr(copy.deepcopy(fitted), name)(BAD[bad]))
        ours = copy.deepcopy(fitted)
        hasten.patch()
        with hasten.config_context(
            fallback="error", device="cpu" if sp.issparse(BAD[bad]) else DEVICE
        ):
            found = outcome(lambda name=method, ours=ours: getattr(ours, name)(BAD[bad]))
        hasten.unpatch()
        assert found == expected, method
        if expected:
            assert_same_state(ours, fitted, tolerance=0)


@pytest.mark.parametrize(
    "model",
    [
        KMeans(100),
        KMeans(-1),
        KMeans(2, init=np.ones((3, 5))),
        KMeans(2, init=np.full((2, 5), np.nan)),
        PCA(6),
        PCA(5, svd_solver="arpack"),
        PCA(0.5, svd_solver="randomized"),
        PCA("mle", svd_solver="arpack"),
        IncrementalPCA(9),
        MinMaxScaler((1, 0)),
        Normalizer("l3"),
    ],
    ids=repr,
)
def test_bad_parameters_get_the_same_error(model):
    expected = outcome(lambda: clone(model).fit(WHOLE))
    hasten.patch()
    with hasten.config_context(fallback="error"):
        assert outcome(lambda: clone(model).fit(WHOLE)) == expected is not None


@pytest.mark.parametrize("model", MODELS[:-1], ids=repr)
def test_an_unfitted_model_gets_the_same_error(model):
    expected = outcome(lambda: apply(clone(model), WHOLE))
    hasten.patch()
    with hasten.config_context(fallback="error"):
        assert outcome(lambda: apply(clone(model), WHOLE)) == expected is not None


def test_feature_names_are_checked():
    frame = pd.DataFrame(WHOLE, columns=list("abcde"))
    with natively():
        model = StandardScaler().fit(frame)
        with pytest.raises(ValueError, match="feature names should match"):
            model.transform(frame[list("edcba")])
        with pytest.warns(UserWarning, match="does not have valid feature names"):
            model.transform(WHOLE)
        assert not hasattr(model.fit(WHOLE), "feature_names_in_")


@pytest.mark.parametrize(
    "call",
    [
        lambda X: native.project(X, np.ones((4, 2))),
        lambda X: native.project(X, np.ones((3, 2)), shift=[1]),
        lambda X: native.scale(X, factor=[1, 2]),
        lambda X: native.scale(sp.csr_matrix(X), add=[1, 2, 3]),
        lambda X: native.nearest_centers(X, np.ones((0, 3))),
        lambda X: native.center_distances(X, np.ones((2, 2))),
        lambda X: native.fit_kmeans(X, 0),
        lambda X: native.fit_kmeans(X, 2, init=np.ones((1, 3))),
        lambda X: native.fit_kmeans(X, 2, sample_weight=-1),
        lambda X: native.fit_pca(X, 4),
        lambda X: native.update_pca(X, 2, earlier=native.update_pca(X, 1)),
        lambda X: native.covariance(X[:0]),
        lambda X: native.squared_mahalanobis(X, X[0], np.eye(2)),
        lambda X: native.pseudo_inverse(X, 0),
    ],
)
def test_the_native_functions_check_their_arguments(call):
    with pytest.raises(ValueError, match=r"\w+ \w+"):
        call(dense(table(9, 3)))
