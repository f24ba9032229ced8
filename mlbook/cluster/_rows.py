"""The rows to be clustered, and passes over them on several threads."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from mlbook._products import middle_of
from mlbook._threads import blocks, count_threads, run_all
from mlbook._typing import Floats, Reals
from mlbook._validation import check_spread
from mlbook.cluster._pairs import own_squares
from mlbook.cluster._screen import Screen
from mlbook.cluster._tiles import Labels, all_distances, new_scratch

CHUNK = 256  # rows whose terms are added together, however the work is shared between threads
LITTLE_WORK, TASK_WORK = 200_000, 500_000_000
ROW_WORK = 16  # what any visit to a row costs, in additions


class Rows:
    """Checked rows with their weights."""

    def __init__(self, X: Reals, weights: Floats, n_jobs: int | None = None) -> None:
        self.X, self.weights, self.n_jobs = X, weights, n_jobs
        self._screen: Screen | None = None
        self._whole: Rows | None = None

    def __len__(self) -> int:
        return len(self.X)

    def subset(self, chosen: Any) -> "Rows":
        return Rows(self.X.take(chosen, axis=0), self.weights[chosen], self.n_jobs)

    def part(self, part: slice) -> "Rows":
        """A slice of the rows, for one thread."""
        rows = Rows(self.X[part], self.weights[part], n_jobs=1)
        rows._whole = self
        return rows

    def points(self, chosen: Any) -> Floats:
        """Some rows, to serve as centres."""
        return np.array(self.X[chosen], np.float64)

    def in_parts(
        self, function: Callable[[slice], Any], n_centres: int, most_values: int = 2**30
    ) -> None:
        """Call `function` on slices of whole chunks that cover the rows."""
        row_work = ROW_WORK + (1 + n_centres // 4) * self.X.shape[1]
        if len(self.X) <= max(CHUNK, LITTLE_WORK // row_work):
            function(slice(0, len(self.X)))
            return
        n_threads = count_threads(self.n_jobs, len(self) * row_work // 4)
        longest = min(TASK_WORK // row_work, most_values // (self.X.shape[1] + 4))
        parts = blocks(-(-len(self) // CHUNK), 1 + longest // CHUNK, n_threads)
        slices = [slice(p.start * CHUNK, p.stop * CHUNK) for p in parts]
        run_all(function, slices, n_threads, blas=False)

    def squares(self, centres: Floats, labels: Labels | None = None) -> Floats:
        """Each row's squared distance from the centre of its label, or from the first centre."""
        own = np.zeros(len(self), np.int32) if labels is None else labels
        out = np.empty(len(self))
        self.in_parts(lambda part: own_squares(self.X[part], centres, own[part], out[part]), 1)
        return out

    def inertia(self, centres: Floats, labels: Labels | None = None) -> float:
        """The objective J."""
        # Not a BLAS product, whose rounding depends on the number of threads.
        return float(np.einsum("i,i", self.weights, self.squares(centres, labels)))

    def scatter(self, mean: Floats) -> float:
        """The objective of one cluster, given the rows' mean: the parallel-axis identity."""
        anchor, inertia = self._about_anchor
        return max(inertia - float(self.weights.sum() * np.square(mean - anchor).sum()), 0.0)

    def check_scale(self) -> None:
        """Refuse rows whose squared distances would overflow or vanish."""
        anchor, inertia = self._about_anchor
        if not 1e-160 < inertia < 1e160:
            check_spread(abs(self.X / 2 - anchor / 2).max(), "X")

    @cached_property
    def _about_anchor(self) -> tuple[Floats, float]:
        anchor = self.points(self.weights.argmax())
        return anchor, self.inertia(anchor[None])

    def distances(self, centres: Floats) -> Floats:
        """From every row to every centre."""
        out = np.empty((len(self), len(centres)))

        def fill(part: slice) -> None:
            X = self.X[part]
            all_distances(X, np.arange(len(X)), centres, *new_scratch(centres), out[part])

        self.in_parts(fill, len(centres))
        return out

    @cached_property
    def _middle(self) -> Floats:
        return middle_of(self.X)

    def screen(self) -> Screen:
        """A copy in 32 bits, made once."""
        if self._screen is None:  # in Python 3.11 `cached_property` would make threads take turns
            self._screen = Screen(self.X, (self._whole or self)._middle)
            self.in_parts(self._screen.copy_in, 1)
        return self._screen
