"""The self-checking exercises of chapter 2."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from mlbook._typing import Floats
from mlbook.exercises._checker import Exercise
from mlbook.neighbors import KNeighborsRegressor


def _distance_cases(rng: np.random.Generator) -> Iterator[dict[str, Any]]:
    powers = [1, 2, 3, 1.5, np.inf]
    for p in powers:
        yield {"a": np.array([0.0, 0.0]), "b": np.array([3.0, -4.0]), "p": p}
    for d in (1, 3, 6):
        for p in powers:
            a, b = rng.integers(-9, 10, (2, d)) / 2
            yield {"a": a, "b": b, "p": p}
    yield {"a": np.array([1.0, 2.0]), "b": np.array([1.0, 2.0]), "p": 2}


def _distance(a: Floats, b: Floats, p: float) -> float:
    return float(np.linalg.norm(a - b, ord=p))


def _prediction_cases(rng: np.random.Generator) -> Iterator[dict[str, Any]]:
    X, y = np.array([[0.0], [4.0], [9.0]]), np.array([10.0, 30.0, 50.0])
    for x, k in [(1.0, 1), (1.0, 2), (4.0, 2), (2.0, 1)]:
        yield {"X": X, "y": y, "x": np.array([x]), "k": k}
    yield {"X": np.array([[1.0], [1.0], [2.0]]), "y": y, "x": np.array([1.0]), "k": 3}
    for N in range(4, 19):
        X, y = rng.integers(5, size=(N, 2)).astype(float), rng.integers(10, size=N).astype(float)
        yield {"X": X, "y": y, "x": rng.integers(9, size=2) / 2, "k": int(rng.integers(1, 5))}


def _prediction(X: Floats, y: Floats, x: Floats, k: int) -> float:
    return float(KNeighborsRegressor(k, weights="distance").fit(X, y).predict([x])[0])


def _box_cases(rng: np.random.Generator) -> Iterator[dict[str, Any]]:
    lower, upper = np.array([0.0, 0.0]), np.array([2.0, 2.0])
    for x in ([5.0, 6.0], [-3.0, -4.0], [1.0, 5.0], [1.0, 1.0]):
        yield {"x": np.array(x), "lower": lower, "upper": upper}
    for d in np.repeat([1, 2, 3, 5], 4):
        lower, upper = np.sort(rng.integers(-4, 5, (2, d)), axis=0).astype(float)
        yield {"x": rng.integers(-6, 7, d).astype(float), "lower": lower, "upper": upper}


def _box_distance(x: Floats, lower: Floats, upper: Floats) -> float:
    return _distance(x, np.clip(x, lower, upper), p=2)


EXERCISES = {
    "lp_distance": Exercise(_distance_cases, _distance),
    "weighted_knn": Exercise(_prediction_cases, _prediction),
    "box_distance": Exercise(_box_cases, _box_distance),
}
