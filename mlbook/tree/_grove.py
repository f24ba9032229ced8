"""Many trees in one set of arrays, so that one compiled loop adds up their predictions."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from mlbook._compile import kernel
from mlbook._threads import blocks, count_threads, run_all
from mlbook._typing import Floats, Ints
from mlbook.tree._forks import Forks, add_leaves, forks_of
from mlbook.tree._structure import ALL_BRANCHES, LEAF, MULTIWAY, WALK_TOGETHER, Tree, row_major

# Trees take turns on a block of rows. It should stay in the cache, unless the trees do not.
CACHED_VALUES = 2**14
FEW_ROWS = 2000


class Grove:
    """Tree t has the nodes from ``roots[t]`` up to ``roots[t + 1]``. None may share out gaps."""

    def __init__(self, nodes: Tree, roots: Ints) -> None:
        self.nodes, self.roots = nodes, roots

    def __getstate__(self) -> dict[str, Any]:
        return {"nodes": self.nodes, "roots": self.roots}  # the rest is made when it is needed

    @cached_property
    def _forks(self) -> Forks:
        return forks_of(self.nodes)

    @cached_property
    def _depths(self) -> Ints:
        """The mean depth of each tree's training rows, rounded up."""
        counts, roots = self.nodes.n_node_samples, self.roots[:-1]
        steps = np.add.reduceat(counts * (self.nodes.kind != LEAF), roots)
        return np.ceil(steps / counts[roots]).astype(np.intp)

    @classmethod
    def of(cls, trees: Iterable[Tree], n_values: int) -> Self:
        """Copy the trees in as they come, so that they need not all exist twice."""
        nodes, roots = Tree.of_leaves(0, n_values), [0]
        for tree in trees:
            span = slice(roots[-1], roots[-1] + tree.node_count)
            if span.stop > nodes.node_count:
                resize(nodes, span.stop * 9 // 8)
            for ours, theirs in zip(list[Any](nodes), tree, strict=True):
                ours[span] = theirs
            nodes.first_child[span] += span.start
            roots.append(span.stop)
        resize(nodes, roots[-1])
        return cls(nodes, np.array(roots))

    @property
    def n_trees(self) -> int:
        return len(self.roots) - 1

    def trees(self) -> Iterator[Tree]:
        """Each tree by itself. It shares most of its arrays with the grove."""
        for start, stop in pairwise(self.roots.tolist()):
            tree = Tree._make(array[start:stop] for array in self.nodes)
            yield tree._replace(first_child=tree.first_child - start)

    def add(
        self,
        X: NDArray[Any],
        out: Floats,
        values: Floats | None = None,
        trees: slice = slice(None),
        n_jobs: int | None = None,
    ) -> Floats:
        """Add to `out` the `values` of the leaves that encoded rows reach; by default, their own.

        If `out` has more columns than a value fills, the trees take the columns in turn.
        """
        values = self.nodes.value if values is None else values
        forks, roots, depths = self._forks, self.roots[:-1][trees], self._depths[trees]

        def walk(block: slice) -> Iterator[None]:
            rows, step = row_major(X[block]), 1 + 2**24 // (block.stop - block.start)
            step *= out.shape[1] // values.shape[1]
            stops, moving = np.empty((2, WALK_TOGETHER), np.uint32)
            for first in range(0, len(roots), step):
                some = slice(first, first + step)
                starts, totals = roots[some], out[block]
                add_leaves(forks, starts, depths[some], values, rows, stops, moving, totals)
                yield

        n_threads = count_threads(n_jobs, work=len(X) * (X.shape[1] + 20 * len(roots)))
        cached = max(CACHED_VALUES // X.shape[1], 2 * self.nodes.node_count // self.n_trees)
        longest = min(max(cached, 2**21 // (20 * len(roots) + X.shape[1])), 2**22 // X.shape[1])
        run_all(walk, blocks(len(X), 1 + longest, n_threads), n_threads, blas=False)
        return out


def find_stops(tree: Tree, X: NDArray[Any], n_jobs: int | None = None) -> Ints:
    """`tree.apply`, by a grove's quicker walk if there are enough rows to repay making one."""
    is_few = len(X) < 2 * tree.node_count + FEW_ROWS
    if is_few or MULTIWAY in tree.kind or ALL_BRANCHES in tree.gap_branch:
        return tree.apply(X, n_jobs)
    grove, numbers = Grove(tree, np.array([0, tree.node_count])), np.arange(float(tree.node_count))
    found = grove.add(X, np.zeros((len(X), 1)), numbers.reshape(-1, 1), n_jobs=n_jobs)
    return found[:, 0].astype(np.intp)


def resize(arrays: Iterable[NDArray[Any]], n_nodes: int) -> None:
    """In place, so no view of them may be alive."""
    for array in arrays:
        array.resize((n_nodes, *array.shape[1:]), refcheck=False)


def separate(nodes: Tree, n_roots: int) -> list[Tree]:
    """The trees that grew side by side from the first `n_roots` nodes."""
    if n_roots == 1:
        return [nodes]
    owners = np.arange(nodes.node_count, dtype=np.uint16)  # NumPy sorts these by counting
    inherit(nodes.first_child, nodes.n_children, owners)
    order = owners.argsort(kind="stable")
    place = np.empty(len(order), np.int32)
    place[order] = np.arange(len(order))
    for array in list[Any](nodes):  # in place, so that only one array at a time exists twice
        array[:] = array.take(order, axis=0)
    roots = np.append(place[:n_roots], len(order))
    own_root = roots.take(owners.take(order))
    nodes.first_child[:] = np.where(nodes.kind == LEAF, own_root, place.take(nodes.first_child))
    return list(Grove(nodes, roots).trees())


@kernel
def inherit(
    first_child: NDArray[np.int32], n_children: NDArray[np.int32], owners: NDArray[np.uint16]
) -> None:
    for node in range(len(owners)):
        for b in range(n_children[node]):
            owners[first_child[node] + b] = owners[node]
