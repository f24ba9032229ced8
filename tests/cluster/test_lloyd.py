"""Each step is Lloyd's, with or without bounds."""

import copy
from collections import Counter
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.cluster import kmeans_plusplus

from mlbook import datasets
from mlbook.cluster import BisectingKMeans, KMeans, Rows, _assign, kmeans_plus_plus
from mlbook.cluster._sums import Sums
from tests.cluster.reference import FORMS, blobs, exact_mean, nearest


def steps(X, start, weights=None, **options):
    model = KMeans(len(start), init=start, **{"tol": 0, **options})
    return [copy.deepcopy(step) for step in model.steps(X, weights)]


def assert_lloyd(X, start):
    bounded, plain = steps(X, start), steps(X, start, algorithm="lloyd")
    for a, b in zip(bounded, plain, strict=True):
        assert_array_equal(a.labels, nearest(X, a.centres))
        assert_array_equal(a.labels, b.labels)
        assert_array_equal(a.means, b.means)
    assert_array_equal(bounded[-1].centres, bounded[-1].means)
    return bounded


def test_li_hangs_example():
    X = datasets.load("five_points").X
    first, second = steps(X, X[:2])
    assert first.labels.tolist() == second.labels.tolist() == [0, 1, 1, 1, 0]
    assert first.means.tolist() == [[2.5, 2], [2, 0]]
    model = KMeans(2, init=X[:2]).fit(X)
    assert (model.inertia_, model.n_iter_) == (26.5, 2)
    assert KMeans(2, n_init=5, random_state=0).fit(X).inertia_ == pytest.approx(16 / 3)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(("d", "k"), [(1, 4), (3, 9), (10, 1), (41, 20)])
def test_bounds_and_screens_change_nothing(monkeypatch, form, d, k):
    monkeypatch.setattr(_assign, "SCREEN_WORK", 0)
    X = FORMS[form](blobs(700, d))
    last = assert_lloyd(X, X[:k])[-1]
    for c in np.unique(last.labels)[:5]:
        own = X[last.labels == c]
        error = abs(last.means[c] - exact_mean(own, np.ones(len(own))))
        assert np.all(error <= 1e-12 * np.ptp(own) + abs(np.spacing(last.means[c])))


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("k", [1, 2, 5, 20])
def test_measuring_long_rows_in_place_changes_nothing(monkeypatch, form, k):
    monkeypatch.setattr(_assign.Assignment, "_is_long", lambda *_: True)
    X = FORMS[form](blobs(300, 41))
    assert_lloyd(X, X[:k])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_near_tie_between_long_rows_is_decided_in_column_order(dtype):
    rng = np.random.default_rng(0)
    first, X = rng.normal(size=200), np.ones((50, 200), dtype) * rng.random((50, 1), dtype)
    model = KMeans(4, random_state=0).fit(X)
    model.cluster_centers_ = np.array([rng.permutation(first) for _ in range(4)])
    expected = np.square(X[:, None] - model.cluster_centers_).cumsum(axis=2)[..., -1].argmin(axis=1)
    assert len(set(expected)) > 1
    assert_array_equal(model.predict(X), expected)


@given(arrays(int, st.tuples(st.integers(4, 30), st.integers(1, 3)), elements=st.integers(0, 6)))
def test_ties_and_empty_clusters_on_a_grid(grid):
    X = grid / 10
    last = assert_lloyd(X, X[:4])[-1]
    assert np.count_nonzero(last.sizes) == min(4, len(np.unique(X, axis=0)))


@pytest.mark.parametrize("scale", [1e-25, 1e-20, 1, 1e17, 1e19])
@pytest.mark.parametrize("form", ["plain", "outliers", "far clusters", "ties"])
def test_a_screens_bounds_hold_wherever_it_claims_a_label(form, scale):
    X = FORMS[form](blobs(500, 30)) * scale
    centres, screen = X[35:45], Rows(X, np.ones(500)).screen()
    labels, upper, lower = np.empty(500, np.int32), np.empty(500), np.empty(500)
    unproved = screen.guess(slice(0, 500), screen.product.queries(centres), labels, upper, lower)
    proved = np.setdiff1d(range(500), unproved)
    distances = np.sort(np.linalg.norm(X[:, None] - centres, axis=2))[proved]
    assert_array_equal(labels[proved], nearest(X, centres)[proved])
    assert np.all((distances[:, 0] <= upper[proved]) & (lower[proved] <= distances[:, 1]))
    assert len(proved) > 490 or (form, scale) != ("plain", 1)


