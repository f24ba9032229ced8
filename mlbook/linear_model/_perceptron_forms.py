"""The perceptron rule, in its primal and its dual form (chapter 7)."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.utils.extmath import safe_sparse_dot

from mlbook._compile import kernel, rough_kernel, unsigned
from mlbook._instructions import prefetch
from mlbook._typing import Floats, Ints

MOST_DUAL_ROWS = 5000  # a Gram matrix of 200 MB
CACHED_VALUES, ROWS_AHEAD = 2**16, 48


@rough_kernel
def primal_sweep(
    X: Floats, labels: Ints, c: int, eta: Floats, w: Floats, b: float, has_b: bool
) -> tuple[float, int, float]:
    """Visit each row once, with y = +1 for class c. Returns b, the mistakes and their loss."""
    n_mistakes, loss = 0, 0.0
    for i in range(len(labels)):
        y, score = 1.0 if labels[i] == c else -1.0, b
        for j in range(len(w)):
            score += w[j] * X[i, j]
        if y * score <= 0:
            for j in range(len(w)):
                w[j] += eta[i] * y * X[i, j]
            b += eta[i] * y * has_b
            n_mistakes, loss = n_mistakes + 1, loss - y * score
    return b, n_mistakes, loss


@kernel
def sparse_sweep(
    X: tuple[Ints, Ints, Floats],
    labels: Ints,
    c: int,
    eta: Floats,
    w: Floats,
    b: float,
    has_b: bool,
) -> tuple[float, int, float]:
    """`primal_sweep`, where row i's entries run from offsets[i] to offsets[i + 1]."""
    (offsets, columns, values), n_mistakes, loss = X, 0, 0.0
    for i in range(len(labels)):
        y, score = 1.0 if labels[i] == c else -1.0, b
        entries = range(np.uintp(offsets[i]), np.uintp(offsets[i + 1]))
        for e in entries:
            score += w[np.uintp(columns[e])] * values[e]
        if y * score <= 0:
            for e in entries:
                w[np.uintp(columns[e])] += eta[i] * y * values[e]
            b += eta[i] * y * has_b
            n_mistakes, loss = n_mistakes + 1, loss - y * score
    return b, n_mistakes, loss


@rough_kernel
def dual_sweep(
    K: Floats, rows: Ints, y: Floats, eta: Floats, alpha: Floats, b: float, has_b: bool
) -> tuple[float, int, float]:
    """Visit these rows, knowing only their dot products K. Returns what `primal_sweep` does."""
    n_mistakes, loss = 0, 0.0
    for i in rows:
        score = b
        for k in range(len(y)):
            score += alpha[k] * y[k] * K[i, k]
        if y[i] * score <= 0:
            alpha[i] += eta[i]
            b += eta[i] * y[i] * has_b
            n_mistakes, loss = n_mistakes + 1, loss - y[i] * score
    return b, n_mistakes, loss


@kernel
def copy_rows(table: NDArray[Any], rows: Ints, out: NDArray[Any]) -> None:
    """Later rows lie far away, so start to load them. The processor guesses a long row's rest."""
    width = table.shape[1]
    for n in range(len(rows)):
        later = rows[min(n + ROWS_AHEAD, len(rows) - 1)] * width
        for j in range(0, min(width, 32) + 7, 8):  # a cache line holds eight
            prefetch(table, later + min(j, width - 1))
        row, copy = table[unsigned(rows[n])], out[n]
        for j in range(width):
            copy[j] = row[j]


def take(array: NDArray[Any], rows: Ints) -> NDArray[Any]:
    """array[rows]. NumPy would wait for each row that is not in the cache."""
    if array.size <= CACHED_VALUES or not array.flags.c_contiguous:
        return array.take(rows, axis=0)
    out = np.empty((len(rows), *array.shape[1:]), array.dtype)
    copy_rows(array.reshape(len(array), -1), rows, out.reshape(len(rows), -1))
    return out


class PrimalForm:
    """The planes of a fit, one for each class or one for two, and this epoch's totals."""

    def __init__(
        self, X: Any, labels: Ints, eta: Floats, w: Floats, b: Floats, has_b: bool
    ) -> None:
        self.X, self.eta, self.w, self.b, self.has_b = X, eta, w, b, has_b
        self.labels = 1 - labels if len(b) == 1 else labels  # so plane c is always for label c
        self.weighted_rows, self.is_active = np.flatnonzero(eta), np.ones(len(b), bool)
        self.mistakes, self.losses = np.zeros(len(b), int), np.zeros(len(b))

    def visit(self, order: Ints) -> None:
        """Gather a block of rows into the cache, and let every plane sweep it there."""
        N, is_sparse = len(self.labels), issparse(self.X)
        size = 16 + CACHED_VALUES * (8 if is_sparse else 1) * N // max(self.X.size, N)
        for first in range(0, len(order), size):
            rows = order[first : first + size]
            block: Any = self.X[rows] if is_sparse else take(self.X, rows)
            X = (block.indptr, block.indices, block.data) if is_sparse else block
            sweep: Any = sparse_sweep if is_sparse else primal_sweep
            labels, eta = take(self.labels, rows), take(self.eta, rows)
            for c in self.is_active.nonzero()[0].tolist():
                self._count(c, *sweep(X, labels, c, eta, self.w[c], self.b[c], self.has_b))

    def _count(self, c: int, b: float, n_mistakes: int, loss: float) -> None:
        self.b[c] = b
        self.mistakes[c] += n_mistakes
        self.losses[c] += loss


class DualForm(PrimalForm):
    """The same, kept as w = Σ α y x."""

    def __init__(self, X: Any, *rest: Any) -> None:
        if X.shape[0] > MOST_DUAL_ROWS:
            raise ValueError(
                f"dual=True keeps an N × N matrix, and takes at most {MOST_DUAL_ROWS:,} rows; X "
                f"has {X.shape[0]:,}. dual=False gives the same model."
            )
        super().__init__(X.astype(np.float64, copy=False), *rest)
        self.K = np.ascontiguousarray(safe_sparse_dot(self.X, self.X.T, dense_output=True))
        self.y = np.where(self.labels == np.arange(len(self.b))[:, None], 1.0, -1.0)
        self.alpha = np.zeros(self.y.shape)

    def visit(self, order: Ints) -> None:
        for c in self.is_active.nonzero()[0].tolist():
            y, alpha = self.y[c], self.alpha[c]
            self._count(c, *dual_sweep(self.K, order, y, self.eta, alpha, self.b[c], self.has_b))
        self.w = (self.alpha * self.y) @ self.X
