"""The rows to be clustered, and passes over them on several threads."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from mlbook._threads import blocks, count_threads, run_all
from mlbook._typing import Floats
from mlbook._validation import check_spread
from mlbook.cluster._pairs import CHUNK, own_squares
from mlbook.cluster._tiles import Labels, all_distances, new_tile, padded

TASK_WORK = 500_000_000
ROW_WORK = 16  # what any visit to a row costs, in additions


class Rows:
    """Checked rows with their weights."""

    def __init__(self, X: Floats, weights: Floats, n_jobs: int | None = None) -> None:
        self.X, self.weights, self.n_jobs = X, weights, n_jobs

    def __len__(self) -> int:
        return len(self.X)

    def subset(self, chosen: Any) -> "Rows":
        return Rows(self.X.take(chosen, axis=0), self.weights[chosen], self.n_jobs)

    def in_parts(
        self, function: Callable[[slice], Any], n_centres: int, blas: bool = False
    ) -> None:
        """Call `function` on slices of whole chunks that cover the rows."""
        row_work = ROW_WORK + n_centres * self.X.shape[1]
        n_threads = count_threads(self.n_jobs, len(self) * row_work)
        parts = blocks(-(-len(self) // CHUNK), 1 + TASK_WORK // (CHUNK * row_work), n_threads)
        slices = [slice(p.start * CHUNK, p.stop * CHUNK) for p in parts]
        run_all(function, slices, n_threads, blas=blas)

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
        anchor = self.X[self.weights.argmax()]
        return anchor, self.inertia(anchor[None])

    def distances(self, centres: Floats) -> Floats:
        """From every row to every centre."""
        out, wide = np.empty((len(self), len(centres))), padded(centres)
        self.in_parts(
            lambda part: all_distances(self.X[part], wide, *new_tile(wide), out[part]), len(centres)
        )
        return out
