"""The rows of several nodes, and dealing them out to children."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mlbook._compile import inlined, kernel, signed, unsigned
from mlbook._instructions import keep_loops_short
from mlbook._typing import Floats, Ints
from mlbook.tree._purity import WEIGHT
from mlbook.tree._ranks import Ranks
from mlbook.tree._sorting import POSITION, SHIFT
from mlbook.tree._splits import CUT, GAP_BRANCH
from mlbook.tree._structure import ALL_BRANCHES, EQUALS, MULTIWAY, THRESHOLD, Tree

Branches = NDArray[np.int32]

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
    constant: NDArray[np.bool_]  # [m, j]: column j is known to have one value in the m-th node
    entries: Floats = np.empty((0, 4))  # one for each row, while the nodes are being split

    def pieces(self, most_nodes: int, most_rows: int) -> Iterator["Batch"]:
        """The same nodes in smaller batches. No node has more than `most_rows`."""
        offsets, first = self.offsets, 0
        while first < len(offsets) - 1:
            fitting = int(offsets.searchsorted(offsets[first] + most_rows, "right")) - 1
            last = min(first + most_nodes, fitting)
            span = slice(offsets[first], offsets[last])
            cut = offsets[first : last + 1] - span.start
            parts = self.rows[span], self.shares[span], self.constant[first:last]
            yield Batch(self.first_node + first, self.depth, cut, *parts)
            first = last


class Children(NamedTuple):
    """What `assign_children` finds out about a batch's children, numbered from 0."""

    of_entry: Branches  # counted within the entry's own node, or SHARED
    sizes: Ints
    weights: Floats  # of the entries that are not shared
    categories: NDArray[np.int32]
    branch_of_rank: NDArray[np.int32]  # working space: all zero between nodes


@inlined
def send_by_category(
    sent: Branches, entries: Floats, gap: int, first: int, children: Children
) -> tuple[int, int]:
    """Turn ranks into branches, one for each category that is present. Count them, and the gaps."""
    low, high, n, n_gaps = gap, 0, 0, 0
    for rank in sent:
        if rank != gap:
            children.branch_of_rank[rank] = 1
            low, high = min(low, rank), max(high, rank)
    for rank in range(low, high + 1):
        if children.branch_of_rank[rank]:
            children.branch_of_rank[rank], children.categories[first + n] = n, rank
            n += 1
    for e in range(len(sent)):
        if sent[e] == gap:
            sent[e], n_gaps = SHARED, n_gaps + 1
        else:
            sent[e] = branch = children.branch_of_rank[sent[e]]
            children.sizes[first + branch] += 1
            children.weights[first + branch] += entries[e, WEIGHT]
    for child in range(first, first + n):
        children.branch_of_rank[children.categories[child]] = 0
    return n, n_gaps


@inlined
def send_in_two(
    sent: Branches,
    entries: Floats,
    lowest: int,
    highest: int,
    gap: int,
    for_gaps: int,
    first: int,
    children: Children,
) -> int:
    """Turn the ranks in this range into branch 0, and the others into 1. Count the gaps."""
    n_gaps = n_left = n_right = 0
    for e in range(len(sent)):
        rank = sent[e]
        branch = for_gaps if rank == gap else int((rank < lowest) | (rank > highest))
        sent[e], n_gaps = branch, n_gaps + int(rank == gap)
        n_left, n_right = n_left + int(branch == 0), n_right + int(branch == 1)
    children.sizes[first], children.sizes[first + 1] = n_left, n_right
    left = right = 0.0
    for e in range(len(sent)):
        left += entries[e, WEIGHT] * (sent[e] == 0)
        right += entries[e, WEIGHT] * (sent[e] == 1)
    children.weights[first], children.weights[first + 1] = left, right
    return n_gaps


