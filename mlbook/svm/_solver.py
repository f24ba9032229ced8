"""The dual of two classes at any size: SMO on one small working set after another."""

from collections.abc import Iterator

import numpy as np

from mlbook._threads import blocks
from mlbook._typing import Floats, Ints
from mlbook.svm._gram import AnyGram
from mlbook.svm._newton import settle_free_variables
from mlbook.svm._smo import EPSILON, Dual, extremes, smo_steps, typical

WORKING_SET = 256  # its Gram matrix fits in the processor's cache
BATCH = 1000  # updates between Newton's steps
LONGEST_ROUND = 30 * BATCH


def is_one_set(n_rows: int) -> bool:
    """Whether a problem is small enough to be solved whole."""
    return n_rows <= 2 * WORKING_SET


class Solver:
    """Maximises the dual for labels y of ±1, where row i has the price C[i]."""

    def __init__(
        self, gram: AnyGram, y: Floats, C: Floats, tol: float, shrinking: bool, most: int
    ) -> None:
        self.gram, self.y, self.tol, self.shrinking, self.most = gram, y, tol, shrinking, most
        diagonal = np.zeros(len(y))  # filled in as rows are visited
        self.is_hard = bool(C[0] == np.inf)
        if self.is_hard:
            for rows in blocks(len(y), 32):
                diagonal[rows] = gram.square(np.arange(rows.start, rows.stop)).diagonal()
            # An α this large would leave no correct digit in g, so it is as good as infinite.
            diagonal = np.maximum(np.abs(diagonal), typical(diagonal))
            C = 1 / (EPSILON * diagonal)
        self.low, self.high = np.minimum(C * y, 0), np.maximum(C * y, 0)
        self.beta, self.g, self.diagonal = np.zeros(len(y)), y.copy(), diagonal
        self.n_updates, self.credit, self.grain = 0, 0, 0.0

    def rounds(self) -> Iterator[int]:
        """Solve, and yield the number of updates so far after each working set."""
        yield from self._solve(self.gram, np.arange(len(self.y)), self.g)

    def violation(self) -> float:
        """How far β is from meeting the KKT conditions."""
        top, bottom = extremes(self.g, self.beta, self.low, self.high)
        return top - bottom

    def objective(self) -> float:
        """W(β)."""
        return float(self.beta @ (self.y + self.g)) / 2

    def rounding(self) -> float:
        """About how far the rounding of K's entries moves a score, where the margin is at 1."""
        return EPSILON * float(np.abs(self.beta) @ self.diagonal)

    def is_unbounded(self) -> bool:
        """Whether the hard margin's α have grown until rounding swamps the margin."""
        return self.is_hard and self.rounding() > 0.25

    def separates(self) -> bool:
        """Whether the classes' scores y − g have a clear gap: the hard margin's is 2."""
        scores = self.y - self.g
        return bool(scores[self.y > 0].min() - scores[self.y < 0].max() > 0.5)

    def _solve(self, gram: AnyGram, rows: Ints, g: Floats) -> Iterator[int]:
        """Optimise these rows, whose Gram matrix and gradients are given. The rest stay fixed."""
        low, high, beta = self.low[rows], self.high[rows], self.beta[rows]
        chosen, n_moved = np.empty(0, np.intp), 0
        while self.n_updates < self.most and not self.is_unbounded():
            top, bottom = extremes(g, beta, low, high)
            if not top - bottom > max(self.tol, self.grain):
                return
            if is_one_set(len(g)):
                part = np.arange(len(g))
                new_g = self._solve_working_set(gram.square(part), rows, g.copy(), self.tol)
            else:
                rising = np.where(beta < high, g, -np.inf)
                falling = np.where(beta > low, -g, -np.inf)
                part = np.flatnonzero((rising >= bottom) | (falling >= -top))  # those in play
                if self.shrinking and WORKING_SET < len(part) < min(len(g), n_moved) / 2:
                    n_moved = 0
                    yield from self._solve(gram.part(part), rows[part], g[part])
                else:
                    free = chosen[(low[chosen] < beta[chosen]) & (beta[chosen] < high[chosen])]
                    part = chosen = choose_working_set(rising, falling, free)
                    goal = max(self.tol, (top - bottom) / 10)
                    self._solve_working_set(gram.square(part), rows[part], g[part], goal)
            moved = part[self.beta[rows[part]] != beta[part]]
            if not len(moved):
                return
            now = self.beta[rows[moved]]
            change, beta[moved] = now - beta[moved], now
            n_moved += len(moved)
            if is_one_set(len(g)) and not gram.keeps_w:
                g[:] = new_g
                yield self.n_updates
                continue
            is_free = (low[moved] < now) & (now < high[moved])
            for batch in blocks(len(moved), WORKING_SET):
                gram.subtract_rows(g, moved[batch], change[batch], is_free[batch])
                yield self.n_updates

    def _solve_working_set(self, K: Floats, rows: Ints, g: Floats, tol: float) -> Floats:
        """Run SMO on these rows, and return their new gradients."""
        dual = Dual.resume(K, self.low[rows], self.high[rows], self.beta[rows], g)
        for step in smo_steps(dual, tol, BATCH, min(self.most - self.n_updates, LONGEST_ROUND)):
            self.n_updates += step.n_updates
            # Newton's steps get as many operations as SMO has had, so they cannot swamp it.
            self.credit += step.n_updates * 16 * (80 + len(rows))
            if self.credit > 0 and step.n_updates == BATCH:
                self.credit -= settle_free_variables(dual)
        self.beta[rows] = dual.beta
        self.diagonal[rows] = np.maximum(self.diagonal[rows], np.abs(dual.diagonal))
        # No violation can be mended that is less than the effect of the last digit of a β or a g.
        free = (dual.low < dual.beta) & (dual.beta < dual.high)
        sizes = np.abs(dual.beta * dual.diagonal) + np.abs(dual.g)
        self.grain = 4 * EPSILON * sizes.max(where=free, initial=1)
        return dual.g


def choose_working_set(rising: Floats, falling: Floats, still_free: Ints) -> Ints:
    """The newest free rows of the last set, and the worst violators on each side. Newest last."""
    chosen = still_free[-(3 * WORKING_SET // 4) :]
    n_each = (WORKING_SET - len(chosen)) // 2
    for scores in (rising, falling):
        scores[chosen] = -np.inf
        threshold = max(np.partition(scores, -n_each)[-n_each], np.finfo(np.float64).min)
        above, level = np.flatnonzero(scores > threshold), np.flatnonzero(scores == threshold)
        chosen = np.concatenate((chosen, above, level[: n_each - len(above)]))
    return chosen
