"""Starting centres."""

import math

import numpy as np

from mlbook._typing import Floats
from mlbook.cluster._pairs import CHUNK, add_gains, adopt
from mlbook.cluster._rows import Rows
from mlbook.cluster._tiles import Labels


def kmeans_plus_plus(
    rows: Rows, k: int, random: np.random.RandomState, n_trials: int | None = None
) -> Floats:
    """Draw each centre with odds v r², and keep the best of `n_trials` such draws."""
    seeds = Seeds(rows, k)
    seeds.add(rows.X[_pick(rows.weights, random.uniform())])
    for _ in range(k - 1):
        candidates = seeds.draw(random.uniform(size=n_trials or 2 + int(math.log(k))))
        gains = seeds.gains(candidates)
        seeds.add(candidates[np.argmax(gains >= gains.max() * (1 - 1e-12))])  # the first of ties
    return seeds.centres


def random_rows(rows: Rows, k: int, random: np.random.RandomState) -> Floats:
    """Different rows, with odds in proportion to their weights."""
    odds = rows.weights / rows.weights.sum()
    n_drawn = min(k, int(np.count_nonzero(odds)))
    return rows.X[np.resize(random.choice(len(rows), n_drawn, replace=False, p=odds), k)]


class Seeds:
    """The centres so far, and each row's squared distance r² from the nearest of them."""

    def __init__(self, rows: Rows, k: int) -> None:
        self.rows, self._space = rows, np.empty((k, rows.X.shape[1]))
        self.centres = self._space[:0]
        self._squares, self._owners = np.full(len(rows), np.inf), np.zeros(len(rows), np.int32)
        self._totals = np.empty(-(-len(rows) // CHUNK))

    def add(self, centre: Floats) -> None:
        self._space[len(self.centres)] = centre
        self.centres = self._space[: len(self.centres) + 1]
        safe = self._safe(centre[None]).ravel()
        self.rows.in_parts(
            lambda part: adopt(*self._part(part), self.centres, safe, self._totals[_chunks(part)]),
            n_centres=1,
        )

    def draw(self, uniforms: Floats) -> Floats:
        """A row for each number in [0, 1): first its chunk, and then its place in the chunk."""
        ends, chosen = self._totals.cumsum(), []
        for uniform in uniforms:
            chunk = _pick(self._totals, uniform)
            total, part = self._totals[chunk], slice(chunk * CHUNK, (chunk + 1) * CHUNK)
            share = 1 - (ends[chunk] - uniform * ends[-1]) / total if total else 0
            chosen.append(part.start + _pick(self.rows.weights[part] * self._squares[part], share))
        return self.rows.X[chosen]

    def gains(self, candidates: Floats) -> Floats:
        """How much each candidate would lower the objective."""
        gains, safe = np.zeros((len(self._totals), len(candidates))), self._safe(candidates)
        self.rows.in_parts(
            lambda part: add_gains(*self._part(part), candidates, safe, gains[_chunks(part)]),
            len(candidates),
        )
        return gains.sum(axis=0)

    def _safe(self, candidates: Floats) -> Floats:
        """A row within half the gap between its centre and a candidate stays with its centre."""
        differences = self.centres[:, None] - candidates
        return np.einsum("ctj,ctj->ct", differences, differences) / 4

    def _part(self, part: slice) -> tuple[Floats, Floats, Floats, Labels]:
        return self.rows.X[part], self.rows.weights[part], self._squares[part], self._owners[part]


def _chunks(part: slice) -> slice:
    return slice(part.start // CHUNK, part.stop // CHUNK)


def _pick(odds: Floats, share: float) -> int:
    """Where the running total of the odds passes this share of their sum."""
    ends = odds.cumsum()
    return int(min(ends.searchsorted(max(share, 0) * ends[-1], "right"), ends.argmax()))
