"""Compiled lanes do what NumPy does to short arrays."""

import numpy as np
import pytest
from numba import njit
from numpy.testing import assert_array_equal

from mlbook._lanes import aligned, choose, count, interleave, load, root, spread, store


def mix(a, b, out):
    x, y = load(a, 3), load(b, 0)
    store(out, 1, choose(x < y, x * y - 2, choose(x > 4, x + y, spread(a, 7))))
    return count(x <= y), count(x < y)


def divide(a, b, out):
    store(out, 0, root(load(a, 0) / load(b, 1)))


@pytest.mark.parametrize(
    ("function", "dtype"), [(mix, "i4"), (mix, "f4"), (mix, "f8"), (divide, "f4"), (divide, "f8")]
)
def test_compiled_lanes_equal_arrays(function, dtype):
    a, b = np.random.default_rng(0).integers(1, 7, (2, 20)).astype(dtype)
    found, expected = np.zeros((2, 20), dtype)
    assert njit(function)(a, b, found) == function(a, b, expected)
    assert_array_equal(found, expected)
    assert np.count_nonzero(found) > 4


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("run", [njit, lambda function: function], ids=["compiled", "plain"])
def test_interleaving_takes_lanes_in_turn(run, dtype):
    def weave(numbers, n):
        first, second = interleave(load(numbers, 0), load(numbers, n))
        store(numbers, 0, first)
        store(numbers, n, second)

    n = 64 // np.dtype(dtype).itemsize
    numbers = np.array([*range(0, 2 * n, 2), *range(1, 2 * n, 2)], dtype)
    run(weave)(numbers, n)
    assert_array_equal(numbers, range(2 * n))


def test_checked_indices_cover_the_last_lane():
    with pytest.raises(IndexError):
        njit(boundscheck=True)(divide)(np.ones(8), np.ones(8), np.ones(8))


@pytest.mark.parametrize("n", range(1, 6))
def test_aligned_space_begins_a_cache_line(n):
    space = aligned((n, 3), np.float32)
    assert (space.ctypes.data % 64, space.shape, space.flags.carray) == (0, (n, 3), True)
