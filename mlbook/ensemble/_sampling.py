"""Random samples of the training rows."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import check_random_state

from mlbook._typing import Floats, Ints

# scikit-learn's estimators take seeds below this.
SEEDS = 2**31 - 1


def generator(random_state: Any) -> np.random.Generator:
    """Fast random numbers from any `random_state` that scikit-learn takes."""
    return np.random.default_rng(check_random_state(random_state).randint(SEEDS))


def draw_counts(
    rng: np.random.Generator, N: int, n_draws: int, weights: Floats | None = None
) -> Ints:
    """How often each of N rows comes up, in draws with replacement."""
    if weights is None:
        return np.bincount(rng.integers(N, size=n_draws), minlength=N)
    return rng.multinomial(n_draws, weights / weights.sum()) * (weights > 0)


class Sampler(NamedTuple):
    """How bagging draws. A member's sample follows from its seed, so it need not be stored."""

    N: int
    n_draws: int
    replace: bool
    weights: Floats | None  # None if they are equal
    groups: list[Ints] | None  # each class's rows, if each is drawn by itself

    def counts(self, seed: int) -> Ints:
        """How often each row is in the sample."""
        rng, counts = np.random.default_rng(seed), np.zeros(self.N, np.intp)
        if not self.replace:
            rows = np.arange(self.N) if self.weights is None else np.flatnonzero(self.weights)
            counts[rng.permutation(rows)[: self.n_draws]] = 1
        elif self.groups is None:
            counts = draw_counts(rng, self.N, self.n_draws, self.weights)
        else:
            for rows in self.groups:
                weights = None if self.weights is None else self.weights[rows]
                share = (
                    len(rows) / self.N
                    if self.weights is None
                    else self.weights[rows].sum() / self.weights.sum()
                )
                if share > 0:
                    counts[rows] = draw_counts(
                        rng, len(rows), max(1, round(share * self.n_draws)), weights
                    )
        return counts


def draw_rows(rng: np.random.Generator, rows: Ints, share: float) -> Ints:
    """That share of the rows or columns, without replacement and in order."""
    if share == 1:
        return rows
    chosen = np.zeros(len(rows), np.bool_)
    chosen[rng.choice(len(rows), max(1, int(share * len(rows))), replace=False, shuffle=False)] = (
        True
    )
    return rows[chosen]
