"""The self-checking exercises of chapter 12."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from mlbook._typing import Floats, Ints
from mlbook.exercises._checker import Exercise


def _reweight_cases(rng: np.random.Generator) -> Iterator[dict[str, Any]]:
    yield {"v": np.full(4, 0.25), "y": np.array([1, 1, -1, -1]), "u": np.array([1, 1, -1, 1])}
    for n in range(3, 18):
        v, y = rng.multinomial(100 - n, np.full(n, 1 / n)) + 1, rng.choice([-1, 1], n)
        wrong = rng.permutation(n) < rng.integers(1, 1 + n // 3)
        if 2 * v[wrong].sum() < 100:
            yield {"v": v / 100, "y": y, "u": np.where(wrong, -y, y)}


def _reweight(v: Floats, y: Ints, u: Ints) -> Floats:
    """The right rows share half of the weight, and the wrong rows the other half."""
    return v / np.where(y == u, v[y == u].sum(), v[y != u].sum()) / 2


def _stump_cases(rng: np.random.Generator) -> Iterator[dict[str, Any]]:
    yield {"x": np.array([1.0, 2.0]), "y": np.array([1, -1]), "v": np.array([0.5, 0.5])}
    yield {"x": np.array([1.0, 2.0]), "y": np.array([-1, 1]), "v": np.array([0.5, 0.5])}
    yield {"x": np.arange(3.0), "y": np.array([1, -1, 1]), "v": np.array([0.4, 0.2, 0.4])}
    for n in range(3, 20):
        v = (rng.multinomial(100 - n, rng.dirichlet(np.ones(n))) + 1) / 100
        yield {"x": rng.integers(6, size=n).astype(np.float64), "y": rng.choice([-1, 1], n), "v": v}


def _stump_error(x: Floats, y: Ints, v: Floats) -> float:
    return float(min(v[np.where(x <= b, s, -s) != y].sum() for b in x for s in (-1, 1)))


EXERCISES = {
    "reweight": Exercise(_reweight_cases, _reweight),
    "stump_error": Exercise(_stump_cases, _stump_error),
}
