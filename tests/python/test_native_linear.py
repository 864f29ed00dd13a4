"""The linear models, support vector machines and naive Bayes of `hasten.native`."""

import dataclasses
import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from linear_support import classes_of, logistic, responses, weights_for
from sklearn import linear_model, naive_bayes, svm
from sklearn.model_selection import KFold, cross_val_score
from support import assert_close, table

from hasten import native

X = table(90, 5)
y, LABELS, WEIGHTS = responses(X), classes_of(X, 3), weights_for(X)
FOLDS = list(KFold(3).split(X))
STRENGTHS = [0.3, 0.1, 0.01]
TIGHT = {"tol": 1e-12, "max_iter": 100_000}
FORMS = pytest.mark.parametrize("form", [np.ndarray.tolist, sp.csr_array, sp.csc_matrix])


@FORMS
def test_least_squares_and_the_elastic_net(form):
    fit = native.fit_least_squares(form(X), y, WEIGHTS, penalties=2)
    expected = linear_model.Ridge(2).fit(X, y, WEIGHTS)
    model = native.ScoringModel(fit.coefficients, fit.intercepts)
    assert_close(model.predict(form(X))[:, 0], expected.predict(X))
    fit = native.fit_elastic_net(form(X), y, WEIGHTS, l1=0.06, l2=0.04, **TIGHT)
    expected = linear_model.ElasticNet(0.1, l1_ratio=0.6, **TIGHT).fit(X, y, WEIGHTS)
    assert_close(fit.coefficients[0], expected.coef_, 1e-6)
    assert fit.stop == "converged"


@FORMS
def test_a_path_has_an_axis_for_each_choice(form):
    targets = responses(X, 2)
    path = native.fit_elastic_net_path(form(X), targets, STRENGTHS, l1_shares=[1, 0.5], **TIGHT)
    assert path.coefficients.shape == (2, 3, 2, 5)
    assert path.iterations.shape == path.gaps.shape == path.strengths.shape == (2, 3)
    expected = linear_model.MultiTaskElasticNet(0.01, l1_ratio=0.5, **TIGHT).fit(X, targets)
    assert_close(path.coefficients[1, 2], expected.coef_, 1e-6)
    assert_close(path.intercepts[1, 2], expected.intercept_, 1e-6)


def test_relative_strengths_start_where_all_coefficients_are_zero():
    path = native.fit_elastic_net_path(X, y, [1.001, 0.99], relative=True, **TIGHT)
    assert np.count_nonzero(path.coefficients[0], axis=(1, 2)).tolist() == [0, 1]


@FORMS
def test_choosing_an_elastic_net(form):
    shares, folds = [0.2, 1.0], KFold(3).split(X)
    found = native.choose_elastic_net(form(X), y, folds, STRENGTHS, l1_shares=shares, **TIGHT)
    expected = linear_model.ElasticNetCV(alphas=STRENGTHS, l1_ratio=shares, cv=3, **TIGHT).fit(X, y)
    assert_close(found.errors.swapaxes(1, 2), expected.mse_path_, 1e-6)
    assert (shares[found.best[0]], found.strengths[found.best]) == (
        expected.l1_ratio_,
        expected.alpha_,
    )
    assert_close(found.fit.coefficients[0], expected.coef_, 1e-6)
    assert (found.gaps <= found.allowed_gaps).all()
    assert (found.fit.stop, len(found.fit.gaps)) == ("converged", 1)


def test_choosing_a_ridge():
    penalties = [0.01, 3, 100]
    found, expected = (
        native.choose_ridge(X, y, penalties),
        linear_model.RidgeCV(penalties).fit(X, y),
    )
    assert [penalties[k] for k in found.best] == [expected.alpha_]
    assert_close(found.fit.coefficients[0], expected.coef_)
    assert found.scores == pytest.approx([expected.best_score_])
    scores = [cross_val_score(linear_model.Ridge(alpha), X, y, cv=FOLDS) for alpha in penalties]
    assert_close(native.score_ridge_folds(X, y, FOLDS, penalties), np.transpose(scores))


