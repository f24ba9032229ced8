"""The self-checking exercises of chapter 5."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.special import log_softmax

from mlbook._typing import Floats, Ints
from mlbook.exercises._checker import Exercise
from mlbook.linear_model import LogisticObjective


def _gradient_cases(rng: np.random.Generator) -> Iterator[dict[str, Any]]:
    X, z = np.array([[-1.0], [3.0]]), np.array([0, 1])
    yield {"theta": np.zeros(2), "X": X, "z": z, "lam": 0.0}
    yield {"theta": np.array([1.0, -1.0]), "X": X, "z": z, "lam": 0.5}
    for n in range(3, 21):
        d = 1 + n % 3
        yield {
            "theta": rng.normal(size=d + 1).round(1),
            "X": rng.normal(size=(n, d)).round(1),
            "z": rng.permutation([0, 1, *rng.integers(2, size=n - 2)]),
            "lam": n % 4 / 10,
        }


def _gradient(theta: Floats, X: Floats, z: Ints, lam: float) -> Floats:
    return LogisticObjective(X, z, 1 / (lam * len(z)) if lam else np.inf)(theta)[1]


def _score_cases(rng: np.random.Generator) -> Iterator[dict[str, Any]]:
    for f in ([0.0, 0.0], [1.0, 2.0, 3.0], [1000.0, 1000.0], [0.0, -1000.0], [-1000.0, -1001.0]):
        yield {"f": np.array(f)}
    for n in range(15):
        yield {"f": (3.0 ** (n % 9) * rng.normal(size=2 + n % 4)).round(1)}


EXERCISES = {
    "logistic_gradient": Exercise(_gradient_cases, _gradient),
    "log_softmax": Exercise(_score_cases, lambda f: log_softmax(f)),
}
