"""The compiled loops of both searches.

Both screen many points with a cheap lower bound, and confirm the few that pass with `distance`,
so the tree and brute force agree to the last bit.
"""

import math
from typing import NamedTuple

from mlbook._compile import inlined, kernel, rough_kernel, subroutine, unsigned
from mlbook._lanes import LANE_BYTES, count, load
from mlbook._typing import Floats, Ints, Reals
from mlbook.neighbors._build import LEAF, ROOT, Tree
from mlbook.neighbors._metric import Metric

NO_NODE = 0
ACTIONS = ("descend", "scan", "skip", "pivot", "cross")
DESCEND, SCAN, SKIP, PIVOT, CROSS = range(len(ACTIONS))
# Up to this k, a sorted list is quicker than a binary heap.
SHORT_LIST = 50
WORK_PER_CALL = 5_000_000
# A sum of squares below this may have lost digits to underflow.
TINY = 1e-280


class Nearest(NamedTuple):
    """The k best (distance, row) pairs so far, as a heap with the worst pair first."""

    distances: Floats
    rows: Ints


class Scratch(NamedTuple):
    """Working space for one thread."""

    bounds: Floats  # one for each point of a leaf
    path: Ints  # the inner nodes still to back up through
    log: Floats  # (action, node, radius, row) for each step; empty unless someone is watching
    n_logged: Ints
    work: Ints  # coordinates scanned since the last return to Python


# Distances


@subroutine
def accumulate(total: float, difference: float, p: float) -> float:
    """Add one coordinate to a running L1, squared L2 or maximum distance."""
    if p == 2:
        return total + difference * difference
    if p == 1:
        return total + abs(difference)
    return abs(difference) if abs(difference) > total else total


@subroutine
def distance(a: Floats, b: Floats, p: float) -> float:
    """The Lp distance between two points."""
    total = 0.0
    for j in range(len(a)):
        total = accumulate(total, a[j] - b[j], p)
    return root_of(total, p) if is_exact(total, p) else scaled_distance(a, b, p)


@subroutine
def is_exact(total: float, p: float) -> bool:
    """Whether an `accumulate` total holds the Lp distance to full precision."""
    return (p == 1) | (p == math.inf) | ((p == 2) & (total > TINY) & (total < math.inf))


@subroutine
def root_of(total: float, p: float) -> float:
    """The distance that an exact total stands for."""
    return math.sqrt(total) if p == 2 else total


@subroutine
def scaled_distance(a: Floats, b: Floats, p: float) -> float:
    """The Lp distance in units of the largest difference, where no power can overflow."""
    largest, total = 0.0, 0.0
    for j in range(len(a)):
        if abs(a[j] - b[j]) > largest:
            largest = abs(a[j] - b[j])
    if largest == 0 or largest == math.inf:
        return largest
    for j in range(len(a)):
        total += (abs(a[j] - b[j]) / largest) ** p
    return largest * total ** (1 / p)


@subroutine
def screen_limit(radius: float, metric: Metric) -> float:
    """No point within the radius has a larger `accumulate` total under metric.screen_p."""
    return accumulate(TINY, radius * metric.stretch, metric.screen_p)


# The k best so far


@subroutine
def is_worse(distance_a: float, row_a: int, distance_b: float, row_b: int) -> bool:
    """The tie rule: of two equally distant rows, the later one is worse."""
    # Not `or`: in a heap its branch would be a coin toss.
    return (distance_a > distance_b) | ((distance_a == distance_b) & (row_a > row_b))


@subroutine
def offer(nearest: Nearest, new_distance: float, new_row: int) -> None:
    """If the new pair beats the worst one, let it replace that one and sink to its place."""
    distances, rows = nearest
    k = len(rows)
    if not is_worse(distances[0], rows[0], new_distance, new_row):
        return
    slot, child = 0, 1
    while child < k:
        if k > SHORT_LIST and child + 1 < k:  # follow the worse of two children
            child += is_worse(distances[child + 1], rows[child + 1], distances[child], rows[child])
        if not is_worse(distances[child], rows[child], new_distance, new_row):
            break
        distances[slot], rows[slot] = distances[child], rows[child]
        slot, child = child, (2 * child + 1 if k > SHORT_LIST else child + 1)
    distances[slot], rows[slot] = new_distance, new_row


