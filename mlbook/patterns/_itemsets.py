"""The frequent itemsets, as a mapping over a few arrays."""

from bisect import bisect_left
from collections.abc import Hashable, ItemsView, Iterable, Iterator, Mapping, ValuesView
from itertools import chain, islice
from operator import or_
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mlbook._collector import collector_paused
from mlbook._typing import Ints
from mlbook._validation import check_integer

MAX_ITEMSETS = 2_000_000
Itemset = frozenset[Any]
Keys = NDArray[np.int64]


class Counted(NamedTuple):
    """The itemsets of one size, in dictionary order.

    An itemset's key is `prefix * n_items + last`. `last` is its greatest item, and `prefix` is the
    position of the rest of it among the itemsets of one size less. So the keys are sorted.
    """

    keys: Keys
    counts: Ints


class Itemsets(Mapping[Itemset, int]):
    """A read-only mapping from each frequent itemset, a `frozenset`, to its count.

    Smaller itemsets come first, and within a size those whose rarest item is commonest. The
    frozensets are made as they are read, because each takes 200 bytes or more.

    Attributes
    ----------
    n_transactions : int
        The number of baskets, empty ones included. A support is a count divided by this.
    """

    def __init__(self, items: list[Hashable], levels: list[Counted], n_transactions: int) -> None:
        self.n_transactions = n_transactions
        self._items, self._levels = items, [level for level in levels if len(level.keys)]
        self._numbers = {item: number for number, item in enumerate(items)}

    def __len__(self) -> int:
        return sum(len(level.keys) for level in self._levels)

    def __getitem__(self, itemset: Itemset) -> int:
        if not isinstance(itemset, frozenset | set) or not 0 < len(itemset) <= len(self._levels):
            raise KeyError(itemset)
        position = 0
        numbers = sorted(self._numbers.get(item, -1) for item in itemset)
        for number, level in zip(numbers, self._levels, strict=False):
            keys, key = level.keys.data, position * len(self._items) + number
            position = bisect_left(keys, key)
            if position == len(keys) or keys[position] != key:
                raise KeyError(itemset)
        return int(level.counts[position])

    def __iter__(self) -> Iterator[Itemset]:
        return chain.from_iterable(map(reversed, self._frozensets()))

    def values(self) -> ValuesView[int]:
        return _Counts(self)

    def items(self) -> ItemsView[Itemset, int]:
        return _Pairs(self)

    def __repr__(self) -> str:
        shown = [f"{self._spell(itemset)}: {count}" for itemset, count in islice(self.items(), 20)]
        listing = ", ".join(shown + ["..."] * (len(self) > len(shown)))
        return f"<{len(self):,} itemsets of {self.n_transactions:,} baskets: {listing}>"

    def _spell(self, itemset: Itemset) -> str:
        ordered = sorted(itemset, key=self._numbers.__getitem__, reverse=True)
        return f"{{{', '.join(map(repr, ordered))}}}"

    def _frozensets(self) -> Iterator[list[Itemset]]:
        """Each size in turn. Joining two sets is quicker than hashing their items again."""
        singles = as_objects(frozenset([item]) for item in self._items)
        itemsets: list[Itemset] = [frozenset()]
        for level in self._levels:
            prefixes, last = np.divmod(level.keys, len(singles))
            with collector_paused():
                itemsets = list(map(or_, as_objects(itemsets)[prefixes], singles[last]))
            yield itemsets


class _Counts(ValuesView[int]):
    _mapping: Itemsets

    def __iter__(self) -> Iterator[int]:
        return chain.from_iterable(level.counts[::-1].tolist() for level in self._mapping._levels)


class _Pairs(ItemsView[Itemset, int]):
    _mapping: Itemsets

    def __iter__(self) -> Iterator[tuple[Itemset, int]]:
        return zip(self._mapping, self._mapping.values(), strict=True)


def as_objects(values: Iterable[Any]) -> NDArray[np.object_]:
    """An array with one cell for each value, even if the values are tuples."""
    return np.fromiter(values, object)


class Limits:
    """The longest itemset that is wanted, and the most itemsets that are allowed."""

    def __init__(self, max_len: int | None = None, max_itemsets: int = MAX_ITEMSETS) -> None:
        self.max_itemsets = check_integer("max_itemsets", max_itemsets, 1)
        self.max_len = 2**31 if max_len is None else check_integer("max_len", max_len, 1)

    def check(self, n_found: int, longest: int) -> None:
        """Refuse too many itemsets. All the subsets of the longest one are frequent too."""
        if max(n_found, 2**longest - 1) > self.max_itemsets:
            raise ValueError(
                f"More than max_itemsets={self.max_itemsets:,} itemsets are frequent. Raise "
                "min_support, set max_len, or raise max_itemsets if you have the memory."
            )
