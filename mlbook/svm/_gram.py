"""A Gram matrix that need not be formed: it gives small blocks, and sums of its rows."""

import numpy as np
from numpy.typing import NDArray

from mlbook._compile import kernel
from mlbook._threads import blocks, count_threads, run_all
from mlbook._typing import Floats, Ints
from mlbook.svm._kernels import Kernel, LinearKernel, entries

Flags = NDArray[np.bool_]

# A tile of kernel values stays in the processor's cache between being made and being used.
TILE_ROWS, TILE_COLUMNS = 128, 768
FIRST_SLOTS, GROWTH = 256, 3


class Gram:
    """Computes rows of K when they are needed, and keeps some within `cache_bytes`."""

    keeps_w = False

    def __init__(
        self, kernel: Kernel, points: Floats, cache_bytes: float, n_jobs: int | None
    ) -> None:
        self.kernel, self.points = kernel, points
        self.cache_bytes, self.n_jobs = cache_bytes, n_jobs
        self.forget()

    def forget(self) -> None:
        """Empty the cache, and give back its memory."""
        self.last_used = np.full(len(self.points), -1)  # -1 for a row that was never worth keeping
        self.clock = 0
        self._reserve(0)

    def part(self, rows: Ints) -> "Gram":
        """The Gram matrix of some of the points. It takes over the cache's allowance."""
        self.forget()
        return type(self)(self.kernel, self.points[rows], self.cache_bytes, self.n_jobs)

    def square(self, rows: Ints) -> Floats:
        """K[rows, rows]."""
        points = self.points[rows]
        # NumPy computes half of A @ A.T, but mirrors it so slowly that only wide rows gain.
        return self.kernel.block(points, points if points.shape[1] > 100 else points.copy())

    def subtract_rows(self, g: Floats, rows: Ints, weights: Floats, recurring: Flags) -> None:
        """``g -= weights @ K[rows]``. The rows that are marked as `recurring` are worth keeping."""
        is_new = self._find_slots(rows, recurring)
        new_rows = rows[is_new]
        new_points, new_slots = self.points[new_rows], self.slot_of[new_rows]
        # A new row that is kept is used from the cache, so that the order of the sum does not
        # depend on whether it was there already.
        slots, new_weights = self.slot_of[rows], weights[is_new]
        batches = blocks(len(new_rows), TILE_ROWS)

        def work(columns: slice) -> None:
            for batch in batches:
                tile = self.kernel.block(new_points[batch], self.points[columns])
                use_tile(g, tile, new_weights[batch], new_slots[batch], self.cache, columns.start)
            use_cache(g, weights, slots, self.cache, columns.start, columns.stop)

        N, d = self.points.shape
        width = TILE_COLUMNS * max(1, TILE_ROWS // max(len(new_rows), 8))
        n_threads = count_threads(self.n_jobs, N * (len(new_rows) * (d + 50) / 15 + len(rows) / 2))
        run_all(work, blocks(N, width, 2 if N > TILE_COLUMNS else 1), n_threads)

    def _find_slots(self, rows: Ints, recurring: Flags) -> Flags:
        """Which rows are not cached. The recurring ones take the least recently used slots."""
        # Fresh memory is slow to get, so the cache grows only when computing rows again has cost
        # about as much as the larger cache would.
        N, d = self.points.shape
        self.n_repeats += int(np.sum((self.slot_of[rows] < 0) & (self.last_used[rows] >= 0)))
        larger = int(min(max(GROWTH * len(self.cache), FIRST_SLOTS), self.cache_bytes / 8 / N, N))
        if larger > len(self.cache) and self.n_repeats * (d + 30) >= 60 * larger:
            self._reserve(larger)
        self.clock += 1
        is_new = self.slot_of[rows] < 0
        self.last_used[rows[recurring | ~is_new]] = self.clock
        wanted = rows[is_new & recurring]
        ages = np.where(self.row_in >= 0, self.last_used[self.row_in], -1)
        slots = np.argsort(ages, kind="stable")[: len(wanted)]
        slots = slots[ages[slots] < self.clock]
        evicted, wanted = self.row_in[slots], wanted[: len(slots)]
        self.slot_of[evicted[evicted >= 0]] = -1
        self.slot_of[wanted], self.row_in[slots] = slots, wanted
        return is_new

    def _reserve(self, n_slots: int) -> None:
        self.cache = np.empty((0, 0))  # the old one goes first
        self.cache = np.empty((n_slots, len(self.points)))
        self.slot_of, self.row_in = np.full(len(self.points), -1), np.full(n_slots, -1)
        self.n_repeats = 0


class WholeGram:
    """A matrix that is small enough to compute once. This is its part in some `rows`."""

    keeps_w = False

    def __init__(self, K: Floats, rows: Ints) -> None:
        self.K, self.rows = K, rows

    @classmethod
    def of(cls, kernel: Kernel, points: Floats, n_jobs: int | None) -> "WholeGram":
        """Half of it is computed, a strip at a time, and mirrored."""
        N, d = points.shape
        K = np.empty((N, N))

        def fill(strip: slice) -> None:
            K[strip, strip.start :] = tile = kernel.block(points[strip], points[strip.start :])
            K[strip.start :, strip] = tile.T

        run_all(fill, blocks(N, TILE_ROWS), count_threads(n_jobs, N * N * d / 30))
        return cls(K, np.arange(N))

    @classmethod
    def of_two(cls, kernel: Kernel, points: Floats, first: Floats, second: Floats) -> "WholeGram":
        """Two classes, one after the other. Their own blocks are shared with other pairs."""
        n, K = len(first), np.empty((len(points), len(points)))
        between = kernel.block(points[:n], points[n:])
        K[:n, :n], K[:n, n:] = first, between
        K[n:, :n], K[n:, n:] = between.T, second
        return cls(K, np.arange(len(K)))

    def part(self, rows: Ints) -> "WholeGram":
        return WholeGram(self.K, self.rows[rows])

    def square(self, rows: Ints) -> Floats:
        if len(rows) == len(self.K):
            return self.K
        return entries(self.K, self.rows[rows], self.rows[rows])

    def subtract_rows(self, g: Floats, rows: Ints, weights: Floats, recurring: Flags) -> None:
        change = np.zeros(len(self.K))
        use_cache(change, weights, self.rows[rows], self.K, 0, len(change))
        g += change[self.rows]


class LinearGram(Gram):
    """With K = X Xᵀ, a sum of rows is X w: it costs one pass over X, and needs no cache."""

    keeps_w = True

    def __init__(
        self, kernel: Kernel, points: Floats, cache_bytes: float, n_jobs: int | None
    ) -> None:
        super().__init__(LinearKernel(), points, 0, n_jobs)
        # Summed as we go, so that it agrees with g even where Σ β x would cancel badly.
        self.w = np.zeros(points.shape[1])

    def subtract_rows(self, g: Floats, rows: Ints, weights: Floats, recurring: Flags) -> None:
        change = weights @ self.points[rows]
        self.w += change
        g -= self.points @ change


# The solver asks each for `part`, `square`, `subtract_rows` and `keeps_w`.
AnyGram = Gram | WholeGram


@kernel
def use_tile(
    g: Floats, tile: Floats, weights: Floats, slots: Ints, cache: Floats, start: int
) -> None:
    """Copy into the cache each row of the tile that has a slot. Subtract the others from g."""
    stop = start + tile.shape[1]
    for a in range(len(tile)):
        row, weight = tile[a], weights[a]
        if slots[a] >= 0:
            kept = cache[slots[a], start:stop]
            for k in range(len(row)):
                kept[k] = row[k]
        else:
            part = g[start:stop]
            for k in range(len(row)):
                part[k] -= weight * row[k]


@kernel
def use_cache(
    g: Floats, weights: Floats, slots: Ints, cache: Floats, start: int, stop: int
) -> None:
    """Subtract from g[start:stop] the rows that have a slot, times their weights."""
    part = g[start:stop]
    for a in range(len(slots)):
        if slots[a] >= 0:
            row, weight = cache[slots[a], start:stop], weights[a]
            for k in range(len(row)):
                part[k] -= weight * row[k]
