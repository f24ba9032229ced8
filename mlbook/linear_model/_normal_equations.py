"""Least squares from a Gram matrix, where that is sure to be as accurate as QR."""

from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import cho_solve

from mlbook._typing import Floats
from mlbook.linear_model._design import Design, triangle_of

# Bounds on the condition number of the scaled Gram matrix. Below the first, the normal
# equations lose at most one digit more than QR. Below the second, one correction wins all back.
# Beyond the third, the matrix cannot even show that it is not singular.
HARMLESS, REPAIRABLE, MEASURABLE = 1e2, 1e8, 1e14


class Solution(NamedTuple):
    W: Floats  # (n_features, n_targets)
    rank: int
    root: Floats  # if λ = 0, a small matrix with the singular values of the design's X
    route: str


def by_normal_equations(design: Design, gram: Floats, penalty: float) -> Solution | None:
    """Solve (G + λI) W = XᵀY / N, if the answer is sure to be as good as QR's."""
    d, (used,) = design.d, np.nonzero(design.varies)
    scales = np.sqrt(design.norms[used] ** 2 + penalty)
    scaled = _scaled(gram[:, :d] if len(used) == d else gram[np.ix_(used, used)], scales, penalty)
    n_corrections = _corrections_needed(scaled, design, scales, penalty)
    if n_corrections is None:
        return None
    R, W = np.asarray(np.linalg.cholesky(scaled).T, float), np.zeros_like(gram[:, d:])
    W[used] = _solve(R, scales, gram[used, d:])
    for _ in range(n_corrections):
        W[used] += _solve(R, scales, (design.correlations(W) - penalty * W)[used])
    return Solution(W, len(used), R * scales, "normal equations")


def _corrections_needed(G: Floats, design: Design, scales: Floats, penalty: float) -> int | None:
    """0 or 1, by the condition number of G; None if that is past repair."""
    size = max(1, abs(G).sum(axis=0).max(initial=0))  # no eigenvalue is greater
    noise = np.sum((design.noise()[design.varies] / scales) ** 2)
    known = penalty / scales.max(initial=1e-100) ** 2
    # A second pass over few rows costs less than finding out whether it is needed.
    if design.n_rows > 20 * design.d and exceeds(G, max(size / HARMLESS, noise), known):
        return 0
    return 1 if exceeds(G, max(size / REPAIRABLE, noise), known) else None


def by_rows(X: Any, Y: Floats, gram: Floats, design: Design, penalty: float) -> Solution | None:
    """With more columns than rows, W = XᵀA, where (XXᵀ + λI) A = Y is the smaller system.

    X is the design as an array or an operator, and `gram` is XXᵀ, which is overwritten.
    """
    # Centring leaves one direction empty. Y has no part in it, so filling it changes nothing.
    empty, filling = design.roots[design.roots > 0] * design.fit_intercept, gram.trace() / len(gram)
    gram += np.outer(empty, empty * filling)
    scales = np.sqrt(gram.diagonal() + penalty)
    if not scales.all():
        return None
    G = _scaled(gram, scales, penalty)
    size = abs(G).sum(axis=0).max()
    noise = np.sum(design.noise()[design.varies] ** 2) / scales.min() ** 2
    if exceeds(G, max(size / REPAIRABLE, noise), penalty / scales.max() ** 2):
        R, route = np.asarray(np.linalg.cholesky(G).T, float), "normal equations"
    elif isinstance(X, np.ndarray) and exceeds(G, max(size / MEASURABLE, noise), 0):
        # QR finds the same R without squaring the condition number.
        ridge = [np.sqrt(penalty) * np.eye(len(X))] * (penalty > 0)
        R, route = triangle_of(np.vstack([X.T, np.sqrt(filling) * empty, *ridge]) / scales), "QR"
    else:
        return None
    A = _solve(R, scales, Y)
    W = X.T @ A
    W += X.T @ _solve(R, scales, Y - X @ W - penalty * A)
    R *= scales
    R -= np.outer(R @ empty, empty)
    return Solution(W, len(Y) - design.fit_intercept, R, route)


def _scaled(gram: Floats, scales: Floats, penalty: float) -> Floats:
    G = gram / scales
    G /= scales[:, None]
    G.flat[:: len(G) + 1] += penalty / scales**2
    return G


def exceeds(G: Floats, floor: float, known: float) -> bool:
    """Whether G's eigenvalues are all above the floor. They are at least `known`."""
    if known > floor:
        return True
    lowered = G.copy()
    lowered.flat[:: len(G) + 1] -= floor
    try:
        np.linalg.cholesky(lowered)
    except np.linalg.LinAlgError:
        return False
    return True


def _solve(R: Floats, scales: Floats, B: Floats) -> Floats:
    return cho_solve((R, False), B / scales[:, None], check_finite=False) / scales[:, None]
