"""The answers for all the pairs of classes, as they come in."""

from itertools import combinations, compress
from typing import Any, NamedTuple

import numpy as np

from mlbook._compile import subroutine
from mlbook._typing import Floats, Ints

Pair = tuple[int, int]


@subroutine
def place_of_pair(first: int, second: Any, n_classes: int) -> Any:
    """Its position among (0, 1), (0, 2), ..., (1, 2), ..."""
    return first * (2 * n_classes - first - 1) // 2 + second - first - 1


class Machine(NamedTuple):
    """The answer for one pair, apart from its β, or arrays of those for many pairs.

    A positive score is a vote for the pair's first class.
    """

    b: Any
    w: Any  # empty, unless the kernel is linear
    n_updates: Any
    hit_limit: Any
    violation: Any
    rounding: Any


class Machines:
    """The pairs (0, 1), (0, 2), ..., (1, 2), ..., with their β in LIBSVM's table of K − 1 lines.

    A row of class c has its β against class c' in line c' if c' < c, and else in line c' − 1.
    """

    def __init__(self, labels: Ints, n_classes: int, w_length: int) -> None:
        self.labels, self.table = labels, np.zeros((n_classes - 1, len(labels)))
        n = n_classes * (n_classes - 1) // 2
        b, violation, rounding = np.zeros((3, n))
        counts = np.zeros(n, np.intp), np.zeros(n, bool)
        self.all = Machine(b, np.zeros((n, w_length)), *counts, violation, rounding)
        self.is_done = np.zeros(n, bool)

    def add(self, first: int, second: Any, machine: Machine, is_done: Any = True) -> None:
        """Enter one pair, or several with the same first class."""
        place = place_of_pair(first, second, len(self.table) + 1)
        for array, values in zip(self.all, machine, strict=True):
            array[place] = values
        self.is_done[place] = is_done

    def write(self, first: int, second: Any, rows: Ints, beta: Floats) -> None:
        """Enter the β of these rows. `second` may give each row a pair of its own."""
        self.table[np.where(self.labels[rows] == first, second - 1, first), rows] = beta

    def missing(self) -> list[Pair]:
        pairs = combinations(range(len(self.table) + 1), 2)
        return list(compress(pairs, (~self.is_done).tolist()))

    def support(self) -> Ints:
        """The rows that have a β other than 0, class by class."""
        rows = np.flatnonzero(self.table.any(axis=0))
        return rows[np.argsort(self.labels[rows], kind="stable")]
