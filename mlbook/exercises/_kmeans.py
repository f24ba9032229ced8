"""The self-checking exercises of chapter 17."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from mlbook._typing import Floats
from mlbook.cluster import KMeans
from mlbook.exercises._checker import Exercise


def _cases(rng: np.random.Generator) -> Iterator[dict[str, Any]]:
    """The centres are different rows, so no cluster is empty."""
    yield {"X": np.array([[0.0], [1.0], [3.0], [9.0]]), "centres": np.array([[0.0], [9.0]])}
    for n in range(4, 23):
        X = rng.normal(size=(n, 2 + n % 2)).round(2)
        yield {"X": X, "centres": X[: 2 + n % 3].copy()}


def _lloyd_step(X: Floats, centres: Floats) -> Floats:
    return next(KMeans(len(centres), init=centres).steps(X)).means


def _seeding_probabilities(X: Floats, centres: Floats) -> Floats:
    squares: Floats = np.square(X[:, None] - centres).sum(axis=2).min(axis=1)
    return squares / float(squares.sum())


EXERCISES = {
    "lloyd_step": Exercise(_cases, _lloyd_step),
    "seeding_probabilities": Exercise(_cases, _seeding_probabilities),
}
