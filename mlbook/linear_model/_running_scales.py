"""The columns' centres and spreads, kept up to date as rows arrive."""

from typing import Any, NamedTuple, Self

import numpy as np
from scipy.sparse import issparse

from mlbook._compile import kernel, subroutine
from mlbook._sparse import as_unsigned
from mlbook._threads import blocks
from mlbook._typing import Floats, Ints

CACHED_VALUES = 2**16
TINY = 1e-300


class Seen(NamedTuple):
    """Totals over the rows so far, which set the columns' scales, the penalty and the step size.

    A column's tallies are the weight, the mean and the squared deviations of its entries that are
    not zero. So rows leave alone the tallies of the columns that they lack.
    """

    n_rows: int
    weight: float
    tallies: Floats  # (3, d)
    row_square: float = 0.0  # the mean squared length of a scaled row

    @classmethod
    def like(cls, weights: Floats, centre: Floats, spread: Floats) -> Self:
        """As if rows of these weights had been counted, and had given these scales."""
        total = weights.sum()
        squares = total * np.maximum(spread, 1e-120) ** 2
        return cls(len(weights), total, np.array([np.full(len(centre), total), centre, squares]))

    def with_rows(self, X: Any, weights: Floats, columns: Ints) -> "Seen":
        """The totals of the `columns` that X holds, after its rows. `row_square` stays."""
        tallies, weights = self.tallies.take(columns, axis=1), np.require(weights, None, ["C", "W"])
        if issparse(X):
            tally_sparse(as_unsigned(X.indptr), as_unsigned(X.indices), X.data, weights, *tallies)
        else:
            for rows in blocks(len(X), 1 + CACHED_VALUES // X.shape[1]):
                tally_dense(np.require(X[rows], np.float64, ["C", "W"]), weights[rows], *tallies)
        # Added in the tallies' order, so that a column with no zeros has exactly this weight.
        weight = np.append(self.weight, weights).cumsum()[-1]
        return Seen(self.n_rows + len(weights), weight, tallies, self.row_square)

    def merged(self, newer: "Seen", columns: Ints) -> "Seen":
        """With the newer totals of some columns."""
        tallies = np.array(self.tallies)  # ours may belong to another model, or to a file
        for own, new in zip(tallies, newer.tallies, strict=True):
            own[columns] = new
        return newer._replace(tallies=tallies)

    def scales(self, centred: bool) -> tuple[Floats, Floats]:
        """Each column's centre and spread."""
        filled, mean, squares = self.tallies
        return centre_and_spread(filled, mean, squares, self.weight, bool(centred))


@subroutine
def centre_and_spread(
    filled: Any, mean: Any, squares: Any, weight: float, centred: bool
) -> tuple[Any, Any]:
    """The spread is per filled entry, so that a rare word is not blown up. A constant has 1."""
    share = np.minimum(filled / weight, 1.0) * centred
    spread = np.sqrt(squares / np.maximum(filled, TINY) + mean * (1 - share) * mean)
    is_flat = spread <= 1e-14 * np.abs(mean * share)
    return mean * share, np.maximum(spread * np.logical_not(is_flat), is_flat)


@subroutine
def tally(x: float, weight: float, j: int, filled: Floats, mean: Floats, squares: Floats) -> None:
    """Welford's update, which keeps the digits of a column far from zero."""
    before, gap = filled[j], x - mean[j]
    filled[j] = after = before + weight * (x != 0)
    move = gap * (weight * (x != 0) / max(after, TINY))
    mean[j] += move
    squares[j] += before * move * gap


@kernel
def tally_dense(X: Floats, weights: Floats, filled: Floats, mean: Floats, squares: Floats) -> None:
    for i in range(len(X)):
        row, weight = X[i], weights[i]
        for j in range(len(row)):
            tally(row[j], weight, j, filled, mean, squares)


@kernel
def tally_sparse(
    offsets: Ints,
    columns: Ints,
    values: Floats,
    weights: Floats,
    filled: Floats,
    mean: Floats,
    squares: Floats,
) -> None:
    for i in range(len(weights)):
        weight = weights[i]
        for e in range(offsets[i], offsets[i + 1]):
            tally(values[e], weight, columns[e], filled, mean, squares)
