"""Beside libraries that bring runtimes of their own for threads, BLAS and C++."""

import itertools

import pytest
from support import run_python

WORK = {
    "hasten": """
    import hasten
    hasten.patch()
    hasten.set_config(fallback="error", threads=3)
    from sklearn.cluster import KMeans
    from sklearn.decomposition import PCA
    from hasten.boosting import BoostingRegressor
    def work():
        labels = KMeans(5, random_state=0, max_iter=5).fit_predict(PCA(4).fit_transform(X))
        return labels + BoostingRegressor(n_estimators=3).fit(X, y).predict(X)
    """,
    "torch": """
    import torch
    def work():
        weights = torch.ones(20, requires_grad=True, dtype=torch.float64)
        ((torch.from_numpy(X) @ weights - torch.from_numpy(y)).tanh() ** 2).sum().backward()
        return weights.grad.numpy() + torch.linalg.svdvals(torch.from_numpy(X)).numpy()
    """,
    "xgboost": """
    import xgboost
    def work():
        return xgboost.train({"nthread": 2}, xgboost.DMatrix(X, y), 3).inplace_predict(X)
    """,
    "lightgbm": """
    import lightgbm
    def work():
        settings = {"num_threads": 2, "verbose": -1, "force_col_wise": True}
        return lightgbm.train(settings, lightgbm.Dataset(X, y), 3).predict(X)
    """,
}


@pytest.fixture(scope="module")
def answers():
    """Each library's first answer, which it must give in every other order too."""
    return {}


@pytest.mark.parametrize("order", list(itertools.permutations(WORK)), ids="-".join)
def test_any_order(order, answers):
    steps = "".join(f"{WORK[name]}\n    works.append(work); work()" for name in order)
    done = run_python(
        code=f"""
    import numpy as np
    from concurrent.futures import ThreadPoolExecutor
    X = np.random.default_rng(0).normal(size=(20_000, 20))
    y, works = X[:, 0] * X[:, 1], []
    {steps}
    with ThreadPoolExecutor(4) as pool:
        print(*pool.map(lambda work: np.abs(work()).sum(), works))
    try:
        hasten.stats.summarize(X * np.inf)
    except ValueError:
        assert hasten.stats.summarize(torch.from_numpy(X)).count[0] == len(X)
    else:
        raise SystemExit("an error was lost")
    """
    )
    for name, answer in zip(order, map(float, done.stdout.split()), strict=True):
        assert answer == pytest.approx(answers.setdefault(name, answer), rel=1e-9)
