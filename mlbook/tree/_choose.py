"""Draw candidate features for a batch of nodes, have them scored, and choose among them."""

import copy
from functools import cache
from typing import Self

import numpy as np

from mlbook._compile import kernel
from mlbook._threads import count_threads, run_all
from mlbook._typing import Floats, Ints
from mlbook.tree._batch import Batch
from mlbook.tree._plan import Plan
from mlbook.tree._ranks import Ranks
from mlbook.tree._splits import GAIN, RADIX_BITS, SPLIT_ENTROPY, Rules, Scratch, score_splits

# A batch scores at most this many (node, feature) pairs, and a task this many rows of features.
MOST_PAIRS = 2**16
TASK_WORK = 20_000_000
# Merged entries pay only while they fit in the cache.
MOST_CELLS = 2**14


class Chooser:
    """Finds splits by one plan."""

    def __init__(
        self, data: Ranks, plan: Plan, criterion: int, n_slots: int, rng: np.random.RandomState
    ) -> None:
        self.data, self.plan, self.n_slots, self.rng = data, plan, n_slots, rng
        # The slack keeps a sum of parts of rows from falling just short of a whole number.
        least = plan.min_leaf - 1e-9, plan.min_leaf_weight
        self.rules = Rules(criterion, *least, plan.share_gaps, _x_log_x())
        self.all_features = np.arange(len(data.ranks))[None]
        self.draws = plan.max_features not in (None, len(data.ranks))
        self.n_jobs: int | None = None

    def for_one_thread(self) -> Self:
        """A copy with random numbers of its own."""
        other = copy.copy(self)
        other.n_jobs = 1
        if self.draws:
            other.rng = np.random.RandomState(self.rng.randint(2**31 - 1))
        return other

    def choose(self, batch: Batch, members: Ints, ties: Floats) -> tuple[Ints, Floats]:
        """Each member's feature, and the result of its best split."""
        candidates = self._draw_candidates(len(members))
        table = self._score(batch, members, ties, candidates)
        chosen = self.plan.choose(table[..., GAIN], table[..., SPLIT_ENTROPY], ties)
        every = np.arange(len(members))
        if candidates is self.all_features:
            return chosen, table[chosen, every]
        features, results = candidates[every, chosen], table[chosen, every]
        # Where no drawn feature can split a node, draw one of those that can.
        (stuck,) = np.nonzero(results[:, GAIN] == -np.inf)
        step = 1 + MOST_PAIRS // len(self.data.ranks)
        for some in (stuck[i : i + step] for i in range(0, len(stuck), step)):
            table = self._score(batch, members[some], ties[some], self.all_features)
            lots = (1 + self.rng.random_sample(table.shape[:2])) * (table[..., GAIN] > -np.inf)
            features[some] = lots.argmax(axis=0)
            results[some] = table[features[some], np.arange(len(some))]
        return features, results

    def _draw_candidates(self, n_nodes: int) -> Ints:
        if not self.draws:
            return self.all_features
        lots = self.rng.random_sample((n_nodes, self.plan.max_features or 0))
        candidates = np.empty(lots.shape, np.intp)
        draw_features(lots, self.all_features[0].copy(), candidates)
        return candidates

    def _score(self, batch: Batch, members: Ints, ties: Floats, candidates: Ints) -> Floats:
        """The best split on each candidate feature of each member: (n_candidates, n_members, 4)."""
        starts, stops = batch.offsets[members], batch.offsets[members + 1]
        sizes = stops - starts
        table = np.empty((candidates.shape[1], len(members), 4))
        largest, ends = int(sizes.max()), sizes.cumsum()
        work, n_slots = int(ends[-1]) * len(table), self.n_slots
        n_threads = count_threads(self.n_jobs, 10 * (work + table.size))
        n_tasks = max(
            1 if n_threads == 1 else 6 * n_threads, 1 + work * (1 + n_slots // 20) // TASK_WORK
        )
        cuts = [0, table.size // 4]
        if n_tasks > 1:  # equal shares of the rows, feature by feature
            feature, row = np.divmod(work * np.arange(1, n_tasks) // n_tasks, ends[-1])
            cuts[1:1] = (feature * len(members) + ends.searchsorted(row)).tolist()

        def score(task: int) -> None:
            scratch = _scratch(largest, n_slots)
            nodes = starts, stops, ties, candidates, cuts[task], cuts[task + 1]
            score_splits(self.data, batch.rows, batch.entries, *nodes, self.rules, scratch, table)

        run_all(score, range(n_tasks), n_threads)
        return table


def _scratch(n_entries: int, n_slots: int) -> Scratch:
    n = n_entries + 128  # NumPy packs small arrays together, and threads would share cache lines
    return Scratch(
        keys=np.empty(2 * n, np.int64),
        buckets=np.empty(2**RADIX_BITS, np.intp),
        cells=np.empty((min(n // 2, MOST_CELLS), 4)),
        right=np.empty(n),
        totals=np.empty(n_slots + 128)[:n_slots],
        others=np.empty(n_slots + 128)[:n_slots],
    )


@cache
def _x_log_x() -> Floats:
    x = np.arange(2.0**16)
    return x * np.log2(np.maximum(x, 1))


@kernel
def draw_features(lots: Floats, deck: Ints, candidates: Ints) -> None:
    """For each node, shuffle just the top of the deck and deal it."""
    for m in range(len(lots)):
        for s in range(lots.shape[1]):
            pick = s + int(lots[m, s] * (len(deck) - s))
            deck[s], deck[pick] = deck[pick], deck[s]
            candidates[m, s] = deck[s]