@inlined
def find_flanks(ranks: Branches, rows: NDArray[np.uint32], cut: int, gap: int) -> tuple[int, int]:
    """The two rows between whose values a threshold will lie."""
    below, above = -1, LAST_KEY
    for e in range(len(ranks)):
        key, is_above = signed(ranks[e]) << SHIFT | signed(rows[e]), int(ranks[e] > cut)
        # Arithmetic rules out the other side's keys: a branch here would be a coin toss.
        below, above = max(below, key | -is_above), min(above, key | (1 - is_above) * LAST_KEY)
    return below & POSITION, above & POSITION if above >> SHIFT < gap else NO_ROW


@kernel
def assign_children(
    data: Ranks,
    batch: Batch,
    members: Ints,
    features: Ints,
    results: Floats,
    share_gaps: bool | None,
    first_child: int,
    tree: Tree,
    flanks: NDArray[np.int32],
    children: Children,
) -> int:
    """Record the chosen splits and send each entry to a child. Return the number of children.

    Only trees that share gaps have multiway splits. For the others that code is not compiled.
    """
    keep_loops_short()
    first = 0
    for s in range(len(members)):
        node, j, cut = batch.first_node + members[s], features[s], int(results[s, CUT])
        start, stop = batch.offsets[members[s]], batch.offsets[members[s] + 1]
        ranks, gap, kind = data.ranks[j], data.gap_rank[j], data.kind[j]
        gap_branch = int(results[s, GAP_BRANCH])
        if kind == EQUALS and cut == gap:  # "is it a gap?" is a threshold above every value
            kind, cut = THRESHOLD, gap - 1
        rows, entries = batch.rows[start:stop], batch.entries[start:stop]
        sent = children.of_entry[start:stop]
        for e in range(len(rows)):  # a loop of its own, so that the waits for memory overlap
            sent[e] = ranks[rows[e]]
        n, for_gaps = 2, SHARED if share_gaps is not None else gap_branch
        if share_gaps is not None and kind == MULTIWAY:
            n, n_gaps = send_by_category(sent, entries, gap, first, children)
        else:
            if kind == THRESHOLD:
                flanks[node, 0], flanks[node, 1] = find_flanks(sent, rows, cut, gap)
            lowest = cut if kind == EQUALS else 0
            n_gaps = send_in_two(sent, entries, lowest, cut, gap, for_gaps, first, children)
        if share_gaps is not None:
            for child in range(first, first + n):
                children.sizes[child] += n_gaps
            gap_branch = ALL_BRANCHES
        elif n_gaps == 0 and kind == THRESHOLD:  # with nothing to learn from, follow the crowd
            gap_branch = int(children.weights[first + 1] >= children.weights[first])
        tree.kind[node], tree.feature[node], tree.gap_branch[node] = kind, j, gap_branch
        tree.first_child[node], tree.n_children[node] = first_child + first, n
        tree.threshold[node] = cut
        first += n
    return first


@kernel
def deal_rows(batch: Batch, members: Ints, tree: Tree, children: Children, out: Batch) -> None:
    """Copy each entry to its child. A shared one goes to all, in proportion to their weights."""
    keep_loops_short()
    for child in range(len(out.offsets) - 1):
        children.sizes[child] = out.offsets[child]
    for m in members:
        first = tree.first_child[batch.first_node + m] - out.first_node
        free, known = children.sizes[first : first + tree.n_children[batch.first_node + m]], 0.0
        for branch in range(len(free)):
            known += children.weights[first + branch]
        for e in range(unsigned(batch.offsets[m]), unsigned(batch.offsets[m + 1])):
            row, share, sent = batch.rows[e], batch.shares[e], children.of_entry[e]
            if sent != SHARED:
                append(row, share, out, free, unsigned(sent))
            else:
                for branch in range(len(free)):
                    part = children.weights[first + branch] / known
                    append(row, part * share, out, free, unsigned(branch))


@inlined
def append(row: int, share: float, out: Batch, free: Ints, branch: int) -> None:
    place = free[branch]
    out.rows[unsigned(place)], out.shares[unsigned(place)], free[branch] = row, share, place + 1
