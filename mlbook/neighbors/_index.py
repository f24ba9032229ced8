"""What the kd-tree and brute force share: a query, answered in blocks on several threads."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

import numpy as np

from mlbook._compile import kernel
from mlbook._threads import count_threads, run_all
from mlbook._typing import Floats, Ints
from mlbook.neighbors._metric import make_metric
from mlbook.neighbors._search import SHORT_LIST, Nearest

# A block of queries holds at most this many neighbours, so that their heaps stay in the cache.
MOST_NEIGHBORS = 2**16


class NeighborIndex(ABC):
    """A set of points that can be asked for the nearest ones."""

    def __init__(self, X: Floats, metric: str, p: float, n_jobs: int | None) -> None:
        self.n_points, self.n_features = X.shape
        self.metric = make_metric(metric, p, self.n_features)
        self.n_jobs = n_jobs

    def find(self, X: Floats, k: int) -> tuple[Floats, Ints]:
        """The distances and rows of each query's k nearest points. X and k have been checked."""
        distances, rows = np.empty((len(X), k)), np.empty((len(X), k), np.intp)

        def answer(block: Ints) -> Iterator[None]:
            queries = self._queries(X, block).astype(np.float64, copy=False)
            nearest = self._empty_heaps(len(queries), k)
            yield from self._search(queries, nearest)
            write_reversed(_worst_first(nearest), block, distances, rows)

        n_threads = count_threads(self.n_jobs, work=len(X) * self._work_per_query(k))
        run_all(answer, self._blocks(X, 1 + MOST_NEIGHBORS // k, n_threads), n_threads)
        if not np.isfinite(distances[:, -1].max()):
            raise ValueError("A distance is too large for a float64. Scale the features down.")
        return distances, rows

    def _queries(self, X: Floats, block: Ints) -> Floats:
        return X.take(block, axis=0)

    def _empty_heaps(self, n_queries: int, k: int) -> Nearest:
        return Nearest(np.full((n_queries, k), np.inf), np.full((n_queries, k), self.n_points))

    @abstractmethod
    def _work_per_query(self, k: int) -> float:
        """A rough count of operations, to decide whether threads will pay."""

    @abstractmethod
    def _blocks(self, X: Floats, longest: int, n_threads: int) -> list[Ints]:
        """The groups of queries that are searched together."""

    @abstractmethod
    def _search(self, queries: Floats, nearest: Nearest) -> Iterator[None]:
        """Fill one heap for each query, yielding at least once a second so that Ctrl-C is heard."""


def _worst_first(nearest: Nearest) -> Nearest:
    if nearest.rows.shape[1] <= SHORT_LIST:  # already in order
        return nearest
    distances, rows = nearest
    order = (-distances).argsort()
    ordered = np.take_along_axis(distances, order, 1)
    has_ties = (ordered[:, 1:] == ordered[:, :-1]).any(axis=1)  # only they need the slower sort
    order[has_ties] = np.lexsort((-rows[has_ties], -distances[has_ties]))
    return Nearest(ordered, np.take_along_axis(rows, order, 1))


@kernel
def write_reversed(nearest: Nearest, block: Ints, distances: Floats, rows: Ints) -> None:
    """``distances[block] = nearest.distances[:, ::-1]``, and so for rows, without the GIL."""
    k = rows.shape[1]
    for i in range(len(block)):
        for rank in range(k):
            distances[block[i], rank] = nearest.distances[i, k - 1 - rank]
            rows[block[i], rank] = nearest.rows[i, k - 1 - rank]
