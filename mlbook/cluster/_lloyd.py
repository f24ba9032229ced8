"""Lloyd's algorithm, and when to stop it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mlbook._typing import Floats
from mlbook.cluster._assign import Assignment
from mlbook.cluster._rows import Rows
from mlbook.cluster._sums import Sums
from mlbook.cluster._tiles import Labels

# One far row inflates the variance that `tol` is a share of, and would stop the fit at once.
MOST_VARIANCE_RATIO = 100


class Step(NamedTuple):
    """One assignment and one update. The next step overwrites `labels` and `sizes`."""

    centres: Floats
    labels: Labels
    means: Floats  # the next step's centres
    sizes: Floats
    n_distances: int


def lloyd(rows: Rows, centres: Floats, use_bounds: bool = True) -> Iterator[Step]:
    """Assign the rows and move the centres in turn, until no centre moves."""
    assignment, sums = Assignment(rows, use_bounds), Sums(rows, len(centres))
    while True:
        labels = assignment.update(centres)
        means = sums.means(labels, centres)
        yield Step(centres, labels, means, sums.sizes, assignment.n_distances)
        if np.array_equal(means, centres):
            return
        centres = means


class Run:
    """The steps of Lloyd's algorithm, cut short by `max_iter` or `tol`."""

    def __init__(self, rows: Rows, steps: Iterator[Step], max_iter: int, tol: float) -> None:
        self.rows, self.steps, self.max_iter, self.tol = rows, steps, max_iter, tol
        self.n_iter, self.converged = 0, False
        self._scatter = 0.0
        self._measured: Step | None = None

    def __iter__(self) -> Iterator[Step]:
        shift = np.inf
        for step in self.steps:
            yield step
            self.converged = self._is_small(shift, step)
            if not self.converged:
                moves = step.means - step.centres
                self.converged = not np.count_nonzero(moves)
                if self.n_iter < self.max_iter:
                    self.n_iter, shift = self.n_iter + 1, np.einsum("cj,cj", moves, moves)
                    continue
            return

    def inertia(self, step: Step) -> float:
        """The objective at the latest step."""
        if self._measured is not step:
            self._measured, self._inertia = step, self.rows.inertia(step.centres, step.labels)
        return self._inertia

    def _is_small(self, shift: float, step: Step) -> bool:
        """Whether the squared shift that led to this step is within `tol` times the variance."""
        if self.tol == 0 or np.count_nonzero(step.sizes) < len(step.sizes):
            return False
        total = step.sizes.sum()
        if not self._scatter:
            self._scatter = self.rows.scatter(np.einsum("c,cj", step.sizes / total, step.means))
        share = self.tol / (total * self.rows.X.shape[1])
        if shift <= share * self._scatter:
            self._scatter = min(self._scatter, MOST_VARIANCE_RATIO * self.inertia(step))
        return bool(shift <= share * self._scatter)
