"""Association rules from frequent itemsets."""

from collections.abc import Iterator
from itertools import repeat
from typing import NamedTuple

import numpy as np

from mlbook._collector import collector_paused
from mlbook._typing import Ints
from mlbook._validation import check_integer
from mlbook.patterns._baskets import as_share
from mlbook.patterns._itemsets import Itemset, Itemsets, as_objects
from mlbook.patterns._levels import Level, single_items

MAX_RULES = 5_000_000


class Rule(NamedTuple):
    """Baskets that hold the antecedent tend to hold the consequent."""

    antecedent: Itemset
    consequent: Itemset
    support: float
    confidence: float
    lift: float


class Splits(NamedTuple):
    """Rules of one shape. Each itemset is given by its position among those of its size."""

    whole: Ints
    antecedent: Ints
    consequent: Ints
    movable: Ints  # the antecedent's items from this place on are greater than the consequent's


def association_rules(
    itemsets: Itemsets, min_confidence: float, *, max_rules: int = MAX_RULES
) -> list[Rule]:
    """Every split of a frequent itemset into two parts whose confidence is high enough.

    Parameters
    ----------
    itemsets : Itemsets
        What `apriori` or `fpgrowth` returned.
    min_confidence : float
        From 0 to 1. A rule exactly on the threshold is kept.
    max_rules : int, default=5,000,000
        Raise ValueError rather than make more rules than this.

    Returns
    -------
    list of Rule
        Named tuples (antecedent, consequent, support, confidence, lift), which
        `pandas.DataFrame` can tabulate. They are in falling order of confidence, then of support.

    Examples
    --------
    >>> from mlbook.patterns import apriori
    >>> found = apriori([["tea", "milk"], ["tea"], ["tea", "milk", "jam"], []], 0.5)
    >>> (rule,) = association_rules(found, 0.7)
    >>> rule.antecedent, rule.consequent, rule.confidence
    (frozenset({'milk'}), frozenset({'tea'}), 1.0)
    """
    if not isinstance(itemsets, Itemsets):
        raise TypeError(
            f"itemsets must be what apriori or fpgrowth returned; got a {type(itemsets).__name__}. "
            "A rule needs the counts of all its subsets, so filter the rules, not the itemsets."
        )
    min_confidence = as_share("min_confidence", min_confidence)
    max_rules = check_integer("max_rules", max_rules, 1)
    counts = {size: level.counts for size, level in enumerate(itemsets._levels, 1)}
    offsets = np.cumsum([0, 0, *map(len, counts.values())])
    levels, found, n_rules = {1: single_items(len(itemsets._items))}, [], 0
    for size, level in enumerate(itemsets._levels[1:], 2):
        levels[size] = levels[size - 1].above(level.keys)
        for n_left, splits in confident_rules(levels, counts, size, min_confidence):
            n_rules += len(splits.whole)
            if n_rules > max_rules:
                raise ValueError(
                    f"More than max_rules={max_rules:,} rules are confident. Raise min_confidence, "
                    "mine with a higher min_support or a max_len, or raise max_rules."
                )
            found.append(np.array(splits[:3]) + offsets[[size, n_left, size - n_left], None])
    return _as_rules(itemsets, np.hstack(found)) if n_rules else []


def confident_rules(
    levels: dict[int, Level], counts: dict[int, Ints], size: int, min_confidence: float
) -> Iterator[tuple[int, Splits]]:
    """The confident rules of the itemsets of one size, with the size of their antecedents."""
    whole = np.arange(len(counts[size]))
    rules = Splits(whole, whole, 0 * whole, 0 * whole)  # everything on the left
    for n_left in range(size - 1, 0, -1):
        source, target, survivors = levels[n_left + 1], levels[size - n_left], []
        for p in range(n_left + 1):  # move item p of the antecedent to the right
            whole, left, right = (column[rules.movable <= p] for column in rules[:3])
            smaller = source.subsets[left, p]
            kept = counts[size][whole] / counts[n_left][smaller] >= min_confidence
            larger = target.find(right[kept], source.items[left[kept], p])
            survivors.append(Splits(whole[kept], smaller[kept], larger, np.full(len(larger), p)))
            yield n_left, survivors[-1]
        rules = Splits(*np.hstack(survivors))  # the rest are never extended


@collector_paused()
def _as_rules(itemsets: Itemsets, positions: Ints) -> list[Rule]:
    """From the positions, among all itemsets, of each rule's whole and two sides."""
    counts, n = (
        np.concatenate([level.counts for level in itemsets._levels]),
        itemsets.n_transactions,
    )
    whole, left = counts[positions[0]], counts[positions[1]]
    positions = positions[:, np.lexsort((-whole, -whole / left))]
    whole, left, right = counts[positions]
    sides = _frozensets(itemsets, positions[1:])
    measures = whole / n, whole / left, whole * n / (left * right)
    fields = zip(*sides, *(measure.tolist() for measure in measures), strict=True)
    return list(map(tuple.__new__, repeat(Rule), fields))  # Rule(...) is three times as slow


def _frozensets(itemsets: Itemsets, positions: Ints) -> list[list[Itemset]]:
    """Rules share their frozensets, and those that no rule uses are not kept."""
    is_used, start = np.zeros(len(itemsets), bool), 0
    is_used[positions] = True
    sets = np.empty(len(itemsets), object)
    for level in itemsets._frozensets():
        used = np.flatnonzero(is_used[start : start + len(level)])
        sets[start + used] = as_objects(level)[used]
        start += len(level)
        if not is_used[start:].any():
            break
    return sets[positions].tolist()
