"""The assignment step: each row goes to its nearest centre."""

import numpy as np

from mlbook._compile import rough_kernel, unsigned
from mlbook._typing import Floats, Ints
from mlbook.cluster._pairs import UNDERFLOW, label_long_rows, tighten
from mlbook.cluster._rows import Rows
from mlbook.cluster._tiles import Labels, nearest_two, new_scratch

# A copy in 32 bits repays its making from about this many columns, and this much work.
SCREEN_COLUMNS = range(8, 10_000)  # with more, its rounding would prove nothing
SCREEN_WORK = 200_000
SCREEN_SHARE = 0.15  # with more rows in doubt, it is quicker to screen them all
FEW_CENTRES = 8


class Assignment:
    """Labels that follow the centres as they move.

    With `use_bounds`, a row is measured again only if Hamerly's bounds leave its label in doubt.
    `upper` bounds its distance from its own centre, and `lower` its distance from all the others.
    With `once`, there will be no second update to repay a copy of the rows.
    """

    def __init__(self, rows: Rows, use_bounds: bool = True, once: bool = False) -> None:
        self.rows, self.use_bounds, self.once = rows, use_bounds, once
        self.labels = np.empty(len(rows), np.int32)
        self.upper, self.lower = np.empty(len(rows)), np.empty(len(rows))
        # Several times the relative rounding error of a distance.
        self.margin = 1 + 2 * (rows.X.shape[1] + 4) * float(np.finfo(float).eps)
        self.n_distances = 0
        self._centres: Floats | None = None

    def update(self, centres: Floats) -> Labels:
        """The label of each row's nearest centre. The next call overwrites the array."""
        (k, d), motion, n_measured = centres.shape, self._motion(centres), []
        screen, is_long = None, self._is_long(k)
        if not is_long and d in SCREEN_COLUMNS and len(self.rows) * k * d >= SCREEN_WORK:
            screen = self.rows.screen()
            queries = screen.product.queries(centres)

        def assign(part: slice) -> None:
            X, state = self.rows.X[part], (self.labels[part], self.upper[part], self.lower[part])
            doubtful = np.empty(len(X), np.intp)
            n = len(X) if motion is None else loosen(*state, *motion, self.margin, doubtful)
            if screen and n > SCREEN_SHARE * len(X):
                n_measured.append(len(X) * k)
                doubtful = screen.guess(part, queries, *state)
            elif motion is None:
                n_measured.append(len(X) * k)
                doubtful = np.arange(len(X))
            else:
                doubtful = doubtful[: tighten(X, doubtful[:n], centres, *state, self.margin)]
                n_measured.append(n + len(doubtful) * k)
            if is_long:
                doubtful = doubtful[: label_long_rows(X, doubtful, centres, *state, self.margin)]
            if len(doubtful):
                tile, found = new_scratch(centres)
                nearest_two(X, doubtful, centres, tile, found, *state)

        self.rows.in_parts(assign, k)
        self.n_distances = sum(n_measured)
        self._centres = centres if self.use_bounds else None
        return self.labels

    def _is_long(self, k: int) -> bool:
        """Whether the rows are best measured where they lie, and not in tiles."""
        X = self.rows.X
        if X.shape[1] >= SCREEN_COLUMNS.stop:
            return True
        saves_bytes = X.dtype == np.float64 and not self.once  # the screen's copy has half as many
        return not saves_bytes and k <= min(FEW_CENTRES, X.shape[1] // (8 if self.once else 48))

    def _motion(self, centres: Floats) -> tuple[Floats, Floats, Floats] | None:
        """For each centre: its shift, the greatest shift of another, and the gap to the nearest."""
        if self._centres is None:
            return None
        k = len(centres)
        shifts = np.sqrt(np.square(centres - self._centres).sum(axis=1)) * self.margin + UNDERFLOW
        order = shifts.argsort()
        rival_shifts = np.full(k, shifts[order[-1]])
        rival_shifts[order[-1]] = shifts[order[max(k - 2, 0)]]
        itself, gaps = (np.empty(k, np.int32), np.empty(k)), np.empty(k)
        nearest_two(centres, np.arange(k), centres, *new_scratch(centres), *itself, gaps)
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
