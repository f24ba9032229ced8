"""Voting, bagging and forests, against their members and against scikit-learn."""

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import ensemble as peers
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import f1_score, r2_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from mlbook import datasets
from mlbook.ensemble import (
    BaggingClassifier,
    BaggingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
    VotingClassifier,
    elect,
)
from mlbook.naive_bayes import GaussianNB, MultinomialNB
from mlbook.neighbors import KNeighborsClassifier
from mlbook.tree import DecisionTreeClassifier, DecisionTreeRegressor
from tests.ensemble.data import problem, weights

UNLIKE = [
    ("bayes", GaussianNB()),
    ("line", LogisticRegression()),
    ("tree", DecisionTreeClassifier(max_depth=3)),
]


@pytest.mark.parametrize("voting", ["hard", "soft"])
@pytest.mark.parametrize("says", [None, [1, 2.5, 2]])
def test_voting_equals_scikit_learns(voting, says):
    X, y = problem(3)
    labels = np.array(list("cab"))[y]
    ours, peer = (
        model(UNLIKE, voting=voting, weights=says).fit(X, labels, sample_weight=weights(len(y)))
        for model in (VotingClassifier, peers.VotingClassifier)
    )
    assert_array_equal(ours.predict(X), peer.predict(X))
    if voting == "soft":
        assert_allclose(ours.predict_proba(X), peer.predict_proba(X), atol=1e-12)


def test_a_search_reaches_a_voters_members():
    X, y = problem(2)
    grid = {"tree__max_depth": [2], "bayes": ["drop"]}
    search = GridSearchCV(VotingClassifier(UNLIKE), grid, cv=2, error_score="raise")
    best = search.fit(X, y).best_estimator_
    assert len(best.estimators_) == 2
    assert best.named_estimators_.tree.get_depth() == 2


@pytest.mark.parametrize(
    "model",
    [BaggingClassifier(), BaggingRegressor(), RandomForestRegressor(10, min_samples_leaf=3)],
    ids=str,
)
def test_each_member_is_the_tree_of_its_own_sample(model):
    is_classifier = isinstance(model, BaggingClassifier)
    X, y = problem(3 * is_classifier, gaps=0.1)
    model = clone(model).set_params(random_state=0).fit(X, y)
    for member, rows in zip(model.estimators_, model.estimators_samples_, strict=True):
        alone = clone(member).fit(X, y, sample_weight=np.bincount(rows, minlength=len(y)))
        assert_allclose(member.predict(X), alone.predict(X), atol=1e-12)
    method = "predict_proba" if is_classifier else "predict"
    mean = np.mean([getattr(member, method)(X) for member in model.estimators_], axis=0)
    assert_allclose(getattr(model, method)(X), mean, atol=1e-12)


def test_any_estimator_gets_its_own_rows_and_columns():
    X, y = problem(0, d=6)
    model = BaggingRegressor(Ridge(), max_features=0.5, max_samples=100, random_state=0).fit(X, y)
    parts = zip(model.estimators_samples_, model.estimators_features_, strict=True)
    alone = [Ridge().fit(X[rows][:, js], y[rows]).predict(X[:, js]) for rows, js in parts]
    assert_allclose(model.predict(X), np.mean(alone, axis=0))
    assert {len(js) for js in model.estimators_features_} == {3}
    assert {len(rows) for rows in model.estimators_samples_} == {100}


@pytest.mark.parametrize("base", [None, KNeighborsClassifier(3), LogisticRegression()], ids=str)
def test_out_of_bag_votes_come_from_the_members_that_never_saw_the_row(base):
    X, y = problem(3)
    model = BaggingClassifier(base, 30, oob_score=True, random_state=0).fit(X, y)
    total = np.zeros((len(y), 3))
    for t, rows in enumerate(model.estimators_oob_samples_):
        assert_array_equal(rows, np.setdiff1d(np.arange(len(y)), model.estimators_samples_[t]))
        total[rows] += model.estimators_[t].predict_proba(X[rows])
    assert_allclose(model.oob_decision_function_, total / total.sum(axis=1, keepdims=True))
    assert model.oob_score_ == pytest.approx(np.mean(total.argmax(axis=1) == y))


def test_out_of_bag_scores_by_r2_or_by_a_given_metric():
    X, y = problem(0)
    model = RandomForestRegressor(30, oob_score=True, random_state=0).fit(X, y)
    assert model.oob_score_ == pytest.approx(r2_score(y, model.oob_prediction_))
    assert model.oob_score_ < model.score(X, y) - 0.1
    model = RandomForestClassifier(31, oob_score=f1_score, random_state=0).fit(X, y > 0)
    assert model.oob_score_ == f1_score(y > 0, model.oob_decision_function_.argmax(axis=1))


def test_rows_that_every_member_saw_are_left_out_of_the_score():
    X, y = problem(0)
    with pytest.warns(UserWarning, match="Raise n_estimators"):
        model = BaggingRegressor(n_estimators=2, oob_score=True, random_state=0).fit(X, y)
    known = np.union1d(*model.estimators_oob_samples_)
    assert_array_equal(np.flatnonzero(~np.isnan(model.oob_prediction_)), known)
    assert model.oob_score_ == pytest.approx(r2_score(y[known], model.oob_prediction_[known]))


