"""Regression on sparse rows, by conjugate gradients: (G + λI) W = XᵀY without forming G."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from mlbook._typing import Floats, Ints
from mlbook.linear_model._design import EPSILON
from mlbook.linear_model._normal_equations import exceeds
from mlbook.linear_model._sparse_design import SparseDesign

Arrived = NDArray[np.bool_]  # for each target

TOLERANCE, MOST_RESTARTS = 1e-6, 4
# It gives up once a factorisation would have been quicker, but within these limits.
SPARE_STEPS, MOST_STEPS = 500, 20_000
# Below this share of a usual column's variance, rounding could hide what λ decides.
LEAST_PENALTY = 1e-9
# Columns in huge units: how many are compared, and a floor for their scaled Gram matrix.
MOST_HUGE, UNLIKE = 2000, 1e-4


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

    def has_arrived(W: Floats, residual: Floats) -> Arrived:
        excess = np.maximum(abs(residual) - rounding, 0) / penalty
        return _dot(excess, excess) <= TOLERANCE**2 * _dot(W, W)

    def times(V: Floats) -> Floats:
        return design.gram_times(V) + penalty * V

    n_steps = min(max(design.steps_of_a_factorisation(), SPARE_STEPS), MOST_STEPS)
    # Scaling the rarest words up in full would cost more steps than it saves.
    W = iterate(times, design.products(), 1 / (variances + 4 * penalty), has_arrived, n_steps)
    if W is None:
        return None
    is_huge = (rounding > TOLERANCE * penalty * np.sqrt(_dot(W, W))).any(axis=1) & design.varies
    return W if _are_unlike(design, np.flatnonzero(is_huge)) else None


def _are_unlike(design: SparseDesign, columns: Ints) -> bool:
    """Only λ decides between columns that nearly repeat each other, and rounding would hide it."""
    if not 1 < len(columns) <= MOST_HUGE:
        return len(columns) <= 1
    norms = design.norms[columns]
    return exceeds(design.gram_between(columns, columns) / norms / norms[:, None], UNLIKE, 0)


def iterate(
    times: Callable[[Floats], Floats],
    products: Floats,
    scales: Floats,
    has_arrived: Callable[[Floats, Floats], Arrived],
    n_steps: int,
) -> Floats | None:
    """Solve times(W) = products, from W = 0; or give up. `scales` is the preconditioner."""
    W, residual, direction = np.zeros_like(products), products.copy("K"), np.zeros_like(products)
    last_size, n_restarts = np.zeros(W.shape[1]), 0
    for _ in range(n_steps):
        if (arrived := has_arrived(W, residual)).all():
            # The updated residual drifts from the true one, so check.
            residual, last_size = products - times(W), 0 * last_size
            if (arrived := has_arrived(W, residual)).all():
                return W
            if (n_restarts := n_restarts + 1) > MOST_RESTARTS:  # rounding is in the way
                break
        scaled = residual * scales[:, None]
        scaled[:, arrived] = 0  # further steps would follow rounding errors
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
