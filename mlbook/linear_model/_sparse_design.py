"""A regression's sparse rows. Centring would fill them, so their means are taken out afterwards."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.sparse.linalg import LinearOperator

from mlbook._products import medians
from mlbook._scaling import shift_sparse
from mlbook._sparse import without_repeats
from mlbook._threads import blocks, count_threads, run_all
from mlbook._typing import Floats, Ints
from mlbook._validation import as_sparse, is_finite
from mlbook.linear_model._design import BLOCK_CELLS, Design, may_be_rounded
from mlbook.linear_model._matrices import (
    MOST_DENSE_CELLS,
    as_matrix,
    check_dense_size,
    refuse_values,
)
from mlbook.linear_model._sparse_rows import SparseRows

# A matrix with fewer cells, or with more of them filled, is quicker to make dense.
FEWEST_CELLS, MOST_FILLED = 2**19, 0.1
# The rows are dealt into up to this many shares of at least so many entries, for any threads.
MOST_SHARES, SHARE_ENTRIES = 4, 200_000
# `gram_times` takes as long, for each entry, as so many operations of a factorisation.
STEP_COST = 60


def make_design(
    X: Any,
    y: Any,
    sample_weight: Any,
    fit_intercept: bool,
    n_jobs: int | None = None,
    allows_for_singles: bool = False,
) -> Design:
    rest = y, sample_weight, fit_intercept, n_jobs, allows_for_singles
    if (matrix := as_sparse(X)) is not None:
        n_cells = X.shape[0] * X.shape[1]
        if n_cells > min(MOST_DENSE_CELLS, max(FEWEST_CELLS, matrix.nnz / MOST_FILLED)):
            return SparseDesign(X, matrix, *rest)
    return Design(X, *rest)


class SparseDesign(Design):
    """Only a column that lies far from 0 has an origin. The other means cancel few digits.

    `rows` is X less that origin, and `targets` is the centred Y. Neither is weighted yet, and they
    leave out the rows of weight 0.
    """

    def __init__(
        self,
        source: Any,
        X: Any,
        y: Any,
        sample_weight: Any,
        fit_intercept: bool,
        n_jobs: int | None,
        allows_for_singles: bool = False,
    ) -> None:
        super().__init__(X, y, sample_weight, fit_intercept, n_jobs, allows_for_singles)
        self.source = source  # whose columns may have names
        rows, Y, self.weights, d = self.X, self.Y, self.roots**2, self.d
        if self.n_rows < len(Y):
            rows, Y, self.weights = (part[self.roots > 0] for part in (rows, Y, self.weights))
        with np.errstate(all="ignore"):  # `_measure` names the cause
            if self.origin[:d].any():
                rows = shift_sparse(rows, self.origin[:d])
            Y, squares = Y - self.origin[d:], np.zeros((d, 1))
            for some in blocks(len(Y), 1 + len(Y) * BLOCK_CELLS // (1 + rows.nnz)):
                SparseRows(rows, some, squared=True).add_rows(self.weights[None, some], squares)
            sums = np.append(self.weights @ rows, self.mean(Y))
            self._measure(sums, np.append(squares, self.mean(Y**2)))
        self.n_threads = count_threads(n_jobs, 2 * rows.nnz * Y.shape[1])
        self.rows, self.targets = rows, Y - self.means[d:]
        n_shares = 2 ** int(np.log2(np.clip(rows.nnz / max(SHARE_ENTRIES, 2 * d), 1, MOST_SHARES)))
        self._shares = [(some, SparseRows(rows, some)) for some in blocks(len(Y), len(Y), n_shares)]

    def gram(self) -> Floats:
        check_dense_size(self.X, side=self.d)
        every = np.arange(self.d)
        return np.hstack([self.gram_between(every, every), self.products()])

    def dense(self) -> Floats:
        check_dense_size(self.X)
        return super().dense()

    def triangle(self) -> Floats:
        check_dense_size(self.X)
        return super().triangle()

    def residuals(self, W: Floats) -> tuple[Floats, Floats]:
        W, shift = np.ascontiguousarray(W), (self.means[: self.d] @ W)[:, None]
        totals, (sums, squares) = np.zeros_like(W), np.zeros((2, W.shape[1]))
        for some in blocks(len(self.weights), 1 + 8 * BLOCK_CELLS // W.shape[1]):
            rows = SparseRows(self.rows, some)
            E = shift - rows.times(W)
            E[-self.targets.shape[1] :] += self.targets[some].T
            squares += np.einsum("ki,ki,i->k", E, E, self.weights[some])
            E *= self.weights[some]
            rows.add_rows(E, totals)
            sums += E.sum(axis=1)
        # Over a million rows the means are rounded enough to leave a constant in E.
        return self._centred(totals, sums), squares - self.fit_intercept * sums**2

    def products(self, targets: Floats | None = None) -> Floats:
        """XᵀY, for the design's own targets unless others are given."""
        Y = self.targets if targets is None else targets
        return self._centred(self.rows.T @ (self.weights[:, None] * Y), self.mean(Y))

    def target_squares(self) -> Floats:
        return self.mean(self.targets**2)

    def mean(self, Y: Floats) -> Floats:
        return np.asarray(np.einsum("i,ik", self.weights, Y))

    def lengths(self, Y: Floats) -> Floats:
        """Of each column, with the rows weighted."""
        return np.sqrt(np.einsum("i,ik,ik->k", self.weights, Y, Y))

    def of_sparse_columns(self, chosen: Any) -> "SparseDesign":
        """The same rows and targets, with some of the columns."""
        rows = self.rows[:, chosen]
        return SparseDesign(
            rows, rows, self.targets, self.weights, self.fit_intercept, self.n_threads
        )

    def gram_times(self, W: Floats) -> Floats:
        """XᵀXW, in one visit to each share of the rows."""
        shift = np.einsum("j,jk", self.means[: self.d], W)[:, None]
        totals = np.zeros((len(self._shares), *W.shape))
        sums = np.zeros((len(self._shares), W.shape[1]))

        def visit(s: int) -> None:
            some, rows = self._shares[s]
            if W.shape[1] == 1:
                sums[s] = rows.add_fitted(W[:, 0], shift[0, 0], self.weights[some], totals[s, :, 0])
                return
            fitted = rows.times(W)
            fitted -= shift
            fitted *= self.weights[some]
            rows.add_rows(fitted, totals[s])
            sums[s] = fitted.sum(axis=1)

        run_all(visit, range(len(totals)), self.n_threads, blas=False)
        return self._centred(totals.sum(axis=0), sums.sum(axis=0))

    def gram_between(self, some: Ints, others: Ints) -> Floats:
        """X[:, some]ᵀ X[:, others]."""
        left, rows = (
            self.rows if _is_every(j, self.d) else self.rows[:, j] for j in (some, others)
        )
        products = np.outer(-self.means[some], self.means[others])
        self._add_product(left.tocsc().T, self.weights, rows, products)
        return products

    def row_system(self) -> tuple[LinearOperator, Floats, Floats]:
        """The design's X as an operator, its Y, and XXᵀ."""
        check_dense_size(self.X, side=self.n_rows)
        rows, roots, means = self.rows, np.sqrt(self.weights)[:, None], self.means[: self.d]
        along = rows @ (means * self.varies) - means @ (means * self.varies) / 2
        gram = -along[:, None] - along
        self._add_product(rows, self.varies.astype(float), rows.tocsc().T, gram)
        gram *= roots
        gram *= roots.T

        def times(W: Floats) -> Floats:
            return np.asarray(roots * (rows @ W - means @ W))

        def transposed(A: Floats) -> Floats:
            return self._centred(rows.T @ (roots * A), (roots * A).sum(axis=0))

        X = LinearOperator(rows.shape, times, transposed, times, float, transposed)
        return X, roots * self.targets, gram

    def steps_of_a_factorisation(self) -> int:
        """How many calls of `gram_times` take as long as making and factorising a Gram matrix."""
        rows, side = self.rows, min(self.d, self.n_rows)
        sizes = np.diff(rows.indptr) if self.d < self.n_rows else np.bincount(rows.indices)
        cost = side**3 / STEP_COST + np.einsum("i,i", sizes, sizes, dtype=float) / 2
        return int(cost / ((rows.nnz + self.n_rows + 10 * self.d) * self.Y.shape[1]))

    def _add_product(self, left: Any, weights: Floats, right: Any, totals: Floats) -> None:
        def fill(lines: slice) -> None:
            SparseRows(left, lines).add_product(weights, right, totals[lines])

        work, n = left.nnz * right.nnz // len(weights), len(totals)
        run_all(fill, blocks(n, 1 + n * 10**7 // (1 + work)), self.n_threads, blas=False)

    def _centred(self, products: Floats, sums: Floats) -> Floats:
        products -= self.means[: self.d, None] * sums
        products[~self.varies] = 0
        return products

    def _fill(self, first: int, block: Floats) -> None:
        some = slice(first, first + len(block))
        self._shift(self.X[some].toarray(), self.Y[some], self.roots[some], 0, block)

    def _has_fractions(self, is_asked: NDArray[np.bool_]) -> NDArray[np.bool_]:
        return np.bincount(self.X.indices[may_be_rounded(self.X.data)], minlength=self.d) > 0

    def _read(self, X: Any) -> Any:
        matrix = without_repeats(csr_array(as_matrix(X)))
        if not is_finite(matrix.data):
            refuse_values(matrix)
        return matrix

    def _typical(self, sample: Ints) -> Floats:
        rows, typical = self.X[sample], np.zeros(self.d)
        (filled,) = np.nonzero(np.bincount(rows.indices) > len(sample) / 2)
        values = rows[:, filled].toarray()
        typical[filled] = medians(values)
        typical[filled] *= np.ptp(values / 2, axis=0) < abs(typical[filled]) / 2
        return typical

    def _columns(self, chosen: Ints, has_overflowed: bool) -> Iterator[tuple[int, Floats]]:
        if len(chosen):  # most of these are empty, and need no look
            part = self.X[:, chosen].tocsc()
            for place in np.flatnonzero(np.diff(part.indptr)).tolist():
                yield int(chosen[place]), part[:, [place]].toarray()[:, 0]


def _is_every(columns: Ints, d: int) -> bool:
    return np.array_equal(columns, np.arange(d))
