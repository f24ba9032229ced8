"""The update step: each centre goes to the mean of its rows."""

import numpy as np
from numpy.typing import NDArray

from mlbook._compile import inlined, kernel, rough_kernel, unsigned
from mlbook._instructions import prefetch
from mlbook._typing import Floats, Ints, Reals
from mlbook.cluster._rows import Rows
from mlbook.cluster._tiles import ROWS_AHEAD, Labels, fetch_ahead

UNCOUNTED = -1
# A sum is made afresh once this many times its size has passed through it.
MOST_TRAFFIC = 1000


class Sums:
    """The sums of the clusters, mended for the rows that change cluster.

    A cluster's rows are measured from one of them, its anchor, so that timestamps keep their
    digits and copies of one point have exactly that mean. An outlier that passes through a sum
    leaves its rounding error behind, so the traffic through each sum is watched.
    """

    def __init__(self, rows: Rows, k: int) -> None:
        self.rows = rows
        self._counted = np.full(len(rows), UNCOUNTED, np.int32)
        self._anchor_rows = np.full(k, UNCOUNTED, np.intp)
        self._anchors, self._sums = np.zeros((2, k, rows.X.shape[1]))
        # Of weight, and of weight times distance from the anchor: what is held, and what has moved.
        self._held, self._traffic = np.zeros((2, k, 2))

    @property
    def sizes(self) -> Floats:
        """The weight of each cluster."""
        return self._held[:, 0]

    def means(self, labels: Labels, centres: Floats) -> Floats:
        """Where these centres go next."""
        books = self._anchor_rows, self._sums, self._held, self._traffic
        self._count(labels, self._anchor_rows == UNCOUNTED)
        if find_worn(labels, *books, worn := np.empty(len(centres), bool)):
            self._count(labels, worn)
        if np.count_nonzero(self.sizes) == len(centres):
            return self._anchors + self._sums / self._held[:, :1]
        empty = self.sizes == 0
        means = self._anchors + self._sums / (self.sizes + empty)[:, None]
        means[empty] = centres[empty]
        relocate(self.rows, labels, means, np.flatnonzero(empty))
        return means

    def _count(self, labels: Labels, afresh: NDArray[np.bool_]) -> None:
        X, weights = self.rows.X, self.rows.weights
        if np.count_nonzero(afresh):
            self._anchor_rows[afresh] = UNCOUNTED
            restart(weights, labels, afresh, self._counted, self._anchor_rows)
            self._anchors[afresh] = X[self._anchor_rows[afresh]]
            self._sums[afresh] = self._held[afresh] = self._traffic[afresh] = 0
        books = self._anchors, self._sums, self._held, self._traffic
        (moved,) = (labels != self._counted).nonzero()
        transfer(X, moved, weights, labels, self._counted, afresh, *books)


@kernel
def find_worn(
    labels: Labels,
    anchors: Ints,
    sums: Floats,
    held: Floats,
    traffic: Floats,
    worn: NDArray[np.bool_],
) -> int:
    """Mark the sums that must be made afresh, and count them."""
    n_worn = 0
    for c in range(len(worn)):
        worn[c] = (
            traffic[c, 0] > MOST_TRAFFIC * held[c, 0] or traffic[c, 1] > MOST_TRAFFIC * held[c, 1]
        )
        # An anchor that has left still serves, unless the rows are all to one side of it.
        if anchors[c] != UNCOUNTED and labels[anchors[c]] != c:
            offset = 0.0
            for total in sums[c]:
                offset += abs(total)
            worn[c] |= offset >= 0.99 * held[c, 1]
        n_worn += worn[c]
    return n_worn


def relocate(rows: Rows, labels: Labels, centres: Floats, empty: Ints) -> None:
    """Move each empty cluster's centre to the row that is farthest from its own centre."""
    squares = rows.squares(centres, labels) * (rows.weights > 0)
    for c in empty:
        if squares.max() == 0:  # every row lies on a centre
            return
        centres[c] = rows.X[squares.argmax()]
        squares = np.minimum(squares, rows.squares(centres[c : c + 1]))


@kernel
def restart(
    weights: Floats, labels: Labels, afresh: NDArray[np.bool_], counted: Labels, anchors: Ints
) -> None:
    """Anchor each cluster that starts afresh at its heaviest row, and uncount the rows it keeps."""
    for i in range(len(labels)):
        c = labels[i]
        if afresh[c]:
            if weights[i] > (0.0 if anchors[c] == UNCOUNTED else weights[anchors[c]]):
                anchors[c] = i
            if counted[i] == c:
                counted[i] = UNCOUNTED


@rough_kernel
def transfer(
    X: Reals,
    moved: Ints,
    weights: Floats,
    labels: Labels,
    counted: Labels,
    afresh: NDArray[np.bool_],
    anchors: Floats,
    sums: Floats,
    held: Floats,
    traffic: Floats,
) -> None:
    """Move each row whose label has changed from its old cluster's sums to its new one's."""
    for place in range(len(moved)):
        fetch_ahead(X, moved, place)
        prefetch(weights, moved[unsigned(min(place + ROWS_AHEAD, len(moved) - 1))])
        i = unsigned(moved[place])
        old, new = counted[i], labels[i]
        if old != UNCOUNTED and not afresh[old]:
            _add(X, i, -weights[i], old, anchors, sums, held, traffic)
        _add(X, i, weights[i], new, anchors, sums, held, traffic)
        counted[i] = new


@inlined
def _add(
    X: Reals,
    i: int,
    weight: float,
    c: int,
    anchors: Floats,
    sums: Floats,
    held: Floats,
    traffic: Floats,
) -> None:
    c, distance = unsigned(c), 0.0
    row, anchor, total = X[i], anchors[c], sums[c]
    for j in range(len(row)):
        difference = row[j] - anchor[j]
        total[j] += weight * difference
        distance += abs(difference)
    held[c, 0] += weight
    held[c, 1] += weight * distance
    traffic[c, 0] += abs(weight)
    traffic[c, 1] += abs(weight) * distance
