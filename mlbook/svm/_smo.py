"""Sequential minimal optimisation, on a Gram matrix that is small enough to hold (chapter 10).

In the signed variables βᵢ = yᵢ αᵢ, the dual is to maximise W = y·β − ½ β·Kβ, where Σβ = 0 and
low ≤ β ≤ high. Its gradient is g = y − Kβ.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from mlbook._compile import kernel, subroutine
from mlbook._typing import Floats
from mlbook._validation import as_numbers, check_real

EPSILON = float(np.finfo(np.float64).eps)
LARGEST_INTEGER = 2**63 - 1


class Dual(NamedTuple):
    """A dual problem, and where a solver has got to. Solvers change `beta` and `g` in place."""

    K: Floats
    diagonal: Floats
    low: Floats
    high: Floats
    beta: Floats
    g: Floats
    least_curvature: float
    scores: Floats  # scratch space

    @classmethod
    def start(cls, K: Any, y: Any, C: float) -> "Dual":
        """The problem for a Gram matrix, labels of ±1 and a finite C, at β = 0."""
        K, y = as_numbers(K, "K"), as_numbers(y, "y", ensure_2d=False)
        if y.ndim != 1 or K.shape != (len(y), len(y)) or set(y) != {-1, 1}:
            raise ValueError("K must be N × N, and y must be N labels, some −1 and the rest +1.")
        limit = check_real("C", C, 1e-300) * y
        return cls.resume(K, np.minimum(limit, 0), np.maximum(limit, 0), np.zeros(len(y)), y.copy())

    @classmethod
    def resume(cls, K: Floats, low: Floats, high: Floats, beta: Floats, g: Floats) -> "Dual":
        """The problem at a feasible β whose gradient is g. Nothing is checked."""
        diagonal = K.diagonal().copy()
        return cls(K, diagonal, low, high, beta, g, EPSILON * typical(diagonal), np.empty(len(g)))


class Step(NamedTuple):
    """A batch of updates: how many there were, the last pair, and the live β and g."""

    n_updates: int
    i: int
    j: int
    beta: Floats
    g: Floats


def smo_steps(dual: Dual, tol: float = 1e-3, batch: int = 1, most: int = 10**7) -> Iterator[Step]:
    """Update pairs until the violation is at most `tol`, or `most` times. Yield each batch.

    Examples
    --------
    >>> X = np.array([[3, 3], [4, 3], [1, 1]])
    >>> [step.beta.tolist() for step in smo_steps(Dual.start(X @ X.T, [1, 1, -1], C=1))]
    [[0.25, 0.0, -0.25]]
    """
    while most > 0:
        n_updates, i, j = update_pairs(dual, float(tol), min(batch, most))
        if n_updates:
            yield Step(n_updates, i, j, dual.beta, dual.g)
        most = most - batch if n_updates == batch else 0


@kernel
def update_pairs(dual: Dual, tol: float, batch: int) -> tuple[int, int, int]:
    """Make up to `batch` updates. Returns how many were made, and the last pair."""
    last_i = last_j = 0
    for n_updates in range(batch):
        i = choose_first(dual)
        j = choose_second(dual, i)
        # Usually this pair alone shows that we are not done, which saves a pass over g.
        is_violating = dual.g[i] - dual.g[j] > tol and dual.beta[j] > dual.low[j]
        if not is_violating:
            top, bottom = extremes(dual.g, dual.beta, dual.low, dual.high)
            if top - bottom <= tol:
                return n_updates, last_i, last_j
        take_step(dual, i, j)
        last_i, last_j = i, j
    return batch, last_i, last_j


@subroutine
def choose_first(dual: Dual) -> int:
    """Of the variables that can rise, the one with the greatest gradient."""
    for k in range(len(dual.g)):
        g = dual.g[k]
        dual.scores[k] = g if dual.beta[k] < dual.high[k] else -np.inf
    return argmax(dual.scores)


@subroutine
def choose_second(dual: Dual, i: int) -> int:
    """Of the variables that can fall, the one that promises the greatest gain with i."""
    g_i, K_ii, K_i = dual.g[i], dual.diagonal[i], dual.K[i]
    for k in range(len(dual.g)):
        slope = max(g_i - dual.g[k], 0.0)
        curvature = max(K_ii + dual.diagonal[k] - 2 * K_i[k], dual.least_curvature)
        dual.scores[k] = slope * slope / curvature if dual.beta[k] > dual.low[k] else 0.0
    return argmax(dual.scores)


@subroutine
def take_step(dual: Dual, i: int, j: int) -> None:
    """Raise β_i and lower β_j by the same amount, as far as pays and the box allows."""
    K, beta, g = dual.K, dual.beta, dual.g
    curvature = max(K[i, i] + K[j, j] - 2 * K[i, j], dual.least_curvature)
    room_i, room_j = dual.high[i] - beta[i], beta[j] - dual.low[j]
    eta = min((g[i] - g[j]) / curvature, room_i, room_j)
    # A variable that reaches its bound is put exactly on it, whatever the rounding.
    beta[i] = dual.high[i] if eta == room_i else beta[i] + eta
    beta[j] = dual.low[j] if eta == room_j else beta[j] - eta
    for k in range(len(g)):
        g[k] -= eta * (K[i, k] - K[j, k])


@kernel
def extremes(g: Floats, beta: Floats, low: Floats, high: Floats) -> tuple[float, float]:
    """The greatest gradient of a variable that can rise, and the least of one that can fall."""
    top, bottom = -np.inf, np.inf
    for k in range(len(g)):
        g_k = g[k]
        top = max(top, g_k if beta[k] < high[k] else -np.inf)
        bottom = min(bottom, g_k if beta[k] > low[k] else np.inf)
    return top, bottom


@kernel
def argmax(scores: Floats) -> int:
    """The first place of the greatest score. Overwrites the scores.

    Only comparisons of integers compile to vector instructions. A float's bits, read as an
    integer, are in the float's own order once those of a negative number are flipped.
    """
    bits = scores.view(np.int64)
    best, place = -LARGEST_INTEGER, len(bits)
    for k in range(len(bits)):
        bits[k] ^= (bits[k] >> 63) & LARGEST_INTEGER
        best = max(best, bits[k])
    for k in range(len(bits)):
        place = min(place, k if bits[k] == best else len(bits))
    return min(place, len(bits) - 1)


@kernel
def intercept(g: Floats, beta: Floats, low: Floats, high: Floats) -> float:
    """b: the mean g of the free variables, or the middle of the interval that KKT allows."""
    total, n_free, least, most, largest = 0.0, 0, -np.inf, np.inf, 0.0
    for value in beta:
        largest = max(largest, abs(value))
    for i in range(len(g)):
        # Rounding can leave a variable a hair's breadth from the bound where it belongs.
        hair = 16 * EPSILON * min(largest, high[i] - low[i])
        can_rise, can_fall = high[i] - beta[i] > hair, beta[i] - low[i] > hair
        if can_rise and can_fall:
            total, n_free = total + g[i], n_free + 1
        elif can_rise:
            least = max(least, g[i])
        elif can_fall:
            most = min(most, g[i])
    return total / n_free if n_free else (least + most) / 2


def typical(diagonal: Floats) -> float:
    """The size of a Gram matrix's entries, whatever a few wild rows say: 1 if all are 0."""
    sizes = np.sort(np.abs(diagonal[diagonal != 0]))
    return float(sizes[(len(sizes) - 1) // 2]) if len(sizes) else 1.0
