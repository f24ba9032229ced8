"""Grow a tree. Python decides what happens to whole batches of nodes; kernels touch the rows."""

import copy
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mlbook._threads import blocks, count_threads, run_all
from mlbook._typing import Floats, Ints
from mlbook.tree._batch import NO_ROW, Batch, Children, assign_children, deal_rows
from mlbook.tree._best_first import Shortlist
from mlbook.tree._choose import MOST_PAIRS, Chooser
from mlbook.tree._grove import resize, separate
from mlbook.tree._impurity import entropy_of_shares, error_of_shares, gini_of_shares
from mlbook.tree._plan import Plan
from mlbook.tree._purity import TIE
from mlbook.tree._ranks import Ranks, cut_between
from mlbook.tree._splits import GAIN
from mlbook.tree._structure import LEAF, NO_FEATURE, THRESHOLD, Tree
from mlbook.tree._summaries import (
    Source,
    summarise_gradients,
    summarise_labels,
    summarise_numbers,
)

# How each criterion describes a node, and the impurity of class shares if it holds those.
CRITERIA: dict[str, Any] = {
    "gini": (summarise_labels, gini_of_shares),
    "entropy": (summarise_labels, entropy_of_shares),
    "log_loss": (summarise_labels, entropy_of_shares),
    "error": (summarise_labels, error_of_shares),
    "squared_error": (summarise_numbers, None),
    "newton": (summarise_gradients, None),
}
# A batch of this many rows of features is cut into about N_SHARES groups of subtrees.
WORTH_SHARING, N_SHARES = 500_000, 3
# The squares and fractions of a weight this far below the largest would underflow.
NEGLIGIBLE = 1e-100
# Sharing out gaps may multiply the rows in memory tenfold, or up to this many.
MOST_PARTS = 20_000_000
FEW_ROWS = 2**14  # a batch of these is not worth cutting up


class Splits(NamedTuple):
    """The nodes of a batch that are worth splitting, and how."""

    batch: Batch
    members: Ints  # positions in the batch
    features: Ints
    results: Floats


class Problem(NamedTuple):
    """All that a tree is grown from. Ensembles prepare it once, for all their trees."""

    X: NDArray[Any]  # encoded; thresholds are read from it
    names: list[str]
    data: Ranks
    y: NDArray[Any]
    weights: Floats
    n_values: int
    plan: Plan


def grow(problem: Problem, rng: Any, rows: Ints | None = None, n_jobs: int | None = None) -> Tree:
    """One tree, on these rows or on all of some weight. The threads share its features."""
    rows = heavy_rows(problem.weights) if rows is None else rows
    pending = [_roots(problem, [len(rows)], rows.astype(np.uint32), np.ones(len(rows)))]
    return Grower(problem, rng, n_jobs, may_share=True).grow(pending)


def grow_samples(problem: Problem, rng: Any, samples: Iterable[Floats]) -> list[Tree]:
    """A tree for each sample, which says how many times each row counts. One thread does it all.

    The trees grow side by side, so that small ones share the cost of each step in Python.
    """
    trees = []
    for team in [samples] if problem.plan.max_leaves is None else ([one] for one in samples):
        pending = [_sampled_roots(problem, team)]
        n_roots = len(pending[0].offsets) - 1
        trees += separate(Grower(problem, rng, 1, may_share=False).grow(pending), n_roots)
    return trees


def _sampled_roots(problem: Problem, samples: Iterable[Floats]) -> Batch:
    rows, shares = [], []
    for sample in samples:
        rows.append(heavy_rows(problem.weights * sample).astype(np.uint32))
        shares.append(sample.take(rows[-1]))
    return _roots(problem, list(map(len, rows)), np.concatenate(rows), np.concatenate(shares))


def _roots(problem: Problem, sizes: list[int], rows: NDArray[np.uint32], shares: Floats) -> Batch:
    constant = np.zeros((len(sizes), len(problem.data.ranks)), bool)
    return Batch(0, 0, np.array([0, *accumulate(sizes)]), rows, shares, constant)


def heavy_rows(weights: Floats) -> Ints:
    """The rows whose weight counts."""
    return np.flatnonzero(weights > NEGLIGIBLE * weights.max())


