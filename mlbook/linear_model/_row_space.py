"""A logistic objective with few long rows, restated with no more columns than rows."""

import math

import numpy as np
from scipy.linalg import lapack, solve_triangular

from mlbook._threads import blocks
from mlbook._typing import Floats
from mlbook.linear_model._logistic_design import CACHED_VALUES, Design
from mlbook.linear_model._logistic_objective import LogisticObjective

# With more rows, or fewer columns for each, their Gram matrix takes too much memory.
MOST_ROWS, COLUMNS_PER_ROW = 4000, 2


def steps_before_narrowing(objective: LogisticObjective) -> float:
    """As many as cost about what a `RowSpace` does. An easy fit has ended by then."""
    N, d = objective.design.N, objective.design.d
    if objective.design.is_sparse or objective.lam == 0 or min(MOST_ROWS, d / COLUMNS_PER_ROW) < N:
        return math.inf
    return 2 + 30 * N / d + (N + 100_000 / d) / (12 + 3 * objective.n_scores)


class RowSpace:
    """The best w is a combination of the centred rows C: any other part only adds to the penalty.

    Cholesky's factor of C Cᵀ holds the rows' coordinates in an orthonormal basis of their span.
    It loses columns in far smaller units than the others, so its answer must be checked.
    """

    def __init__(self, whole: LogisticObjective) -> None:
        self.whole, design = whole, whole.design
        self.strips = blocks(design.d, max(CACHED_VALUES // design.N, 2 * design.N))
        gram = np.zeros((design.N, design.N))
        for columns in self.strips:
            strip = self._centred(columns)
            gram += strip @ strip.T
        factor, order, rank, _ = lapack.dpstrf(gram.T, lower=True, overwrite_a=True)
        factor = np.tril(factor[:, : max(rank, 1)])
        self.basis, self.triangle = order[:rank] - 1, factor[:rank, :rank]
        X = factor[np.argsort(order)]
        scale = np.hypot(np.sqrt(whole.shares @ X**2), math.sqrt(whole.lam))
        narrow = Design(X, np.zeros(len(scale)), scale, bool(design.one), design.n_jobs)
        self.objective = whole._on(narrow)

    def widen(self, theta: Floats) -> Floats:
        """The whole objective's parameters that give the same scores."""
        v, b = self.objective.design.coefficients(theta.reshape(self.objective.shape))
        factors = np.zeros((self.whole.design.N, v.shape[1]))
        factors[self.basis] = solve_triangular(
            self.triangle, v[: len(self.basis)], trans="T", lower=True, check_finite=False
        )
        w = np.vstack([self._centred(columns).T @ factors for columns in self.strips])
        return np.vstack([w / self.whole.design.unit, b]).ravel()

    def _centred(self, columns: slice) -> Floats:
        return np.asarray(self.whole.design.X[:, columns] - self.whole.design.centre[columns])
