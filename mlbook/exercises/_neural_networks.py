"""The self-checking exercises of chapter 7."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from mlbook._typing import Floats
from mlbook.exercises._checker import Exercise
from mlbook.linear_model import Perceptron


def _epoch_cases(rng: np.random.Generator) -> Iterator[dict[str, Any]]:
    yield {"X": np.array([[3.0, 3.0], [4.0, 3.0], [1.0, 1.0]]), "y": np.array([1, 1, -1])}
    for n in range(2, 17):
        X = rng.integers(-3, 4, size=(n, 1 + n % 3)).astype(float)
        yield {"X": X, "y": rng.choice([-1, 1], size=n)}


def _perceptron_epoch(X: Floats, y: Floats) -> Floats:
    model = Perceptron(shuffle=False, standardize=False).partial_fit(X, y, classes=[-1, 1])
    return np.append(model.coef_, model.intercept_)


def _hinge_cases(rng: np.random.Generator) -> Iterator[dict[str, Any]]:
    yield {"knots": np.array([0.0, 1.0, 2.0]), "heights": np.array([0.0, 1.0, 0.0])}
    for n in range(2, 12):
        knots = np.cumsum(rng.integers(1, 4, size=n)) / 2
        yield {"knots": knots, "heights": rng.integers(-4, 5, size=n).astype(float)}


def _hinge_weights(knots: Floats, heights: Floats) -> Floats:
    hidden = np.maximum(0, knots[1:, None] - knots[:-1])
    return np.linalg.solve(hidden, heights[1:] - heights[0]).astype(np.float64)


EXERCISES = {
    "perceptron_epoch": Exercise(_epoch_cases, _perceptron_epoch),
    "hinge_weights": Exercise(_hinge_cases, _hinge_weights),
}
