"""Loops that measure a row against a centre or two at a time.

Their sums are reordered, so they give bounds and totals, but never break a tie.
"""

import math

from mlbook._compile import inlined, rough_kernel, unsigned
from mlbook._typing import Floats, Ints, Reals
from mlbook.cluster._tiles import Labels, fetch_ahead

NARROW = 4
UNDERFLOW = 1e-150  # a shorter distance may vanish when squared
LARGEST = 1e300  # a greater square leaves its row in doubt


@inlined
def _squared_distance(X: Reals, i: int, centres: Floats, c: int) -> float:
    row, centre, total = unsigned(i), unsigned(c), 0.0
    if X.shape[1] <= NARROW:  # a loop of fixed length is unrolled, and needs no setting up
        for j in range(NARROW):
            total += (X[row, j] - centres[centre, j]) ** 2 if j < X.shape[1] else 0.0
    else:
        for j in range(X.shape[1]):
            total += (X[row, j] - centres[centre, j]) ** 2
    return total


@inlined
def _doubtful_first(rows: Ints, upper: Floats, lower: Floats, margin: float) -> int:
    """Count them too. It is a loop of its own, so that no measurement waits for the one before."""
    n_doubtful = 0
    for place in range(len(rows)):
        i = unsigned(rows[place])
        rows[unsigned(n_doubtful)] = i
        n_doubtful += upper[i] * margin + UNDERFLOW >= lower[i]
    return n_doubtful


@rough_kernel
def own_squares(X: Reals, centres: Floats, labels: Labels, out: Floats) -> None:
    """Each row's squared distance from the centre of its label."""
    for i in range(len(X)):
        out[i] = _squared_distance(X, i, centres, labels[i])


@rough_kernel
def tighten(
    X: Reals,
    rows: Ints,
    centres: Floats,
    labels: Labels,
    upper: Floats,
    lower: Floats,
    margin: float,
) -> int:
    """Measure these rows' own centres. Put those still in doubt first, and count them."""
    for place in range(len(rows)):
        fetch_ahead(X, rows, place)
        i = unsigned(rows[place])
        upper[i] = math.sqrt(_squared_distance(X, i, centres, labels[i]))
    return _doubtful_first(rows, upper, lower, margin)


@rough_kernel
def label_long_rows(
    X: Reals,
    rows: Ints,
    centres: Floats,
    labels: Labels,
    upper: Floats,
    lower: Floats,
    margin: float,
) -> int:
    """Label and bound these rows, with no copy. Put near ties first, and count them."""
    last = len(centres) - 1
    for place in range(len(rows)):
        fetch_ahead(X, rows, place)
        i = unsigned(rows[place])
        row, winner, best, second = X[i], 0, LARGEST, LARGEST
        for c in range(0, len(centres), 2):  # each value is loaded once for two centres
            u, v, to_u, to_v = centres[c], centres[min(c + 1, last)], 0.0, 0.0
            for j in range(len(row)):
                to_u, to_v = to_u + (row[j] - u[j]) ** 2, to_v + (row[j] - v[j]) ** 2
            to_v = to_v if c < last else LARGEST
            winner = c + int(to_v < to_u) if min(to_u, to_v) < best else winner
            second = min(second, max(to_u, to_v), max(best, min(to_u, to_v)))
            best = min(best, to_u, to_v)
        labels[i], upper[i], lower[i] = winner, math.sqrt(best), math.sqrt(second)
    return _doubtful_first(rows, upper, lower, margin)
