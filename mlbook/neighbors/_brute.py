"""Brute-force search, one tile of the distance matrix at a time."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mlbook._products import Products, middle_of
from mlbook._threads import blocks
from mlbook._typing import Floats, Ints
from mlbook.neighbors._index import NeighborIndex
from mlbook.neighbors._search import Nearest, confirm_pairs, screen_by_differences

TILE_QUERIES = 1024
TILE_POINTS = 512
TILE_WORK = 500_000_000
# Fewer queries than this do not repay the preparation of a matrix product.
FEW_QUERIES = 4


class BruteForce(NeighborIndex):
    """Compare each query with every point, without ever holding more than a tile of distances."""

    def __init__(self, X: Floats, metric: str, p: float, n_jobs: int | None) -> None:
        super().__init__(X, metric, p, n_jobs)
        self.points = X.copy()
        self.centre = middle_of(X)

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
    """Lower bounds on squared distances, from one matrix product."""

    def __init__(self, queries: Floats, centre: Floats, dtype: type[np.floating]) -> None:
        self.products = Products(centre, dtype)
        self.queries = self.products.queries(queries)
        self.space = np.empty(len(queries) * TILE_POINTS, dtype)

    def lower_bounds(self, points: Floats) -> NDArray[Any]:
        bounds = self.space[: len(self.queries) * len(points)].reshape(-1, len(points))
        return np.matmul(self.queries, self.products.points(points).T, out=bounds)
