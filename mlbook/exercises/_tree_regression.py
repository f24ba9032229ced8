"""The self-checking exercises of chapter 16."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from mlbook._typing import Floats
from mlbook.exercises._checker import Exercise
from mlbook.tree import ModelTreeRegressor


def _kink_cases(rng: np.random.Generator) -> Iterator[dict[str, Any]]:
    yield {"x": np.arange(7.0), "y": np.array([7.0, 5.0, 3.0, 1.0, 1.0, 3.0, 5.0])}
    for n in range(7, 24):
        yield {"x": np.sort(rng.permutation(40)[:n]) / 2, "y": rng.normal(size=n).round(2)}


def _best_kink(x: Floats, y: Floats) -> float:
    model = ModelTreeRegressor(max_depth=1, min_samples_leaf=3, split_penalty=0)
    return float(model.fit(x[:, None], y).tree_.threshold[0])


def _random_tree(rng: np.random.Generator, low: int, high: int) -> list[Any]:
    mean = float(rng.integers(10))
    if high - low < 2:
        return [mean]
    cut = int(rng.integers(low + 1, high))
    return [mean, cut - 0.5, _random_tree(rng, low, cut), _random_tree(rng, cut, high)]


def _pruning_cases(rng: np.random.Generator) -> Iterator[dict[str, Any]]:
    for y in ([0.0, 3.0], [3.0, 1.0]):
        yield {"node": [2.0, 0.5, [0.0], [4.0]], "x": np.array([0.0, 1.0]), "y": np.array(y)}
    for n in range(3, 19):
        width = 2 + n // 3
        x, y = rng.integers([[width], [10]], size=(2, n)).astype(float)
        yield {"node": _random_tree(rng, 0, width), "x": x, "y": y}


def _all_errors(node: list[Any], x: Floats, y: Floats) -> list[float]:
    errors = [float(np.sum((y - node[0]) ** 2))]
    if len(node) > 1:
        left = x <= node[1]
        on_right = _all_errors(node[3], x[~left], y[~left])
        errors += [a + b for a in _all_errors(node[2], x[left], y[left]) for b in on_right]
    return errors


EXERCISES = {
    "best_kink": Exercise(_kink_cases, _best_kink),
    "pruned_error": Exercise(_pruning_cases, lambda node, x, y: min(_all_errors(node, x, y))),
}