def test_copies_of_a_point_have_that_mean_after_their_anchor_has_left():
    X = np.array([[0.7, 0.2]] + [[0.1, 0.3]] * 7)
    sums, labels = Sums(Rows(X, np.ones(8)), 2), np.zeros(8, np.int32)
    sums.means(labels, X[:2])
    labels[0] = 1
    assert_array_equal(sums.means(labels, X[:2]), X[[1, 0]])


@pytest.mark.parametrize("n_trials", [1, 7, 8, 20])
def test_greedy_seeding_equals_scikit_learns(n_trials):
    X = blobs(1000, 5)
    found = kmeans_plus_plus(Rows(X, np.ones(1000)), 9, np.random.RandomState(0), n_trials)
    assert_allclose(found, kmeans_plusplus(X, 9, random_state=0, n_local_trials=n_trials)[0])


def test_bounds_skip_most_distances():
    X = blobs(3000, 2)
    counts = [step.n_distances for step in steps(X, X[:10])]
    assert counts[0] == 30_000
    assert np.mean(counts) < 30_000 / 4


@pytest.mark.parametrize(("value", "weight"), [(1e12, 1), (1e40, 1), (0.7, 1e25)])
@pytest.mark.parametrize("row", [0, 5])
def test_an_outlier_that_passes_through_a_cluster_leaves_no_trace(value, weight, row):
    X, weights, labels = blobs(20, 2), np.ones(20), np.zeros(20, np.int32)
    X[row], weights[row], weights[19], labels[19] = value, weight, 2 * weight, 1
    sums = Sums(Rows(X, weights), 2)
    for label in (1, 0, 1):
        labels[row] = label
        means = sums.means(labels, X[:2])
    assert_allclose(means[0], X[labels == 0].mean(axis=0), rtol=1e-13)


@pytest.mark.parametrize("model", [KMeans, BisectingKMeans])
def test_a_far_outlier_does_not_stop_the_fit_early(model):
    X = np.vstack([blobs(2000, 2), [[1e12, 0]]])
    default, exact = (model(5, random_state=0, tol=tol).fit(X) for tol in (1e-4, 0))
    assert default.inertia_ == pytest.approx(exact.inertia_, rel=0.01)


def test_an_empty_cluster_is_refilled():
    model = KMeans(3, init=[[0], [5], [100]]).fit([[0], [1], [10], [11]])
    assert model.inertia_ == 0.5
    assert np.isfinite(model.cluster_centers_).all()


def test_an_empty_cluster_never_takes_a_row_of_no_weight():
    model = KMeans(2, init=[[0], [1e3]]).fit([[0], [1], [900]], sample_weight=[1, 1, 0])
    assert sorted(model.cluster_centers_.ravel()) == [0, 1]


def test_seeds_are_drawn_with_odds_v_d_squared():
    x, v, random = np.array([0.0, 1, 3]), np.array([1.0, 2, 1]), np.random.RandomState(0)
    rows = Rows(x[:, None], v)
    drawn = Counter(tuple(kmeans_plus_plus(rows, 2, random, 1).ravel()) for _ in range(3000))
    for a, b in permutations(range(3), 2):
        odds = v * (x - x[a]) ** 2
        assert drawn[x[a], x[b]] / 3000 == pytest.approx(v[a] / 4 * odds[b] / odds.sum(), abs=0.03)


@pytest.mark.parametrize("d", [13, 14, 15, 30, 47])
def test_a_screens_tiles_are_its_points_transposed(d):
    X = np.random.default_rng(0).normal(size=(600, d))
    screen = Rows(X, np.ones(600)).screen()
    assert_array_equal(np.vstack(screen.tiles.mT)[:600], screen.product.points(X))
