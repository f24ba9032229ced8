"""Both searches against an exhaustive one, on ordinary and on hard inputs."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from mlbook._products import Products
from mlbook.neighbors._brute import FEW_QUERIES, ProductScreen
from mlbook.neighbors._search import SHORT_LIST
from tests.neighbors.reference import ALGORITHMS, exhaustive, neighbours

each_algorithm = pytest.mark.parametrize("algorithm", ALGORITHMS)
# Brute force screens by differences for a few queries, and by a matrix product for more.
each_screen = pytest.mark.parametrize("copies", [1, FEW_QUERIES])


def column(*values):
    return np.array(values, dtype=float)[:, None]


@st.composite
def problems(draw, elements):
    d = draw(st.integers(1, 5))
    X = draw(arrays(float, (draw(st.integers(1, 60)), d), elements=elements, fill=st.nothing()))
    queries = draw(arrays(float, (draw(st.integers(1, 8)), d), elements=elements))
    return X, queries, draw(st.integers(1, len(X)))


@each_algorithm
@pytest.mark.parametrize(
    ("p", "to_x3", "nearest"),
    [(1, 6.0, 0), (2, 4.242640687119, 0), (3, 3.779763149685, 1), (4, 3.567621345008, 1)],
)
def test_li_hang_example_3_1(algorithm, p, to_x3, nearest):
    (distances,), (rows,) = neighbours([[5, 1], [4, 4]], [[1, 1]], 2, algorithm, p=p)
    assert rows[0] == nearest
    assert_allclose(distances[np.argsort(rows)], [4, to_x3], rtol=0, atol=1e-9)


@each_algorithm
@given(problems(st.integers(-3, 3)), st.sampled_from([1, 2, np.inf]), st.integers(1, 9))
def test_tied_rows_come_in_order(algorithm, problem, p, leaf_size):
    found = neighbours(*problem, algorithm, p=p, leaf_size=leaf_size)
    assert_array_equal(found, exhaustive(*problem, p))


@given(
    problems(st.floats(-1e300, 1e300) | st.floats(-2, 2) | st.floats(-1e-160, 1e-160)),
    st.sampled_from([1, 1.5, 2, 3, 9, np.inf]),
    st.integers(1, 9),
)
def test_tree_equals_brute_force_to_the_last_bit(problem, p, leaf_size):
    tree, brute = (neighbours(*problem, a, p=p, leaf_size=leaf_size) for a in ALGORITHMS)
    assert_array_equal(tree, brute)


@each_algorithm
@pytest.mark.parametrize("p", [1, 1.3, 2, 3, 7.9, 8, 30, np.inf])
@pytest.mark.parametrize(
    ("d", "k"), [(1, 3), (3, 1), (6, 7), (40, 5), (2, SHORT_LIST + 1), (3, 700)]
)
def test_many_leaves_and_tiles(algorithm, p, d, k):
    rng = np.random.default_rng(d)
    X, queries = rng.normal(size=(1500, d)), rng.normal(size=(30, d))
    distances, rows = neighbours(X, queries, k, algorithm, p=p)
    expected_distances, expected_rows = exhaustive(X, queries, k, p)
    assert_array_equal(rows, expected_rows)
    assert_allclose(distances, expected_distances, rtol=1e-13)


@each_algorithm
@pytest.mark.parametrize("k", [5, SHORT_LIST, SHORT_LIST + 1, 1200])
def test_ties_across_leaves_and_tiles(algorithm, k):
    X = np.random.default_rng(0).integers(0, 3, size=(1200, 4))
    assert_array_equal(neighbours(X, X[:50], k, algorithm), exhaustive(X, X[:50], k))


@each_algorithm
def test_neighbour_across_the_plane(algorithm):
    X = [[4, 20], [5, -20], [6, 0], [0, 0], [20, 9]]
    assert_array_equal(neighbours(X, [[4, 0]], 1, algorithm, leaf_size=1), [[[2]], [[2]]])


@each_algorithm
@pytest.mark.parametrize("leaf_size", [1, 30])
def test_repeated_points(algorithm, leaf_size):
    X = np.repeat(column(3, 8), 3000, axis=0)
    found = neighbours(X, [[4]], 3, algorithm, leaf_size=leaf_size)
    assert_array_equal(found, [[[1, 1, 1]], [[0, 1, 2]]])


@each_algorithm
@each_screen
@pytest.mark.parametrize(
    ("X", "query"),
    [
        (1.7e9 + column(0, 3, 10), 1.7e9 + 2),
        (column(0, 3, 10, 1e12), 2),
        (column(0, 3, 10, 1e300), 2),
    ],
    ids=["large offset", "far outlier", "outlier past float32"],
)
def test_small_differences_beside_large_values(algorithm, copies, X, query):
    distances, rows = neighbours(X, [[query]] * copies, 3, algorithm)
    assert_array_equal(rows, [[1, 0, 2]] * copies)
    assert_array_equal(distances, [[1, 2, 8]] * copies)


@each_algorithm
@pytest.mark.parametrize("gap", [1e2, 1e5, 1e10])
def test_far_apart_clusters(algorithm, gap):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3100, 30)) + gap * rng.integers(2, size=(3100, 1))
    distances, rows = neighbours(X[100:], X[:100], 5, algorithm)
    expected_distances, expected_rows = exhaustive(X[100:], X[:100], 5)
    assert_array_equal(rows, expected_rows)
    assert_allclose(distances, expected_distances, rtol=1e-13)


@each_algorithm
@pytest.mark.parametrize("p", [1, 2, 3, 200, np.inf])
@pytest.mark.parametrize("unit", [2.0**-900, 2.0**-520, 2.0**-70, 2.0**70, 2.0**900])
def test_units_change_nothing(algorithm, p, unit):
    X = np.random.default_rng(1).normal(size=(620, 3))
    distances, rows = neighbours(X[20:] * unit, X[:20] * unit, 4, algorithm, p=p)
    expected_distances, expected_rows = neighbours(X[20:], X[:20], 4, algorithm, p=p)
    assert_array_equal(rows, expected_rows)
    assert_allclose(distances / unit, expected_distances, rtol=1e-13)


@each_algorithm
def test_a_huge_p_does_not_overflow(algorithm):
    distances, rows = neighbours([[3000, 3000], [3001, 0]], [[0, 0]], 2, algorithm, p=1000)
    assert_array_equal(rows, [[1, 0]])
    assert_allclose(distances, [[3001, 3000 * 2**0.001]], rtol=1e-14)


@each_algorithm
@each_screen
def test_a_distance_past_float64_is_refused(algorithm, copies):
    with pytest.raises(ValueError, match="too large"):
        neighbours(column(1e308), [[-1e308]] * copies, 1, algorithm)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("d", [1, 3, 30, 2000])
@pytest.mark.parametrize("offset", [0, 1e3, 1e9])
def test_the_product_is_a_lower_bound_and_a_close_one(dtype, d, offset):
    X = np.random.default_rng(d).normal(size=(200, d)) + offset
    bounds = ProductScreen(X, Products(np.zeros(d), dtype)).lower_bounds(X)
    squared, norms = cdist(X, X, "sqeuclidean"), (X**2).sum(axis=1)
    assert np.all(bounds <= squared)
    assert np.all(squared - bounds <= 4 * (d + 4) * np.finfo(dtype).eps * (norms + norms[:, None]))


@pytest.mark.parametrize("p", [1, 2, 3])
@pytest.mark.parametrize(("N", "d", "k"), [(700, 20, 5), (700, 3, 300), (30, 5000, 4)])
def test_float32_points_are_measured_in_float64(N, d, k, p):
    X = (1000 + np.random.default_rng(0).normal(size=(N, d))).astype(np.float32)
    queries = X[:20] + np.random.default_rng(1).normal(size=(20, d)) / 3
    distances, rows = neighbours(X, queries, k, "brute", p=p)
    expected = exhaustive(X.astype(float), queries, k, p)
    assert_array_equal(rows, expected[1])
    assert_allclose(distances, expected[0], rtol=1e-12)


@pytest.mark.parametrize("n_points", [7, 40, 600])
@pytest.mark.parametrize("shift", [0, 1e5, 1e30], ids=["plain", "far clusters", "past float32"])
def test_rows_longer_than_a_strip(n_points, shift):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(n_points + 6, 4100))
    rows[::2, -50:] += shift
    rows[-1] = rows[-2] = rows[0]
    X, queries = rows[6:], rows[:6]
    distances, found = neighbours(X, queries, 7, "brute")
    expected_distances, expected_rows = exhaustive(X, queries, 7)
    assert_array_equal(found, expected_rows)
    assert_allclose(distances, expected_distances, rtol=1e-12)
