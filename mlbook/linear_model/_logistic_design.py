"""The data matrix as the solvers see it: centred, scaled, and with a last column of ones.

None of that is stored. The user's matrix is read a block of rows at a time, and the centres and
scales are folded into the parameters, which have a row for each column and a column for each score.
"""

import copy
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse

from mlbook._scaling import shift_sparse
from mlbook._threads import blocks, count_threads, run_all
from mlbook._typing import Floats, Ints
from mlbook.linear_model._dense_rows import DenseRows, LongRows, dense_rows
from mlbook.linear_model._sparse_rows import SparseRows, pick

CACHED_VALUES = 2**17
TYPICAL_ROWS = 63


def spread_rows(weights: Floats, n: int) -> Ints:
    """At most n of the rows that have some weight: one from each of n equal stretches."""
    counted = np.flatnonzero(weights > 0)
    if len(counted) <= n:
        return counted
    # Multiples of the golden ratio fall in with no period in the data.
    within = np.modf(np.arange(n) * 0.6180339887498949)[0]
    return counted[((np.arange(n) + within) * (len(counted) / n)).astype(np.intp)]


def typical_values(X: Any, weights: Floats, centred: bool) -> tuple[Floats, Floats]:
    """Each column's centre and spread, from a few rows, and in a way that outliers do not move."""
    sample = X[spread_rows(weights, TYPICAL_ROWS)]
    if not issparse(X):
        return _median_and_spread(sample, centred)
    sample.eliminate_zeros()
    counts = np.bincount(sample.indices, minlength=X.shape[1])
    logs = np.bincount(sample.indices, np.log(np.abs(sample.data)), X.shape[1])
    centre, spread = np.zeros(X.shape[1]), np.exp(logs / np.maximum(counts, 1))
    filled = np.flatnonzero(counts > sample.shape[0] / 2)
    centre[filled], spread[filled] = _median_and_spread(sample[:, filled].toarray(), centred)
    return centre, spread


