"""The self-checking exercises of chapter 20."""

from collections.abc import Iterator
from math import comb, sqrt
from typing import Any

import numpy as np

from mlbook._typing import Ints
from mlbook.exercises._checker import Exercise


def _predictions(rng: np.random.Generator) -> Iterator[dict[str, Any]]:
    yield {"y": np.array([0, 0, 1, 1]), "a": np.array([1, 0, 0, 1]), "b": np.array([1, 0, 1, 1])}
    for n in range(4, 23):
        yield dict(zip("yab", rng.integers(2 + n % 2, size=(3, n)), strict=True))


def _paired_difference(y: Ints, a: Ints, b: Ints) -> list[float]:
    differences = np.subtract(a != y, b != y, dtype=float)
    return [differences.mean(), differences.std() / sqrt(len(y))]


def _splits(rng: np.random.Generator) -> Iterator[dict[str, Any]]:
    for only_a, only_b in [
        (3, 0),
        (1, 4),
        (2, 2),
        (0, 0),
        *rng.integers(30, size=(16, 2)).tolist(),
    ]:
        yield {"only_a": only_a, "only_b": only_b}


def _sign_test(only_a: int, only_b: int) -> float:
    n = only_a + only_b
    return sum(comb(n, k) for k in range(n + 1) if abs(2 * k - n) >= abs(only_a - only_b)) / 2.0**n


EXERCISES = {
    "paired_difference": Exercise(_predictions, _paired_difference),
    "sign_test": Exercise(_splits, _sign_test),
}
