"""Brute-force search, one tile of the distance matrix at a time."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mlbook._compile import rough_kernel
from mlbook._threads import blocks
from mlbook._typing import Floats, Ints
from mlbook.neighbors._index import NeighborIndex
from mlbook.neighbors._search import Nearest, confirm_pairs, screen_by_differences

TILE_QUERIES = 1024
TILE_POINTS = 512
TILE_WORK = 500_000_000
# Fewer queries than this do not repay the preparation of a matrix product.
FEW_QUERIES = 4
CENTRE_SAMPLE = 63


class BruteForce(NeighborIndex):
    """Compare each query with every point, without ever holding more than a tile of distances."""

    def __init__(self, X: Floats, metric: str, p: float, n_jobs: int | None) -> None:
        super().__init__(X, metric, p, n_jobs)
        self.points = X.copy()
        # Any centre gives the same answers. A median keeps the norms, and so the rounding, small.
        sample = X[:: max(1, len(X) // CENTRE_SAMPLE)]
        self.centre = np.sort(sample, axis=0)[len(sample) // 2].copy()

    def _work_per_query(self, k: int) -> float:
        return self.points.size / 8

    def _blocks(self, X: Floats, longest: int, n_threads: int) -> list[Ints]:
        # At worst every pair in a tile is measured, and pow costs about 30 additions.
        pair_work = self.n_features * (1 if self.metric.p == self.metric.screen_p else 30)
        longest = min(longest, TILE_QUERIES, 1 + TILE_WORK // (TILE_POINTS * pair_work))
        return [np.arange(b.start, b.stop) for b in blocks(len(X), longest, n_threads)]

    def _search(self, queries: Floats, nearest: Nearest) -> Iterator[None]:
        k = nearest.rows.shape[1]
        screen: ProductScreen | DifferenceScreen
        if self.metric.screen_p == 2 and len(queries) >= FEW_QUERIES:
            screen, width = ProductScreen(queries, self.centre, np.float32), TILE_POINTS
        else:
            screen = DifferenceScreen(queries, self.metric.screen_p)
            width = max(TILE_POINTS, 2**22 // (queries.size + 32 * len(queries)))  # stay in cache
        limits = np.full(len(queries), np.inf)

        def confirm(passed: NDArray[np.bool_], tile: slice) -> int:
            pairs = np.flatnonzero(passed)
            points = self.points[tile]
            confirm_pairs(pairs, points, tile.start, queries, self.metric, *nearest, limits)
            return len(pairs)

        # Shuffled rows need about k (1 + ln N/k) measurements for each query. Far more than that
        # means that float32 is too blunt for this data.
        allowance = 2 * k * (1 + math.log(self.n_points / k)) + self.n_points / 100
        n_measured = 0
        for tile in blocks(self.n_points, width):
            bounds = screen.lower_bounds(self.points[tile])
            if tile.start == 0 and k < tile.stop:
                # An empty heap would take anything, so the likeliest points go first.
                likeliest = bounds <= np.partition(bounds, k - 1)[:, k - 1 : k]
                n_measured += confirm(likeliest, tile)
                bounds[likeliest] = np.nan
            n_measured += confirm(bounds <= _cast(limits, bounds.dtype)[:, None], tile)
            if bounds.dtype == np.float32 and n_measured > allowance * len(queries):
                screen = ProductScreen(queries, self.centre, np.float64)
            # Later rows lose ties, so nothing can beat k exact matches.
            limits[nearest.distances[:, 0] == 0] = -np.inf
            yield


def _cast(limits: Floats, dtype: np.dtype[Any]) -> NDArray[Any]:
    """Rounding is monotonic, so a bound that is under a limit stays so when the limit is cast."""
    with np.errstate(over="ignore"):
        return limits.astype(dtype)


class DifferenceScreen:
    """Totals of coordinate differences, summed in whatever order is fastest."""

    def __init__(self, queries: Floats, p: float) -> None:
        self.queries, self.p = queries, p

    def lower_bounds(self, points: Floats) -> Floats:
        bounds = np.empty((len(self.queries), len(points)))
        screen_by_differences(self.queries, points, self.p, bounds)
        return bounds


class ProductScreen:
    """Lower bounds on squared distances from one matrix product.

    A point a is extended to (a, s|a|², 1) and a query b to (-2b, 1, s|b|²), so that their dot
    product is s(|a|² + |b|²) - 2 a·b. With s = 1 that would be the squared distance. Rounding
    adds at most (1.5 d + 7) eps (|a|² + |b|²), so s = 1 - 2 (d + 4) eps makes it a lower bound.
    """

    def __init__(self, queries: Floats, centre: Floats, dtype: type[np.floating]) -> None:
        self.centre, self.dtype = centre, dtype
        d, precision = len(centre), np.finfo(dtype)
        self.shrink = 1 - 2 * (d + 4) * float(precision.eps)
        self.underflow = 4 * d * float(precision.tiny)
        # Clipping can only bring two points closer, and it keeps every sum finite.
        self.reach = math.sqrt(float(precision.max) / (8 * d))
        self.queries = self._extended(queries)
        self.queries[:, :d] *= -2
        self.queries[:, [d, d + 1]] = self.queries[:, [d + 1, d]]
        self.space = np.empty(len(queries) * TILE_POINTS, dtype)

    def lower_bounds(self, points: Floats) -> NDArray[Any]:
        bounds = self.space[: len(self.queries) * len(points)].reshape(-1, len(points))
        return np.matmul(self.queries, self._extended(points).T, out=bounds)

    def _extended(self, points: Floats) -> NDArray[Any]:
        extended = np.empty((len(points), len(self.centre) + 2), self.dtype)
        extend(points, self.centre, self.reach, self.shrink, self.underflow, extended)
        return extended


@rough_kernel
def extend(
    points: Floats, centre: Floats, reach: float, shrink: float, underflow: float, out: NDArray[Any]
) -> None:
    """Write each centred, clipped point, followed by its shrunken squared norm and a 1."""
    d = len(centre)
    for i in range(len(points)):
        squared_norm = 0.0
        for j in range(d):
            value = min(max(points[i, j] - centre[j], -reach), reach)
            out[i, j] = value
            squared_norm += value * value
        out[i, d], out[i, d + 1] = shrink * squared_norm - underflow, 1
