"""Find the best split of each node on each candidate feature."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mlbook._compile import inlined, kernel, signed, subroutine, unsigned
from mlbook._instructions import keep_loops_short, prefetch
from mlbook._typing import Floats, Ints
from mlbook.tree._purity import (
    AMOUNT,
    COUNT,
    TARGET,
    WEIGHT,
    Rules,
    is_allowed,
    purity,
    slot_of,
    update,
)
from mlbook.tree._ranks import Ranks
from mlbook.tree._sorting import POSITION, SHIFT, Scratch, is_constant, merge_entries, sort_entries
from mlbook.tree._structure import EQUALS, MULTIWAY, THRESHOLD

# The columns of a result. CUT is the last rank on the left, or the rank of the chosen category.
GAIN, CUT, GAP_BRANCH, SPLIT_ENTROPY = range(4)
# More ranks than this do not fit in the cache, and so many rows of the next node are loaded early.
CACHED_RANKS, ROWS_AHEAD = 2**19, 256


class Side(NamedTuple):
    """The running sums of the entries on one side of a cut."""

    terms: float
    weight: float


@subroutine
def add_entry(side: Side, totals: Floats, entries: Floats, key: int, rules: Rules) -> Side:
    """Move one entry to this side. Only one of its totals changes."""
    entry = entries[key & POSITION]
    if rules.one_slot is not None:
        terms = side.terms + entry[AMOUNT]
    else:
        c = unsigned(entry[TARGET])
        before = totals[c]
        totals[c] = after = before + entry[AMOUNT]
        terms = update(side.terms, before, after, rules)
    return Side(terms, side.weight + entry[WEIGHT])


@subroutine
def fewest(keys: Ints, first: int, step: int, entries: Floats, rules: Rules) -> int:
    """How many entries from one end make a child that is allowed; all of them, if none does."""
    count = weight = 0.0
    for n in range(1, len(keys)):
        entry = entries[keys[unsigned(first + (n - 1) * step)] & POSITION]
        count, weight = count + entry[COUNT], weight + entry[WEIGHT]
        if is_allowed(count, weight, rules):
            return n
    return len(keys)


@subroutine
def best_cut(
    keys: Ints, entries: Floats, rules: Rules, scratch: Scratch, scores: Floats, tie: float
) -> tuple[float, int]:
    """The greatest gain of a cut in the ordered entries, and the last position on its left."""
    n, left, right = len(keys), Side(0.0, 0.0), Side(0.0, 0.0)
    for c in range(len(scratch.totals)):
        scratch.totals[c] = scratch.others[c] = 0.0
    for i in range(n + 1):
        scores[i] = 0.0
    # A sweep from each end, as "whole minus left" would lose light rows among heavy ones.
    for i in range(n):
        back = unsigned(n - 1 - i)
        left = add_entry(left, scratch.totals, entries, keys[i], rules)
        right = add_entry(right, scratch.others, entries, keys[back], rules)
        scores[i + 1] += purity(left.terms, left.weight, rules)
        scores[back] += purity(right.terms, right.weight, rules)
    whole, best, position = scores[0], -math.inf, 0
    for i in range(fewest(keys, 0, 1, entries, rules)):
        scores[i] = -math.inf
    for i in range(n - fewest(keys, n - 1, -1, entries, rules)):
        if scores[i + 1] > best + tie and keys[i] >> SHIFT != keys[i + 1] >> SHIFT:
            best, position = scores[i + 1], i
    return best - whole, position


@subroutine
def weight_of(keys: Ints, start: int, stop: int, entries: Floats) -> float:
    weight = 0.0
    for i in range(start, stop):
        weight += entries[keys[i] & POSITION, WEIGHT]
    return weight


@subroutine
def surprise(part: float, whole: float) -> float:
    """One branch's term in the entropy of a split."""
    return -part / whole * math.log2(part / whole) if part / whole > 0 else 0.0


