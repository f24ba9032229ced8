"""Least squares with no penalty on sparse rows, by iterating where that is quicker and as safe.

An iteration stops when no column's correlation with the residuals is more than rounding. That test
cannot see a tiny difference between columns. Counts have one only if they are built to; other
values need a further check.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from mlbook._typing import Floats
from mlbook.linear_model._conjugate import MOST_STEPS, Arrived, iterate
from mlbook.linear_model._least_squares import shortest_of
from mlbook.linear_model._sparse_design import SparseDesign

FEWEST_STEPS, LONGEST_SHORT_ROW = 100, 12
# The greatest value, and ratio of weights, in a table of counts; and what an exact fit may leave.
MOST_COUNT, LEFT_OVER = 1000, 1e-8
# A column is clearly new if the others leave this share of its length.
CLEARLY_NEW = 1e-3


class Unsettled(Exception):
    """Iterating has not found an answer that can be trusted."""


def shortest_by_conjugate_gradients(design: SparseDesign) -> Floats | None:
    """Of equally good fits, the one of least norm; or None, if X should be factorised."""
    if (n_steps := design.steps_of_a_factorisation()) < FEWEST_STEPS:
        return None
    n_steps = min(n_steps, MOST_STEPS)
    d, rows, weights = design.d, design.rows, design.weights
    is_odd = (abs(rows.data) > MOST_COUNT) | (rows.data != rows.data.round())
    is_count = np.bincount(rows.indices[is_odd], minlength=d) == 0
    is_even = weights.max() <= MOST_COUNT * weights.min()
    try:
        if is_even and is_count.all():
            return Iteration(design, n_steps).fit(design.targets)
        if is_even and is_count.any() and np.sum(~is_count) * len(weights) <= 2 * rows.nnz:
            return _beside_counts(design, is_count, n_steps)
        return _exact_fit(design, n_steps) if d >= design.n_rows else None
    except Unsettled:
        return None


def _exact_fit(design: SparseDesign, n_steps: int) -> Floats:
    """With more columns than rows, there are usually no residuals in which a signal could hide."""
    W = Iteration(design, n_steps).fit(design.targets)
    left = design.residuals(W)[1] / design.weights.min() * design.weights.mean()
    if np.any(left > LEFT_OVER**2 * design.target_squares()):
        raise Unsettled
    return W


def _beside_counts(design: SparseDesign, is_count: NDArray[np.bool_], n_steps: int) -> Floats:
    """A few other columns get their weights from what the counts leave of them, and of the targets.

    The counts may leave nothing of a column, as a product's name leaves nothing of its price. Such
    a column is *tied*: it shares its weight with them.
    """
    counts = design.of_sparse_columns(is_count)
    on_counts = Iteration(counts, n_steps)
    (others,) = np.nonzero(~is_count & design.varies)
    Z, k = design.rows[:, others].toarray() - design.means[others], len(others)
    norms, noise = design.norms[others], design.noise()[others]

    left = on_counts.unexplained(np.hstack([Z, design.targets]))
    is_tied = counts.lengths(left[:, :k]) < CLEARLY_NEW * norms
    if is_tied.any():  # what is left may be only the iteration's error, so fit that in turn
        rest = on_counts.unexplained(left[:, :k][:, is_tied])
        if np.any(counts.lengths(rest) > noise[is_tied]):
            raise Unsettled
        left[:, :k][:, is_tied] = Z[:, is_tied]  # these must be clearly unlike each other too
    left *= np.sqrt(design.weights)[:, None]
    slopes, _, _, singular = np.linalg.lstsq(left[:, :k] / norms, left[:, k:])
    if np.any(singular < max(CLEARLY_NEW, float(np.linalg.norm(noise / norms)))):
        raise Unsettled

    W = np.zeros((design.d, design.targets.shape[1]))
    W[others] = slopes * ~is_tied[:, None] / norms[:, None]
    V = on_counts.fit(np.hstack([Z[:, is_tied], design.targets - Z @ W[others]]))
    shared = np.append(np.flatnonzero(is_count), others[is_tied])
    W[shared] = shortest_of(*np.hsplit(V, [is_tied.sum()])) if is_tied.any() else V
    return W


class Iteration:
    """Fits any targets to a design's columns, or raises `Unsettled` after `n_steps`."""

    def __init__(self, design: SparseDesign, n_steps: int) -> None:
        self.design, self.n_steps, self.times = design, n_steps, _quickest_product(design)

    def fit(self, targets: Floats, scales: Floats | None = None) -> Floats:
        """Without `scales`, W stays a combination of the rows, so it is the shortest best fit."""
        design = self.design
        products = np.asfortranarray(design.products(targets))  # NumPy is slow on short rows
        rounding = np.outer(design.lengths(targets), design.sum_noise()).T

        def has_arrived(_: Floats, correlations: Floats) -> Arrived:
            return np.asarray((abs(correlations) <= rounding).all(axis=0))

        scales = np.ones(design.d) if scales is None else scales
        if (W := iterate(self.times, products, scales, has_arrived, self.n_steps)) is None:
            raise Unsettled
        return W

    def unexplained(self, targets: Floats) -> Floats:
        """The residuals. Every best fit has the same ones, so the steps may be scaled for speed."""
        design = self.design
        scales = 1 / np.where(design.varies, design.centred_squares[: design.d], np.inf)
        left = targets - design.rows @ self.fit(targets, scales)
        return np.asarray(left - design.fit_intercept * design.mean(left))


def _quickest_product(design: SparseDesign) -> Callable[[Floats], Floats]:
    """W → XᵀXW. Short rows, such as one-hot ones, share most of their products: add those up once.

    Weights would round the sums, and exact combinations of columns would stop being exact.
    """
    rows, sizes, N = design.rows, np.diff(design.rows.indptr), design.n_rows
    is_short = np.einsum("i,i", sizes, sizes, dtype=float) <= LONGEST_SHORT_ROW * rows.nnz
    if not is_short or np.ptp(design.weights) or (gram := rows.T @ rows).nnz > 2 * rows.nnz:
        return design.gram_times
    means, gram = rows.sum(axis=0) / N * design.fit_intercept, gram.T  # by rows

    def times(W: Floats) -> Floats:
        products = [gram @ w / N - means * np.einsum("j,j", means, w) for w in W.T]
        return np.asarray((products * design.varies).T)

    return times