# Brute force


@rough_kernel
def screen_by_differences(queries: Floats, points: Reals, p: float, bounds: Floats) -> None:
    """Fill bounds[q, i] with the `accumulate` total of query q and point i."""
    for q in range(len(queries)):
        for i in range(len(points)):
            total = 0.0
            for j in range(points.shape[1]):
                total = accumulate(total, points[i, j] - queries[q, j], p)
            bounds[q, i] = total


@subroutine
def least_place(bounds: Reals, start: int, stop: int) -> int:
    """Of a bound that is not NaN."""
    place, least = start, math.inf
    for i in range(start, stop):
        if bounds[unsigned(i)] <= least:
            place, least = i, bounds[unsigned(i)]
    return place


@kernel
def confirm_tile(
    bounds: Reals,
    points: Reals,
    first_row: int,
    queries: Floats,
    metric: Metric,
    distances: Floats,
    rows: Ints,
) -> int:
    """Measure and offer the points whose bounds, a flat queries × points tile, are within reach.

    Return how many were measured.
    """
    n, n_measured, width = len(points), 0, LANE_BYTES // bounds.itemsize
    # An empty heap would take anything, so the likeliest point of each of k groups goes first.
    # If rows are long, measuring one costs more than a look through the whole tile.
    n_groups, is_long = min(rows.shape[1], n) if first_row == 0 else 0, points.shape[1] > 2 * n
    for q in range(len(queries)):
        nearest, x, own = Nearest(distances[q], rows[q]), queries[q], bounds[q * n :]
        if distances[q, 0] == 0:  # later rows lose ties, so nothing can beat k exact matches
            continue
        for group in range(n_groups):
            start, stop = group * n // n_groups, (group + 1) * n // n_groups
            i = least_place(own, 0 if is_long else start, n if is_long else stop)
            offer(nearest, distance(points[i], x, metric.p), i)
            own[i] = math.nan
        limit = screen_limit(distances[q, 0], metric)
        for first in range(0, n, width):
            # Rounding is monotonic, so a bound under the limit stays so when the limit is cast.
            if count(load(own, first) <= limit) == 0:
                continue
            for i in range(first, min(first + width, n)):
                if own[unsigned(i)] <= limit:
                    offer(nearest, distance(points[i], x, metric.p), first_row + i)
                    limit, n_measured = screen_limit(distances[q, 0], metric), n_measured + 1
    return n_measured + n_groups * len(queries)


# The kd-tree


@subroutine
def near_child(tree: Tree, node: int, x: Floats) -> int:
    """The child on x's side of the node's plane."""
    return 2 * node + int(x[tree.axis[node]] >= tree.split[node])


@subroutine
def reaches_box(tree: Tree, node: int, x: Floats, metric: Metric, nearest: Nearest) -> bool:
    """Whether the ball around x may meet the box around the node's points."""
    radius, total = nearest.distances[0], 0.0
    if radius == 0 and tree.first_row[node] > nearest.rows[0]:
        return False  # at best they are further copies of x, which lose the tie
    for j in range(len(x)):
        gap = max(max(tree.lower[node, j] - x[j], x[j] - tree.upper[node, j]), 0.0)
        total = accumulate(total, gap, metric.screen_p)
    return total <= screen_limit(radius, metric)


@subroutine
def count_within(totals: Floats, limit: float) -> int:
    """There is no branch, so the loop runs on vector instructions."""
    n = 0
    for i in range(len(totals)):
        n += int(totals[i] <= limit)
    return n


@subroutine
def first_limit(totals: Floats, k: int, p: float) -> float:
    """Bisect for a limit that little more than k totals are within: an empty heap takes any."""
    low, high, guess = 0.0, math.inf, totals[0] / 4
    for _ in range(min(len(totals), 6)):
        low, high = (guess, high) if count_within(totals, guess) < k else (low, guess)
        guess = min(4 * guess, (low + high) / 2)
    # The margin admits a larger total whose square root rounds to the same distance.
    return high * (1 + 1e-15) if is_exact(high, p) else math.inf


