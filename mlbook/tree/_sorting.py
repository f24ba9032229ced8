"""Put a node's entries in the order of one feature."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mlbook._compile import inlined, signed, subroutine, unsigned
from mlbook._instructions import add_row
from mlbook._lanes import LANE_BYTES, aligned, choose, load, spread, store
from mlbook._typing import Floats, Ints
from mlbook.tree._purity import AMOUNT, COUNT, TARGET, WEIGHT, slot_of

# A key holds a rank above the position of its entry, so sorting keys sorts entries.
SHIFT = 32
POSITION = 2**SHIFT - 1
RADIX_BITS = 11
SHORT_SORT = 128
# Merged entries pay only while they fit in the cache.
MOST_CELLS = 2**14
# Adding to a cell waits for the last addition to it. So a few cells get copies, which take turns.
FEW_CELLS, N_COPIES = 32, 4


class Scratch(NamedTuple):
    """Working space for one thread."""

    keys: NDArray[np.int64]  # two halves, each with room for a node that is sorted
    keys_as_floats: Floats  # the same memory
    buckets: NDArray[np.int32]
    cells: Floats  # merged entries
    totals: Floats  # (n_slots,)
    others: Floats


def make_scratch(n_entries: int, most_cells: int, n_slots: int) -> Scratch:
    """Space to sort up to `n_entries`, and to merge entries into up to `most_cells`."""
    n = n_entries + 128  # NumPy packs small arrays together, and threads would share cache lines
    keys = np.empty(2 * n, np.int64)
    return Scratch(
        keys,
        keys.view(np.float64),
        buckets=aligned((2**RADIX_BITS,), np.int32),
        cells=aligned((max(min(n // 2, most_cells), FEW_CELLS * N_COPIES), 4), np.float64),
        totals=np.empty(n_slots + 128)[:n_slots],
        others=np.empty(n_slots + 128)[:n_slots],
    )


@subroutine
def is_constant(ranks: NDArray[Any], j: int, rows: NDArray[Any], known: NDArray[np.bool_]) -> bool:
    """Whether column j is, in these rows. If so it becomes `known`, as it will be in nodes below.

    Deep in a tree, most one-hot columns are. Any other column is found out at once.
    """
    if not known[j]:
        column = ranks[j]
        first = column[rows[0]]
        for e in range(1, len(rows)):
            if column[rows[e]] != first:
                return False
        known[j] = True
    return True


@subroutine
def merge_entries(
    ranks: NDArray[Any], rows: NDArray[Any], entries: Floats, n_cells: int, scratch: Scratch
) -> int:
    """Add up the entries that share a rank and a slot. Key the cells in order, and count them."""
    cells, n_slots = scratch.cells, len(scratch.totals)
    stride = n_cells if n_cells <= min(FEW_CELLS, len(rows) // 32) else 0
    for cell in range(n_cells + (N_COPIES - 1) * stride):
        cells[cell, TARGET] = cells[cell, AMOUNT] = cells[cell, WEIGHT] = cells[cell, COUNT] = 0.0
    for e in range(len(rows)):
        cell = signed(ranks[rows[e]]) * n_slots + slot_of(entries[e, TARGET], n_slots)
        add_row(cells, cell + (e & N_COPIES - 1) * stride, entries, e)
    for cell in range((N_COPIES - 1) * stride - 1, -1, -1):
        add_row(cells, cell, cells, cell + stride)
    n = 0
    for rank in range(n_cells // n_slots):
        for slot in range(n_slots):
            cell = rank * n_slots + slot
            cells[cell, TARGET], scratch.keys[n] = slot, rank << SHIFT | cell
            n += int(cells[cell, COUNT] > 0)
    return n


@inlined
def sort_few(keys: Ints, n: int, low: int, short: NDArray[np.int32], out: Ints) -> None:
    """A key's place is the number of smaller keys. In 32 bits, sixteen are placed at once."""
    places = short[2 * SHORT_SORT :]
    for e in range(n):
        short[e] = ((keys[e] >> SHIFT) - low) * SHORT_SORT + e
    for first in range(0, n, LANE_BYTES // 4):
        own, place = load(short, first), spread(short, 0)
        for other in range(n):
            place = choose(own > short[other], place + 1, place)
        store(places, first, place)
    for e in range(n):
        out[unsigned(places[e])] = keys[e]


@subroutine
def sort_entries(ranks: NDArray[Any], rows: NDArray[Any], scratch: Scratch) -> int:
    """Key the entries and sort them by rank. Return where the result starts in `keys`."""
    keys, buckets = scratch.keys, scratch.buckets
    n, low, high = len(rows), POSITION, 0
    for e in range(n):
        rank = signed(ranks[rows[e]])
        keys[e] = rank << SHIFT | e
        low, high = (rank if rank < low else low), (rank if rank > high else high)
    source, target = 0, len(keys) // 2
    if n <= SHORT_SORT and 0 < high - low < 2**31 // SHORT_SORT:
        sort_few(keys, n, low, buckets, keys[target:])
        return target
    # Radix sort: a stable counting sort on each digit, with about as many buckets as entries.
    n_bits, widest = math.frexp(high - low)[1], min(math.frexp(n)[1], RADIX_BITS)
    n_passes = (n_bits + widest - 1) // widest
    for digit in range(n_passes):
        width = (n_bits + n_passes - 1) // n_passes
        shift, mask, base = SHIFT + digit * width, (1 << width) - 1, low << SHIFT
        old, new = keys[source : source + n], keys[target : target + n]
        for bucket in range(mask + 1):
            buckets[bucket] = 0
        for e in range(n):
            buckets[(old[e] - base) >> shift & mask & POSITION] += 1
        place = 0
        for bucket in range(mask + 1):
            buckets[bucket], place = place, place + buckets[bucket]
        for e in range(n):
            bucket = (old[e] - base) >> shift & mask & POSITION
            new[unsigned(buckets[bucket])] = old[e]
            buckets[bucket] += 1
        source, target = target, source
    return source
