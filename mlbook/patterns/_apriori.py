"""Apriori: find the frequent itemsets one size at a time."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from mlbook._threads import count_threads, run_all
from mlbook._typing import Ints
from mlbook.patterns._baskets import Baskets, read_baskets
from mlbook.patterns._counting import Counter
from mlbook.patterns._itemsets import MAX_ITEMSETS, Counted, Itemsets, Limits
from mlbook.patterns._levels import Level, join, prune, single_items

BATCH_CANDIDATES = 2**17
BATCH_STEPS = 200_000_000
CANDIDATE_STEPS = 30  # what joining and pruning one candidate costs, in items of a basket read


def apriori(
    transactions: Any,
    min_support: float,
    *,
    max_len: int | None = None,
    max_itemsets: int = MAX_ITEMSETS,
) -> Itemsets:
    """Find the itemsets that at least a share `min_support` of the baskets hold, size by size.

    Parameters
    ----------
    transactions : iterable of baskets, or one-hot DataFrame or sparse matrix
        A basket is an iterable of hashable items. A repeated item counts once. None, NaN and
        empty text are not items. The items of a DataFrame are its column labels, and those of
        a SciPy sparse matrix its column numbers.
    min_support : float
        Above 0 and at most 1.0. An itemset exactly on the threshold is frequent.
    max_len : int, optional
        Leave out itemsets with more items than this.
    max_itemsets : int, default=2,000,000
        Raise ValueError rather than find more itemsets than this.

    Returns
    -------
    Itemsets
        A mapping from frozenset to count, which also has `n_transactions`.

    Examples
    --------
    >>> found = apriori([["tea", "milk"], ["tea"], ["tea", "milk", "jam"], []], 0.5)
    >>> found
    <3 itemsets of 4 baskets: {'tea'}: 3, {'milk'}: 2, {'tea', 'milk'}: 2>
    >>> found[frozenset({"milk", "tea"})]
    2
    """
    limits = Limits(max_len, max_itemsets)
    baskets = read_baskets(transactions, min_support)
    levels = [Counted(level.keys, counts) for level, counts in apriori_levels(baskets, limits)]
    return Itemsets(baskets.items, levels, baskets.n_transactions)


def apriori_levels(baskets: Baskets, limits: Limits) -> Iterator[tuple[Level, Ints]]:
    """The frequent itemsets of each size, with their counts."""
    counter = Counter(baskets)
    level, counts, n_found = single_items(len(baskets.items)), counter.item_counts, 0
    while len(counts):
        size, n_found = level.items.shape[1], n_found + len(counts)
        limits.check(n_found, size)
        yield level, counts
        if size == limits.max_len:
            return
        keys, counts = _in_batches(level, counter, limits, n_found)
        level = level.above(keys)


def extend(level: Level, chosen: Ints, n_partners: Ints, counter: Counter) -> Counted:
    """The frequent itemsets that have one of the chosen itemsets as their prefix."""
    first, last = join(level, chosen, n_partners)
    first, last = prune(level, first, last)
    counts = counter.count(level, first, last)
    is_frequent = counts >= counter.baskets.min_count
    return Counted((first * level.n_items + last)[is_frequent], counts[is_frequent])


def _in_batches(level: Level, counter: Counter, limits: Limits, n_found: int) -> Counted:
    """The candidates may far outnumber the frequent itemsets, so they are never all held."""
    size, n_partners = level.items.shape[1], level.n_partners()
    n_joined = int(n_partners.sum())
    work = counter.cost_over_all(n_joined) + CANDIDATE_STEPS * n_joined
    by_tally = size == 1 and counter.tails.sum() + n_joined < work
    if by_tally:
        costs, n_batches = counter.tails + n_partners, n_joined // (64 * BATCH_CANDIDATES)
        work = costs.sum()
    else:
        costs, n_batches = n_partners, n_joined // BATCH_CANDIDATES
    n_threads = count_threads(None, work if n_joined else 0)
    n_batches = n_threads * (1 + int(max(n_batches, work // BATCH_STEPS)) // n_threads)
    ends = costs.cumsum()
    cuts = ends.searchsorted(ends[-1] * np.arange(1, n_batches) / n_batches)
    batches, found, sizes = list(pairwise([0, *cuts.tolist(), len(costs)])), {}, [n_found]

    def mine(batch: tuple[int, int]) -> None:
        chosen, partners = np.arange(*batch), n_partners[slice(*batch)]
        if by_tally:
            found[batch] = counter.frequent_pairs(chosen, int(partners.sum()))
        else:
            found[batch] = extend(level, chosen, partners, counter)
        sizes.append(len(found[batch].keys))
        limits.check(sum(sizes), size)

    run_all(mine, batches, n_threads, blas=False)
    return Counted(*map(np.concatenate, zip(*(found[batch] for batch in batches), strict=True)))
