"""Loops that measure a row against one centre at a time.

Their sums are reordered, so they give bounds and totals, but never break a tie.
"""

import math

from mlbook._compile import inlined, rough_kernel, unsigned
from mlbook._typing import Floats, Ints, Reals
from mlbook.cluster._tiles import Labels, fetch_ahead

NARROW = 4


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
    n_doubtful = 0
    for place in range(len(rows)):
        fetch_ahead(X, rows, place)
        i = unsigned(rows[place])
        upper[i] = math.sqrt(_squared_distance(X, i, centres, labels[i]))
    for place in range(len(rows)):  # apart, so that no measurement waits for the one before
        i = unsigned(rows[place])
        rows[unsigned(n_doubtful)] = i
        n_doubtful += upper[i] * margin + 1e-150 >= lower[i]
    return n_doubtful
