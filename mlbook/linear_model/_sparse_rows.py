"""Products with some rows of a sparse matrix. Row i runs from offsets[i] to offsets[i + 1]."""

from typing import Any

import numpy as np

from mlbook._compile import kernel, signed
from mlbook._sparse import as_unsigned
from mlbook._typing import Floats, Ints

Parts = tuple[Ints, Ints, Floats]  # offsets, columns and values


class SparseRows:
    """Consecutive rows of a CSR matrix, not copied. With `squared`, every entry is squared."""

    def __init__(self, X: Any, rows: slice, squared: bool = False) -> None:
        offsets = X.indptr[rows.start : rows.stop + 1]
        entries = slice(offsets[0], offsets[-1])
        values = X.data[entries] ** 2 if squared else X.data[entries]
        self.parts = as_unsigned(offsets - offsets[0]), as_unsigned(X.indices[entries]), values

    def times(self, table: Floats) -> Floats:
        """(X @ table)ᵀ."""
        out = np.zeros((len(self.parts[0]) - 1, table.shape[1]))
        multiply(*self.parts, np.ascontiguousarray(table), out)
        return np.ascontiguousarray(out.T)

    def add_rows(self, factors: Floats, totals: Floats) -> None:
        """totals += (factors @ X)ᵀ."""
        add_rows(*self.parts, np.ascontiguousarray(factors.T), totals)

    def add_fitted(self, w: Floats, shift: float, weights: Floats, totals: Floats) -> float:
        """totals += f @ X, where f = weights * (X @ w - shift). Return the sum of f."""
        return add_fitted(*self.parts, w, shift, weights, totals)

    def add_product(self, weights: Floats, other: Any, totals: Floats) -> None:
        """totals += X @ diag(weights) @ other, which is a CSR matrix too."""
        add_product(self.parts, weights, SparseRows(other, slice(0, len(weights))).parts, totals)


def pick(X: Any, rows: Ints, columns: Ints, out: Floats) -> None:
    """Add X[rows][:, columns] to the first columns of `out`, and the rest to its last."""
    place = np.full(X.shape[1], out.shape[1] - 1, np.uint32)
    place[columns] = np.arange(len(columns))
    gather(as_unsigned(X.indptr), as_unsigned(X.indices), X.data, rows, place, out)


@kernel
def multiply(offsets: Ints, columns: Ints, values: Floats, table: Floats, out: Floats) -> None:
    for i in range(len(out)):
        if table.shape[1] == 1:
            total = 0.0
            for e in range(offsets[i], offsets[i + 1]):
                total += values[e] * table[columns[e], 0]
            out[i, 0] = total
            continue
        for e in range(offsets[i], offsets[i + 1]):
            j, value = columns[e], values[e]
            for c in range(table.shape[1]):
                out[i, c] += value * table[j, c]


@kernel
def add_rows(offsets: Ints, columns: Ints, values: Floats, factors: Floats, totals: Floats) -> None:
    for i in range(len(factors)):
        if totals.shape[1] == 1:
            factor = factors[i, 0]
            for e in range(offsets[i], offsets[i + 1]):
                totals[columns[e], 0] += values[e] * factor
            continue
        for e in range(offsets[i], offsets[i + 1]):
            j, value = columns[e], values[e]
            for c in range(totals.shape[1]):
                totals[j, c] += value * factors[i, c]


@kernel
def add_fitted(
    offsets: Ints,
    columns: Ints,
    values: Floats,
    w: Floats,
    shift: float,
    weights: Floats,
    totals: Floats,
) -> float:
    """Both products in one visit to each row: starting a short row costs more than its sums."""
    total = 0.0
    for i in range(len(weights)):
        fitted = -shift
        for e in range(offsets[i], offsets[i + 1]):
            fitted += values[e] * w[columns[e]]
        fitted *= weights[i]
        for e in range(offsets[i], offsets[i + 1]):
            totals[columns[e]] += values[e] * fitted
        total += fitted
    return total


@kernel
def add_product(left: Parts, weights: Floats, right: Parts, totals: Floats) -> None:
    (starts, middles, factors), (offsets, columns, values) = left, right
    for line in range(len(totals)):
        for a in range(starts[line], starts[line + 1]):
            i, total = signed(middles[a]), totals[line]
            factor = factors[a] * weights[i]
            for e in range(offsets[i], offsets[i + 1]):
                total[columns[e]] += factor * values[e]


@kernel
def gather(
    offsets: Ints, columns: Ints, values: Floats, rows: Ints, place: Ints, out: Floats
) -> None:
    for n in range(len(rows)):
        for e in range(offsets[rows[n]], offsets[rows[n] + 1]):
            out[n, place[columns[e]]] += values[e]
