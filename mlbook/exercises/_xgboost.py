"""The self-checking exercises of chapter 14."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from mlbook._typing import Floats
from mlbook.exercises._checker import Exercise
from mlbook.tree import leaf_score, leaf_value


def _leaf_cases(rng: np.random.Generator) -> Iterator[dict[str, Any]]:
    for G, alpha in [(-6.0, 0.0), (-6.0, 3.0), (6.0, 3.0), (2.0, 3.0), (0.0, 1.0)]:
        yield {"G": G, "H": 2.0, "alpha": alpha, "lam": 1.0}
    for G, H, alpha, lam in rng.uniform([-9, 1, 0, 0], [9, 5, 4, 4], (15, 4)).round(1).tolist():
        yield {"G": G, "H": H, "alpha": alpha, "lam": lam}


def _penalised_leaf(G: float, H: float, alpha: float, lam: float) -> float:
    return leaf_value(G, H, alpha, lam)


def _gain_cases(rng: np.random.Generator) -> Iterator[dict[str, Any]]:
    small: list[tuple[list[float], list[float]]] = [
        ([1, 2], [1, -1]),
        ([1, 2], [1, 1]),
        ([1, 2, np.nan], [1, -1, -1]),
        ([1, 2, np.nan], [1, -1, 1]),
        ([1, 2, np.nan], [1, 1, -1]),
        ([1, 1, 2], [2, -1, -1]),
    ]
    for x, g in small:
        yield {"x": np.array(x, float), "g": np.array(g, float), "h": np.ones(len(x)), "lam": 1.0}
    for n in range(4, 18):
        values = rng.permutation([1, 4, *rng.choice([1, 2, 3, 4, np.nan], n - 2)])
        gradients, h = rng.uniform([-1, 0.1], [1, 1], (n, 2)).round(1).T
        yield {"x": values, "g": gradients, "h": h, "lam": float(n % 3)}


def _best_gain(x: Floats, g: Floats, h: Floats, lam: float) -> float:
    def score(rows: Any) -> float:
        return leaf_score(g[rows].sum(), h[rows].sum(), 0.0, lam)

    gaps = np.isnan(x)
    lefts = [left for b in x[~gaps] for left in (x <= b, (x <= b) | gaps) if not left.all()]
    return (max(score(left) + score(~left) for left in lefts) - score(slice(None))) / 2


EXERCISES = {
    "penalised_leaf": Exercise(_leaf_cases, _penalised_leaf),
    "best_gain": Exercise(_gain_cases, _best_gain),
}
