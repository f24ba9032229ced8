"""The lasso's short cut: while no weight changes its sign, the objective is a quadratic."""

import numpy as np

from mlbook._compile import rough_kernel, subroutine
from mlbook._typing import Floats, Ints

# It keeps the equations solvable when the columns in use are collinear.
DAMPING = 1e-13
# A jump ends early after about this many operations, so that Ctrl-C is heard.
MOST_WORK = 10**9


def jump(G: Floats, w: Floats, products: Floats, penalty: float) -> None:
    """Go straight to the best w with the present signs. A weight that reaches 0 stays there."""
    (used,) = np.nonzero(w)
    u, H = w[used], G.take(used, axis=0).take(used, axis=1)
    downhill = products[used] - H @ u - penalty * np.sign(u)
    H.flat[:: len(H) + 1] *= 1 + DAMPING
    try:
        R = np.array(np.linalg.cholesky(H).T, float, order="C")
    except np.linalg.LinAlgError:  # sweeps alone still converge
        return
    slide(R, downhill, used.copy(), w, np.empty(len(u)), 1 + MOST_WORK // (1 + R.size))


@rough_kernel
def slide(R: Floats, downhill: Floats, used: Ints, w: Floats, step: Floats, most: int) -> None:
    """Solve RᵀR step = downhill, go until a weight is 0, drop it, and repeat."""
    for n in range(len(used), max(len(used) - most, 0), -1):
        solve(R, downhill, step, n)
        share, first = 1.0, -1
        for j in range(n):
            if (w[used[j]] + share * step[j]) * w[used[j]] < 0:
                share, first = -w[used[j]] / step[j], j
        for j in range(n):
            w[used[j]] += share * step[j]
            downhill[j] *= 1 - share
        if first < 0:
            return
        w[used[first]] = 0.0
        for j in range(first, n - 1):
            used[j], downhill[j] = used[j + 1], downhill[j + 1]
        drop_column(R, first, n)


@subroutine
def solve(R: Floats, b: Floats, x: Floats, n: int) -> None:
    """Forward and back substitution, in the first n rows and columns."""
    for j in range(n):
        x[j] = b[j]
    for i in range(n):
        x[i] /= R[i, i]
        row, rest, known = R[i, i + 1 : n], x[i + 1 : n], x[i]
        for j in range(len(row)):
            rest[j] -= known * row[j]
    for i in range(n - 1, -1, -1):
        row, rest, total = R[i, i + 1 : n], x[i + 1 : n], x[i]
        for j in range(len(row)):
            total -= row[j] * rest[j]
        x[i] = total / R[i, i]


@subroutine
def drop_column(R: Floats, k: int, n: int) -> None:
    """Close the space of column k, and rotate pairs of rows until R is triangular again."""
    for i in range(n):
        row = R[i, max(k, i - 1) : n]
        for j in range(len(row) - 1):
            row[j] = row[j + 1]
    for i in range(k, n - 1):
        upper, lower = R[i, i : n - 1], R[i + 1, i : n - 1]
        length = np.sqrt(upper[0] * upper[0] + lower[0] * lower[0])
        cos, sin = upper[0] / length, lower[0] / length
        for j in range(len(upper)):
            upper[j], lower[j] = cos * upper[j] + sin * lower[j], cos * lower[j] - sin * upper[j]
