"""The tree that always splits its best leaf next, grown a level at a time.

A split's *worth* is the least gain on the way to it, its own included. Taking the best leaf each
time takes the splits in order of falling worth. So a split can be passed over as soon as enough
worthier ones are known, and the few that were made in vain are undone at the end.
"""

import heapq

import numpy as np

from mlbook._typing import Floats, Ints
from mlbook.tree._prune import keep_splits
from mlbook.tree._structure import Tree


class Shortlist:
    """The worthiest splits so far of one binary tree."""

    def __init__(self, max_leaves: int) -> None:
        self.n_splits, self.best = max_leaves - 1, np.empty(0)
        self.above = np.array([np.inf])  # for each node, the worth of its parent's split
        self.gains: dict[int, float] = {}

    def admit(self, nodes: Ints, gains: Floats) -> Ints:
        """The positions of the splits to make. Their children must be the tree's next nodes."""
        worth = np.minimum(gains, self.above[nodes])
        self.best = np.sort(np.append(self.best, worth))[-self.n_splits :]
        (kept,) = np.nonzero(worth >= self.best[:1])
        self.above = np.append(self.above, worth[kept].repeat(2))
        self.gains.update(zip(nodes[kept].tolist(), gains[kept].tolist(), strict=True))
        return kept

    def trim(self, tree: Tree) -> Tree:
        """Keep the splits that taking the best leaf makes, in its order. The older wins a tie."""
        is_split, first_child = np.zeros(tree.node_count, np.bool_), tree.first_child.tolist()
        queue, order = [(0.0, 0)], [0]
        for _ in range(min(self.n_splits, len(self.gains))):
            node = order[heapq.heappop(queue)[1]]
            is_split[node] = True
            for child in (first_child[node], first_child[node] + 1):
                if child in self.gains:
                    heapq.heappush(queue, (-self.gains[child], len(order)))
                order.append(child)
        places = np.zeros(tree.node_count, np.intp)
        places[order] = np.arange(len(order))
        tree.first_child[:], tree.n_children[~is_split] = places[tree.first_child], 0
        return keep_splits(Tree._make(array[order] for array in tree), is_split[order])
