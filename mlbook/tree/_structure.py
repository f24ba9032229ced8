"""A fitted tree, and how a row finds its way down it."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mlbook._compile import inlined, kernel, signed, subroutine, unsigned
from mlbook._instructions import keep_loops_short
from mlbook._threads import blocks, count_threads, run_all
from mlbook._typing import Floats, Ints

# What a node asks about its feature: nothing; x <= threshold?; x == threshold?; which value?
LEAF, THRESHOLD, EQUALS, MULTIWAY = range(4)
# In place of a branch number: a gap goes down every branch, in proportion.
ALL_BRANCHES = -1
# The feature of a leaf. As an index it is the last column, so reading it does no harm.
NO_FEATURE = -1
WALK_TOGETHER = 256


class Tree(NamedTuple):
    """One array entry for each node. The root is node 0, and a child comes after its parent."""

    kind: NDArray[np.int8]
    feature: NDArray[np.int32]
    threshold: Floats  # a number, or a category's code
    margin: Floats  # from a numeric threshold to the nearest training value
    gap_branch: NDArray[np.int8]
    first_child: NDArray[np.int32]  # the others follow it; the first is the answer "yes"
    n_children: NDArray[np.int32]
    category: NDArray[np.int32]  # the code that leads here from a multiway parent
    value: Floats  # (n_nodes, n_classes) class shares, or (n_nodes, 1) means
    impurity: Floats
    weighted_n_node_samples: Floats
    n_node_samples: Floats  # fractional where gaps were shared out

    @classmethod
    def of_leaves(cls, n_nodes: int, n_values: int) -> "Tree":
        """Space for a tree."""
        return cls(
            kind=np.zeros(n_nodes, np.int8),
            feature=np.zeros(n_nodes, np.int32),
            threshold=np.zeros(n_nodes),
            margin=np.zeros(n_nodes),
            gap_branch=np.zeros(n_nodes, np.int8),
            first_child=np.zeros(n_nodes, np.int32),
            n_children=np.zeros(n_nodes, np.int32),
            category=np.zeros(n_nodes, np.int32),
            value=np.zeros((n_nodes, n_values)),
            impurity=np.zeros(n_nodes),
            weighted_n_node_samples=np.zeros(n_nodes),
            n_node_samples=np.zeros(n_nodes),
        )

    @property
    def node_count(self) -> int:
        return len(self.kind)

    @property
    def n_leaves(self) -> int:
        return int(np.count_nonzero(self.kind == LEAF))

    @property
    def max_depth(self) -> int:
        return int(self.depths().max())

    def children(self, node: int) -> range:
        """The numbers of a node's children."""
        return range(self.first_child[node], self.first_child[node] + self.n_children[node])

    def parents(self) -> Ints:
        """Each node's parent; -1 for the root."""
        inner = np.flatnonzero(self.n_children)
        inner = inner[np.argsort(self.first_child[inner])]
        return np.concatenate([[-1], np.repeat(inner, self.n_children[inner])])

    def depths(self) -> Ints:
        """Each node's number of steps from the root."""
        depths = [0]
        for parent in self.parents()[1:].tolist():
            depths.append(depths[parent] + 1)
        return np.array(depths)

    def costs(self) -> Floats:
        """What each node would cost as a leaf: its weight times its impurity."""
        return self.weighted_n_node_samples * self.impurity

    def gains(self) -> Floats:
        """The fall in cost that each node's split brings; 0 for a leaf."""
        costs = self.costs()
        falls = costs - np.bincount(self.parents()[1:], costs[1:], minlength=len(costs))
        return np.where(self.kind == LEAF, 0.0, falls.clip(0))

    def gains_by_feature(self, n_features: int) -> Floats:
        """The total gain of the splits on each feature."""
        return np.asarray(np.bincount(self.feature.clip(0), self.gains(), n_features), np.float64)

    def apply(self, X: NDArray[Any], n_jobs: int | None = None) -> Ints:
        """The node at which each encoded row stops.

        That is a leaf, unless the row's value has no branch or is a gap that is shared out.
        """
        stops = np.empty(len(X), np.intp)

        def walk(block: slice) -> None:
            scratch = np.empty((2, WALK_TOGETHER), np.uint32)
            walk_down(self, row_major(X[block]), stops[block], scratch)

        n_threads = count_threads(n_jobs, work=len(X) * (X.shape[1] + 40))
        run_all(
            walk, blocks(len(X), 1 + 2**20 // (X.shape[1] + 8), n_threads), n_threads, blas=False
        )
        return stops

    def predict(self, X: NDArray[Any], stops: Ints) -> Floats:
        """The values for encoded rows, given where they stop."""
        values = self.value.take(stops, axis=0)
        early = np.flatnonzero(self.kind.take(stops) != LEAF)
        if len(early):
            pending, shares = np.empty(self.node_count, np.intp), np.empty(self.node_count)
            for block in blocks(len(early), 1 + 10**8 // self.value.size):
                blend(
                    self, row_major(X[early[block]]), early[block], stops, pending, shares, values
                )
        return values


def row_major(X: NDArray[Any]) -> NDArray[Any]:
    """Kernels compile again for each layout, so they get just one."""
    return np.require(X, requirements=["C", "W", "A"])


@subroutine
def next_node(tree: Tree, node: int, x: float) -> int:
    """The child for the value x, or the node itself if there is no one such child."""
    kind, first = tree.kind[unsigned(node)], signed(tree.first_child[unsigned(node)])
    if kind == MULTIWAY:
        size = int(tree.n_children[node])
        while size > 1:  # the children are in the order of their categories
            first += size // 2 * int(tree.category[first + size // 2] <= x)
            size -= size // 2
        return first if tree.category[first] == x else node
    if x != x:
        branch = int(tree.gap_branch[node])
        return node if kind == LEAF or branch == ALL_BRANCHES else first + branch
    threshold = tree.threshold[unsigned(node)]
    child = first + int((x > threshold) | ((kind == EQUALS) & (x < threshold)))
    return node + (child - node) * int(kind != LEAF)


@inlined
def walk_together(
    tree: Tree, X: Floats, stops: Ints, moving: NDArray[np.uint32], reached: NDArray[np.uint32]
) -> None:
    """Move many rows one step at a time, so that their waits for memory overlap."""
    n_moving = len(X)
    for m in range(n_moving):
        moving[m], stops[m] = m, 0
    while n_moving > 0:
        for m in range(n_moving):
            node = stops[moving[m]]
            reached[m] = next_node(tree, node, X[moving[m], tree.feature[unsigned(node)]])
        n_moving, n_before = 0, n_moving
        for m in range(n_before):  # a loop of its own, or each row would wait for the last
            i, child = moving[m], reached[m]
            goes_on = (child != stops[i]) & (tree.kind[child] != LEAF)
            stops[i], moving[unsigned(n_moving)] = child, i
            n_moving += int(goes_on)


@kernel
def walk_down(tree: Tree, X: Floats, stops: Ints, scratch: NDArray[np.uint32]) -> None:
    keep_loops_short()
    for first in range(0, len(X), WALK_TOGETHER):
        walk_together(tree, X[first : first + WALK_TOGETHER], stops[first:], scratch[0], scratch[1])


@kernel
def blend(
    tree: Tree, X: Floats, rows: Ints, stops: Ints, pending: Ints, shares: Floats, values: Floats
) -> None:
    """Send each row down every branch at a gap, and average what it reaches."""
    for i in range(len(rows)):
        for c in range(values.shape[1]):
            values[rows[i], c] = 0.0
        pending[0], shares[0], n_pending = stops[rows[i]], 1.0, 1
        while n_pending > 0:
            n_pending -= 1
            node, share = pending[n_pending], shares[n_pending]
            x = X[i, tree.feature[node]]
            if tree.kind[node] != LEAF and x != x:
                weights = tree.weighted_n_node_samples
                for b in range(tree.n_children[node]):
                    child = tree.first_child[node] + b
                    pending[n_pending] = child
                    shares[n_pending] = share * weights[child] / weights[node]
                    n_pending += 1
            elif next_node(tree, node, x) != node:
                pending[n_pending] = next_node(tree, node, x)
                n_pending += 1
            else:
                for c in range(values.shape[1]):
                    values[rows[i], c] += share * tree.value[node, c]
