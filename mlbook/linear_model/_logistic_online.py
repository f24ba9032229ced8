"""Stochastic gradient descent for logistic regression, on data that may arrive in batches."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import issparse
from sklearn.utils.sparsefuncs import mean_variance_axis

from mlbook import optimize
from mlbook._typing import Floats, Ints
from mlbook.linear_model._logistic_objective import LogisticObjective

DELAY = 300  # the updates after which the step size has halved


class Seen(NamedTuple):
    """Totals over the rows so far, which set the columns' scales, the penalty and the step size."""

    n_rows: int = 0
    weight: float = 0.0
    mean: Any = 0.0
    squares: Any = 0.0  # of the deviations from the mean
    filled: Any = 0.0  # the weight of the entries that are not zero
    row_square: float = 0.0  # the mean squared length of a scaled row

    def with_rows(self, X: Any, weights: Floats, centred: bool) -> "Seen":
        """The totals after one more batch, apart from `row_square`."""
        added = weights.sum()
        if issparse(X):
            X = X.copy()
            X.sum_duplicates()
            mean, variance = mean_variance_axis(X, 0, weights)
        else:
            mean = weights @ X / added
            variance = weights @ (X - mean) ** 2 / added
        if not centred:
            mean, variance = 0 * mean, variance + mean**2
        weight, shift = self.weight + added, mean - self.mean
        return self._replace(
            n_rows=self.n_rows + len(weights),
            weight=weight,
            mean=self.mean + shift * added / weight,
            squares=self.squares + added * (variance + shift**2 * self.weight / weight),
            filled=self.filled + weights @ (X != 0),
        )

    def spread(self) -> Floats:
        """Over the entries that are not zero, so that a rare word is not blown up."""
        spread = np.sqrt(self.squares / np.where(self.filled > 0, self.filled, 1))
        return np.where(spread > 1e-14 * np.abs(self.mean), spread, 1.0)


class Stochastic(NamedTuple):
    """The estimator's settings for `sgd`."""

    learning_rate: float | None
    batch_size: int
    random_state: Any

    def epochs(
        self, objective: LogisticObjective, start: Floats, seen: Seen, n_earlier: int = 0
    ) -> Iterator[optimize.StochasticStep]:
        """Steps without end. The step size has already decayed over `n_earlier` rows."""
        N = objective.design.N
        batch_size = min(self.batch_size, N)
        # A row's curvature is at most a quarter of its squared length. A batch averages out some
        # noise, and the first few rows give scales that cannot be trusted.
        eta = 2 * math.sqrt(batch_size) / seen.row_square * seen.n_rows / (seen.n_rows + 10)
        eta = self.learning_rate or eta / max(1, eta * objective.prices.max())
        rule = optimize.Descent(optimize.Decay(eta, DELAY))
        rule.t = n_earlier // batch_size

        def batch_objective(theta: Floats, rows: Ints) -> tuple[float, Floats]:
            """An epoch's last batch may be short, and should then move θ less."""
            value, gradient = objective(theta, rows)
            if len(rows) < batch_size:
                gradient *= len(rows) / batch_size
            return value, gradient

        return optimize.sgd(
            batch_objective,
            start,
            N,
            rule,
            batch_size=batch_size,
            n_epochs=None,
            random_state=self.random_state,
        )
