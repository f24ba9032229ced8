"""Regression on sparse rows, by conjugate gradients: (G + λI) W = XᵀY without forming G."""

from collections.abc import Callable

import numpy as np

from mlbook._typing import Floats
from mlbook.linear_model._design import EPSILON
from mlbook.linear_model._sparse_design import SparseDesign

TOLERANCE, MOST_STEPS, MOST_RESTARTS = 1e-6, 5000, 4
# Below this share of a usual column's variance, rounding could hide what λ decides.
LEAST_PENALTY = 1e-9
# A step takes as long, for each entry, as so many operations of a factorisation.
STEP_COST, FEWEST_STEPS = 60, 100
# The greatest value, and ratio of weights, in a table of counts; and what an exact fit may leave.
MOST_COUNT, LEFT_OVER = 1000, 1e-8


def by_conjugate_gradients(design: SparseDesign, penalty: float) -> Floats | None:
    """Weights within `TOLERANCE` times their length of the best, or None if that is not proved.

    No eigenvalue is below λ, so the error is at most the length of the residual over λ.
    """
    variances = design.centred_squares[: design.d] * design.varies
    usual = np.median(variances[design.varies]) if design.varies.any() else 0
    if penalty <= LEAST_PENALTY * usual:
        return None
    # A column in huge units has a residual that no weights could bring below this.
    rounding = 64 * EPSILON * np.outer(design.norms[: design.d], design.norms[design.d :])

    def has_arrived(W: Floats, residual: Floats) -> bool:
        excess = np.maximum(abs(residual) - rounding, 0) / penalty
        return bool(np.all(_dot(excess, excess) <= TOLERANCE**2 * _dot(W, W)))

    # Scaling the rarest words up in full would cost more steps than it saves.
    return _iterate(design, penalty, 1 / (variances + 4 * penalty), has_arrived, MOST_STEPS)


def shortest_by_conjugate_gradients(design: SparseDesign) -> Floats | None:
    """Least squares with no penalty, or None if a factorisation is quicker or safer.

    It stops when no column's correlation with the residuals is more than rounding. Unscaled steps
    from 0 are combinations of the rows, and of equally good fits only the shortest is one.

    That test cannot see a tiny difference between columns. Counts have none. With other values the
    fit is kept only if it leaves no residuals, as is usual with more columns than rows.
    """
    d, rank = design.d, min(design.d, design.n_rows)
    step_cost = STEP_COST * (design.rows.nnz + design.n_rows + 10 * d) * design.Y.shape[1]
    n_steps = min(MOST_STEPS, int(d * rank**2 / step_cost))
    are_counts = _are_counts(design)
    if n_steps < FEWEST_STEPS or not (are_counts or d >= design.n_rows):
        return None
    rounding = np.outer(design.sum_noise(), design.norms[d:])
    W = _iterate(design, 0, np.ones(d), lambda _, c: bool(np.all(abs(c) <= rounding)), n_steps)
    if W is None or are_counts:
        return W
    left = design.residuals(W)[1] / design.weights.min() * design.weights.mean()
    return W if np.all(left <= LEFT_OVER**2 * design.target_squares()) else None


def _are_counts(design: SparseDesign) -> bool:
    values, weights = design.rows.data, design.weights
    is_even = weights.max() <= MOST_COUNT * weights.min()
    return bool(is_even and np.all((abs(values) <= MOST_COUNT) & (values == values.round())))


def _iterate(
    design: SparseDesign,
    penalty: float,
    scales: Floats,
    has_arrived: Callable[[Floats, Floats], bool],
    n_steps: int,
) -> Floats | None:
    products = design.products()
    W, residual, direction = np.zeros_like(products), products.copy(), np.zeros_like(products)

    def times(V: Floats) -> Floats:
        return design.gram_times(V) + penalty * V

    last_size, n_restarts = np.zeros(W.shape[1]), 0
    for _ in range(n_steps):
        if has_arrived(W, residual):  # the updated residual drifts from the true one, so check
            residual, last_size = products - times(W), 0 * last_size
            if has_arrived(W, residual):
                return W
            if (n_restarts := n_restarts + 1) > MOST_RESTARTS:  # rounding is in the way
                break
        scaled = residual * scales[:, None]
        size = _dot(residual, scaled)
        direction *= _ratio(size, last_size)
        direction += scaled
        change = times(direction)
        step = _ratio(size, _dot(direction, change))
        W += step * direction
        residual -= step * change
        last_size = size
    return None


def _dot(A: Floats, B: Floats) -> Floats:
    """Of each pair of columns. Not BLAS's, whose rounding depends on the number of threads."""
    return np.asarray(np.einsum("jk,jk->k", A, B))


def _ratio(top: Floats, bottom: Floats) -> Floats:
    """0 for a target that has nothing left to fit, or that starts afresh."""
    return np.asarray(top / np.where(bottom > 0, bottom, np.inf))
