"""Loops that measure a row against one centre at a time.

Their sums are reordered, so they give bounds, odds and totals, but never break a tie.
"""

import math

from mlbook._compile import inlined, rough_kernel
from mlbook._typing import Floats, Ints
from mlbook.cluster._tiles import Labels

CHUNK = 1024  # rows whose terms are added together, however the work is shared between threads


@inlined
def _squared_distance(X: Floats, i: int, centres: Floats, c: int) -> float:
    total = 0.0
    for j in range(X.shape[1]):
        difference = X[i, j] - centres[c, j]
        total += difference * difference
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
    for i in rows:
        upper[i] = math.sqrt(_squared_distance(X, i, centres, labels[i]))
        rows[n_doubtful] = i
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
    """
    for i in range(len(X)):
        square, c = squares[i], owners[i]
        for t in range(len(candidates)):
            if square > safe[c, t]:
                gain = square - _squared_distance(X, i, candidates, t)
                gains[i // CHUNK, t] += weights[i] * max(gain, 0.0)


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
        for i in range(chunk * CHUNK, min((chunk + 1) * CHUNK, len(X))):
            if squares[i] > safe[owners[i]]:
                square = _squared_distance(X, i, centres, new)
                if square < squares[i]:
                    squares[i], owners[i] = square, new
            total += weights[i] * squares[i]
        totals[chunk] = total