class Grower:
    """The state of a growing tree, or of several whose roots come first."""

    tree: Tree
    n_nodes: int
    flanks: NDArray[np.int32]

    def __init__(self, problem: Problem, rng: Any, n_jobs: int | None, may_share: bool) -> None:
        self.problem, self.plan, self.may_share = problem, problem.plan, may_share
        self.shortlist = None
        if n_leaves := self.plan.max_leaves:
            self.shortlist, self.may_share = Shortlist(n_leaves), False
            self.plan = replace(self.plan, max_depth=min(self.plan.max_depth, n_leaves - 1))
        self.summarise, self.impurity = CRITERIA[self.plan.criterion]
        self.chooser = Chooser(problem.data, self.plan, problem.n_values, rng, n_jobs)

    def grow(self, pending: list[Batch]) -> Tree:
        """Grow from the one batch in the list, which is dropped once it is divided."""
        self.most_rows = max(len(self.problem.y), len(pending[0].rows), FEW_ROWS)
        self._start(len(pending[0].offsets) - 1)
        for _ in self._grow_levels(pending):
            pass
        return self.shortlist.trim(self._finish()) if self.shortlist else self._finish()

    def _grow_levels(self, pending: list[Batch]) -> Iterator[None]:
        n_candidates = self.chooser.n_candidates
        while pending:
            batch = pending.pop()
            is_large = self.may_share and len(batch.rows) * n_candidates >= WORTH_SHARING
            is_early = batch.depth + 2 < self.plan.max_depth
            if (
                is_large
                and is_early
                and np.diff(batch.offsets).max() <= len(batch.rows) // N_SHARES
            ):
                self._grow_apart(batch)
                continue
            splits = self._find_splits(batch)
            if len(splits.members):
                # Pieces bound the memory, even when gaps multiply the rows.
                pending += self._divide(splits).pieces(
                    1 + MOST_PAIRS // n_candidates, self.most_rows
                )
            del splits  # and its entries
            yield

    def _grow_apart(self, batch: Batch) -> None:
        """Give each thread whole subtrees, so that none waits for another at every level.

        The shares do not depend on the number of threads, so neither does the tree.
        """
        shares = list(batch.pieces(len(batch.offsets), len(batch.rows) // N_SHARES))
        shares.sort(key=lambda share: -len(share.rows))
        growers = [copy.copy(self) for _ in shares]
        for grower, share in zip(growers, shares, strict=True):
            grower._start(len(share.offsets) - 1)
            grower.chooser, grower.may_share = self.chooser.for_one_thread(), False
        run_all(
            lambda i: growers[i]._grow_levels([shares[i]._replace(first_node=0)]),
            range(len(shares)),
            count_threads(self.chooser.n_jobs, np.inf),
            blas=False,
        )
        for share in shares:
            self._graft(growers.pop(0), share.first_node, len(share.offsets) - 1)

    def _graft(self, other: "Grower", first_root: int, n_roots: int) -> None:
        """Put another grower's first nodes in place of some of ours, and its others at the end."""
        roots, shift = slice(first_root, first_root + n_roots), self.n_nodes - n_roots
        other._resize(other.n_nodes)
        other.tree.category[:n_roots] = self.tree.category[roots]
        other.tree.first_child[other.tree.kind != LEAF] += shift
        self._resize(shift + other.n_nodes)
        for ours, theirs in zip(self._arrays(), other._arrays(), strict=True):
            ours[roots], ours[self.n_nodes :] = theirs[:n_roots], theirs[n_roots : other.n_nodes]
        self.n_nodes = shift + other.n_nodes

    def _start(self, n_roots: int) -> None:
        self.tree, self.n_nodes = Tree.of_leaves(n_roots + 64, self.problem.n_values), n_roots
        self.flanks = np.zeros((n_roots + 64, 2), np.int32)

    def _find_splits(self, batch: Batch) -> Splits:
        """Describe the batch's nodes as leaves, then choose a split for those that may have one."""
        plan, n_nodes = self.plan, len(batch.offsets) - 1
        scales = np.empty(n_nodes)
        batch = Batch(*batch[:-1], np.empty((len(batch.rows), 4)))
        source = Source(self.problem.y, self.problem.weights, plan.share_gaps)
        self.summarise(batch, source, self.chooser.rules, self.tree, scales)
        counts = self.tree.n_node_samples[batch.first_node : batch.first_node + n_nodes]
        fewest = max(plan.min_split, 2 * plan.min_leaf) - 1e-9
        (members,) = np.nonzero((scales > 0) & (counts >= fewest))
        if not (len(members) and batch.depth < plan.max_depth):
            return Splits(batch, members[:0], members[:0], np.empty((0, 4)))
        ties = TIE * scales[members]
        features, results = self.chooser.choose(batch, members, ties)

        weights = self.tree.weighted_n_node_samples[batch.first_node + members]
        needed = np.maximum(plan.min_total_gain, plan.min_node_gain * weights) - ties
        # The error is flat almost everywhere, and a boosted tree can leave XOR to the next.
        if plan.criterion in ("error", "newton"):
            needed = np.maximum(needed, ties)
        (worthy,) = np.nonzero(results[:, GAIN] >= needed)
        if self.shortlist:
            nodes = batch.first_node + members[worthy]
            worthy = worthy[self.shortlist.admit(nodes, results[worthy, GAIN])]
        return Splits(batch, members[worthy], features[worthy], results[worthy])

    def _divide(self, splits: Splits) -> Batch:
        """Make the splits, and return the children."""
        batch, first, data = splits.batch, self.n_nodes, self.problem.data
        most = 2 * len(splits.members) if not self.plan.share_gaps else len(batch.rows)
        children = Children(
            of_entry=np.empty(len(batch.rows), np.int32),
            sizes=np.zeros(most, np.intp),
            weights=np.zeros(most),
            categories=np.zeros(most, np.int32),
            branch_of_rank=np.zeros(
                data.gap_rank.max() + 1 if self.plan.share_gaps else 1,
                np.int32,
            ),
        )
        n = assign_children(
            data, *splits, self.plan.share_gaps or None, first, self.tree, self.flanks, children
        )
        resize([batch.entries], 0)  # done with, and larger than all that the children need
        self.n_nodes += n
        if self.n_nodes > self.tree.node_count:
            self._resize(self.n_nodes * 5 // 4)
        self.tree.category[first : self.n_nodes] = children.categories[:n]
        offsets = np.zeros(n + 1, np.intp)
        children.sizes[:n].cumsum(out=offsets[1:])
        size = offsets[-1]
        if size > max(MOST_PARTS, 10 * self.most_rows):
            widest = self.tree.n_children[batch.first_node + splits.members].argmax()
            name = self.problem.names[splits.features[widest]]
            raise ValueError(
                f"Column {name!r} has too many categories for its gaps to be shared among them. "
                "Merge the rare ones, or fill the gaps with a name."
            )
        parents = splits.members.repeat(self.tree.n_children[batch.first_node + splits.members])
        parts = np.empty(size, np.uint32), np.empty(size), batch.constant.take(parents, axis=0)
        out = Batch(first, batch.depth + 1, offsets, *parts)
        deal_rows(batch, splits.members, self.tree, children, out)
        return out

    def _arrays(self) -> list[NDArray[Any]]:
        return [*self.tree, self.flanks]

    def _resize(self, n_nodes: int) -> None:
        resize(self._arrays(), n_nodes)  # no view of them outlives a step

    def _finish(self) -> Tree:
        self._resize(self.n_nodes)
        tree = self.tree
        if self.impurity:
            for block in blocks(self.n_nodes, 1 + 2**16 // tree.value.shape[1]):
                tree.impurity[block] = self.impurity(tree.value[block])
        tree.feature[tree.kind == LEAF] = NO_FEATURE
        (nodes,) = np.nonzero(tree.kind == THRESHOLD)
        for some in (nodes[block] for block in blocks(len(nodes) or 1, 2**14)):  # to save memory
            low, high = self.problem.X[self.flanks[some].T, tree.feature[some]].astype(np.float64)
            high[self.flanks[some, 1] == NO_ROW] = np.inf  # every known value goes left
            tree.threshold[some] = cuts = cut_between(low, high)
            tree.margin[some] = cuts - low
        return tree
