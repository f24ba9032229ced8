"""A rough inverse Hessian for L-BFGS to build on, as good as a budget of time allows.

It saves time in four ways. It uses a sample of the rows. It ignores how the classes interact. The
classes may share one matrix. Or only the columns of greatest curvature, the head, get a matrix, and
the rest get its diagonal.
Costs are rough nanoseconds, worked out from the sizes, so that a fit never depends on a clock.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from mlbook._threads import blocks, count_threads, run_all
from mlbook._typing import Floats, Ints
from mlbook.linear_model._logistic_objective import LogisticObjective
from mlbook.optimize._descent import cholesky

FEWEST_ROWS, MOST_ROWS = 8, 200  # for each column of the head
SMALL_HEAD = 24
WIDEST_LONE = 2049  # one such matrix, of 34 MB, is allowed however small X is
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
        n_matrices, n, m = self._plan(2e5 + n_steps * self.step_cost)
        self.is_joint, self.is_whole, q = n > width, n == width * K, min(n, width)
        curvatures = np.abs(self.objective.slopes)
        for line in curvatures:  # one at a time, to save memory
            line *= (1 - line) * self.objective.shares
        self.head, self.tail = np.arange(width), None
        if q < width:
            self.head = np.append(np.sort(self._ranking[: q - 1]), width - 1)
            self.tail = self._inverse_diagonal(curvatures)
        self.roots, self.gains = np.empty((n_matrices, n, n)), np.ones(K)
        if self.is_joint:
            curvatures = curvatures.sum(axis=0, keepdims=True)
        elif n_matrices < K:
            # A rare class has less curvature than the mean, but the same penalty. So go halfway.
            totals = curvatures.sum(axis=1) + TINY
            self.gains = np.sqrt(np.clip(totals.mean() / totals, 1e-4, 1e4))
            curvatures = curvatures.mean(axis=0, keepdims=True)

        def build(c: int) -> None:
            self.roots[c] = self._inverse_root(theta, curvatures[c], m)

        cost = n_matrices * self._cost(n, m)
        run_all(build, range(n_matrices), count_threads(self.design.n_jobs, cost / 5))
        return cost / self.step_cost + 2 * (q < width)

    def __call__(self, gradient: Floats) -> Floats:
        g = gradient.reshape(self.objective.shape)
        head = g if self.is_joint else np.ascontiguousarray(g[self.head].T)
        solved = head.reshape(len(self.roots), -1, self.roots.shape[1]) @ self.roots.mT @ self.roots
        solved = solved.reshape(head.shape)
        if self.tail is None:
            out = solved if self.is_joint else solved.T * self.gains
        else:
            out = g * self.tail
            out[self.head] = solved.T
        if (K := g.shape[1]) > 1:  # moving all the classes together changes no probability
            out -= (out @ np.full(K, 1 / K))[:, None]
        return out.ravel()

    def _plan(self, budget: float) -> tuple[int, int, int]:
        """The number of matrices, their size, and the number of rows."""
        (width, K), N, is_sparse = self.objective.shape, self.design.N, self.design.is_sparse

        def fewest_rows(n: int) -> int:
            return min(N, FEWEST_ROWS * min(n, width) + 500)

        def is_affordable(n_matrices: int, n: int, m: int) -> bool:
            is_lone = (n_matrices, n) == (1, width) and not is_sparse
            room = max(self.design.X.size / 4, WIDEST_LONE**2 if is_lone else 2**20)
            # Widening a sparse head soon stops saving steps, so one matrix gets a third at most.
            share = budget / max(n_matrices, 3 if is_sparse and n < width else 1)
            return n_matrices * n * n <= room and self._cost(n, m) <= min(share, LONGEST_BUILD)

        def choices() -> Iterator[tuple[int, int]]:
            """From the best down. Common words make a wide head pay; a few dense columns do not."""
            yield from [(1, width * K), (K, q := width)]
            if not is_sparse:
                yield 1, width
            while is_sparse and (q := q * 4 // 5) > SMALL_HEAD:
                yield K, q

        affordable = ((k, n) for k, n in choices() if is_affordable(k, n, fewest_rows(n)))
        n_matrices, n = next(affordable, (K, min(width, SMALL_HEAD)))
        m, most = fewest_rows(n), min(MOST_ROWS * width, N)
        while n >= width and m < most and is_affordable(n_matrices, n, 2 * m):
            m = min(2 * m, N)
        return n_matrices, n, N if self.needs_every_row else m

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
        return lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]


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
