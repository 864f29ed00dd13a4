"""Support vector machines, with and without kernels."""

from recipes import BOTH, recipe

from families.distances import precompute
from families.linear import draw_class_weight


@recipe("SVC NuSVC SVR NuSVR OneClassSVM", most_rows=130)
def kernel_machine(draw, case):
    kernel = draw.pick("rbf", "rbf", "rbf", "linear", "poly", "sigmoid", "precomputed")
    if kernel == "precomputed":
        precompute(case, lambda first, second: first @ second.T)
    # Without a limit, libsvm runs for hours on badly scaled data.
    case.parameters = {
        "kernel": kernel,
        "max_iter": draw.mostly(20000, 5, otherwise=0.1),
    } | draw.some(
        C=[0.05, 20.0],
        nu=[0.1, 0.8],
        epsilon=[0.0, 1.0],
        gamma=["auto", 0.05],
        degree=[1, 2],
        coef0=[1.0, -0.5],
        tol=[1e-6],
        shrinking=BOTH,
        probability=BOTH,
        decision_function_shape=["ovo", "ovr"],
        break_ties=BOTH,
    )
    if case.has_labels:
        case.parameters |= draw_class_weight(draw, case)


@recipe("LinearSVC LinearSVR", most_rows=130, most_columns=33)
def linear_machine(draw, case):
    case.parameters = draw.some(
        C=[0.05, 20.0],
        dual=BOTH,
        tol=[1e-7],
        fit_intercept=BOTH,
        intercept_scaling=[5.0],
        max_iter=[5],
    )
    if case.has_labels:
        case.parameters |= draw.mostly(
            {},
            {"loss": "hinge"},
            {"penalty": "l1"},
            {"multi_class": "crammer_singer"},
            otherwise=0.5,
        )
        case.parameters |= draw_class_weight(draw, case)
    else:
        case.parameters |= draw.some(loss=["squared_epsilon_insensitive"], epsilon=[0.5])
