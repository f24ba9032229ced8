"""Gradient descent (chapter 5) and Newton's method (chapter 6)."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy.linalg import lapack

from mlbook._typing import Floats
from mlbook._validation import check_real
from mlbook.optimize._line_search import wolfe_search
from mlbook.optimize._steps import Objective, Step, finished, first_step, step_along


def gradient_descent(
    objective: Objective,
    start: Any,
    learning_rate: float | None = None,
    *,
    tol: float = 1e-6,
    max_iter: int = 10_000,
) -> Iterator[Step]:
    """Yield the steps θ ← θ − η g. With no `learning_rate`, a line search finds each η."""
    here = first_step(objective, start)
    yield here
    while not finished(here, tol, max_iter):
        if learning_rate is None:
            here = wolfe_search(objective, here, -here.gradient, here.eta or 1.0, c2=0.5)
        else:
            here = fixed_step(objective, here, -here.gradient, learning_rate)
        yield here


def newton(
    objective: Objective,
    start: Any,
    hessian: Callable[[Floats], Any],
    *,
    tol: float = 1e-6,
    max_iter: int = 1000,
) -> Iterator[Step]:
    """Yield the steps θ ← θ − η H⁻¹ g, where `hessian(theta)` gives H."""
    here = first_step(objective, start)
    yield here
    while not finished(here, tol, max_iter):
        direction = -solve_positive(hessian(here.theta.copy()), here.gradient)
        here = wolfe_search(objective, here, direction)
        yield here


def fixed_step(objective: Objective, here: Step, direction: Floats, eta: float) -> Step:
    """The step to θ + η d, whether or not it is lower."""
    there = step_along(objective, here, direction, check_real("learning_rate", eta, 1e-300))
    if not there.is_finite:
        raise ValueError(
            f"The objective or its gradient is NaN or infinite at step {there.t}. Lower "
            f"learning_rate from {eta:g}, or leave it out. If the value was falling, the "
            "objective is unbounded below."
        )
    return there


def solve_positive(hessian: Any, gradient: Floats) -> Floats:
    """H⁻¹ g, after H has been made positive definite."""
    factor = cholesky(as_square(hessian, "The Hessian", len(gradient)))
    return lapack.dpotrs(factor, gradient, lower=True)[0]


def as_square(matrix: Any, name: str, n: int) -> Floats:
    """A finite n × n matrix."""
    square = np.atleast_2d(np.asarray(matrix, dtype=np.float64))
    if square.shape != (n, n):
        raise ValueError(f"{name} has shape {square.shape}, but there are {n} parameters.")
    if not np.isfinite(square).all():
        raise ValueError(f"{name} contains NaN or infinity.")
    return square


def cholesky(matrix: Floats, boost: float = 0.0) -> Floats:
    """The lower triangle L with L Lᵀ = matrix, whose diagonal is raised until L exists.

    Each entry of the diagonal rises in proportion to its own size, so units do not matter.
    """
    sizes = np.abs(matrix.diagonal())
    sizes[sizes == 0] = 1
    while True:
        raised = matrix.copy()
        raised.flat[:: len(matrix) + 1] += boost * sizes
        factor, failed = lapack.dpotrf(raised.T, lower=True, overwrite_a=True)
        if not failed:
            return factor
        if boost > 1e300:
            raise ValueError("The Hessian cannot be made positive definite. Rescale the problem.")
        boost = max(16 * boost, 1e-12)
