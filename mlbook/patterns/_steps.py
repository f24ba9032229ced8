"""The miners' own steps, one at a time and with their items spelt out, for watching them."""

from collections.abc import Hashable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from mlbook._typing import Ints
from mlbook.patterns import _fp_tree as fp
from mlbook.patterns._apriori import apriori_levels
from mlbook.patterns._baskets import Codes, read_baskets
from mlbook.patterns._counting import Counter
from mlbook.patterns._fpgrowth import Trees
from mlbook.patterns._itemsets import Limits, as_objects
from mlbook.patterns._levels import Level, join, prune

Items = tuple[Hashable, ...]


class Pass(NamedTuple):
    """Apriori's work on itemsets of one size."""

    joined: list[Items]
    counted: dict[Items, int]  # those that pruning left
    frequent: list[Items]


class Node(NamedTuple):
    """A node of an FP-tree. Its parent and its link are positions in the list of nodes."""

    item: Hashable
    count: int  # type: ignore[assignment]
    parent: int | None
    link: int | None


class FPTree(NamedTuple):
    """A copy of a tree. Node 0 is the root."""

    nodes: list[Node]
    header: dict[Hashable, tuple[int, int | None]]  # each item's count, and its first node

    def path(self, node: int) -> Items:
        """The items from the root down to this node."""
        item, _, parent, _ = self.nodes[node]
        return () if parent is None else (*self.path(parent), item)

    def chain(self, item: Hashable) -> list[int]:
        """The nodes of an item, by its links."""
        chain, node = [], self.header[item][1]
        while node is not None:
            chain.append(node)
            node = self.nodes[node].link
        return chain

    def base(self, item: Hashable) -> dict[Items, int]:
        """The conditional pattern base: the path above each node of an item, with its count."""
        return {self.path(node)[:-1]: self.nodes[node].count for node in self.chain(item)[::-1]}


class Growth(NamedTuple):
    """One frequent itemset, the tree in which it was found, and its own conditional tree."""

    itemset: Items  # commonest item first; that is the item just added
    count: int  # type: ignore[assignment]
    tree: FPTree
    conditional: FPTree


def apriori_steps(
    transactions: Any, min_support: float, order: Sequence[Hashable] | None = None
) -> Iterator[Pass]:
    """Apriori's passes for sizes 2, 3 and so on. Items are in this `order`, or rarest first.

    >>> (pairs,) = apriori_steps([[1, 2], [1, 2], [3], [3]], 0.5, order=[1, 2, 3])
    >>> pairs.counted, pairs.frequent
    ({(1, 2): 2, (1, 3): 0, (2, 3): 0}, [(1, 2)])
    """
    baskets = read_baskets(transactions, min_support, order)
    counter, names = Counter(baskets), as_objects(baskets.items)

    def spell(level: Level, first: Ints, last: Codes) -> list[Items]:
        return list(map(tuple, names[np.column_stack([level.items[first], last])].tolist()))

    for level, _ in apriori_levels(baskets, Limits()):
        joined = join(level, np.arange(len(level.keys)), level.n_partners())
        if len(joined[0]):
            left = prune(level, *joined)
            counts = counter.count(level, *left).tolist()
            counted = dict(zip(spell(level, *left), counts, strict=True))
            frequent = [itemset for itemset, n in counted.items() if n >= baskets.min_count]
            yield Pass(spell(level, *joined), counted, frequent)


def fp_tree(
    transactions: Any, min_support: float, order: Sequence[Hashable] | None = None
) -> FPTree:
    """The FP-tree that `fpgrowth` mines. Paths follow this `order`, or are commonest first.

    >>> [node[:3] for node in fp_tree([["a", "b"], ["a"]], 0.5).nodes[1:]]
    [('a', 2, 0), ('b', 1, 1)]
    """
    trees = _grown(transactions, min_support, order)
    return _copy(trees, 0, trees.top, 0, trees.end)


def fp_tree_steps(transactions: Any, min_support: float) -> Iterator[FPTree]:
    """The FP-tree after each basket."""
    trees = Trees(read_baskets(transactions, min_support))
    for _ in trees.grow(batch_items=0):
        yield _copy(trees, 0, trees.top, 0, trees.end)


def fpgrowth_steps(transactions: Any, min_support: float) -> Iterator[Growth]:
    """The frequent itemsets in the order in which FP-growth finds them, with their trees."""
    trees = _grown(transactions, min_support)
    entry, stack = trees.top - 1, [_copy(trees, 0, trees.top, 0, trees.end)]
    itemset: Items = ()
    limits = Limits()
    for n_found, batch in enumerate(trees.mine(limits.max_len, batch_itemsets=1), 1):
        size, item, count = batch[0].tolist()
        limits.check(n_found, size)
        itemset = (trees.baskets.items[item], *itemset[len(itemset) - size + 1 :])
        root, end = trees.header[entry, [fp.ROOT, fp.END]].tolist()
        stack[size:] = [_copy(trees, entry, trees.top, root, end if trees.top > entry else root)]
        yield Growth(itemset, count, *stack[-2:])
        entry = trees.top - 1


def _grown(transactions: Any, min_support: float, order: Sequence[Hashable] | None = None) -> Trees:
    return Trees(read_baskets(transactions, min_support, order and order[::-1])).grown()


def _copy(trees: Trees, first: int, top: int, root: int, end: int) -> FPTree:
    def own(node: int) -> int | None:
        return None if node == fp.NONE else node - root

    entries = trees.header[first:top].tolist()
    names = [trees.baskets.items[entry[fp.ITEM]] for entry in entries]
    nodes = [
        Node(names[row[fp.ENTRY] - first], row[fp.COUNT], own(row[fp.PARENT]), own(row[fp.LINK]))
        for row in trees.nodes[root + 1 : end].tolist()
    ]
    header = {n: (e[fp.COUNT], own(e[fp.HEAD])) for n, e in zip(names, entries, strict=True)}
    return FPTree([Node(None, 0, None, None), *nodes], header)
