"""The self-checking exercises of chapter 18."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np

from mlbook.exercises._checker import Exercise
from mlbook.patterns import apriori, association_rules

Items = tuple[int, ...]


def _rule_cases(rng: np.random.Generator) -> Iterator[dict[str, Any]]:
    yield {"baskets": [{1, 2}, {1}, {1}, {2}, {3}], "A": {1}, "B": {2}}
    for n in range(3, 22):
        baskets = [set(np.flatnonzero(row).tolist()) for row in rng.random((n, 4)) < 0.6]
        items, cut = rng.permutation(4).tolist(), 1 + n % 2
        yield {"baskets": [*baskets, set(items)], "A": set(items[:cut]), "B": set(items[cut:3])}


def _rule_measures(baskets: list[set[int]], A: set[int], B: set[int]) -> tuple[float, ...]:
    rules = association_rules(apriori(baskets, 1 / len(baskets)), 0)
    return next(rule[2:] for rule in rules if (rule.antecedent, rule.consequent) == (A, B))


def _candidate_cases(rng: np.random.Generator) -> Iterator[dict[str, Any]]:
    yield {"frequent": [(1,), (2,), (4,)]}
    yield {"frequent": [(1, 2), (1, 3), (1, 4), (2, 3)]}
    for n_items in range(4, 7):
        for size in (2, 3) * 3:
            every = combinations(range(1, n_items + 1), size)
            yield {"frequent": [itemset for itemset in every if rng.random() < 0.8]}


def _candidates(frequent: list[Items]) -> list[Items]:
    size, known = len(frequent[0]), set(frequent)
    larger = combinations(sorted(set().union(*frequent)), size + 1)
    return [itemset for itemset in larger if known.issuperset(combinations(itemset, size))]


EXERCISES = {
    "rule_measures": Exercise(_rule_cases, _rule_measures),
    "apriori_candidates": Exercise(_candidate_cases, _candidates),
}
