import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import neighbors as reference
from sklearn.datasets import load_diabetes, load_wine
from sklearn.exceptions import NotFittedError
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)

from mlbook.neighbors import KNeighborsClassifier, KNeighborsRegressor
from tests.neighbors.reference import ALGORITHMS

MODELS = [KNeighborsClassifier, KNeighborsRegressor]
each_algorithm = pytest.mark.parametrize("algorithm", ALGORITHMS)
OPTIONS = [
    {},
    {"weights": "distance", "n_neighbors": 8},
    {"weights": lambda distances: 1 / (1 + distances**2), "p": 3},
    {"metric": "manhattan", "n_neighbors": 1},
]


@parametrize_with_checks([model(algorithm=a) for model in MODELS for a in ALGORITHMS])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("model", MODELS)
def test_scikit_learns_check_of_column_names(model):
    check_dataframe_column_names_consistency(model.__name__, model())


@each_algorithm
@pytest.mark.parametrize("options", OPTIONS)
def test_classifier_equals_scikit_learns(algorithm, options):
    X, y = load_wine(return_X_y=True)
    ours = KNeighborsClassifier(algorithm=algorithm, **options).fit(X[::2], y[::2])
    theirs = reference.KNeighborsClassifier(algorithm="kd_tree", **options).fit(X[::2], y[::2])
    assert ours.effective_metric_ == theirs.effective_metric_
    for queries in (X, None):  # half the rows of X match a training row exactly
        assert_allclose(ours.predict_proba(queries), theirs.predict_proba(queries), atol=1e-12)
        assert_array_equal(ours.predict(queries), theirs.predict(queries))


@each_algorithm
@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize("n_targets", [None, 1, 3])
def test_regressor_equals_scikit_learns(algorithm, options, n_targets):
    X, y = load_diabetes(return_X_y=True)
    y = y if n_targets is None else y[:, None] ** np.arange(1, n_targets + 1)
    ours = KNeighborsRegressor(algorithm=algorithm, **options).fit(X[::2], y[::2])
    theirs = reference.KNeighborsRegressor(algorithm="kd_tree", **options).fit(X[::2], y[::2])
    assert_allclose(ours.predict(X), theirs.predict(X), rtol=1e-12, strict=True)


@each_algorithm
@given(seed=st.integers(0, 10**6), weights=st.sampled_from(["uniform", "distance"]))
def test_order_names_and_offsets_change_nothing(algorithm, seed, weights):
    rng = np.random.default_rng(seed)
    # Multiples of 2**-20 survive the offset exactly, and are too many to tie.
    X = rng.integers(2**20, size=(90, 3)) / 2**20
    X, queries, y = X[:80], X[80:], np.arange(80) % 3
    model = KNeighborsClassifier(algorithm=algorithm, weights=weights, leaf_size=4)
    expected = model.fit(X, y).predict_proba(queries)
    rows, columns = rng.permutation(80), rng.permutation(3)
    assert_array_equal(model.fit(X[rows], y[rows]).predict_proba(queries), expected)
    assert_allclose(model.fit(X[:, columns], y).predict_proba(queries[:, columns]), expected)
    assert_array_equal(model.fit(X + 1.7e9, y).predict_proba(queries + 1.7e9), expected)
    renamed = np.array(["z", "y", "x"])[y]
    assert_array_equal(model.fit(X, renamed).predict_proba(queries)[:, ::-1], expected)


def test_a_tied_vote_goes_to_the_first_class():
    assert KNeighborsClassifier(2).fit([[0], [5]], ["b", "a"]).predict([[1]]) == ["a"]


def test_exact_matches_share_all_the_weight():
    model = KNeighborsRegressor(3, weights="distance").fit([[1], [1], [1.001]], [2, 4, 100])
    assert model.predict([[1]]) == [3]


def test_distance_weights_survive_distances_whose_inverse_overflows():
    model = KNeighborsRegressor(2, weights="distance").fit([[2.0**-1060], [3 * 2.0**-1060]], [0, 4])
    assert_allclose(model.predict([[0]]), [1])


@each_algorithm
def test_a_row_is_never_its_own_neighbour_even_among_copies(algorithm):
    model = KNeighborsRegressor(2, algorithm=algorithm).fit([[7]] * 5, range(5))
    assert model.kneighbors(return_distance=False).tolist() == [[1, 2], [0, 2], *[[0, 1]] * 3]


@each_algorithm
@pytest.mark.parametrize("model", MODELS)
def test_changing_the_data_after_fit_does_not_change_the_model(model, algorithm):
    X, y = np.array([[0.0], [1.0]]), np.array([3.0, 4.0])
    fitted = model(1, algorithm=algorithm).fit(X, y)
    X[:], y[:] = [[1], [0]], 9
    assert_array_equal(fitted.predict([[0], [1]]), [3, 4])


def test_auto_follows_the_shape_of_the_data():
    rng = np.random.default_rng(0)
    filled, plane = rng.normal(size=(20_000, 30)), rng.normal(size=(20_000, 2))
    sheet = plane @ rng.normal(size=(2, 12))
    chosen = [
        KNeighborsRegressor().fit(X, X[:, 0]).algorithm_
        for X in (plane, sheet, filled[:, :12], filled)
    ]
    assert chosen == ["kd_tree", "kd_tree", "brute", "brute"]


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(
    "options",
    [
        {"n_neighbors": 0},
        {"n_neighbors": 2.5},
        {"n_neighbors": True},
        {"weights": "near"},
        {"algorithm": "ball_tree"},
        {"leaf_size": 0},
        {"p": 0.5},
        {"p": np.nan},
        {"p": "2"},
        {"metric": "cosine"},
        {"n_jobs": 0},
    ],
    ids=str,
)
def test_a_parameter_out_of_range_is_named(model, options):
    with pytest.raises(ValueError, match=f"^{next(iter(options))} must be"):
        model(**options).fit([[0], [1]], [0, 1])


def test_more_neighbours_than_rows():
    model = KNeighborsClassifier(3).fit([[0], [1], [2]], [0, 1, 1])
    with pytest.raises(ValueError, match="only 3 training rows"):
        model.kneighbors([[0]], 4)
    with pytest.raises(ValueError, match="only 2 training rows"):
        model.predict(None)


@pytest.mark.parametrize(
    "weights", [lambda d: -d, lambda d: 0 * d, lambda d: d[0], lambda d: d * np.nan]
)
def test_unusable_weights_are_refused(weights):
    with pytest.raises(ValueError, match="weights function"):
        KNeighborsClassifier(2, weights=weights).fit([[0], [1]], [0, 1]).predict([[3]])


def test_a_failed_fit_leaves_no_half_model():
    model = KNeighborsClassifier(1).fit([[0], [1]], [0, 1])
    with pytest.raises(ValueError, match="inconsistent"):
        model.fit([[0, 0, 0]], [0, 1])
    with pytest.raises(NotFittedError):
        model.predict([[0, 0, 0]])


def test_the_mean_of_equal_targets_is_exact():
    assert KNeighborsRegressor(3).fit([[0], [1], [2]], [7, 7, 7]).predict([[1]]) == [7]


def test_small_numpy_integers_as_parameters():
    X = np.arange(3000.0)[:, None]
    model = KNeighborsRegressor(np.uint8(255), leaf_size=np.int8(100), n_jobs=np.int8(2))
    assert_array_equal(model.fit(X, X[:, 0]).predict(X)[200:-200], X[200:-200, 0])