@inlined
def scan_leaf(
    tree: Tree, leaf: int, x: Floats, metric: Metric, nearest: Nearest, scratch: Scratch
) -> None:
    """Screen the leaf's points, a column at a time, and confirm those that pass."""
    start, stop = tree.start[leaf], tree.stop[leaf]
    bounds = scratch.bounds[: stop - start]
    scratch.work[0] += len(bounds) * len(x)
    block = tree.store[start * len(x) : stop * len(x)]
    for j in range(len(x)):
        column, value = block[j * len(bounds) :], x[j]
        for i in range(len(bounds)):
            bounds[i] = accumulate(bounds[i] if j else 0.0, column[i] - value, metric.screen_p)
    limit = screen_limit(nearest.distances[0], metric)
    if limit == math.inf and 1 < len(nearest.rows) < len(bounds):
        limit = first_limit(bounds, len(nearest.rows), metric.p)
    if count_within(bounds, limit) == 0:
        return
    for i in range(len(bounds)):
        if bounds[i] <= limit:
            if is_exact(bounds[i], metric.p):
                found = root_of(bounds[i], metric.p)
            else:
                found = scaled_distance(block[i :: len(bounds)], x, metric.p)
            offer(nearest, found, tree.rows[start + i])
            limit = min(limit, screen_limit(nearest.distances[0], metric))


@inlined
def offer_pivot(tree: Tree, node: int, x: Floats, metric: Metric, nearest: Nearest) -> None:
    """Measure the point that an inner node keeps."""
    pivot = (tree.start[node] + tree.stop[node]) // 2
    point = tree.store[pivot * len(x) : (pivot + 1) * len(x)]
    offer(nearest, distance(point, x, metric.p), tree.rows[pivot])


@subroutine
def note(scratch: Scratch, action: int, node: int, nearest: Nearest) -> None:
    """Record a step, if the caller gave space for a log."""
    if len(scratch.log) > 0:
        log, n = scratch.log, scratch.n_logged[0]
        log[n, 0], log[n, 1] = action, node
        log[n, 2], log[n, 3] = nearest.distances[0], nearest.rows[0]
        scratch.n_logged[0] = n + 1


@inlined
def search(tree: Tree, x: Floats, metric: Metric, nearest: Nearest, scratch: Scratch) -> None:
    """Leave the points nearest to x in `nearest`, whose first distance is the radius."""
    node, depth = ROOT, 0
    while node != NO_NODE:
        while tree.axis[node] != LEAF:  # descend
            note(scratch, DESCEND, node, nearest)
            scratch.path[depth] = node
            node, depth = near_child(tree, node, x), depth + 1
        scan_leaf(tree, node, x, metric, nearest, scratch)
        note(scratch, SCAN, node, nearest)
        node = NO_NODE
        while node == NO_NODE and depth > 0:  # back up
            depth -= 1
            parent, action = scratch.path[depth], SKIP
            if abs(x[tree.axis[parent]] - tree.split[parent]) <= nearest.distances[0]:
                offer_pivot(tree, parent, x, metric, nearest)
                far, action = near_child(tree, parent, x) ^ 1, PIVOT  # ^ 1 gives the sibling
                if reaches_box(tree, far, x, metric, nearest):
                    node, action = far, CROSS
            note(scratch, action, parent, nearest)


@kernel
def search_each(
    tree: Tree, queries: Floats, metric: Metric, distances: Floats, rows: Ints, scratch: Scratch
) -> int:
    """`search` for these queries until it is time to listen for Ctrl-C. Count those done."""
    q, scratch.work[0] = 0, 0
    while q < len(queries) and scratch.work[0] < WORK_PER_CALL:
        search(tree, queries[q], metric, Nearest(distances[q], rows[q]), scratch)
        q += 1
    return q


@kernel
def find_leaves(tree: Tree, queries: Floats, leaves: Ints) -> None:
    """Where each query's first leaf starts among the points."""
    for q in range(len(queries)):
        node = ROOT
        while tree.axis[node] != LEAF:
            node = near_child(tree, node, queries[q])
        leaves[q] = tree.start[node]
