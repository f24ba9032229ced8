"""Fit one machine for each pair of classes."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, combinations
from typing import NamedTuple

import numpy as np

from mlbook._solving import run
from mlbook._threads import count_threads, one_blas_thread, run_all
from mlbook._typing import Floats, Ints
from mlbook.svm._gram import Gram, LinearGram
from mlbook.svm._kernels import Kernel, LinearKernel
from mlbook.svm._smo import intercept
from mlbook.svm._solver import Solver


class Machine(NamedTuple):
    """The answer for one pair. A positive score is a vote for the first class."""

    pair: tuple[int, int]
    support: Ints
    beta: Floats
    b: float
    w: Floats | None  # for the linear kernel
    n_updates: int
    hit_limit: bool
    violation: float
    rounding: float


class InseparableError(ValueError):
    """Its arguments are the pair of classes, and a width that no band between them exceeds."""


@dataclass
class PairFitter:
    """The settings of a fit. Row i has the class labels[i] and the price C[i], which may be 0."""

    kernel: Kernel
    points: Floats
    labels: Ints
    C: Floats
    tol: float
    shrinking: bool
    max_iter: int
    cache_bytes: float

    def fit(self, n_classes: int, n_jobs: int | None, verbose: bool) -> list[Machine]:
        """The machines for (0, 1), (0, 2), ..., (1, 2), ..."""
        members = [np.flatnonzero((self.labels == c) & (self.C > 0)) for c in range(n_classes)]
        pairs = list(combinations(range(n_classes), 2))
        machines: dict[tuple[int, int], Machine] = {}
        largest = sum(sorted(map(len, members))[-2:])
        n_threads = count_threads(n_jobs, len(pairs) * largest**2 * (largest > 300))
        # Pairs run side by side only if sharing the cache denies none of them a row, so that
        # the rounding cannot depend on the number of threads.
        is_linear = isinstance(self.kernel, LinearKernel)
        fits = is_linear or n_threads * 8 * largest**2 <= self.cache_bytes
        side_by_side = n_threads > 1 and len(pairs) > 1 and fits and not verbose

        def rounds(pair: tuple[int, int]) -> Iterator[int]:
            rows = np.sort(np.concatenate([members[c] for c in pair]))
            return self._rounds(pair, rows, 1 if side_by_side else n_jobs, machines)

        with one_blas_thread():
            if side_by_side:
                run_all(rounds, pairs, n_threads)
            else:
                run(chain.from_iterable(map(rounds, pairs)), verbose, name="SVC working sets")
        return [machines[pair] for pair in pairs]

    def _rounds(
        self,
        pair: tuple[int, int],
        rows: Ints,
        n_jobs: int | None,
        machines: dict[tuple[int, int], Machine],
    ) -> Iterator[int]:
        y = np.where(self.labels[rows] == pair[0], 1.0, -1.0)
        points = self.points if len(rows) == len(self.points) else self.points[rows]
        if isinstance(self.kernel, LinearKernel):
            # Moving the origin changes only b, and keeps an offset from swamping K's digits.
            sample = np.sort(points[:: 1 + len(rows) // 32], axis=0)
            centre = sample[len(sample) // 2]
            gram: Gram = LinearGram(self.kernel, points - centre, 0, n_jobs)
        else:
            gram = Gram(self.kernel, points, self.cache_bytes, n_jobs)
        limit = max(10**7, 100 * len(rows)) if self.max_iter == -1 else self.max_iter
        solver = Solver(gram, y, self.C[rows], self.tol, self.shrinking, limit)
        yield from solver.rounds()
        if solver.is_unbounded() and not solver.separates():
            # By weak duality, W ≤ ½‖w‖² = 2 / band² for any plane that separates them.
            raise InseparableError(pair, (2 / max(solver.objective(), 1e-300)) ** 0.5)
        b, w = intercept(solver.g, solver.beta, solver.low, solver.high), None
        rounding = solver.rounding()
        if isinstance(gram, LinearGram):
            b, w = b - float(gram.w @ centre), gram.w
            rounding *= solver.is_hard  # g comes from w, so only the hard margin's box can spoil it
        support, n_updates = np.flatnonzero(solver.beta), solver.n_updates
        machines[pair] = Machine(
            pair,
            rows[support],
            solver.beta[support],
            b,
            w,
            n_updates,
            n_updates >= limit,
            solver.violation(),
            rounding,
        )
