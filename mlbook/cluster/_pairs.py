"""Loops that measure a row against one centre at a time.

Their sums are reordered, so they give bounds, odds and totals, but never break a tie.
"""

import math

from mlbook._compile import inlined, rough_kernel, unsigned
from mlbook._typing import Floats, Ints
from mlbook.cluster._tiles import Labels, fetch_ahead

CHUNK = 1024  # rows whose terms are added together, however the work is shared between threads
NARROW = 4


@inlined
def _squared_distance(X: Floats, i: int, centres: Floats, c: int) -> float:
    row, centre, total = unsigned(i), unsigned(c), 0.0
    if X.shape[1] <= NARROW:  # a loop of fixed length is unrolled, and needs no setting up
        for j in range(NARROW):
            total += (X[row, j] - centres[centre, j]) ** 2 if j < X.shape[1] else 0.0
    else:
        for j in range(X.shape[1]):
            total += (X[row, j] - centres[centre, j]) ** 2
    return total


@rough_kernel
def own_squares(X: Floats, centres: Floats, labels: Labels, out: Floats) -> None:
    """Each row's squared distance from the centre of its label."""
    for i in range(len(X)):
        out[i] = _squared_distance(X, i, centres, labels[i])


@rough_kernel
def tighten(
    X: Floats,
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


@rough_kernel
def add_gains(
    X: Floats,
    weights: Floats,
    squares: Floats,
    owners: Labels,
    candidates: Floats,
    safe: Floats,
    gains: Floats,
) -> None:
    """How much each candidate centre would lower the objective, in each chunk of rows.

    Candidate t takes no row whose squared distance from its centre c is within `safe[c, t]`.
    A narrow row is measured anyway, since that is quicker than a branch that is hard to predict.
    """
    for i in range(len(X)):
        square, c = squares[i], unsigned(owners[i])
        for t in range(len(candidates)):
            if X.shape[1] <= NARROW or square > safe[c, t]:
                gain = square - _squared_distance(X, i, candidates, t)
                gains[unsigned(i // CHUNK), t] += weights[i] * max(gain, 0.0)


@rough_kernel
def adopt(
    X: Floats,
    weights: Floats,
    squares: Floats,
    owners: Labels,
    centres: Floats,
    safe: Floats,
    totals: Floats,
) -> None:
    """Give the last centre the rows that are nearest to it, and total each chunk's objective."""
    new = len(centres) - 1
    for chunk in range(len(totals)):
        total = 0.0
        for i in range(unsigned(chunk * CHUNK), unsigned(min((chunk + 1) * CHUNK, len(X)))):
            if X.shape[1] <= NARROW or squares[i] > safe[unsigned(owners[i])]:
                square = _squared_distance(X, i, centres, new)
                owners[i] += (new - owners[i]) * (square < squares[i])
                squares[i] = min(square, squares[i])
            total += weights[i] * squares[i]
        totals[chunk] = total
