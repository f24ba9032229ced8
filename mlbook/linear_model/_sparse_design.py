"""A regression's sparse rows. Centring would fill them, so their means are taken out afterwards."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse

from mlbook._products import medians
from mlbook._threads import blocks, count_threads, run_all
from mlbook._typing import Floats, Ints
from mlbook._validation import is_finite
from mlbook.linear_model._design import MOST_DENSE_CELLS, Design
from mlbook.linear_model._logistic_design import as_matrix, refuse_values
from mlbook.linear_model._sparse_rows import SparseRows, has_repeats

# A matrix with fewer cells, or with more of them filled, is quicker to make dense.
FEWEST_CELLS, MOST_FILLED = 2**19, 0.1
# The rows are dealt into up to this many shares of at least so many entries, for any threads.
MOST_SHARES, SHARE_ENTRIES = 4, 200_000


def make_design(
    X: Any,
    y: Any,
    sample_weight: Any,
    fit_intercept: bool,
    penalised: bool,
    n_jobs: int | None = None,
) -> Design:
    """Without a penalty, only a factorisation can tell which columns repeat others."""
    if penalised and issparse(X) and X.ndim == 2:
        n_cells = X.shape[0] * X.shape[1]
        if n_cells > min(MOST_DENSE_CELLS, max(FEWEST_CELLS, X.nnz / MOST_FILLED)):
            return SparseDesign(X, y, sample_weight, fit_intercept)
    return Design(X, y, sample_weight, fit_intercept, n_jobs)


class SparseDesign(Design):
    """Only a column that is mostly filled has an origin. Any other's mean is less than its spread.

    `rows` is the weighted X less that origin, and `targets` is the weighted, centred Y.
    """

    def __init__(self, X: Any, y: Any, sample_weight: Any, fit_intercept: bool) -> None:
        super().__init__(X, y, sample_weight, fit_intercept)
        rows, d, roots = self.X, self.d, self.roots
        with np.errstate(all="ignore"):  # `_measure` names the cause
            if self.origin[:d].any():
                rows = rows - csr_array(np.ones((len(roots), 1))) @ csr_array(self.origin[None, :d])
            values = rows.data * roots.repeat(np.diff(rows.indptr))
            self.rows = csr_array((values, rows.indices, rows.indptr), rows.shape)
            Y = (self.Y - self.origin[d:]) * roots[:, None]
            squares = np.append(np.bincount(rows.indices, values**2, d), np.sum(Y**2, axis=0))
            self._measure(np.append(roots @ self.rows, np.einsum("i,ik", roots, Y)), squares)
        self.targets = Y - np.outer(roots, self.means[d:])
        n_shares = 2 ** int(np.log2(np.clip(rows.nnz / max(SHARE_ENTRIES, 2 * d), 1, MOST_SHARES)))
        shares = blocks(len(roots), len(roots), n_shares)
        self._shares = [(share, SparseRows(self.rows, share)) for share in shares]
        self.n_threads = count_threads(None, 2 * rows.nnz * Y.shape[1])

    def made_dense(self) -> Design:
        """The same problem, for when iterating does not do."""
        return Design(self.X, self.Y, self.roots**2, self.fit_intercept)

    def products(self) -> Floats:
        """XᵀY."""
        return self._centred(
            self.rows.T @ self.targets, np.einsum("i,ik", self.roots, self.targets)
        )

    def gram_times(self, W: Floats) -> Floats:
        """XᵀXW, in one visit to each share of the rows."""
        shift = np.einsum("j,jk", self.means[: self.d], W)[:, None]
        totals = np.zeros((len(self._shares), *W.shape))
        sums = np.zeros((len(self._shares), W.shape[1]))

        def visit(s: int) -> None:
            share, rows = self._shares[s]
            fitted = rows.times(W)
            fitted -= shift * self.roots[share]
            rows.add_rows(fitted, totals[s])
            sums[s] = np.einsum("ki,i", fitted, self.roots[share])

        run_all(visit, range(len(totals)), self.n_threads, blas=False)
        return self._centred(totals.sum(axis=0), sums.sum(axis=0))

    def gram_between(self, some: Ints, others: Ints) -> Floats:
        """X[:, some]ᵀ X[:, others]."""
        products = (self._by_column[:, some].T @ self._by_column[:, others]).toarray()
        return np.asarray(products - np.outer(self.means[some], self.means[others]))

    @cached_property
    def _by_column(self) -> Any:
        return self.rows.tocsc()

    def _centred(self, products: Floats, sums: Floats) -> Floats:
        products -= self.means[: self.d, None] * sums
        products[~self.varies] = 0
        return products

    def _read(self, X: Any) -> Any:
        matrix = csr_array(as_matrix(X))
        if has_repeats(matrix):
            matrix = matrix.copy()
            matrix.sum_duplicates()
        if not is_finite(matrix.data):
            refuse_values(matrix)
        return matrix

    def _typical(self, sample: Ints) -> Floats:
        rows, typical = self.X[sample], np.zeros(self.d)
        (filled,) = np.nonzero(np.bincount(rows.indices) > len(sample) / 2)
        typical[filled] = medians(rows[:, filled].toarray())
        return typical

    def _columns(self, chosen: Ints, has_overflowed: bool) -> Iterator[tuple[int, Floats]]:
        if len(chosen):  # most of these are empty, and need no look
            part = self.X[:, chosen].tocsc()
            for place in np.flatnonzero(np.diff(part.indptr)).tolist():
                yield int(chosen[place]), part[:, [place]].toarray()[:, 0]
