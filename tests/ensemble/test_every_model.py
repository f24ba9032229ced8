"""What holds for all the ensembles: the estimator contract, real data, and bad input."""

import pickle

import numpy as np
import pandas as pd
import pytest
import xgboost
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import ensemble as peers
from sklearn.base import clone, is_classifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import KFold, cross_val_score
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)

from mlbook import datasets, ensemble
from mlbook.naive_bayes import GaussianNB
from mlbook.tree import DecisionTreeClassifier
from tests.ensemble.data import problem

FAMILIES = ["Bagging", "RandomForest", "AdaBoost", "GradientBoosting", "XGB"]
NAMES = [family + kind for family in FAMILIES for kind in ("Classifier", "Regressor")]
OF_TREES = [
    *(getattr(ensemble, name)(n_estimators=10, random_state=0) for name in NAMES),
    ensemble.XGBClassifier(n_estimators=10, tree_method="exact"),
]
OTHERS = [
    ensemble.VotingClassifier(
        [("tree", DecisionTreeClassifier()), ("bayes", GaussianNB())], voting="soft"
    ),
    ensemble.BaggingClassifier(GaussianNB(), 3, random_state=0),
    ensemble.BaggingRegressor(Ridge(), 3, random_state=0),
    ensemble.AdaBoostClassifier(LogisticRegression(), n_estimators=3),
    ensemble.XGBRegressor(booster="gblinear", n_estimators=20),
]


def resamples(model):
    return isinstance(model, ensemble.AdaBoostRegressor) or hasattr(model, "bootstrap")


def exemptions(model):
    reason = "Weights and repeated rows give samples of one distribution, but not the same samples."
    kinds = ["dense", "sparse"] if hasattr(model, "bootstrap") else []
    return {f"check_sample_weight_equivalence_on_{kind}_data": reason for kind in kinds}


def target(model, **options):
    return problem(3 * is_classifier(model), **options)


def outputs(model, X):
    return model.predict_proba(X) if is_classifier(model) else model.predict(X)


@parametrize_with_checks(OF_TREES + OTHERS, expected_failed_checks=exemptions)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("model", OF_TREES + OTHERS, ids=str)
def test_scikit_learns_check_of_column_names(model):
    check_dataframe_column_names_consistency(type(model).__name__, model)


@pytest.mark.parametrize("name", NAMES)
def test_held_out_scores_are_level_with_the_peers(name):
    X, y = datasets.load("breast_cancer" if name.endswith("Classifier") else "diabetes")
    y = y == "benign" if name.endswith("Classifier") else y
    libraries = ensemble, xgboost if name.startswith("XGB") else peers
    options = {"n_jobs": 1} if name.startswith("XGB") else {}
    ours, peer = (
        cross_val_score(
            getattr(library, name)(n_estimators=40, random_state=0, **options),
            X,
            y,
            cv=KFold(4, shuffle=True, random_state=0),
        )
        for library in libraries
    )
    assert abs(ours.mean() - peer.mean()) < (0.015 if name.endswith("Classifier") else 0.04)


@pytest.mark.parametrize("model", OF_TREES, ids=str)
def test_a_mixed_table_goes_in_as_it_is(model):
    X, y = datasets.load("penguins")
    if not is_classifier(model):
        X, y = X.drop(columns="body_mass_g").assign(species=y), X.body_mass_g.fillna(4000)
    before = X.copy()
    model = clone(model).fit(X, y)
    pd.testing.assert_frame_equal(X, before)
    declared = X.astype({"island": "category", "sex": "category"})
    assert_array_equal(outputs(clone(model).fit(declared, y), declared), outputs(model, X))
    assert np.isfinite(outputs(model, X.assign(island="Atlantis", bill_length_mm=None))).all()
    assert model.feature_importances_.sum() == pytest.approx(1)
    assert_array_equal(outputs(pickle.loads(pickle.dumps(model)), X), outputs(model, X))
    with pytest.raises(ValueError, match="same order"):
        model.predict(X.iloc[:, ::-1])


@pytest.mark.parametrize("model", OF_TREES, ids=str)
def test_only_a_category_tells(model):
    X = pd.DataFrame({"colour": ["red", "green", "blue", None] * 25, "size": np.arange(100) % 7})
    y = X.colour.isna() | (X.colour == "green")
    found = clone(model).fit(X, y if is_classifier(model) else 1.0 * y).predict(X)
    assert_array_equal(found > 0.5, y)


@pytest.mark.parametrize("model", OF_TREES, ids=str)
def test_units_and_offsets_change_nothing(model):
    X, y = target(model)
    X = (20 * X).round()
    expected = outputs(clone(model).fit(X, y), X)
    for moved in (X + 1.7e9, X * 2.0**-40, np.asfortranarray(X, np.float32)):
        assert_allclose(outputs(clone(model).fit(moved, y), moved), expected, atol=1e-9)
    if not is_classifier(model):
        assert_allclose(
            clone(model).fit(X, 2.0**-30 * y).predict(X), 2.0**-30 * expected, atol=1e-18
        )
        assert_allclose(clone(model).fit(X, 1e9 + y).predict(X) - 1e9, expected, atol=1e-4)


@pytest.mark.parametrize("model", [m for m in OF_TREES if not resamples(m)], ids=str)
def test_row_order_labels_and_whole_weights(model):
    (X, y), rng = target(model, n=200, gaps=0.1), np.random.default_rng(0)
    counts = rng.integers(1, 4, size=200)
    expected = outputs(clone(model).fit(X, y, counts), X)
    rows = rng.permutation(np.arange(200).repeat(counts))
    if is_classifier(model):
        y = np.array(["$a$", "<b>", "猫"])[y]
    assert_allclose(outputs(clone(model).fit(X[rows], y[rows]), X), expected, atol=1e-9)


@pytest.mark.parametrize("model", OF_TREES + OTHERS, ids=str)
def test_a_progress_bar_only_when_asked(model, capsys):
    clone(model).fit(*target(model, n=60))
    assert capsys.readouterr() == ("", "")
    clone(model).set_params(verbose=True).fit(*target(model, n=60))
    assert f"{type(model).__name__}: 100%" in capsys.readouterr().err


@pytest.mark.parametrize("model", OF_TREES, ids=str)
def test_parameters_out_of_range_are_named(model):
    bad = {
        "n_estimators": 0, "learning_rate": 0, "subsample": 1.5, "max_samples": 0.0,
        "max_features": -1, "max_depth": -1, "bootstrap": "yes", "loss": "huber", "n_jobs": 0,
        "estimator": "tree", "voting": "loud", "reg_lambda": -1, "colsample_bytree": 0,
    }  # fmt: skip
    for name in bad.keys() & model.get_params().keys():
        with pytest.raises(ValueError, match=name):
            clone(model).set_params(**{name: bad[name]}).fit(*target(model, n=20))