@inlined
def split_numbers(
    start: int,
    n: int,
    n_known: int,
    entries: Floats,
    rules: Rules,
    scratch: Scratch,
    tie: float,
    result: Floats,
) -> None:
    """Try every threshold. The n ordered keys begin at `start`, and end with the gaps."""
    keys, length = scratch.keys, n_known if rules.share_gaps else n
    for gap_branch in range(1, -1, -1):
        other = len(keys) // 2 - start  # the half of the space that is free
        ordered, scores = keys[start : start + length], scratch.keys_as_floats[other:]
        gain, i = best_cut(ordered, entries, rules, scratch, scores, tie)
        only_gaps_on_left = gap_branch == 0 and i < n - n_known  # the first pass's last cut, again
        if gain > result[GAIN] + tie and not only_gaps_on_left:
            result[GAIN], result[GAP_BRANCH] = gain, gap_branch
            result[CUT] = keys[start + i] >> SHIFT
        if rules.share_gaps:
            left = weight_of(keys, start, start + i + 1, entries)
            right = weight_of(keys, start + i + 1, start + n_known, entries)
            gaps = weight_of(keys, start + n_known, start + n, entries)
            whole = left + right + gaps
            result[SPLIT_ENTROPY] = (
                surprise(left, whole) + surprise(right, whole) + surprise(gaps, whole)
            )
        if length == n_known:
            break
        for i in range(n):  # try again with the gaps in front
            keys[other + i] = keys[start + i + n_known - n * int(i + n_known >= n)]
        start = other


@subroutine
def add_entries(
    keys: Ints, start: int, stop: int, entries: Floats, totals: Floats
) -> tuple[float, float]:
    """Fill in the totals of a run of entries, and return its weight and count."""
    for c in range(len(totals)):
        totals[c] = 0.0
    weight = count = 0.0
    for i in range(start, stop):
        e = keys[i] & POSITION
        totals[slot_of(entries[e, TARGET], len(totals))] += entries[e, AMOUNT]
        weight, count = weight + entries[e, WEIGHT], count + entries[e, COUNT]
    return weight, count


@subroutine
def purity_of_totals(totals: Floats, weight: float, rules: Rules) -> float:
    terms = 0.0
    for c in range(len(totals)):
        terms = update(terms, 0.0, totals[c], rules)
    return purity(terms, weight, rules)


@subroutine
def end_of_run(keys: Ints, start: int, stop: int) -> int:
    """Where the keys stop having the rank of the first."""
    end = start + 1
    while end < stop and keys[end] >> SHIFT == keys[start] >> SHIFT:
        end += 1
    return end


@inlined
def split_one_category(
    keys: Ints, entries: Floats, rules: Rules, scratch: Scratch, tie: float, result: Floats
) -> None:
    """Try each category against the rest. The gaps count as a category."""
    totals, part = scratch.totals, scratch.others
    weight, count = add_entries(keys, 0, len(keys), entries, totals)
    whole, start = purity_of_totals(totals, weight, rules), 0
    while start < len(keys):
        stop = end_of_run(keys, start, len(keys))
        w, n = add_entries(keys, start, stop, entries, part)
        rest_is_real = weight - w > 1e-12 * weight  # and not just rounding
        if is_allowed(n, w, rules) and is_allowed(count - n, weight - w, rules) and rest_is_real:
            gain = purity_of_totals(part, w, rules) - whole
            for c in range(len(part)):
                part[c] = totals[c] - part[c]
            gain += purity_of_totals(part, weight - w, rules)
            if gain > result[GAIN] + tie:
                result[GAIN], result[CUT] = gain, keys[start] >> SHIFT
        start = stop


