"""Evaluation, callbacks, continued fits and objectives in Python."""

import numpy as np
import pytest
import xgboost
from boosting_support import coarse_signal, content, frame, labels_for, pair, signal
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import mean_absolute_error, ndcg_score
from sklearn.model_selection import GridSearchCV
from support import BACKEND, run_python

import hasten
from hasten import boosting
from hasten.boosting import BoostingClassifier, BoostingRanker, BoostingRegressor

X, SCORE = coarse_signal(1500)
HELD = {"eval_set": [(X[:1000], SCORE[:1000]), (X[1000:], SCORE[1000:])], "verbose": False}
SMALL = {"max_depth": 3, "min_child_weight": 20}


def test_early_stopping_and_ranges_of_rounds_are_xgboosts():
    ours, theirs = (
        m.fit(X[:1000], SCORE[:1000], **HELD)
        for m in pair(n_estimators=300, learning_rate=0.8, early_stopping_rounds=3, **SMALL)
    )
    assert (
        ours.best_iteration == theirs.best_iteration == ours.get_booster().num_boosted_rounds() - 4
    )
    assert ours.best_score == pytest.approx(theirs.best_score, rel=1e-5)
    for rounds in (None, (0, 0), (0, 2), (2, 5), (1, 2)):
        assert_allclose(
            ours.predict(X[:1000], iteration_range=rounds),
            theirs.predict(X[:1000], iteration_range=rounds),
            atol=1e-5,
        )
    assert_array_equal(ours.apply(X, (3, 0)), ours.apply(X)[:, 3:])
    assert ours.apply(X).shape == theirs.apply(X).shape == (1500, ours.best_iteration + 1)
    with pytest.raises(ValueError, match=r"iteration_range=\(0, 999\)"):
        ours.predict(X, iteration_range=(0, 999))
    ours.set_params(early_stopping_rounds=None, n_estimators=2).fit(X, SCORE)
    assert not hasattr(ours, "best_iteration")
    with pytest.raises(ValueError, match="no eval_set"):
        ours.evals_result()


@pytest.mark.parametrize("library", [boosting, xgboost.callback])
def test_callbacks_of_either_library_act_as_in_xgboost(library):
    def callbacks(source):
        return [
            source.LearningRateScheduler(lambda epoch: 0.9 - epoch / 100),
            source.EarlyStopping(
                rounds=2,
                metric_name="mae",
                data_name="validation_1",
                save_best=True,
                min_delta=0.01,
            ),
        ]

    options = {"n_estimators": 50, "eval_metric": ["mae", "rmse"], **SMALL}
    ours = pair(callbacks=callbacks(library), **options)[0].fit(X[:1000], SCORE[:1000], **HELD)
    theirs = pair(callbacks=callbacks(xgboost.callback), **options)[1].fit(
        X[:1000], SCORE[:1000], **HELD
    )
    assert (
        ours.get_booster().num_boosted_rounds()
        == theirs.get_booster().num_boosted_rounds()
        == ours.best_iteration + 1
    )
    assert_allclose(ours.predict(X[:1000]), theirs.predict(X[:1000]), atol=1e-5)
    first = content(ours)
    assert content(ours.fit(X[:1000], SCORE[:1000], **HELD)) == first


def test_a_callback_sees_each_round_and_can_stop():
    seen = []

    class Watch(boosting.TrainingCallback):
        def after_iteration(self, model, epoch, evals_log):
            seen.append((epoch, model.num_boosted_rounds(), len(evals_log["validation_0"]["rmse"])))
            return epoch == 2

    model = BoostingRegressor(callbacks=[Watch()]).fit(X, SCORE, **HELD)
    assert seen == [(0, 1, 1), (1, 2, 2), (2, 3, 3)]
    assert model.get_booster().num_boosted_rounds() == 3


def test_printed_lines_are_xgboosts(capsys):
    printed = []
    for model in pair(n_estimators=6, **SMALL):
        model.fit(X, SCORE, eval_set=[(X, SCORE)], verbose=4)
        printed.append(capsys.readouterr().out)
    assert printed[0] == printed[1] != ""
    BoostingRegressor(n_estimators=2, verbosity=2).fit(X, SCORE)
    phases = {line.rsplit(maxsplit=2)[0] for line in capsys.readouterr().out.splitlines()}
    assert phases >= {"quantiles", "binning", "gradients", "histograms and splits", "partition"}


def test_python_objectives_and_metrics_act_as_in_xgboost():
    def huber(labels, scores, sample_weight):
        return np.clip(scores - labels, -1, 1) * sample_weight, sample_weight

    def softmax(labels, scores):
        chances = np.exp(scores) / np.exp(scores).sum(axis=1, keepdims=True)
        return chances - np.eye(4)[labels.astype(int)], 2 * chances * (1 - chances)

    weights = np.arange(1500) % 3 + 1.0
    ours, theirs = (
        m.set_params(objective=huber).fit(X, SCORE, sample_weight=weights, **HELD)
        for m in pair(eval_metric=mean_absolute_error, **SMALL)
    )
    assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-5)
    found, expected = (model.evals_result()["validation_1"] for model in (ours, theirs))
    assert list(found) == list(expected) == ["rmse", "mean_absolute_error"]
    assert_allclose(list(found.values()), list(expected.values()), atol=1e-5)
    y = labels_for("multi", SCORE)
    ours, theirs = (
        m.set_params(objective=softmax).fit(X, y)
        for m in pair("multi:softprob", n_estimators=2, **SMALL)
    )
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-5)


