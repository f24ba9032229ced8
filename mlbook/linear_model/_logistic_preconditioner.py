"""A rough inverse Hessian for L-BFGS to build on, as good as a budget of time allows.

It saves time in three ways. It uses a sample of the rows. It ignores how the classes interact.
And only the columns of greatest curvature, the head, get a matrix; the rest get its diagonal.
Costs are rough nanoseconds, worked out from the sizes, so that a fit never depends on a clock.
"""

from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from mlbook._threads import blocks, count_threads, run_all
from mlbook._typing import Floats, Ints
from mlbook.linear_model._logistic_objective import LogisticObjective
from mlbook.optimize._descent import cholesky

FEWEST_ROWS, MOST_ROWS = 8, 200  # for each column of the head
SMALL_HEAD = 24
LONGEST_BUILD = 1e9  # of one matrix, during which Ctrl-C is not heard
BOOST = 1e-14  # of the diagonal, for columns that repeat others
TINY = 1e-300


class Preconditioner:
    """After `refresh`, a call gives roughly H⁻¹ g."""

    def __init__(self, objective: LogisticObjective) -> None:
        self.objective, self.design = objective, objective.design
        N, K, size = self.design.N, objective.n_scores, self.design.X.size
        per_entry = 1 + 0.5 * K if self.design.is_sparse else 0.4 + 0.1 * K
        self.step_cost = 1e5 + size * per_entry + 6 * N * K + 40 * objective.n_parameters
        self.needs_every_row = False

    def refresh(self, theta: Floats, n_steps: float) -> float:
        """Rebuild at the objective's last point, for at most the cost of about `n_steps` steps.

        Returns the cost, in steps.
        """
        width, K = self.objective.shape
        self.is_joint, q, m = self._plan(2e5 + n_steps * self.step_cost)
        n_matrices, n = (1, q * K) if self.is_joint else (K, q)
        self.is_whole = q == width and n_matrices == 1
        curvatures = np.abs(self.objective.slopes)
        for line in curvatures:  # one at a time, to save memory
            line *= (1 - line) * self.objective.shares
        self.head, self.tail = np.arange(width), None
        if q < width:
            self.head = np.append(np.sort(self._ranking[: q - 1]), width - 1)
            self.tail = self._inverse_diagonal(curvatures)
        self.roots = np.empty((n_matrices, n, n))

        def build(c: int) -> None:
            curvature = curvatures.sum(axis=0) if self.is_joint else curvatures[c]
            self.roots[c] = self._inverse_root(theta, curvature, m)

        cost = n_matrices * self._cost(n, m)
        run_all(build, range(n_matrices), count_threads(self.design.n_jobs, cost / 5))
        return cost / self.step_cost + 2 * (q < width)

    def __call__(self, gradient: Floats) -> Floats:
        g = gradient.reshape(self.objective.shape)
        head = g.reshape(1, -1) if self.is_joint else np.ascontiguousarray(g[self.head].T)
        solved = ((self.roots @ head[:, :, None]).mT @ self.roots)[:, 0]
        if self.tail is None:
            out = solved.reshape(g.shape) if self.is_joint else solved.T
        else:
            out = g * self.tail
            out[self.head] = solved.T
        if (K := g.shape[1]) > 1:  # moving all the classes together changes no probability
            out -= (out @ np.full(K, 1 / K))[:, None]
        return out.ravel()

    def _plan(self, budget: float) -> tuple[bool, int, int]:
        """Whether the classes share one matrix, the width of the head, and the number of rows."""
        (width, K), N = self.objective.shape, self.design.N

        def fewest_rows(q: int) -> int:
            return min(N, FEWEST_ROWS * q + 500)

        def is_affordable(joint: bool, q: int, m: int) -> bool:
            n_matrices, n = (1, q * K) if joint else (K, q)
            fits_in_memory = n_matrices * n * n <= max(self.design.X.size / 4, 2**20)
            # Widening a sparse head soon stops saving steps, so one matrix gets a third at most.
            share = budget / max(n_matrices, 3 if self.design.is_sparse and q < width else 1)
            return fits_in_memory and self._cost(n, m) <= min(share, LONGEST_BUILD)

        joint, q = K > 1 and is_affordable(True, width, fewest_rows(width)), width
        while q > SMALL_HEAD and not is_affordable(joint, q, fewest_rows(q)):
            # Common words make a head worth widening. Of dense columns, a part helps little.
            q = q * 4 // 5 if self.design.is_sparse else SMALL_HEAD
        m = fewest_rows(q)
        while q == width and m < min(MOST_ROWS * q, N) and is_affordable(joint, q, 2 * m):
            m = min(2 * m, N)
        return joint, q, N if self.needs_every_row else m

    def _cost(self, n: int, m: int) -> float:
        """Of sampling m rows, making an n × n matrix from them, and inverting it."""
        return 6e4 + 6 * self.design.N + m * n * (3 + n / 60) + n * n * (10 + n / 40)

    @cached_property
    def _mean_squares(self) -> Floats:
        return self.design.column_squares(self.objective.shares[None])

    @cached_property
    def _ranking(self) -> Ints:
        """The columns, from the one whose curvature most outweighs the penalty."""
        return np.argsort(-(self._mean_squares / self.design.unit**2)[:, 0], kind="stable")

    def _inverse_diagonal(self, curvatures: Floats) -> Floats:
        diagonal = self.objective.prices.repeat(len(curvatures), axis=1)
        if self.design.is_sparse:
            diagonal[:-1] += self.design.column_squares(curvatures)
        else:
            # With fewer rows than columns, most directions feel only the penalty.
            felt = min(1, self.design.N / self.design.d)
            diagonal[:-1] += self._mean_squares * curvatures.sum(axis=1) * felt
        return 1 / np.where(diagonal > TINY, diagonal, 1)

    def _inverse_root(self, theta: Floats, curvature: Floats, m: int) -> Floats:
        """R such that Rᵀ R is the inverse of the head's Hessian, estimated from about m rows."""
        objective = self.objective
        rows, times = sample_rows(curvature * self.design.row_squares, m)
        if self.is_joint:
            table, shares = theta.reshape(objective.shape), objective.shares[rows] * times
            matrix = objective._without_flats(objective._hessian_of(table, rows, shares))
        else:
            matrix, weights = np.diag(objective.prices[self.head, 0]), curvature[rows] * times
            for part in blocks(len(rows), 256 + 2**16 // len(matrix)):
                X = self.design.dense(rows[part], self.head[:-1])
                X *= np.sqrt(weights[part])[:, None]
                matrix += X.T @ X
        factor = cholesky(matrix, BOOST)
        if m < self.design.N and factor.diagonal().min() ** 2 < 1e-6 * curvature.sum():
            # The sample may have missed the few rows that give some direction its curvature.
            self.needs_every_row = True
            return self._inverse_root(theta, curvature, self.design.N)
        return lapack.dtrtri(factor, lower=True)[0]


def sample_rows(importance: Floats, m: int) -> tuple[Ints, Floats]:
    """About m rows, drawn in proportion to their importance, and how many each stands for."""
    if m >= len(importance):
        return np.arange(len(importance)), np.ones(len(importance))
    # No chance can pass 1. So cap the importances, until a few huge ones stop hiding the rest.
    cap = max(importance.sum() / m, TINY)
    capped = np.minimum(importance, cap)
    while TINY < (lower := capped.sum() / m) < cap / 1.5:
        cap = lower
        np.minimum(capped, cap, out=capped)
    ends = np.cumsum(capped, out=capped)
    rows = np.searchsorted(ends[:-1], np.arange(0.5, max(ends[-1] / cap, 1)) * cap)
    return rows, cap / np.clip(importance[rows], cap * 1e-12, cap)
