"""Products with some rows of a dense matrix."""

from typing import Any

import numpy as np

from mlbook._compile import rough_kernel
from mlbook._typing import Floats, Reals

# With few scores and long rows, BLAS spends longer rearranging the rows than multiplying them.
MOST_SCORES, SHORTEST_ROW, FEWEST_VALUES = 12, 48, 20_000


def dense_rows(values: Reals, n_scores: int) -> "DenseRows | LongRows":
    """Rows that will be multiplied by so many columns."""
    is_long = values.shape[1] >= SHORTEST_ROW and values.size >= FEWEST_VALUES
    is_skinny = n_scores <= MOST_SCORES and (n_scores > 1 or values.dtype == np.float32)
    if is_long and is_skinny and values.flags.c_contiguous and values.dtype.kind == "f":
        return LongRows(values)
    return DenseRows(np.asarray(values, np.float64))


class DenseRows:
    """The dense counterpart of `SparseRows`."""

    def __init__(self, values: Floats) -> None:
        self.values = values
        # For a short result `matmul` holds up other threads, but `dot` copies a strided block.
        self.product: Any = np.ndarray.dot if values.flags.c_contiguous else np.matmul

    def times(self, table: Floats) -> Floats:
        scores: Floats = self.product(table.T, self.values.T)
        return scores

    def add_rows(self, factors: Floats, totals: Floats) -> None:
        totals += self.product(factors, self.values).T


class LongRows:
    """The same products, four rows at a time, in 64 bits whatever the rows have."""

    def __init__(self, values: Reals) -> None:
        self.values = values

    def times(self, table: Floats) -> Floats:
        scores = np.empty((table.shape[1], len(self.values)))
        multiply(self.values, np.ascontiguousarray(table.T), scores)
        return scores

    def add_rows(self, factors: Floats, totals: Floats) -> None:
        sums = np.zeros(totals.shape[::-1])
        add_rows(self.values, np.ascontiguousarray(factors), sums)
        totals += sums.T


@rough_kernel
def multiply(X: Reals, W: Floats, scores: Floats) -> None:
    """scores = W Xᵀ. Past the end, the last row or class is done again."""
    n, K = len(X), len(W)
    for i in range(0, n, 4):
        i1, i2, i3 = min(i + 1, n - 1), min(i + 2, n - 1), min(i + 3, n - 1)
        x0, x1, x2, x3 = X[i], X[i1], X[i2], X[i3]
        for c in range(0, K, 2):
            c1 = min(c + 1, K - 1)
            u, v = W[c], W[c1]
            u0 = u1 = u2 = u3 = v0 = v1 = v2 = v3 = 0.0
            for j in range(len(u)):
                u0, u1, u2, u3 = (
                    u0 + u[j] * x0[j],
                    u1 + u[j] * x1[j],
                    u2 + u[j] * x2[j],
                    u3 + u[j] * x3[j],
                )
                v0, v1, v2, v3 = (
                    v0 + v[j] * x0[j],
                    v1 + v[j] * x1[j],
                    v2 + v[j] * x2[j],
                    v3 + v[j] * x3[j],
                )
            scores[c, i], scores[c, i1], scores[c, i2], scores[c, i3] = u0, u1, u2, u3
            scores[c1, i], scores[c1, i1], scores[c1, i2], scores[c1, i3] = v0, v1, v2, v3


@rough_kernel
def add_rows(X: Reals, factors: Floats, sums: Floats) -> None:
    """sums += factors X. Past the end, the last row is added again, times 0."""
    n = len(X)
    for i in range(0, n, 4):
        i1, i2, i3 = min(i + 1, n - 1), min(i + 2, n - 1), min(i + 3, n - 1)
        x0, x1, x2, x3 = X[i], X[i1], X[i2], X[i3]
        for c in range(len(sums)):
            f, total = factors[c], sums[c]
            f0, f1, f2, f3 = f[i], f[i1] * (i1 > i), f[i2] * (i2 > i1), f[i3] * (i3 > i2)
            for j in range(len(total)):
                total[j] += f0 * x0[j] + f1 * x1[j] + f2 * x2[j] + f3 * x3[j]
