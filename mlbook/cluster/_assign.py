"""The assignment step: each row goes to its nearest centre."""

import numpy as np

from mlbook._compile import rough_kernel, unsigned
from mlbook._typing import Floats, Ints
from mlbook.cluster._pairs import tighten
from mlbook.cluster._rows import Rows
from mlbook.cluster._tiles import Labels, least_two, nearest_two, new_tile, padded
from mlbook.neighbors._brute import TILE_POINTS, ProductScreen

# A matrix product repays its preparation from about this many columns, and this much work.
SCREEN_COLUMNS = 16
SCREEN_ROW_WORK = 600
SCREEN_WORK = 1_000_000
UNDERFLOW = 1e-150  # a shorter distance may vanish when squared


class Assignment:
    """Labels that follow the centres as they move.

    With `use_bounds`, a row is measured again only if Hamerly's bounds leave its label in doubt.
    `upper` bounds its distance from its own centre, and `lower` its distance from all the others.
    """

    def __init__(self, rows: Rows, use_bounds: bool = True) -> None:
        self.rows, self.use_bounds = rows, use_bounds
        self.labels = np.empty(len(rows), np.int32)
        self.upper, self.lower = np.empty(len(rows)), np.empty(len(rows))
        # Several times the relative rounding error of a distance.
        self.margin = 1 + 2 * (rows.X.shape[1] + 4) * float(np.finfo(float).eps)
        self.n_distances = 0
        self._centres: Floats | None = None

    def update(self, centres: Floats) -> Labels:
        """The label of each row's nearest centre. The next call overwrites the array."""
        wide, n_measured = padded(centres), []
        motion = self._motion(centres, wide)
        may_screen = centres.shape[1] >= SCREEN_COLUMNS and centres.size >= SCREEN_ROW_WORK

        def assign(part: slice) -> None:
            X, state = self.rows.X[part], (self.labels[part], self.upper[part], self.lower[part])
            if motion is None:
                doubtful = np.arange(len(X))
            else:
                doubtful = np.empty(len(X), np.intp)
                doubtful = doubtful[: loosen(*state, *motion, self.margin, doubtful)]
                n_measured.append(len(doubtful))
                doubtful = doubtful[: tighten(X, doubtful, centres, *state, self.margin)]
            n_measured.append(len(doubtful) * len(centres))
            if may_screen and len(doubtful) > 32 + SCREEN_WORK // centres.size:
                doubtful = screen(X, doubtful, centres, *state, self.margin)
            tile, scratch = new_tile(wide)
            nearest_two(X, doubtful, wide, tile, scratch, *state)

        self.rows.in_parts(assign, len(centres), blas=may_screen)
        self.n_distances = sum(n_measured)
        self._centres = centres if self.use_bounds else None
        return self.labels

    def _motion(self, centres: Floats, wide: Floats) -> tuple[Floats, Floats, Floats] | None:
        """For each centre: its shift, the greatest shift of another, and the gap to the nearest."""
        if self._centres is None:
            return None
        k = len(centres)
        shifts = np.sqrt(np.square(centres - self._centres).sum(axis=1)) * self.margin + UNDERFLOW
        order = shifts.argsort()
        rival_shifts = np.full(k, shifts[order[-1]])
        rival_shifts[order[-1]] = shifts[order[max(k - 2, 0)]]
        itself, gaps = (np.empty(k, np.int32), np.empty(k)), np.empty(k)
        nearest_two(centres, np.arange(k), wide, *new_tile(wide), *itself, gaps)
        return shifts, rival_shifts, gaps / self.margin - UNDERFLOW


@rough_kernel
def loosen(
    labels: Labels,
    upper: Floats,
    lower: Floats,
    shifts: Floats,
    rival_shifts: Floats,
    gaps: Floats,
    margin: float,
    doubtful: Ints,
) -> int:
    """Widen the bounds by the centres' shifts. List the rows now in doubt, and count them."""
    n_doubtful, shrink = 0, 1 / margin
    for i in range(len(labels)):
        c = unsigned(labels[i])
        own = (upper[i] + shifts[c]) * margin
        other = max(lower[i] * shrink - rival_shifts[c], gaps[c] - own)
        upper[i], lower[i] = own, other
        doubtful[unsigned(n_doubtful)] = i
        n_doubtful += own >= other * shrink
    return n_doubtful


def screen(
    X: Floats,
    rows: Ints,
    centres: Floats,
    labels: Labels,
    upper: Floats,
    lower: Floats,
    margin: float,
) -> Ints:
    """Guess labels from lower bounds in 32 bits. Return the rows whose guess is not proved."""
    middle = np.sort(centres[:: 1 + len(centres) // 7], axis=0)
    product = ProductScreen(centres, middle[len(middle) // 2], np.float32)
    scratch, guesses = np.empty((2, TILE_POINTS), np.float32), np.empty(TILE_POINTS, np.int32)
    unproved, step = [], min(TILE_POINTS, 64 + 2**16 // X.shape[1])
    for start in range(0, len(rows), step):
        some = rows[start : start + step]
        n = len(some)
        in_a_row = some[-1] - some[0] == n - 1
        points = X[some[0] : some[-1] + 1] if in_a_row else X.take(some, axis=0)
        least_two(product.lower_bounds(points), scratch, guesses)
        labels[some], lower[some] = guesses[:n], np.sqrt(scratch[1, :n].clip(0), dtype=float)
        unproved.append(some[: tighten(X, some, centres, labels, upper, lower, margin)])
    return np.concatenate(unproved)
