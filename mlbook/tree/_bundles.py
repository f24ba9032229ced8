"""Number the rows of a group of features that take few patterns together, as one-hot columns do."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mlbook._threads import blocks, run_all
from mlbook._typing import Ints
from mlbook._validation import factorize

# The copies of the patterns' sums must fit in a sheet.
# With fewer rows or features, there is little to save.
PATTERNS_PER_FEATURE, FEWEST_ROWS, FEWEST_FEATURES = 64, 2000, 4
BLOCK_ROWS = 2**15


class Bundles(NamedTuple):
    """Each array has a line for each group."""

    n_patterns: Ints  # 0 if there are too many
    pattern_of_row: NDArray[np.uint16]
    row_of_pattern: NDArray[np.uint32]  # any one that has it


def find_bundles(by_row: NDArray[np.uint8], gap_bin: Ints, n_threads: int) -> Bundles | None:
    """A row's bins are the digits of its pattern's name. None if no group has few patterns."""
    n_groups, N, width = by_row.shape
    most, place_values = PATTERNS_PER_FEATURE * width, {}
    for group in range(n_groups if N >= FEWEST_ROWS else 0):
        values = np.cumprod([1, *gap_bin[group * width :][:width] + 1.0])
        if len(values) > FEWEST_FEATURES and values[-1] < 2**53:
            place_values[group] = values[:-1]
    if not place_values:
        return None
    bundles = Bundles(
        np.zeros(n_groups, np.intp),
        np.empty((n_groups, N), np.uint16),
        np.empty((n_groups, most), np.uint32),
    )

    def number(group: int) -> None:
        values, numbers = place_values[group], dict[float, int]()
        for rows in blocks(N, BLOCK_ROWS):
            digits = by_row[group, rows, : len(values)]
            names, codes = factorize(np.einsum("ik,k->i", digits, values))
            found = [numbers.setdefault(name, len(numbers)) for name in names[: most + 1].tolist()]
            if len(numbers) > most:
                return
            bundles.pattern_of_row[group, rows] = patterns = np.take(found, codes)
            bundles.row_of_pattern[group, patterns] = np.arange(rows.start, rows.stop)
        bundles.n_patterns[group] = len(numbers)

    run_all(number, list(place_values), n_threads, blas=False)
    return bundles if bundles.n_patterns.any() else None
