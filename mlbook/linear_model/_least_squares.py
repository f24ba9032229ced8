"""Minimise ‖Y - XW‖² + λ‖W‖²: by the normal equations where that is safe, and otherwise by QR."""

import numpy as np
from scipy.linalg import qr, solve_triangular
from scipy.linalg.lapack import dpstrf, dtrtri

from mlbook._typing import Floats, Ints
from mlbook.linear_model._design import Design, triangle_of
from mlbook.linear_model._normal_equations import (
    REPAIRABLE,
    Solution,
    by_normal_equations,
    by_rows,
)
from mlbook.linear_model._sparse_design import SparseDesign

# A column that leaves more than this in the scaled Gram matrix is surely no combination of others.
SURELY_NEW = 1e-10


def least_squares(design: Design, penalty: float) -> Solution:
    """Of equally good fits, the one of least norm."""
    if design.d < design.n_rows:
        gram = design.gram()
        solution = by_normal_equations(design, gram, penalty)
        if solution is None and penalty == 0:
            solution = by_basis(design, gram)
        return solution or by_qr(design.triangle(), design, penalty)
    if isinstance(design, SparseDesign) and (
        solution := by_rows(*design.row_system(), design, penalty)
    ):
        return solution
    matrix = design.dense()
    matrix[:, np.flatnonzero(~design.varies)] = 0
    X, Y = np.hsplit(matrix, [design.d])
    return by_rows(X, Y, X @ X.T, design, penalty) or by_qr(matrix, design, penalty)


def by_basis(design: Design, gram: Floats) -> Solution | None:
    """The normal equations of some columns, if the others are exact combinations of them.

    One-hot columns are like that. The Gram matrix knows a combination to only half the digits, so
    the others are fitted as further targets, and their residuals are taken from the rows.
    """
    d, (used,) = design.d, np.nonzero(design.varies)
    G = gram[np.ix_(used, used)]
    G /= design.norms[used]
    G /= design.norms[used, None]
    floor, diagonal = max(1, abs(G).sum(axis=0).max()) / REPAIRABLE, G.diagonal().copy()
    R, order, rank, _ = dpstrf(G.T, tol=floor, overwrite_a=True)  # Cholesky's, with pivots
    R, used, diagonal = np.triu(R[:rank]), used[order - 1], diagonal[order - 1]
    if not 0 < rank < len(used) or np.any(diagonal - np.einsum("ij,ij->j", R, R) > SURELY_NEW):
        return None
    R *= design.norms[used]
    basis, others, noise = used[:rank], used[rank:], design.noise()
    inverse = dtrtri(R[:, :rank])[0]
    reach = np.linalg.norm(inverse, axis=1)  # how far a unit change of a target can move a weight
    floor = max(floor, np.sum((noise[basis] / design.norms[basis]) ** 2))
    if floor * np.sum((reach * design.norms[basis]) ** 2) >= 1:
        return None
    k, W = len(others), np.zeros((d, len(others) + gram.shape[1] - d))
    W[basis] = inverse @ np.hstack([R[:, rank:], inverse.T @ gram[basis, d:]])
    W[others, np.arange(k)] = -1
    correlations, squares = design.residuals(W)
    explained = inverse.T @ correlations[basis]
    if np.any(squares[:k] - np.sum(explained[:, :k] ** 2, axis=0) > noise[others] ** 2):
        return None
    T, U = np.hsplit(W[basis] + inverse @ explained, [k])
    _clear_rounding(T, R[:, :rank], reach, noise[used])
    W = np.zeros_like(gram[:, d:])
    W[used] = shortest_of(T, U)
    return Solution(W, rank, R, "normal equations")


def _clear_rounding(T: Floats, basis: Floats, reach: Floats, noise: Floats) -> None:
    """Some columns are basis @ T. Set to 0 the parts that their noise could have made.

    If the basis is nearly dependent, those parts cancel errors in the others, and must stay.
    """
    of_basis, of_others = np.split(noise, [len(T)])
    parts = np.where(abs(T) <= np.outer(reach, of_others), T, 0)
    allowed = of_others + np.linalg.norm(T * of_basis[:, None], axis=0)
    T -= parts * (np.linalg.norm(basis @ parts, axis=0) <= allowed)


def shortest_of(T: Floats, U: Floats) -> Floats:
    """The shortest W with [I, T] W = U. Its last rows V minimise ‖U - TV‖² + ‖V‖²."""
    (tied,) = np.nonzero(T.any(axis=1))
    tall = np.vstack([T[tied], np.eye(T.shape[1])])
    order = _largest_first(tall)
    Q, S, columns = qr(tall[order], mode="economic", pivoting=True, check_finite=False)
    V = solve_triangular(S, Q[np.argsort(order)[: len(tied)]].T @ U[tied])[np.argsort(columns)]
    return np.vstack([U - T @ V, V])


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
        reach = np.linalg.norm(solve_triangular(basis, np.eye(rank)), axis=1)
        _clear_rounding(T, basis, reach, np.ones(len(used)))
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
