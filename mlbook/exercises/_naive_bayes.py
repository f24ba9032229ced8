"""The self-checking exercises of chapter 4."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.special import softmax

from mlbook._typing import Floats, Ints
from mlbook.exercises._checker import Exercise
from mlbook.naive_bayes import MultinomialNB


def _word_cases(rng: np.random.Generator) -> Iterator[dict[str, Any]]:
    yield {"counts": np.array([[2, 0], [1, 1]]), "lam": 1.0}
    for n in range(1, 16):
        yield {"counts": rng.integers(4, size=(1 + n // 3, 2 + n % 3)), "lam": 2.0 ** (n % 4 - 2)}


def _word_probabilities(counts: Ints, lam: float) -> Floats:
    model = MultinomialNB(alpha=lam).fit(counts, np.zeros(len(counts)))
    return np.exp(model.feature_log_prob_[0])


def _posterior_cases(rng: np.random.Generator) -> Iterator[dict[str, Any]]:
    for log_joint in ([[-1.0, -2.0]], [[-1000.0, -1001.0]], [[-1.0, -2.0], [-1000.0, -1001.0]]):
        yield {"log_joint": np.array(log_joint)}
    for n in range(1, 10):
        lengths = 10.0 ** rng.integers(4, size=(n, 1))
        yield {"log_joint": -lengths - rng.integers(5, size=(n, 2 + n % 3))}


def _posterior(log_joint: Floats) -> Floats:
    return softmax(log_joint, axis=1)


EXERCISES = {
    "word_probabilities": Exercise(_word_cases, _word_probabilities),
    "posterior": Exercise(_posterior_cases, _posterior),
}
