"""Build a kd-tree: split the rows at their median, again and again."""

from typing import NamedTuple

import numpy as np

from mlbook._compile import inlined, kernel, subroutine
from mlbook._threads import count_threads, run_all
from mlbook._typing import Floats, Ints

ROOT = 1
LEAF = -1
SPREAD_SAMPLE = 32
CACHED_ROWS = 2**14


class Tree(NamedTuple):
    """A kd-tree in flat arrays. The root is node 1, and node n has children 2n and 2n + 1.

    The points are reordered so that those under node n are ``rows[start[n]:stop[n]]``. An inner
    node keeps the middle one as its pivot. Point i of that order owns ``store[i*d:(i+1)*d]``,
    and a leaf fills the space of its points with one coordinate after another.
    """

    store: Floats  # (N * d,)
    rows: Ints  # (N,): the row of X that each point came from
    first_row: Ints  # the least of those under each node
    start: Ints
    stop: Ints
    axis: Ints  # the coordinate on which a node splits, or LEAF
    split: Floats  # the pivot's value of that coordinate
    lower: Floats  # (n_nodes, d): the corners of the smallest box around a node's points
    upper: Floats


def build_tree(X: Floats, leaf_size: int, cycle: bool, n_jobs: int | None) -> Tree:
    """Split every node that has at least 2 * leaf_size points."""
    N, d = X.shape
    height = max(1, N // leaf_size).bit_length()
    n_nodes = 2**height
    tree = Tree(
        store=np.empty(N * d),
        rows=np.arange(N, dtype=np.intp),
        first_row=np.full(n_nodes, N, np.intp),
        start=np.zeros(n_nodes, np.intp),
        stop=np.zeros(n_nodes, np.intp),
        axis=np.full(n_nodes, LEAF, np.intp),
        split=np.zeros(n_nodes),
        lower=np.full((n_nodes, d), np.inf),
        upper=np.full((n_nodes, d), -np.inf),
    )
    tree.stop[ROOT] = N
    n_threads = count_threads(n_jobs, work=10 * N * height)

    # Go level by level until a node's rows fit in the cache, then finish one subtree at a time.
    top = min(height, max(N // CACHED_ROWS, n_threads - 1).bit_length())

    def grow(node: int) -> None:
        depth = node.bit_length() - 1
        n_levels = 1 if depth < top else height - top
        split_subtree(tree, X, node, depth, n_levels, leaf_size, cycle)
        if depth == top:
            store_subtree(tree, X, node, n_levels)

    for depth in range(top + 1):
        run_all(grow, range(2**depth, 2 ** (depth + 1)), n_threads, blas=False)
    store_subtree(tree, X, ROOT, top)
    return tree


@inlined
def split_node(tree: Tree, X: Floats, node: int, depth: int, leaf_size: int, cycle: bool) -> None:
    """Move the node's median point to its middle, and give the two halves to its children."""
    start, stop = tree.start[node], tree.stop[node]
    if stop - start < 2 * leaf_size:
        return
    d, rows = X.shape[1], tree.rows[start:stop]
    values = tree.store[start * d : start * d + len(rows)]  # borrowed: it is filled in later
    j = depth % d if cycle else widest_axis(X, rows)
    for i in range(len(rows)):
        values[i] = X[rows[i], j]
    half = len(rows) // 2
    select(values, rows, half)
    tree.axis[node], tree.split[node] = j, values[half]
    tree.start[2 * node], tree.stop[2 * node] = start, start + half
    tree.start[2 * node + 1], tree.stop[2 * node + 1] = start + half + 1, stop


@inlined
def widest_axis(X: Floats, rows: Ints) -> int:
    """The coordinate that varies most among an evenly spaced sample of the rows."""
    sample = rows[:: max(1, len(rows) // SPREAD_SAMPLE)]
    widest, largest = 0, 0.0
    for j in range(X.shape[1]):
        mean, spread = 0.0, 0.0
        for row in sample:
            mean += X[row, j]
        mean /= len(sample)
        for row in sample:
            spread += abs(X[row, j] - mean)
        if spread > largest:
            widest, largest = j, spread
    return widest


@inlined
def select(values: Floats, rows: Ints, rank: int) -> None:
    """Quickselect: put the value of this rank in place, none larger before it or smaller after."""
    start, stop, state = 0, len(values), len(values)
    while stop - start > 1:
        # Scattered guesses keep sorted and periodic data from taking quadratic time.
        state = state * 48271 % 2147483647
        size = stop - start
        a = values[start + state % size]
        b = values[start + (state + size // 3) % size]
        c = values[start + (state + 2 * size // 3) % size]
        guess = max(min(a, b), min(max(a, b), c))
        cut = move_to_front(values, rows, start, stop, guess)
        if cut == start:  # the guess is the minimum: set all its copies aside at once
            cut = move_to_front(values, rows, start, stop, np.nextafter(guess, np.inf))
            if rank < cut:
                return
        if rank < cut:
            stop = cut
        else:
            start = cut


@subroutine
def move_to_front(values: Floats, rows: Ints, start: int, stop: int, limit: float) -> int:
    """Move the range's values below the limit to its front, with their rows. Return their end."""
    end = start
    for i in range(start, stop):
        # Always swapping is harmless, and faster than a branch that is taken half the time.
        value, row = values[i], rows[i]
        values[i], rows[i] = values[end], rows[end]
        values[end], rows[end] = value, row
        end += int(value < limit)
    return end


@inlined
def store_points(tree: Tree, X: Floats, node: int) -> None:
    """Copy a leaf's points or an inner node's pivot into the tree, and find the node's box."""
    start, stop = tree.start[node], tree.stop[node]
    is_leaf = tree.axis[node] == LEAF
    if not is_leaf:
        start = (start + stop) // 2
        stop = start + 1
        tree.first_row[node] = min(tree.first_row[2 * node], tree.first_row[2 * node + 1])
    for i in range(start, stop):
        tree.first_row[node] = min(tree.first_row[node], tree.rows[i])
    slot = start * X.shape[1]
    for j in range(X.shape[1]):
        low, high = np.inf, -np.inf
        if not is_leaf:
            low = min(tree.lower[2 * node, j], tree.lower[2 * node + 1, j])
            high = max(tree.upper[2 * node, j], tree.upper[2 * node + 1, j])
        for i in range(start, stop):
            value = X[tree.rows[i], j]
            tree.store[slot], slot = value, slot + 1
            low, high = min(low, value), max(high, value)
        tree.lower[node, j], tree.upper[node, j] = low, high


@kernel
def split_subtree(
    tree: Tree,
    X: Floats,
    root: int,
    depth: int,
    n_levels: int,
    leaf_size: int,
    cycle: bool,
) -> None:
    """Split the first `n_levels` levels under `root`, parents before children."""
    for level in range(n_levels):
        for node in range(root << level, (root + 1) << level):
            split_node(tree, X, node, depth + level, leaf_size, cycle)


@kernel
def store_subtree(tree: Tree, X: Floats, root: int, n_levels: int) -> None:
    """Fill in the first `n_levels` levels under `root`, children before parents."""
    for level in range(n_levels - 1, -1, -1):
        for node in range(root << level, (root + 1) << level):
            store_points(tree, X, node)
