"""The self-checking exercises of chapter 11."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np

from mlbook._typing import Floats, Ints
from mlbook.ensemble import draw_counts
from mlbook.exercises._checker import Exercise


def _jury_cases(rng: np.random.Generator) -> Iterator[dict[str, Any]]:
    for T in range(1, 11):
        yield {"T": T, "error": 0.3}
        yield {"T": T, "error": round(rng.random(), 2)}


def _majority_error(T: int, error: float) -> float:
    """By listing every pattern of mistakes."""
    wrong = np.array(list(product([False, True], repeat=T)))
    chances = np.where(wrong, error, 1 - error).prod(axis=1)
    return float(chances @ np.heaviside(2 * wrong.sum(axis=1) - T, 0.5))


def _out_of_bag_cases(rng: np.random.Generator) -> Iterator[dict[str, Any]]:
    yield {"predictions": np.array([[1.0, 2.0], [3.0, 4.0]]), "counts": np.array([[2, 0], [0, 2]])}
    for N in range(3, 13):
        counts = [draw_counts(rng, N, N) for _ in range(2)]
        while not np.equal(counts, 0).any(axis=0).all():
            counts.append(draw_counts(rng, N, N))
        predictions = rng.integers(10, size=(len(counts), N)).astype(np.float64)
        yield {"predictions": predictions, "counts": np.array(counts)}


def _out_of_bag_mean(predictions: Floats, counts: Ints) -> Floats:
    return np.array([said[n == 0].mean() for said, n in zip(predictions.T, counts.T, strict=True)])


EXERCISES = {
    "majority_error": Exercise(_jury_cases, _majority_error),
    "out_of_bag_mean": Exercise(_out_of_bag_cases, _out_of_bag_mean),
}
