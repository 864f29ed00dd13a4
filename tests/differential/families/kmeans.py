"""k-means, whole and in batches."""

import numpy as np
from amendments import in_float64
from recipes import BOTH, called, recipe

from families.plain_search import doubles


def some_rows(draw, case, count):
    rows = np.nan_to_num(case.X.values[draw.integers(case.shape[0], size=count)].astype(float))
    return rows * draw.normal(1, 0.1, rows.shape)


@called("documented: k-means predicts in either float type")
def _in_one_type(trial):
    is_refused = "Buffer dtype mismatch" in (trial.stock.error or "") and trial.method != "fit"
    return in_float64(trial.case) if is_refused else None


@called("rounding: there are more clusters than distinct rows")
def _with_spare_clusters(trial, names):
    """Several centres then lie on one row. What counts is that each row has one."""
    if trial.method != "fit" or trial.ours.error or trial.stock.error:
        return set()
    X, model = doubles(trial.case.X.build()), trial.ours.model
    if len(np.unique(X, axis=0)) >= model.n_clusters or not hasattr(model, "labels_"):
        return set()
    rounding = len(X) * np.finfo(model.cluster_centers_.dtype).eps * np.abs(X).max()
    return names if np.abs(X - model.cluster_centers_[model.labels_]).max() <= rounding else set()


@recipe("KMeans MiniBatchKMeans", amendments=(_in_one_type,), judges=(_with_spare_clusters,))
def kmeans(draw, case):
    count = draw.pick(1, 2, 3, 3, 5, 8)
    case.parameters = {"n_clusters": count, "max_iter": draw.pick(1, 3, 20)} | draw.some(
        init=["random", some_rows(draw, case, count)],
        n_init=[1, 2],
        tol=[0, 1e-2],
        algorithm=["elkan"],
        copy_x=BOTH,
        batch_size=[7, 32],
        compute_labels=BOTH,
        max_no_improvement=[None, 1],
        init_size=[4, 20],
        reassignment_ratio=[0, 0.3],
    )
