"""Fit one machine for each pair of classes."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain

import numpy as np

from mlbook._products import medians
from mlbook._solving import run
from mlbook._threads import count_threads, one_blas_thread, run_all
from mlbook._typing import Floats, Ints
from mlbook.svm._gram import AnyGram, Gram, LinearGram, WholeGram
from mlbook.svm._kernels import Kernel, LinearKernel
from mlbook.svm._machines import Machine, Machines, Pair
from mlbook.svm._smo import intercept
from mlbook.svm._solver import BATCH, Solver, is_one_set
from mlbook.svm._tiny import TinyPairs

# Few rows of many columns are nearly all support vectors, and each kernel value costs much.
LONGEST_WHOLE, NARROWEST_WHOLE = 2048, 100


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

    def fit(self, n_classes: int, n_jobs: int | None, verbose: bool) -> Machines:
        """A machine for each pair."""
        self._members = [
            np.flatnonzero((self.labels == c) & (self.C > 0)) for c in range(n_classes)
        ]
        self._own_blocks: dict[int, Floats] = {}
        is_linear = isinstance(self.kernel, LinearKernel)
        self._machines = Machines(self.labels, n_classes, self.points.shape[1] * is_linear)
        largest = sum(sorted(map(len, self._members))[-2:])
        # A tiny pair is mostly Python, which only one thread can run at a time.
        work = largest**2 * (self.points.shape[1] + 50)
        n_threads = count_threads(n_jobs, work / 8)
        # Pairs run side by side only if sharing the cache denies none of them a row, so that
        # the rounding cannot depend on the number of threads.
        fits = is_linear or n_threads * 8 * largest**2 <= self.cache_bytes
        with one_blas_thread():
            self._fit_tiny_pairs(n_threads)
            pairs = self._machines.missing()
            if n_threads > 1 and len(pairs) > 1 and fits and not verbose:
                run_all(partial(self._rounds, n_jobs=1), pairs, n_threads)
            else:
                rounds = chain.from_iterable(self._rounds(pair, n_jobs) for pair in pairs)
                run(chain([0], rounds), verbose, name="SVC working sets")
        return self._machines

    def _fit_tiny_pairs(self, n_threads: int) -> None:
        if self.C.max() < np.inf and not 0 <= self.max_iter <= BATCH:
            tiny = TinyPairs(self.kernel, self.points, self.C, self._members, self._own_block)
            run_all(partial(tiny.fit, self._machines, self.tol), tiny.stacks(), n_threads)

    def _rounds(self, pair: Pair, n_jobs: int | None) -> Iterator[int]:
        rows = np.concatenate([self._members[c] for c in pair])
        if not is_one_set(len(rows)):
            rows.sort()
        y = np.where(self.labels[rows] == pair[0], 1.0, -1.0)
        gram, centre = self._gram(pair, rows, n_jobs)
        limit = max(10**7, 100 * len(rows)) if self.max_iter == -1 else self.max_iter
        solver = Solver(gram, y, self.C[rows], self.tol, self.shrinking, limit)
        yield from solver.rounds()
        if solver.is_unbounded() and not solver.separates():
            # By weak duality, W ≤ ½‖w‖² = 2 / band² for any plane that separates them.
            raise InseparableError(pair, (2 / max(solver.objective(), 1e-300)) ** 0.5)
        b, w = intercept(solver.g, solver.beta, solver.low, solver.high), np.empty(0)
        rounding = solver.rounding()
        if isinstance(gram, LinearGram):
            b, w = b - float(gram.w @ centre), gram.w
            rounding *= solver.is_hard  # g comes from w, so only the hard margin's box can spoil it
        self._machines.write(*pair, rows, solver.beta)
        hit_limit = solver.n_updates >= limit
        machine = Machine(b, w, solver.n_updates, hit_limit, solver.violation(), rounding)
        self._machines.add(*pair, machine)

    def _gram(self, pair: Pair, rows: Ints, n_jobs: int | None) -> tuple[AnyGram, Floats]:
        """The pair's Gram matrix, and the point that a linear kernel measures from."""
        if isinstance(self.kernel, LinearKernel):
            # Moving the origin changes only b, and keeps an offset from swamping K's digits.
            points = self.points[rows]
            points -= (centre := medians(points[:: 1 + len(rows) // 16]))
            return LinearGram(self.kernel, points, 0, n_jobs), centre
        if is_one_set(len(rows)):
            own_blocks = map(self._own_block, pair)
            return WholeGram.of_two(self.kernel, self.points[rows], *own_blocks), np.empty(0)
        points = self.points if len(rows) == len(self.points) else self.points[rows]
        is_short_and_wide = len(rows) <= LONGEST_WHOLE and points.shape[1] >= NARROWEST_WHOLE
        if is_short_and_wide and 8 * len(rows) ** 2 <= self.cache_bytes:
            return WholeGram.of(self.kernel, points, n_jobs), np.empty(0)
        return Gram(self.kernel, points, self.cache_bytes, n_jobs), np.empty(0)

    def _own_block(self, c: int) -> Floats:
        if c not in self._own_blocks:  # two threads may both compute it, to the same bits
            points = self.points[self._members[c]]
            self._own_blocks[c] = self.kernel.block(points, points)
        return self._own_blocks[c]
