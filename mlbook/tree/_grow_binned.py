"""Grow second-order trees on binned data, a batch of nodes at a time."""

import threading
from itertools import pairwise, product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mlbook._lanes import aligned
from mlbook._threads import blocks, count_threads, run_all
from mlbook._typing import Floats, Ints
from mlbook.tree._bins import MOST_BINS, Bins
from mlbook.tree._grove import resize
from mlbook.tree._histograms import (
    START,
    STOP,
    STRIDE,
    WIDTH,
    Limits,
    Pairs,
    add_leaf_values,
    partition,
    record_splits,
    search_features,
    total_of,
)
from mlbook.tree._plan import Plan
from mlbook.tree._structure import Tree

# The most bytes of histograms at one depth, unless a pair of nodes needs more.
HISTOGRAM_BYTES = 2**22
# A sum below this share of the root's could be nothing but the rounding of a subtraction.
NOISE = 1e-11
TASK_WORK = 200_000_000


class BinnedGrower:
    """Keeps its working space from one tree to the next."""

    def __init__(self, bins: Bins, n_jobs: int | None) -> None:
        self.bins, self.n_jobs = bins, n_jobs
        n_groups, N, width = bins.by_row.shape
        self.room = n_groups * width * STRIDE
        self.most_nodes = 2 * max(1, HISTOGRAM_BYTES // (32 * self.room))
        self.rows = np.empty((2, N), np.uint32)  # each depth deals them from one to the other
        self.sums: list[Pairs] = []  # for each depth, of the batch that was searched last
        self.all_features = np.ones((1, len(bins.kind)), np.bool_)
        self.places, self.totals = np.zeros((0, 5), np.intp), np.zeros(0, np.complex128)
        self._by_thread: dict[int, BinnedGrower] = {}

    def grow(self, pairs: Pairs, rows: Ints | None, plan: Plan, rng: Any) -> Tree:
        """One tree, on these rows or on all."""
        n_rows = len(pairs if rows is None else rows)
        self.rows[0, :n_rows] = np.arange(n_rows, dtype=np.uint32) if rows is None else rows
        tree, n_nodes = Tree.of_leaves(127, 1), 1
        self._make_room(tree, 1)
        self.places[0, STOP] = n_rows
        self.totals[0] = total = total_of(pairs, self.rows[0, :n_rows])
        least = max(plan.min_leaf_weight, NOISE * total.imag)
        limits = Limits(plan.l1, plan.l2, least, plan.min_total_gain)
        # Last in, first out, so a batch's sums are kept until all its children have used them.
        pending = [(0, 1, 0)]
        while pending:
            first, last, depth = pending.pop()
            is_last = depth + 1 == plan.max_depth
            if last - first > self.most_nodes and not is_last:
                pending.append((first + self.most_nodes, last, depth))
                last = first + self.most_nodes
            wanted = self._draw_features(last - first, plan, rng)
            results = self._search(self.places[first:last], depth, is_last, pairs, wanted, limits)
            self._make_room(tree, n_nodes + 2 * (last - first))
            first_child = n_nodes
            n_nodes = record_splits(
                self.bins, results, first, n_nodes, limits, tree, self.totals, self.places
            )
            if n_nodes > first_child:
                self._partition(tree, first, last, depth)
                if not is_last:
                    pending.append((first_child, n_nodes, depth + 1))
        resize(tree, n_nodes)
        tree.n_node_samples[:] = self.places[:n_nodes, STOP] - self.places[:n_nodes, START]
        return tree

    def for_one_thread(self) -> "BinnedGrower":
        """A grower with the calling thread's own working space, which starts no others."""
        if (thread := threading.get_ident()) not in self._by_thread:
            self._by_thread[thread] = BinnedGrower(self.bins, n_jobs=1)
        return self._by_thread[thread]

    def add_values(self, tree: Tree, rate: float, f: Floats) -> None:
        """Add the latest tree's values, times `rate`, to the scores of the rows that it grew on."""
        add_leaf_values(tree, self.places, self.rows, rate, f)

    def _make_room(self, tree: Tree, n_nodes: int) -> None:
        if n_nodes > tree.node_count:
            resize(tree, 2 * n_nodes)
        if tree.node_count > len(self.places):
            resize([self.places, self.totals], tree.node_count)

    def _draw_features(self, n_nodes: int, plan: Plan, rng: Any) -> NDArray[np.bool_]:
        """Which features each node may use; one row if they are the same for all."""
        d = len(self.bins.kind)
        if plan.features is None and plan.max_features is None:
            return self.all_features
        features = np.arange(d) if plan.features is None else plan.features
        wanted = np.zeros((n_nodes, d), np.bool_)
        drawn = rng.random((n_nodes, len(features))).argsort(axis=1)[:, : plan.max_features]
        np.put_along_axis(wanted, features[drawn], True, axis=1)
        return wanted

    def _search(
        self,
        places: Ints,
        depth: int,
        is_last: bool,
        pairs: Pairs,
        wanted: NDArray[np.bool_],
        limits: Limits,
    ) -> Floats:
        """Every feature's best split of every node.

        The threads share the features near the root. Lower down, where a node's rows lie far
        apart and are slow to fetch, they share the nodes.
        """
        d, sizes = len(self.bins.kind), places[:, STOP] - places[:, START]
        work = d * (int(sizes.sum()) + 2000 * len(places))
        n_threads, nodes = count_threads(self.n_jobs, work // 2), [slice(0, len(places))]
        if n_threads > 1 and len(places) >= 4 * n_threads:
            shares = share_evenly(np.minimum(sizes[::2], sizes[1::2]) + 2000, n_threads)
            nodes = [slice(2 * share.start, 2 * share.stop) for share in shares]
        features = blocks(d, 1 + d * TASK_WORK // work, 1 if len(nodes) > 1 else n_threads)
        # Leaves need no parent's sums, so those of the last depth need not be kept.
        sums = self._sums_at(depth, min(2 * len(nodes), len(places)) if is_last else len(places))
        above, results = self.sums[max(depth - 1, 0)].view(float), np.empty((len(places), d, 5))

        def search(task: tuple[int, slice]) -> None:
            some, columns = nodes[task[0]], task[1]
            own = sums[2 * task[0] : 2 * task[0] + 2] if is_last else sums[some]
            search_features(
                *(self.bins, columns.start, columns.stop, self.rows[depth % 2], pairs),
                *(places[some], above, own, own.view(float)),
                wanted[some] if len(wanted) > 1 else wanted,
                *(limits, np.empty(MOST_BINS + WIDTH), results[some]),
            )

        run_all(search, list(product(range(len(nodes)), features)), n_threads, blas=False)
        return results

    def _sums_at(self, depth: int, n_nodes: int) -> Pairs:
        if depth == len(self.sums):
            self.sums.append(np.empty((0, self.room), np.complex128))
        if len(self.sums[depth]) < n_nodes:
            self.sums[depth] = aligned((n_nodes, self.room), np.complex128)
            self.sums[depth][:] = 0
        return self.sums[depth][:n_nodes]

    def _partition(self, tree: Tree, first: int, last: int, depth: int) -> None:
        """The threads share the nodes, by their numbers of rows."""
        rows, out, places = self.rows[depth % 2], self.rows[1 - depth % 2], self.places
        n_threads = count_threads(self.n_jobs, 6 * (places[last - 1, STOP] - places[first, START]))
        shares = [slice(0, last - first)]
        if n_threads > 1:
            shares = share_evenly(places[first:last, STOP] - places[first:last, START], n_threads)

        def deal(some: slice) -> None:
            nodes, sides = (first + some.start, first + some.stop), np.empty(MOST_BINS, np.intp)
            partition(self.bins, tree, places, *nodes, rows, out, sides)

        run_all(deal, shares, n_threads, blas=False)


def share_evenly(costs: Ints, n_shares: int) -> list[slice]:
    """At most that many runs of the items, with about equal totals."""
    ends = costs.cumsum()
    cuts = (ends - costs / 2).searchsorted(ends[-1] * np.arange(1, n_shares) / n_shares).tolist()
    return [slice(a, b) for a, b in pairwise([0, *cuts, len(costs)]) if a < b]
