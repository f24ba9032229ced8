"""Methods that learn the inverse Hessian G from changes in the gradient (chapter 6).

Throughout, s is a step and u is the change in the gradient over it.
"""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from mlbook._typing import Floats
from mlbook._validation import check_integer
from mlbook.optimize._descent import as_square
from mlbook.optimize._line_search import wolfe_search
from mlbook.optimize._steps import Objective, Step, finished, first_step

MOST_PARAMETERS = 5000  # a matrix of 200 MB

Product = Callable[[Floats], Floats]


def dfp(
    objective: Objective,
    start: Any,
    *,
    inverse_hessian: Any = None,
    tol: float = 1e-6,
    max_iter: int = 1000,
) -> Iterator[Step]:
    """Yield the steps of DFP, from the estimate `inverse_hessian` or else a multiple of I."""
    # DFP is slow to repair a poor estimate, unless its line searches are accurate.
    return quasi_newton(objective, start, inverse_hessian, dfp_update, 0.1, tol, max_iter)


def bfgs(
    objective: Objective,
    start: Any,
    *,
    inverse_hessian: Any = None,
    tol: float = 1e-6,
    max_iter: int = 1000,
) -> Iterator[Step]:
    """Yield the steps of BFGS, from the estimate `inverse_hessian` or else a multiple of I."""
    return quasi_newton(objective, start, inverse_hessian, bfgs_update, 0.9, tol, max_iter)


def quasi_newton(
    objective: Objective,
    start: Any,
    first_estimate: Any,
    update: Callable[[Floats, Floats, Floats], Floats],
    c2: float,
    tol: float,
    max_iter: int,
) -> Iterator[Step]:
    """The loop that `dfp` and `bfgs` share."""
    here = first_step(objective, start)
    G = _as_estimate(first_estimate, len(here.theta))
    yield here._replace(inverse_hessian=G)
    while not finished(here, tol, max_iter):
        there = wolfe_search(objective, here, -G @ here.gradient, c2=c2)
        s, u = there.theta - here.theta, there.gradient - here.gradient
        if s @ u > 0:  # certain, unless the search met a kink or the limit of rounding
            if here.t == 0 and first_estimate is None:
                G = G * (s @ u) / (u @ u)  # gamma
            G = update(G, s, u)
        here = there._replace(inverse_hessian=G)
        yield here


def dfp_update(G: Floats, s: Floats, u: Floats) -> Floats:
    """The next estimate of Davidon, Fletcher and Powell."""
    Gu = G @ u
    return G + np.outer(s, s) / (s @ u) - np.outer(Gu, Gu) / (u @ Gu)


def bfgs_update(G: Floats, s: Floats, u: Floats) -> Floats:
    """The next estimate of Broyden, Fletcher, Goldfarb and Shanno."""
    rho = 1 / (s @ u)
    GV = G - np.outer(G @ u, rho * s)
    return GV - np.outer(rho * s, u @ GV) + np.outer(rho * s, s)


def lbfgs(
    objective: Objective,
    start: Any,
    *,
    memory: int = 10,
    precondition: Product = np.copy,
    tol: float = 1e-6,
    max_iter: int = 1000,
) -> Iterator[Step]:
    """Yield the steps of L-BFGS. `precondition(g)` may give a rough H⁻¹ g to build on."""
    pairs: deque[tuple[Floats, Floats]] = deque(maxlen=check_integer("memory", memory, 1))
    here = first_step(objective, start)
    yield here
    while not finished(here, tol, max_iter):
        there = wolfe_search(objective, here, -two_loops(here.gradient, pairs, precondition))
        s, u = there.theta - here.theta, there.gradient - here.gradient
        if s @ u > 0:
            pairs.append((s, u))
        here = there
        yield here


def two_loops(
    gradient: Floats, pairs: Sequence[tuple[Floats, Floats]], precondition: Product = np.copy
) -> Floats:
    """G g, where G is what BFGS would make of these pairs (s, u), oldest first."""
    q, saved = gradient.copy(), []
    for s, u in reversed(pairs):
        rho = 1 / (s @ u)
        a = rho * (s @ q)
        q -= a * u
        saved.append((s, u, rho, a))
    r = precondition(q)
    if pairs:
        s, u = pairs[-1]
        r *= (s @ u) / (u @ precondition(u))  # gamma
    for s, u, rho, a in reversed(saved):
        r += (a - rho * (u @ r)) * s
    return r


def _as_estimate(matrix: Any, n: int) -> Floats:
    if n > MOST_PARAMETERS:
        raise ValueError(
            f"dfp and bfgs keep an n × n matrix, and take at most {MOST_PARAMETERS:,} parameters; "
            f"there are {n:,}. Use lbfgs."
        )
    if matrix is None:
        return np.eye(n)
    G = as_square(matrix, "inverse_hessian", n)
    try:
        np.linalg.cholesky(G)
    except np.linalg.LinAlgError:
        raise ValueError("inverse_hessian must be positive definite.") from None
    return G.copy()
