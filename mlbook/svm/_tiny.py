"""Pairs of tiny classes, for which setting up a `Solver` would take longer than solving.

They are set up together, in a stack, and each gets one batch of plain SMO. A pair that this does
not finish is left to the solver.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mlbook._compile import kernel
from mlbook._products import medians
from mlbook._threads import blocks
from mlbook._typing import Floats, Ints
from mlbook.svm._kernels import Kernel, LinearKernel
from mlbook.svm._machines import Machine, Machines
from mlbook.svm._smo import EPSILON, Dual, extremes, intercept, typical, update_pairs
from mlbook.svm._solver import BATCH

MOST_ROWS, FEWEST_CLASSES = 64, 6
STACK_VALUES = 2**17


class Stack(NamedTuple):
    """The pairs of one class with some later ones."""

    first: int
    seconds: list[int]


class TinyPairs(NamedTuple):
    """Row i has the price C[i]. `own_block` gives the Gram matrix of a class's `members`."""

    kernel: Kernel
    points: Floats
    C: Floats
    members: list[Ints]
    own_block: Callable[[int], Floats]

    def stacks(self) -> list[Stack]:
        tiny = [c for c, rows in enumerate(self.members) if len(rows) <= MOST_ROWS]
        if len(tiny) < FEWEST_CLASSES:
            return []
        n = 2 * max(len(self.members[c]) for c in tiny)
        height = 1 + STACK_VALUES // (n * (n + self.points.shape[1]))
        return [
            Stack(first, tiny[place:][some])
            for place, first in enumerate(tiny[:-1], 1)
            for some in blocks(len(tiny) - place, height)
        ]

    def fit(self, machines: Machines, tol: float, stack: Stack) -> None:
        """Add the machines of the pairs that finish."""
        rows, y = self._lay_out(stack)
        if is_linear := isinstance(self.kernel, LinearKernel):
            points = self.points[rows]
            points -= (centre := medians(self.points[self.members[stack.first]]))
            K = points @ points.mT
        else:
            K = self._grams(stack, rows)
        limits, diagonal = self.C[rows] * y, K.diagonal(0, 1, 2).copy()
        low, high = np.minimum(limits, 0), np.maximum(limits, 0)
        scores = np.empty(rows.shape[1])
        beta, least_curvature = np.zeros_like(y), EPSILON * typical(diagonal)
        n_updates, (b, violation) = np.empty(len(y), np.intp), np.empty((2, len(y)))
        duals = Dual(K, diagonal, low, high, beta, y.copy(), least_curvature, scores)
        solve_each(duals, tol, BATCH, b, n_updates, violation)

        w = np.empty(0)
        if is_linear:
            w = np.einsum("pi,pij->pj", beta, points)
            b -= w @ centre
        rounding = EPSILON * np.einsum("pi,pi->p", np.abs(beta), np.abs(diagonal))
        is_done = (violation <= tol) & (rounding <= tol / 1000)
        seconds = np.array(stack.seconds)
        machines.add(
            stack.first, seconds, Machine(b, w, n_updates, False, violation, rounding), is_done
        )
        pair, place = np.nonzero(y)  # the solver will write over those that did not finish
        machines.write(stack.first, seconds[pair], rows[pair, place], beta[pair, place])

    def _lay_out(self, stack: Stack) -> tuple[Ints, Floats]:
        """A line of rows and of labels ±1 for each pair. The label 0 pads, and can never move."""
        own, others = self.members[stack.first], [self.members[c] for c in stack.seconds]
        sizes = np.array([len(rows) for rows in others])
        is_used = np.arange(sizes.max()) < sizes[:, None]
        rows = np.full((len(others), len(own) + sizes.max()), own[0])
        rows[:, : len(own)], rows[:, len(own) :][is_used] = own, np.concatenate(others)
        y = np.ones(rows.shape)
        y[:, len(own) :] = np.where(is_used, -1, 0)
        return rows, y

    def _grams(self, stack: Stack, rows: Ints) -> Floats:
        own = self.members[stack.first]
        (n_pairs, width), n = rows.shape, len(own)
        between = self.kernel.block(self.points[own], self.points[rows[:, n:].ravel()])
        between = between.reshape(n, n_pairs, width - n)
        K = np.zeros((n_pairs, width, width))
        K[:, :n, :n] = self.own_block(stack.first)
        K[:, :n, n:], K[:, n:, :n] = between.transpose(1, 0, 2), between.transpose(1, 2, 0)
        for p, second in enumerate(stack.seconds):
            stop = n + len(self.members[second])
            K[p, n:stop, n:stop] = self.own_block(second)
        return K


@kernel
def solve_each(
    duals: Dual, tol: float, batch: int, b: Floats, n_updates: Ints, violation: Floats
) -> None:
    """One batch of updates for each of a stack of duals."""
    K, diagonal, low, high, beta, g, least_curvature, scores = duals
    for p in range(len(K)):
        dual = Dual(K[p], diagonal[p], low[p], high[p], beta[p], g[p], least_curvature, scores)
        n_updates[p] = update_pairs(dual, tol, batch)[0]
        top, bottom = extremes(g[p], beta[p], low[p], high[p])
        b[p], violation[p] = intercept(g[p], beta[p], low[p], high[p]), top - bottom
