"""The self-checking exercises of chapter 1."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.metrics import roc_auc_score

from mlbook._typing import Floats, Ints
from mlbook.exercises._checker import Exercise


def _decision_cases(rng: np.random.Generator) -> Iterator[dict[str, Any]]:
    yield {"posterior": np.array([[0.8, 0.2]]), "cost": np.array([[0.0, 1.0], [1.0, 0.0]])}
    yield {"posterior": np.array([[0.8, 0.2]]), "cost": np.array([[0.0, 1.0], [9.0, 0.0]])}
    for n_rows in range(1, 19):
        n_classes = 2 + n_rows // 4
        # Sixteenths and whole costs make every expected cost exact, so that a tie is a tie.
        posterior = rng.multinomial(16, rng.dirichlet(np.ones(n_classes)), size=n_rows) / 16
        cost = rng.integers(1, 6, (n_classes, n_classes)) * (1.0 - np.eye(n_classes))
        yield {"posterior": posterior, "cost": cost}


def _cheapest_decisions(posterior: Floats, cost: Floats) -> list[int]:
    decisions = range(len(cost))
    return [min(decisions, key=lambda a: sum(row * cost[:, a])) for row in posterior]


def _auc_cases(rng: np.random.Generator) -> Iterator[dict[str, Any]]:
    yield {"y": np.array([-1, 1]), "scores": np.array([0.2, 0.7])}
    yield {"y": np.array([-1, 1]), "scores": np.array([0.5, 0.5])}
    for n_rows in range(3, 21):
        y = rng.permutation([-1, 1, *rng.choice([-1, 1], n_rows - 2)])
        yield {"y": y, "scores": rng.integers(-5, 6, n_rows) / 2}


def _auc(y: Ints, scores: Floats) -> float:
    return float(roc_auc_score(y, scores))


EXERCISES = {
    "bayes_decision": Exercise(_decision_cases, _cheapest_decisions),
    "auc": Exercise(_auc_cases, _auc),
}