@FORMS
def test_logistic_regression_and_its_paths(form):
    fit = native.fit_logistic(form(X), LABELS, 3, l2=0.1, tol=1e-8, max_iter=1000)
    stock = logistic(C=10, tol=1e-8, max_iter=1000)
    model = native.ScoringModel(fit.coefficients, fit.intercepts)
    found = model.predict(form(X), output="probabilities")
    assert_close(found, stock.fit(X, LABELS).predict_proba(X), 1e-4)
    paths = native.fit_logistic_paths(form(X), LABELS, 3, FOLDS, [1, 0.1], tol=1e-8, max_iter=1000)
    assert paths.parameters.shape == (3, 1, 2, 3, 6)
    assert (paths.stops == "converged").all()
    assert_close(paths.scores[:, 0, 1], cross_val_score(stock, X, LABELS, cv=FOLDS))


@FORMS
def test_linear_machines(form):
    fit = native.fit_linear_svm(form(X), LABELS, 3, C=0.5, tol=1e-10)
    expected = svm.LinearSVC(C=0.5, tol=1e-10).fit(X, LABELS)
    assert_close(fit.coefficients, expected.coef_, 1e-5)
    fit = native.fit_linear_svm(form(X), y, 0, epsilon=0.2, tol=1e-10)
    options = {"loss": "squared_epsilon_insensitive", "epsilon": 0.2, "tol": 1e-10}
    assert_close(fit.coefficients[0], svm.LinearSVR(**options).fit(X, y).coef_, 1e-5)


@FORMS
def test_a_kernel_machine_holds_all_that_it_needs_to_predict(form):
    kernel = native.Kernel(gamma=0.2)
    fit = pickle.loads(pickle.dumps(native.fit_svc(form(X), LABELS, 3, kernel=kernel, C=2)))
    expected = svm.SVC(gamma=0.2, C=2, decision_function_shape="ovo").fit(X, LABELS)
    assert_close(native.predict_svm(form(X), fit), expected.decision_function(X), 1e-6)
    assert (native.predict_svm(X, fit, output="winners")[:, 0] == expected.predict(X)).all()
    fit = native.fit_svr(form(X), y, kernel=kernel, epsilon=0.3)
    expected = svm.SVR(gamma=0.2, epsilon=0.3).fit(X, y).predict(X)
    assert_close(native.predict_svm(X, fit)[:, 0], expected, 1e-6)
    fit = native.fit_one_class(form(X), kernel=kernel, nu=0.2)
    expected = svm.OneClassSVM(gamma=0.2, nu=0.2).fit(X).decision_function(X)
    assert_close(native.predict_svm(X, fit)[:, 0], expected, 1e-6)


def test_naive_bayes():
    halves = [native.class_moments(X[k::2], LABELS[k::2], 3) for k in range(2)]
    moments = halves[0].merged(halves[1])
    priors = np.log(moments.weights / len(X))
    model = native.ScoringModel(moments.means, priors, variances=moments.variances)
    expected = naive_bayes.GaussianNB(var_smoothing=0).fit(X, LABELS)
    assert_close(model.predict(X), expected.predict_joint_log_proba(X))
    expected = naive_bayes.BernoulliNB().fit(X, LABELS, WEIGHTS).feature_count_
    assert_close(native.class_counts(X, LABELS, 3, WEIGHTS, threshold=0).counts, expected)
    expected = np.hstack(naive_bayes.CategoricalNB().fit(X > 0, LABELS).category_count_)
    assert_close(native.category_counts(X > 0, LABELS, 3, sizes=[2] * 5).counts, expected)


# Each takes X, labels or values for its rows, and the weights.
FITS = {
    "fit_least_squares": (),
    "fit_elastic_net_path": (STRENGTHS,),
    "choose_elastic_net": (FOLDS, STRENGTHS),
    "choose_ridge": (STRENGTHS,),
    "score_ridge_folds": (FOLDS, STRENGTHS),
    "fit_svr": (),
    "fit_logistic": (3,),
    "fit_logistic_paths": (3, FOLDS, STRENGTHS),
    "fit_linear_svm": (3,),
    "fit_svc": (3,),
    "class_moments": (3,),
    "class_counts": (3,),
}
BAD_ROWS = {
    "NaN in X": {"X": np.where(X > 3, np.nan, X)},
    "a vector for X": {"X": y},
    "no rows": {"X": X[:0], "targets": LABELS[:0]},
    "too few targets": {"targets": LABELS[1:]},
    "one target": {"targets": 1},
    "no targets": {"targets": None},
    "a cube of targets": {"targets": LABELS[:, None, None]},
    "NaN in the targets": {"targets": np.where(LABELS == 1, np.nan, LABELS)},
    "too few weights": {"weights": WEIGHTS[1:]},
    "a matrix of weights": {"weights": WEIGHTS.reshape(-1, 2)},
    "NaN in the weights": {"weights": WEIGHTS * np.nan},
    "negative weights": {"weights": -1 - WEIGHTS},
}