def test_a_bootstrap_holds_63_percent_of_the_rows_and_follows_the_weights():
    X, y = problem(2, n=1000)
    stumps = BaggingClassifier(DecisionTreeClassifier(max_depth=1), 50, random_state=0)
    shares = [len(set(rows)) / 1000 for rows in stumps.fit(X, y).estimators_samples_]
    assert np.mean(shares) == pytest.approx(1 - 1 / np.e, abs=0.005)
    drawn = np.concatenate(stumps.fit(X, y, np.arange(1000) % 4).estimators_samples_)
    assert_allclose(np.bincount(drawn % 4) / len(drawn), np.arange(4) / 6, atol=0.01)
    assert np.all(drawn % 4)


def test_a_per_class_bootstrap_keeps_every_class():
    X, y = problem(0, n=50)[0], np.repeat([0, 1, 2], [40, 9, 1])
    model = BaggingClassifier(bootstrap="per_class", random_state=0).fit(X, y)
    assert {tuple(np.bincount(y[rows])) for rows in model.estimators_samples_} == {(40, 9, 1)}
    assert len({tuple(rows) for rows in model.estimators_samples_}) == 10


def test_without_replacement_the_members_heed_the_weights():
    (X, y), v = problem(0), weights(300)
    for base in (Ridge(), DecisionTreeRegressor(max_depth=3)):
        model = BaggingRegressor(base, 2, bootstrap=False).fit(X, y, v)
        assert_allclose(model.predict(X), clone(base).fit(X, y, v).predict(X))


def test_the_most_confident_of_the_tied_classes_wins():
    assert elect(np.array([[2, 2, 1]]), np.array([[1.0, 1.5, 2.5]])).tolist() == [1]


@pytest.mark.parametrize("base", [DecisionTreeClassifier(max_depth=2), SVC(gamma=2)], ids=str)
def test_tied_votes_are_settled_by_confidence(base):
    X, y = problem(2)
    model = BaggingClassifier(base, 2, max_samples=40, voting="hard", random_state=0).fit(X, y)
    first, second = model.estimators_
    tied = first.predict(X) != second.predict(X)
    if isinstance(base, SVC):
        lead = first.decision_function(X) + second.decision_function(X)
    else:
        lead = (first.predict_proba(X) + second.predict_proba(X)) @ [-1, 1]
    assert set(lead[tied] > 0) == {False, True}
    assert_array_equal(model.predict(X), np.where(tied, lead > 0, first.predict(X)))


@pytest.mark.parametrize(
    "model",
    [RandomForestClassifier(), BaggingClassifier(LogisticRegression(), 60, max_samples=3)],
    ids=str,
)
def test_a_class_that_is_missing_from_a_sample(model):
    X, y = np.array([[0], [1], [2], [3], [9]]), np.array([0, 0, 2, 2, 1])
    model = clone(model).set_params(random_state=0).fit(X, y)
    assert any(1 not in y[rows] for rows in model.estimators_samples_)
    probabilities = model.predict_proba(X)
    assert_allclose(probabilities.sum(axis=1), 1)
    assert_array_equal(probabilities.argmax(axis=0)[:2], [0, 4])


@pytest.mark.parametrize(("value", "n"), [("sqrt", 7), ("log2", 5), (3, 3), (0.5, 25), (None, 50)])
def test_a_root_chooses_among_max_features(value, n):
    X = np.random.default_rng(0).normal(size=(60, 50))
    model = RandomForestClassifier(1500, max_features=value, max_depth=1, random_state=0)
    roots = [member.tree_.feature[0] for member in model.fit(X, X[:, 17] > 0).estimators_]
    assert np.mean(np.equal(roots, 17)) == pytest.approx(n / 50, abs=0.03)


def test_importances_are_level_with_scikit_learns():
    X, y = problem(2, n=600, d=6)
    ours, peer = (
        forest(150, random_state=0).fit(X, y).feature_importances_
        for forest in (RandomForestClassifier, peers.RandomForestClassifier)
    )
    assert_allclose(ours, peer, atol=0.02)


@pytest.mark.parametrize("class_weight", ["balanced", "balanced_subsample", {1: 9}])
def test_class_weights_even_out_the_roots(class_weight):
    X, y = problem(0, n=500)[0], np.arange(500) % 10 == 0
    model = RandomForestClassifier(40, max_depth=1, class_weight=class_weight, random_state=0)
    roots = [member.tree_.value[0] for member in model.fit(X, y).estimators_]
    assert_allclose(np.mean(roots, axis=0), 0.5, atol=0.015)


def test_the_members_get_sparse_data_and_frames_as_they_are():
    X, y = problem(2)
    counts = np.floor(np.exp(X))
    model = BaggingClassifier(MultinomialNB(), max_features=3, random_state=0)
    dense = model.fit(counts, y).predict_proba(counts)
    sparse = scipy.sparse.coo_array(counts)
    assert_allclose(model.fit(sparse, y).predict_proba(sparse), dense)

    X, y = datasets.load("wine")
    base = make_pipeline(StandardScaler(), KNeighborsClassifier())
    model = BaggingClassifier(base, 3, random_state=0).fit(X, y)
    assert list(model.estimators_[0].feature_names_in_) == list(X)
    assert_array_equal(model.estimators_[0].classes_, model.classes_)
