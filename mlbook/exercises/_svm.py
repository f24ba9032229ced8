"""The self-checking exercises of chapter 9."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from mlbook._typing import Floats
from mlbook.exercises._checker import Exercise
from mlbook.svm import SVC, intercept


def _margin_cases(rng: np.random.Generator) -> Iterator[dict[str, Any]]:
    X, w = np.array([[0.0, 0.0], [3.0, 4.0]]), np.array([3.0, 4.0])
    yield {"X": X, "y": np.array([-1, 1]), "w": w, "b": -10.0}
    yield {"X": X, "y": np.array([1, 1]), "w": w, "b": -10.0}
    for n in range(2, 16):
        X, w = rng.normal(size=(n, 3)).round(1), rng.normal(size=3).round(2)
        yield {"X": X, "y": np.where(X @ w + rng.normal(size=n) / 2 > 0, 1, -1), "w": w, "b": 0.1}


def _geometric_margin(X: Floats, y: Floats, w: Floats, b: float) -> float:
    return float(np.min(y * (X @ w + b)) / np.linalg.norm(w))


def _intercept_cases(rng: np.random.Generator) -> Iterator[dict[str, Any]]:
    problems = [
        (np.array([[3.0, 3.0], [4.0, 3.0], [1.0, 1.0]]), np.array([1, 1, -1]), 1.0),
        (np.array([[0.0], [1.0], [4.0], [9.0]]), np.array([-1, -1, 1, 1]), 0.01),
    ]
    for n in range(4, 18):
        y = rng.permutation(np.arange(n) % 2 * 2 - 1)
        problems.append(((rng.normal(size=(n, 2)) + y[:, None] / 2).round(2), y, 4.0 ** -(n % 4)))
    for X, y, C in problems:
        model, alpha = SVC(kernel="linear", C=C, tol=1e-11).fit(X, y), np.zeros(len(y))
        alpha[model.support_] = np.abs(model.dual_coef_[0]).round(12)  # exactly 0 or C at a bound
        yield {"X": X, "y": y, "alpha": alpha, "C": C}


def _intercept(X: Floats, y: Floats, alpha: Floats, C: float) -> float:
    beta = y * alpha
    return intercept(y - X @ (beta @ X), beta, np.minimum(C * y, 0), np.maximum(C * y, 0))


EXERCISES = {
    "geometric_margin": Exercise(_margin_cases, _geometric_margin),
    "svm_intercept": Exercise(_intercept_cases, _intercept),
}
