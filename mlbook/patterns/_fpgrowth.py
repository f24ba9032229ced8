"""FP-growth: compress the baskets into a tree, and mine it one conditional tree at a time."""

import copy
from collections.abc import Iterator
from itertools import chain
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array

from mlbook._solving import run
from mlbook._threads import blocks, count_threads, run_all
from mlbook.patterns import _fp_tree as fp
from mlbook.patterns._baskets import Baskets, Codes, Lists, read_baskets
from mlbook.patterns._itemsets import MAX_ITEMSETS, Counted, Itemsets, Limits

BATCH_ITEMS = 2**16
BATCH_ITEMSETS = 2**14
CACHED_ITEMS = 2**18  # the tree of more items than this may not fit in the cache
# The operations that mining takes for each node of the first tree, and the tasks for each thread.
NODE_WORK, SHARES = 200, 8


def fpgrowth(
    transactions: Any,
    min_support: float,
    *,
    max_len: int | None = None,
    max_itemsets: int = MAX_ITEMSETS,
) -> Itemsets:
    """Find the itemsets that at least a share `min_support` of the baskets hold, with FP-trees.

    The parameters and the result, its order included, are those of `apriori`.

    Examples
    --------
    >>> fpgrowth([["tea", "milk"], ["tea"], ["tea", "milk", "jam"], []], 0.5)
    <3 itemsets of 4 baskets: {'tea'}: 3, {'milk'}: 2, {'tea', 'milk'}: 2>
    """
    limits = Limits(max_len, max_itemsets)
    baskets = read_baskets(transactions, min_support)
    found = _mine_in_shares(Trees(_alike_together(baskets)).grown(), limits)
    return Itemsets(baskets.items, _by_size(found, len(baskets.items)), baskets.n_transactions)


class Trees:
    """The FP-tree of some baskets, with the conditional trees in use stacked on top of it."""

    def __init__(self, baskets: Baskets) -> None:
        self.baskets, self.top, self.end = baskets, len(baskets.items), 1
        self.nodes = np.full((2, fp.N_COLUMNS), fp.NONE, np.int32, order="F")
        self.header = np.zeros((self.top, fp.N_COLUMNS), np.int32, order="F")
        self.header[:, fp.ITEM] = np.arange(self.top)[::-1]
        self.header[:, fp.COUNT] = np.diff(baskets.holders.starts)[::-1]
        self.header[:, fp.HEAD], self.header[:, fp.SIZE] = fp.NONE, 1
        self._path = np.empty(self.top, np.int32)

    def grow(self, batch_items: int) -> Iterator[int]:
        """Insert the baskets, a batch at a time, and yield how many are in."""
        contents, stop = self.baskets.contents, 0
        while (start := stop) < self.baskets.n_transactions:
            reach = contents.starts.searchsorted(contents.starts[start] + batch_items)
            stop = min(max(int(reach), start + 1), self.baskets.n_transactions)
            n_new = contents.starts[stop] - contents.starts[start]
            self.nodes = _with_room(self.nodes, self.end, self.end + n_new)
            tree = self.nodes, self.header, self.end
            self.end = fp.insert_baskets(contents, start, stop, *tree, self._path)
            yield stop
        self.header[:, fp.END] = self.end

    def grown(self) -> Self:
        run(self.grow(BATCH_ITEMS))
        return self

    def copy(self) -> Self:
        other = copy.copy(self)
        other.nodes, other.header = (
            _with_room(self.nodes[: self.end], self.end, 2 * self.end),
            self.header.copy("F"),
        )
        other._path = self._path.copy()
        return other

    def mine(self, max_len: int, batch_itemsets: int, bottom: int = 0) -> Iterator[Codes]:
        """Batches of itemsets, as rows of (size, last item, count), each after its prefix."""
        max_len = min(max_len, self.top)
        while self.top > bottom:
            tree = self.header[self.top - 1].tolist()
            self.nodes = _with_room(self.nodes, tree[fp.END], 2 * tree[fp.END] - tree[fp.ROOT])
            self.header = _with_room(self.header, self.top, 2 * self.top)
            tally = np.empty(len(self.header), np.int32)
            found = np.empty((batch_itemsets, 3), np.int32)
            stack, min_count = (self.nodes, self.header, bottom, self.top), self.baskets.min_count
            self.top, n = fp.mine(*stack, min_count, max_len, tally, self._path, found)
            yield found[:n].copy()


def _alike_together(baskets: Baskets) -> Baskets:
    """Sort the baskets by the start of their paths, so that related nodes lie near each other."""
    (starts, values), n_items = baskets.contents, len(baskets.items)
    if len(values) <= CACHED_ITEMS:
        return baskets
    keys = np.zeros(baskets.n_transactions, np.int64)
    for depth in range(1, 1 + min(4, 63 // n_items.bit_length())):
        keys = keys * n_items + values[np.maximum(starts[1:] - depth, starts[:-1] - 1)]
    rows = csr_array((np.ones(len(values), bool), values, starts))[keys.argsort()]
    contents = Lists(rows.indptr.astype(np.int64), rows.indices.astype(np.int32, copy=False))
    return baskets._replace(contents=contents)


def _mine_in_shares(trees: Trees, limits: Limits) -> Codes:
    """Each thread takes a few items at a time, and stacks their trees on its own copy."""
    n_threads = count_threads(None, NODE_WORK * trees.end)
    shares = blocks(trees.top, trees.top or 1, SHARES * n_threads if n_threads > 1 else 1)[::-1]
    header, idle, counts = trees.header.copy(), [trees], [0]
    idle += [trees.copy() for _ in range(min(n_threads, len(shares)) - 1)]
    found: list[list[Codes]] = [[] for _ in shares]

    def mine(s: int) -> Iterator[None]:
        own, share = idle.pop(), shares[s]
        own.header[: share.stop], own.top = header[: share.stop], share.stop
        for batch in own.mine(limits.max_len, BATCH_ITEMSETS, share.start):
            found[s].append(batch)
            counts.append(len(batch))
            limits.check(sum(counts), int(batch[:, 0].max()))
            yield
        idle.append(own)

    run_all(mine, range(len(shares)), n_threads, blas=False)
    return np.concatenate([np.empty((0, 3), np.int32), *chain.from_iterable(found)])


def _with_room(array: Codes, n_used: int, n_rows: int) -> Codes:
    if n_rows <= len(array):
        return array
    larger = np.empty((max(n_rows, 2 * len(array), 256), array.shape[1]), np.int32, order="F")
    larger[:n_used] = array[:n_used]
    return larger


def _by_size(found: Codes, n_items: int) -> list[Counted]:
    """An itemset's prefix is the last itemset of one size less that was reported before it."""
    sizes, items, counts = found.T
    order = sizes.astype(np.uint8).argsort(kind="stable")
    levels, below = [], np.array([-1])
    for places in np.split(order, np.bincount(sizes, minlength=1).cumsum()[1:-1]):
        prefixes = below.searchsorted(places).astype(np.int64) - 1
        levels.append(Counted(prefixes * n_items + items[places], counts[places].astype(np.intp)))
        below = places
    return levels
