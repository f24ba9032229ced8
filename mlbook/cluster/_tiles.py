"""Measure a few rows at once against all the centres.

A *tile* holds those rows transposed, one to each lane of a vector. So a sum of squared differences
is added in column order, and is the same on every processor. Those sums decide the labels.
"""

import math

import numpy as np
from numpy.typing import NDArray

from mlbook._compile import kernel, subroutine, unsigned
from mlbook._instructions import prefetch
from mlbook._lanes import LANE_BYTES, WIDTH, Lanes, aligned, choose, load, root, spread, store
from mlbook._typing import Floats, Ints, Reals

Labels = NDArray[np.int32]

TOGETHER = 6  # enough sums to keep the processor busy, and few enough to stay in its registers
ROWS_AHEAD = 16


def new_scratch(centres: Reals) -> tuple[Reals, Reals]:
    """For one thread: a tile, and a line of results for each centre."""
    k, d = centres.shape
    space = aligned((d + k + TOGETHER + 2, LANE_BYTES // centres.itemsize), centres.dtype)
    return space[:d], space[d:]


@subroutine
def fetch_ahead(X: Reals, rows: Ints, place: int) -> None:
    """Start to load a later row. The processor cannot guess which rows a list will skip."""
    first = rows[unsigned(min(place + ROWS_AHEAD, len(rows) - 1))] * X.shape[1]
    prefetch(X, first)
    if X.shape[1] > 4:  # it does guess the rest of a long row
        prefetch(X, first + min(X.shape[1] - 1, 8))
        prefetch(X, first + min(X.shape[1] - 1, 16))


@subroutine
def fill_tile(X: Reals, rows: Ints, first: int, tile: Reals) -> None:
    """With the rows that are listed from `first`. Past the end, the last one is repeated."""
    width = LANE_BYTES // tile.itemsize
    for r in range(width):
        row = X[unsigned(rows[unsigned(min(first + r, len(rows) - 1))])]
        for j in range(len(row)):
            tile[j, r] = row[j]


@subroutine
def _add_term(total: Lanes, x: Lanes, centre: float, as_product: bool) -> Lanes:
    if as_product:
        return total + x * centre
    difference = x - centre
    return total + difference * difference


@subroutine
def measure(tile: Reals, centres: Reals, as_product: bool, found: Reals) -> None:
    """Line c of `found` gets the rows' squared distances from centre c, or their dot products."""
    last, width = len(centres) - 1, LANE_BYTES // tile.itemsize
    for c in range(0, len(centres), TOGETHER):
        m0, m1, m2 = centres[c], centres[min(c + 1, last)], centres[min(c + 2, last)]
        m3, m4 = centres[min(c + 3, last)], centres[min(c + 4, last)]
        m5 = centres[min(c + 5, last)]
        s0 = s1 = s2 = s3 = s4 = s5 = spread(tile, 0)
        for j in range(len(tile)):
            x = load(tile, j * width)
            if as_product and c + TOGETHER > last:  # such tiles lie one after another
                prefetch(tile, (len(tile) + j) * width)
            s0, s1 = _add_term(s0, x, m0[j], as_product), _add_term(s1, x, m1[j], as_product)
            s2, s3 = _add_term(s2, x, m2[j], as_product), _add_term(s3, x, m3[j], as_product)
            s4, s5 = _add_term(s4, x, m4[j], as_product), _add_term(s5, x, m5[j], as_product)
        for line, sums in enumerate((s0, s1, s2, s3, s4, s5)):
            store(found, (c + line) * width, sums)


@subroutine
def least_two(found: Reals, k: int) -> tuple[Lanes, Lanes, Lanes]:
    """In each lane: the line that is least, that number, and the next. The first wins a tie."""
    best, second = load(found, 0), spread(found, math.inf)
    winner = c = spread(found, 0)
    for line in range(1, k):
        value, c = load(found, line * (LANE_BYTES // found.itemsize)), c + 1
        loser = choose(value > best, value, best)
        second = choose(loser < second, loser, second)
        winner = choose(value < best, c, winner)
        best = choose(value < best, value, best)
    return winner, best, second


@kernel
def nearest_two(
    X: Reals,
    rows: Ints,
    centres: Floats,
    tile: Floats,
    found: Floats,
    labels: Labels,
    upper: Floats,
    lower: Floats,
) -> None:
    """Label these rows, and note how far their two nearest centres are."""
    for first in range(0, len(rows), WIDTH):
        fill_tile(X, rows, first, tile)
        measure(tile, centres, False, found)
        winner, best, second = least_two(found, len(centres))
        for line, lanes in enumerate((winner, root(best), root(second))):
            store(found, line * WIDTH, lanes)
        for r in range(min(WIDTH, len(rows) - first)):
            fetch_ahead(X, rows, first + r)
            i = unsigned(rows[unsigned(first + r)])
            labels[i], upper[i], lower[i] = found[0, r], found[1, r], found[2, r]


@kernel
def all_distances(
    X: Reals, every: Ints, centres: Floats, tile: Floats, found: Floats, out: Floats
) -> None:
    """The distance from every row to every centre."""
    for first in range(0, len(X), WIDTH):
        fill_tile(X, every, first, tile)
        measure(tile, centres, False, found)
        for c in range(len(centres)):
            store(found, c * WIDTH, root(load(found, c * WIDTH)))
        for r in range(min(WIDTH, len(X) - first)):
            for c in range(len(centres)):
                out[unsigned(first + r), c] = found[c, r]
