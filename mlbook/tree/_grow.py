"""Grow a tree. Python decides what happens to whole batches of nodes; kernels touch the rows."""

import copy
import heapq
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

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
from mlbook.tree._choose import MOST_PAIRS, Chooser
from mlbook.tree._impurity import entropy_of_shares, error_of_shares, gini_of_shares
from mlbook.tree._plan import Plan
from mlbook.tree._ranks import Ranks
from mlbook.tree._splits import (
    ENTROPY,
    ERROR,
    GAIN,
    SQUARES,
    TARGET,
    WEIGHT,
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
# A batch of this many rows of features is cut into about N_SHARES groups of subtrees.
WORTH_SHARING, N_SHARES = 500_000, 3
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

    tree: Tree
    n_nodes: int
    flanks: NDArray[np.int32]

    def __init__(
        self,
        data: Ranks,
        y: NDArray[Any],
        weights: Floats,
        n_slots: int,
        plan: Plan,
        rng: np.random.RandomState,
    ) -> None:
        self.data, self.y, self.weights, self.plan = data, y, weights, plan
        criterion, self.impurity = CRITERIA[plan.criterion]
        self.chooser = Chooser(data, plan, criterion, n_slots, rng)
        self._start(1, n_slots)

    def grow(self, X: NDArray[Any], names: list[str]) -> Tree:
        """The tree, with its thresholds read from the data that was ranked."""
        self.names = names
        if self.plan.max_leaves is None:
            run_all(self._grow_levels, [[self._root()]], n_threads=1)
        else:
            self._grow_best_first(self._root(), self.plan.max_leaves)
        return self._finish(X)

    def _grow_levels(self, pending: list[Batch]) -> Iterator[None]:
        n_candidates = self.plan.max_features or len(self.data.ranks)
        while pending:
            batch = pending.pop()
            is_large = (
                self.chooser.n_jobs is None and len(batch.rows) * n_candidates >= WORTH_SHARING
            )
            if is_large and np.diff(batch.offsets).max() <= len(batch.rows) // N_SHARES:
                self._grow_apart(batch)
                continue
            splits = self._find_splits(batch)
            if len(splits.members):
                # Pieces bound the memory, even when gaps multiply the rows.
                pending += self._divide(splits).pieces(1 + MOST_PAIRS // n_candidates, len(self.y))
            yield

    def _grow_apart(self, batch: Batch) -> None:
        """Give each thread whole subtrees, so that none waits for another at every level.

        The shares do not depend on the number of threads, so neither does the tree.
        """
        shares = list(batch.pieces(len(batch.offsets), len(batch.rows) // N_SHARES))
        shares.sort(key=lambda share: -len(share.rows))
        growers = [copy.copy(self) for _ in shares]
        for grower, share in zip(growers, shares, strict=True):
            grower._start(len(share.offsets) - 1, self.tree.value.shape[1])
            grower.chooser = self.chooser.for_one_thread()
        run_all(
            lambda i: growers[i]._grow_levels([shares[i]._replace(first_node=0)]),
            range(len(shares)),
            count_threads(None, np.inf),
        )
        for share in shares:
            self._graft(growers.pop(0), share.first_node, len(share.offsets) - 1)

    def _graft(self, other: "Grower", first_root: int, n_roots: int) -> None:
        """Put another grower's first nodes in place of some of ours, and its others at the end."""
        roots, shift = slice(first_root, first_root + n_roots), self.n_nodes - n_roots
        other.tree.category[:n_roots] = self.tree.category[roots]
        other.tree.first_child[other.tree.kind != LEAF] += shift
        self._resize(shift + other.n_nodes)
        for ours, theirs in zip(self._arrays(), other._arrays(), strict=True):
            ours[roots], ours[self.n_nodes :] = theirs[:n_roots], theirs[n_roots : other.n_nodes]
        self.n_nodes = shift + other.n_nodes

    def _start(self, n_roots: int, n_slots: int) -> None:
        self.tree, self.n_nodes = Tree.of_leaves(n_roots + 64, n_slots), n_roots
        self.flanks = np.zeros((n_roots + 64, 2), np.int32)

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
        features, results = self.chooser.choose(batch, members, ties)

        weights = self.tree.weighted_n_node_samples[batch.first_node + members]
        needed = np.maximum(plan.min_total_gain, plan.min_node_gain * weights) - ties
        if (
            self.chooser.rules.criterion == ERROR
        ):  # it is flat almost everywhere, so a gain of 0 is no guide
            needed = np.maximum(needed, ties)
        worthy = results[:, GAIN] >= needed
        return Splits(batch, members[worthy], features[worthy], results[worthy])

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

    def _arrays(self) -> list[NDArray[Any]]:
        return [*self.tree, self.flanks]

    def _resize(self, n_nodes: int) -> None:
        for array in self._arrays():  # in place; no view of them outlives a step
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
