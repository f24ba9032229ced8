"""The self-checking exercises of chapter 15."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from mlbook._typing import Floats
from mlbook.exercises._checker import Exercise
from mlbook.linear_model import Ridge, coordinate_sweep


def _ridge_cases(rng: np.random.Generator) -> Iterator[dict[str, Any]]:
    for lam in (0.0, 1.0):
        yield {"X": np.array([[0.0], [2.0]]), "y": np.array([1.0, 5.0]), "lam": lam}
    for n in range(2, 18):
        X = rng.normal(size=(n, 1 + n % 3)).round(1)
        yield {"X": X, "y": rng.normal(3, size=n).round(1), "lam": 0.1 * n}


def _ridge_fit(X: Floats, y: Floats, lam: float) -> Floats:
    model = Ridge(len(y) * lam).fit(X, y)
    return np.append(model.coef_, model.intercept_)


def _sweep_cases(rng: np.random.Generator) -> Iterator[dict[str, Any]]:
    yield {"X": np.array([[1.0], [-1.0]]), "y": np.array([3.0, -3.0]), "w": np.zeros(1), "lam": 1.0}
    for n in range(2, 19):
        d = 1 + n % 4
        X = rng.choice([-2.0, -1.0, 1.0, 3.0], size=(n, d))
        y, w = rng.normal(scale=3, size=n).round(1), rng.normal(size=d).round(1)
        yield {"X": X, "y": y, "w": w, "lam": 0.5}


def _lasso_sweep(X: Floats, y: Floats, w: Floats, lam: float) -> Floats:
    w = w.copy()
    coordinate_sweep(X.T @ X / len(y), w, X.T @ (y - X @ w) / len(y), lam)
    return w


EXERCISES = {
    "ridge_fit": Exercise(_ridge_cases, _ridge_fit),
    "lasso_sweep": Exercise(_sweep_cases, _lasso_sweep),
}
