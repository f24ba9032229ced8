"""An Lp distance, and the cheaper distance that screens for it."""

import math
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from mlbook._validation import check_option

NAMED_P = {
    "manhattan": 1.0,
    "cityblock": 1.0,
    "l1": 1.0,
    "euclidean": 2.0,
    "l2": 2.0,
    "chebyshev": math.inf,
    "infinity": math.inf,
}


class Metric(NamedTuple):
    """The promise that ``L_screen_p(a, b) <= stretch * L_p(a, b)``, rounding included."""

    p: float
    screen_p: float  # 1, 2 or infinity: the distances that need no call to pow
    stretch: float


def make_metric(name: str, p: Any, d: int) -> Metric:
    """The Lp distance in d dimensions. A name other than "minkowski" overrides p."""
    check_option("metric", name, ["minkowski", *NAMED_P])
    p = NAMED_P.get(name, p)
    if not (isinstance(p, Real) and float(p) >= 1):
        raise ValueError(f"p must be a number from 1 to float('inf'); got {p!r}.")
    p = float(p)
    screen_p = 1.0 if p < 2 else 2.0 if p < 8 else math.inf
    power_mean_factor = d ** max(0.0, 1 / screen_p - 1 / p)
    rounding = 4 * (d + 4) * float(np.finfo(np.float64).eps)
    return Metric(p, screen_p, power_mean_factor * (1 + rounding))
