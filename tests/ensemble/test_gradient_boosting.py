"""Gradient boosting, against the textbook, brute force and scikit-learn."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import ensemble as peers

from mlbook.ensemble import GradientBoostingClassifier, GradientBoostingRegressor
from tests.ensemble.data import problem, weights


def test_li_hangs_example_8_2():
    X = np.arange(1, 11)[:, None]
    y = np.array([5.56, 5.7, 5.91, 6.4, 6.8, 7.05, 8.9, 8.7, 9.0, 9.05])
    model = GradientBoostingRegressor(n_estimators=6, learning_rate=1, max_depth=1, init="zero")
    trees = [member.tree_ for member in model.fit(X, y).estimators_[:, 0]]
    assert [tree.threshold[0] for tree in trees] == [6.5, 3.5, 6.5, 4.5, 6.5, 2.5]
    leaves = [
        [6.236666666667, 8.9125],
        [-0.513333333333, 0.22],
        [0.146666666667, -0.22],
        [-0.160833333333, 0.107222222222],
        [0.071481481481, -0.107222222222],
        [-0.150648148148, 0.037662037037],
    ]
    assert_allclose([tree.value[1:, 0] for tree in trees], leaves, atol=1e-9)
    errors = [1.930008333333, 0.800675, 0.478008333333, 0.305559259259, 0.228915226337]
    assert_allclose(10 * model.train_score_, [*errors, 0.172178064986], atol=1e-9)
    fitted = [5.63, 5.818310185185, 6.551643518519, 6.819699074074, 8.950162037037]
    assert_allclose(model.predict(X), np.repeat(fitted, [2, 1, 1, 2, 4]), atol=1e-9)


@pytest.mark.parametrize(
    "options", [{}, {"max_leaf_nodes": 6, "max_depth": None}, {"min_samples_leaf": 20}], ids=str
)
@pytest.mark.parametrize("v", [None, weights(300)], ids=["plain", "weighted"])
def test_squared_loss_equals_scikit_learns(options, v):
    X, y = problem(0)
    ours = GradientBoostingRegressor(n_estimators=30, **options).fit(X, y, v)
    peer = peers.GradientBoostingRegressor(n_estimators=30, **options).fit(X, y, v)
    assert_allclose(list(ours.staged_predict(X)), list(peer.staged_predict(X)), atol=1e-9)
    assert_allclose(ours.train_score_, peer.train_score_)
    if "min_samples_leaf" in options:  # small nodes have tied splits, on different features
        assert_allclose(ours.feature_importances_, peer.feature_importances_, atol=1e-9)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_log_loss_equals_scikit_learns(n_classes):
    (X, y), v = problem(n_classes), weights(300)
    options = {"n_estimators": 15, "max_depth": 2, "min_samples_leaf": 10}
    ours = GradientBoostingClassifier(**options).fit(X, y, v)
    peer = peers.GradientBoostingClassifier(**options).fit(X, y, v)
    staged = [list(model.staged_predict_proba(X)) for model in (ours, peer)]
    assert_allclose(*staged, atol=1e-9)
    assert_allclose(ours.decision_function(X), peer.decision_function(X), atol=1e-9)
    assert_allclose(ours.train_score_, peer.train_score_)
    assert_array_equal(ours.predict(X), peer.predict(X))


@pytest.mark.parametrize("v", [np.ones(40), weights(40)], ids=["plain", "weighted"])
def test_absolute_loss_round_by_round(v):
    X, y = problem(0, n=40)
    model = GradientBoostingRegressor(
        loss="absolute_error", n_estimators=12, max_depth=1, learning_rate=0.5
    ).fit(X, y, v)

    def spread(signs, left):
        sides = (left, ~left)
        return sum(v[s] @ (signs[s] - np.average(signs[s], weights=v[s])) ** 2 for s in sides)

    def assert_least_loss(value, residuals, v):
        assert v @ abs(residuals - value) <= min(v @ abs(residuals - r) for r in residuals) + 1e-12

    f = next(model.staged_predict(X)) - 0.5 * model.estimators_[0, 0].predict(X)
    assert np.ptp(f) < 1e-12
    f = np.full(40, model._start[0])
    assert_least_loss(f[0], y, v)
    for stump, staged in zip(model.estimators_[:, 0], model.staged_predict(X), strict=True):
        signs, left = np.sign(y - f), stump.apply(X) == 1
        cuts = [x <= cut for x in X.T for cut in np.sort(x)[:-1]]
        assert spread(signs, left) == pytest.approx(min(spread(signs, cut) for cut in cuts))
        for side in (left, ~left):
            assert_least_loss(stump.predict(X[side])[0], (y - f)[side], v[side])
        f += 0.5 * stump.predict(X)
        assert_allclose(staged, f)


def test_each_round_draws_its_own_rows_and_moves_all_the_scores():
    X, y = problem(0)
    model = GradientBoostingRegressor(n_estimators=10, subsample=0.4, random_state=0).fit(X, y)
    assert {member.tree_.n_node_samples[0] for member in model.estimators_.flat} == {120}
    assert_allclose(model.train_score_, [np.mean((y - f) ** 2) for f in model.staged_predict(X)])
    one_row = GradientBoostingRegressor(
        n_estimators=20, subsample=0.001, learning_rate=1, random_state=0
    ).fit(X, y)
    drawn = [np.abs(y - f[0]).argmin() for f in one_row.staged_predict(X)]
    assert len(set(drawn)) > 15


@pytest.mark.parametrize("scale", [1, 1e-9, 1e9])
def test_early_stopping_does_not_depend_on_the_targets_unit(scale):
    X, y = problem(0)
    model = GradientBoostingRegressor(n_estimators=2000, n_iter_no_change=5, random_state=0)
    n_rounds = model.fit(X, y).n_estimators_
    assert 20 < n_rounds == len(model.estimators_) < 300
    assert model.estimators_[0, 0].tree_.n_node_samples[0] == 270
    assert model.fit(X, scale * y).n_estimators_ == n_rounds


def test_early_stopping_gives_up_on_noise():
    X, y = problem(0)[0], np.arange(300) % 3
    model = GradientBoostingClassifier(n_iter_no_change=4, learning_rate=0.5, random_state=0)
    assert 4 <= model.fit(X, y).n_estimators_ <= 8


def test_divergence_names_the_learning_rate():
    with pytest.raises(ValueError, match="learning_rate"):
        GradientBoostingRegressor(learning_rate=1000).fit(*problem(0))
