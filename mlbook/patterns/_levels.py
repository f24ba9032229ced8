"""The itemsets of one size, and how they are joined and pruned into candidates for the next."""

from typing import NamedTuple

import numpy as np

from mlbook._typing import Ints
from mlbook.patterns._baskets import Codes
from mlbook.patterns._itemsets import Keys


class Level(NamedTuple):
    """Itemsets of one size, in dictionary order, each with its items in increasing order."""

    items: Codes  # one row for each itemset
    subsets: Codes  # [i, p] is the position, in the level below, of itemset i without its item p
    keys: Keys
    n_items: int

    def find(self, prefixes: Codes | Ints, last: Codes | Ints) -> Ints:
        """The position of each prefix, from the level below, with one more item; -1 if absent."""
        wanted = prefixes.astype(np.int64) * self.n_items + last
        positions = self.keys.searchsorted(wanted)
        positions[self.keys.take(positions, mode="clip") != wanted] = -1
        return positions

    def above(self, keys: Keys) -> "Level":
        """The next level, from its keys."""
        prefixes, last = np.divmod(keys, self.n_items)
        items, subsets = np.empty((2, len(keys), self.items.shape[1] + 1), np.int32)
        items[:, :-1], items[:, -1], subsets[:, -1] = self.items[prefixes], last, prefixes
        for p in range(self.items.shape[1]):
            subsets[:, p] = self.find(self.subsets[prefixes, p], last)
        return Level(items, subsets, keys, self.n_items)

    def n_partners(self) -> Ints:
        """For each itemset, how many later ones differ from it only in the last item."""
        prefixes = self.subsets[:, -1]
        return np.bincount(prefixes).cumsum()[prefixes] - np.arange(1, len(prefixes) + 1)


def single_items(n_items: int) -> Level:
    """The first level."""
    items = np.arange(n_items, dtype=np.int32)[:, None]
    return Level(items, np.zeros_like(items), np.arange(n_items, dtype=np.int64), n_items)


def join(level: Level, chosen: Ints, n_partners: Ints) -> tuple[Ints, Codes]:
    """Extend each chosen itemset by the last item of each partner. Its partners follow it."""
    first = np.repeat(chosen, n_partners)
    offsets = np.arange(len(first)) - np.repeat(n_partners.cumsum() - n_partners, n_partners)
    return first, level.items[first + 1 + offsets, -1]


def prune(level: Level, first: Ints, last: Codes) -> tuple[Ints, Codes]:
    """Keep a candidate only if it is frequent without each item of the shared prefix."""
    for p in range(level.items.shape[1] - 1):
        is_frequent = level.find(level.subsets[first, p], last) >= 0
        first, last = first[is_frequent], last[is_frequent]
    return first, last
