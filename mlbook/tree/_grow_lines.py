"""Grow a model tree: a split is scored by the squared error of a line on each side."""

import heapq
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mlbook._threads import count_threads, run_all
from mlbook._typing import Floats, Ints
from mlbook.tree._grove import resize
from mlbook.tree._grow import Problem, heavy_rows
from mlbook.tree._lines import Factor, Line, fit_line
from mlbook.tree._ranks import cut_between
from mlbook.tree._structure import EQUALS, LEAF, NO_FEATURE, THRESHOLD, Tree
from mlbook.tree._terms import MOST_CATEGORIES, Terms

# Errors that agree to this share of the node's are tied.
TIE = 1e-9


class Ordering(NamedTuple):
    """One way to line up a node's rows. A cut in it is a question about the feature."""

    feature: int
    category: int | None = None  # the rows of this category come first
    gaps_first: bool = False


class Split(NamedTuple):
    ordering: Ordering
    left: Ints
    right: Ints
    gain: float


class LineGrower:
    """Makes the best split anywhere in the tree, until none is worth making."""

    def __init__(
        self, problem: Problem, terms: Terms, split_penalty: float, shrinkage: float
    ) -> None:
        self.problem, self.plan, self.terms = problem, problem.plan, terms
        self.split_penalty, self.shrinkage = split_penalty, shrinkage
        self.tree = Tree.of_leaves(1, 1 + 2 * len(terms.features))
        self.queue: list[tuple[float, int, int, Line, Split]] = []

    def grow(self) -> Tree:
        self._add_leaf(0, 0, heavy_rows(self.problem.weights), None)
        n_nodes = 1
        while self.queue and (n_nodes + 1) // 2 != self.plan.max_leaves:
            _, node, depth, line, split = heapq.heappop(self.queue)
            if n_nodes + 2 > self.tree.node_count:
                resize(self.tree, 2 * n_nodes + 1)
            self._ask(node, split, first_child=n_nodes)
            self._add_leaf(n_nodes, depth + 1, split.left, line)
            self._add_leaf(n_nodes + 1, depth + 1, split.right, line)
            n_nodes += 2
        resize(self.tree, n_nodes)
        return self.tree

    def _add_leaf(self, node: int, depth: int, rows: Ints, parent: Line | None) -> None:
        """Fit the node's line, and queue its best split if that has enough evidence."""
        tree, n, weights = self.tree, len(rows), self.problem.weights[rows]
        terms = self.terms.of(self.problem.X[rows])
        line, table = fit_line(terms, self.problem.y[rows], weights, parent, self.shrinkage)
        del terms
        line.slopes[(line.scales == 0) & (self.terms.categories >= 0)] = 0
        tree.value[node] = np.concatenate([[line.mean], line.centre, line.slopes])
        tree.feature[node], tree.impurity[node] = NO_FEATURE, line.error
        tree.weighted_n_node_samples[node], tree.n_node_samples[node] = weights.sum(), n
        if line.is_exact or depth >= self.plan.max_depth or n < 2 * self.plan.min_leaf:
            return
        table = table.compress([True, *(line.scales > 0), True], axis=1)
        split = self._best_split(rows, table, weights, line.error * weights.sum())
        # Schwarz's criterion, for one more line and a threshold.
        needed = -math.expm1(-self.split_penalty * table.shape[1] * math.log(n) / line.n_effective)
        if split and split.gain > max(needed, TIE) * line.error * weights.sum():
            heapq.heappush(self.queue, (-split.gain, node, depth, line, split))

    def _best_split(self, rows: Ints, table: Floats, weights: Floats, cost: float) -> Split | None:
        orderings = list(self._orderings(rows, table[:, -1], weights))
        least, sizes = np.full(len(orderings), np.inf), np.zeros(len(orderings), np.intp)
        n, fewest, total = len(rows), self.plan.min_leaf, weights.sum()

        def scan(s: int) -> Iterator[None]:
            keys = self._keys(orderings[s], rows)
            order = keys.argsort()
            keys = keys[order]
            cuts = fewest + np.flatnonzero(np.diff(keys[fewest - 1 : n - fewest + 1]))
            cuts = cuts[keys[cuts - 1] >= 0]  # all the gaps alone are tried with the gaps last
            if len(cuts):
                left, right = np.empty(cuts[-1]), np.empty(n - cuts[0])
                for some, out in (order[: len(left)], left), (order[cuts[0] :][::-1].copy(), right):
                    yield from Factor(table.shape[1], total).add(table, weights, some, out)
                errors = left[cuts - 1] + right[n - cuts - 1]
                least[s], sizes[s] = errors.min(), cuts[_first_best(errors, cost)]

        n_threads = count_threads(None, table.size * table.shape[1] * len(orderings) * (n > 500))
        run_all(scan, range(len(orderings)), n_threads, blas=False)
        if not sizes.any():
            return None
        s = _first_best(least, cost)
        left, right = np.split(rows[self._keys(orderings[s], rows).argsort()], [sizes[s]])
        return Split(orderings[s], np.sort(left), np.sort(right), cost - least[s])

    def _orderings(self, rows: Ints, residuals: Floats, weights: Floats) -> Iterator[Ordering]:
        data = self.problem.data
        for j in np.flatnonzero(data.kind != LEAF).tolist():
            ranks = data.ranks[j].take(rows)
            if data.kind[j] == THRESHOLD:
                yield Ordering(j)
                if ranks.max() == data.gap_rank[j]:
                    yield Ordering(j, gaps_first=True)
                continue
            counts = np.bincount(ranks)
            (present,) = np.nonzero(np.minimum(counts, len(rows) - counts) >= self.plan.min_leaf)
            if np.count_nonzero(counts) == 2:  # both ask the same question
                present = present[:1]
            # Of many categories, try those whose rows the line misses most on average.
            sums, totals = (np.bincount(ranks, v)[present] for v in (weights * residuals, weights))
            worst = np.argsort(-(sums**2) / totals, kind="stable")[: MOST_CATEGORIES + 1]
            yield from (Ordering(j, category) for category in np.sort(present[worst]).tolist())

    def _keys(self, ordering: Ordering, rows: Ints) -> NDArray[Any]:
        j, category, gaps_first = ordering
        data = self.problem.data
        keys, gap = data.ranks[j].take(rows).astype(np.int32), data.gap_rank[j]
        if category is not None:  # "is it known?" has the answer yes first
            return ((keys != category) != (category == gap)).astype(np.int32)
        return np.where(keys == gap, -1, keys) if gaps_first else keys

    def _ask(self, node: int, split: Split, first_child: int) -> None:
        tree, X, (j, category, gaps_first) = self.tree, self.problem.X, split.ordering
        tree.feature[node], tree.first_child[node], tree.n_children[node] = j, first_child, 2
        tree.kind[node], tree.threshold[node], tree.gap_branch[node] = THRESHOLD, np.inf, 1
        left, right = (X[side, j].astype(np.float64) for side in (split.left, split.right))
        if np.isnan(right).all():  # every known value goes left
            return
        if category is not None:
            tree.kind[node], tree.threshold[node] = EQUALS, category
            return
        tree.threshold[node] = cut_between(np.nanmax(left), np.nanmin(right))
        tree.margin[node] = tree.threshold[node] - np.nanmax(left)
        if not np.isnan(right).any():  # with no gap to learn from, follow the crowd
            heavy = [self.problem.weights[side].sum() for side in (split.left, split.right)]
            tree.gap_branch[node] = not gaps_first and heavy[1] >= heavy[0]


def _first_best(errors: Floats, cost: float) -> int:
    return int(np.argmax(errors <= errors.min() + TIE * cost))
