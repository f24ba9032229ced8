"""AdaBoost, against the textbook, its other formulation, and scikit-learn."""

from itertools import islice

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import ensemble as peers
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier as PeerTree

from mlbook.ensemble import AdaBoostClassifier, AdaBoostRegressor, r2_rounds, samme_rounds
from mlbook.ensemble._median import weighted_median
from mlbook.neighbors import KNeighborsClassifier
from mlbook.tree import DecisionTreeClassifier, DecisionTreeRegressor
from tests.ensemble.data import problem, weights


def test_li_hangs_example_8_1():
    X, y = np.arange(10)[:, None], np.array([1, 1, 1, -1, -1, -1, 1, 1, 1, -1])
    stump = DecisionTreeClassifier(criterion="error", max_depth=1)
    model = AdaBoostClassifier(stump, n_estimators=3).fit(X, y)
    assert [member.tree_.threshold[0] for member in model.estimators_] == [2.5, 8.5, 5.5]
    assert [member.predict([[0]])[0] for member in model.estimators_] == [1, 1, -1]
    assert_allclose(model.estimator_errors_, [3 / 10, 3 / 14, 2 / 11], atol=1e-9)
    alphas = [0.423648930194, 0.649641492065, 0.752038698388]
    assert_allclose(model.estimator_weights_ / 2, alphas, atol=1e-9)
    assert [np.sum(found != y) for found in model.staged_predict(X)] == [3, 3, 0]

    seen = []

    def fit(v, resample):
        seen.append(v)
        return None, stump.fit(X, y, v).predict(X)

    list(islice(samme_rounds(fit, y, np.ones(10), 2, 1), 4))
    after = [[1 / 14, 1 / 14, 1 / 6], [1 / 22, 1 / 6, 7 / 66], [1 / 8, 11 / 108, 7 / 108]]
    assert_allclose(seen[1:], np.array(after)[:, [0, 0, 0, 1, 1, 1, 2, 2, 2, 0]], atol=1e-9)


@pytest.mark.parametrize(("n_classes", "depth", "rate"), [(2, 1, 1), (2, 2, 0.3), (4, 2, 1)])
@pytest.mark.parametrize("v", [None, weights(300)], ids=["plain", "weighted"])
def test_equal_to_scikit_learns(n_classes, depth, rate, v):
    X, y = problem(n_classes)
    options = {"n_estimators": 25, "learning_rate": rate}
    ours = AdaBoostClassifier(DecisionTreeClassifier(max_depth=depth), **options).fit(X, y, v)
    peer = peers.AdaBoostClassifier(PeerTree(max_depth=depth), **options).fit(X, y, v)
    assert_allclose(ours.estimator_weights_, peer.estimator_weights_, rtol=1e-9)
    assert_allclose(ours.estimator_errors_, peer.estimator_errors_, rtol=1e-9)
    for method in ("decision_function", "predict_proba"):
        assert_allclose(getattr(ours, method)(X), getattr(peer, method)(X), atol=1e-9)
        staged = [list(getattr(model, f"staged_{method}")(X)) for model in (ours, peer)]
        assert_allclose(*staged, atol=1e-9)
    if depth == 1:  # deeper trees have tied splits, on different features
        assert_allclose(ours.feature_importances_, peer.feature_importances_, atol=1e-9)


def test_the_exponential_formulation_gives_the_same_predictions_and_margins():
    X, y = problem(2)
    y, v, f, total = 2 * y - 1, np.full(300, 1 / 300), np.zeros(300), 0
    model = AdaBoostClassifier(n_estimators=30).fit(X, y)
    for predicted, margins in zip(model.staged_predict(X), model.staged_margins(X, y), strict=True):
        said = DecisionTreeClassifier(max_depth=1).fit(X, y, v).predict(X)
        error = v[said != y].sum()
        alpha = np.log((1 - error) / error) / 2
        v, f, total = v * np.exp(-alpha * y * said), f + alpha * said, total + alpha
        v /= v.sum()
        assert_array_equal(predicted, np.sign(f))
        assert_allclose(margins, y * f / total, atol=1e-9)
    assert_allclose(model.margins(X, y), margins)


