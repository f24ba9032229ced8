"""The tasks that grow a second-order tree on binned data.

The rows are cut into *shards*, each of which is dealt out to the nodes by itself. So a node has a
span of rows in every shard.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mlbook._compile import inlined, signed, subroutine, unsigned
from mlbook._lanes import WIDTH
from mlbook._team import atomic_add
from mlbook._typing import Floats, Ints
from mlbook.tree._bins import Bins
from mlbook.tree._histograms import (
    BIN,
    GAP_BRANCH,
    LEFT_G,
    LEFT_H,
    SCORE,
    STRIDE,
    TIE,
    Limits,
    Pairs,
    Rows,
    best_bin,
    best_category,
    clear,
    combine,
    fill_by_pattern,
    fill_sheet,
)
from mlbook.tree._purity import leaf_score, leaf_value
from mlbook.tree._structure import EQUALS, LEAF, THRESHOLD, Tree

# A sum below this share of the root's could be nothing but the rounding of a subtraction.
NOISE = 1e-11
# The columns of a place: a node's first sheet, its parent's, its split, and the gaps that it met.
SHEET, PARENT_SHEET, CUT, N_GAPS = range(4)


class Order(NamedTuple):
    """What one tree is made from."""

    pairs: Pairs
    limits: Limits
    max_depth: float
    wanted: NDArray[np.bool_]  # the features of all nodes, or of each in the next batch
    draws: bool  # whether they differ from node to node
    f: Floats  # gets the leaves' values times `rate`, unless that is 0
    rate: float


class Nodes(NamedTuple):
    """What a growing tree keeps for each node, besides the `Tree`."""

    totals: Pairs
    places: Ints
    spans: NDArray[np.uint32]  # (n_nodes, n_shards, 2): a start and a stop


class Space(NamedTuple):
    """Working space that the threads share."""

    rows: Rows  # the root's, and two lists between which the depths deal them
    sheets: Pairs
    floats: Floats  # the same memory
    results: Floats  # for each node of the batch, and each feature


@inlined
def rows_at(space: Space, depth: int) -> Rows:
    return space.rows[0 if depth == 0 else 1 + depth % 2]


@inlined
def fill_histograms(
    bins: Bins,
    group: int,
    rows: Rows,
    spans: NDArray[Any],
    pairs: Pairs,
    space: Space,
    sheet: int,
    spare: int,
) -> None:
    """Make a sheet from the rows in some spans. The `spare` sheet may be overwritten."""
    width = bins.by_row.shape[2]
    gap_bins = bins.gap_bin[group * width : (group + 1) * width]
    clear(space.floats[sheet], gap_bins)
    out, sums = space.sheets[sheet], space.sheets[spare]
    by_row, n = bins.by_row[group], len(gap_bins)
    if not fill_by_pattern(out, by_row, n, rows, spans, pairs, bins.bundles, group, sums):
        for shard in range(len(spans)):
            start, stop = signed(spans[shard, 0]), signed(spans[shard, 1])
            fill_sheet(out, by_row, n, rows, start, stop, pairs)


@inlined
def search_siblings(
    bins: Bins,
    group: int,
    family: tuple[int, int],
    sheets: tuple[int, int, int, int],
    first_node: int,
    order: Order,
    nodes: Nodes,
    space: Space,
    scores: Floats,
) -> None:
    """Find the best splits of two siblings, or of the root, on each feature of a group.

    The first sibling's histograms have been filled, in parts that lie on consecutive sheets. The
    second has its parent's sums less those.
    """
    width, (built, n_parts, own, rest) = bins.by_row.shape[2], sheets
    limits, wanted = order.limits, order.wanted
    floats, above = space.floats, nodes.places[family[0], PARENT_SHEET] + group
    for k in range(min(width, len(bins.kind) - group * width)):
        j, start, so_far = group * width + k, k * STRIDE, 0j
        n = bins.gap_bin[j] + 1
        for part in range(built + 1, built + n_parts):
            combine(floats[built], 1.0, floats[part], floats[built], k, n)
        for b in range(start, start + n + -n % (WIDTH // 2)):  # as far as `combine` goes
            so_far += space.sheets[unsigned(built), unsigned(b)]
            space.sheets[unsigned(own), unsigned(b)] = so_far
        if first_node > 0:
            combine(floats[above], -1.0, floats[own], floats[rest], k, n)
        elif j == 0:
            nodes.totals[0] = so_far
        root = nodes.totals[0] if first_node > 0 else so_far
        least = max(limits.min_weight, NOISE * root.imag)
        strict = Limits(limits.l1, limits.l2, least, limits.min_gain)
        for sibling in range(1 + (first_node > 0)):
            m = family[sibling] - first_node
            result, sums = space.results[m, j], space.sheets[rest if sibling else own, start:][:n]
            result[SCORE] = 0.0
            if sums[-1].imag < 2 * least or not wanted[m if len(wanted) > 1 else 0, j]:
                continue
            if bins.kind[j] == THRESHOLD:
                best_bin(sums, strict, scores, result)
            elif bins.kind[j] == EQUALS:
                best_category(sums, strict, result)


@subroutine
def describe(tree: Tree, totals: Pairs, node: int, total: complex, limits: Limits) -> None:
    """Make a node a leaf with these sums."""
    G, H = total.real, total.imag
    totals[node], tree.weighted_n_node_samples[node] = total, H
    tree.value[node, 0] = leaf_value(G, H, limits.l1, limits.l2)
    tree.impurity[node] = -leaf_score(G, H, limits.l1, limits.l2) / H
    tree.feature[node] = -1


@inlined
def record_split(
    bins: Bins, results: Floats, node: int, child: int, limits: Limits, tree: Tree, nodes: Nodes
) -> bool:
    """Make a node's best split, if it gains enough."""
    j, total = 0, nodes.totals[node]
    if node == 0:
        describe(tree, nodes.totals, node, total, limits)
    for other in range(len(results)):
        if results[other, SCORE] > results[j, SCORE] * (1 + TIE):
            j = other
    score = results[j, SCORE]
    gain = score - leaf_score(total.real, total.imag, limits.l1, limits.l2)
    if gain <= TIE * score or gain < limits.min_gain:
        return False
    kind, cut = bins.kind[j], int(results[j, BIN])
    left = complex(results[j, LEFT_G], results[j, LEFT_H])
    tree.threshold[node], tree.margin[node] = bins.cuts[j, cut], bins.margins[j, cut]
    if cut == bins.gap_bin[j]:  # "is it a gap?" is a threshold above every value
        kind, cut, left, tree.threshold[node] = THRESHOLD, cut - 1, total - left, math.inf
    tree.kind[node], tree.feature[node], tree.gap_branch[node] = kind, j, results[j, GAP_BRANCH]
    tree.first_child[node], tree.n_children[node] = child, 2
    nodes.places[node, CUT], nodes.places[node, N_GAPS] = cut, 0
    for side in range(2):
        describe(tree, nodes.totals, child + side, total - left if side else left, limits)
        nodes.places[child + side, PARENT_SHEET] = nodes.places[node, SHEET]
    return True


