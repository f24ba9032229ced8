"""Count Apriori's candidates."""

import numpy as np
from numpy.typing import NDArray

from mlbook._compile import inlined, kernel, signed, subroutine, unsigned
from mlbook._instructions import prefetch
from mlbook._typing import Ints
from mlbook.patterns._baskets import Baskets, Codes, Lists
from mlbook.patterns._itemsets import Counted
from mlbook.patterns._levels import Level

Words = NDArray[np.uint64]

MOST_WORDS = 256  # of one item's bits at a time, so that they stay in the cache
ALL_WORDS = 2**22
AHEAD = 8  # baskets
WORDS_PER_STEP = 6  # words that are counted in the time that it takes to read one item of a basket

ONE, TWO, FOUR, TOP_BYTE = np.array([1, 2, 4, 56], np.uint64)
PAIRS, NIBBLES, BYTES, ONES = (np.uint64(0x0101010101010101 * b) for b in (0x55, 0x33, 0x0F, 1))


class Counter:
    """Counts candidates with bitsets, over all baskets or over the holders of their first item."""

    def __init__(self, baskets: Baskets) -> None:
        self.baskets = baskets
        self.item_counts = np.diff(baskets.holders.starts)
        self.tails = np.zeros(len(baskets.items), np.intp)
        sum_tails(baskets.contents, self.tails)

    def count(self, level: Level, first: Ints, last: Codes) -> Ints:
        """The number of baskets that hold itemset `first` of the level and the item `last`."""
        baskets, counts = self.baskets, np.zeros(len(first), np.intp)
        if len(first) == 0:
            return counts
        leaders = level.items[first, 0]
        groups = np.flatnonzero(np.diff(leaders, prepend=-1, append=-1))
        leaders = leaders[groups[:-1]]
        n_words = np.diff(groups) @ self.item_counts[leaders] / 64
        cost = self.tails[leaders].sum() + 4 * self.item_counts[leaders].sum()
        if cost + n_words / WORDS_PER_STEP < self.cost_over_all(len(first)):
            scopes = baskets.holders
        else:
            n, groups, leaders = baskets.n_transactions, groups[[0, -1]], leaders[:1]
            starts = np.zeros(leaders[0] + 2, np.int64)
            starts[-1] = n
            scopes = Lists(starts, np.arange(n, dtype=np.int32))
        width = max(1, min(MOST_WORDS, ALL_WORDS // level.n_items, 1 + len(scopes.values) // 64))
        width = min(width, 1 + baskets.n_transactions // 64)
        space, both = np.empty(level.n_items * width, np.uint64), np.empty(width, np.uint64)
        candidates = level.items, first, last
        count_groups(*candidates, groups, leaders, scopes, baskets.contents, space, both, counts)
        return counts

    def cost_over_all(self, n_candidates: float) -> float:
        """In steps that each read one item of a basket."""
        n_words = n_candidates * self.baskets.n_transactions / 64
        return len(self.baskets.contents.values) + n_words / WORDS_PER_STEP

    def frequent_pairs(self, leaders: Ints, n_candidates: int) -> Counted:
        """The frequent pairs that start with these items, without listing the candidates."""
        baskets = self.baskets
        room = min(n_candidates, int(self.tails[leaders].sum()) // baskets.min_count)
        keys, counts = np.empty(room, np.int64), np.empty(room, np.intp)
        tally = np.zeros(len(baskets.items), np.int32)
        lists = baskets.holders, baskets.contents
        n = tally_pairs(leaders, *lists, baskets.min_count, tally, keys, counts)
        return Counted(keys[:n].copy(), counts[:n].copy())


@kernel
def sum_tails(contents: Lists, tails: Ints) -> None:
    """For each item, how many greater items its baskets hold between them."""
    for basket in range(len(contents.starts) - 1):
        stop = contents.starts[basket + 1]
        for place in range(contents.starts[basket], stop):
            tails[contents.values[place]] += stop - place - 1


@subroutine
def last_place(contents: Lists, chosen: Codes, i: int) -> int:
    """Of the i-th chosen basket's last item. Later baskets lie far away, so start to load them."""
    if i + 2 * AHEAD < len(chosen):
        prefetch(contents.starts, chosen[unsigned(i + 2 * AHEAD)] + 1)
        prefetch(contents.values, contents.starts[unsigned(chosen[unsigned(i + AHEAD)] + 1)] - 4)
    return signed(contents.starts[unsigned(chosen[unsigned(i)] + 1)] - 1)


@kernel
def tally_pairs(
    leaders: Ints,
    holders: Lists,
    contents: Lists,
    min_count: int,
    tally: Codes,
    keys: Ints,
    counts: Ints,
) -> int:
    """Tally the greater items in the baskets of each leader, and keep the frequent ones."""
    n = 0
    for leader in leaders:
        for h in range(holders.starts[leader], holders.starts[leader + 1]):
            place = last_place(contents, holders.values, h)
            while contents.values[unsigned(place)] != leader:
                tally[unsigned(contents.values[unsigned(place)])] += 1
                place -= 1
        for item in range(leader + 1, len(tally)):
            if tally[item] >= min_count:
                keys[n], counts[n] = leader * len(tally) + item, tally[item]
                n += 1
            tally[item] = 0
    return n


@kernel
def count_groups(
    itemsets: Codes,
    first: Ints,
    last: Codes,
    groups: Ints,
    leaders: Codes,
    scopes: Lists,
    contents: Lists,
    space: Words,
    both: Words,
    counts: Ints,
) -> None:
    """Count each group of candidates in the baskets of its leader's scope, a block at a time."""
    n_items, block = len(space) // len(both), 64 * len(both)
    for g in range(len(leaders)):
        leader, a, b = signed(leaders[g]), groups[g], groups[g + 1]
        for start in range(scopes.starts[leader], scopes.starts[leader + 1], block):
            n = min(block, scopes.starts[leader + 1] - start)
            n_words = (n + 63) // 64
            _fill(contents, scopes.values[start : start + n], leader, n_items, n_words, space)
            count_with_bits(itemsets, first[a:b], last[a:b], space, both[:n_words], counts[a:b])


@inlined
def _fill(
    contents: Lists, chosen: Codes, least: int, n_items: int, n_words: int, bits: Words
) -> None:
    """Set bit i of an item's words if the i-th chosen basket holds it, for items from `least`."""
    used = bits[least * n_words : n_items * n_words]
    for w in range(len(used)):
        used[w] = 0
    for i in range(len(chosen)):
        word, bit = i // 64, ONE << np.uint64(i % 64)
        start, place = contents.starts[chosen[i]], last_place(contents, chosen, i)
        while place >= start and contents.values[place] >= least:
            bits[signed(contents.values[place]) * n_words + word] |= bit
            place -= 1


@inlined
def count_with_bits(
    itemsets: Codes, first: Ints, last: Codes, bits: Words, both: Words, counts: Ints
) -> None:
    """Add the baskets that hold each candidate. Each item has `len(both)` words of `bits`."""
    n_words = len(both)
    for i in range(len(first)):
        if i == 0 or first[i] != first[i - 1]:  # neighbours share all but their last item
            for p in range(itemsets.shape[1]):
                holders = bits[itemsets[first[i], p] * n_words :]
                for w in range(n_words):
                    both[w] = holders[w] & both[w] if p else holders[w]
        holders, total = bits[last[i] * n_words :], 0
        for w in range(n_words):
            total += count_ones(both[w] & holders[w])
        counts[i] += total


@inlined
def count_ones(word: np.uint64) -> int:
    """The compiler knows this recipe, and uses the processor's instruction in its place."""
    word = word - ((word >> ONE) & PAIRS)
    word = (word & NIBBLES) + ((word >> TWO) & NIBBLES)
    word = (word + (word >> FOUR)) & BYTES
    return signed(np.multiply(word, ONES) >> TOP_BYTE)  # the function wraps without a warning