def test_a_perfect_round_ends_it():
    X, y = [[1], [2], [3], [4]], [-1, -1, 1, 1]
    model = AdaBoostClassifier().fit(X, y)
    assert len(model.estimators_) == 1
    assert model.decision_function(X).tolist() == [-2, -2, 2, 2]


def test_a_late_perfect_member_outvotes_the_others():
    X, y = problem(2, n=16, seed=3)
    model = AdaBoostClassifier(DecisionTreeClassifier(max_depth=3)).fit(X, y)
    assert 1 < len(model.estimators_) < 50
    assert_array_equal(model.predict(X / 2), model.estimators_[-1].predict(X / 2))


def test_no_useful_round():
    with pytest.raises(ValueError, match="no better than chance"):
        AdaBoostClassifier(random_state=0).fit([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0])


class Contrary(ClassifierMixin, BaseEstimator):
    """A stump that is wrong on purpose whenever it is given weights."""

    def fit(self, X, y, sample_weight=None):
        self.stump_ = DecisionTreeClassifier(max_depth=1).fit(X, y, sample_weight)
        self.classes_, self.flips_ = self.stump_.classes_, sample_weight is not None
        return self

    def predict(self, X):
        return self.stump_.predict(X) ^ self.flips_


def test_a_member_worse_than_chance_is_replaced_by_one_from_a_sample():
    model = AdaBoostClassifier(Contrary(), n_estimators=10, random_state=0).fit(*problem(2))
    assert [member.flips_ for member in model.estimators_] == [False] * 10
    assert model.estimator_errors_.max() < 0.5


@pytest.mark.parametrize("base", [KNeighborsClassifier(25), LogisticRegression()], ids=str)
def test_any_learner_is_judged_on_all_the_weighted_rows(base):
    X, y = problem(3)
    model, v = AdaBoostClassifier(base, n_estimators=4, random_state=0).fit(X, y), np.ones(300)
    assert len(model.estimators_) == 4
    for member, say in zip(model.estimators_, model.estimator_weights_, strict=True):
        wrong = member.predict(X) != y
        assert say == pytest.approx(np.log(2 * v[~wrong].sum() / v[wrong].sum()))
        v *= np.exp(say * wrong)


@pytest.mark.parametrize(
    ("loss", "formula"),
    [("linear", lambda s: s), ("square", np.square), ("exponential", lambda s: 1 - np.exp(-s))],
)
def test_regression_follows_druckers_rules(loss, formula):
    X, y = problem(0)
    model = AdaBoostRegressor(n_estimators=8, loss=loss, learning_rate=0.7, random_state=0)
    model, v = model.fit(X, y), np.ones(300)
    table = np.array([member.predict(X) for member in model.estimators_])
    for predicted, say in zip(table, model.estimator_weights_, strict=True):
        wrongness = formula(np.abs(predicted - y) / np.abs(predicted - y).max())
        beta = v @ wrongness / (v @ (1 - wrongness))
        assert say == pytest.approx(0.7 * np.log(1 / beta))
        v *= beta ** (0.7 * (1 - wrongness))
    costs = np.einsum("t,sti->si", model.estimator_weights_, np.abs(table[:, None] - table))
    assert_array_equal(model.predict(X), table[costs.argmin(axis=0), np.arange(300)])
    assert_array_equal(list(model.staged_predict(X))[-1], model.predict(X))


def test_regression_gives_up_after_ten_useless_members():
    calls = []

    def fit(v, resample):
        calls.append(resample)
        return None, np.zeros(2)

    assert list(r2_rounds(fit, np.array([-1.0, 1.0]), np.ones(2), "linear", 1)) == []
    assert calls == [True] * 10
    with pytest.warns(ConvergenceWarning, match="cannot be boosted"):
        model = AdaBoostRegressor(DecisionTreeRegressor()).fit(np.zeros((400, 1)), [1, 3] * 200)
    assert model.predict([[0]]).tolist() == [2]


def test_the_weighted_median_is_the_median_of_repeated_values():
    rng = np.random.default_rng(0)
    for n in range(1, 30):
        values, counts = rng.normal(size=n), rng.integers(3, size=n) + (np.arange(n) == 0)
        assert weighted_median(values, counts / 7) == pytest.approx(
            np.median(values.repeat(counts))
        )
