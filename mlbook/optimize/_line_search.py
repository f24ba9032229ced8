"""How far to go along a direction."""

import math

import numpy as np

from mlbook._typing import Floats
from mlbook.optimize._steps import Objective, Step, step_along

# Near a minimum the values differ by less than their rounding, and only the slopes can judge.
ROUNDING = 1e-13
FARTHEST = 1e100


def wolfe_search(
    objective: Objective, here: Step, direction: Floats, eta: float = 1.0, c2: float = 0.9
) -> Step:
    """A step that meets the strong Wolfe conditions, trying the size `eta` first."""
    c1, slope = 1e-4, here.gradient @ direction
    bracket = Bracket(here, direction, eta, c1, c2)
    while bracket.is_open():
        there = step_along(objective, here, direction, bracket.trial)
        promised = here.value + c1 * there.eta * slope + ROUNDING * abs(here.value)
        is_low_enough = there.is_finite and there.value <= promised
        if not is_low_enough or there.gradient @ direction > -c2 * slope:
            bracket.too_long(there)
        elif there.gradient @ direction < c2 * slope:
            bracket.too_short(there)
        else:
            return there
    return bracket.best_found()


class Bracket:
    """A step that is too short, one that is too long, and the next size to try between them."""

    def __init__(self, here: Step, direction: Floats, eta: float, c1: float, c2: float) -> None:
        if not (c1 < c2 < 1 and 0 < eta < math.inf):
            raise ValueError(f"The search needs {c1} < c2 < 1 and eta > 0; got {c2} and {eta}.")
        self.here, self.direction, self.trial = here, direction, eta
        self.short = here._replace(eta=0.0)
        self.long: Step | None = None
        self.last_width = math.inf

    def is_open(self) -> bool:
        """Whether the way is downhill, and rounding leaves any point between the ends."""
        if self.long is None:
            return -math.inf < self._slope(self.short) < 0
        return (
            self.long.eta - self.short.eta > 1e-12 * self.long.eta
            and self.trial > 0
            and not np.array_equal(self.short.theta, self.long.theta)
        )

    def too_short(self, there: Step) -> None:
        if np.abs(there.theta).max() > FARTHEST or there.value < -(FARTHEST**2):
            _refuse_unbounded(there)
        self.short = there
        self._choose_trial()

    def too_long(self, there: Step) -> None:
        if there.value == -math.inf:
            _refuse_unbounded(there)
        self.long = there
        self._choose_trial()

    def best_found(self) -> Step:
        """At a kink no step meets the conditions. Take a lower one, or else one of size 0."""
        if self.short.value < self.here.value:
            return self.short
        if self.long is not None and not self.long.is_finite:
            raise ValueError(
                f"The objective or its gradient is NaN or infinite just downhill of theta = "
                f"{self.here.theta}. If a parameter must stay positive, optimise its logarithm."
            )
        return self.here._replace(t=self.here.t + 1, eta=0.0)

    def _choose_trial(self) -> None:
        if self.long is None:
            self.trial = 4 * self.short.eta
            return
        width, rise = self.long.eta - self.short.eta, self.long.value - self.short.value
        down, up = width * self._slope(self.short), width * self._slope(self.long)
        if abs(rise) < 100 * ROUNDING * abs(self.short.value):
            rise = (down + up) / 2  # as for a parabola, which needs no values
        share = _lowest_point_of_cubic(rise, down, up)
        # Halving, after a trial that cut off little, makes sure that the bracket closes.
        share = 0.5 if width > 0.7 * self.last_width else min(max(share, 0.01), 0.9)
        self.trial, self.last_width = self.short.eta + share * width, width

    def _slope(self, step: Step) -> float:
        with np.errstate(all="ignore"):
            return float(step.gradient @ self.direction)


def _lowest_point_of_cubic(rise: float, down: float, up: float) -> float:
    """Of the cubic on [0, 1] that rises by this much, and has these slopes at its two ends."""
    cubic, square = down + up - 2 * rise, 3 * rise - 2 * down - up
    discriminant = square * square - 3 * cubic * down
    if 0 <= discriminant < math.inf and (denominator := square + math.sqrt(discriminant)) > 0:
        return -down / denominator
    return 0.5 if abs(rise) < 1e100 else 0.0


def _refuse_unbounded(there: Step) -> None:
    raise ValueError(
        f"The objective seems to be unbounded below: it fell to {there.value:.3g}. To find a "
        "maximum, negate both the value and the gradient."
    )
