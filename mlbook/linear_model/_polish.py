"""Finish a lasso whose large columns nearly repeat each other, such as a start and an end time.

Their Gram matrix has lost the difference between them. R, of their QR factorisation, has not.
"""

import numpy as np
from scipy.linalg import solve_triangular

from mlbook._typing import Floats
from mlbook.linear_model._design import Design
from mlbook.linear_model._normal_equations import exceeds
from mlbook.linear_model._working_set import Columns

# Rounding matters in a correlation if it reaches this share of the penalty, and in a scaled Gram
# matrix if an eigenvalue is below the second number.
FELT, LEAST_EIGENVALUE = 1e-5, 1e-8


def needs_polish(columns: Columns, target: int, w: Floats, penalty: float, rounding: float) -> bool:
    """Whether a gain could hide within `rounding`, which is relative to the terms that cancel."""
    u, norms = abs(w[columns.members]), columns.norms[columns.members]
    size = np.sqrt(columns.squares[target]) + u @ norms
    (large,) = np.nonzero((u > 0) & (rounding * norms * size > FELT * penalty))
    if len(large) < 2:
        return False
    G = columns.gram[np.ix_(large, large)] / np.outer(norms[large], norms[large])
    return not exceeds(G, LEAST_EIGENVALUE, 0)


def polish(design: Design, w: Floats, penalty: float, rounding: float) -> Floats:
    """The best weights for the design's one target, from w. One sign changes at each step."""
    design.gram()  # which measures the columns
    # Rows of the size of the rounding keep columns that repeat exactly from being singular.
    rows = np.vstack([design.triangle(), np.diag(np.append(design.noise(), 0))])
    R, y, signs = rows[:, :-1], rows[:, -1], np.sign(w)
    for _ in range(10 * len(w)):
        (used,) = np.nonzero(signs)
        Q, T = np.linalg.qr(R[:, used])
        fitted = Q.T @ y - penalty * solve_triangular(T, signs[used], trans="T")
        u, best = w[used], solve_triangular(T, fitted)
        (crossing,) = np.nonzero(best * signs[used] < 0)
        if len(crossing):  # go as far as the first 0
            shares = u[crossing] / (u - best)[crossing]
            w[used] = u + shares.min() * (best - u)
            first = used[crossing[shares.argmin()]]
            w[first] = signs[first] = 0
            continue
        w[used], c = best, R.T @ (y - Q @ fitted)  # residuals from w would cancel
        excess = np.where(signs, 0, (abs(c) - penalty) / design.norms[:-1])
        if excess.max() <= rounding * design.norms[-1]:
            break
        signs[excess.argmax()] = np.sign(c[excess.argmax()])
    return w
