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
from mlbook._lanes import LANE_BYTES, choose, load, spread, store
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
AHEAD = 32
WIDTH = LANE_BYTES // 8
# The columns of a place: a node's rows, its parent's position in the batch above, and its split.
START, STOP, DEPTH, PARENT, CUT = range(5)
# The columns of a result: the children's summed scores, the split, and the sums on its left.
SCORE, BIN, GAP_BRANCH, LEFT_G, LEFT_H = range(5)


class Limits(NamedTuple):
    l1: float
    l2: float
    min_weight: float
    min_gain: float


@subroutine
def row_at(by_row: NDArray[np.uint8], rows: Rows, e: int, pairs: Pairs) -> tuple[int, complex]:
    """A row and its pair, which is 0 past the end. A later row is fetched meanwhile."""
    later = rows[unsigned(min(e + AHEAD, len(rows) - 1))]
    prefetch(by_row, later * by_row.shape[1])
    prefetch(pairs, later)
    row = rows[unsigned(min(e, len(rows) - 1))]
    return row, pairs[row] if e < len(rows) else 0j


@inlined
def fill_histograms(
    by_row: NDArray[np.uint8], first: int, n: int, rows: Rows, pairs: Pairs, histograms: Pairs
) -> None:
    """Add each row's pair to its bin, in n features of a group. Four rows share each short loop."""
    for e in range(0, len(rows), 4):
        four = (
            row_at(by_row, rows, e, pairs),
            row_at(by_row, rows, e + 1, pairs),
            row_at(by_row, rows, e + 2, pairs),
            row_at(by_row, rows, e + 3, pairs),
        )
        for k in range(n):
            for row, pair in four:
                add_pair(histograms, k * STRIDE + signed(by_row[row, unsigned(first + k)]), pair)


@subroutine
def split_score(left: complex, right: complex, limits: Limits) -> float:
    """The two children's scores, or -1 if one of them is too light."""
    score = leaf_score(left.real, left.imag, limits.l1, limits.l2)
    score += leaf_score(right.real, right.imag, limits.l1, limits.l2)
    return score if (left.imag >= limits.min_weight) & (right.imag >= limits.min_weight) else -1.0


@subroutine
def greatest(scores: Floats, n: int) -> float:
    """Of the first n scores. The space after them is overwritten."""
    best, top = spread(scores, -1), -1.0
    store(scores, n, best)
    for b in range(0, n, WIDTH):
        best = choose(load(scores, b) > best, load(scores, b), best)
    store(scores, n, best)
    for lane in range(WIDTH):
        top = max(top, scores[unsigned(n + lane)])
    return top


@inlined
def best_bin(sums: Pairs, limits: Limits, scores: Floats, result: Floats) -> None:
    """Try every threshold, with the gaps on each side. `sums` are running sums, gaps last."""
    total, gaps = sums[-1], sums[-1] - sums[-2]
    for gap_branch in range(1, -1, -1):
        joining = gaps if gap_branch == 0 else 0j
        for b in range(len(sums) - 1):
            left = sums[b] + joining
            scores[b] = split_score(left, total - left, limits)
        best = greatest(scores, len(sums) - 1)  # apart, so that several bins are scored at once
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


@inlined
def subtract(parent: Floats, built: Floats, rest: Floats, start: int, n: int) -> None:
    """n pairs from `start`, and perhaps a few of the unused ones after them."""
    for place in range(2 * start, 2 * (start + n), WIDTH):
        store(rest, place, load(parent, place) - load(built, place))


