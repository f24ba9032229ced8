"""Brute-force search, one tile of the distance matrix at a time."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mlbook._lanes import LANE_BYTES
from mlbook._products import Products, middle_of
from mlbook._threads import blocks
from mlbook._typing import Floats, Ints, Reals
from mlbook.neighbors._index import NeighborIndex
from mlbook.neighbors._search import Nearest, confirm_tile, screen_by_differences

TILE_QUERIES = 1024
TILE_POINTS = 256
TILE_WORK = 500_000_000
# Fewer queries than this do not repay the preparation of a matrix product.
FEW_QUERIES = 4
# With more columns, float32's allowance for rounding would hide the differences between distances.
WIDEST_STRIP = 2048


class BruteForce(NeighborIndex):
    """Compare each query with every point, without ever holding more than a tile of distances."""

    def __init__(self, X: Reals, metric: str, p: float, n_jobs: int | None) -> None:
        super().__init__(X, metric, p, n_jobs)
        self.points = X.copy()
        self.centre = middle_of(X)

    def _work_per_query(self, k: int) -> float:
        return self.points.size / 8

    def _blocks(self, X: Floats, longest: int, n_threads: int) -> list[Ints]:
        # At worst every pair in a tile is measured, and pow costs about 30 additions.
        pair_work = self.n_features * (1 if self.metric.p == self.metric.screen_p else 30)
        query_work = min(TILE_POINTS, self.n_points) * pair_work
        longest = min(longest, TILE_QUERIES, 1 + TILE_WORK // query_work)
        return [np.arange(b.start, b.stop) for b in blocks(len(X), longest, n_threads)]

    def _queries(self, X: Floats, block: Ints) -> Floats:
        return X[block[0] : block[-1] + 1]  # not a copy

    def _search(self, queries: Floats, nearest: Nearest) -> Iterator[None]:
        k = nearest.rows.shape[1]
        screen: ProductScreen | StripScreen | DifferenceScreen
        if is_rough := self.metric.screen_p == 2 and len(queries) >= FEW_QUERIES:
            screen, width = self._product_screen(queries, np.float32), TILE_POINTS
        else:
            width = max(TILE_POINTS, 2**22 // (queries.size + 32 * len(queries)))  # stay in cache
            screen = DifferenceScreen(queries, self.metric.screen_p, min(width, self.n_points))

        # Shuffled rows need about k (1 + ln N/k) measurements for each query. Far more than that
        # means that float32 is too blunt for this data.
        allowance = 2 * k * (1 + math.log(self.n_points / k)) + self.n_points / 100
        n_measured = 0
        for tile in blocks(self.n_points, width):
            points = self.points[tile]
            screen.lower_bounds(points)
            n_measured += confirm_tile(
                screen.space, points, tile.start, queries, self.metric, *nearest
            )
            if is_rough and tile.stop < self.n_points and n_measured > allowance * len(queries):
                screen, is_rough = self._product_screen(queries, np.float64), False
            yield

    def _product_screen(
        self, queries: Floats, dtype: type[np.floating]
    ) -> "ProductScreen | StripScreen":
        if self.n_features <= WIDEST_STRIP:
            return ProductScreen(queries, Products(self.centre, dtype))
        strips = blocks(self.n_features, WIDEST_STRIP)
        products = [Products(self.centre[strip], dtype, strip.start) for strip in strips]
        return StripScreen(queries, products, is_reused=self.n_points > TILE_POINTS)


class Screen:
    """Queries, and space for a tile of their bounds. The last lanes may be read past its end."""

    def __init__(self, queries: NDArray[Any], width: int) -> None:
        self.queries = queries
        self.space = np.zeros(len(queries) * width + LANE_BYTES, queries.dtype)

    def _tile(self, points: Reals) -> NDArray[Any]:
        return self.space[: len(self.queries) * len(points)].reshape(-1, len(points))


class DifferenceScreen(Screen):
    """Totals of coordinate differences, summed in whatever order is fastest."""

    def __init__(self, queries: Floats, p: float, width: int) -> None:
        super().__init__(queries, width)
        self.p = p

    def lower_bounds(self, points: Reals) -> Floats:
        screen_by_differences(self.queries, points, self.p, bounds := self._tile(points))
        return bounds


class ProductScreen(Screen):
    """Lower bounds on squared distances, from one matrix product."""

    def __init__(self, queries: Floats, products: Products) -> None:
        self.products = products
        super().__init__(self.products.queries(queries), TILE_POINTS)

    def lower_bounds(self, points: Reals) -> NDArray[Any]:
        return np.matmul(self.queries, self.products.points(points).T, out=self._tile(points))


class StripScreen(Screen):
    """For long rows: the sum of a lower bound for each strip of the columns."""

    def __init__(self, queries: Floats, strips: list[Products], is_reused: bool) -> None:
        super().__init__(queries, TILE_POINTS)
        screens = (ProductScreen(queries, strip) for strip in strips)
        self.screens = list(screens) if is_reused else screens  # or hold just one at a time

    def lower_bounds(self, points: Reals) -> Floats:
        bounds = self._tile(points)
        bounds[:] = 0
        for screen in self.screens:
            bounds += screen.lower_bounds(points)
        return bounds
