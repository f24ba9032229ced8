"""The self-checking exercises of chapter 6."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from mlbook._typing import Floats, Ints
from mlbook.exercises._checker import Exercise
from mlbook.linear_model import LogisticObjective
from mlbook.optimize import bfgs_update


def _newton_cases(rng: np.random.Generator) -> Iterator[dict[str, Any]]:
    X, z = np.array([[0.0], [1.0], [1.0]]), np.array([0, 0, 1])
    yield {"theta": np.zeros(2), "X": X, "z": z}
    yield {"theta": np.array([1.0, -1.0]), "X": X, "z": z}
    for n in range(6, 24):
        d = 1 + n % 3
        yield {
            "theta": rng.uniform(-1, 1, d + 1).round(1),
            "X": rng.normal(size=(n, d)).round(1),
            "z": rng.permutation([0, 1, *rng.integers(2, size=n - 2)]),
        }


def _newton_step(theta: Floats, X: Floats, z: Ints) -> Floats:
    objective = LogisticObjective(X, z)
    return theta - np.linalg.solve(objective.hessian(theta), objective(theta)[1])


def _update_cases(rng: np.random.Generator) -> Iterator[dict[str, Any]]:
    yield {"G": np.eye(2), "s": np.array([1.0, 0.0]), "u": np.array([2.0, 1.0])}
    for case in range(19):
        n = 2 + case // 5
        root, s = rng.integers(-2, 3, (n, n)), rng.choice([-2.0, -1.0, 1.0, 2.0], n)
        yield {"G": root @ root.T + np.eye(n), "s": s, "u": s * rng.integers(1, 5, n)}


EXERCISES = {
    "newton_step": Exercise(_newton_cases, _newton_step),
    "bfgs_update": Exercise(_update_cases, bfgs_update),
}
