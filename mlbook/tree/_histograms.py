"""Histograms of gradients, and the best split that each one offers.

A gradient and its second derivative travel as one complex number g + hi, only because that adds
and subtracts them together. A *sheet* holds one node's histograms for one group of features.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mlbook._compile import inlined, signed, subroutine, unsigned
from mlbook._instructions import add_pair, prefetch
from mlbook._lanes import WIDTH, choose, load, spread, store
from mlbook._typing import Floats, Ints
from mlbook.tree._bins import MOST_BINS
from mlbook.tree._bundles import Bundles
from mlbook.tree._purity import leaf_score
from mlbook.tree._sorting import N_COPIES

Pairs = NDArray[np.complex128]
Rows = NDArray[np.uint32]

# The room for one feature's histogram. The padding keeps features out of each other's cache sets.
STRIDE = MOST_BINS + 4
# Subtraction loses digits, so scores that agree to this share are tied.
TIE = 1e-9
# A row is fetched this long before its turn. Lists of rows end with as many spare places.
AHEAD = 32
# The columns of a result: the children's summed scores, the split, and the sums on its left.
SCORE, BIN, GAP_BRANCH, LEFT_G, LEFT_H = range(5)


class Limits(NamedTuple):
    l1: float
    l2: float
    min_weight: float
    min_gain: float


@subroutine
def row_at(by_row: NDArray[np.uint8], rows: Rows, e: int, pairs: Pairs) -> tuple[int, complex]:
    """A row and its pair. A later row is fetched meanwhile."""
    later, row = rows[unsigned(e + AHEAD)], rows[unsigned(e)]
    prefetch(by_row, later * by_row.shape[1])
    prefetch(pairs, later)
    return row, pairs[row]


@inlined
def fill_sheet(
    sheet: Pairs, by_row: NDArray[np.uint8], n: int, rows: Rows, start: int, stop: int, pairs: Pairs
) -> None:
    """Add some rows' pairs to their bins, in n features. Four rows share each short loop."""
    for e in range(start, stop - 3, 4):
        four = (
            row_at(by_row, rows, e, pairs),
            row_at(by_row, rows, e + 1, pairs),
            row_at(by_row, rows, e + 2, pairs),
            row_at(by_row, rows, e + 3, pairs),
        )
        for k in range(n):
            for row, pair in four:
                add_pair(sheet, k * STRIDE + signed(by_row[row, k]), pair)
    for e in range(stop - (stop - start) % 4, stop):
        row, pair = row_at(by_row, rows, e, pairs)
        for k in range(n):
            add_pair(sheet, k * STRIDE + signed(by_row[row, k]), pair)


@subroutine
def fill_by_pattern(
    sheet: Pairs,
    by_row: NDArray[np.uint8],
    n: int,
    rows: Rows,
    spans: Rows,
    pairs: Pairs,
    bundles: Bundles | None,
    group: int,
    sums: Pairs,
) -> bool:
    """Add up the rows of each pattern, and then add each pattern to its n bins, if that is less.

    Return whether it was done. Without bundles, the rest is not even compiled.
    """
    if bundles is None:
        return False
    n_patterns, patterns, n_rows = bundles.n_patterns[group], bundles.pattern_of_row[group], 0
    for shard in range(len(spans)):
        n_rows += signed(spans[shard, 1] - spans[shard, 0])
    if not 0 < 2 * n_patterns < n_rows:
        return False
    for place in range(N_COPIES * n_patterns):
        sums[place] = 0
    for shard in range(len(spans)):
        for e in range(spans[shard, 0], spans[shard, 1]):
            row = rows[e]
            add_pair(sums, N_COPIES * signed(patterns[row]) + signed(e) % N_COPIES, pairs[row])
    for pattern in range(n_patterns):
        total, own = 0j, by_row[bundles.row_of_pattern[group, pattern]]
        for copy in range(N_COPIES):
            total += sums[N_COPIES * pattern + copy]
        for k in range(n):
            add_pair(sheet, k * STRIDE + signed(own[k]), total)
    return True


@subroutine
def clear(floats: Floats, gap_bins: Ints) -> None:
    """Empty a sheet, seen as floats. These loops also touch a few unused bins after the gaps'."""
    for k in range(len(gap_bins)):
        for place in range(2 * k * STRIDE, 2 * (k * STRIDE + gap_bins[k] + 1), WIDTH):
            store(floats, place, spread(floats, 0))


@subroutine
def combine(first: Floats, sign: float, second: Floats, out: Floats, k: int, n: int) -> None:
    """Add or subtract the k-th histograms of two sheets. They have n bins."""
    for place in range(2 * k * STRIDE, 2 * (k * STRIDE + n), WIDTH):
        store(out, place, load(first, place) + load(second, place) * sign)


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
        # A separate loop, so that the one above can score several bins at once.
        best = greatest(scores, len(sums) - 1)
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
