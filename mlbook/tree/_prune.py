"""Pruning: on held-out rows, or by C(T) + α |T|, where C is weight × impurity in the |T| leaves."""

import heapq
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mlbook._compile import kernel
from mlbook._typing import Floats, Ints
from mlbook.tree._structure import LEAF, NO_FEATURE, Tree

# Costs that agree to this share are tied, and then the smaller tree wins.
TIE = 1e-12


def optimal_subtree(tree: Tree, alpha: float) -> Tree:
    """The smallest of the subtrees that minimise C(T) + α |T|."""
    is_split = tree.kind != LEAF
    choose_leaves(tree, tree.costs() + alpha, is_split)
    return keep_splits(tree, is_split)


def held_out_errors(
    tree: Tree,
    predict_at: Callable[[NDArray[Any], Ints], Floats],
    X: NDArray[Any],
    y: Floats,
    weights: Floats,
) -> Floats:
    """Each node's squared error, if it were a leaf, on the rows that pass through it."""
    errors, parents = np.zeros(tree.node_count), tree.parents()
    (rows,) = np.nonzero(weights)
    nodes = tree.apply(X)[rows]
    while len(rows):  # from each row's leaf up to the root
        np.add.at(errors, nodes, weights[rows] * (y[rows] - predict_at(X[rows], nodes)) ** 2)
        rows, nodes = rows[nodes > 0], parents[nodes[nodes > 0]]
    return errors


def reduce_error(tree: Tree, errors: Floats, greedy: bool) -> Tree:
    """Keep a split if it beats a leaf: by itself if greedy, or else with its best subtree."""
    is_split = tree.kind != LEAF
    if greedy:
        of_children = np.bincount(tree.parents()[1:], errors[1:], minlength=len(errors))
        is_split &= of_children < errors * (1 - TIE)
    else:
        choose_leaves(tree, errors.copy(), is_split)
    return keep_splits(tree, is_split)


def keep_splits(tree: Tree, is_split: NDArray[np.bool_]) -> Tree:
    """The subtree in which every node that is not marked has become a leaf."""
    kept = np.zeros(tree.node_count, np.bool_)
    mark_kept(tree, is_split, kept)
    subtree, is_split = Tree._make(array[kept] for array in tree), is_split[kept]
    subtree.first_child[:] = (kept.cumsum() - 1)[subtree.first_child]
    for array in (subtree.threshold, subtree.margin, subtree.first_child, subtree.n_children):
        array[~is_split] = 0
    subtree.kind[~is_split], subtree.feature[~is_split] = LEAF, NO_FEATURE
    return subtree


@kernel
def choose_leaves(tree: Tree, best: Floats, is_split: NDArray[np.bool_]) -> None:
    """`best` starts as each node's cost as a leaf, plus α, and ends as its best subtree's."""
    for node in range(len(best) - 1, -1, -1):  # children before parents
        if is_split[node]:
            as_split = 0.0
            for b in range(tree.n_children[node]):
                as_split += best[tree.first_child[node] + b]
            is_split[node] = as_split < best[node] * (1 - TIE)
            if is_split[node]:
                best[node] = as_split


@kernel
def mark_kept(tree: Tree, is_split: NDArray[np.bool_], kept: NDArray[np.bool_]) -> None:
    """A node stays if all its ancestors are still split."""
    kept[0] = True
    for node in range(len(kept)):
        for b in range(tree.n_children[node]):
            kept[tree.first_child[node] + b] = kept[node] and is_split[node]


def weakest_links(tree: Tree) -> Iterator[tuple[float, float]]:
    """Collapse the weakest link again and again. Yield α and C(T), first for the whole tree."""
    parents, as_leaf = tree.parents().tolist(), tree.costs().tolist()
    is_leaf = tree.kind == LEAF
    cost, n_leaves = (tree.costs() * is_leaf).tolist(), is_leaf.astype(int).tolist()
    for node in range(tree.node_count - 1, 0, -1):
        cost[parents[node]] += cost[node]
        n_leaves[parents[node]] += n_leaves[node]

    def strength(node: int) -> float:
        return (as_leaf[node] - cost[node]) / (n_leaves[node] - 1)

    queue = sorted((strength(node), node) for node in np.flatnonzero(~is_leaf).tolist())
    alpha = 0.0
    yield alpha, cost[0]
    while n_leaves[0] > 1:
        listed, node = heapq.heappop(queue)
        ancestors = [node]
        while ancestors[-1] != 0:
            ancestors.append(parents[ancestors[-1]])
        if any(n_leaves[a] == 1 for a in ancestors):  # it went with an ancestor
            continue
        if strength(node) > listed:  # collapses below it have made it stronger
            heapq.heappush(queue, (strength(node), node))
            continue
        alpha = max(alpha, listed)
        added, removed = as_leaf[node] - cost[node], n_leaves[node] - 1
        for a in ancestors:
            cost[a] += added
            n_leaves[a] -= removed
        yield alpha, cost[0]
