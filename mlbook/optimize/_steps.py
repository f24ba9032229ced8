"""A point on an optimiser's path, and when the path ends."""

import math
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from mlbook._typing import Floats
from mlbook._validation import as_floats, check_integer, check_real

Objective = Callable[[Floats], tuple[Any, Any]]


class Step(NamedTuple):
    """Where an optimiser is after `t` steps. Later steps do not change its arrays.

    `eta` is the step size that led here. It is 0 at the start, and if no lower point was found.
    `inverse_hessian` is the estimate that `dfp` and `bfgs` keep.
    """

    t: int
    theta: Floats
    value: float
    gradient: Floats
    eta: float = 0.0
    inverse_hessian: Floats | None = None

    @property
    def is_finite(self) -> bool:
        return math.isfinite(self.value) and bool(np.isfinite(self.gradient).all())

    @property
    def is_stuck(self) -> bool:
        return self.t > 0 and self.eta == 0


def first_step(objective: Objective, start: Any) -> Step:
    """Step 0, at a copy of `start`. A `Step` is resumed as it is."""
    if isinstance(start, Step):
        return start
    theta = np.atleast_1d(as_floats(start, "start")).copy()
    if theta.ndim != 1 or not theta.size:
        raise ValueError(
            f"start must be a vector, but has shape {theta.shape}. Flatten it with ravel(), and "
            "reshape it inside the objective."
        )
    step = Step(0, theta, *_evaluate(objective, theta))
    if not step.is_finite:
        raise ValueError(
            "The objective or its gradient is NaN or infinite at the start. Start where both are "
            "defined."
        )
    return step


def step_along(objective: Objective, here: Step, direction: Floats, eta: float) -> Step:
    """The step to θ + η d. Its value may be NaN or infinite."""
    with np.errstate(all="ignore"):
        theta = here.theta + eta * direction
    return Step(here.t + 1, theta, *_evaluate(objective, theta), eta)


def finished(here: Step, tol: float, max_iter: int) -> bool:
    """Whether to stop. Unless no slope exceeds `tol`, stopping comes with a warning."""
    tol, max_iter = check_real("tol", tol, 0), check_integer("max_iter", max_iter, 0)
    steepest = np.abs(here.gradient).max()
    if steepest <= tol:
        return True
    if here.is_stuck:
        cause = (
            "No lower point lies along the search direction. Either the gradient is wrong "
            "(compare it with finite differences), the objective has a kink, or rounding puts "
            "tol out of reach."
        )
    elif here.t >= max_iter:
        cause = (
            "Raise max_iter, or put the parameters on like scales. If the value rises, lower the "
            "learning rate; if it falls without end, the objective is unbounded below."
        )
    else:
        return False
    warnings.warn(
        f"Stopped at step {here.t} with a slope of {steepest:.1e}, above tol={tol:g}. {cause}",
        ConvergenceWarning,
        stacklevel=3,
    )
    return True


def _evaluate(objective: Objective, theta: Floats) -> tuple[float, Floats]:
    # A trial may leave the domain or overflow. The caller looks at the result.
    with np.errstate(all="ignore"):
        answer = objective(theta.copy())
    if not (isinstance(answer, tuple | list) and len(answer) == 2 and np.size(answer[0]) == 1):
        raise TypeError("The objective must return a pair: its value, and its gradient.")
    # A copy, because an objective may fill the same array on each call.
    gradient = np.array(answer[1], dtype=np.float64, ndmin=1)
    if gradient.shape != theta.shape:
        raise ValueError(f"The gradient has shape {gradient.shape}, but theta has {theta.shape}.")
    return float(np.asarray(answer[0]).item()), gradient
