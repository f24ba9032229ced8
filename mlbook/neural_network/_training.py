"""When to stop training, and whether it worked."""

import math
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from mlbook._typing import Floats
from mlbook.neural_network._activations import Array
from mlbook.neural_network._objective import Objective
from mlbook.optimize import lbfgs

LEAST_RELATIVE_GAIN = 2.2e-9  # as in SciPy's L-BFGS, which scikit-learn uses


class Patience:
    """Keeps the best parameters so far, and counts the epochs that brought no real gain."""

    def __init__(self, n_iter_no_change: float, tol: float) -> None:
        self.limit, self.tol, self.waited = n_iter_no_change, tol, 0
        self.best_score = -math.inf

    def has_run_out(self, score: float, theta: Array) -> bool:
        """Take note of an epoch. A higher score is better."""
        self.waited = 0 if score >= self.best_score + self.tol else self.waited + 1
        if score > self.best_score:
            self.best_score, self.best_theta = score, theta.copy()
        return self.waited > self.limit


class PatienceWithLoss(Patience):
    """Also waits while a loss is falling, and lets it settle ties.

    The accuracy of a few rows can stand still for many epochs while the network is learning.
    """

    def __init__(self, n_iter_no_change: float, tol: float, loss: Callable[[Array], float]) -> None:
        super().__init__(n_iter_no_change, tol)
        self.loss, self.least_loss, self.kept_loss = loss, math.inf, math.inf

    def has_run_out(self, score: float, theta: Array) -> bool:
        loss = self.loss(theta)
        if (score, -loss) > (self.best_score, -self.kept_loss):
            self.best_theta, self.kept_loss = theta.copy(), loss
        super().has_run_out(score, theta)
        if loss <= self.least_loss - self.tol:
            self.waited = 0
        self.least_loss = min(self.least_loss, loss)
        return self.waited > self.limit


def lbfgs_steps(objective: Objective, start: Floats, tol: float, max_iter: int) -> Iterator[Any]:
    """L-BFGS until it stops gaining. On a kink of ReLU the gradient never gets small."""
    before = math.inf
    for step in lbfgs(objective, start, tol=tol, max_iter=max_iter + 1):
        yield step
        if before - step.value <= LEAST_RELATIVE_GAIN * max(step.value, 1):
            return
        if step.t == max_iter and np.abs(step.gradient).max() > tol:
            return warn_unfinished(max_iter)
        before = step.value


def warn_unfinished(max_iter: int) -> None:
    warnings.warn(
        f"Training was still making progress when it reached max_iter={max_iter}. Raise max_iter, "
        "or, for the solvers 'adam' and 'sgd', learning_rate_init.",
        ConvergenceWarning,
        stacklevel=2,
    )


def check_outcome(first: float, last: float, constant: Callable[[], float], stalled: bool) -> None:
    """Compare the last loss with the first, and with that of the best constant prediction."""
    if last > 10 * first and last > 10 * constant():
        raise ValueError(
            f"Training diverged: the loss rose from {first:.3g} to {last:.3g}. Lower the learning "
            "rate (learning_rate_init), or scale the data to values near 1."
        )
    if stalled and last > 0.99 * constant() > 0:
        warnings.warn(
            "Training stalled with a loss no better than a constant prediction's. The learning "
            "rate (learning_rate_init) may be too high or too low, alpha too high, the network too "
            "deep, or the data in need of scaling. Or else X says nothing about y.",
            ConvergenceWarning,
            stacklevel=2,
        )
