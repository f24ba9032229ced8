"""The self-checking exercises of chapter 10."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from mlbook._typing import Floats
from mlbook.exercises._checker import Exercise
from mlbook.svm import Dual, GaussianKernel, take_step


def _gaussian_cases(rng: np.random.Generator) -> Iterator[dict[str, Any]]:
    yield {"A": np.array([[0.0]]), "B": np.array([[0.0], [2.0]]), "sigma": 1.0}
    for n in range(1, 13):
        A, B = rng.normal(size=(n, 2)).round(1), rng.normal(size=(3, 2)).round(1)
        yield {"A": A, "B": B, "sigma": 0.5 * (1 + n % 4)}
    yield {"A": np.array([[1.7e9]]), "B": 1.7e9 + np.array([[1.0], [3.0]]), "sigma": 2.0}


def _gaussian_matrix(A: Floats, B: Floats, sigma: float) -> Floats:
    return GaussianKernel(1 / (2 * sigma**2))(A, B)


def _step_cases(rng: np.random.Generator) -> Iterator[dict[str, Any]]:
    start = {"y": np.array([1.0, -1.0]), "beta": np.zeros(2)}
    for K, C in [(np.eye(2), 5.0), (np.eye(2), 0.5), (np.ones((2, 2)), 3.0), (1 - np.eye(2), 3.0)]:
        yield {"K": K, **start, "C": C, "i": 0, "j": 1}
    y = np.array([1.0, 1.0, -1.0, -1.0])
    for _ in range(20):
        X, alpha = rng.integers(-2, 3, size=(4, 2)) / 2, rng.integers(1, 10, size=2) / 10
        K, beta = X @ X.T, np.concatenate([alpha, -rng.permutation(alpha)])
        g = y - K @ beta
        i, j = sorted(rng.choice(4, 2, replace=False).tolist(), key=lambda k: -g[k])
        if g[i] - g[j] > 0.01:
            yield {"K": K, "y": y, "beta": beta, "C": 1.0, "i": i, "j": j}


def _smo_step(K: Floats, y: Floats, beta: Floats, C: float, i: int, j: int) -> Floats:
    dual = Dual.start(K, y, C)._replace(beta=beta.copy(), g=y - K @ beta)
    take_step(dual, i, j)
    return dual.beta


EXERCISES = {
    "gaussian_matrix": Exercise(_gaussian_cases, _gaussian_matrix),
    "smo_step": Exercise(_step_cases, _smo_step),
}
