"""Grow second-order trees on binned data. Python makes room and draws; a team does the rest."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mlbook._lanes import WIDTH, aligned
from mlbook._team import run_team
from mlbook._threads import count_threads
from mlbook._typing import Floats, Ints
from mlbook.tree._binned_steps import (
    FIRST,
    FREE_SHEET,
    LAST,
    N_NODES,
    N_PARTS,
    N_PENDING,
    PART_ROWS,
    STARTING,
    STEP,
    Agenda,
    grow_batches,
    sheets_needed,
)
from mlbook.tree._binned_tasks import Nodes, Order, Space
from mlbook.tree._bins import MOST_BINS, Bins
from mlbook.tree._grove import resize
from mlbook.tree._histograms import AHEAD, STRIDE, Limits, Pairs
from mlbook.tree._plan import Plan
from mlbook.tree._structure import Tree

# The most bytes of histograms at one depth, unless a pair of nodes needs more.
HISTOGRAM_BYTES = 2**22
USUAL_DEPTH = 6
NO_SCORES = np.empty(0)


class BinnedGrower:
    """Keeps its working space from one tree to the next."""

    def __init__(self, bins: Bins, n_jobs: int | None) -> None:
        self.bins, self.n_jobs = bins, n_jobs
        (n_groups, N, width), d = bins.by_row.shape, len(bins.kind)
        self.n_threads = count_threads(n_jobs, 3 * N * d)
        n_shards = min(N_PARTS, 1 << (N // PART_ROWS // 2).bit_length())
        most_nodes = 2 * max(1, HISTOGRAM_BYTES // (32 * n_groups * width * STRIDE))
        self.n_spares = min(N_PARTS, N * n_groups // PART_ROWS) if n_shards > 1 else 0
        self.tree = Tree.of_leaves(0, 1)
        self.nodes = Nodes(
            np.zeros(0, complex), np.zeros((0, 4), np.intp), np.zeros((0, n_shards, 2), np.uint32)
        )
        sheets = np.empty((0, width * STRIDE), complex)
        self.space = Space(
            np.zeros((3, N + AHEAD), np.uint32),
            sheets,
            sheets.view(float),
            np.empty((most_nodes, d, 5)),
        )
        self.agenda = Agenda(
            state=np.zeros(4, np.intp),
            batches=np.zeros((0, 4), np.intp),
            tasks=np.zeros((most_nodes * n_groups + N_PARTS, 6), np.intp),
            n_filled=np.zeros(N_PARTS + 1, np.intp),
        )
        self.scratch = [
            (self.n_spares + 2 * member, np.empty(MOST_BINS + WIDTH), np.empty(MOST_BINS, np.intp))
            for member in range(self.n_threads)
        ]
        self.all_features = np.ones((1, d), np.bool_)
        self._make_room(127, 0)
        self._has_all_rows = False

    def grow(
        self,
        pairs: Pairs,
        rows: Ints | None,
        plan: Plan,
        rng: Any,
        f: Floats = NO_SCORES,
        rate: float = 0.0,
    ) -> Tree:
        """One tree, on these rows or on all. Its values, times `rate`, are added to their f."""
        if rows is not None or not self._has_all_rows:
            self._set_root(rows)
        self.tree = Tree.of_leaves(len(self.nodes.totals), 1)
        self.tree.n_node_samples[0] = len(pairs if rows is None else rows)
        state, batches = self.agenda.state, self.agenda.batches
        batches[0] = 0, 1, 0, self.n_spares + 2 * self.n_threads
        state[N_PENDING] = state[N_NODES] = 1
        limits = Limits(plan.l1, plan.l2, plan.min_leaf_weight, plan.min_total_gain)
        draws = plan.max_features is not None
        if not len(self.space.sheets):
            self._reserve_sheets(batches[0, FREE_SHEET], plan.max_depth)
        while state[N_PENDING]:
            batch, state[STEP] = batches[state[N_PENDING] - 1].copy(), STARTING
            n_nodes = batch[LAST] - batch[FIRST]
            n_sheets = sheets_needed(batch, len(self.bins.by_row), plan.max_depth)
            self._make_room(state[N_NODES] + 2 * n_nodes, n_sheets)
            wanted = self._draw_features(n_nodes, plan, rng)
            self._run(Order(pairs, limits, float(plan.max_depth), wanted, draws, f, float(rate)))
        used = slice(int(state[N_NODES]))
        return Tree._make([array[used].copy() for array in self.tree])

    def for_one_thread(self) -> "BinnedGrower":
        """A grower with working space of its own, which starts no other threads."""
        return BinnedGrower(self.bins, n_jobs=1)

    def _run(self, order: Order) -> None:
        shared = self.bins, order, self.tree, self.nodes, self.space, self.agenda
        run_team(
            lambda board, member: grow_batches(*shared, board, *self.scratch[member]),
            self.n_threads,
        )

    def _set_root(self, rows: Ints | None) -> None:
        n = self.bins.by_column.shape[1] if rows is None else len(rows)
        self.space.rows[0, :n] = np.arange(n, dtype=np.uint32) if rows is None else rows
        n_shards = self.nodes.spans.shape[1]
        ends = n * np.arange(n_shards + 1) // n_shards
        self.nodes.spans[0, :, 0], self.nodes.spans[0, :, 1] = ends[:-1], ends[1:]
        self._has_all_rows = rows is None

    def _reserve_sheets(self, n_fixed: int, max_depth: float) -> None:
        """Enough for a usual tree. Adding them a level at a time would copy them each time."""
        depths = range(int(min(max_depth, USUAL_DEPTH)) - 1)
        n_kept = sum(min(2**depth, len(self.space.results)) for depth in depths)
        self._make_room(0, n_fixed + n_kept * len(self.bins.by_row))

    def _make_room(self, n_nodes: int, n_sheets: int) -> None:
        if n_nodes > self.tree.node_count:
            resize(
                [*self.tree, *self.nodes, self.agenda.batches],
                max(n_nodes, 2 * self.tree.node_count),
            )
        if n_sheets > len(old := self.space.sheets):
            sheets = aligned((n_sheets, old.shape[1]), complex)
            sheets[: len(old)] = old
            self.space = self.space._replace(sheets=sheets, floats=sheets.view(float))

    def _draw_features(self, n_nodes: int, plan: Plan, rng: Any) -> NDArray[np.bool_]:
        """Which features each node may use; one row if they are the same for all."""
        if plan.features is None:
            return self.all_features
        drawn = plan.features[None]
        if plan.max_features is not None:
            lots = rng.random((n_nodes, len(plan.features)))
            drawn = plan.features[lots.argsort(axis=1)[:, : plan.max_features]]
        wanted = np.zeros((len(drawn), len(self.bins.kind)), np.bool_)
        np.put_along_axis(wanted, drawn, True, axis=1)
        return wanted
