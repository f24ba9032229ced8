"""The rows of several nodes, and dealing them out to children."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mlbook._compile import inlined, kernel, signed
from mlbook._typing import Floats, Ints
from mlbook.tree._purity import WEIGHT
from mlbook.tree._ranks import Ranks
from mlbook.tree._sorting import POSITION, SHIFT
from mlbook.tree._splits import CUT, GAP_BRANCH
from mlbook.tree._structure import ALL_BRANCHES, EQUALS, MULTIWAY, THRESHOLD, Tree

SHARED = -1
NO_ROW = -1
LAST_KEY = 2**63 - 1


class Batch(NamedTuple):
    """Nodes with consecutive numbers. The m-th holds ``rows[offsets[m]:offsets[m + 1]]``."""

    first_node: int
    depth: int
    offsets: Ints
    rows: NDArray[np.uint32]
    shares: Floats  # how many times each row counts: a part of it, or its copies in a bootstrap
    entries: Floats = np.empty((0, 4))  # one for each row, while the nodes are being split

    def pieces(self, most_nodes: int, most_rows: int) -> Iterator["Batch"]:
        """The same nodes in smaller batches. No node has more than `most_rows`."""
        offsets, first = self.offsets, 0
        while first < len(offsets) - 1:
            fitting = int(offsets.searchsorted(offsets[first] + most_rows, "right")) - 1
            last = min(first + most_nodes, fitting)
            span = slice(offsets[first], offsets[last])
            cut = offsets[first : last + 1] - span.start
            parts = self.rows[span], self.shares[span], self.entries[span]
            yield Batch(self.first_node + first, self.depth, cut, *parts)
            first = last


class Children(NamedTuple):
    """What `assign_children` finds out about a batch's children, numbered from 0."""

    of_entry: NDArray[np.int32]  # or SHARED
    sizes: Ints
    weights: Floats  # of the entries that are not shared
    categories: NDArray[np.int32]
    child_of_rank: NDArray[np.int32]  # working space: all zero between nodes


@inlined
def list_categories(
    ranks: NDArray[np.uint32], rows: NDArray[np.uint32], gap: int, first: int, children: Children
) -> int:
    """Give each category that is present a child, in order. Return how many there are."""
    low, high, child = gap, 0, first
    for row in rows:
        rank = signed(ranks[row])
        if rank != gap:
            children.child_of_rank[rank] = 1
            low, high = min(low, rank), max(high, rank)
    for rank in range(low, high + 1):
        if children.child_of_rank[rank]:
            children.child_of_rank[rank], children.categories[child] = child, rank
            child += 1
    return child - first


@kernel
def assign_children(
    data: Ranks,
    batch: Batch,
    members: Ints,
    features: Ints,
    results: Floats,
    share_gaps: bool,
    first_child: int,
    tree: Tree,
    flanks: NDArray[np.int32],
    children: Children,
) -> int:
    """Record the chosen splits and send each entry to a child. Return the number of children.

    A node's flanks are the two rows between whose values its threshold will lie.
    """
    first = 0
    for s in range(len(members)):
        node, j, cut = batch.first_node + members[s], features[s], int(results[s, CUT])
        start, stop = batch.offsets[members[s]], batch.offsets[members[s] + 1]
        ranks, gap, kind = data.ranks[j], data.gap_rank[j], data.kind[j]
        gap_branch = int(results[s, GAP_BRANCH])
        if kind == EQUALS and cut == gap:  # "is it a gap?" is a threshold above every value
            kind, cut = THRESHOLD, gap - 1
        n = 2
        if kind == MULTIWAY:
            n = list_categories(ranks, batch.rows[start:stop], gap, first, children)
        n_gaps, below, above = 0, -1, LAST_KEY
        for e in range(start, stop):  # a loop of its own, so that the waits for memory overlap
            children.of_entry[e] = ranks[batch.rows[e]]
        for e in range(start, stop):
            row, rank = batch.rows[e], signed(children.of_entry[e])
            if rank == gap:
                n_gaps += 1
                if share_gaps:
                    children.of_entry[e] = SHARED
                    continue
                child = first + gap_branch
            elif kind == MULTIWAY:
                child = int(children.child_of_rank[rank])
            else:
                branch = int((rank > cut) | ((kind == EQUALS) & (rank < cut)))
                child = first + branch
                key = rank << SHIFT | signed(row)
                # Arithmetic rules out the other side's keys: a branch here would be a coin toss.
                below, above = max(below, key | -branch), min(above, key | (1 - branch) * LAST_KEY)
            children.of_entry[e] = child
            children.sizes[child] += 1
            children.weights[child] += batch.entries[e, WEIGHT]
        for child in range(first, first + n):
            children.sizes[child] += n_gaps * share_gaps
            children.child_of_rank[children.categories[child]] = 0
        if share_gaps:
            gap_branch = ALL_BRANCHES
        elif n_gaps == 0 and kind == THRESHOLD:  # with nothing to learn from, follow the crowd
            gap_branch = int(children.weights[first + 1] >= children.weights[first])
        tree.kind[node], tree.feature[node], tree.gap_branch[node] = kind, j, gap_branch
        tree.first_child[node], tree.n_children[node] = first_child + first, n
        tree.threshold[node] = cut
        if kind == THRESHOLD:
            flanks[node, 0] = below & POSITION
            flanks[node, 1] = above & POSITION if above < LAST_KEY else NO_ROW
        first += n
    return first


@inlined
def append(batch: Batch, e: int, share: float, out: Batch, free: Ints, child: int) -> None:
    place = free[child]
    out.rows[place], out.shares[place] = batch.rows[e], share * batch.shares[e]
    free[child] = place + 1


@kernel
def deal_rows(batch: Batch, members: Ints, tree: Tree, children: Children, out: Batch) -> None:
    """Copy each entry to its child. A shared one goes to all, in proportion to their weights."""
    free = children.sizes
    for child in range(len(out.offsets) - 1):
        free[child] = out.offsets[child]
    for m in members:
        first = tree.first_child[batch.first_node + m] - out.first_node
        last, known = first + tree.n_children[batch.first_node + m], 0.0
        for child in range(first, last):
            known += children.weights[child]
        for e in range(batch.offsets[m], batch.offsets[m + 1]):
            if children.of_entry[e] != SHARED:
                append(batch, e, 1.0, out, free, children.of_entry[e])
            else:
                for child in range(first, last):
                    append(batch, e, children.weights[child] / known, out, free, child)