@pytest.mark.parametrize(("objective", "outputs"), [("count:poisson", 1), ("multi:softprob", 4)])
def test_base_margin_is_xgboosts(objective, outputs):
    margin = np.random.default_rng(0).normal(size=(1500, outputs)).squeeze() / 3
    y = labels_for(objective, SCORE)
    held = {"eval_set": [(X, y)], "base_margin_eval_set": [-margin], "verbose": False}
    ours, theirs = (
        m.fit(X, y, base_margin=margin, **held) for m in pair(objective, n_estimators=2, **SMALL)
    )
    found, expected = (m.predict(X, base_margin=margin, output_margin=True) for m in (ours, theirs))
    assert_allclose(found, expected, atol=1e-5)
    assert_allclose(
        *([*m.evals_result()["validation_0"].values()] for m in (ours, theirs)), rtol=1e-5
    )


def test_a_continued_fit_is_the_longer_fit(tmp_path):
    table, score = frame()
    y = np.array(["low", "mid", "high"])[np.digitize(score, [0, 1])]
    options = {"subsample": 0.8, "colsample_bynode": 0.8}
    first = BoostingClassifier(n_estimators=3, **options).fit(table, y)
    before = content(first)
    first.save_model(tmp_path / "first.json")
    expected = content(BoostingClassifier(n_estimators=5, **options).fit(table, y))
    reordered = table.assign(
        city=table["city"].cat.reorder_categories(table["city"].cat.categories[::-1])
    )
    for source in (first, first.get_booster(), tmp_path / "first.json", before):
        assert (
            content(
                BoostingClassifier(n_estimators=2, **options).fit(reordered, y, xgb_model=source)
            )
            == expected
        )
    assert content(first) == before
    fewer = BoostingClassifier(n_estimators=1).fit(
        table[y != "high"], y[y != "high"], xgb_model=first
    )
    assert_array_equal(fewer.classes_, first.classes_)
    with pytest.raises(ValueError, match="xgb_model, which is multi:softprob"):
        BoostingRegressor().fit(table, score, xgb_model=first)


def test_a_fit_continues_from_xgboosts_model():
    ours, theirs = pair(n_estimators=3, **SMALL)
    start = clone(theirs).fit(X, SCORE)
    assert_allclose(
        ours.fit(X, SCORE, xgb_model=start).predict(X),
        theirs.fit(X, SCORE, xgb_model=start).predict(X),
        atol=1e-5,
    )


def test_queries_by_qid_group_or_column():
    table, score = frame(600)
    y, qid = np.digitize(score, [0, 1]), np.arange(600) // 30
    model = BoostingRanker(n_estimators=3, ndcg_exp_gain=False)
    expected = content(model.fit(table, y, qid=qid))
    assert content(model.fit(table, y, group=[30] * 20)) == expected
    assert content(model.fit(table.assign(qid=qid), y)) == expected
    # Ties keep the order of the rows.
    scores = model.predict(table.assign(qid=qid)) - 1e-9 * np.arange(600)
    assert model.score(table.assign(qid=qid), y) == pytest.approx(
        ndcg_score(y.reshape(20, 30), scores.reshape(20, 30))
    )
    model.set_params(eval_metric=lambda labels, _: labels.sum())
    assert model.score(table.assign(qid=qid), y) == y.sum()


def test_other_names_search_and_subclasses():
    class Mine(BoostingRegressor):
        def __init__(self, note="", **kwargs):
            super().__init__(**kwargs)
            self.note = note

    expected = content(
        BoostingRegressor(n_estimators=2, learning_rate=0.5, reg_lambda=9).fit(X, SCORE)
    )
    assert (
        content(clone(Mine("a", n_estimators=2, eta=0.5)).set_params(**{"lambda": 9}).fit(X, SCORE))
        == expected
    )
    search = GridSearchCV(
        BoostingRegressor(objective="reg:quantileerror", n_estimators=10),
        {"quantile_alpha": [0.05, 0.5]},
        cv=2,
    )
    assert search.fit(X, SCORE).best_params_ == {"quantile_alpha": 0.5}
    assert repr(BoostingClassifier(max_depth=2, eta=1)) == "BoostingClassifier(eta=1, max_depth=2)"


def test_calls_are_recorded():
    model = BoostingClassifier(n_estimators=2)
    with pytest.raises(NotFittedError):
        model.predict(X)
    with hasten.record() as calls, hasten.config_context(fallback="error"):
        model.fit(X, SCORE > 0).predict_proba(X)
        model.apply(X)
    assert [call[:4] for call in calls] == [
        ("BoostingClassifier", method, BACKEND, None)
        for method in ("fit", "predict_proba", "apply")
    ]


def test_a_failed_fit_leaves_the_earlier_one():
    model = BoostingClassifier(n_estimators=2).fit(X, SCORE > 0)
    before = content(model)
    with pytest.raises(ValueError, match="early stopping needs an eval_set"):
        model.set_params(early_stopping_rounds=2).fit(*signal(columns=5)[:1], np.arange(3000) % 3)
    assert (content(model), model.n_classes_, model.n_features_in_) == (before, 2, 8)


@pytest.mark.parametrize(
    "constructor",
    [
        "boosting.BoostingRegressor(n_estimators=",
        "ensemble.HistGradientBoostingRegressor(early_stopping=False, max_iter=",
    ],
)
def test_ctrl_c_leaves_the_earlier_fit(constructor):
    run_python(
        code=f"""
        import signal, numpy as np, hasten
        X = np.random.default_rng(0).normal(size=(50_000, 10))
        model = hasten.{constructor}2).fit(X, X[:, 0])
        expected = model.predict(X)
        model.set_params(**{{"{constructor.rpartition("(")[2].split()[-1][:-1]}": 10**7}})
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.3)
        try:
            model.fit(X[:, :5], X[:, 1])
        except KeyboardInterrupt:
            assert (model.predict(X) == expected).all()
        else:
            raise AssertionError
        """
    )
