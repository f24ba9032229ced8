"""The self-checking exercises of chapter 13."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from mlbook import losses
from mlbook._typing import Floats, Ints
from mlbook.ensemble._median import weighted_median
from mlbook.exercises._checker import Exercise


def _leaf_cases(rng: np.random.Generator) -> Iterator[dict[str, Any]]:
    yield {"y": np.array([1]), "f": np.array([0.0])}
    yield {"y": np.array([1, -1]), "f": np.array([0.0, 1.0])}
    for n in range(3, 21):
        yield {"y": rng.choice([-1, 1], n), "f": rng.normal(0, 2, n).round(1)}


def _log_loss_leaf(y: Floats, f: Floats) -> float:
    return float(-losses.log.gradient(y, f).sum() / losses.log.hessian(y, f).sum())


def _round_cases(rng: np.random.Generator) -> Iterator[dict[str, Any]]:
    yield {"y": np.array([1.0, 2.0, 9.0]), "f": np.zeros(3), "leaves": np.zeros(3, int), "eta": 1.0}
    for n in range(3, 22):
        y, f = rng.integers(20, size=(2, n)).astype(float)
        yield {"y": y, "f": f, "leaves": rng.choice([1, 3, 4], n), "eta": 0.5}


def _absolute_round(y: Floats, f: Floats, leaves: Ints, eta: float) -> Floats:
    in_same_leaf = (leaves[:, None] == leaves).astype(float)
    return f + eta * np.array([weighted_median(y - f, weights) for weights in in_same_leaf])


EXERCISES = {
    "log_loss_leaf": Exercise(_leaf_cases, _log_loss_leaf),
    "absolute_round": Exercise(_round_cases, _absolute_round),
}
