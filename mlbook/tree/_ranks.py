"""Sort each column once, for any number of nodes and trees."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mlbook._threads import blocks, count_threads, run_all
from mlbook._typing import Floats, Ints
from mlbook._validation import factorize_by_counting, rank_rows

BLOCK_VALUES = 2**15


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

    def rank(first: int, columns: Floats) -> None:
        unranked = []
        for j, column in enumerate(columns, first):
            if (n := n_categories[j]) is not None:
                ranked.ranks[j], ranked.gap_rank[j] = np.minimum(column, n), n
            elif counted := factorize_by_counting(column):
                ranked.gap_rank[j], ranked.ranks[j] = len(counted[0]), counted[1]
            else:
                unranked.append(j)
        if unranked:
            rest = columns if len(unranked) == len(columns) else columns[np.array(unranked) - first]
            ranks = np.empty(rest.shape, ranked.ranks.dtype)
            ordered, _ = rank_rows(rest, ranks)
            ranked.ranks[unranked] = ranks
            ranked.gap_rank[unranked] = ranks.max(axis=1) + (ordered[:, -1] < np.inf)

    for_columns(X, rank, count_threads(n_jobs, work=10 * N * d))
    return ranked


def for_columns(X: NDArray[Any], visit: Callable[[int, Floats], None], n_threads: int) -> None:
    """Visit copies of a few at a time, as rows, with the number of the first.

    A gap is infinity there, since NumPy sorts slowly around NaN.
    """

    def visit_some(some: slice) -> None:
        columns = np.array(X[:, some].T, np.float64, order="C")
        visit(some.start, np.fmin(columns, np.inf, out=columns))

    # Together they share the cost of each call to NumPy, and the lines of a row-major table.
    (N, d), most = X.shape, min(8, 1 + X.shape[1] // 32)
    run_all(visit_some, blocks(d, max(BLOCK_VALUES // N, most), n_threads), n_threads, blas=False)
