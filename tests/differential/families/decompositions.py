"""Principal components and the truncated SVD."""

from recipes import BOTH, recipe


def _by_component(values):
    """A direction without variance is arbitrary, and must not excuse the others."""
    return values | {f"components_.{i}": row for i, row in enumerate(values.pop("components_", ()))}


def _count(draw, case):
    most = min(case.shape)
    return draw.mostly(int(draw.integers(1, most + 1)), 1, 2, most, most + 1)


def _randomized(draw):
    return draw.some(n_oversamples=[1, 3], power_iteration_normalizer=["QR", "LU", "none"])


@recipe("PCA", observe=_by_component)
def pca(draw, case):
    solvers = ["auto", "arpack", "covariance_eigh"] + ["full", "randomized"] * (
        not case.X.is_sparse
    )
    case.parameters = (
        {"n_components": draw.mostly(_count(draw, case), None, None, 0.8, "mle", 0)}
        | draw.each(svd_solver=solvers)
        | draw.some(whiten=BOTH, copy=BOTH, iterated_power=[0, 2, 5])
        | _randomized(draw)
    )


@recipe("IncrementalPCA", observe=_by_component, most_rows=130)
def incremental(draw, case):
    case.parameters = {"n_components": draw.mostly(_count(draw, case), None)} | draw.some(
        whiten=BOTH, copy=BOTH, batch_size=[5, 10, 40]
    )


@recipe("TruncatedSVD", observe=_by_component)
def truncated(draw, case):
    case.parameters = (
        {"n_components": _count(draw, case)}
        | draw.some(algorithm=["arpack"], n_iter=[0, 1, 3])
        | _randomized(draw)
    )
