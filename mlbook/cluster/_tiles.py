"""The distances that decide labels: sums of squared differences, added in column order.

Rows are copied into a tile, one row to a column, so that a vector instruction works on several
rows at once and no sum is reordered.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mlbook._compile import inlined, kernel, unsigned
from mlbook._instructions import prefetch
from mlbook._typing import Floats, Ints

Labels = NDArray[np.int32]

# Whole vectors, but not a power of two, or the tile's lines would compete for one cache set.
TILE_ROWS = 144
UNROLLED = 4
ROWS_AHEAD = 12


def padded(centres: Floats) -> Floats:
    """With columns of zeros, which change no sum, up to a multiple of four."""
    k, d = centres.shape
    result = np.zeros((k, d + -d % UNROLLED))
    result[:, :d] = centres
    return result


def new_tile(padded_centres: Floats) -> tuple[Floats, Floats]:
    """Scratch space for one thread: a tile, and four numbers for each of its rows."""
    return np.zeros((padded_centres.shape[1], TILE_ROWS)), np.empty((4, TILE_ROWS))


@kernel
def nearest_two(
    X: Floats,
    rows: Ints,
    centres: Floats,
    tile: Floats,
    scratch: Floats,
    labels: Labels,
    upper: Floats,
    lower: Floats,
) -> None:
    """Label these rows, and note how far their two nearest centres are. The first wins a tie."""
    squares, best, second, winner = scratch[0], scratch[1], scratch[2], scratch[3]
    for start in range(0, len(rows), TILE_ROWS):
        n = min(TILE_ROWS, len(rows) - start)
        for r in range(n):
            fetch_ahead(X, rows, start + r)
            _load(X, rows[unsigned(start + r)], tile, r)
            best[r], second[r], winner[r] = np.inf, np.inf, 0
        for c in range(len(centres)):
            _measure(tile, n, centres, c, squares)
            for r in range(n):
                square, least, next_least, label = squares[r], best[r], second[r], winner[r]
                loser = least if square < least else square
                second[r] = loser if loser < next_least else next_least
                winner[r] = c if square < least else label
                best[r] = square if square < least else least
        for r in range(n):
            i = unsigned(rows[unsigned(start + r)])
            labels[i], upper[i], lower[i] = winner[r], math.sqrt(best[r]), math.sqrt(second[r])


@kernel
def all_distances(X: Floats, centres: Floats, tile: Floats, scratch: Floats, out: Floats) -> None:
    """The distance from every row to every centre."""
    squares = scratch[0]
    for start in range(0, len(X), TILE_ROWS):
        n, part = min(TILE_ROWS, len(X) - start), out[start:]
        for r in range(n):
            _load(X, start + r, tile, r)
        for c in range(len(centres)):
            _measure(tile, n, centres, c, squares)
            for r in range(n):
                squares[r] = math.sqrt(squares[r])
            for r in range(n):
                part[r, c] = squares[r]


@kernel
def least_two(bounds: NDArray[Any], scratch: NDArray[Any], winner: Labels) -> None:
    """The row of the least number in each column, and in `scratch[1]` the second least."""
    best, second = scratch[0], scratch[1]
    for r in range(bounds.shape[1]):
        best[r], second[r], winner[r] = np.inf, np.inf, 0
    for c in range(len(bounds)):
        for r in range(bounds.shape[1]):
            bound, least, next_least, label = bounds[c, r], best[r], second[r], winner[r]
            loser = least if bound < least else bound
            second[r] = loser if loser < next_least else next_least
            winner[r] = c if bound < least else label
            best[r] = bound if bound < least else least


@inlined
def fetch_ahead(X: Floats, rows: Ints, place: int) -> None:
    """Start to load a later row. The processor cannot guess which rows a list will skip."""
    first = rows[unsigned(min(place + ROWS_AHEAD, len(rows) - 1))] * X.shape[1]
    for line in range(min(X.shape[1] + 7, 64) // 8):  # it does guess the rest of a long row
        prefetch(X, first + 8 * line)


@inlined
def _load(X: Floats, i: int, tile: Floats, r: int) -> None:
    for j in range(X.shape[1]):
        tile[j, r] = X[unsigned(i), j]


@inlined
def _measure(tile: Floats, n: int, centres: Floats, c: int, squares: Floats) -> None:
    for group in range(len(tile) // UNROLLED):
        j = UNROLLED * group
        m0, m1, m2, m3 = centres[c, j], centres[c, j + 1], centres[c, j + 2], centres[c, j + 3]
        for r in range(n):
            z0, z1 = tile[j, r] - m0, tile[j + 1, r] - m1
            z2, z3 = tile[j + 2, r] - m2, tile[j + 3, r] - m3
            squares[r] = (squares[r] if group else 0.0) + z0 * z0 + z1 * z1 + z2 * z2 + z3 * z3
