import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn import cluster as reference
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.utils.estimator_checks import parametrize_with_checks

from mlbook.cluster import BisectingKMeans, KMeans
from tests.cluster.reference import blobs

X = blobs(3000, 5)
WEIGHTS = np.random.default_rng(1).integers(4, size=len(X))
both = pytest.mark.parametrize("Model", [KMeans, BisectingKMeans])
RANDOM_START = {
    "check_sample_weight_equivalence_on_dense_data": "The check shuffles the rows, so one seed "
    "draws other starting centres, which lead to another local optimum."
}


@pytest.mark.filterwarnings("ignore:X has only")
@parametrize_with_checks(
    [KMeans(2), BisectingKMeans(3)], expected_failed_checks=lambda _: RANDOM_START
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def assert_same(ours, theirs, data=X):
    assert_array_equal(ours.labels_, theirs.labels_)
    assert_allclose(ours.cluster_centers_, theirs.cluster_centers_, atol=1e-10)
    assert ours.inertia_ == pytest.approx(theirs.inertia_)
    queries = data[:200] * 1.1
    assert_array_equal(ours.predict(queries), theirs.predict(queries))
    assert_allclose(ours.transform(queries), theirs.transform(queries))


@pytest.mark.parametrize(
    "options",
    [{"init": X[:7]}, {}, {"tol": 0}, {"tol": 0.01}, {"n_init": 3}, {"init": "random"}],
    ids=lambda options: "-".join(options),
)
@pytest.mark.parametrize("weights", [None, WEIGHTS])
def test_k_means_equals_scikit_learns(options, weights):
    ours, theirs = (
        Model(7, random_state=0, **options).fit(X, sample_weight=weights)
        for Model in (KMeans, reference.KMeans)
    )
    assert_same(ours, theirs)
    assert ours.score(X, sample_weight=WEIGHTS) == pytest.approx(theirs.score(X, None, WEIGHTS))
    if weights is None:  # scikit-learn's variance ignores weights
        assert ours.n_iter_ == theirs.n_iter_


@pytest.mark.parametrize("strategy", ["biggest_inertia", "largest_cluster"])
@pytest.mark.parametrize("init", ["random", "k-means++"])
def test_bisecting_equals_scikit_learns(strategy, init):
    options = {"bisecting_strategy": strategy, "init": init, "tol": 0, "random_state": 0}
    ours = BisectingKMeans(7, **options).fit(X)
    assert_same(ours, reference.BisectingKMeans(7, **options).fit(X))
    assert_array_equal(ours.predict(X), ours.labels_)
    assert ours.score(X) == pytest.approx(-ours.inertia_)


def test_whole_weights_equal_repeated_rows():
    weighted = KMeans(7, init=X[:7]).fit(X, sample_weight=WEIGHTS)
    repeated = KMeans(7, init=X[:7]).fit(X.repeat(WEIGHTS, axis=0))
    assert_allclose(weighted.cluster_centers_, repeated.cluster_centers_)
    assert weighted.inertia_ == pytest.approx(repeated.inertia_)


def test_the_order_of_rows_and_columns_does_not_matter():
    a, b = KMeans(7, init=X[:7]).fit(X), KMeans(7, init=X[:7, ::-1]).fit(X[::-1, ::-1])
    assert_array_equal(a.labels_, b.labels_[::-1])


@both
@pytest.mark.parametrize(("scale", "offset"), [(1, 1.7e9), (1e-9, 0), (1e60, 0)])
def test_offsets_and_units_change_nothing(Model, scale, offset):
    moved = X * scale + offset
    a, b = Model(5, random_state=0).fit(X), Model(5, random_state=0).fit(moved)
    assert_array_equal(a.labels_, b.labels_)
    assert b.inertia_ / scale**2 == pytest.approx(a.inertia_, rel=1e-6)
    assert_allclose(b.transform(moved), cdist(moved, b.cluster_centers_), rtol=1e-10)


@both
def test_any_container_gives_the_same_model_and_is_not_changed(Model):
    data = X[:300].astype(np.float32).astype(float)
    frozen, weights = data.copy(), np.ones(600)[::2]
    frozen.flags.writeable = False
    expected = Model(4, random_state=0).fit(data)
    frame = pd.DataFrame(data, columns=list("abcde"))
    for form in (data.tolist(), frame, data.astype(np.float32), np.asfortranarray(data), frozen):
        model = pickle.loads(pickle.dumps(Model(4, random_state=0).fit(form, None, weights)))
        assert_array_equal(model.cluster_centers_, expected.cluster_centers_)
        assert_array_equal(model.predict(form), expected.labels_)
    assert_array_equal(data, frozen)


@both
@pytest.mark.parametrize("init", ["random", "k-means++"])
@pytest.mark.parametrize("scale", [1, 0.05])
def test_fewer_distinct_points_than_clusters(Model, init, scale):
    with pytest.warns(ConvergenceWarning, match="only 2 distinct points"):
        model = Model(3, init=init, random_state=0).fit(scale * np.array([[2, 2, 2, 6, 6]]).T)
    assert model.inertia_ == 0
    assert model.cluster_centers_.shape == (3, 1)


@both
def test_stopping_short_warns(Model):
    with pytest.warns(ConvergenceWarning, match="max_iter=1"):
        model = Model(5, max_iter=1, random_state=0).fit(X)
    assert_array_equal(model.labels_, model.predict(X))


@both
def test_verbose_shows_a_bar(Model, capsys):
    Model(3, verbose=True, random_state=0).fit(X)
    assert "it/s" in capsys.readouterr().err


@both
@pytest.mark.parametrize(
    ("options", "data", "message"),
    [
        ({}, [[0], [1], [np.nan]], "gap"),
        ({}, [[0], [1], [np.inf]], "infinity"),
        ({}, pd.DataFrame({"town": ["a", "b", "c"]}), "'town'"),
        ({}, [[0]], "n_clusters=2 is more than n_samples=1"),
        ({}, [[0], [1], [1e200]], "Rescale"),
        ({}, [[0], [1e-200], [3e-200]], "Rescale"),
        ({}, scipy.sparse.eye_array(3), "dense"),
        ({"n_clusters": 0}, X, "n_clusters"),
        ({"n_init": 0}, X, "n_init"),
        ({"tol": -1}, X, "tol"),
        ({"algorithm": "full"}, X, "algorithm"),
        ({"init": "kmeans"}, X, "init"),
        ({"init": X[:3]}, X, "init"),
        ({"init": X[:2, :3]}, X, "init"),
        ({"init": X[:2] * np.nan}, X, "init"),
    ],
)
def test_errors_name_the_cause(Model, options, data, message):
    with pytest.raises((ValueError, TypeError), match=message):
        Model(**{"n_clusters": 2, **options}).fit(data)


@both
def test_errors_at_prediction(Model):
    frame = pd.DataFrame(X, columns=list("abcde"))
    with pytest.raises(NotFittedError):
        Model().predict(X)
    model = Model(random_state=0).fit(frame)
    with pytest.raises(ValueError, match="same order"):
        model.predict(frame[list("edcba")])
    for method in (model.predict, model.transform):
        with pytest.raises(ValueError, match="overflows"):
            method(frame * 1e200)


@pytest.mark.parametrize("model", [KMeans(3), BisectingKMeans(3), BisectingKMeans(1)], ids=str)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("value", "name"), [(np.nan, "gap"), (-np.inf, "infinity")])
def test_a_bad_cell_in_a_late_block_of_queries_is_named(model, dtype, value, name):
    rows = np.random.default_rng(0).normal(size=(40_000, 20)).astype(dtype)
    model.fit(rows[:50])
    rows[39_000, 7] = value
    with pytest.raises(ValueError, match=f"{name}.* in column 7, at row 39000"):
        model.predict(rows)