@inlined
def split_every_category(
    keys: Ints, n_known: int, entries: Floats, rules: Rules, totals: Floats, result: Floats
) -> None:
    """Give each known category a branch."""
    known, _ = add_entries(keys, 0, n_known, entries, totals)
    gaps = weight_of(keys, n_known, len(keys), entries)
    gain, split_entropy = -purity_of_totals(totals, known, rules), surprise(gaps, known + gaps)
    start = n_allowed = 0
    while start < n_known:
        stop = end_of_run(keys, start, n_known)
        w, n = add_entries(keys, start, stop, entries, totals)
        gain += purity_of_totals(totals, w, rules)
        split_entropy += surprise(w, known + gaps)
        n_allowed += int(is_allowed(n, w, rules))
        start = stop
    if n_allowed >= 2:
        result[GAIN], result[SPLIT_ENTROPY] = gain, split_entropy


@subroutine
def place_of(job: int, n_slots: int, n_nodes: int, by_node: bool) -> tuple[int, int]:
    """A job's place among its node's candidates, and its node."""
    size = unsigned(n_slots if by_node else n_nodes)
    outer, inner = signed(unsigned(job) // size), signed(unsigned(job) % size)
    return (inner, outer) if by_node else (outer, inner)


@kernel
def score_splits(
    data: Ranks,
    rows: NDArray[np.uint32],
    entries: Floats,
    constant: NDArray[np.bool_],
    members: Ints,
    starts: Ints,
    stops: Ints,
    ties: Floats,
    candidates: Ints,
    first_job: int,
    last_job: int,
    by_node: bool,
    may_skip: bool,
    has_equals: bool | None,
    has_multiway: bool | None,
    rules: Rules,
    scratch: Scratch,
    results: Floats,
) -> None:
    """Fill results[s, m] for node m's candidate feature s. The gain is -inf if none is allowed.

    Jobs are numbered feature by feature, so that one column's ranks stay in the cache, or else
    `by_node`, so that one node's entries do. Then the next job's ranks are fetched meanwhile.
    With `may_skip`, features that cannot have the greatest gain need not be scored.
    The code for a kind of question that the table lacks, shown by None, is not compiled.
    """
    keep_loops_short()
    n_slots, n_nodes, settled = len(results), len(starts), -1
    for job in range(first_job, last_job):
        s, m = place_of(job, n_slots, n_nodes, by_node)
        j, result = candidates[m if len(candidates) > 1 else 0, s], results[s, m]
        result[GAIN], result[CUT], result[GAP_BRANCH], result[SPLIT_ENTROPY] = -math.inf, 0, 1, 0
        here, items = rows[starts[m] : stops[m]], entries[starts[m] : stops[m]]
        if m == settled or constant[members[m], j]:
            continue
        if by_node and job + 1 < last_job and data.ranks.size > CACHED_RANKS:
            s, later = place_of(job + 1, n_slots, n_nodes, by_node)
            column = data.ranks[candidates[later if len(candidates) > 1 else 0, s]]
            for row in rows[starts[later] : min(stops[later], starts[later] + ROWS_AHEAD)]:
                prefetch(column, row)
        if is_constant(data.ranks, j, here, constant[members[m]]):
            continue
        n_cells = (data.gap_rank[j] + 1) * len(scratch.totals)
        if n_cells <= min(len(here) // 2, len(scratch.cells)):
            start, n = 0, merge_entries(data.ranks[j], here, items, n_cells, scratch)
            items = scratch.cells
        else:
            start, n = sort_entries(data.ranks[j], here, scratch), len(here)
        keys = scratch.keys[start : start + n]
        if keys[0] >> SHIFT == keys[n - 1] >> SHIFT:
            continue
        n_known = n
        while keys[n_known - 1] >> SHIFT == data.gap_rank[j]:
            n_known -= 1
        if data.kind[j] == THRESHOLD:
            split_numbers(start, n, n_known, items, rules, scratch, ties[m], result)
        if has_equals is not None and data.kind[j] == EQUALS:
            split_one_category(keys, items, rules, scratch, ties[m], result)
        if has_multiway is not None and data.kind[j] == MULTIWAY:
            split_every_category(keys, n_known, items, rules, scratch.totals, result)
        if may_skip and len(here) == 2 and result[GAIN] > -math.inf:
            settled = m  # two rows can be parted in only one way, and the first feature wins a tie
