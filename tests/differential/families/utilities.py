"""The dummy regressor, ROC areas and splits."""

import numpy as np
from data import Data, draw_classes, draw_weights
from recipes import BOTH, recipe


@recipe("DummyRegressor", outputs=(1, 1, 2))
def dummy(draw, case):
    case.parameters = draw.each(
        strategy=["mean", "median", "quantile", "constant"],
        quantile=[0.0, 0.3, 1.0],
        constant=[2, [1, 2.5]],
    )


@recipe("roc_auc_score", is_exact=True)
def roc_area(draw, case):
    rows, kind = case.shape[0], draw.pick("binary", "binary", "classes", "labels")
    case.arguments, case.has_labels = ("y", "X"), True
    case.parameters = draw.some(average=["micro", "weighted", "samples", None])
    if kind == "binary":
        y = draw_classes(draw, draw.normal(size=(rows, 1)), 1)
        case.y = y.holding(
            np.unique(y.values)[: draw.mostly(2, 3, otherwise=0.05)].take(
                draw.integers(6, size=rows), mode="wrap"
            )
        )
        case.X = Data(case.X.values[:, 0], case.y.form, case.X.traits)
        case.parameters |= draw.some(max_fpr=[0.3, 1.0])
    elif kind == "classes":
        scores = draw.integers(1, draw.pick(3, 1000), (rows, 3))
        case.y = Data(draw.permutation(rows) % 3)
        case.X = case.X.holding(scores / scores.sum(1, keepdims=True))
        case.parameters |= draw.each(multi_class=["ovr", "ovo"])
    else:
        case.X = case.X.holding(case.X.values[:13, :3])
        case.y = Data(draw.integers(2, size=case.shape))
    if draw.chance(0.3):
        case.parameters["sample_weight"] = draw_weights(draw, case.shape[0])


@recipe("train_test_split", outputs=(1, 2), is_exact=True)
def split(draw, case):
    case.arguments = draw.pick(("X",), ("X", "y"))
    case.parameters = draw.some(
        test_size=[0.1, 0.5, 3],
        train_size=[0.4, 2],
        shuffle=BOTH,
        stratify=[draw_classes(draw, draw.normal(size=(case.shape[0], 2)), draw.mostly(1, 2))],
    )
