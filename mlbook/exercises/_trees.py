"""The self-checking exercises of chapter 3."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from mlbook._typing import Floats
from mlbook.exercises._checker import Exercise
from mlbook.tree import DecisionTreeRegressor, information_gain


def _gain_cases(rng: np.random.Generator) -> Iterator[dict[str, Any]]:
    yield {"x": np.array(list("ab")), "y": np.array([0, 1])}
    yield {"x": np.array(list("aab")), "y": np.array([0, 1, 1])}
    for n in range(3, 21):
        yield {"x": rng.choice(list("abc"), n), "y": rng.integers(3, size=n)}


def _threshold_cases(rng: np.random.Generator) -> Iterator[dict[str, Any]]:
    yield {"x": np.array([1.0, 2.0, 4.0]), "y": np.array([5.0, 5.0, 9.0])}
    yield {"x": np.array([3.0, 1.0, 1.0]), "y": np.array([9.0, 0.0, 8.0])}
    for n in range(4, 22):
        x = rng.permutation([0.0, 9.0, *rng.integers(10, size=n - 2)])
        yield {"x": x, "y": rng.normal(size=n).round(2)}


def _best_threshold(x: Floats, y: Floats) -> float:
    return float(DecisionTreeRegressor(max_depth=1).fit(x[:, None], y).tree_.threshold[0])


EXERCISES = {
    "information_gain": Exercise(_gain_cases, information_gain),
    "best_threshold": Exercise(_threshold_cases, _best_threshold),
}
