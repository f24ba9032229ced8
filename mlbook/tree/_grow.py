"""Grow a tree. Python decides what happens to whole batches of nodes; kernels touch the rows."""

import copy
import heapq
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mlbook._compile import kernel
from mlbook._threads import blocks, count_threads, run_all
from mlbook._typing import Floats, Ints
from mlbook.tree._batch import (
    NO_ROW,
    Batch,
    Children,
    assign_children,
    deal_rows,
    summarise_labels,
    summarise_numbers,
)
from mlbook.tree._impurity import entropy_of_shares, error_of_shares, gini_of_shares
from mlbook.tree._plan import Plan
from mlbook.tree._ranks import Ranks
from mlbook.tree._splits import (
    ENTROPY,
    ERROR,
    GAIN,
    RADIX_BITS,
    SPLIT_ENTROPY,
    SQUARES,
    TARGET,
    WEIGHT,
    Rules,
    Scratch,
    score_splits,
)
from mlbook.tree._structure import LEAF, NO_FEATURE, THRESHOLD, Tree

CRITERIA = {
    "gini": (SQUARES, gini_of_shares),
    "entropy": (ENTROPY, entropy_of_shares),
    "log_loss": (ENTROPY, entropy_of_shares),
    "error": (ERROR, error_of_shares),
    "squared_error": (SQUARES, None),
}
# Gains that differ by less than this share of a node's scale are tied, and the first one wins.
TIE = 1e-12
# A batch scores at most this many (node, feature) pairs, and a task this many rows of features.
MOST_PAIRS = 2**16
TASK_WORK = 20_000_000
# Merged entries pay only while they fit in the cache.
MOST_CELLS = 2**14
# The squares and fractions of a weight this far below the largest would underflow.
NEGLIGIBLE = 1e-100
# Sharing out gaps may multiply the rows in memory tenfold, or up to this many.
MOST_PARTS = 20_000_000


class Splits(NamedTuple):
    """The nodes of a batch that are worth splitting, and how."""

    batch: Batch
    members: Ints  # positions in the batch
    features: Ints
    results: Floats