def call(name, X=X, targets=LABELS, weights=None):
    return getattr(native, name)(X, targets, *FITS[name], weights)


@pytest.mark.parametrize("fault", BAD_ROWS)
@pytest.mark.parametrize("name", FITS)
def test_bad_rows_are_refused(name, fault):
    if fault == "no rows" and name.startswith("class_"):  # Sums over batches may meet an empty one.
        assert not call(name, **BAD_ROWS[fault]).weights.any()
        return
    with pytest.raises(ValueError, match=r"\w"):
        call(name, **BAD_ROWS[fault])


@pytest.mark.parametrize("labels", [LABELS / 2, LABELS - 1, LABELS + 1])
@pytest.mark.parametrize("name", [name for name in FITS if FITS[name][:1] == (3,)])
def test_labels_are_the_numbers_of_classes(name, labels):
    with pytest.raises(ValueError, match=r"whole numbers|out of range"):
        call(name, targets=labels)


def test_bad_options_are_refused():
    machine, mask = native.fit_svc(X, LABELS, 3), LABELS == 0
    cut = dataclasses.replace(machine, vectors=X[:2])
    for action, message in [
        (lambda: native.choose_elastic_net(X, y, [], 1), "a fold"),
        (lambda: native.choose_elastic_net(X, y, [([90], [0])], 1), "not exist"),
        (lambda: native.choose_elastic_net(X, y, [([0], [])], 1), "weight"),
        (lambda: native.choose_elastic_net(X, y, [(mask, ~mask)], 1), "mask"),
        (lambda: native.choose_elastic_net(X, X[:, :2], FOLDS, 1), "one target"),
        (lambda: native.fit_elastic_net_path(X, y, []), "penalties"),
        (lambda: native.fit_elastic_net_path(X, y, 1, l1_shares=2), "shares"),
        (lambda: native.fit_elastic_net_path(X, y, 1, seeds=[1, 2]), "seed"),
        (lambda: native.fit_elastic_net_path(X, y, 1, gram=np.eye(3)), "Gram"),
        (lambda: native.fit_elastic_net(X, y, l1=1, seeds=[-1]), "seeds"),
        (lambda: native.fit_elastic_net(X, y, l1=1, start=np.zeros((1, 1, 5))), "start"),
        (lambda: native.choose_ridge(X, y, [0]), "positive"),
        (lambda: native.choose_ridge(X, y, [1], judge=lambda *_: [1, 2]), "score"),
        (lambda: native.fit_logistic(X, LABELS, 3, solver="sag"), "solver must be"),
        (lambda: native.fit_logistic_paths(X, LABELS, 3, FOLDS, 1, tol=[1]), "tolerances"),
        (lambda: native.fit_logistic_paths(X, LABELS, 3, FOLDS, 1, l1_shares=1), "L1"),
        (lambda: native.fit_linear_svm(X, LABELS, 3, C=0), "cost"),
        (lambda: native.fit_linear_svm(X, LABELS, 3, l1=True, dual=True), "L1"),
        (lambda: native.fit_linear_svm(X, LABELS, 3, seed=2**32), "seeds"),
        (lambda: native.fit_svc(X, LABELS, 4), "every class"),
        (lambda: native.fit_svc(X, LABELS, 3, class_weights=[1, 1]), "each class"),
        (lambda: native.fit_svr(X, y, tol=0), "tolerance"),
        (lambda: native.fit_one_class(X, nu=2), "nu"),
        (lambda: native.fit_one_class(X, kernel=native.Kernel(kind="cubic")), "kernel must be"),
        (lambda: native.predict_svm(X[:, 1:], machine), "4 features"),
        (lambda: native.predict_svm(X, cut), "each support vector"),
        (lambda: native.predict_svm(X, machine, output="probabilities"), "slopes"),
    ]:
        with pytest.raises(ValueError, match=message):
            action()
