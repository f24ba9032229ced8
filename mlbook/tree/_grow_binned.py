"""Grow second-order trees on binned data, a batch of nodes at a time."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mlbook._threads import count_threads, run_all
from mlbook._typing import Floats, Ints
from mlbook.tree._bins import Bins
from mlbook.tree._grove import resize
from mlbook.tree._histograms import (
    START,
    STOP,
    STRIDE,
    Limits,
    Pairs,
    add_leaf_values,
    partition,
    record_splits,
    search_group,
)
from mlbook.tree._plan import Plan
from mlbook.tree._structure import Tree

# The most bytes of histograms at one depth, unless a pair of nodes needs more.
HISTOGRAM_BYTES = 2**22
# A sum below this share of the root's could be nothing but the rounding of a subtraction.
NOISE = 1e-11


class BinnedGrower:
    """Keeps its working space from one tree to the next."""

    def __init__(self, bins: Bins, n_jobs: int | None) -> None:
        self.bins, self.n_jobs = bins, n_jobs
        n_groups, N, width = bins.by_row.shape
        self.room = n_groups * width * STRIDE
        self.most_nodes = 2 * max(1, HISTOGRAM_BYTES // (32 * self.room))
        self.rows = np.empty((2, N), np.uint32)  # each depth deals them from one to the other
        self.sums: list[Pairs] = []  # for each depth, of the batch that was searched last
        self.scores = np.empty((n_groups, STRIDE))
        self.all_features = np.ones((1, len(bins.kind)), np.bool_)
        self.places, self.totals = np.zeros((0, 5), np.intp), np.zeros(0, np.complex128)

    def grow(self, pairs: Pairs, rows: Ints | None, plan: Plan, rng: Any) -> Tree:
        """One tree, on these rows or on all."""
        n_rows = len(pairs if rows is None else rows)
        self.rows[0, :n_rows] = np.arange(n_rows, dtype=np.uint32) if rows is None else rows
        tree, n_nodes = Tree.of_leaves(127, 1), 1
        self._make_room(tree, 1)
        self.places[0, STOP] = n_rows
        self.totals[0] = total = (pairs if rows is None else pairs.take(rows)).sum()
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
        """Every feature's best split of every node. The threads share the groups of features."""
        n_kept = min(2, len(places)) if is_last else len(places)  # leaves need no parent's sums
        if depth == len(self.sums):
            self.sums.append(np.empty((0, self.room), np.complex128))
        if len(self.sums[depth]) < n_kept:
            self.sums[depth] = np.zeros((n_kept, self.room), np.complex128)
        above, sums = self.sums[max(depth - 1, 0)], self.sums[depth][:n_kept]
        rows, d = self.rows[depth % 2], len(self.bins.kind)
        results = np.empty((d, len(places), 5))

        def search(g: int) -> None:
            search_group(
                self.bins,
                g,
                rows,
                pairs,
                places,
                above,
                sums,
                wanted,
                limits,
                self.scores[g],
                results,
            )

        n_rows = places[-1, STOP] - places[0, START]
        n_threads = count_threads(self.n_jobs, 2 * d * (n_rows + 2000 * len(places)))
        run_all(search, range(len(self.scores)), n_threads, blas=False)
        return results

    def _partition(self, tree: Tree, first: int, last: int, depth: int) -> None:
        """The threads share the nodes, by their numbers of rows."""
        rows, out, ends = self.rows[depth % 2], self.rows[1 - depth % 2], [first, last]
        start, stop = self.places[first, START], self.places[last - 1, STOP]
        n_threads = count_threads(self.n_jobs, 12 * (stop - start) * (last - first > 1))
        if n_threads > 1:
            middles = self.places[first:last, START] + self.places[first:last, STOP]
            shares = 2 * (start + (stop - start) * np.arange(1, n_threads) // n_threads)
            ends[1:1] = (first + middles.searchsorted(shares)).tolist()

        def deal(nodes: tuple[int, int]) -> None:
            partition(self.bins, tree, self.places, *nodes, rows, out)

        run_all(deal, list(pairwise(ends)), n_threads, blas=False)
