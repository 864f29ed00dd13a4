"""XGBoost's models on an NVIDIA GPU. The rows are there already, unless a case says otherwise."""

import floors
import numpy as np
from cuda_boosting_cases import added_mb  # noqa: F401
from registry import Cases
from serving_cases import split, xgboost_model

CASES = Cases("xgboost")
case = CASES.titled


def serving(name, model, X, shap=False):
    import cupy
    import xgboost

    import hasten

    if name == "hasten":
        hasten.set_config(device="cuda")
        method = getattr(hasten.trees.load(model), "shap_values" if shap else "predict")
    elif shap:
        method = lambda rows: model.predict(xgboost.DMatrix(rows), pred_contribs=True)  # noqa: E731
    else:
        method = model.inplace_predict

    def work():
        result = method(X)
        cupy.cuda.runtime.deviceSynchronize()
        return result

    return work, lambda found: abs(cupy.asarray(found)).mean(dtype=np.float64)


def on_gpu(rows, columns, dtype=np.float32, classes=0, **parameters):
    import cupy

    X, train, y = split(rows, columns, dtype)
    if classes:
        y = np.digitize(y, np.linspace(-1.5, 1.5, classes - 1))
        parameters |= {"objective": "multi:softprob", "num_class": classes}
    return xgboost_model(train, y, device="cuda", **parameters), cupy.asarray(X)


@case("300 trees of depth 8; 10,000,000 x 28 float32", floors.serving(1e7, 28, 4, 300 * 8))
def deep(name):
    return serving(name, *on_gpu(10_000_000, 28))


@case("The same, SHAP values of 20,000 rows", floors.serving(2e4, 28, 4, 300 * 200))
def shap(name):
    return serving(name, *on_gpu(20_000, 28), shap=True)


@case(
    "7 classes, 50 rounds of depth 6; 2,000,000 x 54 float64", floors.serving(2e6, 54, 8, 350 * 6)
)
def classes(name):
    return serving(name, *on_gpu(2_000_000, 54, np.float64, 7, trees=50, max_depth=6))


@case("100 trees of depth 6; 500,000 x 500 float32", floors.serving(5e5, 500, 4, 100 * 6))
def wide(name):
    return serving(name, *on_gpu(500_000, 500, trees=100, max_depth=6))
