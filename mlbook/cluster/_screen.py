"""Label rows from dot products in 32 bits, wherever a bound on the rounding proves the label."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mlbook._compile import rough_kernel, subroutine, unsigned
from mlbook._lanes import LANE_BYTES, aligned, choose, count, interleave, load, root, spread, store
from mlbook._products import Products
from mlbook._typing import Floats, Ints, Reals
from mlbook.cluster._tiles import Labels, fill_tile, least_two, measure, new_scratch

Singles = NDArray[np.float32]
WIDTH = LANE_BYTES // 4


class Rounding(NamedTuple):
    """How far a squared distance may exceed its lower bound."""

    share: float  # of the two squared norms,
    underflow: float  # plus this
    most_norms: float  # greater ones may have been clipped


class Screen:
    """A copy of the rows in tiles, in the form of points of `Products`."""

    def __init__(self, X: Reals, middle: Floats) -> None:
        self.X, self.product = X, Products(middle, np.float32)
        self.tiles = aligned((-(-len(X) // WIDTH), X.shape[1] + 2, WIDTH), np.float32)
        product = self.product
        self.rounding = Rounding(
            2 * (1 - product.shrink) / product.shrink, 4 * product.underflow, product.reach**2 / 2
        )

    def copy_in(self, part: slice) -> None:
        """Fill the tiles of these rows, which begin a tile."""
        X, step = self.X[part], WIDTH * (1 + 2**12 // self.X.shape[1])
        every, spare = np.arange(step), aligned((2, WIDTH, WIDTH), np.float32)
        for first in range(0, len(X), step):
            points = self.product.points(X[first : first + step])
            transpose(
                points, every[: len(points)], self.tiles[(part.start + first) // WIDTH :], spare
            )

    def guess(
        self, part: slice, queries: Singles, labels: Labels, upper: Floats, lower: Floats
    ) -> Ints:
        """Label and bound these rows. Return those whose label is not proved."""
        tiles, unproved = self.tiles[part.start // WIDTH :], np.empty(len(labels), np.intp)
        found = new_scratch(queries)[1]
        n = guess_labels(tiles, queries, self.rounding, found, labels, upper, lower, unproved)
        return unproved[:n]


@subroutine
def riffle(source: Singles, start: int, stride: int, target: Singles, place: int) -> None:
    """Interleave the top half of a square with the bottom. Four riffles transpose it."""
    for r in range(WIDTH // 2):
        top = start + r * stride
        first, second = interleave(load(source, top), load(source, top + WIDTH // 2 * stride))
        store(target, place + 2 * r * WIDTH, first)
        store(target, place + (2 * r + 1) * WIDTH, second)


@rough_kernel
def transpose(points: Singles, every: Ints, tiles: Singles, spare: Singles) -> None:
    n, d = points.shape
    for first in range(0, n, WIDTH):
        tile, a, b = tiles[first // WIDTH], spare[0], spare[1]
        if d < WIDTH or first + WIDTH > n:
            fill_tile(points, every, first, tile)
            continue
        for stop in range(WIDTH, d + WIDTH, WIDTH):
            j = min(stop, d) - WIDTH  # the last square overlaps the one before
            riffle(points, first * d + j, d, a, 0)
            riffle(a, 0, WIDTH, b, 0)
            riffle(b, 0, WIDTH, a, 0)
            riffle(a, 0, WIDTH, tile, j * WIDTH)


@rough_kernel
def guess_labels(
    tiles: Singles,
    centres: Singles,
    rounding: Rounding,
    found: Singles,
    labels: Labels,
    upper: Floats,
    lower: Floats,
    unproved: Ints,
) -> int:
    n_unproved, zero, last = 0, spread(found, 0), centres.shape[1] - 1
    for first in range(0, len(labels), WIDTH):
        tile = tiles[first // WIDTH]
        measure(tile, centres, True, found)
        winner, least, second = least_two(found, len(centres))
        least = choose(least > 0, least, zero)
        # |a|² + |b|² ≤ 3 |a|² + 2 |a − b|². The odd fifths cover the rounding of those terms.
        norms = load(tile, (last - 1) * WIDTH) * 3.2 + least * 2.2
        own = root(least + norms * rounding.share + rounding.underflow) * (1 + 1e-6)
        second = choose(norms < rounding.most_norms, second, zero)
        other = root(choose(second > 0, second, zero)) * (1 - 1e-6)
        for line, lanes in enumerate((winner, own, other)):
            store(found, line * WIDTH, lanes)
        n = min(WIDTH, len(labels) - first)
        for r in range(WIDTH):
            if r < n:  # of fixed length, so that the loop is unrolled
                i = unsigned(first + r)
                labels[i], upper[i], lower[i] = found[0, r], found[1, r], found[2, r]
        if count(other <= own):
            for i in range(first, first + n):
                unproved[n_unproved] = i
                n_unproved += upper[i] >= lower[i]
    return n_unproved
