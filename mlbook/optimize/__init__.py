"""Optimisers (chapters 5, 6 and 8). Each is a generator of its steps, and works on any objective.

An objective takes a vector `theta`, and returns its value and its gradient there. An optimiser
yields a `Step` for the start and for each move, and stops when no entry of the gradient exceeds
`tol`. If it stops sooner, at `max_iter` steps or where it finds no lower point, it warns. `sgd`
takes an objective of `theta` and some rows instead.

>>> def bowl(theta):
...     x, y = theta
...     return (x - 1) ** 2 + 10 * (y + 2) ** 2, [2 * (x - 1), 20 * (y + 2)]
>>> *_, last = lbfgs(bowl, [0, 0])
>>> last.theta.round(5).tolist()
[1.0, -2.0]
"""

from mlbook.optimize._descent import gradient_descent, newton
from mlbook.optimize._line_search import wolfe_search
from mlbook.optimize._quasi_newton import (
    bfgs,
    bfgs_update,
    dfp,
    dfp_update,
    lbfgs,
    quasi_newton,
    two_loops,
)
from mlbook.optimize._rules import Adam, Decay, Descent, Momentum, adam_update
from mlbook.optimize._steps import Step, first_step
from mlbook.optimize._stochastic import StochasticStep, descend, sgd

__all__ = [
    "Adam",
    "Decay",
    "Descent",
    "Momentum",
    "Step",
    "StochasticStep",
    "adam_update",
    "bfgs",
    "bfgs_update",
    "descend",
    "dfp",
    "dfp_update",
    "first_step",
    "gradient_descent",
    "lbfgs",
    "newton",
    "quasi_newton",
    "sgd",
    "two_loops",
    "wolfe_search",
]