def _median_and_spread(sample: Any, centred: bool) -> tuple[Floats, Floats]:
    """The spread is the upper quartile of the deviations that are not zero, or else 1."""
    columns, n = np.array(sample.T, np.float64, order="C"), len(sample)
    columns.sort()
    centre = columns[:, n // 2] * centred
    deviations = np.abs(columns - centre[:, None])
    deviations.sort()
    quartile = n - 1 - (deviations > 0).sum(axis=1) // 4
    spread = deviations[np.arange(len(columns)), quartile]
    return centre, np.where(spread > 0, spread, 1.0)


Rows = DenseRows | LongRows | SparseRows


class Design:
    """The matrix [(X − centre) / scale, 1]. Without an intercept, its last column is 0."""

    def __init__(
        self, X: Any, centre: Floats, scale: Floats, intercept: bool, n_jobs: int | None = None
    ) -> None:
        self.is_sparse, self.one, self.n_jobs = issparse(X), float(intercept), n_jobs
        self.N, self.d = X.shape
        # Folded into the intercept, a centre far from zero would cancel the digits that matter.
        far = np.abs(centre) > (3 if self.is_sparse else 300) * scale
        self.subtracts = bool(far.any()) and not self.is_sparse
        if self.is_sparse:
            centre = centre * far
            if far.any():
                X = shift_sparse(csr_array(X), centre)
        self.X, self.centre, self.unit = X, centre, 1 / scale[:, None]
        self.folded = np.zeros(self.d) if self.subtracts or self.is_sparse else centre

    def of_rows(self, rows: Ints) -> "Design":
        """The same design on a copy of some rows."""
        part = copy.copy(self)
        part.X, part.N, part.row_squares = self.X[rows], len(rows), self.row_squares[rows]
        return part

    def coefficients(self, theta: Floats) -> tuple[Floats, Floats]:
        """The weights (d × scores) and intercepts for the user's own columns."""
        w = theta[:-1] * self.unit
        return w, theta[-1] * self.one - np.einsum("j,jc", self.centre, w)

    def parameters(self, w: Floats, b: Floats) -> Floats:
        """The inverse of `coefficients`."""
        return np.vstack([w / self.unit, (b + np.einsum("j,jc", self.centre, w)) * self.one])

    def fold(self, theta: Floats) -> tuple[Floats, Floats]:
        """The weights and intercepts that suit the blocks of `sweep`."""
        w = theta[:-1] * self.unit
        return w, (theta[-1] * self.one - self.folded.dot(w))[:, None]

    def unfold(self, totals: Floats) -> Floats:
        """Turn sums over those blocks into sums over the rows of the design, in place."""
        if not self.is_sparse:
            totals[:-1] -= self.folded[:, None] * totals[-1]
        totals[:-1] *= self.unit
        if not self.one:
            totals[-1] = 0
        return totals

    def block(self, rows: Any, n_scores: int = 1, squared: bool = False) -> Rows:
        """Some rows, for `fold` and `unfold`; or their centred squares."""
        if self.is_sparse:
            if isinstance(rows, slice):
                return SparseRows(self.X, rows, squared)
            return SparseRows(self.X[rows], slice(0, len(rows)), squared)
        values = self._values(rows)
        if not (squared or self.subtracts):
            return dense_rows(values, n_scores)
        values = values - self.centre
        return dense_rows(np.square(values, out=values) if squared else values, n_scores)

    def _values(self, rows: Any) -> Any:
        # `take` is quicker than indexing, but would first copy a matrix in any other layout.
        can_take = not isinstance(rows, slice) and self.X.flags.c_contiguous
        return self.X.take(rows, axis=0) if can_take else self.X[rows]

    def sweep(self, visit: Callable[[slice, Floats], Any], n_scores: int) -> tuple[float, Floats]:
        """Call ``visit(rows, totals)`` for blocks that fit in the cache, on several threads.

        Returns the sum of what it returned, and of what it added to the (d + 1) × scores totals.
        """
        size = max(self.X.size, 1)
        # Each part has totals of its own. Their number does not depend on the threads, and so
        # neither does the rounding.
        work = (size + 20 * self.N) * (3 + n_scores) * (2 if self.is_sparse else 1) / 4
        most = min(work / 500_000, size / (self.d * n_scores), 8)
        n_parts = min(2 ** int(np.log2(max(most, 1))), self.N)
        width = 4 * n_scores + (size / self.N / 8 if self.is_sparse else self.d)
        pieces = blocks(self.N, 64 + int(CACHED_VALUES / width), n_parts)
        sums, totals = np.zeros(n_parts), np.zeros((n_parts, self.d + 1, n_scores))

        def add_part(p: int) -> Iterator[None]:
            with np.errstate(all="ignore"):  # the callers look at the result
                for rows in pieces[len(pieces) * p // n_parts : len(pieces) * (p + 1) // n_parts]:
                    sums[p] += visit(rows, totals[p]) or 0
                    yield

        run_all(add_part, range(n_parts), min(count_threads(self.n_jobs, work), n_parts))
        return float(sums.sum()), totals[0] if n_parts == 1 else totals.sum(axis=0)

    @cached_property
    def row_squares(self) -> Floats:
        """Each row's squared length, with 1 for the intercept. It is NaN where X has a gap."""
        squares = np.empty(self.N)

        def visit(rows: slice, _: Floats) -> None:
            squares[rows] = 1 + self.block(rows, squared=True).times(self.unit**2)[0]

        self.sweep(visit, 1)
        return squares

    def column_squares(self, weights: Floats) -> Floats:
        """Σ_i weights[c, i] x_ij², for each column j but the last, and each c."""

        def visit(rows: slice, totals: Floats) -> None:
            self.block(rows, squared=True).add_rows(weights[:, rows], totals[:-1])

        return self.sweep(visit, len(weights))[1][:-1] * self.unit**2

    def dense(self, rows: Ints, columns: Ints) -> Floats:
        """These rows in full, with these columns, in ascending order, and the last."""
        if self.is_sparse:
            out = np.zeros((len(rows), len(columns) + 1))
            pick(self.X, rows, columns, out)
        else:
            out = np.empty((len(rows), len(columns) + 1))
            is_whole = len(columns) == self.d
            values = self._values(rows) if is_whole else self.X[rows[:, None], columns]
            np.subtract(values, self.centre[columns], out=out[:, :-1])
        out[:, -1] = self.one
        out *= np.append(self.unit[columns], 1)
        return out
