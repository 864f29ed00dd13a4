"""Input as users keep it gives the clean result; bad input gives scikit-learn's error."""

import copy

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.covariance import EmpiricalCovariance
from sklearn.decomposition import PCA, IncrementalPCA
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, Normalizer, StandardScaler
from support import DEVICE, assert_close, assert_same_state, dense, natively, sparse_table, table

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
WHOLE = np.random.default_rng(0).integers(0, 120, (60, 5)).astype(np.float64)


def apply(model, X):
    return model.transform(X) if hasattr(model, "transform") else model.mahalanobis(X)


def read_only_map(X, folder):
    np.save(folder / "X.npy", X)
    return np.load(folder / "X.npy", mmap_mode="r")


def unaligned(X, _):
    return np.frombuffer(b"\0" + X.tobytes(), X.dtype, offset=1).reshape(X.shape)


FORMS = {
    "list": lambda X, _: X.tolist(),
    "uint8": lambda X, _: X.astype(np.uint8),
    "object": lambda X, _: X.astype(object),
    "fortran": lambda X, _: np.asfortranarray(X),
    "strided": lambda X, _: X.repeat(2, 0).repeat(3, 1)[::2, ::3],
    "backwards": lambda X, _: X[::-1, ::-1].copy()[::-1, ::-1],
    "big-endian": lambda X, _: X.astype(">f8"),
    "unaligned": unaligned,
    "map": read_only_map,
    "pandas": lambda X, _: pd.DataFrame(X, columns=list("abcde")).astype({"a": int}),
    "nullable": lambda X, _: pd.DataFrame(X).convert_dtypes(),
    "polars": lambda X, _: pytest.importorskip("polars").DataFrame(X),
}


@pytest.mark.parametrize("model", MODELS, ids=repr)
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_clean_result(model, form, tmp_path):
    X = FORMS[form](WHOLE, tmp_path)
    with natively():
        found = apply(clone(model).fit(X), X)
    assert_close(found, apply(clone(model).fit(WHOLE), WHOLE))


def disordered(X):
    """Each entry in two parts, backwards, with a stored zero and room to spare."""
    rows = [slice(start, end) for start, end in zip(X.indptr, X.indptr[1:], strict=False)]
    data = np.concatenate([np.r_[X.data[row][::-1] / 4, X.data[row] * 0.75, 0] for row in rows])
    indices = np.concatenate([np.r_[X.indices[row][::-1], X.indices[row], 0] for row in rows])
    result = sp.csr_matrix((data, indices, 2 * X.indptr + np.arange(len(X.indptr))), X.shape)
    result.data, result.indices = (
        np.r_[result.data, np.nan],
        np.r_[result.indices, -1].astype(np.int32),
    )
    return result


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


def spoiled(value):
    X = WHOLE.copy()
    X[-1, -1] = value
    return X


BAD = {
    "nan": spoiled(np.nan),
    "inf": spoiled(-np.inf),
    "float32 inf": spoiled(np.inf).astype(np.float32),
    "sparse inf": sp.csr_matrix(spoiled(np.inf)),
    "no rows": WHOLE[:0],
    "no columns": WHOLE[:, :0],
    "vector": WHOLE[0],
    "cube": WHOLE[None],
    "ragged": [[1, 2, 3, 4, 5], [1]],
    "text": [["a"] * 5] * 9,
    "complex": WHOLE + 1j,
    "none": None,
    "narrow": WHOLE[:, :3],
    "two rows": WHOLE[:2],
}


def outcome(action):
    try:
        action()
    except Exception as error:
        return type(error), str(error)
    return None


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
        lambda X: native.update_pca(X, 2, native.update_pca(X, 1)),
        lambda X: native.covariance(X[:0]),
        lambda X: native.squared_mahalanobis(X, X[0], np.eye(2)),
        lambda X: native.pseudo_inverse(X, 0),
    ],
)
def test_the_native_functions_check_their_arguments(call):
    with pytest.raises(ValueError, match=r"\w+ \w+"):
        call(dense(table(9, 3)))
