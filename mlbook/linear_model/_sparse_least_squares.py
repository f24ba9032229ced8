"""Least squares with no penalty on sparse rows, by iterating where that is quicker and as safe.

An iteration stops when no column's correlation with the residuals is more than rounding. That test
cannot see a tiny difference between columns. Counts have one only if they are built to; other
values need a further check.
"""

import numpy as np
from numpy.typing import NDArray

from mlbook._typing import Floats
from mlbook.linear_model._conjugate import MOST_STEPS, Arrived, iterate
from mlbook.linear_model._least_squares import shortest_of
from mlbook.linear_model._sparse_design import SparseDesign

FEWEST_STEPS = 100
# The greatest value, and ratio of weights, in a table of counts; and what an exact fit may leave.
MOST_COUNT, LEFT_OVER = 1000, 1e-8
# A column is clearly new if the others leave this share of its length.
CLEARLY_NEW = 1e-3


class Unsettled(Exception):
    """Iterating has not found an answer that can be trusted."""


def shortest_by_conjugate_gradients(design: SparseDesign) -> Floats | None:
    """Of equally good fits, the one of least norm; or None, if X should be factorised."""
    d, rows, weights = design.d, design.rows, design.weights
    is_odd = (abs(rows.data) > MOST_COUNT) | (rows.data != rows.data.round())
    is_count = np.bincount(rows.indices[is_odd], minlength=d) == 0
    is_even = weights.max() <= MOST_COUNT * weights.min()
    try:
        if is_even and is_count.all():
            return _fit(design, design.targets, _steps_allowed(design))
        if is_even and is_count.any() and np.sum(~is_count) * len(weights) <= 2 * rows.nnz:
            return _beside_counts(design, is_count)
        return _exact_fit(design) if d >= design.n_rows else None
    except Unsettled:
        return None


def _steps_allowed(design: SparseDesign) -> int:
    if (n_steps := design.steps_of_a_factorisation()) < FEWEST_STEPS:
        raise Unsettled
    return min(n_steps, MOST_STEPS)


def _exact_fit(design: SparseDesign) -> Floats:
    """With more columns than rows, there are usually no residuals in which a signal could hide."""
    W = _fit(design, design.targets, _steps_allowed(design))
    left = design.residuals(W)[1] / design.weights.min() * design.weights.mean()
    if np.any(left > LEFT_OVER**2 * design.target_squares()):
        raise Unsettled
    return W


def _beside_counts(design: SparseDesign, is_count: NDArray[np.bool_]) -> Floats:
    """A few other columns get their weights from what the counts leave of them, and of the targets.

    The counts may leave nothing of a column, as a product's name leaves nothing of its price. Such
    a column is *tied*: it shares its weight with them.
    """
    n_steps, counts = _steps_allowed(design), design.of_sparse_columns(is_count)
    (others,) = np.nonzero(~is_count & design.varies)
    Z, k = design.rows[:, others].toarray() - design.means[others], len(others)
    norms, noise = design.norms[others], design.noise()[others]

    left = _unexplained(counts, np.hstack([Z, design.targets]), n_steps)
    is_tied = counts.lengths(left[:, :k]) < CLEARLY_NEW * norms
    if is_tied.any():  # what is left may be only the iteration's error, so fit that in turn
        rest = _unexplained(counts, left[:, :k][:, is_tied], n_steps)
        if np.any(counts.lengths(rest) > noise[is_tied]):
            raise Unsettled
        left[:, :k][:, is_tied] = Z[:, is_tied]  # these must be clearly unlike each other too
    left *= np.sqrt(design.weights)[:, None]
    slopes, _, _, singular = np.linalg.lstsq(left[:, :k] / norms, left[:, k:])
    if np.any(singular < max(CLEARLY_NEW, float(np.linalg.norm(noise / norms)))):
        raise Unsettled

    W = np.zeros((design.d, design.targets.shape[1]))
    W[others] = slopes * ~is_tied[:, None] / norms[:, None]
    V = _fit(counts, np.hstack([Z[:, is_tied], design.targets - Z @ W[others]]), n_steps)
    shared = np.append(np.flatnonzero(is_count), others[is_tied])
    W[shared] = shortest_of(*np.hsplit(V, [is_tied.sum()])) if is_tied.any() else V
    return W


def _unexplained(design: SparseDesign, targets: Floats, n_steps: int) -> Floats:
    """The residuals. Every best fit has the same ones, so the columns may be scaled, for speed."""
    scales = 1 / np.where(design.varies, design.centred_squares[: design.d], np.inf)
    W = _fit(design, targets, n_steps, scales)
    left = targets - design.rows @ W
    return np.asarray(left - design.fit_intercept * design.mean(left))


def _fit(
    design: SparseDesign, targets: Floats, n_steps: int, scales: Floats | None = None
) -> Floats:
    """Without `scales`, W stays a combination of the rows, so it is the shortest best fit."""
    products = np.asfortranarray(design.products(targets))  # NumPy is slow on short rows
    rounding = np.outer(design.lengths(targets), design.sum_noise()).T

    def has_arrived(_: Floats, correlations: Floats) -> Arrived:
        return np.asarray((abs(correlations) <= rounding).all(axis=0))

    scales = np.ones(design.d) if scales is None else scales
    W = iterate(design.repeated_gram_times, products, scales, has_arrived, n_steps)
    if W is None:
        raise Unsettled
    return W
