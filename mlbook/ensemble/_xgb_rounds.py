"""XGBoost's rounds: each minimises a second-order expansion of the loss, plus a penalty."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mlbook import losses
from mlbook._compile import kernel
from mlbook._threads import blocks, count_threads, run_all
from mlbook._typing import Floats, Ints
from mlbook.ensemble._objectives import Objective
from mlbook.ensemble._sampling import draw_rows
from mlbook.tree import Tree
from mlbook.tree._grove import find_stops
from mlbook.tree._grow import Problem, grow
from mlbook.tree._grow_binned import BinnedGrower
from mlbook.tree._histograms import Pairs
from mlbook.tree._plan import Plan
from mlbook.tree._prune import keep_splits
from mlbook.tree._purity import leaf_value
from mlbook.tree._structure import LEAF

# Keeps −G/H finite where the probabilities have rounded to 0 and 1.
LEAST_HESSIAN = 1e-16
# A thread that takes a whole tree does not hear Ctrl-C until it is done, so the tree must be quick.
MOST_VALUES, DEEPEST = 20_000_000, 12


def fill_pairs(objective: Objective, f: Floats, pairs: Pairs, n_jobs: int | None) -> Pairs:
    """Each score's weighted gradient g and second derivative h, as g + hi."""

    def fill(rows: slice) -> None:
        part = objective.of_rows(rows)
        g, h = part.derivatives(f[:, rows])
        if objective.loss is losses.cross_entropy:
            h *= 2  # then the diagonal bounds the whole Hessian, so K steps at once are safe
        for c in range(len(f)):
            weigh_pairs(
                np.ascontiguousarray(g[c]), np.ascontiguousarray(h[c]), part.weights, pairs[c, rows]
            )

    n_threads = count_threads(n_jobs, 6 * f.size)
    run_all(fill, blocks(f.shape[1], 1 + 2**15 // len(f), n_threads), n_threads, blas=False)
    return pairs


@kernel
def weigh_pairs(g: Floats, h: Floats, weights: Floats, pairs: Pairs) -> None:
    for i in range(len(pairs)):
        pairs[i] = complex(g[i] * weights[i], max(h[i], LEAST_HESSIAN) * weights[i])


class Settings(NamedTuple):
    """How the trees are grown."""

    plan: Plan
    rate: float
    subsample: float
    by_tree: float  # the share of the columns that a tree may use
    by_node: float  # and the share of those that a node may
    n_jobs: int | None

    def trees_at_once(self, n_values: int) -> int:
        """How many threads should each take whole trees of a round."""
        is_quick = n_values < MOST_VALUES and self.plan.max_depth <= DEEPEST
        return count_threads(self.n_jobs, 10 * n_values) if is_quick else 1

    def draw_plan(self, d: int, rng: np.random.Generator) -> Plan:
        if self.by_tree == self.by_node == 1:
            return self.plan
        features = draw_rows(rng, np.arange(d), self.by_tree)
        n_drawn = None if self.by_node == 1 else max(1, int(self.by_node * len(features)))
        return replace(self.plan, features=features, max_features=n_drawn)


class ExactGrower(NamedTuple):
    """Tries every threshold."""

    problem: Problem
    n_jobs: int | None

    def for_one_thread(self) -> "ExactGrower":
        return self._replace(n_jobs=1)

    def grow(self, pairs: Pairs, rows: Ints | None, plan: Plan, rng: Any) -> Tree:
        """One tree. Then, from the leaves up, undo the splits that gain less than `gamma`."""
        gamma, plan = plan.min_total_gain, replace(plan, min_total_gain=0.0)
        problem = self.problem._replace(y=pairs.real.copy(), weights=pairs.imag.copy(), plan=plan)
        tree = grow(problem, rng, np.arange(len(pairs)) if rows is None else rows, self.n_jobs)
        if gamma == 0:
            return tree
        is_split, parents = (tree.gains() >= gamma) & (tree.kind != LEAF), tree.parents()
        for node in range(tree.node_count - 1, 0, -1):
            is_split[parents[node]] |= is_split[node]
        return keep_splits(tree, is_split)


def tree_rounds(
    method: ExactGrower | BinnedGrower,
    X: NDArray[Any],
    objective: Objective,
    f: Floats,
    settings: Settings,
    rng: np.random.Generator,
) -> Iterator[list[Tree]]:
    """Yield each round's trees, having added their steps to the scores f."""
    K, pairs = len(f), np.empty(f.shape, np.complex128)
    uses_all = settings.subsample == 1 and objective.weights.all()
    counted = None if uses_all else np.flatnonzero(objective.weights)
    trees, rngs = {}, rng.spawn(K) if K > 1 else [rng]
    n_threads = min(K, settings.trees_at_once(X.size))
    idle = [method.for_one_thread() for _ in range(n_threads)] if n_threads > 1 else [method]

    def add_tree(c: int) -> None:
        rows = None if counted is None else draw_rows(rngs[c], counted, settings.subsample)
        plan = settings.draw_plan(X.shape[1], rngs[c])
        grower = idle.pop()  # each has its own working space
        if isinstance(grower, BinnedGrower) and settings.subsample == 1:
            # It knows each row's leaf, so it adds the steps to f itself.
            trees[c] = grower.grow(pairs[c], rows, plan, rngs[c], f[c], settings.rate)
        else:
            trees[c] = tree = grower.grow(pairs[c], rows, plan, rngs[c])
            f[c] += settings.rate * tree.value[:, 0].take(find_stops(tree, X, grower.n_jobs))
        idle.append(grower)

    while True:
        fill_pairs(objective, f, pairs, settings.n_jobs)
        run_all(add_tree, range(K), n_threads, blas=False)
        yield [trees[c] for c in range(K)]


def linear_rounds(
    columns: Floats, objective: Objective, f: Floats, rate: float, l1: float, l2: float
) -> Iterator[Floats]:
    """Yield the weights after each sweep of the columns. The first, all ones, is not penalised."""
    w, pairs = np.zeros((len(f), len(columns))), np.empty(f.shape, np.complex128)
    while True:
        fill_pairs(objective, f, pairs, n_jobs=1)
        for c in range(len(f)):
            g, h = pairs[c].real.copy(), pairs[c].imag.copy()
            for j, x in enumerate(columns):
                hx = h * x
                G, H = x @ g, x @ hx
                # In terms of the new weight, this is the same problem as a leaf's.
                best = leaf_value(G - H * w[c, j], H, l1 * (j > 0), l2 * (j > 0))
                step = rate * (best - w[c, j])
                w[c, j] += step
                f[c] += step * x
                g += step * hx
        yield w
