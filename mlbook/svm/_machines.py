"""The answers for all the pairs of classes, as they come in."""

from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from mlbook._typing import Floats, Ints

Pair = tuple[int, int]


class Machine(NamedTuple):
    """The answer for one pair, apart from its β. A positive score is a vote for the first class."""

    b: float
    w: Floats | None  # for the linear kernel
    n_updates: int
    hit_limit: bool
    violation: float
    rounding: float


class Machines(dict[Pair, Machine]):
    """Each pair's machine, and all their β in LIBSVM's table of K − 1 lines.

    A row of class c has its β against class c' in line c' if c' < c, and else in line c' − 1.
    """

    def __init__(self, labels: Ints, n_classes: int) -> None:
        self.labels, self.table = labels, np.zeros((n_classes - 1, len(labels)))
        self.pairs = list(combinations(range(n_classes), 2))

    def write(self, first: int, second: Any, rows: Ints, beta: Floats) -> None:
        """Enter the β of these rows. `second` may give each row a pair of its own."""
        self.table[np.where(self.labels[rows] == first, second - 1, first), rows] = beta

    def missing(self) -> list[Pair]:
        return [pair for pair in self.pairs if pair not in self]

    def in_order(self) -> list[Machine]:
        """The machines for (0, 1), (0, 2), ..., (1, 2), ..."""
        return [self[pair] for pair in self.pairs]

    def support(self) -> Ints:
        """The rows that have a β other than 0, class by class."""
        rows = np.flatnonzero(self.table.any(axis=0))
        return rows[np.argsort(self.labels[rows], kind="stable")]
