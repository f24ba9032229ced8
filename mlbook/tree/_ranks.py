"""Sort each column once, for any number of nodes and trees."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mlbook._threads import blocks, count_threads, run_all
from mlbook._typing import Floats, Ints
from mlbook._validation import factorize


class Ranks(NamedTuple):
    """Each value's place among the distinct values of its column. A split needs nothing more."""

    ranks: NDArray[Any]  # (d, N), in 16 bits if they fit
    gap_rank: Ints  # a column's number of distinct values: gaps sort last
    kind: Ints  # the question that a node asks of the column; LEAF for none


def cut_between(low: Floats, high: Floats) -> Floats:
    """Thresholds that are at least `low` and below `high`, midway where the floats allow it."""
    middle = low / 2 + high / 2
    # Between adjacent floats, the midpoint rounds to one of them.
    return np.where((low <= middle) & (middle < high) | (high == np.inf), middle, low)


def rank_columns(
    X: NDArray[Any], n_categories: list[int | None], kinds: list[int], n_jobs: int | None = None
) -> Ranks:
    """Rank encoded data, in which a categorical column holds its codes."""
    N, d = X.shape
    ranked = Ranks(
        np.empty((d, N), np.uint16 if N < 2**16 else np.uint32),
        np.empty(d, np.intp),
        np.array(kinds),
    )

    def rank(j: int, column: Floats) -> None:
        if (n := n_categories[j]) is None:
            values, ranked.ranks[j] = factorize(column)
            ranked.gap_rank[j] = len(values) - (values[-1] == np.inf)
        else:
            ranked.ranks[j], ranked.gap_rank[j] = np.minimum(column, n), n

    for_each_column(X, rank, count_threads(n_jobs, work=10 * N * d * (N > 2000)))
    return ranked


def for_each_column(X: NDArray[Any], visit: Callable[[int, Floats], None], n_threads: int) -> None:
    """Visit a copy of each, with infinity for a gap, since NumPy sorts slowly around NaN."""

    def visit_some(some: slice) -> None:
        # Several columns are copied at once, as they share the lines of a row-major table.
        columns = np.array(X[:, some].T, np.float64, order="C")
        for j, column in enumerate(np.fmin(columns, np.inf, out=columns), some.start):
            visit(j, column)

    d = X.shape[1]
    run_all(visit_some, blocks(d, min(8, 1 + d // 16), n_threads), n_threads, blas=False)