class Grower:
    """Grows one tree on ranked data, which it does not change. Rows of weight 0 are left out."""

    def __init__(
        self,
        data: Ranks,
        y: NDArray[Any],
        weights: Floats,
        n_slots: int,
        plan: Plan,
        rng: np.random.RandomState,
    ) -> None:
        self.data, self.y, self.weights, self.plan, self.rng = data, y, weights, plan, rng
        criterion, self.impurity = CRITERIA[plan.criterion]
        # The slack keeps a sum of parts of rows from falling just short of a whole number.
        least = plan.min_leaf - 1e-9, plan.min_leaf_weight
        self.rules = Rules(criterion, *least, plan.share_gaps, _x_log_x())
        self.tree, self.n_nodes = Tree.of_leaves(64, n_slots), 1
        self.flanks = np.zeros((64, 2), np.int32)
        self.all_features = np.arange(len(data.ranks))[None]

    def grow(self, X: NDArray[Any], names: list[str]) -> Tree:
        """The tree, with its thresholds read from the data that was ranked."""
        self.names, pending = names, [self._root()]
        if self.plan.max_leaves is not None:
            self._grow_best_first(pending.pop(), self.plan.max_leaves)
        most_nodes = 1 + MOST_PAIRS // (self.plan.max_features or X.shape[1])
        while pending:
            splits = self._find_splits(pending.pop())
            if len(splits.members):
                # Pieces bound the memory, even when gaps multiply the rows.
                pending += self._divide(splits).pieces(most_nodes, len(self.y))
        return self._finish(X)

    def _root(self) -> Batch:
        rows = np.flatnonzero(self.weights > NEGLIGIBLE * self.weights.max()).astype(np.uint32)
        entries = np.ones((len(rows), 4))
        entries[:, TARGET], entries[:, WEIGHT] = self.y[rows], self.weights[rows]
        return Batch(0, 0, np.array([0, len(rows)]), rows, entries)

    def _grow_best_first(self, batch: Batch, max_leaves: int) -> None:
        queue: list[tuple[float, int, Splits]] = []
        for n_leaves in range(1, max_leaves + 1):
            _, members, features, results = self._find_splits(batch, wanted=n_leaves < max_leaves)
            nodes = list(batch.pieces(1, len(self.y)))
            for s, m in enumerate(members):
                # A copy, so that a waiting node does not keep its sibling's rows alive.
                alone = Splits(copy.deepcopy(nodes[m]), np.array([0]), features[[s]], results[[s]])
                heapq.heappush(queue, (-results[s, GAIN], nodes[m].first_node, alone))
            if not queue or n_leaves == max_leaves:
                return
            batch = self._divide(heapq.heappop(queue)[-1])

    def _find_splits(self, batch: Batch, wanted: bool = True) -> Splits:
        """Describe the batch's nodes as leaves, then choose a split for those that may have one."""
        plan, n_nodes = self.plan, len(batch.offsets) - 1
        scales = np.empty(n_nodes)
        summarise: Any = summarise_labels if self.impurity else summarise_numbers
        summarise(batch, self.tree, scales)
        counts = self.tree.n_node_samples[batch.first_node : batch.first_node + n_nodes]
        fewest = max(plan.min_split, 2 * plan.min_leaf) - 1e-9
        (members,) = np.nonzero((scales > 0) & (counts >= fewest))
        if not (wanted and len(members) and batch.depth < plan.max_depth):
            return Splits(batch, members[:0], members[:0], np.empty((0, 4)))
        ties = TIE * scales[members]
        features, results = self._choose_features(batch, members, ties)

        weights = self.tree.weighted_n_node_samples[batch.first_node + members]
        needed = np.maximum(plan.min_total_gain, plan.min_node_gain * weights) - ties
        if (
            self.rules.criterion == ERROR
        ):  # it is flat almost everywhere, so a gain of 0 is no guide
            needed = np.maximum(needed, ties)
        worthy = results[:, GAIN] >= needed
        return Splits(batch, members[worthy], features[worthy], results[worthy])

    def _choose_features(self, batch: Batch, members: Ints, ties: Floats) -> tuple[Ints, Floats]:
        candidates = self._draw_candidates(len(members))
        table = self._score(batch, members, ties, candidates)
        chosen = self.plan.choose(table[..., GAIN], table[..., SPLIT_ENTROPY], ties)
        every = np.arange(len(members))
        if candidates is self.all_features:
            return chosen, table[chosen, every]
        features, results = candidates[every, chosen], table[chosen, every]
        # Where no drawn feature can split a node, draw one of those that can.
        (stuck,) = np.nonzero(results[:, GAIN] == -np.inf)
        step = 1 + MOST_PAIRS // len(self.data.ranks)
        for some in (stuck[i : i + step] for i in range(0, len(stuck), step)):
            table = self._score(batch, members[some], ties[some], self.all_features)
            lots = (1 + self.rng.random_sample(table.shape[:2])) * (table[..., GAIN] > -np.inf)
            features[some] = lots.argmax(axis=0)
            results[some] = table[features[some], np.arange(len(some))]
        return features, results

    def _draw_candidates(self, n_nodes: int) -> Ints:
        if self.plan.max_features in (None, len(self.data.ranks)):
            return self.all_features
        lots = self.rng.random_sample((n_nodes, self.plan.max_features))
        candidates = np.empty(lots.shape, np.intp)
        draw_features(lots, self.all_features[0].copy(), candidates)
        return candidates

    def _score(self, batch: Batch, members: Ints, ties: Floats, candidates: Ints) -> Floats:
        """The best split on each candidate feature of each member: (n_candidates, n_members, 4)."""
        starts, stops = batch.offsets[members], batch.offsets[members + 1]
        sizes = stops - starts
        table = np.empty((candidates.shape[1], len(members), 4))
        largest, ends = int(sizes.max()), sizes.cumsum()
        work, n_slots = int(ends[-1]) * len(table), self.tree.value.shape[1]
        n_threads = count_threads(None, 10 * (work + table.size))
        n_tasks = max(
            1 if n_threads == 1 else 6 * n_threads, 1 + work * (1 + n_slots // 20) // TASK_WORK
        )
        cuts = [0, table.size // 4]
        if n_tasks > 1:  # equal shares of the rows, feature by feature
            feature, row = np.divmod(work * np.arange(1, n_tasks) // n_tasks, ends[-1])
            cuts[1:1] = (feature * len(members) + ends.searchsorted(row)).tolist()

        def score(task: int) -> None:
            scratch = _scratch(largest, n_slots)
            nodes = starts, stops, ties, candidates, cuts[task], cuts[task + 1]
            score_splits(self.data, batch.rows, batch.entries, *nodes, self.rules, scratch, table)

        run_all(score, range(n_tasks), n_threads)
        return table

    def _divide(self, splits: Splits) -> Batch:
        """Make the splits, and return the children."""
        batch, first = splits.batch, self.n_nodes
        most = 2 * len(splits.members) if not self.plan.share_gaps else len(batch.rows)
        children = Children(
            of_entry=np.empty(len(batch.rows), np.int32),
            sizes=np.zeros(most, np.intp),
            weights=np.zeros(most),
            categories=np.zeros(most, np.int32),
            child_of_rank=np.zeros(1 + self.data.gap_rank.max() * self.plan.share_gaps, np.int32),
        )
        n = assign_children(
            self.data, *splits, self.plan.share_gaps, first, self.tree, self.flanks, children
        )
        self.n_nodes += n
        if self.n_nodes > self.tree.node_count:
            self._resize(self.n_nodes * 3 // 2)
        self.tree.category[first : self.n_nodes] = children.categories[:n]
        offsets = np.zeros(n + 1, np.intp)
        children.sizes[:n].cumsum(out=offsets[1:])
        size = offsets[-1]
        if size > max(MOST_PARTS, 10 * len(self.y)):
            widest = self.tree.n_children[batch.first_node + splits.members].argmax()
            raise ValueError(
                f"Column {self.names[splits.features[widest]]!r} has too many categories for its "
                "gaps to be shared among them. Merge the rare ones, or fill the gaps with a name."
            )
        out = Batch(first, batch.depth + 1, offsets, np.empty(size, np.uint32), np.empty((size, 4)))
        deal_rows(batch, splits.members, self.tree, children, out)
        return out

    def _resize(self, n_nodes: int) -> None:
        for array in (*self.tree, self.flanks):  # in place; no view of them outlives a step
            array.resize((n_nodes, *array.shape[1:]), refcheck=False)

    def _finish(self, X: NDArray[Any]) -> Tree:
        self._resize(self.n_nodes)
        tree = self.tree
        if self.impurity:
            for block in blocks(self.n_nodes, 1 + 2**20 // tree.value.shape[1]):
                tree.impurity[block] = self.impurity(tree.value[block])
        tree.feature[tree.kind == LEAF] = NO_FEATURE
        (nodes,) = np.nonzero(tree.kind == THRESHOLD)
        low, high = X[self.flanks[nodes].T, tree.feature[nodes]].astype(np.float64)
        high[self.flanks[nodes, 1] == NO_ROW] = np.inf  # every known value goes left
        middle = low / 2 + high / 2
        # Between adjacent floats, the midpoint rounds to one of them.
        between = (low <= middle) & (middle < high) | (high == np.inf)
        tree.threshold[nodes] = np.where(between, middle, low)
        tree.margin[nodes] = tree.threshold[nodes] - low
        return tree


def _scratch(n_entries: int, n_slots: int) -> Scratch:
    n = n_entries + 128  # NumPy packs small arrays together, and threads would share cache lines
    return Scratch(
        keys=np.empty(2 * n, np.int64),
        buckets=np.empty(2**RADIX_BITS, np.intp),
        cells=np.empty((min(n // 2, MOST_CELLS), 4)),
        left=np.empty(n),
        right=np.empty(n),
        totals=np.empty(n_slots + 128)[:n_slots],
        others=np.empty(n_slots + 128)[:n_slots],
    )


@cache
def _x_log_x() -> Floats:
    x = np.arange(2.0**16)
    return x * np.log2(np.maximum(x, 1))


@kernel
def draw_features(lots: Floats, deck: Ints, candidates: Ints) -> None:
    """For each node, shuffle just the top of the deck and deal it."""
    for m in range(len(lots)):
        for s in range(lots.shape[1]):
            pick = s + int(lots[m, s] * (len(deck) - s))
            deck[s], deck[pick] = deck[pick], deck[s]
            candidates[m, s] = deck[s]
