"""The loops of a second-order tree on binned data.

A gradient and its second derivative travel as one complex number g + hi, only because that adds
and subtracts them together.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mlbook._compile import inlined, kernel, rough_kernel, signed, subroutine, unsigned
from mlbook._instructions import add_pair, prefetch
from mlbook._typing import Floats, Ints
from mlbook.tree._bins import MOST_BINS, Bins
from mlbook.tree._purity import leaf_score, leaf_value
from mlbook.tree._structure import EQUALS, LEAF, THRESHOLD, Tree

Pairs = NDArray[np.complex128]
Rows = NDArray[np.uint32]

# The room for one feature's histogram. The padding keeps features out of each other's cache sets.
STRIDE = MOST_BINS + 4
# Subtraction loses digits, so scores that agree to this share are tied.
TIE = 1e-9
AHEAD = 16
# The columns of a place: a node's rows, its parent's position in the batch above, and its split.
START, STOP, DEPTH, PARENT, CUT = range(5)
# The columns of a result: the children's summed scores, the split, and the sums on its left.
SCORE, BIN, GAP_BRANCH, LEFT_G, LEFT_H = range(5)


class Limits(NamedTuple):
    l1: float
    l2: float
    min_weight: float
    min_gain: float


@inlined
def fill_histograms(by_row: NDArray[np.uint8], rows: Rows, pairs: Pairs, histograms: Pairs) -> None:
    """Add each row's pair to its bin, in each feature of a group."""
    width = by_row.shape[1]
    for e in range(len(rows)):
        later = rows[unsigned(min(e + AHEAD, len(rows) - 1))]
        prefetch(by_row, later * width)
        prefetch(pairs, later)
        row = rows[e]
        pair = pairs[row]
        for k in range(width):
            add_pair(histograms, k * STRIDE + signed(by_row[row, k]), pair)


@subroutine
def split_score(left: complex, right: complex, limits: Limits) -> float:
    """The two children's scores, or -1 if one of them is too light."""
    score = leaf_score(left.real, left.imag, limits.l1, limits.l2)
    score += leaf_score(right.real, right.imag, limits.l1, limits.l2)
    return score if (left.imag >= limits.min_weight) & (right.imag >= limits.min_weight) else -1.0


@inlined
def best_bin(sums: Pairs, limits: Limits, scores: Floats, result: Floats) -> None:
    """Try every threshold, with the gaps on each side. `sums` are running sums, gaps last."""
    total, gaps = sums[-1], sums[-1] - sums[-2]
    for gap_branch in range(1, -1, -1):
        joining, best = gaps if gap_branch == 0 else 0j, -1.0
        for b in range(len(sums) - 1):
            left = sums[b] + joining
            scores[b] = split_score(left, total - left, limits)
        for b in range(len(sums) - 1):  # apart, so that the loop above scores several bins at once
            best = max(best, scores[b])
        if best > result[SCORE] + TIE * abs(best):
            b = 0
            while scores[b] < best * (1 - TIE):
                b += 1
            note(result, best, b, gap_branch, sums[b] + joining)
        if gaps == 0:
            break


@inlined
def best_category(sums: Pairs, limits: Limits, result: Floats) -> None:
    """Try each category against the rest. The gaps count as one, and the rare ones as none."""
    for b in range(1, len(sums)):
        left = sums[b] - sums[b - 1]
        score = split_score(left, sums[-1] - left, limits)
        if score > result[SCORE] + TIE * abs(score):
            note(result, score, b, 1, left)


@inlined
def note(result: Floats, score: float, b: int, gap_branch: int, left: complex) -> None:
    result[SCORE], result[BIN], result[GAP_BRANCH] = score, b, gap_branch
    result[LEFT_G], result[LEFT_H] = left.real, left.imag


@rough_kernel
def search_group(
    bins: Bins,
    group: int,
    rows: Rows,
    pairs: Pairs,
    places: Ints,
    above: Pairs,
    sums: Pairs,
    wanted: NDArray[np.bool_],
    limits: Limits,
    scores: Floats,
    results: Floats,
) -> None:
    """Fill results[j, m] for a group of features, and for a root or for pairs of siblings.

    Only the smaller sibling's rows are read: the other has its parent's sums less those.
    If `sums` has room for just one pair, each pair uses it in turn.
    """
    width = bins.by_row.shape[2]
    first, last = group * width, min((group + 1) * width, len(bins.kind))
    for m in range(0, len(places), 2):
        small = large = m
        if len(places) > 1:
            sizes = places[m, STOP] - places[m, START], places[m + 1, STOP] - places[m + 1, START]
            small, large = (m, m + 1) if sizes[0] <= sizes[1] else (m + 1, m)
        built, rest = sums[small % len(sums)], sums[large % len(sums)]
        parent = above[places[m, PARENT]]
        for j in range(first, last):
            for b in range(bins.gap_bin[j] + 1):
                built[unsigned(j * STRIDE + b)] = 0
        here = rows[places[small, START] : places[small, STOP]]
        fill_histograms(bins.by_row[group], here, pairs, built[first * STRIDE :])
        for j in range(first, last):
            start, n, so_far = j * STRIDE, bins.gap_bin[j] + 1, 0j
            for b in range(n):
                built[unsigned(start + b)] = so_far = so_far + built[unsigned(start + b)]
            for b in range(n if large != small else 0):
                rest[unsigned(start + b)] = parent[unsigned(start + b)] - built[unsigned(start + b)]
            for node in range(m, min(m + 2, len(places))):
                result, running = results[j, node], sums[node % len(sums), start : start + n]
                result[SCORE] = 0.0
                if running[-1].imag < 2 * limits.min_weight or not wanted[node % len(wanted), j]:
                    continue
                if bins.kind[j] == THRESHOLD:
                    best_bin(running, limits, scores, result)
                elif bins.kind[j] == EQUALS:
                    best_category(running, limits, result)


