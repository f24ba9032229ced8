"""The two things that the counting models do with a matrix, dense or sparse."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array

from mlbook._compile import kernel
from mlbook._sparse import without_repeats
from mlbook._threads import blocks, count_threads, run_all
from mlbook._typing import Floats, Ints
from mlbook._validation import (
    as_numbers,
    check_columns,
    is_sparse_frame,
    naming_the_cause,
    unframed,
)

CACHED_VALUES = 2**16
# A fixed number of partial sums, so that the rounding is the same on any number of threads.
N_PARTS = 4
FEW_CLASSES = 8
KEPT_TYPES = [np.float64, np.float32, np.int64, np.int32, np.uint8, np.bool_]


class CountMatrix:
    """A user's matrix, neither copied nor made dense.

    With a threshold, a value counts as 1 if it is above it and otherwise as 0. Dense values are
    converted and checked a block at a time, while they are in the cache.
    """

    def __init__(
        self, estimator: BaseEstimator, X: Any, reset: bool, threshold: float | None, largest: float
    ) -> None:
        self.original, self.threshold, self.largest = X, threshold, largest
        if hasattr(X, "columns"):
            check_columns(estimator, X, reset=reset)
        values = unframed(X) if type(X) is list or is_sparse_frame(X) else X
        with naming_the_cause(values, "X"):
            self.X = check_array(
                values, accept_sparse="csr", dtype=KEPT_TYPES, ensure_all_finite=False
            )
        if not hasattr(X, "columns"):
            check_columns(estimator, self.X, reset=reset)
        self.shape = self.X.shape
        if issparse(self.X):
            if threshold is not None and threshold < 0:
                raise ValueError("binarize must not be negative for sparse input.")
            if threshold is not None and not self.X.has_canonical_format:
                self.X = without_repeats(self.X)
            self.sparse = self.X.indptr, self.X.indices, self._checked(self.X.data)

    def class_totals(self, labels: Ints, weights: Floats, n_classes: int) -> Floats:
        """The weighted sum of each class's rows."""
        N, d = self.shape
        parts = blocks(N, N, N_PARTS if self.X.size > max(2**20, 16 * n_classes * d) else 1)
        totals = np.zeros((len(parts), n_classes, d))

        def add(p: int) -> Iterator[object]:
            if issparse(self.X):
                rows, (offsets, columns, values) = parts[p], self.sparse
                yield add_sparse_rows(
                    offsets[rows.start :], columns, values, labels[rows], weights[rows], totals[p]
                )
                return
            for rows, values in self._dense_blocks(parts[p]):
                yield add_dense_rows(values, labels[rows], weights[rows], totals[p])

        run_all(add, range(len(parts)), count_threads(None, self.X.size), blas=False)
        return totals[0] if len(parts) == 1 else totals.sum(axis=0)

    def times(self, table: Floats, start: Floats) -> Floats:
        """``start + X @ table``."""
        out = np.empty((self.shape[0], len(start)))

        def multiply(part: slice) -> Iterator[object]:
            if issparse(self.X):
                offsets, columns, values = self.sparse
                yield multiply_sparse(
                    offsets[part.start :], columns, values, table, start, out[part]
                )
                return
            for rows, values in self._dense_blocks(part):
                yield np.add(values @ table, start, out=out[rows])

        n_threads = count_threads(None, self.X.size * len(start) / 2)
        run_all(multiply, blocks(len(out), 2**16, n_threads), n_threads)
        return out

    def _dense_blocks(self, part: slice) -> Iterator[tuple[slice, Floats]]:
        step = 32 + CACHED_VALUES // self.shape[1]
        for first in range(part.start, part.stop, step):
            rows = slice(first, min(first + step, part.stop))
            yield rows, np.require(self._checked(self.X[rows]), np.float64, ["C", "W"])

    def _checked(self, values: NDArray[Any]) -> NDArray[Any]:
        low, high = (values.min(), values.max()) if values.size else (0, 0)
        if not (np.isfinite(low) and np.isfinite(high)):
            if not issparse(self.X):
                as_numbers(self.original, "X")  # names the cell
            raise ValueError("X contains a gap (NaN) or infinity. Drop such rows, or fill them in.")
        if self.threshold is not None:
            return values > self.threshold
        if low < 0:
            raise ValueError("Negative values in data passed to a model of counts. Try GaussianNB.")
        if high > self.largest:
            raise ValueError(f"With binarize=None, X must hold 0 and 1, but it has {high}.")
        return values


@kernel
def add_sparse_rows(
    offsets: Ints, columns: Ints, values: Floats, labels: Ints, weights: Floats, totals: Floats
) -> None:
    """Add each row to its own class. Row i's entries run from offsets[i] to offsets[i + 1]."""
    for i in range(len(labels)):
        c, weight = labels[i], weights[i]
        for e in range(offsets[i], offsets[i + 1]):
            totals[c, columns[e]] += weight * values[e]


@kernel
def add_dense_rows(values: Floats, labels: Ints, weights: Floats, totals: Floats) -> None:
    for i in range(len(labels)):
        total, weight = totals[labels[i]], weights[i]
        for j in range(values.shape[1]):
            total[j] += weight * values[i, j]


@kernel
def multiply_sparse(
    offsets: Ints, columns: Ints, values: Floats, table: Floats, start: Floats, out: Floats
) -> None:
    """``out = start + X @ table``, for X given as in `add_sparse_rows`."""
    for i in range(len(out)):
        if len(start) > FEW_CLASSES:
            for c in range(len(start)):
                out[i, c] = start[c]
            for e in range(offsets[i], offsets[i + 1]):
                row, value = table[columns[e]], values[e]
                for c in range(len(start)):
                    out[i, c] += value * row[c]
            continue
        # A loop over a few classes costs more than its sums, so take two at a time.
        for c in range(0, len(start), 2):
            other = min(c + 1, len(start) - 1)
            a, b = start[c], start[other]
            for e in range(offsets[i], offsets[i + 1]):
                a += values[e] * table[columns[e], c]
                b += values[e] * table[columns[e], other]
            out[i, c], out[i, other] = a, b
