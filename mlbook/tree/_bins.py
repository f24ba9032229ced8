"""Replace each value by the number of its bin, which takes one byte."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mlbook._compile import kernel, unsigned
from mlbook._lanes import WIDTH, count, load
from mlbook._threads import blocks, count_threads, run_all
from mlbook._typing import Floats, Ints
from mlbook._validation import factorize
from mlbook.tree._bundles import Bundles, find_bundles
from mlbook.tree._ranks import cut_between, for_columns
from mlbook.tree._structure import EQUALS, THRESHOLD, row_major

MOST_BINS = 256  # with the one for gaps
# One visit to a row fills this many features' histograms. More would crowd the cache.
WIDEST_GROUP = 24
# Percentiles come from a sample of about this many values, and of at least this many rows.
SAMPLE_VALUES, SAMPLE_ROWS = 2**21, 2**15
# On shorter columns, threads would spend their time waiting for each other's Python.
LONG_COLUMN = 5000
# In place of a category's code: the bin of all the categories too rare for one of their own.
RARE = -2.0


class Bins(NamedTuple):
    """Binned data, in two layouts: splitting reads a column, and histograms read rows."""

    by_column: NDArray[np.uint8]  # (d, N)
    by_row: NDArray[np.uint8]  # (n_groups, N, width): the last group may be part empty
    gap_bin: Ints  # a column's number of other bins
    cuts: Floats  # (d, MOST_BINS): the threshold after each bin, or its category's code
    margins: Floats  # from that threshold down to the bin's largest sampled value
    kind: Ints
    bundles: Bundles | None = None


def percentile_ends(weights: NDArray[Any], n_bins: int) -> Ints:
    """Which sorted distinct values end a bin, so that the bins have about equal weight."""
    if len(weights) <= n_bins:
        return np.arange(len(weights))
    # A very common value needs just one bin, and leaves the others to the rest.
    so_far = np.minimum(weights * n_bins, weights.sum()).cumsum()
    shares = np.arange(1, n_bins) / n_bins - 1e-9
    is_end = np.zeros(len(weights), np.bool_)
    is_end[so_far.searchsorted(shares * so_far[-1])] = is_end[-1] = True
    return is_end.nonzero()[0]


def bin_columns(
    X: NDArray[Any], kinds: list[int], weights: Floats, max_bin: int, n_jobs: int | None
) -> Bins:
    """Bin encoded data block by block, so that X may be a file that is mapped into memory."""
    (N, d), n_threads = X.shape, count_threads(n_jobs, 10 * X.size)
    groups = blocks(d, WIDEST_GROUP)
    width = max(group.stop - group.start for group in groups)
    bins = Bins(
        np.empty((d, N), np.uint8),
        np.zeros((-(-d // width), N, width), np.uint8),
        gap_bin=np.ones(d, np.intp),
        cuts=np.full((d, MOST_BINS), np.inf),
        margins=np.zeros((d, MOST_BINS)),
        kind=np.array(kinds),
    )
    _find_cuts(X, weights, max_bin - 1, bins, n_threads)
    signposts = bins.cuts[:, WIDTH - 1 :: WIDTH].copy()

    def fill(rows: slice) -> None:
        assign_bins(row_major(X[rows]), rows.start, bins, signposts)

    run_all(fill, blocks(N, 64 + 2**16 // d, n_threads), n_threads, blas=False)
    return bins._replace(bundles=find_bundles(bins.by_row, bins.gap_bin, n_threads))


def _find_cuts(X: NDArray[Any], weights: Floats, n_bins: int, bins: Bins, n_threads: int) -> None:
    rows, most = np.flatnonzero(weights), max(SAMPLE_ROWS, SAMPLE_VALUES // X.shape[1])
    if len(rows) > most:  # at random, as evenly spaced rows could fall in step with the data
        rows = rows[np.flatnonzero(np.random.default_rng(0).random(len(rows)) < most / len(rows))]
    sample, weights = (X, weights) if len(rows) == len(X) else (X[rows], weights[rows])
    equal_weights = np.ptp(weights) == 0

    def find(first: int, columns: Floats) -> None:
        some = slice(first, first + len(columns))
        flanks, cuts = np.full((2, len(columns), MOST_BINS), np.inf), bins.cuts[some]
        for k, (values, mass) in enumerate(_tally(columns, None if equal_weights else weights)):
            n_known, j = len(values) - int(values[-1] == np.inf), first + k
            values, mass = values[:n_known], mass[:n_known]
            if bins.kind[j] == EQUALS:
                common = np.sort(values[np.argsort(-mass, kind="stable")[: n_bins - 1]])
                bins.gap_bin[j] = len(common) + 1
                cuts[k, : len(common) + 1] = [RARE, *common]
            elif bins.kind[j] == THRESHOLD and n_known:
                ends = percentile_ends(mass, n_bins)[:-1]
                bins.gap_bin[j] = len(ends) + 1
                flanks[:, k, : len(ends)] = values[ends], values[ends + 1]
        is_cut = flanks[0] < np.inf
        low, high = flanks[0][is_cut], flanks[1][is_cut]
        cuts[is_cut] = middles = cut_between(low, high)
        bins.margins[some][is_cut] = middles - low

    for_columns(sample, find, n_threads if len(sample) > LONG_COLUMN else 1)


def _tally(columns: Floats, weights: Floats | None) -> Iterator[tuple[Floats, NDArray[Any]]]:
    """Each column's distinct values, and their weights or counts. Counting needs only a sort."""
    if weights is not None:
        for values, codes in map(factorize, columns):
            yield values, np.bincount(codes, weights)
        return
    columns.sort()
    is_edge = np.ones((len(columns), columns.shape[1] + 1), np.bool_)
    np.not_equal(columns[:, 1:], columns[:, :-1], out=is_edge[:, 1:-1])
    for column, (edges,) in zip(columns, map(np.ndarray.nonzero, is_edge), strict=True):
        yield column.take(edges[:-1]), edges[1:] - edges[:-1]


@kernel
def assign_bins(X: Floats, first_row: int, bins: Bins, signposts: Floats) -> None:
    """A value's bin is the number of cuts below it. Every eighth cut is a signpost."""
    width = bins.by_row.shape[2]
    for j in range(X.shape[1]):
        cuts, gap_bin, is_category = bins.cuts[j], bins.gap_bin[j], bins.kind[j] == EQUALS
        column, k = bins.by_column[j, first_row:], j % width
        group, posts = bins.by_row[j // width, first_row:], signposts[j]
        for i in range(len(X)):
            x, b = X[i, j], 0
            if gap_bin > WIDTH:
                for post in range(0, MOST_BINS // WIDTH, WIDTH):
                    b += WIDTH * count(load(posts, post) < x)
            b += count(load(cuts, b) < x)
            if is_category and cuts[unsigned(b)] != x:
                b = 0
            column[i] = group[i, k] = b if x == x else gap_bin
