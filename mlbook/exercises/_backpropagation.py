"""The self-checking exercises of chapter 8."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from mlbook._typing import Floats
from mlbook.exercises._checker import Exercise
from mlbook.neural_network import Layer, Patience, backward, forward, identity, tanh


def _delta_cases(rng: np.random.Generator) -> Iterator[dict[str, Any]]:
    for n_out, n_in in [(1, 1), (2, 2), (1, 2), (3, 2), (2, 4), (3, 3), (5, 4)]:
        yield {
            "W": rng.choice([-2.0, -1.0, 0.5, 3.0], size=(n_out, n_in)),
            "delta": rng.choice([-1.0, 0.5, 2.0], size=n_out),
            "a": rng.choice([-0.5, 0.2, 0.8], size=n_in),
        }


def _hidden_delta(W: Floats, delta: Floats, a: Floats) -> Floats:
    first = Layer(np.zeros((len(a), 1)), np.arctanh(a), tanh)
    layers = [first, Layer(W, np.zeros(len(W)), identity)]
    return backward(layers, forward(layers, np.zeros((1, 1))), delta[:, None])[0][1]


def _score_cases(rng: np.random.Generator) -> Iterator[dict[str, Any]]:
    yield {"scores": [0.5, 0.7, 0.6, 0.6, 0.9], "patience": 1}
    yield {"scores": [0.5, 0.5, 0.5, 0.9], "patience": 1}
    for n in range(1, 25):
        scores = (np.arange(n) // 2 + rng.integers(4, size=n)) / 20
        yield {"scores": scores.tolist(), "patience": 1 + n % 3}


def _kept_epoch(scores: list[float], patience: int) -> int:
    watch = Patience(patience, tol=1e-9)
    for epoch, score in enumerate(scores, 1):
        if watch.has_run_out(score, np.array(epoch)):
            break
    return int(watch.best_theta)


EXERCISES = {
    "hidden_delta": Exercise(_delta_cases, _hidden_delta),
    "kept_epoch": Exercise(_score_cases, _kept_epoch),
}
