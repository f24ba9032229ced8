"""Binary trees in a form that is quick to walk: every question is "low <= x <= high?"."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mlbook._compile import inlined, kernel, subroutine, unsigned
from mlbook._typing import Floats, Ints
from mlbook.tree._structure import EQUALS, LEAF, Tree

Forks = NDArray[Any]
Places = NDArray[np.uint32]
# A row goes to next[1] if it is in the interval, and otherwise to next[0]. A gap is in none.
FIELDS = [("low", "f8"), ("high", "f8"), ("feature", "u4"), ("next", "u4", 2)]
FORK = np.dtype((np.record, np.dtype(FIELDS, align=True)))


def forks_of(nodes: Tree) -> Forks:
    """A leaf leads to itself, so a row that arrives early can go on taking steps."""
    forks, is_leaf = np.empty(nodes.node_count, FORK), nodes.kind == LEAF
    gaps_go_left, threshold = nodes.gap_branch == 0, nodes.threshold
    lowest = np.where(nodes.kind == EQUALS, threshold, -np.inf)
    forks["low"] = np.where(gaps_go_left, np.nextafter(threshold, np.inf), lowest)
    forks["high"] = np.where(gaps_go_left, np.inf, threshold)
    forks["feature"] = nodes.feature.clip(0)
    for side, branch in enumerate([~gaps_go_left, gaps_go_left]):
        forks["next"][:, side] = np.where(
            is_leaf, np.arange(len(forks)), nodes.first_child + branch
        )
    return forks


@subroutine
def step(forks: Forks, node: int, X: Floats, i: int) -> int:
    fork = forks[node]
    x = X[i, fork.feature]
    # A look-up, because the compiler turns any choice between two nodes into a coin-toss branch.
    return fork.next[unsigned((x >= fork.low) & (x <= fork.high))]


@inlined
def walk(forks: Forks, root: int, depth: int, X: Floats, stops: Places, moving: Places) -> None:
    """All the rows step together, with nothing to guess, so that their waits for memory overlap.

    They take `depth` steps, which is enough for most. The rest go on, three steps at a time.
    """
    n_moving = len(X)
    for i in range(n_moving):
        moving[i], stops[i] = i, root
    for _ in range(depth):
        for i in range(n_moving):
            stops[i] = step(forks, stops[i], X, i)
    while n_moving > 0:
        n_moving, n_before = 0, n_moving
        for m in range(n_before):
            moving[unsigned(n_moving)] = row = moving[m]
            n_moving += int(forks[stops[row]].next[0] != stops[row])
        for _ in range(3):
            for m in range(n_moving):
                stops[moving[m]] = step(forks, stops[moving[m]], X, moving[m])


@kernel
def add_leaves(
    forks: Forks,
    roots: Ints,
    depths: Ints,
    values: Floats,
    X: Floats,
    stops: Places,
    moving: Places,
    out: Floats,
) -> None:
    """Add to `out` the values of the leaves that the rows reach in each tree."""
    width = values.shape[1]
    for t in range(len(roots)):
        column = t * width % out.shape[1]
        for first in range(0, len(X), len(moving)):
            rows, totals = X[first : first + len(moving)], out[first:]
            walk(forks, roots[t], depths[t], rows, stops, moving)
            for c in range(width):
                for i in range(len(rows)):
                    totals[i, unsigned(column + c)] += values[stops[i], c]
