"""Draw candidate features for a batch of nodes, have them scored, and choose among them."""

import copy
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from mlbook._compile import kernel
from mlbook._instructions import keep_loops_short
from mlbook._threads import count_threads, run_all
from mlbook._typing import Floats, Ints
from mlbook.tree._batch import Batch
from mlbook.tree._plan import Plan
from mlbook.tree._purity import rules_of
from mlbook.tree._ranks import Ranks
from mlbook.tree._sorting import MOST_CELLS, is_constant, make_scratch
from mlbook.tree._splits import CACHED_RANKS, GAIN, SPLIT_ENTROPY, score_splits
from mlbook.tree._structure import EQUALS, MULTIWAY

# A batch scores at most this many (node, feature) pairs, and a task this many rows of features.
MOST_PAIRS = 2**16
TASK_WORK = 20_000_000


class Chooser:
    """Finds splits by one plan. `rng` is either kind of NumPy's random number generators."""

    def __init__(
        self, data: Ranks, plan: Plan, n_values: int, rng: Any, n_jobs: int | None
    ) -> None:
        self.data, self.plan, self.rng, self.n_jobs = data, plan, rng, n_jobs
        self.rules = rules_of(plan, n_values)
        self.n_slots = 1 if self.rules.one_slot else n_values
        cells = (data.gap_rank + 1) * self.n_slots
        self.most_cells = int(cells[cells <= MOST_CELLS].max(initial=0))
        # Larger nodes are merged, not sorted.
        self.most_sorted = 2 * self.most_cells if cells.max() <= MOST_CELLS else np.inf
        self.kinds = EQUALS in data.kind or None, MULTIWAY in data.kind or None
        features = np.arange(len(data.ranks)) if plan.features is None else plan.features
        self.all_features = features[None]
        self.n_candidates = plan.max_features or len(features)
        self.draws = self.n_candidates < len(features)

    def for_one_thread(self) -> Self:
        """A copy with random numbers of its own."""
        other = copy.copy(self)
        other.n_jobs = 1
        if self.draws:
            other.rng = np.random.default_rng(int(self.rng.random() * 2**53))
        return other

    def choose(self, batch: Batch, members: Ints, ties: Floats) -> tuple[Ints, Floats]:
        """Each member's feature, and the result of its best split."""
        candidates, varies = self._draw_candidates(batch, members)
        table = self._score(batch, members, ties, candidates, not self.plan.share_gaps)
        chosen = self.plan.choose(table[..., GAIN], table[..., SPLIT_ENTROPY], ties)
        every = np.arange(len(members))
        if candidates is self.all_features:
            return candidates[0, chosen], table[chosen, every]
        features, results = candidates[every, chosen], table[chosen, every]
        # Where no drawn feature can split a node, draw one of those that can.
        (stuck,) = np.nonzero((results[:, GAIN] == -np.inf) & varies)
        step = 1 + MOST_PAIRS // len(self.data.ranks)
        for some in (stuck[i : i + step] for i in range(0, len(stuck), step)):
            table = self._score(batch, members[some], ties[some], self.all_features, may_skip=False)
            lots = (1 + self.rng.random(table.shape[:2])) * (table[..., GAIN] > -np.inf)
            chosen = lots.argmax(axis=0)
            features[some] = self.all_features[0, chosen]
            results[some] = table[chosen, np.arange(len(some))]
        return features, results

    def _draw_candidates(self, batch: Batch, members: Ints) -> tuple[Ints, Any]:
        """Each member's candidates, and whether it has any feature that varies."""
        if not self.draws:
            return self.all_features, True
        lots = self.rng.random((len(members), self.n_candidates))
        candidates, varies = np.empty(lots.shape, np.intp), np.empty(len(members), bool)
        deck = self.all_features[0].copy()
        draw_features(lots, deck, candidates)
        nodes = batch.rows, batch.offsets, batch.constant, members
        mend_draws(self.data.ranks, *nodes, lots, deck, candidates, varies)
        return candidates, varies

    def _score(
        self, batch: Batch, members: Ints, ties: Floats, candidates: Ints, may_skip: bool
    ) -> Floats:
        """The best split on each candidate feature of each member: (n_candidates, n_members, 4)."""
        starts, stops = batch.offsets[members], batch.offsets[members + 1]
        sizes = stops - starts
        table = np.empty((candidates.shape[1], len(members), 4))
        largest, ends = int(sizes.max()), sizes.cumsum()
        work, n_slots = int(ends[-1]) * len(table), self.n_slots
        n_threads = count_threads(self.n_jobs, 10 * (work + table.size))
        n_tasks = max(
            1 if n_threads == 1 else min(6, 1 + work // 200_000) * n_threads,
            1 + work * (1 + n_slots // 20) // TASK_WORK,
        )
        cuts = [0, table.size // 4]
        if n_tasks > 1:  # equal shares of the rows, feature by feature
            feature, row = np.divmod(work * np.arange(1, n_tasks) // n_tasks, ends[-1])
            cuts[1:1] = (feature * len(members) + ends.searchsorted(row)).tolist()

        by_node = n_tasks == 1 and (self.draws or self.data.ranks.size <= CACHED_RANKS)

        def score(task: int) -> None:
            scratch = make_scratch(int(min(largest, self.most_sorted)), self.most_cells, n_slots)
            nodes = batch.rows, batch.entries, batch.constant, members, starts, stops
            jobs = ties, candidates, cuts[task], cuts[task + 1], by_node, may_skip
            score_splits(self.data, *nodes, *jobs, *self.kinds, self.rules, scratch, table)

        run_all(score, range(n_tasks), n_threads, blas=False)
        return table


@kernel
def draw_features(lots: Floats, deck: Ints, candidates: Ints) -> None:
    """For each node, shuffle just the top of the deck and deal it."""
    for m in range(len(lots)):
        for s in range(lots.shape[1]):
            pick = s + int(lots[m, s] * (len(deck) - s))
            deck[s], deck[pick] = deck[pick], deck[s]
            candidates[m, s] = deck[s]


@kernel
def mend_draws(
    ranks: NDArray[Any],
    rows: NDArray[np.uint32],
    offsets: Ints,
    constant: NDArray[np.bool_],
    members: Ints,
    lots: Floats,
    deck: Ints,
    candidates: Ints,
    varies: NDArray[np.bool_],
) -> None:
    """Where a node drew only constant features, swap the first for one of those that vary."""
    keep_loops_short()
    for m, member in enumerate(members):
        here, known = rows[offsets[member] : offsets[member + 1]], constant[member]
        varies[m] = False
        for j in candidates[m]:
            if not is_constant(ranks, j, here, known):
                varies[m] = True
                break
        else:
            n = 0
            for s, j in enumerate(deck):  # those that vary come to the top
                if not is_constant(ranks, j, here, known):
                    deck[s], deck[n], n = deck[n], j, n + 1
            unused = lots[m, 0] * len(deck) % 1  # of the first lot: its draw took the whole part
            candidates[m, 0], varies[m] = deck[int(unused * n)], n > 0
