"""The public kd-tree."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from mlbook._threads import blocks, run_all
from mlbook._typing import Floats, Ints
from mlbook._validation import (
    as_numbers,
    check_integer,
    check_option,
    check_same_columns,
    column_labels,
)
from mlbook.neighbors._build import LEAF, ROOT, build_tree
from mlbook.neighbors._index import NeighborIndex
from mlbook.neighbors._search import (
    ACTIONS,
    DESCEND,
    SCAN,
    SKIP,
    Nearest,
    Scratch,
    find_leaves,
    search_each,
)

LONGEST_BLOCK = 4096


class Node(NamedTuple):
    """One node of a `KDTree`, for reading and drawing."""

    number: int  # the root is 1, and node n has children 2n and 2n + 1
    rows: Ints  # the rows kept here: an inner node's pivot, or a leaf's points
    axis: int | None  # the coordinate on which it splits; None in a leaf
    lower: Floats  # the corners of the smallest box around all the points under it
    upper: Floats


class SearchStep(NamedTuple):
    """One step of a search, and the k-th best point after it.

    `action` is "descend" (pass an inner node on the way down), "scan" (measure a leaf's points),
    or one of three outcomes of backing up to an inner node: "skip" (its plane is out of reach),
    "pivot" (the pivot is measured, but the far side's box is out of reach) and "cross" (the
    pivot is measured, and the search enters the far side).
    """

    action: str
    node: int
    radius: float  # infinite until k points have been measured
    row: int | None  # the point at that radius


class KDTree(NeighborIndex):
    """Exact nearest neighbours, by splitting the points at medians.

    Parameters
    ----------
    X : array-like of shape (n_points, n_features)
        The tree keeps its own copy.
    leaf_size : int, default=40
        A node is split if it has at least ``2 * leaf_size`` points. This changes the speed,
        never the answer. With 1, every node holds one point, as in the textbook.
    metric : {"minkowski", "manhattan", "euclidean", "chebyshev"}, default="minkowski"
    p : float, default=2
        The power of the Minkowski (Lp) distance, from 1 to ``float("inf")``.
    axes : {"auto", "cycle", "widest"}, default="auto"
        Split on each coordinate in turn, or on the one that varies most in the node.
        "auto" cycles in the textbook's tree (``leaf_size=1``), and otherwise takes the widest.
    n_jobs : int, optional
        Threads for building and querying. None means all cores.

    Examples
    --------
    >>> tree = KDTree([[2, 3], [5, 4], [9, 6], [4, 7], [8, 1], [7, 2]], leaf_size=1)
    >>> distances, rows = tree.query([[2, 4.5]], k=2)
    >>> rows.tolist(), distances.round(3).tolist()
    ([[0, 1]], [[1.5, 3.041]])
    """

    def __init__(
        self,
        X: Any,
        leaf_size: int = 40,
        metric: str = "minkowski",
        *,
        p: float = 2,
        axes: str = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self._columns = column_labels(X)
        X = as_numbers(X, "X")
        super().__init__(X, metric, p, n_jobs)
        self.leaf_size = min(check_integer("leaf_size", leaf_size, minimum=1), len(X))
        check_option("axes", axes, ["auto", "cycle", "widest"])
        cycle = axes == "cycle" or (axes == "auto" and leaf_size == 1)
        self._tree = build_tree(X, self.leaf_size, cycle, n_jobs)

    def query(self, X: Any, k: int = 1, return_distance: bool = True) -> Any:
        """Find the k nearest points to each row of X.

        Parameters
        ----------
        X : array-like of shape (n_queries, n_features)
        k : int, default=1
        return_distance : bool, default=True

        Returns
        -------
        distances : ndarray of shape (n_queries, k)
            Nearest first. Left out if `return_distance` is false.
        indices : ndarray of shape (n_queries, k)
            Rows of the indexed data. Of equally distant rows, the earlier comes first.
        """
        distances, rows = self.find(self._check_query(X, k), int(k))
        return (distances, rows) if return_distance else rows

    @property
    def points(self) -> Floats:
        """A copy of the indexed data, in its original order."""
        tree, d = self._tree, self.n_features
        ordered = tree.store.reshape(-1, d).copy()
        for n in np.flatnonzero((tree.axis == LEAF) & (tree.stop - tree.start > 1)):
            leaf = slice(tree.start[n], tree.stop[n])
            ordered[leaf] = ordered[leaf].reshape(d, -1).T.copy()
        points = np.empty_like(ordered)
        points[tree.rows] = ordered
        return points

    def nodes(self) -> Iterator[Node]:
        """Each node that holds a point: a parent, then its left subtree, then its right."""
        tree, pending = self._tree, [ROOT]
        while pending:
            n = pending.pop()
            rows, axis = tree.rows[tree.start[n] : tree.stop[n]], None
            if tree.axis[n] != LEAF:
                rows, axis = rows[[len(rows) // 2]], int(tree.axis[n])
                pending += [2 * n + 1, 2 * n]
            if len(rows):
                yield Node(n, rows.copy(), axis, tree.lower[n].copy(), tree.upper[n].copy())

    def search_steps(self, x: Any, k: int = 1) -> list[SearchStep]:
        """What the search for the one point x does, in order."""
        x = x.to_frame().T if hasattr(x, "to_frame") else x if np.ndim(x) == 2 else [x]
        (x,) = self._check_query(x, k)
        log = self._logged_search(x, k)
        return [
            SearchStep(
                ACTIONS[int(action)], int(node), radius, None if radius == np.inf else int(row)
            )
            for action, node, radius, row in log.tolist()
        ]

    def count_distances(self, X: Any, k: int = 1) -> Ints:
        """How many points the search examines, for each row of X. Brute force examines all."""
        counts = []
        for x in self._check_query(X, k):
            actions, nodes = self._logged_search(x, k)[:, :2].T.astype(np.intp)
            leaves = nodes[actions == SCAN]
            n_pivots = np.count_nonzero(
                (actions != DESCEND) & (actions != SCAN) & (actions != SKIP)
            )
            counts.append(
                n_pivots + int((self._tree.stop[leaves] - self._tree.start[leaves]).sum())
            )
        return np.array(counts)

    def _check_query(self, X: Any, k: int) -> Floats:
        check_same_columns(self._columns, X)
        X = as_numbers(X, "X")
        if X.shape[1] != self.n_features:
            raise ValueError(f"X has {X.shape[1]} columns, but the index has {self.n_features}.")
        if check_integer("k", k, minimum=1) > self.n_points:
            raise ValueError(f"k = {k} is more than the {self.n_points} points in the index.")
        return X

    def _logged_search(self, x: Floats, k: int) -> Floats:
        scratch = self._scratch(log_length=2 * len(self._tree.axis))
        nearest = self._empty_heaps(1, k)
        search_each(self._tree, x[None].copy(), self.metric, *nearest, scratch)
        return scratch.log[: scratch.n_logged[0]]

    def _scratch(self, log_length: int) -> Scratch:
        # NumPy packs small arrays together, and threads that write to one cache line stall.
        room = 256
        return Scratch(
            bounds=np.empty(2 * self.leaf_size + room),
            path=np.empty(room, np.intp),
            log=np.empty((log_length, 4)),
            n_logged=np.zeros(1, np.intp),
            work=np.zeros(room, np.intp),
        )

    def _work_per_query(self, k: int) -> float:
        return self.n_features * min(self.n_points, 20 * (k + 2 ** min(self.n_features, 30)))

    def _blocks(self, X: Floats, longest: int, n_threads: int) -> list[Ints]:
        # Queries that share a leaf visit the same nodes, so in this order they find them cached.
        leaves = np.empty(len(X), np.intp)
        run_all(
            lambda part: find_leaves(self._tree, X[part], leaves[part]),
            blocks(len(X), 64 * LONGEST_BLOCK, n_threads),
            n_threads,
        )
        order = np.argsort(leaves)
        return [order[block] for block in blocks(len(X), min(longest, LONGEST_BLOCK), n_threads)]

    def _search(self, queries: Floats, nearest: Nearest) -> Iterator[None]:
        scratch, (distances, rows), q = self._scratch(log_length=0), nearest, 0
        while q < len(queries):
            q += search_each(self._tree, queries[q:], self.metric, distances[q:], rows[q:], scratch)
            yield
