"""Starting centres."""

import math
from functools import cache

import numpy as np

from mlbook._compile import rough_kernel, unsigned
from mlbook._lanes import WIDTH, aligned, choose, load, spread, store
from mlbook._threads import blocks
from mlbook._typing import Floats, Reals
from mlbook.cluster._rows import CHUNK, Rows
from mlbook.cluster._tiles import TOGETHER, measure

BLOCK = 8 * TOGETHER


def kmeans_plus_plus(
    rows: Rows, k: int, random: np.random.RandomState, n_trials: int | None = None
) -> Floats:
    """Draw each centre with odds v r², and keep the best of `n_trials` such draws."""
    seeds = Seeds(rows, first=_pick(rows.weights, random.uniform()))
    for _ in range(k - 1):
        candidates = seeds.draw(random.uniform(size=n_trials or 2 + int(math.log(k))))
        objectives = seeds.try_out(candidates)
        seeds.keep(np.argmax(objectives <= objectives.min() * (1 + 1e-12)))  # the first of ties
    return np.array(seeds.centres)


def random_rows(rows: Rows, k: int, random: np.random.RandomState) -> Floats:
    """Different rows, with odds in proportion to their weights."""
    odds = rows.weights / rows.weights.sum()
    n_drawn = min(k, int(np.count_nonzero(odds)))
    return rows.points(np.resize(random.choice(len(rows), n_drawn, replace=False, p=odds), k))


class Seeds:
    """The centres so far, and each row's squared distance r² from the nearest of them.

    The newest centre is left out of r² until the next candidates are tried, which saves a pass.
    """

    def __init__(self, rows: Rows, first: int) -> None:
        self.rows, self.centres = rows, [rows.points(first)]
        self._squares = rows.squares(self.centres[0][None])
        self._totals = np.add.reduceat(rows.weights * self._squares, range(0, len(rows), CHUNK))

    def draw(self, uniforms: Floats) -> Floats:
        """A row for each number in [0, 1): first its chunk, and then its place in the chunk."""
        ends, chosen = self._totals.cumsum(), []
        odds_in = cache(self._odds)
        for uniform in uniforms:
            total = self._totals[chunk := _pick(self._totals, uniform)]
            share = 1 - (ends[chunk] - uniform * ends[-1]) / total if total else 0
            chosen.append(chunk * CHUNK + _pick(odds_in(chunk), share))
        return self.rows.points(chosen)

    def try_out(self, candidates: Floats) -> Floats:
        """The objective with each candidate as one more centre."""
        totals = np.hstack(
            [self._total(candidates[some]) for some in blocks(len(candidates), WIDTH - 1)]
        )
        self._tried = candidates, totals
        return totals.sum(axis=0)

    def keep(self, trial: int | np.intp) -> None:
        """Make one of the candidates that were just tried a centre."""
        self.centres.append(self._tried[0][trial])
        self._totals = self._tried[1][:, trial]

    def _total(self, candidates: Floats) -> Floats:
        """Each chunk's objective with each candidate. They share a tile with the newest centre."""
        tile = aligned((candidates.shape[1], WIDTH), np.float64)
        tile[:], tile[:, 1 : 1 + len(candidates)] = self.centres[-1][:, None], candidates.T
        totals = np.empty((len(self._totals), WIDTH))

        def add(part: slice) -> None:
            rows = self.rows.X[part], self.rows.weights[part], self._squares[part]
            found = aligned((BLOCK + TOGETHER, WIDTH), np.float64)
            add_objectives(*rows, tile, found, totals[part.start // CHUNK :])

        self.rows.in_parts(add, WIDTH)
        return totals[:, 1 : 1 + len(candidates)]

    def _odds(self, chunk: int) -> Floats:
        part = slice(chunk * CHUNK, (chunk + 1) * CHUNK)
        rows = self.rows.part(part)
        return rows.weights * np.minimum(self._squares[part], rows.squares(self.centres[-1][None]))


@rough_kernel
def add_objectives(
    X: Reals, weights: Floats, squares: Floats, tile: Floats, found: Floats, totals: Floats
) -> None:
    """Bring the first centre into `squares`. Total each chunk with each other centre."""
    for start in range(0, len(X), CHUNK):
        total, stop = spread(tile, 0), min(start + CHUNK, len(X))
        for first in range(start, stop, BLOCK):
            block = X[first : min(first + BLOCK, stop)]
            measure(tile, block, False, found)
            for r in range(len(block)):
                i, trials = unsigned(first + r), load(found, r * WIDTH)
                squares[i] = own = min(squares[i], found[r, 0])
                total = total + choose(trials < own, trials, spread(tile, own)) * weights[i]
        store(totals, start // CHUNK * WIDTH, total)


def _pick(odds: Floats, share: float) -> int:
    """Where the running total of the odds passes this share of their sum."""
    ends = odds.cumsum()
    return int(min(ends.searchsorted(max(share, 0) * ends[-1], "right"), ends.argmax()))