@inlined
def deal_span(
    bins: Bins,
    tree: Tree,
    nodes: Nodes,
    node: int,
    shard: int,
    rows: Rows,
    out: Rows,
    goes_left: Ints,
) -> None:
    """Deal a node's rows in one shard to the two ends of the same span in `out`."""
    j, child, cut = tree.feature[node], tree.first_child[node], nodes.places[node, CUT]
    column, gap, lowest = bins.by_column[j], bins.gap_bin[j], cut * (tree.kind[node] == EQUALS)
    start, stop = signed(nodes.spans[node, shard, 0]), signed(nodes.spans[node, shard, 1])
    for b in range(gap):
        goes_left[b] = (lowest <= b) & (b <= cut)
    goes_left[gap] = tree.gap_branch[node] == 0
    middle, last, n_gaps = start, stop - 1, 0
    for e in range(start, stop):
        row = rows[unsigned(e)]
        b = column[row]
        is_left = goes_left[b]
        out[unsigned(middle)] = out[unsigned(last)] = row  # cheaper than guessing which end
        middle, last, n_gaps = middle + is_left, last + is_left - 1, n_gaps + (b == gap)
    nodes.spans[child, shard, 0], nodes.spans[child, shard, 1] = start, middle
    nodes.spans[child + 1, shard, 0], nodes.spans[child + 1, shard, 1] = middle, stop
    if n_gaps:
        atomic_add(nodes.places[node], N_GAPS, n_gaps)


@inlined
def close_split(tree: Tree, nodes: Nodes, node: int) -> None:
    """Note what is known only when every shard has been dealt."""
    child, weights = tree.first_child[node], tree.weighted_n_node_samples
    for shard in range(nodes.spans.shape[1]):
        for side in range(child, child + 2):
            tree.n_node_samples[side] += nodes.spans[side, shard, 1] - nodes.spans[side, shard, 0]
    if nodes.places[node, N_GAPS] == 0 and tree.kind[node] == THRESHOLD:
        tree.gap_branch[node] = weights[child + 1] >= weights[child]  # follow the crowd


@subroutine
def add_steps(
    tree: Tree, nodes: Nodes, first: int, last: int, shard: int, rows: Rows, order: Order
) -> None:
    """Add to the scores of the rows in any leaves among these nodes, with no walk down the tree."""
    for node in range(first, last):
        if order.rate and tree.kind[node] == LEAF:
            step = order.rate * tree.value[node, 0]
            for e in range(nodes.spans[node, shard, 0], nodes.spans[node, shard, 1]):
                order.f[rows[e]] += step
