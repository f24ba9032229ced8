"""SMO's step for all the free variables at once, for when pairs alone would zigzag."""

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotrs

from mlbook._compile import kernel
from mlbook._typing import Floats, Ints
from mlbook.svm._smo import EPSILON, Dual


def settle_free_variables(dual: Dual) -> int:
    """Take Newton steps until one is not cut short by the box. Returns the operations spent."""
    spent = 0
    while True:
        free = np.flatnonzero((dual.low < dual.beta) & (dual.beta < dual.high))
        if len(free) < 3:
            return spent
        spent += 500_000 + len(free) ** 2 * (40 + len(free) // 3)
        direction = newton_direction(dual, free)
        if direction is None or not move_within_box(dual, free, direction):
            return spent


def newton_direction(dual: Dual, free: Ints) -> Floats | None:
    """The way to the peak of W, with the other variables fixed. None if W is not concave."""
    # One variable absorbs the others' changes, which keeps Σβ = 0. A short row rounds least.
    first = int(dual.diagonal[free].argmin())
    free[[0, first]] = free[[first, 0]]
    H = np.empty((len(free) - 1, len(free) - 1))
    # A trace of extra curvature turns a flat direction into a long step, which the box clips.
    for ridge in (8, 800, 80_000):
        fill_curvatures(dual, free, ridge * EPSILON, H)
        factor, failed = dpotrf(H.T, lower=True, overwrite_a=True, clean=False)
        if not failed:
            changes = dpotrs(factor, dual.g[free[1:]] - dual.g[free[0]], lower=True)[0]
            return np.concatenate(([-changes.sum()], changes))
    return None


@kernel
def fill_curvatures(dual: Dual, free: Ints, ridge: float, H: Floats) -> None:
    """The upper half of −W's Hessian in the free variables, when the first absorbs the changes."""
    K, j = dual.K, free[0]
    for a in range(len(H)):
        i = free[a + 1]
        for b in range(a, len(H)):
            k = free[b + 1]
            H[a, b] = (K[i, k] - K[j, k]) - (K[i, j] - K[j, j])
        H[a, a] += ridge * (abs(K[i, i]) + abs(K[j, j])) + dual.least_curvature


@kernel
def move_within_box(dual: Dual, free: Ints, direction: Floats) -> bool:
    """Add `direction` to the free variables, or as much of it as fits. Was it cut short?"""
    beta, share, blocked = dual.beta, 1.0, -1
    for a in range(len(free)):
        i = free[a]
        room = dual.high[i] - beta[i] if direction[a] > 0 else beta[i] - dual.low[i]
        if share * abs(direction[a]) > room:
            share, blocked = room / abs(direction[a]), a
    for a in range(len(free)):
        i, change = free[a], share * direction[a]
        beta[i] = min(max(beta[i] + change, dual.low[i]), dual.high[i])
        if a == blocked:
            beta[i] = dual.high[i] if direction[a] > 0 else dual.low[i]
        for k in range(len(beta)):
            dual.g[k] -= change * dual.K[i, k]
    return blocked >= 0
