"""Minimise ½‖y - Xw‖² + λ‖w‖₁, one weight at a time. `Design` has divided the rows by √N."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mlbook._compile import kernel, subroutine
from mlbook._typing import Floats
from mlbook.linear_model._design import EPSILON
from mlbook.linear_model._jump import jump
from mlbook.linear_model._polish import needs_polish, polish
from mlbook.linear_model._working_set import Columns

FEWEST_ADMITTED = 50
ROUNDING = 256 * EPSILON
# A step's sweeps do at most about this many operations, so that Ctrl-C is heard.
STEP_WORK = 2 * 10**8


class LassoStep(NamedTuple):
    """The state after some sweeps."""

    coef: Floats
    n_sweeps: int
    objective: float
    gap: float  # the objective is at most this far above its minimum
    converged: bool


def descend(
    columns: Columns,
    target: int,
    w: Floats,
    penalty: float,
    tol: float,
    max_sweeps: int,
    jumps: bool = True,
) -> Iterator[LassoStep]:
    """Improve w in place, until the gap is `tol` of the objective. Without jumps, sweep singly."""
    products, square, n_sweeps = columns.products[target], columns.squares[target], 0
    columns.admit(abs(w), len(w))
    is_settled = True  # the best w for the working set has been found
    while True:
        if is_settled or n_sweeps == max_sweeps:
            c = columns.correlations(target, w)
            objective, gap, is_best = judge(w, c, products, square, columns.norms, penalty)
            converged = n_sweeps > 0 and (is_best or gap <= tol * objective)
            if converged and jumps and needs_polish(columns, target, w, penalty, ROUNDING):
                part = columns.design.of_columns(members := columns.members, target)
                w[members] = polish(part, w[members], penalty, ROUNDING)
                c = columns.correlations(target, w)
                objective, gap, converged = judge(w, c, products, square, columns.norms, penalty)
            yield LassoStep(w, n_sweeps, objective, gap, converged)
            if converged or n_sweeps == max_sweeps:
                return
            columns.admit(abs(c) - penalty, max(FEWEST_ADMITTED, int(np.count_nonzero(w))))
            G, members = columns.gram, columns.members
            u, c, xy, norms = w[members], c[members], products[members], columns.norms[members]
        else:
            yield LassoStep(w, n_sweeps, objective, np.inf, False)
        most = min(2 + len(u) // 20, 1 + STEP_WORK // (1 + G.size)) if jumps else 1
        n_sweeps += sweeps(G, u, c, penalty, min(most, max_sweeps - n_sweeps))
        if jumps:
            jump(G, u, xy, penalty)
        w[members], c = u, xy - G @ u
        objective, gap, is_best = judge(u, c, xy, square, norms, penalty)
        is_settled = columns.is_whole or is_best or gap <= tol * objective / 2


@subroutine
def soft_threshold(z: float, penalty: float) -> float:
    """Move z towards 0 by the penalty, but not past it."""
    return max(z - penalty, 0.0) + min(z + penalty, 0.0)


@subroutine
def coordinate_sweep(G: Floats, w: Floats, c: Floats, penalty: float) -> bool:
    """Minimise over each weight in turn, and keep the correlations c up to date."""
    changed = False  # has any weight changed its sign?
    for j in range(len(w)):
        best = soft_threshold(c[j] + G[j, j] * w[j], penalty) / G[j, j]
        if best != w[j]:
            changed |= best * w[j] <= 0
            step, w[j] = best - w[j], best
            for k in range(len(w)):
                c[k] -= step * G[j, k]
    return changed


@kernel
def sweeps(G: Floats, w: Floats, c: Floats, penalty: float, most: int) -> int:
    """Sweep until the signs stay as they are, and return the count."""
    for count in range(1, most):
        if not coordinate_sweep(G, w, c, penalty):
            return count
    coordinate_sweep(G, w, c, penalty)
    return most


@kernel
def judge(
    w: Floats, c: Floats, products: Floats, square: float, norms: Floats, penalty: float
) -> tuple[float, float, bool]:
    """The objective; its duality gap; and whether w is optimal to within rounding."""
    error, length, size = square, 0.0, np.sqrt(square)
    for j in range(len(w)):
        error -= w[j] * (products[j] + c[j])
        length += abs(w[j])
        size += abs(w[j]) * norms[j]
    error, shrink, is_best = max(error, 0.0), 1.0, True
    for j in range(len(w)):
        rounding = ROUNDING * norms[j] * size
        excess = abs(c[j]) - penalty if w[j] == 0 else abs(c[j] - np.sign(w[j]) * penalty)
        is_best &= excess <= rounding
        if shrink * (abs(c[j]) - rounding) > penalty:
            shrink = penalty / (abs(c[j]) - rounding)
    gap = (1 - shrink) ** 2 * error / 2
    for j in range(len(w)):
        gap += max(penalty * abs(w[j]) - shrink * w[j] * c[j], 0.0)
    return error / 2 + penalty * length, gap, is_best