@rough_kernel
def search_features(
    bins: Bins,
    first_feature: int,
    last_feature: int,
    rows: Rows,
    pairs: Pairs,
    places: Ints,
    above: Floats,
    sums: Pairs,
    parts: Floats,
    wanted: NDArray[np.bool_],
    limits: Limits,
    scores: Floats,
    results: Floats,
) -> None:
    """Fill results[m, j] for some features, and for a root or for pairs of siblings.

    Only the smaller sibling's rows are read: the other has its parent's sums less those.
    If `sums` has room for just one pair, each pair uses it in turn. `parts` is the same memory.
    """
    width = bins.by_row.shape[2]
    for m in range(0, len(places), 2):
        small = large = m
        if len(places) > 1:
            sizes = places[m, STOP] - places[m, START], places[m + 1, STOP] - places[m + 1, START]
            small, large = (m, m + 1) if sizes[0] <= sizes[1] else (m + 1, m)
        here, built = rows[places[small, START] : places[small, STOP]], sums[small % len(sums)]
        family = above[places[m, PARENT]], parts[small % len(sums)], parts[large % len(sums)]
        for group in range(first_feature // width, -(-last_feature // width)):
            first, last = max(group * width, first_feature), min((group + 1) * width, last_feature)
            for j in range(first, last):
                for b in range(bins.gap_bin[j] + 1):
                    built[unsigned(j * STRIDE + b)] = 0
            by_row, histograms = bins.by_row[group], built[first * STRIDE :]
            fill_histograms(by_row, first % width, last - first, here, pairs, histograms)
            for j in range(first, last):
                start, n, so_far = j * STRIDE, bins.gap_bin[j] + 1, 0j
                for b in range(n):
                    built[unsigned(start + b)] = so_far = so_far + built[unsigned(start + b)]
                subtract(family[0], family[1], family[2], start, n if large != small else 0)
                for node in range(m, min(m + 2, len(places))):
                    result, running = results[node, j], sums[node % len(sums), start : start + n]
                    result[SCORE] = 0.0
                    if (
                        running[-1].imag < 2 * limits.min_weight
                        or not wanted[node % len(wanted), j]
                    ):
                        continue
                    if bins.kind[j] == THRESHOLD:
                        best_bin(running, limits, scores, result)
                    elif bins.kind[j] == EQUALS:
                        best_category(running, limits, result)


@rough_kernel
def total_of(pairs: Pairs, rows: Rows) -> complex:
    G = H = 0.0
    for row in rows:
        G, H = G + pairs[row].real, H + pairs[row].imag
    return complex(G, H)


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
    for m in range(len(results)):
        node, j = first_node + m, 0
        if node == 0:
            describe(tree, totals, 0, totals[0], limits)
        for other in range(results.shape[1]):
            if results[m, other, SCORE] > results[m, j, SCORE] * (1 + TIE):
                j = other
        score, total = results[m, j, SCORE], totals[node]
        gain = score - leaf_score(total.real, total.imag, limits.l1, limits.l2)
        if gain <= TIE * score or gain < limits.min_gain:
            continue
        kind, cut, gap_branch = (
            bins.kind[j],
            int(results[m, j, BIN]),
            int(results[m, j, GAP_BRANCH]),
        )
        left = complex(results[m, j, LEFT_G], results[m, j, LEFT_H])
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
    bins: Bins, tree: Tree, places: Ints, first: int, last: int, rows: Rows, out: Rows, sides: Ints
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
        # For each bin: 1 if it goes left, and a high bit for gaps, to count both at once.
        for b in range(gap):
            sides[b] = (b == cut) | (b < cut) & (tree.kind[node] != EQUALS)
        sides[gap] = (1 << 32) + (tree.gap_branch[node] == 0)
        here, there, counts = rows[start:stop], out[start:stop], 0
        for e in range(len(here)):
            prefetch(column, here[unsigned(min(e + 2 * AHEAD, len(here) - 1))])
            row, n_left = here[e], counts & (1 << 32) - 1
            # Cheaper than guessing which end.
            there[n_left] = there[unsigned(len(here) - 1 - e + n_left)] = row
            counts += sides[column[row]]
        low, n_gaps = start + (counts & (1 << 32) - 1), counts >> 32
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
                prefetch(f, here[unsigned(min(e + AHEAD, len(here) - 1))])
                f[here[unsigned(e)]] += step
