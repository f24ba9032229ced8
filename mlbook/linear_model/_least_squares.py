"""Minimise ‖Y - XW‖² + λ‖W‖²: by the normal equations where that is safe, and otherwise by QR."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_solve, qr, solve_triangular

from mlbook._typing import Floats, Ints
from mlbook.linear_model._design import Design, triangle_of

# Bounds on the condition number of the scaled Gram matrix. Below the first, the normal
# equations lose at most one digit more than QR. Below the second, one correction wins all back.
HARMLESS, REPAIRABLE = 1e2, 1e8


class Solution(NamedTuple):
    W: Floats  # (n_features, n_targets)
    rank: int
    root: Floats  # if λ = 0, a small matrix with the singular values of the design's X
    route: str


def least_squares(design: Design, penalty: float) -> Solution:
    """Of equally good fits, the one of least norm."""
    d = design.d
    if d < design.n_rows:
        solution = by_normal_equations(design, penalty)
        return solution or by_qr(design.triangle(), design, penalty)
    matrix = design.dense()
    matrix[:, np.flatnonzero(~design.varies)] = 0
    return by_rows(matrix, design, penalty) or by_qr(matrix, design, penalty)


def by_normal_equations(design: Design, penalty: float) -> Solution | None:
    """Solve (G + λI) W = XᵀY / N, if the answer is sure to be as good as QR's."""
    gram, d = design.gram(), design.d  # XᵀX / N, and beside it XᵀY / N
    (used,) = np.nonzero(design.varies)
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


def by_rows(matrix: Floats, design: Design, penalty: float) -> Solution | None:
    """With more columns than rows, W = XᵀA, where (XXᵀ + λI) A = Y is the smaller system."""
    X, Y = matrix[:, : design.d], matrix[:, design.d :]
    gram = X @ X.T
    # Centring leaves one direction empty. Y has no part in it, so filling it changes nothing.
    empty = design.roots[design.roots > 0] * design.fit_intercept
    gram += np.outer(empty, empty * gram.trace() / len(gram))
    scales = np.sqrt(gram.diagonal() + penalty)
    if not scales.all():
        return None
    G = _scaled(gram, scales, penalty)
    noise = np.sum(design.noise()[design.varies] ** 2) / scales.min() ** 2
    floor = max(abs(G).sum(axis=0).max() / REPAIRABLE, noise)
    if not exceeds(G, floor, penalty / scales.max() ** 2):
        return None
    R = np.asarray(np.linalg.cholesky(G).T, float)
    A = _solve(R, scales, Y)
    W = X.T @ A
    W += X.T @ _solve(R, scales, Y - X @ W - penalty * A)
    R *= scales
    R -= np.outer(R @ empty, empty)
    return Solution(W, len(X) - design.fit_intercept, R, "normal equations")


def by_qr(matrix: Floats, design: Design, penalty: float) -> Solution:
    """`matrix` is the design, or its R: rotating the rows changes no fit."""
    d, (used,) = design.d, np.nonzero(design.varies)
    W = np.zeros((d, matrix.shape[1] - d))
    if not len(used):
        return Solution(W, 0, W[:0], "QR")
    # In units of its own rounding error, a column depends on the others if little of it is left.
    noise = design.noise()[used]
    Q, R, order = qr(matrix[:, used] / noise, mode="economic", pivoting=True, check_finite=False)
    used, noise = used[order], noise[order]
    rank = min(_rank(R), design.n_rows - design.fit_intercept)
    basis, C = R[:rank, :rank], Q[:, :rank].T @ matrix[:, d:]
    # The other columns are basis @ T, so the fit depends only on U = W[basis] + T @ W[others].
    T = solve_triangular(basis, R[:rank, rank:])
    if T.size:
        inverse = solve_triangular(basis, np.eye(rank))
        T[abs(T) <= np.linalg.norm(inverse, axis=1, keepdims=True)] = 0  # within rounding of 0
    T *= noise[rank:] / noise[:rank, None]
    W[used] = _shortest_fit(basis * noise[:rank], T, C, penalty)
    return Solution(W, rank, R * noise if len(R) == len(used) else triangle_of((R * noise).T), "QR")


def _rank(R: Floats) -> int:
    """The first column whose remainder is no more than rounding in it and in those it copies."""
    n = int(np.count_nonzero(abs(R.diagonal()) > 1))
    inverse = solve_triangular(R[:n, :n], np.eye(n))
    return int(np.argmax(np.append(np.linalg.norm(inverse, axis=0), 1) >= 1))


def _shortest_fit(R: Floats, T: Floats, C: Floats, penalty: float) -> Floats:
    """Minimise ‖C - RU‖² + λ‖W‖², where U = [I, T] W."""
    rank, n_others = T.shape
    shorten = np.eye(rank)  # ‖shorten @ U‖ is the least ‖W‖ that gives U
    (tied,) = np.nonzero(T.any(axis=1))  # the rest are spared the rounding errors of these
    if len(tied):
        tall = np.vstack([np.eye(len(tied)), T[tied].T])
        order = _largest_first(tall)
        Q, S, columns = qr(tall[order], mode="economic", pivoting=True, check_finite=False)
        shorten[tied] = solve_triangular(S, shorten[tied[columns]], trans="T")
    if penalty:
        stacked = np.block([[R, C], [np.sqrt(penalty) * shorten, np.zeros_like(C)]])
        top = triangle_of(stacked[_largest_first(stacked[:, :rank])])
        R, C = top[:rank, :rank], top[:rank, rank:]
    U = solve_triangular(R, C)
    others = np.zeros((n_others, C.shape[1]))
    if len(tied):
        others = (Q @ (shorten[tied] @ U))[np.argsort(order)[len(tied) :]]
    return np.vstack([U - T @ others, others])


def _largest_first(rows: Floats) -> Ints:
    """In this order, QR keeps the digits of small rows."""
    return np.argsort(-abs(rows).max(axis=1, initial=0), kind="stable")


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