@subroutine
def describe(tree: Tree, totals: Pairs, node: int, total: complex, limits: Limits) -> None:
    """Make a node a leaf with these sums."""
    G, H = total.real, total.imag
    totals[node], tree.weighted_n_node_samples[node] = total, H
    tree.value[node, 0] = leaf_value(G, H, limits.l1, limits.l2)
    tree.impurity[node] = -leaf_score(G, H, limits.l1, limits.l2) / H
    tree.feature[node] = -1


@kernel
def record_splits(
    bins: Bins,
    results: Floats,
    first_node: int,
    n_nodes: int,
    limits: Limits,
    tree: Tree,
    totals: Pairs,
    places: Ints,
) -> int:
    """Make each node's best split, if it gains enough. Return the tree's new number of nodes."""
    for m in range(results.shape[1]):
        node, j = first_node + m, 0
        if node == 0:
            describe(tree, totals, 0, totals[0], limits)
        for other in range(len(results)):
            if results[other, m, SCORE] > results[j, m, SCORE] * (1 + TIE):
                j = other
        score, total = results[j, m, SCORE], totals[node]
        gain = score - leaf_score(total.real, total.imag, limits.l1, limits.l2)
        if gain <= TIE * score or gain < limits.min_gain:
            continue
        kind, cut, gap_branch = (
            bins.kind[j],
            int(results[j, m, BIN]),
            int(results[j, m, GAP_BRANCH]),
        )
        left = complex(results[j, m, LEFT_G], results[j, m, LEFT_H])
        tree.threshold[node], tree.margin[node] = bins.cuts[j, cut], bins.margins[j, cut]
        if cut == bins.gap_bin[j]:  # "is it a gap?" is a threshold above every value
            kind, cut, left, tree.threshold[node] = THRESHOLD, cut - 1, total - left, math.inf
        tree.kind[node], tree.feature[node], tree.gap_branch[node] = kind, j, gap_branch
        tree.first_child[node], tree.n_children[node], places[node, CUT] = n_nodes, 2, cut
        for side in (left, total - left):
            describe(tree, totals, n_nodes, side, limits)
            places[n_nodes, DEPTH], places[n_nodes, PARENT] = places[node, DEPTH] + 1, m
            n_nodes += 1
    return n_nodes


@kernel
def partition(
    bins: Bins, tree: Tree, places: Ints, first: int, last: int, rows: Rows, out: Rows
) -> None:
    """Deal the nodes' rows to the two ends of the same span in `out`."""
    for node in range(first, last):
        if tree.kind[node] == LEAF:
            continue
        j, child, cut = tree.feature[node], tree.first_child[node], places[node, CUT]
        column, gap, start, stop = (
            bins.by_column[j],
            bins.gap_bin[j],
            places[node, START],
            places[node, STOP],
        )
        lowest = cut if tree.kind[node] == EQUALS else 0
        also = gap if tree.gap_branch[node] == 0 else -1
        low, high, n_gaps = start, stop - 1, 0
        for e in range(stop - start):
            row = rows[unsigned(start + e)]
            b = signed(column[row])
            goes_left = int((lowest <= b) & (b <= cut) | (b == also))
            out[unsigned(low)] = out[unsigned(high)] = row  # cheaper than guessing which
            low, high, n_gaps = low + goes_left, high - 1 + goes_left, n_gaps + int(b == gap)
        places[child, START], places[child, STOP] = start, low
        places[child + 1, START], places[child + 1, STOP] = low, stop
        if n_gaps == 0 and tree.kind[node] == THRESHOLD:  # nothing to learn from: follow the crowd
            weights = tree.weighted_n_node_samples
            tree.gap_branch[node] = weights[child + 1] >= weights[child]


@kernel
def add_leaf_values(tree: Tree, places: Ints, rows: Rows, rate: float, f: Floats) -> None:
    """Add to the scores of the rows that the tree grew on, without walking them down it."""
    for node in range(len(tree.kind)):
        if tree.kind[node] == LEAF:
            step, here = rate * tree.value[node, 0], rows[places[node, DEPTH] % 2]
            for e in range(places[node, START], places[node, STOP]):
                f[here[unsigned(e)]] += step
