"""Run an optimiser on the logistic objective, and decide when it has arrived."""

import math
import warnings
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

import numpy as np
from scipy.linalg import lapack
from sklearn.exceptions import ConvergenceWarning

from mlbook import optimize
from mlbook._solving import run
from mlbook._typing import Floats
from mlbook.linear_model._logistic_design import spread_rows
from mlbook.linear_model._logistic_objective import LogisticObjective
from mlbook.linear_model._logistic_preconditioner import Preconditioner
from mlbook.linear_model._row_space import RowSpace, steps_before_narrowing
from mlbook.optimize import Step
from mlbook.optimize._descent import cholesky

SOLVERS = ["lbfgs", "newton", "newton-cholesky", "bfgs", "dfp", "gradient_descent", "sgd"]
ENDLESS: dict[str, Any] = {"tol": 0, "max_iter": 2**62}  # `Solver` does the stopping
# Closer than this, J itself is lost in rounding, and the gradient soon will be.
CLOSE = 1e-7
WILD_SQUARE = 1e5  # of a row, in units of the columns' spreads

Epochs = Callable[[Floats], Iterator[Floats]]


class Solver:
    """One fit.

    Its distance from the optimum is the root of g · H⁻¹ g / J, so J is within a share of about
    distance² / 2 of its least value. Unlike the size of g, this does not depend on any units.
    """

    def __init__(self, objective: LogisticObjective, name: str, epochs: Epochs | None) -> None:
        self.objective, self.name, self.epochs = objective, name, epochs
        self.preconditioner, self.refresh_at = Preconditioner(objective), 0

    def steps(self, start: Floats | None, tol: float, max_iter: int) -> Iterator[Step]:
        """Yield each step until the distance is at most `tol`, or a warning says why it is not."""
        is_free = self.objective.lam == 0
        if self.name == "sgd":
            tol = math.sqrt(tol)
        elif is_free:  # the last stretch shows whether the weights are still growing
            tol = min(tol, 1e-6)
        goal = min(tol, CLOSE) if self.name != "sgd" and self._has_wild_row() else tol
        closest, closest_at, landmark = math.inf, 0, None
        for here in self._path(start):
            yield here
            distance = self._distance(here, max(goal, 1e-4 if is_free else CLOSE))
            if distance < closest:
                closest, closest_at = distance, here.t
            if landmark is None and distance <= 1e-4:
                landmark = here.theta
            has_arrived = distance <= goal or (closest <= CLOSE and here.t > closest_at + 30)
            if has_arrived or here.t >= max_iter:
                break
            if is_free and here.value < 1e-3 and self._splits_every_row(here):
                break
        else:
            has_arrived = self._distance(here, 10 * CLOSE) <= 10 * CLOSE
        has_arrived = has_arrived or (goal < tol and self._distance(here, tol) <= tol)
        if is_free and self._splits_every_row(here):
            _warn_separable("all the rows")
        elif is_free and landmark is not None and self._only_gains(here.theta - landmark):
            _warn_separable("some rows (a class, or a category with only one label) from the rest")
        elif not has_arrived:
            self._warn_short(here, max_iter)

    def _path(self, start: Floats | None) -> Iterator[Step]:
        """The optimiser's steps, until not even a fresh start finds a lower point."""
        here, steps = self._first_step(start), None
        narrow_at = steps_before_narrowing(self.objective) if self.name == "lbfgs" else math.inf
        while True:
            if here.t >= narrow_at:
                here, steps, narrow_at = self._by_row_space(here), None, math.inf
            if self.name == "lbfgs" and (here.t >= self.refresh_at or here.is_stuck):
                self._refresh(here)
                if self.preconditioner.is_whole:  # a new Hessian is worth more than old pairs
                    steps = None
            yield here
            is_fresh = steps is None or here.is_stuck
            if steps is None or here.is_stuck:
                steps = self._resume(here._replace(eta=1.0))
            following = next(steps, None)
            if following is None or (is_fresh and following.is_stuck):
                return
            here = following

    def _first_step(self, start: Floats | None) -> Step:
        """With many rows, the early steps are taken on a sample of them."""
        objective, (width, K) = self.objective, self.objective.shape
        N = objective.design.N
        n = max(N // 16, 20 * width, 2000)
        if start is None and self.name == "lbfgs" and n <= N / 4:
            sample = Solver(objective._of_rows(spread_rows(objective.shares, n)), "lbfgs", None)
            rough = run(islice(sample._path_to(0.05, least_value=1e-3), 50))
            here = Step(0, rough.theta, *objective(rough.theta))
            if here.value < math.log(max(K, 2)):
                return here
        return optimize.first_step(objective, np.zeros(width * K) if start is None else start)

    def _by_row_space(self, here: Step) -> Step:
        """Solve the same problem in the span of a few long rows. Go there, if it is lower."""
        space = RowSpace(self.objective)
        best = run(islice(Solver(space.objective, "lbfgs", None)._path_to(CLOSE), 200))
        theta = space.widen(best.theta)
        there = Step(here.t, theta, *self.objective(theta))
        self.refresh_at = here.t
        return there if there.value < here.value else here

    def _path_to(self, distance: float, least_value: float = 0) -> Iterator[Step]:
        for here in self._path(None):
            yield here
            if self._distance(here, distance) <= distance or here.value < least_value:
                return

    def _resume(self, here: Step) -> Iterator[Step]:
        """The steps that follow `here`."""
        objective = self.objective

        def hessian(theta: Floats) -> Floats:
            return objective._without_flats(objective.hessian(theta))

        if self.name == "sgd" and self.epochs:
            passes = enumerate(self.epochs(here.theta), 1)
            return (Step(t, theta, *objective(theta), 1.0) for t, theta in passes)
        if self.name == "lbfgs":
            # J is positive, so the first trial should not promise to lower it by more than J.
            promise = float(here.gradient @ self.preconditioner(here.gradient))
            shrink = here.value / max(promise, here.value, 1e-300)
            steps = optimize.lbfgs(
                objective, here, precondition=lambda g: shrink * self.preconditioner(g), **ENDLESS
            )
        elif self.name == "gradient_descent":
            steps = optimize.gradient_descent(objective, here, **ENDLESS)
        elif self.name.startswith("newton"):
            steps = optimize.newton(objective, here, hessian, **ENDLESS)
        else:
            root = lapack.dtrtri(cholesky(hessian(here.theta), 1e-10), lower=True)[0]
            method = optimize.bfgs if self.name == "bfgs" else optimize.dfp
            steps = method(objective, here, inverse_hessian=root.T @ root, **ENDLESS)
        return islice(steps, 1, None)

    def _refresh(self, here: Step) -> None:
        """A fit that is taking long earns a better preconditioner, and then works off its cost."""
        cost = self.preconditioner.refresh(here.theta, 1.5 + 0.75 * here.t)
        self.refresh_at = here.t + max(1, round(3 * cost))

    def _distance(self, here: Step, of_interest: float) -> float:
        """The distance from the optimum; or infinity, if it is plainly more than `of_interest`."""
        # An outlier's curvature can hide a slope that every other row feels, until its own
        # loss has died away. The scales ignore outliers, so the gradient still shows that slope.
        if np.abs(here.gradient).max() > 3 * of_interest * math.sqrt(here.value):
            return math.inf
        if here.t >= self.refresh_at:
            self._refresh(here)
        promise = here.gradient @ self.preconditioner(here.gradient)
        return math.sqrt(abs(promise) / max(here.value, 1e-300))

    def _has_wild_row(self) -> bool:
        """It can hide even a slope that passes the test in `_distance`, so the fit must go on."""
        squares = self.objective.design.row_squares
        return bool(squares.max() > WILD_SQUARE and squares.max() > 1000 * np.median(squares))

    def _splits_every_row(self, here: Step) -> bool:
        return self.objective._margin_range(here.theta)[0] > 0

    def _only_gains(self, move: Floats) -> bool:
        """Whether a move raised some margins a lot, and lowered none."""
        least, greatest = self.objective._margin_range(move)
        return greatest > 0.5 and least > -0.02 * greatest

    def _warn_short(self, here: Step, max_iter: int) -> None:
        if here.t < max_iter:
            remedy = "Rounding hides any lower point. Look for huge outliers, or repeated columns."
        elif self.name in ("lbfgs", "newton", "newton-cholesky"):
            remedy = "Raise max_iter, or lower C."
        else:
            remedy = "Raise max_iter, or use the default solver, which needs far fewer steps."
        if self.objective.lam == 0:
            remedy += " If the classes are separable, no optimum exists without a finite C."
        message = f"{self.name} stopped short of the optimum after {here.t} steps. {remedy}"
        warnings.warn(message, ConvergenceWarning, stacklevel=5)


def _warn_separable(what: str) -> None:
    warnings.warn(
        f"The classes are separable: a plane splits {what} without an error. With no penalty the "
        "weights then grow without end, and their size depends on where the fit stopped. Use a "
        "finite C, such as 1.",
        ConvergenceWarning,
        stacklevel=5,
    )
