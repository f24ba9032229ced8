"""Stochastic gradient descent for logistic regression, on data that may arrive in batches."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import issparse
from sklearn.utils.sparsefuncs import mean_variance_axis

from mlbook import optimize
from mlbook._threads import blocks
from mlbook._typing import Floats, Ints
from mlbook.linear_model._logistic_design import CACHED_VALUES, spread_rows
from mlbook.linear_model._logistic_objective import LogisticObjective

DELAY = 300  # the updates after which the step size has halved
FEWEST_UPDATES = 50  # while a stream doubles in length
WIDEST_GRAM, GRAM_ROWS = 200, 1000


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
            filled = weights @ (X != 0)
        else:
            mean = weights @ X / added
            pieces = blocks(len(X), 1 + CACHED_VALUES // X.shape[1])
            variance = sum(weights[rows] @ (X[rows] - mean) ** 2 for rows in pieces) / added
            filled = sum(weights[rows] @ (X[rows] != 0) for rows in pieces)
        if not centred:
            mean, variance = 0 * mean, variance + mean**2
        weight, shift = self.weight + added, mean - self.mean
        return self._replace(
            n_rows=self.n_rows + len(weights),
            weight=weight,
            mean=self.mean + shift * added / weight,
            squares=self.squares + added * (variance + shift**2 * self.weight / weight),
            filled=self.filled + filled,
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
        self, objective: LogisticObjective, start: Floats, seen: Seen
    ) -> Iterator[optimize.StochasticStep]:
        """Steps without end."""
        N, (size, eta) = objective.design.N, self._first_update(objective, seen)
        return optimize.sgd(
            partial(_in_proportion, objective, size, np.arange(N)),
            start,
            N,
            optimize.Descent(optimize.Decay(eta, DELAY)),
            batch_size=size,
            n_epochs=None,
            random_state=self.random_state,
        )

    def one_pass(self, objective: LogisticObjective, theta: Floats, seen: Seen) -> Floats:
        """Go on over the newest rows of a stream.

        Once the step size has decayed far enough, several batches together still cannot overshoot.
        They then make one update, so a long stream needs few.
        """
        N, (size, eta) = objective.design.N, self._first_update(objective, seen)
        longest_step = 1.5 / _steepest_curvature(objective, seen, size)
        order, n_done = self.random_state.permutation(N), seen.n_rows - N
        while len(order):
            step_size = optimize.Decay(eta, DELAY)(n_done / size)
            # A batch that is long beside the stream so far would skip part of the decay.
            n_merged = min(longest_step / step_size, n_done / size / FEWEST_UPDATES)
            length = size * max(1, int(n_merged))
            rows, order = np.split(order, [FEWEST_UPDATES * length])
            rule = optimize.Descent(optimize.Decay(eta, DELAY * size / length))
            rule.t = n_done // length
            batches = partial(_in_proportion, objective, size, rows)
            (step,) = optimize.sgd(
                batches, theta, len(rows), rule, batch_size=length, shuffle=False
            )
            theta, n_done = step.theta, n_done + len(rows)
        return theta

    def _first_update(self, objective: LogisticObjective, seen: Seen) -> tuple[int, float]:
        """Its number of rows, and its step size."""
        size = min(self.batch_size, objective.design.N)
        # A row's curvature is at most a quarter of its squared length. A batch averages out some
        # noise, and the first few rows give scales that cannot be trusted.
        eta = 2 * math.sqrt(size) / seen.row_square * seen.n_rows / (seen.n_rows + 10)
        return size, self.learning_rate or eta / max(1, eta * objective.prices.max())


def _steepest_curvature(objective: LogisticObjective, seen: Seen, size: int) -> float:
    """In a batch: half the greatest eigenvalue of the rows' Gram matrix, plus the penalty's."""
    design = objective.design
    trace, share = np.average(design.row_squares, weights=objective.shares), 1.0
    if not design.is_sparse and design.d <= WIDEST_GRAM and 8 * size <= design.N:
        rows = spread_rows(objective.shares, GRAM_ROWS)
        X, shares = design.dense(rows, np.arange(design.d)), objective.shares[rows]
        gram = (X.T * shares / shares.sum()) @ X
        # No eigenvalue exceeds the norm. What the sample missed may all lie in one direction,
        # and in a batch one row adds its own.
        steepest = np.linalg.norm(gram) + max(0, trace - gram.trace())
        share = min(1, steepest / trace + 1 / size)
    # The new rows may be far longer than the earlier ones.
    return float(share * max(trace, seen.row_square) / 2 + objective.prices.max())


def _in_proportion(
    objective: LogisticObjective, size: int, rows: Ints, theta: Floats, batch: Ints
) -> tuple[float, Floats]:
    """The objective on ``rows[batch]``. A batch moves θ in proportion to its length."""
    value, gradient = objective(theta, rows[batch])
    if len(batch) != size:
        gradient *= len(batch) / size
    return value, gradient
